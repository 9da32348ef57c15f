//! Turns guarded updates into tables and decision graphs over packed states.
//!
//! Conjuncts that read one slot go into lookup tables, which rule out most rules of a state in a
//! few loads. What is left of a rule is split on the values of the slots that it reads, until its
//! guard is decided and each update is a constant or a copy. Where that takes too many cases,
//! the remaining expressions are evaluated.

use rustc_hash::FxHashMap;

use super::local::{self, ValueSet};
use super::pack::{Field, Layout};
use crate::lang::expr::{Expr, Exprs, Node};
use crate::lang::model::Model;

const TABLE_BITS: u32 = 9;
const MAX_TABLE_WORDS: usize = 1 << 21;
const MAX_SPLIT_VALUES: u64 = 64;
/// A guard that reads more slots than this takes longer to decide than to look up.
const SHORT_GUARD: usize = 8;
/// Nodes rebuilt while splitting one rule, and all rules.
const RULE_WORK: usize = 60_000;
const TOTAL_WORK: usize = 1_500_000;

pub struct Rule {
    /// An action or a query.
    pub tag: u32,
    pub guard: Expr,
    pub updates: Vec<(usize, Expr)>,
}

#[derive(Clone, Copy)]
pub enum Edge {
    Never,
    /// Go on by the value of a field. The edges start at this index.
    Split(Field, u32),
    Effect(u32),
}

/// The updates at the end of a path through a decision graph.
#[derive(Default)]
pub struct Effect {
    /// For a word, the bits to keep and the bits to set.
    pub constants: Vec<(usize, u64, u64)>,
    /// From a field to a field, with a constant added.
    pub copies: Vec<(Field, Field, u64)>,
    /// The guard and the updates that are left to evaluate.
    pub rest: Option<(Expr, Vec<(usize, Expr)>)>,
}

#[derive(Default)]
pub struct Rules {
    /// Words in a set of rules.
    pub lanes: usize,
    /// For each lane, then each table, a set of rules for each value of the table's field.
    pub tables: Vec<Vec<(Field, Vec<u64>)>>,
    pub entries: Vec<(u32, Edge)>,
    /// For each rule, the bits that it reads if its decision is worth remembering, and else nothing.
    pub masks: Vec<Vec<u64>>,
    pub edges: Vec<Edge>,
    pub effects: Vec<Effect>,
}

pub struct Compiler<'a> {
    model: &'a Model,
    layout: &'a Layout,
    pub exprs: Exprs,
    total_work: usize,
    rule_work: usize,
    known: FxHashMap<Vec<Expr>, Edge>,
}

impl<'a> Compiler<'a> {
    pub fn new(model: &'a Model, layout: &'a Layout) -> Self {
        Compiler {
            model,
            layout,
            exprs: model.exprs.clone(),
            total_work: 0,
            rule_work: 0,
            known: FxHashMap::default(),
        }
    }

    /// Runs of adjacent small slots that one table can cover, and the run of each slot.
    fn runs(&self) -> (Vec<Field>, Vec<usize>) {
        let (mut runs, mut run_of) = (Vec::<Field>::new(), Vec::new());
        for &field in &self.layout.fields {
            let end = field.shift + field.mask.count_ones();
            match runs.last_mut() {
                Some(run)
                    if run.word == field.word
                        && (run.shift..=run.shift + TABLE_BITS).contains(&end) =>
                {
                    run.mask |= (1 << (end - run.shift)) - 1
                }
                _ => runs.push(field),
            }
            run_of.push(runs.len() - 1);
        }
        (runs, run_of)
    }

    pub fn compile(&mut self, rules: &[Rule]) -> Rules {
        let ((runs, run_of), mut out, mut table_words) =
            (self.runs(), Rules { lanes: rules.len().div_ceil(64), ..Rules::default() }, 0);
        for lane in rules.chunks(64) {
            let mut tables: Vec<(usize, Vec<u64>)> = Vec::new();
            for (bit, rule) in lane.iter().enumerate() {
                let mut undecided = Vec::new();
                let mut limits: FxHashMap<usize, ValueSet> = FxHashMap::default();
                for conjunct in self.exprs.conjuncts(rule.guard) {
                    match local::satisfying(self.model, &self.exprs, conjunct) {
                        Some((slot, values)) if table_words < MAX_TABLE_WORDS => {
                            *limits.entry(slot).or_insert(!0) &= values
                        }
                        _ => undecided.push(conjunct),
                    }
                }
                for (slot, values) in limits {
                    let (run, field) = (run_of[slot], self.layout.fields[slot]);
                    let at = tables.iter().position(|table| table.0 == run).unwrap_or_else(|| {
                        table_words += runs[run].mask as usize + 1;
                        tables.push((run, vec![!0; runs[run].mask as usize + 1]));
                        tables.len() - 1
                    });
                    for (bits, allowed) in (0u64..).zip(&mut tables[at].1) {
                        let value = (bits >> (field.shift - runs[run].shift)) & field.mask;
                        *allowed &= !((!values >> value & 1) << bit);
                    }
                }
                let guard = self.exprs.and(undecided);
                let (slots, values): (Vec<usize>, Vec<Expr>) = rule.updates.iter().copied().unzip();
                self.known.clear();
                self.rule_work = 0;
                let roots = [vec![guard], values].concat();
                out.masks.push(self.mask(&roots));
                let edge = self.split(&mut out, &slots, roots);
                out.entries.push((rule.tag, edge));
            }
            out.tables.push(tables.into_iter().map(|(run, table)| (runs[run], table)).collect());
        }
        out
    }

    /// The bits that the way through a rule's decision graph depends on, if its guard is long.
    fn mask(&self, roots: &[Expr]) -> Vec<u64> {
        if self.exprs.support([roots[0]]).len() <= SHORT_GUARD {
            return Vec::new();
        }
        let (mut mask, read) =
            (vec![0; self.layout.words], self.exprs.support(roots.iter().copied()));
        read.into_iter().for_each(|slot| self.layout.fields[slot].set(&mut mask, !0));
        mask
    }

    /// The slot that `value` copies and the constant that it adds, if that is all it does.
    fn copied(&self, value: Expr) -> Option<(usize, i64)> {
        match self.exprs[value] {
            Node::Slot(slot) => Some((slot, 0)),
            Node::Sum(ref terms, offset) if terms.len() == 1 => {
                self.copied(terms[0]).map(|(slot, inner)| (slot, inner + offset))
            }
            _ => None,
        }
    }

    /// `roots` is a guard, then the new value of each of `slots`.
    fn split(&mut self, out: &mut Rules, slots: &[usize], roots: Vec<Expr>) -> Edge {
        if roots[0] == Expr::FALSE {
            return Edge::Never;
        }
        if let Some(&edge) = self.known.get(&roots) {
            return edge;
        }
        let affordable = self.rule_work < RULE_WORK && self.total_work < TOTAL_WORK;
        let edge = match affordable.then(|| self.slot_to_split(&roots)).flatten() {
            Some((leaf, slot)) => {
                let (domain, cone, first) = (
                    self.model.slots[slot].domain,
                    self.exprs.cone(roots.iter().copied()),
                    out.edges.len(),
                );
                out.edges.resize(first + domain.values() as usize, Edge::Never);
                for (at, value) in (first..).zip(domain.low..=domain.high) {
                    self.rule_work += cone.len();
                    self.total_work += cone.len();
                    let rest = self.exprs.substitute(&cone, &roots, leaf, value);
                    out.edges[at] = self.split(out, slots, rest);
                }
                Edge::Split(self.layout.fields[slot], first as u32)
            }
            None => {
                out.effects.push(self.effect(slots, &roots));
                Edge::Effect(out.effects.len() as u32 - 1)
            }
        };
        self.known.insert(roots, edge);
        edge
    }

    /// The small slot that the undecided parts depend on most. The guard comes first.
    fn slot_to_split(&self, roots: &[Expr]) -> Option<(Expr, usize)> {
        let hard =
            |&root: &Expr| self.exprs.constant(root).is_none() && self.copied(root).is_none();
        let parts: Vec<Expr> = if roots[0] == Expr::TRUE {
            roots.iter().copied().filter(hard).collect()
        } else {
            vec![roots[0]]
        };
        let cone = self.exprs.cone(parts);
        let mut uses: FxHashMap<Expr, usize> = FxHashMap::default();
        for &expr in cone.iter().rev() {
            // What selects matters more than what is selected, which may end up a mere copy.
            let selects = matches!(self.exprs[expr], Node::Select(..) | Node::Ite(..));
            let own = uses.get(&expr).copied().unwrap_or(1);
            for (position, child) in self.exprs[expr].children().enumerate() {
                let weight = if !selects {
                    own
                } else if position == 0 {
                    own.saturating_mul(16)
                } else {
                    1
                };
                let total = uses.entry(child).or_default();
                *total = total.saturating_add(weight);
            }
        }
        let small = |&expr: &Expr| match self.exprs[expr] {
            Node::Slot(slot) if self.model.slots[slot].domain.values() <= MAX_SPLIT_VALUES => {
                Some((expr, slot))
            }
            _ => None,
        };
        cone.iter()
            .filter_map(small)
            .max_by_key(|&(expr, slot)| (uses.get(&expr), std::cmp::Reverse(slot)))
    }

    fn effect(&self, slots: &[usize], roots: &[Expr]) -> Effect {
        let (mut effect, mut rest) = (Effect::default(), Vec::new());
        for (&slot, &value) in slots.iter().zip(&roots[1..]) {
            let (field, low) = (self.layout.fields[slot], self.layout.lows[slot]);
            match (self.exprs.constant(value), self.copied(value)) {
                (Some(constant), _) => {
                    if effect.constants.last().is_none_or(|last| last.0 != field.word as usize) {
                        effect.constants.push((field.word as usize, !0, 0));
                    }
                    let at = effect.constants.len() - 1;
                    effect.constants[at].1 &= !(field.mask << field.shift);
                    effect.constants[at].2 |= ((constant - low) as u64 & field.mask) << field.shift;
                }
                (_, Some(source)) if source == (slot, 0) => {}
                (_, Some((source, added))) => effect.copies.push((
                    self.layout.fields[source],
                    field,
                    (self.layout.lows[source] + added - low) as u64,
                )),
                _ => rest.push((slot, value)),
            }
        }
        effect.rest = (roots[0] != Expr::TRUE || !rest.is_empty()).then_some((roots[0], rest));
        effect
    }
}
