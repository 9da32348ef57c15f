//! Properties of steps. Each becomes a predicate of the state that a bad step starts from.

use super::builder::Builder;
use super::expr::Expr;
use super::model::{Claim, Site};
use super::term::Term;

impl Builder {
    /// Builds `operand` in the state after the step at hand.
    pub fn in_next_state<T>(&self, operand: impl FnOnce() -> T) -> T {
        let updates = self.draft().updates.iter().copied().collect();
        let before = std::mem::replace(&mut self.draft().body.written, updates);
        self.draft().body.is_after_step = true;
        let built = operand();
        self.draft().body.is_after_step = false;
        self.draft().body.written = before;
        built
    }

    /// Claims `allowed` of every step that changes the state.
    pub fn step_property(&self, site: Site, name: &'static str, allowed: &dyn Fn() -> Term) {
        self.claim_of_steps(site, name, Claim::Step, Expr::TRUE, allowed);
    }

    /// As `step_property`, and claims `also` of every reachable state.
    pub(super) fn claim_of_steps(
        &self,
        site: Site,
        name: &'static str,
        claim: Claim,
        also: Expr,
        allowed: &dyn Fn() -> Term,
    ) {
        let (mut steps, mut sound) = (Vec::new(), vec![also]);
        let actions = self.draft().model.actions.len();
        for index in (0..actions).take_while(|_| self.draft().error.is_none()) {
            let action = self.draft().model.actions[index].clone();
            self.draft().updates.clone_from(&action.updates);
            let allowed = allowed().expr();
            let draft = &mut *self.draft();
            let model = &mut draft.model;
            let changes = action.updates.iter().map(|&(slot, value)| {
                let old = model.slot_expr(slot);
                let same = model.exprs.eq(old, value);
                model.exprs.not(same)
            });
            let mut changes: Vec<Expr> = changes.collect();
            for traffic in action.traffic.values() {
                changes.push(model.exprs.lt(Expr::FALSE, traffic.taken));
                changes.extend(traffic.sent.iter().map(|sent| sent.0));
            }
            let changes = model.exprs.or(changes);
            let taken = model.exprs.and([action.guard, changes]);
            for mut fault in std::mem::take(&mut draft.body).faults {
                fault.condition = model.exprs.and([taken, fault.condition]);
                fault.action = Some(index);
                model.faults.push(fault);
            }
            let forbidden = model.exprs.not(allowed);
            let broken = model.exprs.and([taken, forbidden]);
            let can_break = model.exprs.for_some_choice(broken);
            sound.push(model.exprs.not(can_break));
            steps.extend((can_break != Expr::FALSE).then_some((index, broken)));
        }
        let formula = Term::Scalar(self.exprs().and(sound));
        self.property(site, name, claim, formula);
        self.draft().model.properties.last_mut().expect("it has just been added").steps = steps;
    }
}
