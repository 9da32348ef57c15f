//! What all searches of one check share.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use super::canon::Canon;
use super::local::{self, Writer};
use super::machine::{Goal, Machine, Program};
use super::reduce::Dependence;
use super::symmetry::Symmetry;
use crate::board::{Board, Finding, Method, Size};
use crate::lang::path::Path;
use crate::query::Purpose;

/// The words of state that a search may store and still count as quick: a fraction of a second.
const QUICK_WORDS: usize = 1 << 20;

pub struct Context<'a> {
    pub board: &'a Board<'a>,
    pub program: Program<'a>,
    pub writers: Vec<Vec<Writer>>,
    pub dependence: Option<Dependence>,
    symmetry: Option<Symmetry<'a>>,
}

impl<'a> Context<'a> {
    pub fn new(board: &'a Board<'a>) -> Self {
        let purpose = |query: usize| board.queries[query].purpose;
        let goals: Vec<Goal> = board
            .open_goals()
            .map(|(query, predicate)| Goal {
                query,
                predicate,
                when_dead: purpose(query) == Purpose::Deadlock,
            })
            .collect();
        let writers = local::writers(board.model);
        // The reduction keeps every state without steps, and fires every action that can fire.
        // A deadlock in which the environment can still move is a goal like any other.
        let ends_runs = board.model.processes.iter().all(|process| !process.environment);
        let watched = goals
            .iter()
            .filter(|goal| !(goal.when_dead && ends_runs) && purpose(goal.query) != Purpose::Fires)
            .map(|goal| goal.predicate);
        let dependence = (board.settings.reduction && !board.counting)
            .then(|| Dependence::new(board.model, &writers, watched))
            .flatten();
        Context {
            board,
            program: Program::new(board.model, goals, &board.stop),
            writers,
            dependence,
            symmetry: Symmetry::new(
                board.model,
                &board.settings.symmetric(board.model, board.counting),
            ),
        }
    }

    /// A machine for a search of goals, which keeps one state of each orbit. No goal can tell the
    /// members of an orbit apart, since the types let nothing single out a symmetric value.
    pub fn machine(&self) -> Machine<'_> {
        Machine::new(&self.program).reduced_by(self.symmetry.as_ref().map(Canon::new))
    }

    /// The initial states for such a machine. `None` marks work without a result.
    pub fn initial_states(
        &self,
        mut visit: impl FnMut(Option<&[u64]>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut machine = self.machine();
        // With each initial state, its whole orbit is initial.
        self.program.initial_states(|state| visit(state.filter(|&it| machine.canonical(it) == it)))
    }

    /// Records how far a search of goals has come.
    pub fn measured(&self, size: Size) {
        let orbits = self.symmetry.is_some();
        let exact = size.exact && (!orbits || self.board.settings.chosen.symmetry.is_some());
        self.board.measured(Size { orbits, exact, ..size });
    }

    pub fn words(&self) -> usize {
        self.program.layout.words
    }

    /// How many states a quick search may store.
    pub fn quick(&self) -> usize {
        QUICK_WORDS / self.words()
    }

    /// Reports progress, and breaks if a search of this size should end.
    pub fn poll(&self, states: usize, bytes: usize, method: Method) -> ControlFlow<()> {
        let board = self.board;
        board.progress.store(states as u64, Relaxed);
        if board.is_stopped()
            || (states > self.quick() && (board.has_enough() || board.is_too_large_to_list()))
        {
            return ControlFlow::Break(());
        }
        if self.program.has_overflowed() {
            board.give_up("one state has too many successors to list", method);
            return ControlFlow::Break(());
        }
        if bytes >> 20 >= board.settings.megabytes() {
            board.out_of_memory(method);
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    /// Posts that a goal is met. The path of a hint is never needed, so it is never built.
    pub fn post(&self, query: usize, shortest: bool, method: Method, path: impl FnOnce() -> Path) {
        let hint = self.board.queries[query].is_hint();
        self.board.post(
            query,
            if hint {
                Finding::Found { path: None, shortest }
            } else {
                Finding::found(path(), shortest)
            },
            method,
        );
    }

    /// Ends a search that has seen every state that it needs to, and has met no open goal but `deferred`.
    pub fn exhausted(&self, size: Size, deferred: &[usize], method: Method) {
        if self.poll(0, 0, method).is_continue() {
            self.measured(size);
            self.board
                .open_goals()
                .filter(|goal| !deferred.contains(&goal.0))
                .for_each(|(query, _)| self.board.post(query, Finding::ABSENT, method));
        }
    }
}
