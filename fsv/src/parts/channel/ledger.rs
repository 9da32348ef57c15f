//! Who may send or receive which message, for channels of any capacity and for selection.
//!
//! An operation first reserves a numbered ticket here, and then moves the message of that number.

use super::SYNCHRONIZE;
use crate::parts::lock::{FLAGS, Lock, Summary, Until, acquiring};
use crate::parts::{Op, hidden};
use crate::runtime::{self, Mark, Operation, Role, Site, ThreadId, Word};
use std::cell::{Cell, UnsafeCell};
use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::time::Duration;

/// Once a model selects, all selectable channels share `COMMON_LOCK`, so that a selection sees
/// them all at one moment.
pub const SELECT: &str = "select";
static COMMON_LOCK: Lock = Lock::new();
/// The reduction by which a channel does not publish its length.
const LENGTH: &str = "channel length";

const SEND: Op = &acquiring("channel", "send", Role::Primitive);
const RECV: Op = &acquiring("channel", "recv", Role::Primitive);
const CLOSE: Op = &acquiring("channel", "disconnect", Role::Primitive);
const INSPECT: Op = &acquiring("channel", "len", Role::Primitive);
const PICK: Op = &Operation::new("channel", "select", Role::Primitive);
const DONE: Op = &Operation::new("channel", "update", Role::Internal);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Send,
    Recv,
}

impl Side {
    fn other(self) -> Self {
        if self == Self::Send { Self::Recv } else { Self::Send }
    }

    fn op(self) -> Op {
        if self == Self::Send { SEND } else { RECV }
    }

    /// The flag in a channel's own lock that says this side would block.
    fn blocked(self) -> u64 {
        FLAGS[self as usize]
    }
}

/// The right to complete an operation.
#[derive(Clone, Copy)]
pub struct Claim {
    /// The message's number, or none if the other end is gone.
    pub ticket: Option<u64>,
    /// What happens before the operation.
    after: Option<Mark>,
}

impl Claim {
    pub fn synchronize(self, site: Site) {
        if let Some(mark) = self.after {
            mark.acquire(SYNCHRONIZE, site);
        }
    }
}

/// Where a partner leaves the index of the port that it matched, and the claim.
pub type Reply = Cell<Option<(usize, Claim)>>;

/// A thread that waits at a channel of capacity zero.
struct Offer {
    side: Side,
    port: usize,
    mark: Mark,
    reply: *const Reply,
}

#[derive(Default)]
struct Book {
    /// The tickets issued to each side.
    issued: [u64; 2],
    closed: [Option<Mark>; 2],
    /// The receives whose slots have not been filled again.
    freed: VecDeque<Mark>,
    offers: Vec<Offer>,
    /// The thread that has made every claim of each side, or `NONE` if several have.
    claimants: [Option<ThreadId>; 2],
}

impl Book {
    fn len(&self) -> usize {
        (self.issued[Side::Send as usize] - self.issued[Side::Recv as usize]) as usize
    }

    fn issue(&mut self, side: Side) -> Option<u64> {
        self.issued[side as usize] += 1;
        Some(self.issued[side as usize] - 1)
    }

    fn partners(&self, side: Side) -> impl Iterator<Item = (&Offer, &Reply)> {
        let offers = self.offers.iter().filter(move |offer| offer.side != side);
        // SAFETY: a waiter withdraws its offers, under the lock, before its reply goes away.
        let offers = offers.map(|offer| (offer, unsafe { &*offer.reply }));
        offers.filter(|(_, reply)| reply.get().is_none())
    }
}

pub struct Ledger {
    /// None if it uses `COMMON_LOCK`.
    own_lock: Option<Lock>,
    capacity: Option<usize>,
    is_crossbeams: bool,
    /// Follows the number of messages, once a model has asked for that.
    length: Word,
    book: UnsafeCell<Book>,
}

// SAFETY: `book`, and the replies that it points to, are touched only under the lock.
unsafe impl Send for Ledger {}
// SAFETY: as above.
unsafe impl Sync for Ledger {}

impl Ledger {
    pub fn new(capacity: Option<usize>, is_crossbeams: bool) -> Self {
        let shares_lock = is_crossbeams && runtime::is_precise(SELECT);
        let own_lock = (!shares_lock).then(|| Lock::with_flags(Side::Recv.blocked()));
        Self {
            own_lock,
            capacity,
            is_crossbeams,
            length: Word::new(0),
            book: UnsafeCell::default(),
        }
    }

    pub fn capacity(&self) -> Option<usize> {
        self.capacity
    }

    pub fn shares_lock(&self) -> bool {
        self.own_lock.is_none()
    }

    fn lock(&self) -> &Lock {
        self.own_lock.as_ref().unwrap_or(&COMMON_LOCK)
    }

    /// Whether the lock's word says which sides would block.
    fn has_flags(&self) -> bool {
        self.own_lock.is_some() && self.capacity != Some(0)
    }

    fn book<'s>(&'s self, _held: &'s mut Section<'_>) -> &'s mut Book {
        // SAFETY: the section holds this ledger's lock, and is borrowed for as long as the book.
        unsafe { &mut *self.book.get() }
    }

    /// The original reads it with no lock, so it may be stale.
    pub fn len(&self, site: Site) -> usize {
        if !runtime::in_model() {
            return self.messages(&mut Section::enter(self, INSPECT, Until::Free, site));
        } else if !runtime::is_precise(LENGTH) {
            runtime::need_precise(LENGTH);
        }
        self.length.load_unsynchronized(INSPECT, site) as usize
    }

    fn messages(&self, section: &mut Section<'_>) -> usize {
        // An unbounded channel's messages go with its receivers.
        let is_emptied = self.capacity.is_none() && self.is_closed(Side::Recv, section);
        if is_emptied { 0 } else { self.book(section).len() }
    }

    pub fn close(&self, side: Side, site: Site) -> Section<'_> {
        let mut section = Section::enter(self, CLOSE, Until::Free, site);
        self.book(&mut section).closed[side as usize] = Some(Mark::here());
        section.note_change();
        section
    }

    pub fn is_closed(&self, side: Side, section: &mut Section<'_>) -> bool {
        self.book(section).closed[side as usize].is_some()
    }

    fn is_ready(&self, side: Side, book: &Book) -> bool {
        book.closed[side.other() as usize].is_some()
            || match (side, self.capacity) {
                (_, Some(0)) => book.partners(side).next().is_some(),
                (Side::Recv, _) => book.len() > 0,
                (Side::Send, capacity) => capacity.is_none_or(|capacity| book.len() < capacity),
            }
    }

    /// The side must be ready.
    pub fn claim(&self, side: Side, section: &mut Section<'_>) -> Claim {
        let site = section.site;
        let book = self.book(section);
        if runtime::in_model() {
            let (claimant, thread) = (&mut book.claimants[side as usize], runtime::current());
            *claimant =
                Some(if claimant.is_none_or(|it| it == thread) { thread } else { ThreadId::NONE });
        }
        let closed = book.closed[side.other() as usize];
        if closed.is_some() && (side == Side::Send || book.len() == 0) {
            // crossbeam sees that by a `Relaxed` load, except under the lock of a rendezvous.
            let synchronizes = !self.is_crossbeams || self.capacity == Some(0);
            return Claim { ticket: None, after: closed.filter(|_| synchronizes) };
        }
        let ticket = book.issue(side);
        let after = match (side, self.capacity) {
            (_, None) => None,
            (_, Some(0)) => {
                book.issue(side.other());
                let choice = pick(book.partners(side).count(), site);
                book.partners(side).nth(choice).map(|(offer, reply)| {
                    reply.set(Some((offer.port, Claim { ticket, after: Some(Mark::here()) })));
                    offer.mark
                })
            }
            (Side::Recv, Some(_)) => {
                book.freed.push_back(Mark::here());
                None
            }
            (Side::Send, Some(capacity)) if ticket >= Some(capacity as u64) => {
                book.freed.pop_front()
            }
            (Side::Send, Some(_)) => None,
        };
        section.note_change();
        Claim { ticket, after }
    }
}

/// Holds a ledger's lock.
pub struct Section<'a> {
    ledger: &'a Ledger,
    summary: Summary,
    op: Op,
    site: Site,
}

impl<'a> Section<'a> {
    fn enter(ledger: &'a Ledger, op: Op, until: Until, site: Site) -> Self {
        let summary = ledger.lock().acquire(op, until, hidden(Acquire), site);
        Self { ledger, summary, op, site }
    }

    pub fn note_change(&mut self) {
        self.summary.note_change();
    }

    /// Lets go until another thread has changed something.
    pub fn await_change(self) -> Self {
        let Self { ledger, summary, op, site } = self;
        drop(self);
        Self::enter(ledger, op, Until::ChangedSince(summary), site)
    }

    /// Lets go for a while: where waits take time, until a change or the timeout.
    pub fn pause(self, timeout: Duration) -> Self {
        let Self { ledger, summary, op, site } = self;
        drop(self);
        let wait =
            || ledger.lock().acquire(op, Until::ChangedSince(summary), hidden(Acquire), site);
        if let Some(summary) = runtime::before(timeout, wait) {
            return Self { ledger, summary, op, site };
        }
        ledger.lock().watch_natively(summary, timeout);
        Self::enter(ledger, op, Until::Free, site)
    }
}

impl Drop for Section<'_> {
    fn drop(&mut self) {
        let ledger = self.ledger;
        if ledger.is_crossbeams && runtime::in_model() && runtime::is_precise(LENGTH) {
            ledger.length.store(DONE, ledger.messages(self) as u64, SeqCst, self.site);
        }
        if ledger.has_flags() {
            for side in [Side::Send, Side::Recv] {
                let ready = ledger.is_ready(side, ledger.book(self));
                self.summary.set(side.blocked(), !ready);
            }
        }
        ledger.lock().release(DONE, self.summary, hidden(Release), self.site);
    }
}

/// One side of one channel.
#[derive(Clone, Copy)]
pub struct Port<'a> {
    pub ledger: &'a Ledger,
    pub side: Side,
}

impl<'a> Port<'a> {
    /// Takes the lock. With `when_ready`, waits for this port too, if the lock's word can tell.
    pub fn enter(self, when_ready: bool, site: Site) -> Section<'a> {
        let until = if when_ready && self.ledger.has_flags() {
            Until::Clear(self.side.blocked())
        } else {
            Until::Free
        };
        Section::enter(self.ledger, self.side.op(), until, site)
    }

    pub fn is_ready(self, section: &mut Section<'_>) -> bool {
        self.ledger.is_ready(self.side, self.ledger.book(section))
    }

    /// Whether another thread of the model has taken what this port was ready for.
    pub fn has_rivals(self, section: &mut Section<'_>) -> bool {
        self.ledger.book(section).claimants[self.side as usize]
            .is_some_and(|it| it != runtime::current())
    }

    pub fn is_rendezvous(self) -> bool {
        self.ledger.capacity == Some(0)
    }

    /// Lets a partner match this port, as number `port` of a selection.
    ///
    /// # Safety
    /// The offer must be withdrawn before `reply` goes away.
    pub unsafe fn offer(self, port: usize, reply: &Reply, section: &mut Section<'_>) {
        let offer = Offer { side: self.side, port, mark: Mark::here(), reply };
        self.ledger.book(section).offers.push(offer);
    }

    pub fn withdraw(self, reply: &Reply, section: &mut Section<'_>) {
        self.ledger.book(section).offers.retain(|offer| !std::ptr::eq(offer.reply, reply));
    }
}

/// Any value below `count`: each in turn in a model, and a random one outside, so that nobody starves.
pub fn pick(count: usize, site: Site) -> usize {
    match count as u64 {
        1 => 0,
        count if runtime::in_model() => runtime::choose(PICK, count, site) as usize,
        count => (RandomState::new().hash_one(()) % count) as usize,
    }
}
