//! The states from which some run lets a whole unit of time pass. If every reachable state is one,
//! time can always go on for ever; any other state is a *time-lock*.

use super::automaton::{Automaton, resets};
use super::zone::{Edge, Zone};
use crate::board::Board;
use crate::unbounded::search::{At, Halt, Reached, Search, Space};

/// A step into a control state.
struct Arrival {
    from: u32,
    guard: Vec<Edge>,
    sources: Vec<(usize, i64)>,
}

/// A backward search. Its zones have one more clock, which measures the unit.
struct Backward<'a, 'b> {
    automaton: &'b mut Automaton<'a>,
    is_free: &'b [bool],
    open: Vec<u32>,
    arrivals: Vec<Vec<Arrival>>,
}

impl Space for Backward<'_, '_> {
    type Set = Zone;
    type Step = ();

    fn start(&mut self, found: &mut Vec<At<Self>>) -> Result<(), Halt> {
        let is_needed =
            |&it: &u32| self.is_free[it as usize] && !self.arrivals[it as usize].is_empty();
        for place in
            (0..self.is_free.len() as u32).filter(is_needed).chain(self.open.iter().copied())
        {
            let location = self.automaton.location(place)?;
            let unit = (!self.is_free[place as usize]).then_some((0, location.clocks.len(), -1));
            found.extend(location.past(1, unit.into_iter()).map(|set| Reached {
                place,
                set,
                step: (),
                cost: 0,
            }));
        }
        Ok(())
    }

    fn expand(&mut self, to: &At<Self>, found: &mut Vec<At<Self>>) -> Result<(), Halt> {
        for Arrival { from, guard, sources } in &self.arrivals[to.place as usize] {
            let edges = to.set.preimage(sources).chain(guard.iter().copied());
            let set = self.automaton.location(*from)?.past(1, edges);
            found.extend(set.map(|set| Reached { place: *from, set, step: (), cost: to.cost + 1 }));
        }
        Ok(())
    }

    fn covers(larger: &Zone, smaller: &Zone) -> bool {
        larger.includes(smaller)
    }

    fn set_bytes(set: &Zone) -> usize {
        set.bytes()
    }

    fn bytes(&self) -> usize {
        self.automaton.bytes()
    }
}

pub struct Divergence {
    /// For each control state, whether time can pass from all of it.
    is_free: Vec<bool>,
    /// For each of the others, the values from which it can.
    zones: Vec<Vec<Zone>>,
}

impl Divergence {
    /// `reached` says which control states can be.
    pub fn new(
        board: &Board,
        automaton: &mut Automaton,
        reached: &[bool],
    ) -> Result<Divergence, Halt> {
        let (mut is_free, mut open) = (vec![false; reached.len()], Vec::new());
        let mut arrivals: Vec<Vec<Arrival>> = reached.iter().map(|_| Vec::new()).collect();
        let controls = || (0..reached.len() as u32).filter(|&control| reached[control as usize]);
        for control in controls() {
            let (location, constraint) =
                (automaton.location(control)?, automaton.controls.model.constraint);
            is_free[control as usize] = automaton.controls.enter(control).known(constraint)
                == Some(0)
                || !(location.is_urgent || location.stay.iter().any(|edge| edge.0 > 0));
        }
        // Most control states can be left at any time for a free one, which tends to be found later.
        for control in controls().rev() {
            if board.is_stopped() {
                return Err(Halt::Stopped);
            } else if is_free[control as usize] {
                continue;
            }
            let location = automaton.location(control)?;
            let mut rules = automaton.controls.steps(control, |case, action| {
                let resets = resets(case, action)?;
                Ok((location.guard(case).collect::<Vec<_>>(), resets))
            })?;
            rules.retain(|rule| reached.get(rule.to as usize) == Some(&true));
            if rules.iter().any(|rule| rule.effect.0.is_empty() && is_free[rule.to as usize]) {
                is_free[control as usize] = true;
                continue;
            }
            open.push(control);
            for rule in rules {
                let mut sources = automaton.location(rule.to)?.sources(&location, &rule.effect.1);
                sources.push((location.clocks.len(), 0));
                arrivals[rule.to as usize].push(Arrival {
                    from: control,
                    guard: rule.effect.0,
                    sources,
                });
            }
        }
        let mut search = Search::new(false);
        search.exhaust(
            board,
            &mut Backward { automaton, is_free: &is_free, open, arrivals },
            u64::MAX,
        )?;
        let mut zones = vec![Vec::new(); reached.len()];
        for Reached { place, set, .. } in search.kept() {
            let unit = automaton.location(*place)?.clocks.len();
            let others: Vec<(usize, i64)> = (0..unit).map(|clock| (clock, 0)).collect();
            zones[*place as usize]
                .extend(set.clone().within([(unit, 0, 1)]).map(|it| it.image(&others)));
        }
        Ok(Divergence { is_free, zones })
    }

    /// The parts of a zone that are time-locks.
    pub fn locked(&self, control: u32, zone: &Zone) -> Vec<Zone> {
        if self.is_free[control as usize] {
            Vec::new()
        } else {
            zone.without(&self.zones[control as usize])
        }
    }
}
