//! An LTL formula as a circuit: one input for each promise that a state can make about the next.

use super::circuit::Wire;
use super::encode::Encoding;
use crate::logic::ltl::{Formula, Literal, Ltl};

pub struct Tableau {
    /// Holds in the first state.
    pub root: Wire,
    /// An input, and what must hold in the next state if the input is true.
    pub promises: Vec<(Wire, Wire)>,
    /// Each must hold infinitely often, so that no `until` is put off for ever.
    pub justice: Vec<Wire>,
    /// If the first holds infinitely often, so must the second.
    pub pairs: Vec<[Wire; 2]>,
}

impl Tableau {
    /// Tableaux such that a run satisfies `formula` if it is accepted by one of them.
    /// With `split`, an outer disjunction gives one small tableau for each of its parts.
    pub fn of(encoding: &mut Encoding, formula: &Formula, split: bool) -> Vec<Tableau> {
        let mut any = |literals: &[Literal]| {
            let wires: Vec<Wire> =
                literals.iter().map(|&(atom, value)| encoding.test(atom).is(value)).collect();
            encoding.circuit.any(&wires)
        };
        let pairs: Vec<_> =
            formula.pairs.iter().map(|pair| [any(&[pair.request]), any(&pair.grants)]).collect();
        let parts = match &formula.nodes[formula.root] {
            Ltl::And(items) => items.clone(),
            _ => vec![formula.root],
        };
        let options = |part: usize| match &formula.nodes[part] {
            Ltl::Or(items) if split => items.clone(),
            _ => vec![part],
        };
        let widest =
            parts.iter().copied().max_by_key(|&part| options(part).len()).unwrap_or(formula.root);
        let case = |option: usize| {
            let (mut tableau, mut known) = (
                Tableau {
                    root: Wire::TRUE,
                    promises: Vec::new(),
                    justice: Vec::new(),
                    pairs: pairs.clone(),
                },
                vec![None; formula.nodes.len()],
            );
            for &part in &parts {
                let holds = tableau.holds(
                    encoding,
                    formula,
                    if part == widest { option } else { part },
                    &mut known,
                );
                tableau.root = encoding.circuit.and(tableau.root, holds);
            }
            tableau
        };
        options(widest).into_iter().map(case).collect()
    }

    fn holds(
        &mut self,
        encoding: &mut Encoding,
        formula: &Formula,
        node: usize,
        known: &mut [Option<Wire>],
    ) -> Wire {
        if let Some(wire) = known[node] {
            return wire;
        }
        let wire = match formula.nodes[node] {
            Ltl::Atom(predicate, wanted) => encoding.test(predicate).is(wanted),
            ref junction @ (Ltl::And(ref items) | Ltl::Or(ref items)) => {
                let items: Vec<Wire> =
                    items.iter().map(|&item| self.holds(encoding, formula, item, known)).collect();
                if let Ltl::And(_) = junction {
                    encoding.circuit.all(&items)
                } else {
                    encoding.circuit.any(&items)
                }
            }
            Ltl::Next(operand) => {
                let (later, promise) =
                    (self.holds(encoding, formula, operand, known), encoding.circuit.input());
                self.promises.push((promise, later));
                promise
            }
            ref op @ (Ltl::Until(a, b) | Ltl::Release(a, b)) => {
                let (a, b) = (
                    self.holds(encoding, formula, a, known),
                    self.holds(encoding, formula, b, known),
                );
                let circuit = &mut encoding.circuit;
                let promise = circuit.input();
                let holds = if let Ltl::Until(..) = op {
                    self.justice.push(circuit.or(!promise, b));
                    let waits = circuit.and(a, promise);
                    circuit.or(b, waits)
                } else {
                    let covered = circuit.or(a, promise);
                    circuit.and(b, covered)
                };
                self.promises.push((promise, holds));
                holds
            }
        };
        known[node] = Some(wire);
        wire
    }
}
