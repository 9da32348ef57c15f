//! The direct meaning of an LTL formula on a run that loops.
//!
//! It reads the expression itself, so it is a check on the normal form and the automata alike.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::lang::expr::{Expr, Node, Temporal};
use crate::lang::path::Path;
use crate::lang::semantics::Semantics;

/// The value of each subformula at one position of a run.
type Truth = Vec<bool>;

struct Reader<'a, 'b> {
    semantics: &'b mut Semantics<'a>,
    /// The formula, its temporal subformulas and their operands, sorted.
    parts: Vec<Expr>,
    calls: &'b [Path],
    /// For a folded call and the truth after it, the truth at the start of its body.
    known: FxHashMap<(usize, Truth), Truth>,
}

impl Reader<'_, '_> {
    fn at(&mut self, state: &[i64], next: &Truth) -> Truth {
        let (exprs, mut truth) = (&self.semantics.model.exprs, Truth::new());
        let position = |expr: Expr| self.parts.partition_point(|&part| part < expr);
        for (own, &part) in self.parts.iter().enumerate() {
            let mut operands = exprs[part].children().map(|it| truth[position(it)]);
            truth.push(match exprs[part] {
                _ if !exprs.is_temporal(part) => self.semantics.holds(part, state),
                Node::Not(_) | Node::And(_) => {
                    operands.all(|it| it) == matches!(exprs[part], Node::And(_))
                }
                Node::Temporal(Temporal::Next, _, b) => next[position(b)],
                Node::Temporal(_, a, b) => truth[position(b)] || (truth[position(a)] && next[own]),
                _ => operands.any(|it| it),
            });
        }
        truth
    }

    /// The truth before some steps of a path, given that after them.
    fn before(&mut self, path: &Path, steps: Range<usize>, mut truth: Truth) -> Truth {
        // The bodies that are being read, each with its steps that are left. Calls may nest deeply.
        let mut stack = vec![(path, steps, None)];
        while let Some((path, steps, _)) = stack.last_mut() {
            let Some(step) = steps.next_back() else {
                let Some((.., Some((key, state)))) = stack.pop() else { break };
                self.known.insert(key, truth.clone());
                truth = self.at(state, &truth);
                continue;
            };
            let state: &[i64] = &path.states[step];
            match path.folded.get(&step).map(|&call| (call, truth.clone())) {
                None => truth = self.at(state, &truth),
                Some(key) if let Some(known) = self.known.get(&key).cloned() => {
                    truth = self.at(state, &known)
                }
                Some(key) => {
                    let body = &self.calls[key.0];
                    stack.push((body, 0..body.actions.len(), Some((key, state))));
                }
            }
        }
        truth
    }
}

/// Whether the infinite run that `path` stands for satisfies `formula`.
pub fn satisfies(semantics: &mut Semantics, formula: Expr, path: &Path) -> bool {
    let (exprs, Some(start)) = (&semantics.model.exprs, path.loop_start) else { return false };
    let temporal = exprs.cone([formula]).into_iter().filter(|&expr| exprs.is_temporal(expr));
    let mut parts: Vec<Expr> =
        temporal.flat_map(|expr| exprs[expr].children()).chain([formula]).collect();
    parts.sort_unstable();
    parts.dedup();
    let mut reader = Reader { semantics, parts, calls: &path.calls, known: FxHashMap::default() };
    // Once round the loop settles a part at its start, if its operands are settled and it is not
    // taken to hold beforehand. So each turn settles the parts of one more depth.
    let mut depths: Vec<usize> = Vec::new();
    for &part in &reader.parts {
        let operands = exprs[part].children().filter(|_| exprs.is_temporal(part));
        let depth = operands
            .map(|it| depths[reader.parts.partition_point(|&other| other < it)])
            .max()
            .unwrap_or(0);
        depths.push(depth + usize::from(matches!(exprs[part], Node::Temporal(..))));
    }
    let mut truth = vec![false; depths.len()];
    for depth in 0..=depths[depths.len() - 1] {
        truth.iter_mut().zip(&depths).for_each(|(value, own)| *value &= *own < depth);
        truth = reader.before(path, start..path.actions.len(), truth);
    }
    reader.before(path, 0..start, truth).pop() == Some(true)
}
