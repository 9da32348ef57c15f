//! LTL in negation normal form.

use rustc_hash::FxHashMap;

use crate::lang::expr::{Expr, Exprs, Node, Temporal};

/// A subformula. Operands are indexes of earlier subformulas.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ltl {
    /// A predicate of one state, and the value that it must have.
    Atom(Expr, bool),
    And(Vec<usize>),
    Or(Vec<usize>),
    Next(usize),
    Until(usize, usize),
    Release(usize, usize),
}

/// A predicate of one state, and the value that it must have.
pub type Literal = (Expr, bool);

/// A Streett pair: if the request holds infinitely often, so does one of the grants.
pub struct Pair {
    pub request: Literal,
    pub grants: Vec<Literal>,
}

/// A run satisfies it if it satisfies the root and every pair. Each pair would double an
/// automaton, but costs a search for fair cycles next to nothing.
pub struct Formula {
    pub nodes: Vec<Ltl>,
    pub root: usize,
    pub pairs: Vec<Pair>,
}

impl Formula {
    pub fn new(exprs: &Exprs, expr: Expr) -> Formula {
        let (mut formula, mut rest) = (Formula::whole(exprs, expr), Vec::new());
        for conjunct in formula.operands(formula.root, true) {
            match formula.pair(conjunct) {
                Some(pair) => formula.pairs.push(pair),
                None => rest.push(conjunct),
            }
        }
        formula.root = formula.nodes.len();
        formula.nodes.push(Ltl::And(rest));
        formula
    }

    /// With no pairs taken out of it.
    pub fn whole(exprs: &Exprs, expr: Expr) -> Formula {
        let mut formula = Formula { nodes: Vec::new(), root: 0, pairs: Vec::new() };
        formula.root = formula.add(exprs, expr, true, &mut FxHashMap::default());
        formula
    }

    /// The predicates of one state that it is made of, sorted.
    pub fn atoms(&self) -> Vec<Expr> {
        let literals = (0..self.nodes.len()).filter_map(|node| self.literal(node));
        let mut atoms: Vec<Expr> = literals.map(|literal| literal.0).chain([Expr::TRUE]).collect();
        atoms.sort_unstable();
        atoms.dedup();
        atoms
    }

    /// The operands of a nest of conjunctions, or of disjunctions.
    fn operands(&self, node: usize, and: bool) -> Vec<usize> {
        match (&self.nodes[node], and) {
            (Ltl::And(items), true) | (Ltl::Or(items), false) => {
                items.iter().flat_map(|&item| self.operands(item, and)).collect()
            }
            _ => vec![node],
        }
    }

    fn literal(&self, node: usize) -> Option<Literal> {
        if let Ltl::Atom(expr, value) = self.nodes[node] { Some((expr, value)) } else { None }
    }

    /// The operand of `always`.
    fn always(&self, node: usize) -> Option<usize> {
        let Ltl::Release(a, b) = self.nodes[node] else { return None };
        (self.literal(a)? == (Expr::TRUE, false)).then_some(b)
    }

    /// The operand of `eventually`.
    fn eventually(&self, node: usize) -> Option<usize> {
        let Ltl::Until(a, b) = self.nodes[node] else { return None };
        (self.literal(a)? == (Expr::TRUE, true)).then_some(b)
    }

    /// Reads `F G !p || G F q || ..` as a pair, and `G (F G !p || F q || ..)`, which is the same.
    fn pair(&self, node: usize) -> Option<Pair> {
        let (inner, mut requests, mut grants) = (self.always(node), Vec::new(), Vec::new());
        for option in self.operands(inner.unwrap_or(node), false) {
            let recurring = self.always(option).or(inner.and(Some(option)));
            match recurring.and_then(|node| self.literal(self.eventually(node)?)) {
                // `G (F q || F r)` is `G F (q || r)`, so several grants need no care.
                Some(grant) => grants.push(grant),
                None => requests.push(self.literal(self.always(self.eventually(option)?)?)?),
            }
        }
        match requests[..] {
            [] => Some(Pair { request: (Expr::TRUE, true), grants }),
            [(calm, value)] => Some(Pair { request: (calm, !value), grants }),
            _ => None,
        }
    }

    fn add(
        &mut self,
        exprs: &Exprs,
        expr: Expr,
        positive: bool,
        known: &mut FxHashMap<(Expr, bool), usize>,
    ) -> usize {
        if let Some(&index) = known.get(&(expr, positive)) {
            return index;
        }
        let mut add = |operand: Expr| self.add(exprs, operand, positive, known);
        let node = match exprs[expr] {
            Node::Not(inner) => return self.add(exprs, inner, !positive, known),
            _ if !exprs.is_temporal(expr) => Ltl::Atom(expr, positive),
            Node::Temporal(op, ..) if !op.is_linear() => Ltl::Atom(expr, positive),
            ref junction @ (Node::And(ref items) | Node::Or(ref items)) => {
                let items = items.iter().map(|&item| add(item)).collect();
                if matches!(junction, Node::And(_)) == positive {
                    Ltl::And(items)
                } else {
                    Ltl::Or(items)
                }
            }
            Node::Temporal(Temporal::Next, _, b) => Ltl::Next(add(b)),
            Node::Temporal(Temporal::Until, a, b) if positive => Ltl::Until(add(a), add(b)),
            Node::Temporal(Temporal::Until, a, b) => Ltl::Release(add(a), add(b)),
            _ => unreachable!("the macro lets only LTL operators and connectives through here"),
        };
        self.nodes.push(node);
        known.insert((expr, positive), self.nodes.len() - 1);
        self.nodes.len() - 1
    }
}
