//! The BDD operations that the engine uses, with the node budget and cancellation built in.

use std::cell::Cell;
use std::hash::BuildHasherDefault;

pub use oxidd::bdd::BDDFunction as Bdd;
use oxidd::bdd::BDDManagerRef;
use oxidd::util::{AllocResult, SatCountCache, num::Natural};
use oxidd::{
    BooleanFunction, BooleanFunctionQuant, BooleanOperator, Function, HasLevel, HasWorkers,
    Manager, ManagerRef, WorkerPool,
};
use rustc_hash::{FxHashMap, FxHasher};

use super::super::circuit::{Circuit, Wire};
use super::room;
use crate::board::Board;
use crate::options::Engine;

pub enum Halt {
    OutOfNodes,
    OutOfAddressSpace,
    Stopped,
}

pub type Outcome<T = Bdd> = Result<T, Halt>;

/// A position in the order. The variable after that of a state bit holds its next value.
pub type Level = u32;

/// Garbage is left alone below this many nodes.
const COLLECT_FROM: usize = 1 << 21;

pub struct Diagrams<'a> {
    board: &'a Board<'a>,
    manager: BDDManagerRef,
    pub none: Bdd,
    pub all: Bdd,
    operations: Cell<u32>,
    collect_at: Cell<usize>,
    outgrown_at: usize,
}

impl<'a> Diagrams<'a> {
    /// Runs `job` with room for this many nodes, on the manager's own thread, whose stack suits its
    /// deep recursion.
    pub fn with<T: Send>(
        board: &'a Board<'a>,
        levels: Level,
        nodes: usize,
        job: impl FnOnce(&Diagrams) -> Outcome<T> + Send,
    ) -> Outcome<T> {
        let cache = 1 << (10 + levels / 8).min(20);
        let made = room::claim(board, nodes, || oxidd::bdd::new_manager(nodes, cache, 1));
        let (_claim, manager) = made.ok_or(Halt::OutOfAddressSpace)?;
        let (none, all) = manager.with_manager_exclusive(|manager| {
            manager.add_vars(levels);
            (Bdd::f(manager), Bdd::t(manager))
        });
        let own = manager.clone();
        manager.workers().install(move || {
            job(&Diagrams {
                board,
                manager: own,
                none,
                all,
                operations: Cell::new(0),
                collect_at: Cell::new(COLLECT_FROM),
                outgrown_at: if nodes < board.settings.nodes() { nodes } else { usize::MAX },
            })
        })
    }

    fn collect(&self) {
        let live = self.manager.with_manager_shared(|manager| {
            manager.gc();
            manager.num_inner_nodes()
        });
        self.collect_at.set(COLLECT_FROM.max(2 * live));
    }

    fn run(&self, operation: impl Fn() -> AllocResult<Bdd>) -> Outcome {
        if self.board.is_stopped() {
            return Err(Halt::Stopped);
        }
        let due = self.operations.replace(self.operations.get().wrapping_add(1)).is_multiple_of(64);
        self.board.advance(Engine::Bdd, 1);
        if due
            && self.manager.with_manager_shared(|manager| manager.approx_num_inner_nodes())
                > self.collect_at.get()
        {
            self.collect();
        }
        operation().or_else(|_| {
            self.collect();
            // A table that may grow is not worth collecting again and again.
            if self.collect_at.get() > self.outgrown_at {
                return Err(Halt::OutOfNodes);
            }
            operation().map_err(|_| Halt::OutOfNodes)
        })
    }

    pub fn var(&self, level: Level) -> Outcome {
        self.run(|| self.manager.with_manager_shared(|manager| Bdd::var(manager, level)))
    }

    pub fn not(&self, a: &Bdd) -> Outcome {
        self.run(|| a.not())
    }

    pub fn and(&self, a: &Bdd, b: &Bdd) -> Outcome {
        self.run(|| a.and(b))
    }

    pub fn or(&self, a: &Bdd, b: &Bdd) -> Outcome {
        self.run(|| a.or(b))
    }

    pub fn minus(&self, a: &Bdd, b: &Bdd) -> Outcome {
        self.run(|| b.imp_strict(a))
    }

    pub fn same(&self, a: &Bdd, b: &Bdd) -> Outcome {
        self.run(|| a.equiv(b))
    }

    pub fn node(&self, level: Level, high: &Bdd, low: &Bdd) -> Outcome {
        let var = self.var(level)?;
        self.run(|| var.ite(high, low))
    }

    /// `a` and `b`, with the variables of the cube quantified away.
    pub fn and_exists(&self, a: &Bdd, b: &Bdd, cube: &Bdd) -> Outcome {
        self.run(|| a.apply_exists(BooleanOperator::And, b, cube))
    }

    pub fn meet(&self, a: &Bdd, b: &Bdd) -> Outcome<bool> {
        Ok(self.and(a, b)? != self.none)
    }

    /// The conjunction of these variables, each with the given value.
    pub fn cube(&self, literals: impl IntoIterator<Item = (Level, bool)>) -> Outcome {
        let mut literals: Vec<_> = literals.into_iter().collect();
        literals.sort_unstable();
        let add = |below: Bdd, (level, value)| {
            if value {
                self.node(level, &below, &self.none)
            } else {
                self.node(level, &self.none, &below)
            }
        };
        literals.into_iter().try_rfold(self.all.clone(), add)
    }

    /// The level of the root; past all others for a constant.
    pub fn top(&self, a: &Bdd) -> Level {
        a.with_manager_shared(|manager, edge| match manager.get_node(edge) {
            oxidd::Node::Inner(node) => node.level(),
            oxidd::Node::Terminal(_) => Level::MAX,
        })
    }

    /// What is left of `a` when the variable at `level`, which is not below its root, is true and false.
    pub fn cofactors(&self, a: &Bdd, level: Level) -> (Bdd, Bdd) {
        (self.top(a) == level)
            .then(|| a.cofactors())
            .flatten()
            .unwrap_or_else(|| (a.clone(), a.clone()))
    }

    /// The true variables of one member of a set that is not empty, with as few as come easily.
    pub fn pick(&self, set: &Bdd) -> Vec<Level> {
        let (mut rest, mut chosen) = (set.clone(), Vec::new());
        while let Some((high, low)) = rest.cofactors() {
            chosen.extend((low == self.none).then(|| self.top(&rest)));
            rest = if low == self.none { high } else { low };
        }
        chosen
    }

    pub fn size(&self, a: &Bdd) -> usize {
        a.node_count()
    }

    /// The members of a set over this many variables, in decimal.
    pub fn count(&self, set: &Bdd, variables: usize) -> String {
        set.sat_count::<Natural, BuildHasherDefault<FxHasher>>(
            variables as Level,
            &mut SatCountCache::default(),
        )
        .to_string()
    }

    /// The function of a wire, given that of each input.
    pub fn convert(
        &self,
        circuit: &Circuit,
        root: Wire,
        input: impl Fn(usize) -> Outcome,
    ) -> Outcome {
        let mut built = FxHashMap::from_iter([(0, self.none.clone())]);
        for node in circuit.cone(root, |node| node == 0) {
            let function = match circuit.gates[node] {
                None => input(node)?,
                Some((a, b)) => {
                    let (x, y) = (&built[&a.node()], &built[&b.node()]);
                    match (a.is_negated(), b.is_negated()) {
                        (false, false) => self.and(x, y)?,
                        (false, true) => self.minus(x, y)?,
                        (true, false) => self.minus(y, x)?,
                        (true, true) => self.run(|| x.nor(y))?,
                    }
                }
            };
            built.insert(node, function);
        }
        if root.is_negated() {
            self.not(&built[&root.node()])
        } else {
            Ok(built[&root.node()].clone())
        }
    }
}
