//! Leases: what must be released exactly once in each execution, after all its uses.

use super::ending::{Act, BacktraceId, Failure, ObjectId, Point, Step, When};
use super::memory::Memory;
use super::uses::{Use, UsePool, Uses};
use super::view::Present;
use crate::graph::Site;
use crate::runtime::{Op, Table};

/// Set in a lease's number, so that a scan of memory tells it from an object's identity.
const TAG: u64 = 1 << 62;

#[derive(Clone)]
struct Lease {
    noun: &'static str,
    site: Site,
    made: When,
    released: Option<(When, BacktraceId)>,
    uses: Uses,
}

#[derive(Clone, Default)]
pub struct Leaks {
    /// The number of this run's first lease.
    first: u64,
    leases: Vec<Lease>,
    unreleased: usize,
    uses: UsePool,
    /// The leases of blocks that have no room for a number, by address.
    blocks: Table<usize, u64>,
    shared: bool,
}

impl Leaks {
    #[inline]
    pub(super) fn reset(&mut self, first_id: u64) {
        (self.first, self.unreleased) = (first_id | TAG, 0);
        self.leases.clear();
        self.uses.reset();
        if !self.blocks.is_empty() {
            self.blocks.clear();
        }
    }

    /// Whether a thread has ever used what another leased.
    pub(super) fn is_empty(&self) -> bool {
        self.leases.is_empty()
    }

    pub(super) fn is_shared(&self) -> bool {
        self.shared
    }

    #[inline]
    pub fn lease(&mut self, noun: &'static str, site: Site, made: When) -> u64 {
        self.leases.push(Lease { noun, site, made, released: None, uses: Uses::NONE });
        self.unreleased += 1;
        self.first + self.leases.len() as u64 - 1
    }

    pub fn lease_block(&mut self, address: usize, site: Site, made: When) {
        let lease = self.lease("allocation", site, made);
        self.blocks.insert(address, lease);
    }

    pub fn of_block(&self, address: usize) -> Option<u64> {
        self.blocks.get(&address).copied()
    }

    #[inline(always)]
    fn index(&self, lease: u64) -> usize {
        usize::try_from(lease.wrapping_sub(self.first)).unwrap_or(usize::MAX)
    }

    /// One of another run, or from outside any, is not checked.
    #[inline(always)]
    pub fn note_use(&mut self, lease: u64, new: Use) -> Step {
        let index = self.index(lease);
        let Some(lease) = self.leases.get_mut(index) else {
            return Ok(());
        };
        if lease.released.is_some() {
            return Err(lease.used_after_release(new.point()).into());
        }
        self.shared |= lease.made.thread != new.when.thread;
        self.uses.add(&mut lease.uses, Use { address: 0, ..new });
        Ok(())
    }

    #[inline]
    pub fn release(
        &mut self,
        seen: (Present<'_>, &[u32]),
        lease: u64,
        operation: Op,
        backtrace: BacktraceId,
    ) -> Step {
        let (index, now) = (self.index(lease), seen.0.when());
        let Some(lease) = self.leases.get_mut(index) else {
            return Ok(());
        };
        if lease.released.is_some() {
            let again = Point { operation, ..Point::drop(now, ObjectId::NONE, backtrace) };
            return Err(lease.used_after_release(again).into());
        }
        self.shared |= lease.made.thread != now.thread;
        lease.released = Some((now, backtrace));
        self.unreleased -= 1;
        self.uses.check_drop(seen, lease.uses, None, backtrace)
    }

    /// Once every thread has ended, a lease may be held only by a static that is never dropped.
    #[inline]
    pub(super) fn check(&self, present: Present<'_>, memory: &Memory) -> Step {
        if self.unreleased == 0 { Ok(()) } else { self.find_leaks(present, memory) }
    }

    #[cold]
    fn find_leaks(&self, present: Present<'_>, memory: &Memory) -> Step {
        let mut leaked: Vec<_> = self.leases.iter().map(|it| it.released.is_none()).collect();
        // `Box` and `Vec` may free a block that came from `alloc`.
        for (&block, &lease) in &self.blocks {
            leaked[self.index(lease)] &=
                memory.heap().around(block).is_some_and(|it| it.freed.is_none());
        }
        memory.visit_lasting_words(present, |word| {
            let lease = self.of_block(word).unwrap_or(word as u64);
            leaked.get_mut(self.index(lease)).into_iter().for_each(|leaked| *leaked = false);
        });
        let leases = self.leases.iter().zip(leaked).filter(|(_, leaked)| *leaked);
        let leaked: Vec<_> = leases.map(|(lease, _)| (lease.noun, lease.site)).collect();
        if leaked.is_empty() { Ok(()) } else { Err(Failure::Leak(leaked).into()) }
    }
}

impl Lease {
    #[cold]
    fn used_after_release(&self, used: Point) -> Failure {
        let created = Point::creation(self.made, ObjectId::NONE);
        let freed = |(when, backtrace)| Point::drop(when, ObjectId::NONE, backtrace);
        debug_assert!(matches!(used.act, Act::Read | Act::Drop));
        Failure::UseAfterFree {
            used,
            freed: self.released.map(freed),
            created: Some(Point { site: Some(self.site), ..created }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::ending::{Ended, Ending};
    use super::super::scheduler::{Body, Scheduler};
    use super::*;
    use crate::graph::operation::{Operation, Role};
    use crate::graph::{Graph, ThreadId};

    const OP: Op = &Operation::new("test", "use", Role::Primitive);

    fn failure(step: Step) -> Failure {
        match step.map_err(|Ended(ending)| *ending) {
            Err(Ending::Failed(failure)) => *failure,
            _ => panic!("it did not fail"),
        }
    }

    #[test]
    fn a_use_must_happen_before_the_release() {
        let (graph, mut scheduler) = (Graph::new(false), Scheduler::new(false));
        scheduler.begin_run(&graph, false, Body::Cleanup);
        let seen = (Present { graph: &graph, scheduler: &scheduler }, &[][..]);
        let used = |thread| Use {
            when: When { thread, time: 0 },
            operation: OP,
            site: Site::caller(),
            address: 0,
        };
        let mut leaks = Leaks::default();
        let [own, lent] = [(); 2].map(|()| leaks.lease("test", Site::caller(), When::START));
        assert!(leaks.note_use(own, used(ThreadId::MAIN)).is_ok());
        assert!(leaks.note_use(lent, used(ThreadId::new(1))).is_ok());
        assert!(leaks.release(seen, own, OP, BacktraceId::NONE).is_ok());
        let late = leaks.note_use(own, used(ThreadId::MAIN));
        assert!(matches!(failure(late), Failure::UseAfterFree { .. }));
        assert!(matches!(
            failure(leaks.release(seen, lent, OP, BacktraceId::NONE)),
            Failure::Race(_)
        ));
    }
}
