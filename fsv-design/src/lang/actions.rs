//! Declaring processes and their actions.

use std::collections::BTreeMap;

use super::builder::Builder;
use super::datum::Datum;
use super::expr::Expr;
use super::model::{Action, FairSet, Fairness, Process, Site};
use super::place::Place;
use super::shape::{Collection, Shape};
use super::term::Term;
use super::value::Value;

const MAX_ACTIONS: usize = 100_000;

/// An index of a process or an argument of an action, with a shape that names its parts.
pub type Argument = (Term, Shape);

/// All of an action but its guard and its body.
pub struct Heading {
    pub site: Site,
    pub name: &'static str,
    pub arguments: Vec<Argument>,
    /// Where its arguments are in their domains.
    pub exists: Term,
    /// Its own fairness, and the positions of the arguments for each value of which it is owed.
    pub fairness: (Fairness, &'static [usize]),
    /// Whether its body reads the old state.
    pub synchronous: bool,
    /// Whether no time may pass while it is enabled.
    pub urgent: bool,
}

/// An action as `enabled` refers to it.
struct Signature {
    process: &'static str,
    index: Option<Datum>,
    name: &'static str,
    arguments: Vec<Datum>,
    /// It takes no account of constraints.
    enabled: Expr,
}

/// What is known of the processes so far.
#[derive(Default)]
pub(super) struct Declared {
    /// The name of the open process, and its index if it is one of a family.
    process: (&'static str, Option<(Datum, Value)>),
    /// The fair set of the open process, unless that is the environment.
    process_set: Option<usize>,
    /// The fair sets of the open process's actions, by name and by the arguments that set them apart.
    action_sets: BTreeMap<(&'static str, Vec<Datum>), usize>,
    signatures: Vec<Signature>,
}

impl Builder {
    fn argument(&self, site: Site, (term, shape): &Argument) -> (Datum, Value) {
        let Some(datum) = self.exprs().datum(term) else {
            self.draft().refuse(site, "this must not depend on the state");
            return (Datum::Int(0), Value::Int(0));
        };
        let value = Value::of(shape, &datum);
        (datum, value)
    }

    fn new_set(&self, fairness: Fairness) -> usize {
        let sets = &mut self.draft().model.sets;
        sets.push(FairSet { fairness, actions: Vec::new() });
        sets.len() - 1
    }

    fn open(&self, label: String, declared: Declared) {
        let mut draft = self.draft();
        let environment = declared.process_set.is_none();
        draft.model.processes.push(Process { name: label, environment });
        let signatures = std::mem::take(&mut draft.declared.signatures);
        draft.declared = Declared { signatures, ..declared };
    }

    /// Opens a process: the actions declared from here on are its own.
    pub fn member(&self, site: Site, name: &'static str, index: Option<Argument>, fair: Fairness) {
        let index = index.map(|index| self.argument(site, &index));
        let label = index.as_ref().map_or(name.to_owned(), |index| format!("{name}[{}]", index.1));
        let process_set = Some(self.new_set(fair));
        self.open(label, Declared { process: (name, index), process_set, ..Declared::default() });
    }

    /// Opens a process whose index, if it has one, is an integer.
    pub fn process(&self, site: Site, name: &'static str, index: Option<Term>, fair: Fairness) {
        self.member(site, name, index.map(|index| (index, Shape::counter(0))), fair);
    }

    /// Declares an action with integer arguments and no fairness of its own.
    pub fn action(
        &self,
        site: Site,
        name: &'static str,
        arguments: &[Term],
        synchronous: bool,
        when: &dyn Fn() -> Term,
        body: &dyn Fn() -> Term,
    ) -> Term {
        let arguments = arguments.iter().map(|it| (it.clone(), Shape::counter(0))).collect();
        let fairness = (Fairness::None, &[][..]);
        self.declare(
            Heading {
                site,
                name,
                arguments,
                exists: Term::TRUE,
                fairness,
                synchronous,
                urgent: false,
            },
            when,
            body,
        )
    }

    /// The fair sets that an action of the open process is in.
    fn sets(&self, heading: &Heading, arguments: &[Datum]) -> Vec<usize> {
        let (fairness, positions) = heading.fairness;
        let own = (fairness != Fairness::None).then(|| {
            let key = (heading.name, positions.iter().map(|&at| arguments[at].clone()).collect());
            let known = self.draft().declared.action_sets.get(&key).copied();
            let set = known.unwrap_or_else(|| self.new_set(fairness));
            self.draft().declared.action_sets.insert(key, set);
            set
        });
        self.draft().declared.process_set.into_iter().chain(own).collect()
    }

    /// Declares an action of the open process.
    pub fn declare(
        &self,
        heading: Heading,
        when: &dyn Fn() -> Term,
        body: &dyn Fn() -> Term,
    ) -> Term {
        let Heading { site, name, .. } = heading;
        let (own, mut shown): (Vec<Datum>, Vec<Value>) =
            heading.arguments.iter().map(|argument| self.argument(site, argument)).unzip();
        let sets = self.sets(&heading, &own);
        self.draft().body.synchronous = heading.synchronous;
        let when = when().expr();
        let guard_faults = self.draft().body.faults.len();
        if when != Expr::FALSE {
            self.draft().body.guarded = true;
            body();
        }

        let draft = &mut *self.draft();
        if draft.model.actions.len() == MAX_ACTIONS {
            draft.refuse(site, "there are more than 100,000 actions");
        }
        draft.release_held();
        let mut body = std::mem::take(&mut draft.body);
        let updates: Vec<(usize, Expr)> = (body.written.into_iter())
            .filter(|&(slot, value)| value != draft.model.slot_expr(slot))
            .collect();
        let actors = draft.held.iter().map(|held| held.exists);
        let runs = draft.model.exprs.and(body.unblocked.into_iter().chain(actors).chain([when]));
        if heading.urgent {
            let can_run = draft.model.exprs.for_some_choice(runs);
            draft.hurry(site, can_run);
        }
        let (stays, model) = (draft.stays_after(&updates), &mut draft.model);
        let ends = model.exprs.or(body.faults.iter().map(|fault| fault.condition).chain([stays]));
        let mut guard = vec![runs, stays, model.constraint];
        for (position, fault) in body.faults.iter_mut().enumerate() {
            guard.push(model.exprs.not(fault.condition));
            fault.action = Some(model.actions.len());
            let comes_here = if position >= guard_faults { runs } else { Expr::TRUE };
            fault.condition = model.exprs.and([model.constraint, comes_here, fault.condition]);
        }
        model.faults.append(&mut body.faults);

        let process = model.processes.len() - 1;
        let mut label = match &model.processes[process].name {
            owner if owner == name => name.to_owned(),
            owner => format!("{owner}.{name}"),
        };
        let (actor, shown_actor) = draft.held.first().and_then(|held| held.actor()).unzip();
        shown.splice(..0, shown_actor);
        if !shown.is_empty() {
            label += &Value::Tuple(shown.clone()).to_string();
        }
        let (index, shown_index) = draft.declared.process.1.clone().unzip();
        let enabled = model.exprs.and([runs, ends]);
        let enabled = model.exprs.for_some_choice(enabled);
        let action = Action {
            name,
            arguments: index.iter().chain(&actor).chain(&own).flat_map(Datum::numbers).collect(),
            values: shown_index.into_iter().chain(shown).collect(),
            label,
            site,
            process,
            sets,
            compels: false,
            exists: heading.exists.expr(),
            choices: body.choices,
            guard: model.exprs.and(guard),
            enabled: model.exprs.and([model.constraint, enabled]),
            updates,
            traffic: body.traffic,
            jump: body.jump,
        };
        action.sets.iter().for_each(|&set| model.sets[set].actions.push(model.actions.len()));
        model.actions.push(action);
        let process = draft.declared.process.0;
        draft.declared.signatures.push(Signature { process, index, name, arguments: own, enabled });
        Term::UNIT
    }

    /// Whether an action of a process is enabled. What is left out of the description may be anything.
    pub fn enabled(
        &self,
        (process, index): (&str, Option<Term>),
        (name, arguments): (Option<&str>, &[Term]),
    ) -> Term {
        let draft = &mut *self.draft();
        let named = (draft.declared.signatures.iter())
            .filter(|it| it.process == process && name.is_none_or(|name| name == it.name));
        let exprs = &mut draft.model.exprs;
        let cases = named.map(|action| {
            let wanted =
                index.iter().zip(&action.index).chain(arguments.iter().zip(&action.arguments));
            let same: Vec<Expr> = wanted.map(|(term, datum)| exprs.is(term, datum)).collect();
            exprs.and(same.into_iter().chain([action.enabled]))
        });
        let cases: Vec<Expr> = cases.collect();
        Term::Scalar(exprs.or(cases))
    }

    /// Ends the set that an argument ranges over. Its faults count wherever `within` holds.
    pub fn domain(&self, within: &Term, set: Term) -> Term {
        self.close(within.expr());
        set
    }

    /// Gives each lossy channel or network in a variable the actions that drop its messages.
    pub fn losses(&self, site: Site, variable: &Place) {
        variable.shape.elements(variable.name, variable.bases[0], &mut |name, base, shape| {
            let place = Place { shape: shape.clone(), bases: vec![base], ..*variable };
            match shape {
                &Shape::Channel { capacity: capacity @ 1.., lossy: true, .. } => {
                    self.open(name, Declared::default());
                    self.action(site, "lose", &[], false, &|| Term::TRUE, &|| {
                        let mut draft = self.draft();
                        let position = draft.choose(capacity as i64);
                        draft.remove(&place, position);
                        Term::UNIT
                    });
                }
                Shape::Table(table)
                    if matches!(table.kind, Collection::Network { lossy: true, .. }) =>
                {
                    self.open(name, Declared::default());
                    self.over(site, self.read(&place), &|message, present| {
                        let heading = Heading {
                            site,
                            name: "lose",
                            exists: present.clone(),
                            arguments: vec![(message.clone(), table.key.clone())],
                            fairness: (Fairness::None, &[]),
                            synchronous: false,
                            urgent: false,
                        };
                        let lose = || self.discard(message.clone(), &place);
                        self.declare(heading, &|| present.clone(), &lose)
                    });
                }
                _ => {}
            }
        });
    }
}
