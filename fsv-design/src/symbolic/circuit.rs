//! A circuit of two-input and-gates with free negation.

use rustc_hash::{FxHashMap, FxHashSet};

/// The output of a node, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Wire(u32);

impl Wire {
    pub const FALSE: Wire = Wire(0);
    pub const TRUE: Wire = Wire(1);

    pub fn node(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_negated(self) -> bool {
        self.0 % 2 == 1
    }

    /// The wire that is true when this one has the given value.
    pub fn is(self, value: bool) -> Wire {
        if value { self } else { !self }
    }
}

impl std::ops::Not for Wire {
    type Output = Wire;

    fn not(self) -> Wire {
        Wire(self.0 ^ 1)
    }
}

/// Node 0 is false. Gates come after their operands.
#[derive(Clone)]
pub struct Circuit {
    /// `None` for an input.
    pub gates: Vec<Option<(Wire, Wire)>>,
    known: FxHashMap<(Wire, Wire), Wire>,
}

impl Circuit {
    pub fn new() -> Circuit {
        Circuit { gates: vec![None], known: FxHashMap::default() }
    }

    pub fn input(&mut self) -> Wire {
        self.gates.push(None);
        Wire(2 * (self.gates.len() as u32 - 1))
    }

    pub fn and(&mut self, a: Wire, b: Wire) -> Wire {
        match (a.min(b), a.max(b)) {
            (Wire::FALSE, _) => Wire::FALSE,
            (a, b) if a == Wire::TRUE || a == b => b,
            (a, b) if a == !b => Wire::FALSE,
            operands => *self.known.entry(operands).or_insert_with(|| {
                self.gates.push(Some(operands));
                Wire(2 * (self.gates.len() as u32 - 1))
            }),
        }
    }

    pub fn or(&mut self, a: Wire, b: Wire) -> Wire {
        !self.and(!a, !b)
    }

    pub fn ite(&mut self, condition: Wire, a: Wire, b: Wire) -> Wire {
        match (a, b) {
            _ if a == b => a,
            (Wire::TRUE, _) => self.or(condition, b),
            (_, Wire::TRUE) => self.or(!condition, a),
            _ => {
                let (yes, no) = (self.and(condition, a), self.and(!condition, b));
                self.or(yes, no)
            }
        }
    }

    pub fn xor(&mut self, a: Wire, b: Wire) -> Wire {
        self.ite(a, !b, b)
    }

    pub fn all(&mut self, wires: &[Wire]) -> Wire {
        match wires {
            [] => Wire::TRUE,
            [only] => *only,
            _ => {
                let (left, right) = wires.split_at(wires.len() / 2);
                let (left, right) = (self.all(left), self.all(right));
                self.and(left, right)
            }
        }
    }

    pub fn any(&mut self, wires: &[Wire]) -> Wire {
        !self.all(&wires.iter().map(|&wire| !wire).collect::<Vec<_>>())
    }

    /// The nodes that `root` depends on and that are not `known`, operands first.
    pub fn cone(&self, root: Wire, known: impl Fn(usize) -> bool) -> Vec<usize> {
        let (mut cone, mut seen, mut pending) =
            (Vec::new(), FxHashSet::default(), vec![root.node()]);
        while let Some(node) = pending.pop() {
            if !known(node) && seen.insert(node) {
                cone.push(node);
                pending
                    .extend(self.gates[node].into_iter().flat_map(|(a, b)| [a.node(), b.node()]));
            }
        }
        cone.sort_unstable();
        cone
    }

    /// The function `root`, with some inputs replaced. `replaced` also keeps the gates rebuilt so far.
    pub fn compose(&mut self, root: Wire, replaced: &mut FxHashMap<usize, Wire>) -> Wire {
        let image = |replaced: &FxHashMap<usize, Wire>, wire: Wire| {
            replaced.get(&wire.node()).map_or(wire, |new| new.is(!wire.is_negated()))
        };
        for node in self.cone(root, |node| replaced.contains_key(&node)) {
            if let Some((a, b)) = self.gates[node] {
                replaced.insert(node, self.and(image(replaced, a), image(replaced, b)));
            }
        }
        image(replaced, root)
    }

    /// The value of every wire when exactly these inputs are true.
    pub fn simulate(&self, inputs: &[Wire]) -> impl Fn(Wire) -> bool + use<> {
        let mut values = vec![false; self.gates.len()];
        inputs.iter().for_each(|input| values[input.node()] = !input.is_negated());
        let read = |values: &[bool], wire: Wire| values[wire.node()] != wire.is_negated();
        for (node, gate) in self.gates.iter().enumerate() {
            if let Some((a, b)) = *gate {
                values[node] = read(&values, a) && read(&values, b);
            }
        }
        move |wire| read(&values, wire)
    }
}
