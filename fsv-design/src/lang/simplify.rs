//! The constructors of expressions. Each folds constants and works out the bounds of its result.

use super::expr::{ENDLESS, Expr, Exprs, Node, Temporal};

const BOOLEAN: (i128, i128) = (0, 1);

impl Exprs {
    fn wide_bounds(&self, expr: Expr) -> (i128, i128) {
        // Far enough out to stay endless through any one operation.
        let wide = |bound: i64| i128::from(bound) << if bound.abs() == ENDLESS { 63 } else { 0 };
        let (low, high) = self.bounds(expr);
        (wide(low), wide(high))
    }

    fn hull(&self, items: &[Expr]) -> (i128, i128) {
        let bounds = items.iter().map(|&item| self.wide_bounds(item));
        bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0, 0))
    }

    pub fn slot(&mut self, slot: usize, low: i64, high: i64) -> Expr {
        self.intern(Node::Slot(slot), (low.into(), high.into()))
    }

    pub fn choice(&mut self, index: usize, values: i64) -> Expr {
        self.intern(Node::Choice { index, values }, (0, i128::from(values) - 1))
    }

    pub fn not(&mut self, a: Expr) -> Expr {
        match self[a] {
            Node::Const(value) => self.int((value == 0).into()),
            Node::Not(inner) => inner,
            Node::And(ref items) | Node::Or(ref items)
                if !self.is_temporal(a) && self.is_flat(items) =>
            {
                let was_and = matches!(self[a], Node::And(_));
                let negated: Vec<Expr> =
                    items.clone().into_iter().map(|item| self.not(item)).collect();
                self.junction(negated, !was_and)
            }
            _ => self.intern(Node::Not(a), BOOLEAN),
        }
    }

    /// Whether negation can be pushed through these operands in time linear in their number.
    fn is_flat(&self, items: &[Expr]) -> bool {
        let junction = |expr: Expr| matches!(self[expr], Node::And(_) | Node::Or(_));
        items.iter().all(|&item| !junction(item) || !self[item].children().any(junction))
    }

    pub fn and(&mut self, items: impl IntoIterator<Item = Expr>) -> Expr {
        self.junction(items, true)
    }

    pub fn or(&mut self, items: impl IntoIterator<Item = Expr>) -> Expr {
        self.junction(items, false)
    }

    fn junction(&mut self, items: impl IntoIterator<Item = Expr>, and: bool) -> Expr {
        let (neutral, absorbing) =
            if and { (Expr::TRUE, Expr::FALSE) } else { (Expr::FALSE, Expr::TRUE) };
        let mut flat = Vec::new();
        for item in items {
            match &self[item] {
                _ if item == absorbing => return absorbing,
                _ if item == neutral => {}
                Node::And(inner) if and => flat.extend(inner),
                Node::Or(inner) if !and => flat.extend(inner),
                _ => flat.push(item),
            }
        }
        flat.sort_unstable();
        flat.dedup();
        let opposed =
            |&item: &Expr| matches!(self[item], Node::Not(a) if flat.binary_search(&a).is_ok());
        match flat[..] {
            [] => neutral,
            [only] => only,
            _ if flat.iter().any(opposed) => absorbing,
            _ => self.intern(if and { Node::And(flat) } else { Node::Or(flat) }, BOOLEAN),
        }
    }

    pub fn implies(&mut self, a: Expr, b: Expr) -> Expr {
        let not_a = self.not(a);
        self.or([not_a, b])
    }

    pub fn ite(&mut self, c: Expr, a: Expr, b: Expr) -> Expr {
        if c == Expr::TRUE || a == b {
            return a;
        }
        if c == Expr::FALSE {
            return b;
        }
        if self.is_boolean(a) && self.is_boolean(b) {
            match (a, b) {
                (_, Expr::FALSE) => return self.and([c, a]),
                (Expr::TRUE, _) => return self.or([c, b]),
                (_, Expr::TRUE) => return self.implies(c, a),
                _ if a == Expr::FALSE || [c, a, b].iter().any(|&e| self.is_temporal(e)) => {
                    let not_c = self.not(c);
                    let cases = [self.and([c, a]), self.and([not_c, b])];
                    return self.or(cases);
                }
                _ => {}
            }
        }
        self.intern(Node::Ite(c, a, b), self.hull(&[a, b]))
    }

    pub fn sum(&mut self, items: impl IntoIterator<Item = Expr>, offset: i64) -> Expr {
        let (mut terms, mut offset) = (Vec::new(), i128::from(offset));
        for item in items {
            match &self[item] {
                Node::Const(value) => offset += i128::from(*value),
                // Short sums only, or doubling in a loop would double the list too.
                Node::Sum(inner, value) if inner.len() + terms.len() <= 4096 => {
                    terms.extend(inner);
                    offset += i128::from(*value);
                }
                _ => terms.push(item),
            }
        }
        if let ([only], 0) = (&terms[..], offset) {
            return *only;
        }
        terms.sort_unstable();
        let bounds = terms.iter().map(|&term| self.wide_bounds(term));
        let bounds = bounds
            .fold((offset, offset), |a, b| (a.0.saturating_add(b.0), a.1.saturating_add(b.1)));
        self.intern(Node::Sum(terms, offset.clamp(i64::MIN.into(), i64::MAX.into()) as i64), bounds)
    }

    pub fn sub(&mut self, a: Expr, b: Expr) -> Expr {
        let minus_one = self.int(-1);
        let negated = self.mul(b, minus_one);
        self.sum([a, negated], 0)
    }

    pub fn mul(&mut self, a: Expr, b: Expr) -> Expr {
        match (a, b) {
            (Expr::TRUE, other) | (other, Expr::TRUE) => other,
            _ => {
                let (x, y) = (self.wide_bounds(a), self.wide_bounds(b));
                let mut corners = [(x.0, y.0), (x.0, y.1), (x.1, y.0), (x.1, y.1)]
                    .map(|(a, b)| a.saturating_mul(b));
                corners.sort_unstable();
                self.intern(Node::Mul(a, b), (corners[0], corners[3]))
            }
        }
    }

    pub fn div(&mut self, a: Expr, b: Expr) -> Expr {
        let ((low, high), divisor) = (self.wide_bounds(a), self.wide_bounds(b));
        let bounds = match divisor {
            (0, 0) => (0, 0),
            (d, e) if d == e => ((low / d).min(high / d), (low / d).max(high / d)),
            (0.., _) => (low.min(0), high.max(0)),
            _ => (low.min(-high), high.max(-low)),
        };
        self.intern(Node::Div(a, b), bounds)
    }

    pub fn rem(&mut self, a: Expr, b: Expr) -> Expr {
        let ((low, high), divisor) = (self.wide_bounds(a), self.wide_bounds(b));
        if low >= 0 && high < divisor.0 {
            return a;
        }
        if let (Some(a), Some(b)) = (self.constant(a), self.constant(b)) {
            return self.int(a.checked_rem(b).unwrap_or(0));
        }
        let largest = (divisor.0.abs().max(divisor.1.abs()) - 1).max(0);
        self.intern(Node::Rem(a, b), (low.clamp(-largest, 0), high.clamp(0, largest)))
    }

    /// Moves a sum's constant to the other side, so that equal comparisons share a node.
    fn balance(&mut self, a: Expr, b: Expr) -> (Expr, Expr) {
        match (&self[a], &self[b]) {
            (Node::Sum(_, offset), Node::Const(_)) | (Node::Const(_), Node::Sum(_, offset))
                if *offset != 0 =>
            {
                let shift = -*offset;
                (self.sum([a], shift), self.sum([b], shift))
            }
            _ => (a, b),
        }
    }

    pub fn eq(&mut self, a: Expr, b: Expr) -> Expr {
        let (x, y) = (self.bounds(a), self.bounds(b));
        if a == b || x.1 < y.0 || y.1 < x.0 {
            return self.int((a == b).into());
        }
        let (a, b) = self.balance(a, b);
        let (a, b) = match (self.constant(a), self.constant(b)) {
            (Some(_), _) => (b, a),
            (_, Some(_)) => (a, b),
            _ => (a.min(b), a.max(b)),
        };
        match b {
            Expr::TRUE if self.is_boolean(a) => a,
            Expr::FALSE if self.is_boolean(a) => self.not(a),
            _ => self.intern(Node::Eq(a, b), BOOLEAN),
        }
    }

    pub fn equals(&mut self, a: Expr, value: i64) -> Expr {
        let value = self.int(value);
        self.eq(a, value)
    }

    pub fn lt(&mut self, a: Expr, b: Expr) -> Expr {
        let (x, y) = (self.bounds(a), self.bounds(b));
        if a == b || x.1 < y.0 || x.0 >= y.1 {
            return self.int((x.1 < y.0).into());
        }
        let (a, b) = self.balance(a, b);
        self.intern(Node::Lt(a, b), BOOLEAN)
    }

    pub fn outside(&mut self, a: Expr, low: i64, high: i64) -> Expr {
        let sides = [(low, true), (high, false)].map(|(bound, is_low)| {
            if bound.abs() == ENDLESS {
                return Expr::FALSE;
            }
            let bound = self.int(bound);
            if is_low { self.lt(a, bound) } else { self.lt(bound, a) }
        });
        self.or(sides)
    }

    pub fn select(&mut self, index: Expr, items: Vec<Expr>) -> Expr {
        let first = items.first().copied().unwrap_or(Expr::FALSE);
        match self.constant(index) {
            Some(index) => {
                usize::try_from(index).ok().and_then(|i| items.get(i)).copied().unwrap_or(first)
            }
            None if items.iter().all(|&item| item == first) => first,
            None => {
                let bounds = self.hull(&items);
                self.intern(Node::Select(index, items), bounds)
            }
        }
    }

    pub fn temporal(&mut self, op: Temporal, a: Expr, b: Expr) -> Expr {
        // Every state has a fair run from it, so each operator keeps a constant.
        if self.constant(b).is_some() { b } else { self.intern(Node::Temporal(op, a, b), BOOLEAN) }
    }

    /// `E(formula)`, which is the formula itself unless that speaks of a run.
    pub fn on_some_run(&mut self, formula: Expr) -> Expr {
        fn is_linear(exprs: &Exprs, expr: Expr) -> bool {
            match &exprs[expr] {
                Node::Temporal(op, ..) => op.is_linear(),
                node => exprs.is_temporal(expr) && node.children().any(|it| is_linear(exprs, it)),
            }
        }
        if is_linear(self, formula) {
            self.temporal(Temporal::Exists, Expr::TRUE, formula)
        } else {
            formula
        }
    }

    /// The roots with `leaf` replaced by `value`. `cone` is the cone of the roots.
    pub fn substitute(
        &mut self,
        cone: &[Expr],
        roots: &[Expr],
        leaf: Expr,
        value: i64,
    ) -> Vec<Expr> {
        let value = self.int(value);
        self.replace(cone, roots, |expr, _| (expr == leaf).then_some(value))
    }

    /// The roots as they are after these updates, which are in the order of their slots.
    pub fn after(&mut self, roots: &[Expr], updates: &[(usize, Expr)]) -> Vec<Expr> {
        self.replace(&self.cone(roots.iter().copied()), roots, |_, node| {
            let Node::Slot(slot) = node else { return None };
            Some(updates[updates.binary_search_by_key(slot, |it| it.0).ok()?].1)
        })
    }

    /// The roots with each node replaced that `new` has an expression for.
    pub fn replace(
        &mut self,
        cone: &[Expr],
        roots: &[Expr],
        new: impl Fn(Expr, &Node) -> Option<Expr>,
    ) -> Vec<Expr> {
        let mut images: Vec<Expr> = Vec::with_capacity(cone.len());
        let place = |expr: Expr| cone.partition_point(|&other| other < expr);
        for &expr in cone {
            let image = |child: Expr| images[place(child)];
            let rebuilt = if let Some(new) = new(expr, &self[expr]) {
                new
            } else if self[expr].children().all(|child| image(child) == child) {
                expr
            } else {
                let c: Vec<Expr> = self[expr].children().map(image).collect();
                self.rebuild(&self[expr].clone(), c)
            };
            images.push(rebuilt);
        }
        roots.iter().map(|&root| images[place(root)]).collect()
    }

    /// A copy of an expression of another arena, with `slots` in the place of its slots.
    pub fn import(&mut self, other: &Exprs, root: Expr, slots: &[Expr]) -> Expr {
        let (cone, mut images) = (other.cone([root]), Vec::<Expr>::new());
        for &expr in &cone {
            let children =
                other[expr].children().map(|it| images[cone.partition_point(|&e| e < it)]);
            let image = match other[expr] {
                Node::Slot(slot) => slots[slot],
                ref node => self.rebuild(node, children.collect()),
            };
            images.push(image);
        }
        images[cone.len() - 1]
    }

    fn rebuild(&mut self, node: &Node, c: Vec<Expr>) -> Expr {
        match *node {
            Node::Const(value) => self.int(value),
            Node::Slot(_) | Node::Choice { .. } => {
                unreachable!("a leaf has no children to replace")
            }
            Node::Not(_) => self.not(c[0]),
            Node::And(_) => self.and(c),
            Node::Or(_) => self.or(c),
            Node::Ite(..) => self.ite(c[0], c[1], c[2]),
            Node::Sum(_, offset) => self.sum(c, offset),
            Node::Mul(..) => self.mul(c[0], c[1]),
            Node::Div(..) => self.div(c[0], c[1]),
            Node::Rem(..) => self.rem(c[0], c[1]),
            Node::Eq(..) => self.eq(c[0], c[1]),
            Node::Lt(..) => self.lt(c[0], c[1]),
            Node::Select(..) => self.select(c[0], c[1..].to_vec()),
            Node::Temporal(op, ..) => self.temporal(op, c[0], c[1]),
        }
    }

    /// Whether some values of the choices make `condition` true, as an expression of the state.
    pub fn for_some_choice(&mut self, mut condition: Expr) -> Expr {
        const MAX_WORK: usize = 1 << 24;
        let mut work = 0usize;
        while self.choices_read(condition) > 0 {
            let cone = self.cone([condition]);
            let choice = cone.iter().find_map(|&expr| match self[expr] {
                Node::Choice { values, .. } => Some((expr, values)),
                _ => None,
            });
            let Some((leaf, values)) = choice else { break };
            let mut cases = Vec::new();
            for value in 0..values {
                work += cone.len();
                if work > MAX_WORK {
                    self.refused = Some(
                        "whether an action blocks or fails depends on too many of its choices",
                    );
                    return Expr::FALSE;
                }
                cases.extend(self.substitute(&cone, &[condition], leaf, value));
                if cases.last() == Some(&Expr::TRUE) {
                    break;
                }
            }
            condition = self.or(cases);
        }
        condition
    }
}
