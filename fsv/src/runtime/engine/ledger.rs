//! What a run keeps account of besides events: leases, conditions, time, and notes for a report.

use super::{Act, Execution, Failure, Point};
use crate::graph::NONE;
use crate::graph::operation::Site;
use crate::runtime::Op;
use crate::runtime::memory::{Identity, When};
use std::time::Duration;

/// A `sometimes!`, and whether it has held.
#[derive(Clone, Copy)]
pub struct Condition {
    pub site: Site,
    pub text: &'static str,
    pub held: bool,
    /// Whether an execution got to it. If not, only its line is known.
    pub tested: bool,
}

impl Condition {
    pub fn merge_into(self, all: &mut Vec<Self>) {
        match all.iter_mut().find(|known| {
            known.tested == self.tested && known.text == self.text && known.site == self.site
        }) {
            Some(known) => known.held |= self.held,
            None => all.push(self),
        }
    }
}

struct Lease {
    noun: &'static str,
    site: Site,
    made: When,
    released: Option<When>,
}

#[derive(Default)]
pub struct Ledger {
    leases: Vec<Lease>,
    unreleased: usize,
    conditions: Vec<Condition>,
    /// The conditions of all runs that ended well.
    settled: Vec<Condition>,
    pub points: Vec<Point>,
    pub output: Vec<(When, usize, String)>,
    pub cleaning: bool,
}

impl Ledger {
    #[inline]
    pub fn reset(&mut self) {
        self.leases.clear();
        self.conditions.clear();
        self.points.clear();
        self.output.clear();
        (self.unreleased, self.cleaning) = (0, false);
    }

    pub fn record(&mut self, point: Point) {
        // An access that lasts is checked at both ends.
        if point.act != Act::Drop && !self.points.last().is_some_and(|last| last.is(&point)) {
            self.points.push(point);
        }
    }
}

impl Execution {
    #[inline]
    pub fn lease(&mut self, noun: &'static str, site: Site) -> u64 {
        self.ledger.leases.push(Lease { noun, site, made: self.now(), released: None });
        self.ledger.unreleased += 1;
        self.first_id + (self.ledger.leases.len() as u64 - 1).min((1 << Identity::INDEX_BITS) - 1)
    }

    /// Checks that a lease is still held. Without a `site`, it is being released.
    #[inline]
    pub fn use_lease(&mut self, id: u64, operation: Op, site: Option<Site>) -> Option<()> {
        let now = self.now();
        let index = usize::try_from(id.wrapping_sub(self.first_id)).unwrap_or(usize::MAX);
        let Some(lease) = self.ledger.leases.get_mut(index) else {
            return Some(());
        };
        if let Some(released) = lease.released {
            let act = if site.is_some() { Act::Read } else { Act::Drop };
            let used = Point { when: now, began: now.time, site, operation, act, object: NONE };
            let created =
                Point { site: Some(lease.site), ..Point::unplaced(lease.made, Act::Create, NONE) };
            let freed = Point::unplaced(released, Act::Drop, NONE);
            return self.fail(Failure::UseAfterFree {
                used,
                freed: Some(freed),
                created: Some(created),
            });
        }
        if site.is_none() {
            lease.released = Some(now);
            self.ledger.unreleased -= 1;
        }
        Some(())
    }

    pub fn note_condition(&mut self, condition: Condition) {
        condition.merge_into(&mut self.ledger.conditions);
    }

    pub fn settled_conditions(&self) -> &[Condition] {
        &self.ledger.settled
    }

    pub fn note_output(&mut self, text: &str) {
        if self.thread().forward.is_none() {
            self.ledger.output.push((self.now(), self.ledger.points.len(), text.to_owned()));
        }
    }

    /// Whether the last run made this plain access, or waits to make this event.
    pub fn has_reached(&self, thread: usize, point: &Point) -> bool {
        let waiting = self.threads.get(thread).filter(|thread| thread.time == point.when.time);
        let same = |other: &Point| {
            (other.when.thread as usize, other.when.time, other.act, other.site)
                == (thread, point.when.time, point.act, point.site)
        };
        match point.act {
            Act::Attempt => waiting
                .and_then(|thread| thread.pending)
                .is_some_and(|request| Some(request.site) == point.site),
            _ => self.ledger.points.iter().any(same),
        }
    }

    /// Closes the books of a run in which every thread has ended.
    #[inline]
    pub(super) fn settle_ledger(&mut self) {
        let ledger = &mut self.ledger;
        ledger.conditions.iter().for_each(|condition| condition.merge_into(&mut ledger.settled));
        if ledger.unreleased > 0 {
            let leaked = ledger.leases.iter().filter(|lease| lease.released.is_none());
            let leaked = leaked.map(|lease| (lease.noun, lease.site)).collect();
            self.fail(Failure::Leak(leaked));
        }
    }

    pub fn pass_time(&mut self, time: Duration) {
        let now = self.thread().time;
        let spent = &mut self.extras().spent;
        let total = spent.last().map_or(time, |last| last.1.saturating_add(time));
        spent.pop_if(|last| last.0 == now);
        spent.push((now, total));
    }

    /// The time that the threads are known here to have spent. Readings take ever longer, so that a
    /// loop with a deadline reaches it.
    pub fn read_clock(&mut self) -> Duration {
        let reads = &mut self.extras().clock_reads;
        *reads += 1;
        let tick = Duration::from_micros(1 << (*reads / 2).min(40));
        self.pass_time(tick);
        let (clocks, clock) = (&self.graph.clocks, self.thread().clock);
        let threads = self.threads.iter().take(self.graph.threads.len()).enumerate();
        threads.fold(Duration::ZERO, |total, (slot, thread)| {
            let known = if slot == self.current {
                u32::MAX
            } else {
                clocks.get(clock, slot).max(clocks.get(clock + 1, slot))
            };
            let spent = thread.extras.spent.iter().rfind(|entry| entry.0 < known);
            total.saturating_add(spent.map_or(Duration::ZERO, |entry| entry.1))
        })
    }
}
