//! A longer step for IC3: each action in turn is taken or not.
//!
//! It reaches the same states as single steps do, in far fewer rounds. IC3 then need not learn
//! how many steps each combination of processes takes, which is exponential in their number.

use rustc_hash::FxHashMap;

use super::super::circuit::Wire;
use super::super::encode::Encoding;
use crate::lang::path::Path;

struct Stage {
    selector: Wire,
    fires: Wire,
    /// The bits that it writes, with their values after it.
    written: Vec<(Wire, Wire)>,
}

pub struct Sweep {
    /// An input that holds a bit of state, and its value after the sweep.
    pub latches: Vec<(Wire, Wire)>,
    pub choices: Vec<Wire>,
    stages: Vec<Stage>,
}

impl Sweep {
    pub fn new(encoding: &mut Encoding) -> Sweep {
        let circuit = &mut encoding.circuit;
        let mut state: FxHashMap<usize, Wire> = FxHashMap::default();
        let (mut stages, mut choices) = (Vec::new(), Vec::new());
        for step in &encoding.steps {
            let roots = step.updates.iter().flat_map(|&(bit, new)| [bit, new]).chain([step.guard]);
            let read = roots.flat_map(|root| circuit.cone(root, |_| false));
            let mut replaced: FxHashMap<usize, Wire> =
                read.filter_map(|node| Some((node, *state.get(&node)?))).collect();
            for choice in &step.choices {
                let own = circuit.input();
                choices.push(own);
                replaced.insert(choice.node(), own);
            }
            let (selector, guard) = (circuit.input(), circuit.compose(step.guard, &mut replaced));
            let fires = circuit.and(selector, guard);
            let after = |&(bit, new): &(Wire, Wire)| {
                let [old, new] = [bit, new].map(|wire| circuit.compose(wire, &mut replaced));
                (bit, circuit.ite(fires, new, old))
            };
            let written: Vec<_> = step.updates.iter().map(after).collect();
            state.extend(written.iter().map(|&(bit, new)| (bit.node(), new)));
            stages.push(Stage { selector, fires, written });
        }
        let latches = encoding
            .slots
            .iter()
            .flatten()
            .map(|&bit| (bit, state.get(&bit.node()).copied().unwrap_or(bit)))
            .collect();
        Sweep { latches, choices, stages }
    }

    /// For each action, the input that selects it and the wire that says it is taken.
    pub fn selectors(&self) -> impl Iterator<Item = (Wire, Wire)> {
        self.stages.iter().map(|stage| (stage.selector, stage.fires))
    }

    /// The single steps of the sweeps that these inputs make from `state`, without detours.
    pub fn path(
        &self,
        encoding: &Encoding,
        mut state: Vec<Wire>,
        sweeps: impl Iterator<Item = Vec<Wire>>,
    ) -> Path {
        let decode = |state: &[Wire]| encoding.decode(|bit| state.binary_search(&bit).is_ok());
        let mut path = Path::at(decode(&state));
        for inputs in sweeps {
            let value = encoding.circuit.simulate(&[state.clone(), inputs].concat());
            for (action, stage) in
                self.stages.iter().enumerate().filter(|stage| value(stage.1.fires))
            {
                for &(bit, new) in &stage.written {
                    let at = state.partition_point(|other| other.node() < bit.node());
                    state[at] = bit.is(value(new));
                }
                path.push(Some(action), decode(&state));
                let first =
                    path.states.iter().position(|earlier| earlier == path.last()).unwrap_or(0);
                path.truncate(first);
            }
        }
        path
    }
}
