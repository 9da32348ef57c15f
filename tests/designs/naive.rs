//! The oracle: a sketch run statement by statement, searched plainly. It shares no code with fsv.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fsv::design::__private::Op;

use fsv::design::Fairness;

use crate::random::{Process, SMALL, Sketch, Statement, Tree};

#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct State {
    pub variables: Vec<i64>,
    array: [i64; SMALL],
    queue: Vec<i64>,
    set: BTreeSet<i64>,
    map: BTreeMap<i64, i64>,
    /// The copies of each message.
    network: [i64; 2],
    /// A value has left its range on the way here.
    faulted: bool,
}

pub fn value(tree: &Tree, state: &State) -> i64 {
    match tree {
        Tree::Int(value) => *value,
        Tree::Var(index) => state.variables[*index],
        Tree::Element(index) => state.array[value(index, state) as usize],
        Tree::Queued => state.queue.len() as i64,
        Tree::Member(member) => state.set.contains(&value(member, state)).into(),
        Tree::Greatest => *state.set.last().unwrap_or(&-1),
        Tree::Lookup(key) => *state.map.get(&value(key, state)).unwrap_or(&-1),
        Tree::InFlight => state.network.iter().sum(),
        Tree::If(c, a, b) => value(if value(c, state) != 0 { a } else { b }, state),
        Tree::Unary(_, a) => 1 - value(a, state),
        Tree::Binary(op, a, b) => {
            let (a, b) = (value(a, state), value(b, state));
            match op {
                Op::Add => a + b,
                Op::Sub => a - b,
                Op::Mul => a * b,
                Op::Div => a / b,
                Op::Rem => a % b,
                Op::RemEuclid => a.rem_euclid(b),
                Op::BitAnd => a & b,
                Op::BitOr => a | b,
                Op::BitXor => a ^ b,
                Op::Shl => a << b,
                Op::Shr => a >> b,
                Op::Min | Op::And => a.min(b),
                Op::Max | Op::Or => a.max(b),
                Op::Eq => (a == b).into(),
                Op::Ne => (a != b).into(),
                Op::Lt => (a < b).into(),
                Op::Le => (a <= b).into(),
                Op::Gt => (a > b).into(),
                _ => (a >= b).into(),
            }
        }
    }
}

fn kept(value: i64, state: &State) -> State {
    let mut next = state.clone();
    next.array[0] = value;
    next
}

/// Only a channel hides a fault that came before it by blocking.
fn unless_stuck(outcomes: Vec<State>, before: State) -> Vec<State> {
    if outcomes.is_empty() && before.faulted {
        vec![before]
    } else {
        outcomes
    }
}

fn run(sketch: &Sketch, statement: &Statement, mut state: State) -> Vec<State> {
    match statement {
        Statement::Assign(target, tree) => {
            let ((low, high, _), new) = (sketch.variables[*target], value(tree, &state));
            state.faulted |= !(low..=high).contains(&new);
            state.variables[*target] = new;
        }
        Statement::Store(index, tree) => {
            state.array[value(index, &state) as usize] = value(tree, &state)
        }
        Statement::Choose(target) => {
            let assign = |choice| {
                run(
                    sketch,
                    &Statement::Assign(*target, Tree::Int(choice)),
                    state.clone(),
                )
            };
            return (0..=sketch.variables[*target].1).flat_map(assign).collect();
        }
        Statement::Send(tree) if state.queue.len() < SMALL => state.queue.push(value(tree, &state)),
        Statement::Receive if !state.queue.is_empty() => state.array[0] = state.queue.remove(0),
        Statement::Send(_) | Statement::Receive => return Vec::new(),
        Statement::Insert(tree) => _ = state.set.insert(value(tree, &state)),
        Statement::Remove(tree) => _ = state.set.remove(&value(tree, &state)),
        Statement::Put(key, tree) => _ = state.map.insert(value(key, &state), value(tree, &state)),
        Statement::Forget(key) => _ = state.map.remove(&value(key, &state)),
        Statement::Pick => {
            return unless_stuck(
                state
                    .set
                    .iter()
                    .map(|&member| kept(member, &state))
                    .collect(),
                state,
            );
        }
        Statement::Post(tree) => match value(tree, &state) as usize {
            message if state.network[message] < SMALL as i64 => state.network[message] += 1,
            _ => return unless_stuck(Vec::new(), state),
        },
        Statement::Deliver => {
            let mut outcomes = Vec::new();
            for message in (0..2).filter(|&message| state.network[message] > 0) {
                let mut next = kept(message as i64, &state);
                outcomes.push(next.clone());
                next.network[message] -= 1;
                outcomes.push(next);
            }
            return unless_stuck(outcomes, state);
        }
        Statement::Await(tree) if value(tree, &state) == 0 => {
            return unless_stuck(Vec::new(), state);
        }
        Statement::Await(_) => {}
        Statement::If(c, a, b) => {
            return run(sketch, if value(c, &state) != 0 { a } else { b }, state);
        }
    }
    vec![state]
}

/// The reachable states in breadth-first order.
#[derive(Default)]
pub struct Graph {
    pub states: Vec<State>,
    pub distances: Vec<usize>,
    pub successors: Vec<Vec<usize>>,
    /// Whether a run may stay in each state for ever.
    resting: Vec<bool>,
    /// The distance of the nearest state from which a step goes out of range.
    pub fault: Option<usize>,
}

impl Graph {
    pub fn of(sketch: &Sketch) -> Graph {
        let mut initial = vec![State::default()];
        for &(low, high, any) in &sketch.variables {
            let extend = |state: State| {
                (if any { low..=high } else { 0..=0 }).map(move |value| State {
                    variables: [&state.variables[..], &[value]].concat(),
                    ..state.clone()
                })
            };
            initial = initial.into_iter().flat_map(extend).collect();
        }
        initial.retain(|state| value(&sketch.initially, state) != 0);
        let mut numbers: HashMap<State, usize> = initial.iter().cloned().zip(0..).collect();
        let mut graph = Graph {
            distances: vec![0; initial.len()],
            states: initial,
            ..Graph::default()
        };
        while let Some(state) = graph.states.get(graph.successors.len()).cloned() {
            let (distance, mut successors) = (graph.distances[graph.successors.len()], Vec::new());
            let compels = |process: &Process| {
                process.fairness != Fairness::None
                    || sketch
                        .processes
                        .iter()
                        .all(|other| other.fairness == Fairness::None)
            };
            let mut resting = true;
            let actions = sketch
                .processes
                .iter()
                .flat_map(|process| process.actions.iter().map(move |action| (process, action)));
            for (process, (_, body)) in actions.filter(|(_, action)| value(&action.0, &state) != 0)
            {
                let step = |states: BTreeSet<State>, statement| {
                    states
                        .into_iter()
                        .flat_map(|state| run(sketch, statement, state))
                        .collect()
                };
                for next in body.iter().fold(BTreeSet::from([state.clone()]), step) {
                    resting &= !compels(process);
                    if next.faulted {
                        graph.fault.get_or_insert(distance);
                        continue;
                    }
                    successors.push(*numbers.entry(next.clone()).or_insert_with(|| {
                        graph.states.push(next);
                        graph.distances.push(distance + 1);
                        graph.states.len() - 1
                    }));
                }
            }
            graph.successors.push(successors);
            graph.resting.push(resting);
        }
        graph
    }

    pub fn distance_to(&self, test: impl Fn(usize) -> bool) -> Option<usize> {
        (0..self.states.len())
            .find(|&node| test(node))
            .map(|node| self.distances[node])
    }

    /// Whether a formula holds in all initial states: CTL, or LTL if no state has two successors.
    pub fn satisfies(&self, formula: &Tree) -> bool {
        self.label(formula)
            .iter()
            .zip(&self.distances)
            .all(|(&holds, &distance)| holds || distance > 0)
    }

    fn label(&self, formula: &Tree) -> Vec<bool> {
        let nodes = 0..self.states.len();
        let (op, a, b) = match formula {
            Tree::Unary(op, b) => (
                *op,
                vec![!matches!(op, Op::Always | Op::Eg | Op::Ag); nodes.len()],
                self.label(b),
            ),
            Tree::Binary(op, a, b) if !matches!(op, Op::Eq | Op::Ne | Op::Le | Op::Gt) => {
                (*op, self.label(a), self.label(b))
            }
            atom => {
                return self
                    .states
                    .iter()
                    .map(|state| value(atom, state) != 0)
                    .collect();
            }
        };
        let next = |set: &[bool], node: usize| {
            let stays = self.resting[node].then_some(&node);
            let mut after = self.successors[node]
                .iter()
                .chain(stays)
                .map(|&next| set[next]);
            match op {
                Op::Ex | Op::Ef | Op::Eg | Op::Eu => after.any(|holds| holds),
                _ => after.all(|holds| holds),
            }
        };
        let mut set = vec![
            matches!(
                op,
                Op::Always | Op::Eg | Op::Ag | Op::Release | Op::WeakUntil
            );
            nodes.len()
        ];
        loop {
            let round = nodes.clone().map(|node| match op {
                Op::Not => !b[node],
                Op::And => a[node] && b[node],
                Op::Or => a[node] || b[node],
                Op::Next | Op::Ex | Op::Ax => next(&b, node),
                Op::Always | Op::Eg | Op::Ag | Op::Release => {
                    b[node] && (a[node] || next(&set, node))
                }
                _ => b[node] || (a[node] && next(&set, node)),
            });
            let round: Vec<bool> = round.collect();
            if round == set {
                return set;
            }
            set = round;
        }
    }
}
