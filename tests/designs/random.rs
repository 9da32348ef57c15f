//! Random designs, as plain trees that both fsv's builder and the naive interpreter can read.

use std::panic::Location;

use fsv::design::__private::{
    Builder, Claim, Collection, Heading, Initial, Op, Place, Shape, Term, finish,
};
use fsv::design::{Design, Fairness};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// The array has this many elements of `0..3`, and the channel this capacity for them.
pub const SMALL: usize = 2;

#[derive(Clone, Debug)]
pub enum Tree {
    Int(i64),
    Var(usize),
    Element(Box<Tree>),
    Queued,
    /// Whether the set has this member.
    Member(Box<Tree>),
    /// The greatest member of the set, or else -1.
    Greatest,
    /// What the map has for this key, or else -1.
    Lookup(Box<Tree>),
    /// The messages in the network.
    InFlight,
    Unary(Op, Box<Tree>),
    Binary(Op, Box<Tree>, Box<Tree>),
    If(Box<Tree>, Box<Tree>, Box<Tree>),
}

#[derive(Clone, Debug)]
pub enum Statement {
    Assign(usize, Tree),
    Store(Tree, Tree),
    Choose(usize),
    Send(Tree),
    Receive,
    Insert(Tree),
    Remove(Tree),
    /// Stores any member of the set in the array.
    Pick,
    Put(Tree, Tree),
    Forget(Tree),
    Post(Tree),
    /// Stores any message of the network in the array. The network may repeat it.
    Deliver,
    Await(Tree),
    If(Tree, Box<Statement>, Box<Statement>),
}

#[derive(Debug)]
pub struct Process {
    pub fairness: Fairness,
    /// Whether the fairness is owed to each action, and not to the process as a whole.
    pub per_action: bool,
    pub actions: Vec<(Tree, Vec<Statement>)>,
}

#[derive(Debug)]
pub struct Sketch {
    /// The lowest and highest value of each variable, and whether it starts with any.
    pub variables: Vec<(i64, i64, bool)>,
    pub initially: Tree,
    pub processes: Vec<Process>,
    pub properties: Vec<(&'static str, Claim, Tree)>,
}

pub struct Dice(TestRng);

pub const LTL: &[Op] = &[
    Op::Next,
    Op::Always,
    Op::Eventually,
    Op::Always,
    Op::Eventually,
    Op::Until,
    Op::WeakUntil,
    Op::Release,
];
pub const CTL: &[Op] = &[
    Op::Ex,
    Op::Ef,
    Op::Eg,
    Op::Eu,
    Op::Ax,
    Op::Af,
    Op::Ag,
    Op::Au,
];

pub fn binary(op: Op, a: Tree, b: Tree) -> Tree {
    Tree::Binary(op, Box::new(a), Box::new(b))
}

/// The variables that a tree may read, and whether the array and the collections too.
type Reach<'a> = (&'a [usize], bool);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(TestRng::from_seed(
            RngAlgorithm::ChaCha,
            &seed.to_le_bytes().repeat(4),
        ))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn number(&mut self, reach: Reach, depth: usize) -> Tree {
        match self.below(if depth == 0 { 3 } else { 12 }) {
            0 => Tree::Int(self.below(5) as i64 - 1),
            3 if reach.1 => Tree::Element(Box::new(wrapped(
                self.number(reach, 0),
                0,
                SMALL as i64 - 1,
            ))),
            4 if reach.1 => Tree::Queued,
            9 | 10 if reach.1 => match self.below(4) {
                0 => Tree::Member(Box::new(self.number(reach, depth - 1))),
                1 => Tree::Lookup(Box::new(self.number(reach, depth - 1))),
                2 => Tree::Greatest,
                _ => Tree::InFlight,
            },
            11 => match self.pick(&[Op::BitAnd, Op::BitOr, Op::BitXor, Op::Shl, Op::Shr]) {
                op @ (Op::Shl | Op::Shr) => binary(
                    op,
                    self.number(reach, depth - 1),
                    wrapped(self.number(reach, 0), 0, 2),
                ),
                op => binary(
                    op,
                    self.number(reach, depth - 1),
                    self.number(reach, depth - 1),
                ),
            },
            5 | 6 => binary(
                self.pick(&[Op::Add, Op::Add, Op::Sub, Op::Mul, Op::Min, Op::Max]),
                self.number(reach, depth - 1),
                self.number(reach, depth - 1),
            ),
            7 => {
                // An odd divisor is never zero, and may be negative.
                let divisor = binary(
                    Op::Sub,
                    binary(Op::Mul, self.number(reach, 0), Tree::Int(2)),
                    Tree::Int(3),
                );
                binary(
                    self.pick(&[Op::Div, Op::Rem]),
                    self.number(reach, depth - 1),
                    divisor,
                )
            }
            8 => Tree::If(
                Box::new(self.condition(reach, 0)),
                Box::new(self.number(reach, depth - 1)),
                Box::new(self.number(reach, depth - 1)),
            ),
            _ => Tree::Var(self.pick(reach.0)),
        }
    }

    fn condition(&mut self, reach: Reach, depth: usize) -> Tree {
        match self.below(if depth == 0 { 2 } else { 6 }) {
            0 | 1 => binary(
                self.pick(&[Op::Eq, Op::Ne, Op::Le, Op::Gt]),
                Tree::Var(self.pick(reach.0)),
                Tree::Int(self.below(2) as i64),
            ),
            2 | 3 => binary(
                self.pick(&[Op::Eq, Op::Ne, Op::Lt, Op::Ge]),
                self.number(reach, depth),
                self.number(reach, depth - 1),
            ),
            _ => binary(
                self.pick(&[Op::And, Op::Or]),
                self.condition(reach, depth - 1),
                self.condition(reach, depth - 1),
            ),
        }
    }

    pub fn formula(&mut self, operators: &[Op], variables: &[usize], depth: usize) -> Tree {
        if depth == 0 || self.below(8) == 0 {
            return self.condition((variables, false), 0);
        }
        let op = if self.below(3) == 0 {
            self.pick(&[Op::Not, Op::And, Op::Or])
        } else {
            self.pick(operators)
        };
        let operand = self.formula(operators, variables, depth - 1);
        match op {
            Op::And | Op::Or | Op::Until | Op::WeakUntil | Op::Release | Op::Eu | Op::Au => {
                binary(op, operand, self.formula(operators, variables, depth - 1))
            }
            _ => Tree::Unary(op, Box::new(operand)),
        }
    }

    fn statement(&mut self, reach: Reach, variables: &[(i64, i64, bool)]) -> Statement {
        let (target, value) = (self.pick(reach.0), self.number(reach, 2));
        match self.below(if reach.1 { 20 } else { 12 }) {
            12 => Statement::Insert(wrapped(value, 0, 2)),
            13 => Statement::Remove(value),
            14 => Statement::Pick,
            15 => Statement::Put(wrapped(self.number(reach, 0), 0, 1), wrapped(value, 1, 2)),
            16 => Statement::Forget(value),
            17 => Statement::Post(wrapped(value, 0, 1)),
            18 => Statement::Deliver,
            19 => Statement::Await(self.condition(reach, 1)),
            0 => Statement::Choose(target),
            1 | 2 => Statement::If(
                self.condition(reach, 1),
                Box::new(self.statement(reach, variables)),
                Box::new(self.statement(reach, variables)),
            ),
            3 if reach.1 => Statement::Store(
                wrapped(self.number(reach, 0), 0, SMALL as i64 - 1),
                wrapped(value, 0, 2),
            ),
            4 if reach.1 => Statement::Send(wrapped(value, 0, 2)),
            5 if reach.1 => Statement::Receive,
            6 if self.below(10) == 0 => Statement::Assign(target, value),
            7..10 => Statement::Assign(
                target,
                wrapped(
                    binary(Op::Add, Tree::Var(target), Tree::Int(1)),
                    variables[target].0,
                    variables[target].1,
                ),
            ),
            _ => Statement::Assign(
                target,
                wrapped(value, variables[target].0, variables[target].1),
            ),
        }
    }

    /// Each process has a variable of its own, and most actions touch no other, so that there is
    /// independence for the reduction to find.
    pub fn sketch(&mut self) -> Sketch {
        let count = 1 + self.below(4);
        let variables: Vec<_> = (0..=count)
            .map(|_| {
                (
                    -(self.below(2) as i64),
                    1 + self.below(2) as i64,
                    self.below(6) == 0,
                )
            })
            .collect();
        let all: Vec<usize> = (0..=count).collect();
        let mut processes = Vec::new();
        for own in 0..count {
            let mut actions = Vec::new();
            for _ in 0..=self.below(3) {
                let (alone, shared) = ([own], [own, count]);
                let reach = self.pick(&[
                    (&alone[..], false),
                    (&alone, false),
                    (&alone, false),
                    (&shared, false),
                    (&shared, true),
                    (&alone, true),
                    (&all, false),
                ]);
                actions.push((
                    self.condition(reach, 1),
                    (0..=self.below(2))
                        .map(|_| self.statement(reach, &variables))
                        .collect(),
                ));
            }
            processes.push(Process {
                fairness: self.pick(&[Fairness::None, Fairness::Weak, Fairness::Strong]),
                per_action: self.below(3) == 0,
                actions,
            });
        }
        let watched = [0, count];
        let ctl = self.formula(CTL, &all, 3);
        let properties = vec![
            (
                "goal",
                Claim::Reachable,
                binary(
                    Op::And,
                    self.condition((&watched, false), 1),
                    self.condition((&watched, true), 1),
                ),
            ),
            ("ltl", Claim::Ltl, self.formula(LTL, &all, 3)),
            (
                "live",
                Claim::Ltl,
                Tree::Unary(
                    Op::Always,
                    Box::new(Tree::Unary(
                        Op::Eventually,
                        Box::new(self.condition((&all, false), 0)),
                    )),
                ),
            ),
            ("ctl", Claim::Ctl, ctl.clone()),
            ("fair_ctl", Claim::FairCtl, ctl),
        ];
        let initially = if self.below(4) == 0 {
            self.condition((&all, false), 1)
        } else {
            Tree::Int(1)
        };
        Sketch {
            variables,
            initially,
            processes,
            properties,
        }
    }
}

fn wrapped(value: Tree, low: i64, high: i64) -> Tree {
    binary(
        Op::Add,
        binary(
            Op::RemEuclid,
            binary(Op::Sub, value, Tree::Int(low)),
            Tree::Int(high - low + 1),
        ),
        Tree::Int(low),
    )
}

struct Lowering<'a> {
    b: &'a Builder,
    sketch: &'a Sketch,
    variables: Vec<Place>,
    array: Place,
    queue: Place,
    set: Place,
    map: Place,
    network: Place,
}

impl Lowering<'_> {
    fn term(&self, tree: &Tree) -> Term {
        let (b, site) = (self.b, Location::caller());
        match tree {
            Tree::Int(value) => b.int(*value),
            Tree::Var(index) => b.read(&self.variables[*index]),
            Tree::Element(index) => b.read(&b.index(site, &self.array, self.term(index))),
            Tree::Queued => b.len(std::panic::Location::caller(), &self.queue),
            Tree::Member(member) => b.copies_of(site, b.read(&self.set), self.term(member)),
            Tree::Lookup(key) => self.or_minus_one(b.get(site, b.read(&self.map), self.term(key))),
            Tree::Greatest => {
                let options = b.over(site, b.read(&self.set), &|member, present| {
                    let some = || b.variant(1, Term::List(0, vec![member.clone()]));
                    b.branch(site, present, &some, &|| b.variant(0, Term::UNIT))
                });
                self.or_minus_one(b.extreme(Op::Max, options))
            }
            Tree::InFlight => b.size(b.read(&self.network)),
            Tree::Unary(op, a) => b.unary(site, *op, self.term(a)),
            Tree::Binary(op, x, y) => b.binary(site, *op, self.term(x), self.term(y)),
            Tree::If(c, x, y) => b.branch(site, self.term(c), &|| self.term(x), &|| self.term(y)),
        }
    }

    fn or_minus_one(&self, option: Term) -> Term {
        let (b, site) = (self.b, Location::caller());
        let content = || b.unwrap(site, option.clone(), "it has been tested");
        b.branch(site, b.is_variant(&option, 1), &content, &|| b.int(-1))
    }

    fn run(&self, statement: &Statement) -> Term {
        let (b, site) = (self.b, Location::caller());
        let keep = |value| b.write(site, value, &b.index(site, &self.array, b.int(0)));
        match statement {
            Statement::Insert(member) => b.insert(site, self.term(member), &self.set),
            Statement::Remove(member) => b.discard(self.term(member), &self.set),
            Statement::Pick => keep(b.choose_from(site, b.read(&self.set))),
            Statement::Put(key, value) => b.put(site, self.term(key), self.term(value), &self.map),
            Statement::Forget(key) => b.discard(self.term(key), &self.map),
            Statement::Post(message) => b.insert(site, self.term(message), &self.network),
            Statement::Deliver => keep(b.take_any(site, &self.network)),
            Statement::Await(condition) => b.wait_for(self.term(condition)),
            Statement::Assign(target, value) => {
                b.write(site, self.term(value), &self.variables[*target])
            }
            Statement::Store(index, value) => b.write(
                site,
                self.term(value),
                &b.index(site, &self.array, self.term(index)),
            ),
            Statement::Choose(target) => {
                let range = b.range(
                    site,
                    b.int(0),
                    b.int(self.sketch.variables[*target].1),
                    true,
                );
                b.write(site, b.choose(range), &self.variables[*target])
            }
            Statement::Send(value) => b.send(site, self.term(value), &self.queue),
            Statement::Receive => keep(b.recv(&self.queue)),
            Statement::If(c, x, y) => {
                b.branch(site, self.term(c), &|| self.run(x), &|| self.run(y))
            }
        }
    }
}

impl Sketch {
    pub fn design(&self) -> Design {
        let site = Location::caller();
        let b = Builder::new(site, "random");
        let range = |low: i64, high: i64| b.range(site, b.int(low), b.int(high), true);
        let declare = |(&(low, high, any), name)| {
            b.variable(
                site,
                name,
                b.integer(range(low, high)),
                if any { Initial::Any } else { Initial::Default },
            )
        };
        let table = |name, kind, keys, cell| {
            let shape = b.table(site, kind, b.integer(range(0, keys)), cell);
            b.variable(site, name, shape, Initial::Default)
        };
        let repeating = Collection::Network {
            lossy: false,
            repeating: true,
        };
        let lowering = Lowering {
            set: table("set", Collection::Set, 2, Shape::BOOL),
            map: table(
                "map",
                Collection::Map,
                1,
                Shape::option(b.integer(range(1, 2))),
            ),
            network: table("network", repeating, 1, b.copies(site, b.int(SMALL))),
            b: &b,
            sketch: self,
            variables: self
                .variables
                .iter()
                .zip(["a", "b", "c", "d", "e"])
                .map(declare)
                .collect(),
            array: b.variable(
                site,
                "array",
                b.array(b.integer(range(0, 2)), range(0, SMALL as i64 - 1)),
                Initial::Default,
            ),
            queue: b.variable(
                site,
                "queue",
                b.channel(site, b.integer(range(0, 2)), b.int(SMALL), false),
                Initial::Default,
            ),
        };
        b.initially(lowering.term(&self.initially));
        for (index, process) in self.processes.iter().enumerate() {
            let (whole, each) = match process.per_action {
                true => (Fairness::None, process.fairness),
                false => (process.fairness, Fairness::None),
            };
            b.process(site, "p", Some(b.int(index)), whole);
            for (number, (when, body)) in process.actions.iter().enumerate() {
                let heading = Heading {
                    urgent: false,
                    site,
                    name: "step",
                    exists: Term::TRUE,
                    arguments: vec![(b.int(number), Shape::counter(2))],
                    fairness: (each, &[0]),
                    synchronous: false,
                };
                b.declare(heading, &|| lowering.term(when), &|| {
                    body.iter()
                        .fold(Term::UNIT, |_, statement| lowering.run(statement))
                });
            }
        }
        for (name, claim, formula) in &self.properties {
            b.property(site, name, *claim, lowering.term(formula));
        }
        finish(b)
    }
}
