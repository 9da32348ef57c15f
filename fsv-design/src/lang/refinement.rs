//! Refinement: seen through a mapping, each step of a design is a step of another, or changes nothing.

use super::builder::Builder;
use super::expr::{Expr, Exprs};
use super::model::{Claim, Model, Site, Variable};
use super::place::Place;
use super::shape::Shape;
use super::term::Term;

/// What a variable of the specification is in terms of the design that refines it.
pub struct Mapped<'a> {
    pub site: Site,
    pub name: &'static str,
    /// Names the parts of the value.
    pub outline: Shape,
    pub value: &'a dyn Fn() -> Term,
}

impl Model {
    /// Holds in the initial states.
    pub fn is_initial(&mut self) -> Expr {
        let mut tests = vec![self.initially];
        for slot in 0..self.slots.len() {
            let (read, initial) = (self.slot_expr(slot), self.slots[slot].initial);
            tests.extend(initial.map(|value| self.exprs.equals(read, value)));
        }
        self.exprs.and(tests)
    }

    /// For each action, whether it can give the slots that it writes the values of a second copy
    /// of the slots, which are numbered after the first.
    fn relations(&mut self) -> Vec<Expr> {
        let Model { actions, exprs, slots, .. } = self;
        let relations = actions.iter().map(|action| {
            let results = action.updates.iter().map(|&(slot, value)| {
                let domain = slots[slot].domain;
                let after = exprs.slot(slots.len() + slot, domain.low, domain.high);
                exprs.eq(after, value)
            });
            let results: Vec<Expr> = results.chain([action.guard]).collect();
            let relation = exprs.and(results);
            exprs.for_some_choice(relation)
        });
        relations.collect()
    }
}

/// Whether `spec` allows a step from the first half of `views` to the second.
fn allows(exprs: &mut Exprs, spec: &Model, relations: &[Expr], views: &[Expr]) -> Expr {
    let (before, after) = views.split_at(spec.slots.len());
    let touched = (0..before.len()).filter(|&slot| before[slot] != after[slot]);
    let kept: Vec<(usize, Expr)> =
        touched.map(|at| (at, exprs.eq(before[at], after[at]))).collect();
    let mut cases = vec![exprs.and(kept.iter().map(|slot| slot.1))];
    for (action, &relation) in spec.actions.iter().zip(relations).filter(|_| !kept.is_empty()) {
        let others = kept.iter().filter(|slot| action.writes().all(|written| written != slot.0));
        let relation = exprs.import(&spec.exprs, relation, views);
        cases.push(exprs.and(others.map(|slot| slot.1).chain([relation])));
    }
    exprs.or(cases)
}

impl Builder {
    /// The slots of a variable of the specification, in terms of this design's.
    fn view(&self, site: Site, wanted: &Variable, mapping: &[Mapped]) -> Result<Vec<Expr>, String> {
        let name = wanted.public_name();
        let own = self.draft().model.variables.iter().find(|it| it.public_name() == name).cloned();
        let (site, shape, value) = match (mapping.iter().find(|it| it.name == name), own) {
            (Some(mapped), _) => (mapped.site, mapped.outline.clone(), (mapped.value)()),
            (None, Some(Variable { name, base, shape })) if shape.has_channel() => {
                if shape.domains() != wanted.shape.domains() {
                    return Err(format!("the channels in `{name}` are of another type there"));
                }
                return Ok((base..base + shape.slots())
                    .map(|it| self.draft().latest(it))
                    .collect());
            }
            (None, Some(own)) => (site, own.shape.clone(), self.read(&Place::of(&own))),
            (None, None) => return Err(format!("the mapping does not say what `{name}` is")),
        };
        let value = self.exprs().translate(&value, &shape, &wanted.shape);
        let value = value.map_err(|problem| format!("`{name}` {problem}"))?;
        let slots = self.draft().fit(site, &name, &wanted.shape, &value);
        // The specification's expressions rely on its ranges, even where the mapping has a fault.
        let (mut exprs, domains) = (self.exprs(), wanted.shape.domains());
        let clamped = slots.into_iter().zip(domains).map(|(slot, domain)| {
            let (outside, low) =
                (exprs.outside(slot, domain.low, domain.high), exprs.int(domain.low));
            exprs.ite(outside, low, slot)
        });
        Ok(clamped.collect())
    }

    fn views(&self, site: Site, spec: &Model, mapping: &[Mapped]) -> Result<Vec<Expr>, String> {
        let views = spec.variables.iter().map(|variable| self.view(site, variable, mapping));
        Ok(views.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn claim_refinement(
        &self,
        site: Site,
        name: &'static str,
        mut spec: Model,
        mapping: &[Mapped],
    ) -> Result<(), String> {
        let is_known = |name| spec.variables.iter().any(|it| it.public_name() == name);
        if let Some(stray) = mapping.iter().find(|mapped| !is_known(mapped.name)) {
            return Err(format!("there is no variable `{}` there", stray.name));
        }
        if spec.constraint != Expr::TRUE {
            return Err("a specification cannot have a constraint".to_owned());
        }
        if spec.has_more_than_slots() || spec.populations().next().is_some() {
            return Err(
                "of the things with no bounds, a specification can have only integers".into()
            );
        }
        let own = self.draft().model.symmetric.clone();
        let is_resized = |it: &&(&str, usize)| own.iter().any(|own| own.0 == it.0 && own.1 != it.1);
        if let Some((name, _)) = spec.symmetric.iter().find(is_resized) {
            return Err(format!("`{name}` has another size there"));
        }
        let (relations, may_start) = (spec.relations(), spec.is_initial());
        spec.exprs.refused.map_or(Ok(()), Err)?;
        let before = self.views(site, &spec, mapping)?;
        self.close(Expr::TRUE);
        let starts = self.draft().model.is_initial();
        let may_start = self.exprs().import(&spec.exprs, may_start, &before);
        let starts_well = self.exprs().implies(starts, may_start);
        self.claim_of_steps(site, name, Claim::Refinement, starts_well, &|| {
            let after = self.in_next_state(|| self.views(site, &spec, mapping));
            // The mapping is checked for faults in the next state once that is reached.
            self.draft().body.faults.clear();
            let views = [&before[..], &after.expect("the mapping has been built once")].concat();
            Term::Scalar(allows(&mut self.exprs(), &spec, &relations, &views))
        });
        let mut draft = self.draft();
        draft.model.properties.last_mut().expect("it has just been added").view =
            Some((spec.into(), before));
        Ok(())
    }

    pub(crate) fn refinement(
        &self,
        site: Site,
        name: &'static str,
        spec: Result<&Model, String>,
        mapping: &[Mapped],
    ) {
        let claimed = spec.and_then(|spec| {
            self.claim_refinement(site, name, spec.clone(), mapping).map_err(|problem| {
                format!("`{name}` cannot compare it with {}: {problem}", spec.title())
            })
        });
        claimed.unwrap_or_else(|problem| self.draft().refuse(site, problem));
    }
}
