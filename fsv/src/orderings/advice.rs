//! The least strengthening that makes a failing model pass.

use super::plan::{Plan, Reached, Slot, Strength};
use super::{Change, Trial, Trials, change};
use crate::graph::operation::Role;
use crate::graph::trace::{Fault, Trace};
use crate::report::narrate::Brief;
use crate::report::{Help, words};
use std::time::{Duration, Instant};

/// A set that time did not allow to be made minimal is shown only if it is this small.
const MAX_UNFINISHED: usize = 6;

pub enum Advice {
    Strengthen {
        changes: Vec<Change>,
        proved: bool,
        minimal: bool,
    },
    /// This very execution is possible with every ordering at SeqCst.
    Interleaving,
    /// With every ordering at SeqCst the model fails in this way.
    StillFails(Brief),
    OutOfTime(Duration),
}

pub fn advise(
    fault: &Fault,
    trace: &Trace,
    budget: Duration,
    model: &dyn Trials,
) -> Option<Advice> {
    let has_orderings =
        (trace.steps.iter()).any(|it| it.operation.role == Role::Atomic && it.order.is_some());
    let about_order = match fault {
        Fault::Unreached { .. } | Fault::Nondeterminism { .. } | Fault::Limit { .. } => {
            return None;
        }
        _ if budget.is_zero() || !has_orderings || trace.threads.len() < 2 => return None,
        Fault::DataRace { .. } | Fault::UseAfterFree { .. } => model.is_weak(),
        _ => trace.needs_weak_memory,
    };
    if !about_order {
        return Some(Advice::Interleaving);
    }
    let mut search = Search {
        model,
        budget,
        start: Instant::now(),
        reached: Reached::default(),
        plan: Plan::default(),
        proved: false,
    };
    Some(search.run())
}

struct Search<'a> {
    model: &'a dyn Trials,
    budget: Duration,
    start: Instant,
    reached: Reached,
    /// The weakest plan that is known to pass.
    plan: Plan,
    proved: bool,
}

impl Search<'_> {
    fn run(&mut self) -> Advice {
        // Starting below SeqCst keeps it out of any advice that can do without it.
        let mut floor = Strength::ACQ_REL;
        loop {
            match self.trial(Plan::default(), floor) {
                Trial::Passes { proved } => break self.proved = proved,
                Trial::Fails(failure) if floor == Strength::SEQ_CST => {
                    return Advice::StillFails(failure);
                }
                Trial::Fails(_) => floor = Strength::SEQ_CST,
                Trial::OutOfTime => return Advice::OutOfTime(self.budget),
            }
        }
        let raise = |slot: Slot| (slot, slot.written.join(slot.limit(floor)));
        let raised = self.reached.slots().into_iter().map(raise);
        self.plan = Plan(raised.filter(|(slot, to)| *to != slot.written).collect());

        let minimal = self.minimise().is_some();
        if self.plan.0.is_empty() || !minimal && self.plan.0.len() > MAX_UNFINISHED {
            return Advice::OutOfTime(self.budget);
        }
        Advice::Strengthen {
            changes: self.plan.0.iter().map(|(slot, to)| Change::new(slot, *to)).collect(),
            proved: self.proved,
            minimal,
        }
    }

    /// `None`, here and below, means that time ran out.
    fn minimise(&mut self) -> Option<()> {
        self.restore(&self.plan.0.iter().map(|it| it.0).collect::<Vec<_>>())?;
        for (slot, most) in self.plan.0.clone() {
            for weaker in slot.between(slot.written, most).filter(|&it| it != slot.written) {
                let mut plan = self.plan.clone();
                plan.set(slot, weaker);
                if self.adopt(plan)? {
                    break;
                }
            }
        }
        Some(())
    }

    /// Puts back as many of `slots` as can be. Few are needed, so halving takes few trials.
    fn restore(&mut self, slots: &[Slot]) -> Option<()> {
        let mut plan = self.plan.clone();
        plan.0.retain(|(slot, _)| !slots.contains(slot));
        // With nothing changed, the model is known to fail.
        let passes = !plan.0.is_empty() && self.adopt(plan)?;
        if !passes && slots.len() > 1 {
            let (first, second) = slots.split_at(slots.len() / 2);
            self.restore(second)?;
            self.restore(first)?;
        }
        Some(())
    }

    fn adopt(&mut self, plan: Plan) -> Option<bool> {
        match self.trial(plan.clone(), Strength::RELAXED) {
            Trial::Passes { proved } => {
                (self.plan, self.proved) = (plan, proved);
                Some(true)
            }
            Trial::Fails(_) => Some(false),
            Trial::OutOfTime => None,
        }
    }

    /// Advice never changes a verdict, so an error only ends the search for it.
    fn trial(&self, plan: Plan, floor: Strength) -> Trial {
        let left = self.budget.checked_sub(self.start.elapsed());
        let trial = left
            .and_then(|left| self.model.run(self.reached.reorder(plan, floor), Some(left)).ok());
        trial.unwrap_or(Trial::OutOfTime)
    }
}

impl Advice {
    pub fn help(&self) -> Help {
        let mut edits = Vec::new();
        let text = match self {
            Self::Strengthen { changes, proved, minimal } => {
                edits = change::edits(changes);
                let these = match changes.len() {
                    1 => "this change".into(),
                    many => format!("these {many} changes"),
                };
                let result = match proved {
                    true => "every execution passes",
                    false => "the executions that the options cover all pass",
                };
                let caveat = if *minimal { "" } else { " (time ran out, so less may do)" };
                format!("with {these}, {result}{caveat}")
            }
            Self::Interleaving => {
                "no ordering helps: this execution can happen even if every ordering is SeqCst."
                    .into()
            }
            Self::StillFails(failure) => format!(
                "no ordering helps: if every ordering is SeqCst, the model still fails, with {failure}."
            ),
            Self::OutOfTime(budget) => format!(
                "stronger orderings may help, but none were found in {}. `FSV_ADVICE=1min` looks for longer.",
                words::time(*budget)
            ),
        };
        Help { text, edits }
    }
}
