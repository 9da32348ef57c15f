//! The expression tree that every engine reads.
//!
//! Nodes are shared, and children always precede their parents. Every expression is a total
//! function to the integers, with booleans as 0 and 1: what would be an error in Rust is recorded
//! beside the expression, as a [`Fault`](super::model::Fault).

use rustc_hash::{FxHashMap, FxHashSet};

/// The largest magnitude of any intermediate value.
pub const MAX_MAGNITUDE: i128 = 1 << 61;
/// As a bound, it says that there is none on that side.
pub const ENDLESS: i64 = MAX_MAGNITUDE as i64 + 1;
/// The deepest nesting, which keeps recursive walks within a thread's stack.
const MAX_DEPTH: u32 = 1500;

/// An index into [`Exprs`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr(u32);

impl Expr {
    pub const FALSE: Expr = Expr(0);
    pub const TRUE: Expr = Expr(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The operators from which all of LTL, CTL and CTL* is made. Unary ones read their second operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Temporal {
    Next,
    Until,
    ExistsNext,
    ExistsUntil,
    ExistsAlways,
    /// Some run satisfies the operand, an LTL formula whose atoms may be CTL* formulas.
    Exists,
}

impl Temporal {
    /// Whether it speaks of one run, and not of a state.
    pub fn is_linear(self) -> bool {
        matches!(self, Temporal::Next | Temporal::Until)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Const(i64),
    Slot(usize),
    /// One of the enclosing action's choices, from `0..values`.
    Choice {
        index: usize,
        values: i64,
    },
    Not(Expr),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Ite(Expr, Expr, Expr),
    Sum(Vec<Expr>, i64),
    Mul(Expr, Expr),
    /// Truncating, as in Rust; 0 for a zero divisor.
    Div(Expr, Expr),
    Rem(Expr, Expr),
    Eq(Expr, Expr),
    Lt(Expr, Expr),
    /// The item at an index, or the first one if there is none.
    Select(Expr, Vec<Expr>),
    Temporal(Temporal, Expr, Expr),
}

impl Node {
    pub fn children(&self) -> impl Iterator<Item = Expr> + '_ {
        let (fixed, rest): ([Option<Expr>; 3], &[Expr]) = match *self {
            Node::Const(_) | Node::Slot(_) | Node::Choice { .. } => ([None; 3], &[]),
            Node::Not(a) => ([Some(a), None, None], &[]),
            Node::And(ref items) | Node::Or(ref items) | Node::Sum(ref items, _) => {
                ([None; 3], items)
            }
            Node::Ite(c, a, b) => ([Some(c), Some(a), Some(b)], &[]),
            Node::Mul(a, b)
            | Node::Div(a, b)
            | Node::Rem(a, b)
            | Node::Eq(a, b)
            | Node::Lt(a, b)
            | Node::Temporal(_, a, b) => ([Some(a), Some(b), None], &[]),
            Node::Select(index, ref items) => ([Some(index), None, None], items),
        };
        fixed.into_iter().flatten().chain(rest.iter().copied())
    }
}

#[derive(Clone)]
struct Entry {
    node: Node,
    bounds: (i64, i64),
    depth: u32,
    temporal: bool,
    choices_read: usize,
}

/// The arena of expressions. Its constructors, in `simplify`, fold constants as they go.
#[derive(Clone)]
pub struct Exprs {
    entries: Vec<Entry>,
    ids: FxHashMap<Node, Expr>,
    /// Set once an expression has passed one of the limits above.
    pub refused: Option<&'static str>,
}

impl Default for Exprs {
    fn default() -> Self {
        let mut exprs = Exprs { entries: Vec::new(), ids: FxHashMap::default(), refused: None };
        exprs.int(0);
        exprs.int(1);
        exprs
    }
}

impl std::ops::Index<Expr> for Exprs {
    type Output = Node;

    fn index(&self, expr: Expr) -> &Node {
        &self.entries[expr.index()].node
    }
}

impl Exprs {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The expression with this index.
    pub fn at(&self, index: usize) -> Expr {
        debug_assert!(index < self.len());
        Expr(index as u32)
    }

    /// The least and greatest value that `expr` can take.
    pub fn bounds(&self, expr: Expr) -> (i64, i64) {
        self.entries[expr.index()].bounds
    }

    pub fn is_boolean(&self, expr: Expr) -> bool {
        let (low, high) = self.bounds(expr);
        low >= 0 && high <= 1
    }

    /// How far its bounds are apart.
    pub fn spread(&self, expr: Expr) -> i64 {
        let (low, high) = self.bounds(expr);
        high - low
    }

    pub fn is_endless(&self, expr: Expr) -> bool {
        let (low, high) = self.bounds(expr);
        low == -ENDLESS || high == ENDLESS
    }

    pub fn is_temporal(&self, expr: Expr) -> bool {
        self.entries[expr.index()].temporal
    }

    /// One more than the index of the last choice that `expr` reads; 0 if it reads none.
    pub fn choices_read(&self, expr: Expr) -> usize {
        self.entries[expr.index()].choices_read
    }

    pub fn constant(&self, expr: Expr) -> Option<i64> {
        match self[expr] {
            Node::Const(value) => Some(value),
            _ => None,
        }
    }

    pub fn int(&mut self, value: i64) -> Expr {
        self.intern(Node::Const(value), (value.into(), value.into()))
    }

    pub(super) fn intern(&mut self, node: Node, (low, high): (i128, i128)) -> Expr {
        let is_endless = match node {
            Node::Sum(_, offset) if i128::from(offset).abs() > MAX_MAGNITUDE => false,
            Node::Slot(_) => true,
            _ => node.children().any(|child| self.is_endless(child)),
        };
        if !is_endless && (low < -MAX_MAGNITUDE || high > MAX_MAGNITUDE) {
            self.refused = Some("a value can pass 2^61, the limit of arithmetic in designs");
            return Expr::FALSE;
        }
        let endless = i128::from(ENDLESS);
        let bounds =
            (low.clamp(-endless, MAX_MAGNITUDE) as i64, high.clamp(-MAX_MAGNITUDE, endless) as i64);
        let node = if bounds.0 == bounds.1 { Node::Const(bounds.0) } else { node };
        if let Some(&known) = self.ids.get(&node) {
            return known;
        }
        let children = || node.children().map(|child| &self.entries[child.index()]);
        let entry = Entry {
            bounds,
            depth: 1 + children().map(|child| child.depth).max().unwrap_or(0),
            temporal: matches!(node, Node::Temporal(..)) || children().any(|child| child.temporal),
            choices_read: match node {
                Node::Choice { index, .. } => index + 1,
                _ => children().map(|child| child.choices_read).max().unwrap_or(0),
            },
            node: node.clone(),
        };
        if entry.depth > MAX_DEPTH {
            self.refused = Some("an expression nests more than 1500 operations deep");
            return Expr::FALSE;
        }
        let expr = Expr(self.entries.len() as u32);
        self.entries.push(entry);
        self.ids.insert(node, expr);
        expr
    }

    /// The roots and everything below them, children first.
    pub fn cone(&self, roots: impl IntoIterator<Item = Expr>) -> Vec<Expr> {
        let mut seen = FxHashSet::default();
        let mut cone: Vec<Expr> = roots.into_iter().filter(|&root| seen.insert(root)).collect();
        let mut next = 0;
        while let Some(&expr) = cone.get(next) {
            cone.extend(self[expr].children().filter(|&child| seen.insert(child)));
            next += 1;
        }
        cone.sort_unstable();
        cone
    }

    /// The slots that the roots read, in order.
    pub fn support(&self, roots: impl IntoIterator<Item = Expr>) -> Vec<usize> {
        let slot = |expr| match self[expr] {
            Node::Slot(slot) => Some(slot),
            _ => None,
        };
        let mut slots: Vec<usize> = self.cone(roots).into_iter().filter_map(slot).collect();
        slots.sort_unstable();
        slots
    }

    pub fn conjuncts(&self, expr: Expr) -> Vec<Expr> {
        match &self[expr] {
            Node::And(items) => items.clone(),
            Node::Const(1) => Vec::new(),
            _ => vec![expr],
        }
    }

    pub fn disjuncts(&self, expr: Expr) -> Vec<Expr> {
        match &self[expr] {
            Node::Or(items) => items.clone(),
            Node::Const(0) => Vec::new(),
            _ => vec![expr],
        }
    }
}
