//! The SAT engine: bounded model checking for bugs, k-induction and IC3 for proofs.
//!
//! No one method is best, so each question's methods take turns, with a budget that doubles.

mod count;
mod ic3;
mod machine;
mod solver;
mod step;
mod sweep;
mod unroll;

use super::encode::Encoding;
use super::tableau::Tableau;
use crate::board::{Board, Finding, Method};
use crate::lang::path::Path;
use crate::logic::ltl::Formula;
use crate::options::{DEFAULT_DEPTH, Engine, Proof};
use crate::query::Question;
use ic3::{Ic3, Verdict};
use machine::Machine;
use solver::{Budget, Spent};
use sweep::Sweep;
use unroll::{Bmc, Induction};

const BMC: Method = (Engine::Sat, "bounded model checking");
/// A design of relations has no steps, so its paths of length 0 are all that it has.
const INSTANCES: Method = (Engine::Sat, "search for an instance");
const IC3: Method = (Engine::Sat, "IC3");
const FIRST_BUDGET: u64 = 256;
/// A hint is worth no more effort than this.
const HINT_BUDGET: u64 = 1 << 12;
/// Nor is the proof that a path is shortest worth more than this.
const SHORTEST_BUDGET: u64 = 1 << 16;

/// One question, and how far each method has come with it.
struct Task<'a> {
    query: usize,
    is_goal: bool,
    proof: Proof,
    bmc: Bmc<'a>,
    /// A path that IC3 found, while a shorter one may exist.
    to_beat: Option<Path>,
    induction: Option<Induction<'a>>,
    ic3: Option<Ic3<'a>>,
    /// The longest path to try.
    depth: usize,
}

pub fn run(board: &Board) {
    let mut encoding = Encoding::new(board.model);
    let (steps, mut machines) = (Machine::new(&mut encoding), Vec::new());
    for (query, question) in board.open() {
        match question {
            Question::Reach(goal) => {
                machines.push((query, true, steps.reaching(encoding.test(goal))))
            }
            Question::Run(formula) => {
                let tableaux =
                    Tableau::of(&mut encoding, &Formula::new(&board.model.exprs, formula), false);
                machines.push((query, false, steps.looping(&mut encoding, &tableaux[0])));
            }
            Question::Late { .. } | Question::TimeLock => {
                unreachable!("no time passes in a finite design")
            }
            Question::Refute { .. } if board.settings.engine == Engine::Auto => {}
            Question::Refute { .. } => board.post(
                query,
                Finding::Open("the SAT engine does not check CTL".to_owned()),
                BMC,
            ),
        }
    }

    let sweep = Sweep::new(&mut encoding);
    let (budget, circuit) = (
        Budget {
            left: Default::default(),
            stop: board.stop.clone(),
            room: std::rc::Rc::new(((board.settings.megabytes() << 20) as isize).into()),
        },
        &encoding.circuit,
    );
    if board.counting {
        return count::instances(board, &encoding, &budget);
    }
    let tasks = machines.iter().map(|&(query, is_goal, ref machine)| {
        let proof = if is_goal && !board.model.is_relational() {
            board.settings.chosen.proof.unwrap_or(Proof::Auto)
        } else {
            Proof::None
        };
        Task {
            query,
            is_goal,
            proof,
            bmc: Bmc::new(circuit, machine, &budget),
            to_beat: None,
            induction: matches!(proof, Proof::Auto | Proof::Induction)
                .then(|| Induction::new(circuit, machine, &budget)),
            ic3: matches!(proof, Proof::Auto | Proof::Ic3)
                .then(|| Ic3::new(&encoding, &sweep, machine.bad, &budget)),
            depth: board.settings.chosen.depth.unwrap_or(if proof == Proof::None {
                DEFAULT_DEPTH
            } else {
                usize::MAX
            }),
        }
    });
    let (mut tasks, mut effort): (Vec<Task>, _) = (tasks.collect(), FIRST_BUDGET);
    tasks.sort_by_key(|task| !board.queries[task.query].is_hint());
    while !tasks.is_empty() && !board.is_stopped() {
        tasks.retain_mut(|task| {
            let proved = machines.iter().filter(|machine| machine.1 && board.is_absent(machine.0));
            if let Some(induction) = &mut task.induction {
                proved.for_each(|machine| induction.assume(!machine.2.bad));
            }
            let methods = [Task::frames, Task::search, Task::induct];
            let unfinished = methods.map(|method| {
                budget.left.set(effort);
                let unfinished = (board.is_open(task.query) || task.to_beat.is_some())
                    && method(task, board, &encoding).is_err();
                board.advance(Engine::Sat, effort - budget.left.get());
                unfinished
            });
            let worth = if board.queries[task.query].is_hint() {
                HINT_BUDGET
            } else if task.to_beat.is_some() {
                SHORTEST_BUDGET
            } else {
                u64::MAX
            };
            unfinished.contains(&true) && effort < worth
        });
        if budget.room.get() < 0 {
            return board.out_of_memory(BMC);
        }
        effort = effort.saturating_mul(2);
    }
}

impl Task<'_> {
    fn search(&mut self, board: &Board, encoding: &Encoding) -> Result<(), Spent> {
        let method = if board.model.is_relational() { INSTANCES } else { BMC };
        // Easy lengths cost next to nothing, so the turn is also limited in how deep it goes.
        let turn = 2 * self.bmc.cleared() + 8;
        while self.to_beat.is_some()
            || (board.is_open(self.query)
                && self.proof != Proof::Ic3
                && self.bmc.cleared() <= self.depth)
        {
            if let Some(path) =
                self.to_beat.take_if(|path| path.actions.len() == self.bmc.cleared())
            {
                board.post(self.query, Finding::found(path, true), IC3);
            } else if self.bmc.cleared() > turn {
                return Err(Spent);
            } else if let Some(path) = self.bmc.deepen(encoding)? {
                self.to_beat = None;
                board.post(self.query, Finding::found(path, self.is_goal), method);
            } else if board.model.is_relational() {
                board.post(self.query, Finding::ABSENT, method);
            } else {
                board.post(self.query, Finding::Bounded(self.bmc.cleared() - 1), BMC);
            }
            if board.is_stopped() {
                break;
            }
        }
        Ok(())
    }

    fn induct(&mut self, board: &Board, _: &Encoding) -> Result<(), Spent> {
        let cleared = self.bmc.cleared();
        while let Some(induction) = self
            .induction
            .as_mut()
            .filter(|induction| induction.depth() <= cleared && board.is_open(self.query))
        {
            if induction.deepen()? {
                assert!(
                    induction.confirm()?,
                    "fsv bug: a step case of k-induction fails its check"
                );
                board.post(self.query, Finding::ABSENT, (Engine::Sat, "k-induction"));
                break;
            }
        }
        Ok(())
    }

    fn frames(&mut self, board: &Board, _: &Encoding) -> Result<(), Spent> {
        while let Some(ic3) =
            self.ic3.as_mut().filter(|ic3| ic3.cleared() <= self.depth && board.is_open(self.query))
        {
            let finding = match ic3.deepen()? {
                Some(Verdict::Proved) => Finding::ABSENT,
                Some(Verdict::Refuted(path)) => {
                    self.to_beat = (!board.queries[self.query].is_hint()).then(|| path.clone());
                    Finding::found(path, false)
                }
                None => Finding::Bounded(ic3.cleared() - 1),
            };
            board.post(self.query, finding, IC3);
        }
        Ok(())
    }
}
