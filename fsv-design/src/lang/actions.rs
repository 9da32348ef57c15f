//! Declaring processes and their actions.

use super::builder::{Builder, Term};
use super::expr::Expr;
use super::model::{Action, FairSet, Fairness, Process, Site};
use super::place::Place;
use super::shape::Shape;

const MAX_ACTIONS: usize = 100_000;

impl Builder {
    /// Opens a process: the actions declared from here on are its own.
    pub fn process(&self, site: Site, name: &str, index: Option<Term>, fairness: Fairness) {
        let mut draft = self.draft();
        draft.family_index = index.map(|index| draft.constant(site, &index));
        let name = draft.family_index.map_or(name.to_owned(), |index| format!("{name}[{index}]"));
        draft.model.processes.push(Process { name, environment: false });
        draft.open_sets = vec![draft.model.sets.len()];
        draft.model.sets.push(FairSet { fairness, actions: Vec::new() });
    }

    /// Declares an action of the open process. With `synchronous`, its body reads the old state.
    pub fn action(
        &self,
        site: Site,
        name: &'static str,
        arguments: &[Term],
        synchronous: bool,
        when: &dyn Fn() -> Term,
        body: &dyn Fn() -> Term,
    ) -> Term {
        let own: Vec<i64> =
            arguments.iter().map(|argument| self.draft().constant(site, argument)).collect();
        self.draft().body.synchronous = synchronous;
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
        let (mut body, model) = (std::mem::take(&mut draft.body), &mut draft.model);
        let runs = model.exprs.and(body.unblocked.into_iter().chain([when]));
        let mut guard = vec![runs];
        for (position, fault) in body.faults.iter_mut().enumerate() {
            guard.push(model.exprs.not(fault.condition));
            fault.action = Some(model.actions.len());
            if position >= guard_faults {
                fault.condition = model.exprs.and([runs, fault.condition]);
            }
        }
        model.faults.append(&mut body.faults);

        let process = model.processes.len() - 1;
        let mut label = match &model.processes[process].name {
            owner if owner == name => name.to_owned(),
            owner => format!("{owner}.{name}"),
        };
        if !own.is_empty() {
            label +=
                &format!("({})", own.iter().map(i64::to_string).collect::<Vec<_>>().join(", "));
        }
        let action = Action {
            name,
            arguments: draft.family_index.into_iter().chain(own).collect(),
            label,
            site,
            process,
            sets: draft.open_sets.clone(),
            compels: false,
            choices: body.choices,
            guard: model.exprs.and(guard),
            enabled: model.exprs.for_some_choice(runs),
            updates: body
                .written
                .into_iter()
                .filter(|&(slot, value)| value != model.slot_expr(slot))
                .collect(),
        };
        action.sets.iter().for_each(|&set| model.sets[set].actions.push(model.actions.len()));
        model.actions.push(action);
        Term::UNIT
    }

    /// Gives each lossy channel in a variable an action that drops any one of its messages.
    pub(super) fn add_losses(&self, site: Site, variable: &Place) {
        variable.shape.elements(variable.name, variable.bases[0], &mut |name, base, shape| {
            let Shape::Channel { capacity, lossy: true, .. } = *shape else {
                return;
            };
            let channel = Place { shape: shape.clone(), bases: vec![base], ..*variable };
            let mut draft = self.draft();
            draft.family_index = None;
            draft.open_sets.clear();
            draft.model.processes.push(Process { name, environment: true });
            drop(draft);
            self.action(site, "lose", &[], false, &|| Term::Scalar(Expr::TRUE), &|| {
                let mut draft = self.draft();
                let position = draft.choose(capacity as i64);
                draft.remove(&channel, position);
                Term::UNIT
            });
        });
    }
}
