//! The messages of a channel with any capacity and any number of receivers.

use super::ledger::{Claim, Ledger, Port, Section, Side};
use super::{Patience, Refusal, SYNCHRONIZE, discard, reserve};
use crate::runtime::{Mark, Site, privately};
use std::cell::UnsafeCell;
use std::collections::BTreeMap;

pub struct Channel<T> {
    pub ledger: Ledger,
    /// Whether messages stay until the senders are gone too, as in crossbeam's bounded channel.
    keeps_messages: bool,
    /// By ticket. A selection sends some time after it reserves, so there may be gaps.
    messages: UnsafeCell<BTreeMap<u64, (T, Mark)>>,
}

// SAFETY: `messages` is touched only under the ledger's lock.
unsafe impl<T: Send> Sync for Channel<T> {}

impl<T> Channel<T> {
    pub fn new(capacity: Option<usize>, is_crossbeams: bool) -> Self {
        let keeps_messages = is_crossbeams && capacity.is_some_and(|capacity| capacity > 0);
        Self {
            ledger: Ledger::new(capacity, is_crossbeams),
            keeps_messages,
            messages: UnsafeCell::default(),
        }
    }

    pub fn port(&self, side: Side) -> Port<'_> {
        Port { ledger: &self.ledger, side }
    }

    fn messages<'s>(&'s self, _held: &'s mut Section<'_>) -> &'s mut BTreeMap<u64, (T, Mark)> {
        // SAFETY: the section holds the lock, and is borrowed for as long as the messages.
        unsafe { &mut *self.messages.get() }
    }

    pub fn send(&self, message: T, patience: Patience, site: Site) -> Result<(), (Refusal, T)> {
        patience.parking(site, || match reserve(&[self.port(Side::Send)], patience, true, site) {
            Some((_, claim, section)) => self
                .complete_send(message, claim, section, site)
                .map_err(|message| (Refusal::Disconnected, message)),
            None => Err((Refusal::NotReady, message)),
        })
    }

    pub fn recv(&self, patience: Patience, site: Site) -> Result<T, Refusal> {
        patience.parking(site, || {
            let (_, claim, section) =
                reserve(&[self.port(Side::Recv)], patience, true, site).ok_or(Refusal::NotReady)?;
            self.complete_recv(claim, section, site).ok_or(Refusal::Disconnected)
        })
    }

    pub fn complete_send(
        &self,
        message: T,
        claim: Claim,
        mut section: Section<'_>,
        site: Site,
    ) -> Result<(), T> {
        let mut message = Some(message);
        if let Some(ticket) = claim.ticket
            && (self.keeps_messages || !self.ledger.is_closed(Side::Recv, &mut section))
        {
            let entry = message.take().map(|message| (ticket, (message, Mark::here())));
            privately(|| self.messages(&mut section).extend(entry));
            section.note_change();
        }
        drop(section);
        claim.synchronize(site);
        // With a ticket it counts as sent, even if the receivers have left since and it is dropped.
        message.filter(|_| claim.ticket.is_none()).map_or(Ok(()), Err)
    }

    pub fn complete_recv(&self, claim: Claim, mut section: Section<'_>, site: Site) -> Option<T> {
        let mut entry = None;
        if let Some(ticket) = claim.ticket {
            loop {
                entry = self.messages(&mut section).remove(&ticket);
                if entry.is_some() {
                    break;
                }
                section = section.await_change();
            }
        }
        drop(section);
        claim.synchronize(site);
        let (message, mark) = entry?;
        mark.acquire(SYNCHRONIZE, site);
        Some(message)
    }

    /// Disconnects one side, which may be the end of the waiting messages.
    pub fn close(&self, side: Side, site: Site) {
        let mut section = self.ledger.close(side, site);
        let mut is_closed = |side| self.ledger.is_closed(side, &mut section);
        if is_closed(Side::Recv) && (!self.keeps_messages || is_closed(Side::Send)) {
            let abandoned = std::mem::take(self.messages(&mut section));
            drop(section);
            discard(abandoned.into_values(), site);
        }
    }
}
