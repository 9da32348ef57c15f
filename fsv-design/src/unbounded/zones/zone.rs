//! *Zones*: sets of clock values that are given by a bound on each difference of two clocks
//! (Dill, 1989). Clock 0 is always zero.

/// `2c + 1` stands for "at most `c`", and `2c` for "less than `c`", so a smaller one is tighter.
pub type Bound = i64;
pub const AT_MOST_ZERO: Bound = 1;
const NO_BOUND: Bound = i64::MAX >> 2;

/// `(i, j, bound)` bounds clock `i` minus clock `j`.
pub type Edge = (usize, usize, Bound);

/// Where each clock of one zone takes its value from in another: a clock, plus a constant.
pub type Sources = [(usize, i64)];

#[inline]
fn add(a: Bound, b: Bound) -> Bound {
    if a.max(b) == NO_BOUND { NO_BOUND } else { a + b - ((a | b) & 1) }
}

/// It is never empty, and each bound is as tight as the others imply.
#[derive(Clone, Debug, Default)]
pub struct Zone {
    size: usize,
    bounds: Box<[Bound]>,
}

impl Zone {
    fn from_fn(size: usize, bound: impl Fn(usize, usize) -> Bound) -> Zone {
        let mut bounds = Vec::with_capacity(size * size);
        (0..size).for_each(|i| bounds.extend((0..size).map(|j| bound(i, j))));
        Zone { size, bounds: bounds.into() }
    }

    /// `size` counts clock 0 too.
    pub fn zero(size: usize) -> Zone {
        Zone::from_fn(size, |_, _| AT_MOST_ZERO)
    }

    pub fn all(size: usize) -> Zone {
        Zone::from_fn(size, |i, j| if i == 0 || i == j { AT_MOST_ZERO } else { NO_BOUND })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.bounds)
    }

    #[inline]
    fn at(&self, i: usize, j: usize) -> Bound {
        self.bounds[i * self.size + j]
    }

    pub fn edges(&self) -> impl Iterator<Item = Edge> + '_ {
        let all = (0..self.size).flat_map(|i| (0..self.size).map(move |j| (i, j)));
        all.map(|(i, j)| (i, j, self.at(i, j))).filter(|edge| edge.2 != NO_BOUND)
    }

    pub fn includes(&self, other: &Zone) -> bool {
        self.bounds.iter().zip(&other.bounds).all(|(own, other)| own >= other)
    }

    /// Tightens each row by the way through clock `via`, which takes `first` to get to from there.
    #[inline]
    fn relax(&mut self, via: usize, first: impl Fn(&[Bound]) -> Bound) {
        let (before, rest) = self.bounds.split_at_mut(via * self.size);
        let (onward, after) = rest.split_at_mut(self.size);
        for row in before.chunks_exact_mut(self.size).chain(after.chunks_exact_mut(self.size)) {
            let first = first(row);
            if first != NO_BOUND {
                row.iter_mut()
                    .zip(&*onward)
                    .for_each(|(old, &then)| *old = add(first, then).min(*old));
            }
        }
    }

    /// What is left of it within these bounds, if anything is.
    pub fn within(mut self, edges: impl IntoIterator<Item = Edge>) -> Option<Zone> {
        for (i, j, bound) in edges {
            if add(bound, self.at(j, i)) < AT_MOST_ZERO {
                return None;
            } else if bound < self.at(i, j) {
                self.relax(j, |row| add(row[i], bound));
            }
        }
        Some(self)
    }

    /// All that it becomes as time passes.
    pub fn future(mut self) -> Zone {
        (1..self.size).for_each(|i| self.bounds[i * self.size] = NO_BOUND);
        self
    }

    /// All that becomes part of it as time passes.
    pub fn past(mut self) -> Zone {
        for j in 1..self.size {
            self.bounds[j] = (1..self.size).map(|i| self.at(i, j)).fold(AT_MOST_ZERO, Bound::min);
        }
        self
    }

    pub fn image(&self, sources: &Sources) -> Zone {
        Zone::from_fn(sources.len(), |i, j| {
            let ((a, plus), (b, minus)) = (sources[i], sources[j]);
            add(self.at(a, b), 2 * (plus - minus) + AT_MOST_ZERO)
        })
    }

    /// The bounds on the values whose [`image`](Self::image) lies in this zone.
    pub fn preimage<'a>(&'a self, sources: &'a Sources) -> impl Iterator<Item = Edge> + 'a {
        self.edges().map(|(i, j, bound)| {
            let ((a, plus), (b, minus)) = (sources[i], sources[j]);
            (a, b, bound - 2 * (plus - minus))
        })
    }

    /// The parts of it that lie in none of `others`.
    pub fn without<'a>(&self, others: impl IntoIterator<Item = &'a Zone>) -> Vec<Zone> {
        let mut parts = vec![self.clone()];
        for other in others {
            for part in std::mem::take(&mut parts) {
                if part.clone().within(other.edges()).is_none() {
                    parts.push(part);
                    continue;
                }
                other.edges().fold(part, |rest, (i, j, bound)| {
                    if bound < rest.at(i, j) {
                        parts.extend(rest.clone().within([(j, i, 1 - bound)]));
                    }
                    rest.within([(i, j, bound)]).expect("the two meet")
                });
            }
        }
        parts
    }

    /// Drops what no guard can tell, given the greatest lower and upper bound that each clock is
    /// still to be tested for (Behrmann, Bouyer, Larsen and Pelánek, TACAS 2004). Every value that
    /// this adds can do no more than one that was there.
    pub fn extrapolate(&mut self, tested: &[[i64; 2]]) {
        let is_past = |clock: usize, side: usize| {
            clock > 0 && -(self.at(0, clock) >> 1) > tested[clock][side]
        };
        let wider = Zone::from_fn(self.size, |i, j| match self.at(i, j) {
            own if i == j => own,
            _ if i == 0 && is_past(j, 1) => (-2 * tested[j][1]).min(AT_MOST_ZERO),
            own if i > 0 && (own >> 1 > tested[i][0] || is_past(i, 0) || is_past(j, 1)) => NO_BOUND,
            own => own,
        });
        if wider.bounds != self.bounds {
            *self = wider;
            (0..self.size).for_each(|via| self.relax(via, |row| row[via]));
        }
    }
}
