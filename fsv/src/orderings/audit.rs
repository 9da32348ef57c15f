//! Which orderings a passing model needs.

use super::plan::{Plan, Reached, Slot, Strength};
use super::{Change, Trial, Trials, change};
use crate::report::text::Writer;
use crate::report::{Help, Label, sorted, words::count};
use std::fmt;
use std::path::Path;

/// The orderings that some models need, and those that they do not. It displays as a report.
///
/// Made by [`Builder::audit`](crate::model::Builder::audit). An ordering that no model needs is
/// either too strong or not tested well enough, or it prevents load buffering that fsv does not
/// try: treat each as a question.
#[derive(Clone, Debug)]
#[must_use = "an audit is not printed until it is displayed"]
pub struct Audit {
    pub(super) models: Vec<String>,
    pub(super) needs: Vec<(Slot, Need)>,
    /// Whether every trial covered every execution.
    pub(super) proved: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Need {
    pub(super) strength: Strength,
    /// A model that fails with less, and how. It is `None` if the model's budget ran out first.
    pub(super) guard: Option<(String, String)>,
}

pub fn audit(name: &str, model: &dyn Trials) -> Result<Audit, String> {
    if !model.is_weak() {
        // Every ordering is read as SeqCst, so this model has no say about any of them.
        return Ok(Audit::of(name));
    }
    let reached = Reached::default();
    let trial = |plan: &Plan| model.run(reached.reorder(plan.clone(), Strength::RELAXED), None);
    let (mut audit, mut plan) = (Audit::of(name), Plan::default());
    audit.proved = matches!(trial(&plan)?, Trial::Passes { proved: true });

    // Each weakening stays in force for the next, so that all of them are checked together. One may
    // let a run reach further slots.
    let is_open = |plan: &Plan, slot: &Slot| {
        // Under a host every dependency has slots, and weakening those would hide what the user's need.
        let is_users = crate::runtime::host().is_none() || Path::new(slot.place.file).is_relative();
        is_users && plan.get(*slot).is_none()
    };
    while let Some(slot) = reached.slots().into_iter().find(|slot| is_open(&plan, slot)) {
        let mut need = Need { strength: slot.written, guard: None };
        for weaker in slot.between(Strength::RELAXED, slot.written) {
            plan.set(slot, weaker);
            match trial(&plan)? {
                Trial::Passes { proved } => {
                    audit.proved &= proved;
                    need.strength = weaker;
                    break;
                }
                Trial::Fails(failure) => need.guard = Some((name.to_owned(), failure.to_string())),
                Trial::OutOfTime => audit.proved = false,
            }
        }
        plan.set(slot, need.strength);
        if slot.written != Strength::RELAXED {
            sorted::insert_by(&mut audit.needs, (slot, need), |it| it.0);
        }
    }
    Ok(audit)
}

impl Audit {
    fn of(model: &str) -> Self {
        Self { models: [model.to_owned()].into(), needs: Vec::new(), proved: true }
    }

    /// The audit of both sets of models: an ordering is needed if either needs it.
    pub fn and(mut self, other: Self) -> Self {
        sorted::extend(&mut self.models, other.models);
        self.proved &= other.proved;
        for (slot, need) in other.needs {
            let index = sorted::insert_by(&mut self.needs, (slot, need.clone()), |it| it.0);
            let own = &mut self.needs[index].1;
            let strength = own.strength.join(need.strength);
            // Tests finish in any order, and the report must not depend on it.
            let rank = |it: &Need| (it.strength, it.guard.as_ref().map(|(model, _)| model.clone()));
            if rank(&need) > rank(own) {
                own.guard = need.guard;
            }
            own.strength = strength;
        }
        self
    }

    /// The orderings that are needed just as they are written.
    pub fn needed(&self) -> Vec<Change> {
        self.changes().filter(|it| it.to == it.from).collect()
    }

    /// The orderings that are stronger than the models need. They pass with all these changes at once.
    pub fn unneeded(&self) -> Vec<Change> {
        self.changes().filter(|it| it.to != it.from).collect()
    }

    fn changes(&self) -> impl Iterator<Item = Change> {
        (self.needs.iter()).map(|(slot, need)| Change::new(slot, need.strength))
    }

    fn label(&self, slot: &Slot, need: &Need) -> Label {
        let change = Change::new(slot, need.strength);
        let ordering = change.naming(change.to);
        let text = match &need.guard {
            Some((_, failure)) if self.models.len() == 1 => {
                format!("needs {ordering}, or else {failure}")
            }
            Some((model, failure)) => format!("needs {ordering}, or else {failure} in `{model}`"),
            None => format!("keep {ordering}: the budget ran out before less was checked"),
        };
        Label::context(slot.place, text)
    }

    pub(super) fn text(&self, colour: bool) -> String {
        let mut out = Writer::new(colour);
        let models = match self.models.first() {
            Some(model) if self.models.len() == 1 => format!("`{model}`"),
            _ => count(self.models.len() as u64, "model"),
        };
        let (total, unneeded) = (count(self.needs.len() as u64, "ordering"), self.unneeded());
        let needed = self.needs.len() - unneeded.len();
        out.heading(
            "audit",
            &match self.needs.len() {
                0 => format!("{models} used no ordering above Relaxed under weak memory"),
                _ => format!("{models}: {total} above Relaxed, {needed} of them needed as written"),
            },
        );
        let guarded = self.needs.iter().filter(|(_, need)| need.strength != Strength::RELAXED);
        out.labels(&guarded.map(|(slot, need)| self.label(slot, need)).collect::<Vec<_>>());
        if !unneeded.is_empty() {
            out.gap();
            out.help(&Help {
                text: "nothing fails with all of these weakened".into(),
                edits: change::edits(&unneeded),
            });
            out.note(
                "each of those is either stronger than it need be, or guards something that is not \
                 tested, such as load buffering that fsv did not try. Weaken one only if you can \
                 say why.",
            );
        }
        if !self.proved {
            out.note("the options left some executions out, and those may need more.");
        }
        out.text.trim_end().to_owned()
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(false))
    }
}
