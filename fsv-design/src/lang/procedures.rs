//! Procedures. Only the innermost call has its variables in the state; those of every other
//! procedure are at their initial values.

use super::builder::Builder;
use super::expr::Expr;
use super::model::{Jump, Procedure, Site};
use super::place::Place;
use super::term::Term;

impl Builder {
    /// Makes the last `variables` those of a procedure, and gives its number. They are its result,
    /// its `pc`, its parameters and its locals.
    pub fn procedure(
        &self,
        site: Site,
        name: &'static str,
        variables: usize,
        parameters: usize,
    ) -> usize {
        let draft = &mut *self.draft();
        let result = draft.model.variables.len() - variables;
        let own = &draft.model.slots[draft.model.variables[result].base..];
        if own.iter().any(|slot| slot.initial.is_none()) {
            draft.refuse(site, "a local variable cannot start with `any`; assign it `choose(..)`");
        }
        let model = &mut draft.model;
        model.procedures.push(Procedure {
            name,
            variables: result..model.variables.len(),
            parameters,
            frame: model.variables[result + 1].base..model.slots.len(),
        });
        model.procedures.len() - 1
    }

    /// Gives these slots their initial values again.
    fn clear(&self, slots: std::ops::Range<usize>) {
        let draft = &mut *self.draft();
        for slot in slots {
            let initial = draft.model.slots[slot].initial.unwrap_or_default();
            draft.body.written.insert(slot, draft.model.exprs.int(initial));
        }
    }

    /// Enters `callee`. The caller's `pc` is at `waiting` when that returns.
    pub fn call(
        &self,
        site: Site,
        callee: usize,
        arguments: &[Term],
        pc: &Place,
        waiting: i64,
    ) -> Term {
        let (pc, procedures) = (pc.bases[0], self.draft().model.procedures.clone());
        match procedures.iter().find(|caller| caller.frame.start == pc) {
            Some(caller) if self.draft().body.written.range(caller.frame.clone()).count() > 0 => {
                self.draft().refuse(site, "an argument cannot assign to a local variable");
            }
            Some(caller) => self.clear(caller.frame.clone()),
            None => {
                let waiting = self.int(waiting).expr();
                self.draft().body.written.insert(pc, waiting);
            }
        }
        self.draft().body.written.insert(procedures[callee].frame.start, Expr::FALSE);
        for (variable, argument) in procedures[callee].variables.clone().skip(2).zip(arguments) {
            let parameter = Place::of(&self.draft().model.variables[variable]);
            self.write(site, argument.clone(), &parameter);
        }
        self.draft().body.jump = Some(Jump::Call { callee, pc, waiting });
        Term::UNIT
    }

    fn result_of(&self, procedure: usize) -> Place {
        let model = &self.draft().model;
        Place::of(&model.variables[model.procedures[procedure].variables.start])
    }

    pub fn leave(&self, site: Site, procedure: usize, result: Term) -> Term {
        self.write(site, result, &self.result_of(procedure));
        let frame = self.draft().model.procedures[procedure].frame.clone();
        self.clear(frame);
        self.draft().body.jump = Some(Jump::Return(procedure));
        Term::UNIT
    }

    /// Takes what a procedure has just returned.
    pub fn result(&self, procedure: usize) -> Term {
        let place = self.result_of(procedure);
        let result = self.read(&place);
        self.clear(place.bases[0]..place.bases[0] + place.shape.slots());
        result
    }

    /// Whether no call is in progress.
    pub fn has_returned(&self) -> Term {
        let model = &mut self.draft().model;
        let idle = model.procedures.clone().into_iter().map(|Procedure { frame, .. }| {
            let (pc, idle) = (model.slot_expr(frame.start), model.slots[frame.start].domain.high);
            model.exprs.equals(pc, idle)
        });
        let idle: Vec<Expr> = idle.collect();
        Term::Scalar(model.exprs.and(idle))
    }
}
