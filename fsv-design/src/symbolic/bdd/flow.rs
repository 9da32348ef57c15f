//! Steps, paths and fair cycles of the system, alone or in product with an LTL tableau.

use super::super::circuit::Wire;
use super::super::tableau::Tableau;
use super::diagrams::{Bdd, Level, Outcome};
use super::relation::Direction::{self, Backward, Forward};
use super::relation::{self, Relation};
use super::system::{FairMoves, System};
use crate::lang::model::Fairness;
use crate::lang::path::Path;
use crate::lang::semantics::Semantics;
use crate::lang::tail::Values;

struct Automaton {
    /// Relates the promises made before a step to the state and the promises after it.
    promises: Relation,
    /// The nodes that a step can enter without changing the promises.
    steady: Bdd,
    levels: Vec<Level>,
}

/// A state with its promises, and the fair set that must be the one to step into it.
struct Stop {
    set: Bdd,
    values: Values,
    mover: Option<usize>,
}

pub struct Flow<'a> {
    system: &'a System<'a>,
    steps: &'a [Relation],
    fair: &'a [FairMoves],
    justice: Vec<Bdd>,
    /// The requests and the grants of Streett pairs.
    pairs: Vec<[Bdd; 2]>,
    automaton: Option<Automaton>,
}

impl<'a> Flow<'a> {
    pub fn new(system: &'a System<'a>, fair: bool) -> Outcome<Self> {
        let moves = system.moves()?;
        Ok(Flow {
            system,
            steps: &moves.steps,
            fair: if fair { &moves.fair } else { &[] },
            justice: Vec::new(),
            pairs: Vec::new(),
            automaton: None,
        })
    }

    pub fn product(system: &'a System<'a>, tableau: &Tableau, fair: bool) -> Outcome<Self> {
        let (d, levels) = (
            system.d,
            tableau.promises.iter().map(|promise| system.level(promise.0)).collect::<Vec<_>>(),
        );
        let mut pairs = d.all.clone();
        for &(promise, kept) in &tableau.promises {
            let is_promise = |node| tableau.promises.iter().any(|promise| promise.0.node() == node);
            let broken =
                d.minus(&system.function(promise)?, &system.shifted_function(kept, is_promise)?)?;
            pairs = d.minus(&pairs, &broken)?;
        }
        let promises = Relation::new(d, pairs, levels.clone())?;
        let justice =
            tableau.justice.iter().map(|&wire| system.function(wire)).collect::<Outcome<_>>()?;
        let pair = |&[request, grant]: &[Wire; 2]| {
            Ok([system.function(request)?, system.function(grant)?])
        };
        Ok(Flow {
            justice,
            pairs: tableau.pairs.iter().map(pair).collect::<Outcome<_>>()?,
            automaton: Some(Automaton { steady: promises.fixed_points(d)?, promises, levels }),
            ..Flow::new(system, fair)?
        })
    }

    fn image_by(&self, steps: &[Relation], set: &Bdd, direction: Direction) -> Outcome {
        let d = self.system.d;
        match (&self.automaton, direction) {
            (None, _) => relation::image(d, steps, set, direction),
            (Some(automaton), Forward) => {
                automaton.promises.image(d, &relation::image(d, steps, set, Forward)?, Forward)
            }
            (Some(automaton), Backward) => {
                relation::image(d, steps, &automaton.promises.image(d, set, Backward)?, Backward)
            }
        }
    }

    pub fn image(&self, set: &Bdd, direction: Direction) -> Outcome {
        self.image_by(self.steps, set, direction)
    }

    /// All that `set`, a subset of `within`, leads to without leaving `within`.
    pub fn closure(&self, set: &Bdd, within: &Bdd, direction: Direction) -> Outcome {
        let (d, layers) = (self.system.d, &self.system.layers);
        let Some(automaton) = self.automaton.as_ref().filter(|_| set != within) else {
            return layers.closure(d, set, within, direction);
        };
        // Saturate while the promises stay as they are, then take one step of any kind.
        let (steady, mut reached) = (d.and(within, &automaton.steady)?, set.clone());
        loop {
            reached = d.or(
                &reached,
                &layers.closure(d, &d.and(&reached, &steady)?, &steady, direction)?,
            )?;
            let grown = d.or(&reached, &d.and(&self.image(&reached, direction)?, within)?)?;
            if grown == reached {
                return Ok(reached);
            }
            reached = grown;
        }
    }

    /// The largest part of `set` that holds all its fair cycles, and in which every bottom
    /// component is fair (Emerson and Lei, 1986).
    pub fn core(&self, set: &Bdd) -> Outcome {
        let (d, mut core) = (self.system.d, set.clone());
        loop {
            let before = core.clone();
            for justice in &self.justice {
                core = self.closure(&d.and(&core, justice)?, &core, Backward)?;
            }
            for [request, grant] in &self.pairs {
                let granted = self.closure(&d.and(&core, grant)?, &core, Backward)?;
                core = d.or(&d.minus(&core, request)?, &granted)?;
            }
            for set in self.fair {
                let (moves, idle) = (
                    d.and(&core, &self.image_by(&set.steps, &core, Backward)?)?,
                    d.minus(&core, &set.enabled)?,
                );
                core = match set.fairness {
                    Fairness::Strong => d.or(&idle, &self.closure(&moves, &core, Backward)?)?,
                    _ => self.closure(&d.or(&idle, &moves)?, &core, Backward)?,
                };
            }
            loop {
                let going_on = d.and(&core, &self.image(&core, Backward)?)?;
                if going_on == std::mem::replace(&mut core, going_on.clone()) {
                    break;
                }
            }
            if core == before || core == d.none {
                return Ok(core);
            }
        }
    }

    fn pick(&self, set: &Bdd) -> Outcome<Stop> {
        let (system, d) = (self.system, self.system.d);
        let chosen = d.pick(set);
        let is_true = |level: Level| chosen.binary_search(&level).is_ok();
        let values = system.encoding.decode(|wire| is_true(system.level(wire)));
        let promises = self
            .automaton
            .iter()
            .flat_map(|automaton| &automaton.levels)
            .map(|&level| (level, is_true(level)));
        Ok(Stop {
            set: d.and(&system.singleton(&values)?, &d.cube(promises)?)?,
            values,
            mover: None,
        })
    }

    /// A shortest walk from one set to another, which must exist, passing only nodes `within`.
    fn walk(&self, from: &Bdd, within: &Bdd, target: &Bdd) -> Outcome<Vec<Stop>> {
        let d = self.system.d;
        let (mut rings, mut ring, mut seen) = (Vec::new(), from.clone(), from.clone());
        while !d.meet(&ring, target)? {
            assert!(ring != d.none, "fsv bug: a walk that must exist does not");
            let inside = d.and(&ring, within)?;
            ring = d.minus(&self.image(&inside, Forward)?, &seen)?;
            seen = d.or(&seen, &ring)?;
            rings.push(inside);
        }
        let mut stops = vec![self.pick(&d.and(&ring, target)?)?];
        while let Some(ring) = rings.pop() {
            let sources = self.image(&stops[stops.len() - 1].set, Backward)?;
            stops.push(self.pick(&d.and(&ring, &sources)?)?);
        }
        stops.reverse();
        Ok(stops)
    }

    /// Names the action of each step by the plain semantics.
    fn label(&self, stops: Vec<Stop>) -> Path {
        let model = self.system.encoding.model;
        let (mut semantics, mut path) = (Semantics::new(model), Path::at(stops[0].values.clone()));
        for Stop { values, mover, .. } in stops.into_iter().skip(1) {
            let mut actions = (0..model.actions.len()).filter(|&action| {
                mover.is_none_or(|set| model.actions[action].sets.contains(&set))
            });
            path.push(
                actions.find(|&action| semantics.leads(action, path.last(), &values)),
                values,
            );
        }
        path
    }

    pub fn path(&self, from: &Bdd, within: &Bdd, target: &Bdd) -> Outcome<Path> {
        Ok(self.label(self.walk(from, within, target)?))
    }

    pub fn step(&self, from: &Bdd, target: &Bdd) -> Outcome<Path> {
        Ok(self.label(vec![
            self.pick(from)?,
            self.pick(&self.system.d.and(&self.image(from, Forward)?, target)?)?,
        ]))
    }

    /// A fair component of `core`, near to `from`.
    fn component(&self, from: &Bdd, within: &Bdd, mut core: Bdd) -> Outcome {
        let d = self.system.d;
        loop {
            let stem = self.walk(from, within, &core)?;
            let entry = &stem[stem.len() - 1].set;
            let onward = self.closure(entry, &core, Forward)?;
            let component = self.closure(entry, &onward, Backward)?;
            core = self.core(&component)?;
            if core == component {
                return Ok(component);
            }
            if core == d.none {
                core = d.minus(&onward, &component)?;
            }
        }
    }

    /// A fair run from a member of `from` that stays `within`. `core` is the reachable core of that set.
    pub fn lasso(&self, from: &Bdd, within: &Bdd, core: Bdd) -> Outcome<Path> {
        let d = self.system.d;
        let inside = self.component(from, within, core)?;
        let mut stops = self.walk(from, within, &inside)?;
        let start = stops.len() - 1;
        let go_to = |stops: &mut Vec<Stop>, target: &Bdd| {
            let leg = self.walk(&stops[stops.len() - 1].set, &inside, &d.and(&inside, target)?)?;
            stops.extend(leg.into_iter().skip(1));
            Ok(())
        };
        let step_by = |stops: &mut Vec<Stop>, steps: &[Relation], mover, preferred: &Bdd| {
            let next =
                d.and(&self.image_by(steps, &stops[stops.len() - 1].set, Forward)?, &inside)?;
            stops.push(Stop {
                mover,
                ..self.pick(if d.meet(&next, preferred)? { preferred } else { &next })?
            });
            Ok(())
        };
        let visited = |stops: &[Stop]| {
            stops[start..].iter().try_fold(d.none.clone(), |all, stop| d.or(&all, &stop.set))
        };
        let entry = stops[start].set.clone();
        for justice in self.justice.iter().chain(self.pairs.iter().map(|[_, grant]| grant)) {
            if d.meet(&inside, justice)? && !d.meet(&visited(&stops)?, justice)? {
                go_to(&mut stops, justice)?;
            }
        }
        for set in self.fair {
            let (moves, idle) = (
                d.and(&inside, &self.image_by(&set.steps, &inside, Backward)?)?,
                d.minus(&inside, &set.enabled)?,
            );
            let excuse = if set.fairness == Fairness::Weak || idle == inside {
                idle
            } else {
                d.none.clone()
            };
            if !d.meet(&visited(&stops)?, &excuse)? {
                go_to(&mut stops, &d.or(&moves, &excuse)?)?;
                if !d.meet(&stops[stops.len() - 1].set, &excuse)? {
                    step_by(&mut stops, &set.steps, Some(set.index), &entry)?;
                }
            }
        }
        if stops.len() == start + 1 || stops[stops.len() - 1].set != entry {
            go_to(&mut stops, &self.image(&entry, Backward)?)?;
            step_by(&mut stops, self.steps, None, &entry)?;
        }
        let mut path = Path { loop_start: Some(start), ..self.label(stops) };
        path.tighten();
        Ok(path)
    }
}
