//! Everything that a check wants to know, as a few kinds of question for the engines.

use super::lang::expr::Expr;
use super::lang::expr::Temporal::{ExistsUntil, Until};
use super::lang::model::{Action, Claim, Model, Property, Site};
use super::lang::semantics::Semantics;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Question {
    /// Is there a reachable state with this predicate?
    Reach(Expr),
    /// Is there a fair run that satisfies this LTL formula?
    Run(Expr),
    /// Is there an initial state in which this CTL formula is false?
    Refute { formula: Expr, fair: bool },
    /// Can more time than this pass after `trigger` has held, before `goal` does?
    Late { trigger: Expr, goal: Expr, within: i64 },
    /// Is there a reachable state from which no run lets a whole unit of time pass?
    TimeLock,
}

/// Why a question is asked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Property(Claim),
    /// No value leaves its range, no index its array, and no assertion fails.
    InRange,
    Deadlock,
    TimeLock,
    /// There is an initial state; with assumptions, a fair run that satisfies them.
    RunsExist,
    /// If a constraint is false in some reachable state, no property is more than `bounded`.
    Cut,
    /// A warning is due unless this action can fire.
    Fires,
    /// A warning is due unless the left side of this `implies` can hold.
    Antecedent,
}

pub struct Query {
    pub name: String,
    pub site: Site,
    pub purpose: Purpose,
    pub question: Question,
}

impl Query {
    /// Whether the answer can only lead to a warning.
    pub fn is_hint(&self) -> bool {
        matches!(self.purpose, Purpose::Fires | Purpose::Antecedent)
    }

    /// Whether the answer is the verdict of a property.
    pub fn is_claim(&self) -> bool {
        !self.is_hint() && self.purpose != Purpose::Cut
    }

    /// Whether the good answer is yes.
    pub fn is_wanted(&self) -> bool {
        self.is_hint()
            || matches!(self.purpose, Purpose::RunsExist | Purpose::Property(Claim::Reachable))
    }
}

/// Whether it can start with one in each counter that is free, and other free slots at their defaults.
fn starts_plainly(model: &Model) -> bool {
    let mut state: Vec<i64> =
        model.slots.iter().map(|it| it.initial.unwrap_or(it.domain.default())).collect();
    model.free_counters().for_each(|slot| state[slot] = 1);
    Semantics::new(model).holds(model.initially, &state)
}

/// The queries for all properties, or for the one named. Faults are always looked for, first.
pub fn queries(model: &mut Model, only: Option<&str>) -> Result<Vec<Query>, String> {
    let (assumptions, mut properties): (Vec<Property>, Vec<Property>) =
        model.properties.iter().cloned().partition(|property| property.claim == Claim::Assumption);
    if model.is_timed && properties.iter().any(|property| property.name == "time_lock") {
        return Err("`time_lock` is the name of a built-in check".to_owned());
    }
    if let Some(name) = only {
        let names: Vec<&str> = ["deadlock", "in_range", "runs_exist"]
            .into_iter()
            .skip(usize::from(model.is_relational()))
            .chain(model.is_timed.then_some("time_lock"))
            .chain(properties.iter().map(|property| property.name))
            .collect();
        if !names.contains(&name) {
            return Err(format!(
                "`{}` has no property `{name}`; it has {}",
                model.name,
                names.join(", ")
            ));
        }
        properties.retain(|property| property.name == name);
    }
    // A `stay` and any number of processes restrict the initial states too, but seldom to none.
    let may_not_start =
        model.initially != Expr::TRUE && (model.is_finite() || !starts_plainly(model));
    let (mut queries, is_relational) = (Vec::new(), model.is_relational());
    let mut ask = |name: &str, site, purpose, question| {
        queries.push(Query { name: name.to_owned(), site, purpose, question })
    };
    let own: Vec<&Action> = (model.actions.iter())
        .filter(|action| !model.processes[action.process].environment)
        .collect();
    let exprs = &mut model.exprs;

    if model.faulty != Expr::FALSE || only == Some("in_range") {
        ask("in_range", model.site, Purpose::InRange, Question::Reach(model.faulty));
    }
    let cut = exprs.not(model.constraint);
    if cut != Expr::FALSE {
        ask("constraint", model.site, Purpose::Cut, Question::Reach(cut));
    }
    if only.map_or(!is_relational, |name| name == "deadlock") {
        let excuses = own.iter().map(|action| action.enabled).chain([model.valid_end, cut]);
        let denied: Vec<Expr> = excuses.map(|excuse| exprs.not(excuse)).collect();
        ask("deadlock", model.site, Purpose::Deadlock, Question::Reach(exprs.and(denied)));
    }
    let may_lock = model.stay != Expr::TRUE || model.urgent != Expr::FALSE;
    if model.is_timed && only.map_or(may_lock, |name| name == "time_lock") {
        ask("time_lock", model.site, Purpose::TimeLock, Question::TimeLock);
    }
    // A run that a constraint cuts short is no run of the design.
    let is_cut = exprs.temporal(Until, Expr::TRUE, cut);
    let is_whole = exprs.not(is_cut);
    let premise = exprs.and(assumptions.iter().map(|it| it.formula).chain([is_whole]));
    let named = only == Some("runs_exist");
    if !assumptions.is_empty()
        && (named || properties.iter().any(|property| property.claim == Claim::Ltl))
    {
        ask("runs_exist", assumptions[0].site, Purpose::RunsExist, Question::Run(premise));
    } else if may_not_start || named {
        ask("runs_exist", model.site, Purpose::RunsExist, Question::Reach(Expr::TRUE));
    }

    for &Property { name, claim, formula, site, ref antecedents, .. } in &properties {
        let negated = exprs.not(formula);
        let question = match claim {
            Claim::Invariant | Claim::Step | Claim::Refinement => Question::Reach(negated),
            Claim::Reachable => Question::Reach(formula),
            Claim::Response { goal, within } => Question::Late { trigger: formula, goal, within },
            Claim::Ltl | Claim::Assumption => Question::Run(exprs.and([premise, negated])),
            Claim::Ctl | Claim::FairCtl => {
                Question::Refute { formula, fair: claim == Claim::FairCtl }
            }
        };
        ask(name, site, Purpose::Property(claim), question);
        for &(site, antecedent) in antecedents.iter().filter(|_| claim != Claim::Reachable) {
            let question = match question {
                Question::Run(_) if exprs.is_temporal(antecedent) || premise != Expr::TRUE => {
                    let sometime = exprs.temporal(Until, Expr::TRUE, antecedent);
                    Question::Run(exprs.and([premise, sometime]))
                }
                Question::Refute { fair, .. } if exprs.is_temporal(antecedent) => {
                    // Within `A` or `E`, the left side may speak of a run.
                    let possible = exprs.on_some_run(antecedent);
                    let somewhere = exprs.temporal(ExistsUntil, Expr::TRUE, possible);
                    Question::Refute { formula: exprs.not(somewhere), fair }
                }
                _ => Question::Reach(antecedent),
            };
            ask(name, site, Purpose::Antecedent, question);
        }
    }

    // One question for each action as written: in a family, it is normal for some members never to take it.
    let own = || own.iter().filter(|_| only.is_none());
    let mut written: Vec<(Site, &str)> = own().map(|action| (action.site, action.name)).collect();
    written.sort_unstable();
    written.dedup();
    for (site, name) in written {
        let enabled = exprs.or(own()
            .filter(|action| (action.site, action.name) == (site, name))
            .map(|action| action.enabled));
        ask(name, site, Purpose::Fires, Question::Reach(enabled));
    }
    Ok(queries)
}
