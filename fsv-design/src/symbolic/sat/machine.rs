//! A question as a sequential circuit: can its `bad` wire become true?

use super::super::circuit::{Circuit, Wire};
use super::super::encode::Encoding;
use super::super::tableau::Tableau;
use crate::lang::model::Fairness;
use crate::lang::path::Path;

/// Past this many actions, the clauses that order independent ones cost more than they save.
const MAX_ORDERED_ACTIONS: usize = 1024;

#[derive(Clone)]
pub struct Machine {
    /// An input that holds a bit of state, and its next value.
    pub latches: Vec<(Wire, Wire)>,
    pub initial: Wire,
    /// Holds in every reachable state, by induction.
    pub valid: Wire,
    /// Holds when a step is a real one.
    pub moves: Wire,
    pub bad: Wire,
    /// For each action, whether it is the one taken.
    pub fires: Vec<Wire>,
    /// For each action: whether a later one is taken, and whether one that it does not commute with is.
    pub overtaken: Vec<(Wire, Wire)>,
    /// True from the first state of the loop on.
    looping: Wire,
}

impl Machine {
    /// The model's steps. The next state is a function of the inputs: of the actions that are
    /// selected and can be taken, the first is.
    pub fn new(encoding: &mut Encoding) -> Machine {
        let (model, circuit) = (encoding.model, &mut encoding.circuit);
        let (mut fires, mut moves, mut writes) =
            (Vec::new(), Wire::FALSE, rustc_hash::FxHashMap::<Wire, [Vec<Wire>; 2]>::default());
        for step in &encoding.steps {
            let selected = circuit.input();

            let ready = circuit.and(selected, step.guard);
            let fire = circuit.and(ready, !moves);
            moves = circuit.or(moves, ready);
            fires.push(fire);
            for &(bit, new) in &step.updates {
                let [sets, clears] = writes.entry(bit).or_default();
                sets.push(circuit.and(fire, new));
                clears.push(circuit.and(fire, !new));
            }
        }
        let latch = |&bit: &Wire| {
            let [set, clear] =
                writes.remove(&bit).unwrap_or_default().map(|wires| circuit.any(&wires));
            let kept = circuit.and(bit, !clear);
            (bit, circuit.or(set, kept))
        };
        let latches = encoding.slots.iter().flatten().map(latch).collect();

        let ordered = if fires.len() <= MAX_ORDERED_ACTIONS { &model.actions[..] } else { &[] };
        let touches: Vec<Vec<usize>> = ordered
            .iter()
            .map(|action| {
                model.exprs.support(action.roots()).into_iter().chain(action.writes()).collect()
            })
            .collect();
        let affects =
            |a: usize, b: usize| ordered[a].writes().any(|slot| touches[b].contains(&slot));
        let (mut overtaken, mut later) = (Vec::new(), Wire::FALSE);
        for action in (0..ordered.len()).rev() {
            let rivals = (0..ordered.len())
                .filter(|&other| affects(action, other) || affects(other, action));
            overtaken
                .push((later, circuit.any(&rivals.map(|other| fires[other]).collect::<Vec<_>>())));
            later = circuit.or(later, fires[action]);
        }
        overtaken.reverse();
        Machine {
            latches,
            initial: encoding.initial,
            valid: encoding.valid,
            moves,
            bad: Wire::FALSE,
            fires,
            overtaken,
            looping: Wire::FALSE,
        }
    }

    pub fn reaching(&self, goal: Wire) -> Machine {
        Machine { bad: goal, ..self.clone() }
    }

    /// A latch that starts false and stays true once `event` has been, and its next value.
    fn remember(&mut self, circuit: &mut Circuit, event: Wire) -> (Wire, Wire) {
        let seen = circuit.input();
        self.initial = circuit.and(self.initial, !seen);
        self.latches.push((seen, circuit.or(seen, event)));
        self.latches[self.latches.len() - 1]
    }

    /// Bad when a fair loop has closed on a run that the tableau accepts (Biere, Artho and Schuppan, 2002).
    pub fn looping(&self, encoding: &mut Encoding, tableau: &Tableau) -> Machine {
        let (enabled, model) = (encoding.enabled(), encoding.model);
        let may_rest = encoding.test(model.may_rest);
        let (circuit, mut machine) =
            (&mut encoding.circuit, Machine { overtaken: Vec::new(), ..self.clone() });

        let mut legal = vec![circuit.or(self.moves, may_rest)];
        for &(promise, kept) in &tableau.promises {
            let owed = circuit.input();
            machine.latches.push((owed, promise));
            legal.push(circuit.or(!owed, kept));
        }
        // The state in which the loop starts is guessed at the outset.
        let state: Vec<Wire> = machine.latches.iter().map(|latch| latch.0).collect();
        let anchor: Vec<Wire> = state.iter().map(|_| circuit.input()).collect();
        machine.latches.extend(anchor.iter().map(|&bit| (bit, bit)));
        let (at_anchor, starts) = (circuit.equal(&state, &anchor), circuit.input());
        let (begun, _) = machine.remember(circuit, Wire::TRUE);
        legal.extend([circuit.or(!starts, at_anchor), circuit.or(begun, tableau.root)]);
        let (looped, looping) = machine.remember(circuit, starts);

        let mut in_loop = |circuit: &mut Circuit, event: Wire| {
            let event = circuit.and(looping, event);
            machine.remember(circuit, event).0
        };
        let mut closed: Vec<Wire> =
            tableau.justice.iter().map(|&justice| in_loop(circuit, justice)).collect();
        for &[request, grant] in &tableau.pairs {
            let (requested, granted) = (in_loop(circuit, request), in_loop(circuit, grant));
            closed.push(circuit.or(!requested, granted));
        }
        for (index, set) in model.fair_sets() {
            let own: Vec<Wire> = set.actions.iter().map(|&action| self.fires[action]).collect();
            let moves = circuit.any(&own);
            let moved = in_loop(circuit, moves);
            let excused = if set.fairness == Fairness::Weak {
                in_loop(circuit, !enabled[index])
            } else {
                !in_loop(circuit, enabled[index])
            };
            closed.push(circuit.or(moved, excused));
        }
        closed.extend([looped, at_anchor]);
        Machine { moves: circuit.all(&legal), bad: circuit.all(&closed), looping, ..machine }
    }

    /// The run in which the wires have these values at each time from 0 to `steps`.
    pub fn path(
        &self,
        encoding: &Encoding,
        steps: usize,
        value: impl Fn(usize, Wire) -> bool,
    ) -> Path {
        let mut path = Path::at(encoding.decode(|wire| value(0, wire)));
        for time in 0..steps {
            path.push(
                self.fires.iter().position(|&fire| value(time, fire)),
                encoding.decode(|wire| value(time + 1, wire)),
            );
        }
        path.loop_start = (0..steps).find(|&time| value(time, self.looping));
        path.tighten();
        path
    }
}
