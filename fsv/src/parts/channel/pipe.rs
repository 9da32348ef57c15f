//! An unbounded channel with one receiver.
//!
//! Its blocking receive only reads the senders' word, so only the order of sends is explored.

use super::{Patience, Refusal, SYNCHRONIZE, discard};
use crate::parts::{Op, within};
use crate::runtime::{self, Effect, Mark, Operation, Role, Site, Style, Word};
use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

const SENDERS_GONE: u64 = 1;
const RECEIVER_GONE: u64 = 2;
const MESSAGE: u64 = 4;

fn has_news(word: u64, received: u64) -> bool {
    word / MESSAGE > received || word & SENDERS_GONE != 0
}

const fn operation(name: &'static str) -> Operation {
    Operation::new("channel", name, Role::Primitive)
}

const SEND: Op = &operation("send").updating(Style::Plain, |word, _, _| {
    Effect::Write(if word & RECEIVER_GONE == 0 { word + MESSAGE } else { word })
});
const RECV: Op = &operation("recv").updating(Style::Await, |word, received, _| {
    if has_news(word, received) { Effect::Read } else { Effect::Wait }
});
/// It writes, because a read could be stale.
const TRY_RECV: Op =
    &operation("try_recv").updating(Style::Plain, |word, _, _| Effect::Write(word));
const CLOSE: Op =
    &operation("disconnect").updating(Style::Plain, |word, end, _| Effect::Write(word | end));

struct Contents<T> {
    /// Pushes are ordered by the updates of the word, and commute with pops of older messages.
    messages: VecDeque<(T, Mark)>,
    received: u64,
    /// The end that disconnected first.
    closed: Option<Mark>,
}

pub struct Pipe<T> {
    /// How many messages were ever sent, and which ends are gone.
    word: Word,
    native_lock: Mutex<()>,
    contents: UnsafeCell<Contents<T>>,
}

// SAFETY: `contents` is touched under `native_lock`, or in a model, whose threads take turns.
unsafe impl<T: Send> Sync for Pipe<T> {}

impl<T> Pipe<T> {
    pub fn new() -> Self {
        let contents = Contents { messages: VecDeque::new(), received: 0, closed: None };
        Self {
            word: Word::new(0),
            native_lock: Mutex::new(()),
            contents: UnsafeCell::new(contents),
        }
    }

    /// Runs `event`, and `edit` before any other thread moves.
    fn step<E, R>(
        &self,
        event: impl FnOnce() -> E,
        edit: impl FnOnce(E, &mut Contents<T>) -> R,
    ) -> R {
        let _guard = lock_natively(&self.native_lock);
        let outcome = event();
        // SAFETY: `edit` makes no event, so nothing else runs in a model; outside, the lock is held.
        let contents = unsafe { &mut *self.contents.get() };
        runtime::privately(|| edit(outcome, contents))
    }

    fn edit<R>(&self, edit: impl FnOnce(&mut Contents<T>) -> R) -> R {
        self.step(|| (), |(), contents| edit(contents))
    }

    pub fn send(&self, message: T, site: Site) -> Result<(), T> {
        let sent = self.step(
            || update(&self.word, SEND, 0, site),
            |word, contents| {
                if word & RECEIVER_GONE != 0 {
                    return Err(message);
                }
                contents.messages.push_back((message, Mark::here()));
                Ok(())
            },
        );
        sent.inspect_err(|_| self.observe_disconnection(site))
    }

    /// Only one thread may receive at a time.
    pub fn recv(&self, patience: Patience, site: Site) -> Result<T, Refusal> {
        patience.parking(site, || self.take(patience, site))
    }

    fn take(&self, patience: Patience, site: Site) -> Result<T, Refusal> {
        let received = self.edit(|contents| contents.received);
        let word = await_news(&self.word, received, patience, site).ok_or(Refusal::NotReady)?;
        if word / MESSAGE == received {
            self.observe_disconnection(site);
            return Err(Refusal::Disconnected);
        }
        let (message, mark) = self.edit(|contents| {
            contents.received += 1;
            contents.messages.pop_front().expect("the word counts this message")
        });
        mark.acquire(SYNCHRONIZE, site);
        Ok(message)
    }

    fn observe_disconnection(&self, site: Site) {
        if let Some(mark) = self.edit(|contents| contents.closed) {
            mark.acquire(SYNCHRONIZE, site);
        }
    }

    fn close(&self, end: u64, site: Site) {
        self.step(
            || update(&self.word, CLOSE, end, site),
            |_, contents| contents.closed = contents.closed.or_else(|| Some(Mark::here())),
        );
    }

    pub fn close_senders(&self, site: Site) {
        self.close(SENDERS_GONE, site);
    }

    /// Also drops the messages that were never received.
    pub fn close_receiver(&self, site: Site) {
        self.close(RECEIVER_GONE, site);
        let abandoned = self.edit(|contents| std::mem::take(&mut contents.messages));
        discard(abandoned.into_iter(), site);
    }
}

fn lock_natively(lock: &Mutex<()>) -> Option<MutexGuard<'_, ()>> {
    (!runtime::in_model()).then(|| lock.lock().unwrap_or_else(PoisonError::into_inner))
}

fn update(word: &Word, op: Op, operand: u64, site: Site) -> u64 {
    let (Ok(old) | Err(old)) = word.update(op, [operand, 0], [Relaxed; 2], site);
    old
}

fn await_news(word: &Word, received: u64, patience: Patience, site: Site) -> Option<u64> {
    let ready = |word| has_news(word, received);
    let attempt = || Some(update(word, TRY_RECV, 0, site)).filter(|&word| ready(word));
    let wait = || update(word, RECV, received, site);
    match patience {
        Patience::None => attempt(),
        Patience::For(timeout) => within(timeout, word, &ready, wait, attempt),
        Patience::Forever => Some(wait()),
    }
}
