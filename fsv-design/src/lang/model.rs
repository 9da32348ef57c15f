//! A design with its sizes filled in and its processes unrolled.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub use fsv_options::design::Fairness;

use super::expr::{Expr, Exprs};
use super::shape::{Domain, Notation, Shape};
use super::value::Value;

/// Where something was written.
pub type Site = &'static std::panic::Location<'static>;

#[derive(Clone)]
pub struct Variable {
    pub name: &'static str,
    pub base: usize,
    pub shape: Shape,
}

impl Variable {
    /// The own variable of a family of processes is `process.name`.
    pub fn public_name(&self) -> String {
        self.name.replace("[]", "")
    }
}

/// A type of atoms in a design of relations.
#[derive(Clone)]
pub struct Scope {
    pub name: &'static str,
    /// How many of them an instance may have.
    pub sizes: std::ops::RangeInclusive<i64>,
    /// If that varies, the first of the slots that say which it has.
    pub flags: Option<usize>,
}

#[derive(Clone)]
pub struct Slot {
    pub domain: Domain,
    /// `None` if it may start with any value.
    pub initial: Option<i64>,
}

#[derive(Clone)]
pub struct Process {
    pub name: String,
    /// The environment, such as a channel that loses messages, never has to move.
    pub environment: bool,
}

/// Actions that fairness treats as one: those of a process, or some that are declared fair themselves.
#[derive(Clone)]
pub struct FairSet {
    pub fairness: Fairness,
    pub actions: Vec<usize>,
}

#[derive(Clone)]
pub struct Choice {
    pub values: i64,
    /// The choice is made only where this holds. It reads earlier choices only.
    pub live: Expr,
}

/// A lossy channel with no capacity. Its content is in the [`tail`](super::tail) of a state.
#[derive(Clone)]
pub struct Queue {
    pub name: String,
    /// The slot that stands for it in its variable.
    pub base: usize,
    pub message: Shape,
    /// The scalars of every message that it can carry, sorted.
    pub messages: Vec<Vec<i64>>,
    /// For each of its first positions, a slot that says whether a message is there. The slots of
    /// that message follow it.
    pub window: Vec<usize>,
}

impl Queue {
    /// The scalars of a position of the window that has no message.
    pub fn vacant(&self) -> Vec<i64> {
        self.message.domains().iter().map(Domain::default).collect()
    }
}

/// What an action does to a queue: it appends messages, and drops some from the head.
#[derive(Clone)]
pub struct Traffic {
    pub taken: Expr,
    /// The scalars of each message, after the condition on which it is sent.
    pub sent: Vec<(Expr, Vec<Expr>)>,
}

impl Traffic {
    pub const NONE: Traffic = Traffic { taken: Expr::FALSE, sent: Vec::new() };
}

#[derive(Clone)]
pub struct Procedure {
    pub name: &'static str,
    /// Its result, its `pc`, its parameters and its locals.
    pub variables: Range<usize>,
    pub parameters: usize,
    /// The slots that each call has of its own. The first is `pc`, whose last value says that the
    /// innermost call is not of this procedure.
    pub frame: Range<usize>,
}

/// What an action does to the stack, after its updates.
#[derive(Clone, Copy, PartialEq)]
pub enum Jump {
    /// Saves the caller's frame as it was before the updates, with the slot `pc` at `waiting`.
    Call { callee: usize, pc: usize, waiting: i64 },
    /// Leaves this procedure, and puts the last saved frame back.
    Return(usize),
}

#[derive(Clone)]
pub struct Action {
    pub name: &'static str,
    /// The index of its process, if that is one of a family, then its own arguments.
    pub values: Vec<Value>,
    /// The numbers in those values.
    pub arguments: Vec<i64>,
    pub label: String,
    pub site: Site,
    pub process: usize,
    /// The indexes of the fair sets that it is in.
    pub sets: Vec<usize>,
    /// Whether a run has to go on while this action is enabled.
    pub compels: bool,
    /// Where its arguments are in their domains. Elsewhere, it cannot even be tried.
    pub exists: Expr,
    pub choices: Vec<Choice>,
    /// For which choices the step can be taken. It excludes faults, so updates stay in range.
    pub guard: Expr,
    /// Whether the action can be taken or can fault, for some choice.
    pub enabled: Expr,
    /// Simultaneous assignments, in the order of their slots.
    pub updates: Vec<(usize, Expr)>,
    /// By the index of the queue.
    pub traffic: BTreeMap<usize, Traffic>,
    pub jump: Option<Jump>,
}

impl Action {
    /// The guard, then the new values.
    pub fn roots(&self) -> impl Iterator<Item = Expr> + '_ {
        std::iter::once(self.guard).chain(self.updates.iter().map(|update| update.1))
    }

    pub fn writes(&self) -> impl Iterator<Item = usize> + '_ {
        self.updates.iter().map(|update| update.0)
    }
}

/// Something that would panic in Rust: a value out of range, a bad index, a failed `assert!`.
#[derive(Clone)]
pub struct Fault {
    pub condition: Expr,
    /// What went wrong. If `value` is set, it completes the sentence.
    pub message: String,
    pub value: Option<Expr>,
    pub site: Site,
    pub action: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    Invariant,
    /// An invariant that says that no bad step can be taken.
    Step,
    /// As `Step`, where a good step is one that another design allows.
    Refinement,
    Reachable,
    Ltl,
    Ctl,
    FairCtl,
    /// Whenever the formula holds, `goal` does within this time.
    Response {
        goal: Expr,
        within: i64,
    },
    /// A premise of every LTL property.
    Assumption,
}

#[derive(Clone)]
pub struct Property {
    pub name: &'static str,
    pub claim: Claim,
    pub formula: Expr,
    pub site: Site,
    /// For each `implies` written in it, when its left side holds.
    pub antecedents: Vec<(Site, Expr)>,
    /// For a property of steps, each action that may break it, and with which choices it does.
    pub steps: Vec<(usize, Expr)>,
    /// For a refinement, the specification and what each of its slots is here.
    pub view: Option<(Arc<Model>, Vec<Expr>)>,
}

#[derive(Clone)]
pub struct Model {
    pub name: &'static str,
    pub parameters: Vec<String>,
    pub site: Site,
    pub exprs: Exprs,
    pub variables: Vec<Variable>,
    pub slots: Vec<Slot>,
    /// The name and the size of each type of interchangeable values.
    pub symmetric: Vec<(&'static str, usize)>,
    /// A design that has some is one of relations: it has no steps, and its states are instances.
    pub scopes: Vec<Scope>,
    /// Each variable that is a parameter of a property, after the name of that property.
    pub witnesses: Vec<(&'static str, usize)>,
    /// Holds in the initial states, beside what the slots say.
    pub initially: Expr,
    /// No step is taken from a state in which this is false.
    pub constraint: Expr,
    /// Holds in the dead states that are no deadlock.
    pub valid_end: Expr,
    /// Holds in the states in which a run may stay for ever, since no action compels it to go on.
    pub may_rest: Expr,
    /// Whether time passes between its steps.
    pub is_timed: bool,
    /// Neither time nor an action may make this false.
    pub stay: Expr,
    /// No time passes where this holds.
    pub urgent: Expr,
    pub queues: Vec<Queue>,
    pub procedures: Vec<Procedure>,
    pub processes: Vec<Process>,
    pub sets: Vec<FairSet>,
    pub actions: Vec<Action>,
    pub faults: Vec<Fault>,
    /// Holds in the states from which some fault can happen.
    pub faulty: Expr,
    pub properties: Vec<Property>,
}

impl Model {
    /// The name with its parameters, as in `philosophers(n = 5)`.
    pub fn title(&self) -> String {
        match self.parameters.is_empty() {
            true => self.name.to_owned(),
            false => format!("{}({})", self.name, self.parameters.join(", ")),
        }
    }

    pub fn is_relational(&self) -> bool {
        !self.scopes.is_empty()
    }

    pub fn is_clock(&self, slot: usize) -> bool {
        self.slots[slot].domain.notation == Notation::Clock
    }

    /// The slots of its clocks.
    pub fn clocks(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.slots.len()).filter(|&slot| self.is_clock(slot))
    }

    /// The slots of its unbounded integers, and of its counts of processes.
    pub fn integers(&self) -> impl Iterator<Item = usize> + '_ {
        let is_integer =
            |&slot: &usize| self.slots[slot].domain.is_endless() && !self.is_clock(slot);
        (0..self.slots.len()).filter(is_integer)
    }

    /// The variables that stand for any number of processes.
    pub fn populations(&self) -> impl Iterator<Item = &Variable> {
        self.variables.iter().filter(|variable| variable.shape.is_population())
    }

    /// Whether its states have times, queues or a stack.
    pub fn has_more_than_slots(&self) -> bool {
        self.is_timed || !self.queues.is_empty() || !self.procedures.is_empty()
    }

    pub fn is_finite(&self) -> bool {
        !self.has_more_than_slots() && self.integers().next().is_none()
    }

    pub fn is_window(&self, slot: usize) -> bool {
        let has_it = |queue: &Queue| {
            queue.window.iter().any(|&flag| (flag..=flag + queue.message.slots()).contains(&slot))
        };
        self.queues.iter().any(has_it)
    }

    /// The counters that may start with any value, as those of any number of processes do.
    pub fn free_counters(&self) -> impl Iterator<Item = usize> + '_ {
        self.integers().filter(|&slot| self.slots[slot].initial.is_none())
    }

    /// How many processes and tokens those have in a state, if there are any such counters.
    pub fn size(&self, state: &[i64]) -> Option<i64> {
        self.free_counters().map(|slot| state[slot]).reduce(i64::saturating_add)
    }

    /// The index of the queue that this slot stands for.
    pub fn queue_at(&self, base: usize) -> usize {
        self.queues.partition_point(|queue| queue.base < base)
    }

    pub fn slot_expr(&mut self, slot: usize) -> Expr {
        let Domain { low, high, .. } = self.slots[slot].domain;
        self.exprs.slot(slot, low, high)
    }

    /// The sets that fairness applies to, with their indexes.
    pub fn fair_sets(&self) -> impl Iterator<Item = (usize, &FairSet)> {
        self.sets.iter().enumerate().filter(|(_, set)| set.fairness != Fairness::None)
    }

    pub fn is_environment(&self, action: &Action) -> bool {
        self.processes[action.process].environment
    }

    /// Works out where a run may rest. Without any fairness, every action of the design's own
    /// compels a run to go on; with some, only the fair ones do.
    pub fn settle_fairness(&mut self) {
        let any_fair = self.fair_sets().next().is_some();
        for action in &mut self.actions {
            let is_fair = |&set: &usize| self.sets[set].fairness != Fairness::None;
            action.compels = match any_fair {
                true => action.sets.iter().any(is_fair),
                false => !self.processes[action.process].environment,
            };
        }
        let compelling = self.actions.iter().filter(|action| action.compels);
        let compelled = self.exprs.or(compelling.map(|action| action.enabled));
        self.may_rest = self.exprs.not(compelled);
    }
}
