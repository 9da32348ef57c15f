//! Parts of a transition relation, and reachability over them by saturation.

use rustc_hash::FxHashMap;

use super::diagrams::{Bdd, Diagrams, Level, Outcome};

/// Parts are merged for single steps while the union stays under this many nodes.
const CLUSTER_NODES: usize = 30_000;
/// Results kept for reuse hold their nodes alive, so there is a limit to them.
const MEMO_ENTRIES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

/// A relation between states that leaves all bits but the written ones as they are.
#[derive(Clone)]
pub struct Relation {
    pairs: Bdd,
    written: Vec<Level>,
    now: Bdd,
    next: Bdd,
    /// Each written bit equals its next value, which serves to rename one to the other.
    same: Bdd,
    /// Nothing above this level is read or written.
    top: Level,
}

fn unchanged(d: &Diagrams, levels: impl DoubleEndedIterator<Item = Level>) -> Outcome {
    levels.rev().try_fold(d.all.clone(), |below, level| {
        d.node(level, &d.node(level + 1, &below, &d.none)?, &d.node(level + 1, &d.none, &below)?)
    })
}

impl Relation {
    pub fn new(d: &Diagrams, pairs: Bdd, mut written: Vec<Level>) -> Outcome<Relation> {
        written.sort_unstable();
        written.dedup();
        Ok(Relation {
            now: d.cube(written.iter().map(|&level| (level, true)))?,
            next: d.cube(written.iter().map(|&level| (level + 1, true)))?,
            same: unchanged(d, written.iter().copied())?,
            top: d.top(&pairs).min(written.first().copied().unwrap_or(Level::MAX)),
            pairs,
            written,
        })
    }

    pub fn image(&self, d: &Diagrams, set: &Bdd, direction: Direction) -> Outcome {
        let (first, second) = if direction == Direction::Forward {
            (&self.pairs, &self.same)
        } else {
            (&self.same, &self.pairs)
        };
        d.and_exists(&d.and_exists(set, first, &self.now)?, second, &self.next)
    }

    /// The states that are related to themselves.
    pub fn fixed_points(&self, d: &Diagrams) -> Outcome {
        d.and_exists(&self.pairs, &self.same, &self.next)
    }

    fn union(&self, d: &Diagrams, other: &Relation) -> Outcome<Relation> {
        let widen = |part: &Relation, to: &Relation| {
            let kept = to
                .written
                .iter()
                .copied()
                .filter(|level| part.written.binary_search(level).is_err());
            d.and(&part.pairs, &unchanged(d, kept)?)
        };
        Relation::new(
            d,
            d.or(&widen(self, other)?, &widen(other, self)?)?,
            [&self.written[..], &other.written].concat(),
        )
    }
}

/// The same steps in as few parts as stay small.
pub fn cluster(d: &Diagrams, parts: &[Relation]) -> Outcome<Vec<Relation>> {
    if parts.len() <= 1 {
        return Ok(parts.to_vec());
    }
    let (left, right) = parts.split_at(parts.len() / 2);
    let both = [cluster(d, left)?, cluster(d, right)?].concat();
    if let [a, b] = &both[..]
        && d.size(&a.pairs) + d.size(&b.pairs) <= CLUSTER_NODES
    {
        let merged = a.union(d, b)?;
        if d.size(&merged.pairs) <= CLUSTER_NODES {
            return Ok(vec![merged]);
        }
    }
    Ok(both)
}

pub fn image(d: &Diagrams, parts: &[Relation], set: &Bdd, direction: Direction) -> Outcome {
    parts.iter().try_fold(d.none.clone(), |all, part| d.or(&all, &part.image(d, set, direction)?))
}

/// Parts grouped by their top level, the highest first.
pub struct Layers(Vec<Vec<Relation>>);

impl Layers {
    pub fn new(mut parts: Vec<Relation>) -> Layers {
        parts.retain(|part| !part.written.is_empty());
        parts.sort_by_key(|part| part.top);
        Layers(parts.chunk_by(|a, b| a.top == b.top).map(<[Relation]>::to_vec).collect())
    }

    /// All that `set`, a subset of `within`, leads to without leaving `within`.
    pub fn closure(&self, d: &Diagrams, set: &Bdd, within: &Bdd, direction: Direction) -> Outcome {
        Saturation { d, direction, memo: FxHashMap::default() }.close(&self.0, set, within)
    }
}

/// Closes each node under the parts that lie wholly below it before any higher part is applied
/// (Ciardo, Lüttgen and Siminiceanu, 2001), so that diagrams stay near their final size.
struct Saturation<'a> {
    d: &'a Diagrams<'a>,
    direction: Direction,
    memo: FxHashMap<(usize, Bdd, Bdd), Bdd>,
}

impl Saturation<'_> {
    fn close(&mut self, layers: &[Vec<Relation>], set: &Bdd, within: &Bdd) -> Outcome {
        let d = self.d;
        let Some((layer, lower)) = layers.split_first().filter(|_| *set != d.none && set != within)
        else {
            return Ok(set.clone());
        };
        let key = (layers.len(), set.clone(), within.clone());
        if let Some(closed) = self.memo.get(&key) {
            return Ok(closed.clone());
        }
        let level = d.top(set).min(d.top(within));
        let closed = if level < layer[0].top {
            let (set, within) = (d.cofactors(set, level), d.cofactors(within, level));
            d.node(
                level,
                &self.close(layers, &set.0, &within.0)?,
                &self.close(layers, &set.1, &within.1)?,
            )?
        } else {
            let mut closed = self.close(lower, set, within)?;
            loop {
                let mut grown = closed.clone();
                for part in layer {
                    grown =
                        d.or(&grown, &d.and(&part.image(d, &grown, self.direction)?, within)?)?;
                }
                if grown == closed {
                    break closed;
                }
                closed = self.close(lower, &grown, within)?;
            }
        };
        if self.memo.len() >= MEMO_ENTRIES {
            self.memo.clear();
        }
        self.memo.insert((layers.len(), closed.clone(), within.clone()), closed.clone());
        self.memo.insert(key, closed.clone());
        Ok(closed)
    }
}
