//! Shares a search between OS threads. A worker that is idle takes the oldest alternative of one
//! that is busy, which is the largest subtree that it has.

use super::job::{Halt, Job};
use super::tree::{Search, Task};
use super::walk::Walker;
use crate::runtime::Runner;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

/// Events between a worker's looks at the others.
const SLICE: u64 = 1 << 12;
/// Slices between the first worker's other chores.
const SLICES_FOR_EACH_CHORE: u64 = 32;
const RETRY: Duration = Duration::from_millis(20);

/// Threads of this process that are searching, for any model.
static BUSY: AtomicUsize = AtomicUsize::new(0);

pub struct Busy;

impl Busy {
    pub fn new() -> Self {
        BUSY.fetch_add(1, Relaxed);
        Self
    }

    fn below(limit: usize) -> Option<Self> {
        BUSY.try_update(Relaxed, Relaxed, |busy| (busy < limit).then_some(busy + 1))
            .ok()
            .map(|_| Self)
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        BUSY.fetch_sub(1, Relaxed);
    }
}

/// Where a task comes in the order of a search by one worker. The first failure in that order is
/// the one reported, so it does not depend on the number of workers.
type Rank = Vec<u64>;

struct Board<S> {
    tasks: Vec<(Rank, Task<S>)>,
    working: usize,
    halt: Option<(Rank, Halt)>,
}

struct Pool<'a, S> {
    job: &'a Job<'a>,
    board: Mutex<Board<S>>,
    changed: Condvar,
    hungry: AtomicBool,
    halted: AtomicBool,
}

pub type Chore<'a, 'c> = dyn FnMut(u64, &mut Runner<'a>) -> Result<(), Halt> + 'c;

impl<'a, S: Search> Pool<'a, S> {
    /// Waits for a task, until all are done. A helper also waits for a free core.
    fn next_task(&self, cores: Option<usize>) -> Option<(Rank, Task<S>, Option<Busy>)> {
        let mut board = self.board.lock().unwrap();
        loop {
            let Board { tasks, halt, .. } = &mut *board;
            tasks.retain(|(rank, _)| halt.as_ref().is_none_or(|(first, _)| rank < first));
            if board.tasks.is_empty() && board.working == 0 {
                return None;
            }
            let busy = cores.map(Busy::below);
            if !matches!(busy, Some(None)) {
                if let Some((rank, task)) = board.tasks.pop() {
                    board.working += 1;
                    return Some((rank, task, busy.flatten()));
                }
                self.hungry.store(true, Relaxed);
            }
            drop(busy);
            board = self.changed.wait_timeout(board, RETRY).unwrap().0;
        }
    }

    fn work_on(
        &self,
        walker: &mut Walker<'a, S>,
        rank: &Rank,
        chore: &mut Chore<'a, '_>,
    ) -> Result<(), (Rank, Halt)> {
        let ranked =
            |halt| (if matches!(halt, Halt::Failed(_)) { rank.clone() } else { Rank::new() }, halt);
        let (mut gifts, mut slices) = (0, 0);
        while !walker.walk(SLICE).map_err(ranked)? {
            if self.halted.load(Relaxed)
                && self.board.lock().unwrap().halt.as_ref().is_some_and(|(first, _)| first < rank)
            {
                break;
            }
            if self.hungry.load(Relaxed) && walker.search.waiting() > 0 {
                self.hungry.store(false, Relaxed);
                gifts += 1;
                let gift = ([&rank[..], &[u64::MAX - gifts]].concat(), walker.branch(0));
                walker.search.abandon_oldest();
                self.board.lock().unwrap().tasks.push(gift);
                self.changed.notify_all();
            }
            slices += 1;
            if slices % SLICES_FOR_EACH_CHORE == 0 {
                chore(SLICE * SLICES_FOR_EACH_CHORE, &mut walker.runner)
                    .map_err(|halt| (Rank::new(), halt))?;
            }
        }
        Ok(())
    }

    fn carry_out(&self, walker: &mut Walker<'a, S>, rank: &Rank, chore: &mut Chore<'a, '_>) {
        // If the engine itself panics, the other workers must not wait for this one.
        struct Shift<'p, 'a, S>(&'p Pool<'a, S>);
        impl<S> Drop for Shift<'_, '_, S> {
            fn drop(&mut self) {
                self.0.board.lock().unwrap().working -= 1;
                self.0.changed.notify_all();
            }
        }
        let _shift = Shift(self);
        if let Err(halt) = self.work_on(walker, rank, chore) {
            let first = &mut self.board.lock().unwrap().halt;
            if first.as_ref().is_none_or(|(earliest, _)| halt.0 < *earliest) {
                *first = Some(halt);
            }
            self.halted.store(true, Relaxed);
        }
    }

    fn serve(
        &self,
        mut walker: Option<Walker<'a, S>>,
        cores: Option<usize>,
        chore: &mut Chore<'a, '_>,
    ) {
        while let Some((rank, task, _busy)) = self.next_task(cores) {
            let walker = match &mut walker {
                Some(walker) => {
                    walker.take_on(task);
                    walker
                }
                None => {
                    let walker = walker.insert(Walker::new(self.job, task.search));
                    *walker.runner.graph() = task.graph;
                    walker
                }
            };
            self.carry_out(walker, &rank, chore);
        }
    }
}

/// Finishes the search of `walker`, and `tasks` from the last to the first. This thread calls
/// `chore` now and then, with the work that it has done since.
pub fn explore<'a, S: Search>(
    job: &'a Job<'a>,
    mut walker: Walker<'a, S>,
    tasks: Vec<Task<S>>,
    chore: &mut Chore<'a, '_>,
) -> Result<(), Halt> {
    let count = tasks.len() as u64;
    let tasks = (0..count).map(|index| vec![count - index]).zip(tasks).collect();
    let board = Mutex::new(Board { tasks, working: 1, halt: None });
    let pool =
        Pool { job, board, changed: Condvar::new(), hungry: false.into(), halted: false.into() };
    let workers = job.workers();
    std::thread::scope(|scope| {
        if workers > 1 {
            let (pool, cores) = (
                &pool,
                std::thread::available_parallelism()
                    .map_or(workers, |cores| workers.max(cores.get())),
            );
            (1..workers).for_each(|_| {
                drop(scope.spawn(move || pool.serve(None, Some(cores), &mut |_, _| Ok(()))))
            });
        }
        pool.carry_out(&mut walker, &vec![0], chore);
        pool.serve(Some(walker), None, chore);
    });
    pool.board.into_inner().unwrap().halt.map_or(Ok(()), |(_, halt)| Err(halt))
}
