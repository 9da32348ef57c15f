use crate::parts::Op;
use crate::runtime::{self, Data, Effect, Mark, Operation, RefCount, Role, Site, Style, Word};
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

const KEY: &str = "Barrier";
const ROUND: u64 = 1 << 32;

const WAIT: Operation = Operation::new("Barrier", "wait", Role::Primitive);
const ARRIVE: Op = &WAIT.updating(Style::Plain, |word, size, _| {
    let full = word % ROUND + 1 == size;
    Effect::Write(if full { (word - word % ROUND).wrapping_add(ROUND) } else { word + 1 })
});
const OPEN: Op = &Operation::new("Barrier", "wait", Role::Internal);
const PASS: Op =
    &OPEN.updating(
        Style::Await,
        |word, round, _| {
            if word / ROUND == round { Effect::Wait } else { Effect::Read }
        },
    );

/// The round in progress, while the order of arrivals is not explored.
struct Round {
    number: u64,
    arrivals: usize,
    missing: RefCount,
    /// The end of the round before.
    opened: Option<Mark>,
}

/// [`std::sync::Barrier`]. A model tries each thread as the leader.
pub struct Barrier {
    size: usize,
    /// The number of the round and, if their order is explored, its arrivals.
    word: Word,
    round: Data<Round>,
}

// SAFETY: `round` is used only in a model, whose threads take turns.
unsafe impl Sync for Barrier {}
impl UnwindSafe for Barrier {}
impl RefUnwindSafe for Barrier {}

/// Tells one thread of each round that it is the leader.
pub struct BarrierWaitResult(bool);

impl BarrierWaitResult {
    /// True for exactly one thread of a round.
    #[must_use]
    pub fn is_leader(&self) -> bool {
        self.0
    }
}

impl Barrier {
    /// Creates a barrier that lets threads through `n` at a time.
    pub const fn new(n: usize) -> Self {
        let round = Round { number: 0, arrivals: 0, missing: RefCount::new(n), opened: None };
        Self { size: n, word: Word::new(0), round: Data::new(round) }
    }

    /// Waits until `n` threads have arrived.
    #[track_caller]
    pub fn wait(&self) -> BarrierWaitResult {
        let site = Site::caller();
        if self.size <= 1 {
            return BarrierWaitResult(true);
        }
        let (round, is_leader) =
            if runtime::is_precise(KEY) { self.arrive_in_order(site) } else { self.arrive(site) };
        if !is_leader {
            let _ = self.word.update(PASS, [round, 0], [Acquire; 2], site);
        }
        BarrierWaitResult(is_leader)
    }

    fn arrive_in_order(&self, site: Site) -> (u64, bool) {
        let size = self.size as u64;
        let (Ok(old) | Err(old)) = self.word.update(ARRIVE, [size, 0], [AcqRel, Relaxed], site);
        (old / ROUND, old % ROUND + 1 == size)
    }

    /// Holds only while no more than `size` threads could be in one round.
    fn arrive(&self, site: Site) -> (u64, bool) {
        // SAFETY: no reference to it outlasts this call.
        let round = unsafe { self.round.get_guarded(site, || true) };
        // SAFETY: model threads take turns, and the only borrow that spans an event is that of
        // `missing`, which every other arrival has left before the leader replaces it.
        unsafe {
            if (*round).arrivals == self.size
                || (*round).opened.is_some_and(|mark| !mark.is_known())
            {
                runtime::need_precise(KEY);
            }
            (*round).arrivals += 1;
            let number = (*round).number;
            let is_leader = (*round).missing.decrement(&WAIT, site);
            if is_leader {
                self.word.store(OPEN, (number + 1) * ROUND, Release, site);
                let (missing, opened) = (RefCount::new(self.size), Some(Mark::here()));
                *round = Round { number: number + 1, arrivals: 0, missing, opened };
            }
            (number, is_leader)
        }
    }
}

impl fmt::Debug for Barrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Barrier").finish_non_exhaustive()
    }
}

impl fmt::Debug for BarrierWaitResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BarrierWaitResult").field("is_leader", &self.0).finish()
    }
}
