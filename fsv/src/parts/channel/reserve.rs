//! Waiting until one of several ports is ready.

use super::ledger::{Claim, Port, Reply, Section, pick};
use crate::parts::Deadline;
use crate::parts::park::Wait;
use crate::runtime::{self, Site};
use std::time::Duration;

/// The reduction by which a selection that does not wait sees all its ports at one moment.
const RIVALS: &str = "select among rivals";

/// How long an operation may wait.
#[derive(Clone, Copy)]
pub enum Patience {
    None,
    For(Duration),
    Forever,
}

impl Patience {
    pub fn of(timeout: Duration) -> Self {
        if runtime::is_forever(timeout) { Self::Forever } else { Self::For(timeout) }
    }

    /// Calls `wait`, for which the original parks its thread unless it has no patience.
    pub fn parking<R, E>(self, site: Site, wait: impl FnOnce() -> Result<R, E>) -> Result<R, E> {
        if self.is_none() {
            return wait();
        }
        let (begun, result) = (Wait::begin(), wait());
        begun.end(result.is_err() && matches!(self, Self::For(_)), site);
        result
    }

    fn is_none(self) -> bool {
        !self.lasts(Duration::from_nanos(1))
    }

    pub fn lasts(self, time: Duration) -> bool {
        match self {
            Self::None => time.is_zero(),
            Self::For(timeout) => time <= timeout,
            Self::Forever => true,
        }
    }
}

/// Claims a ready port, the first that it sees if `biased`, and returns its index with the lock still held.
/// There must be a port, and all must share one lock.
pub fn reserve<'a>(
    ports: &[Port<'a>],
    patience: Patience,
    biased: bool,
    site: Site,
) -> Option<(usize, Claim, Section<'a>)> {
    let (index, matched, mut section) = await_port(ports, patience, biased, true, site)?;
    let claim =
        matched.unwrap_or_else(|| ports[index].ledger.claim(ports[index].side, &mut section));
    Some((index, claim, section))
}

/// As `reserve`, but claims nothing.
pub fn find_ready(
    ports: &[Port<'_>],
    patience: Patience,
    biased: bool,
    site: Site,
) -> Option<usize> {
    await_port(ports, patience, biased, false, site).map(|(index, ..)| index)
}

/// With `offers`, a partner may match a port meanwhile, and the result then has the claim.
///
/// The original looks at one port at a time. That shows only if some are preferred, or if it gives up
/// while rivals take what it has not looked at yet.
fn await_port<'a>(
    ports: &[Port<'a>],
    patience: Patience,
    biased: bool,
    offers: bool,
    site: Site,
) -> Option<(usize, Option<Claim>, Section<'a>)> {
    let gives_up = patience.is_none();
    if ports.len() > 1 && (biased || (gives_up && runtime::is_precise(RIVALS))) {
        let mut unseen = Vec::from_iter(0..ports.len());
        while !unseen.is_empty() {
            let index = unseen.remove(if biased { 0 } else { pick(unseen.len(), site) });
            let mut section = ports[index].enter(false, site);
            if ports[index].is_ready(&mut section) {
                return Some((index, None, section));
            }
        }
        if gives_up {
            return None;
        }
    }
    let blocks = matches!(patience, Patience::Forever);
    let mut section = ports[0].enter(blocks && ports.len() == 1, site);
    let deadline = match patience {
        Patience::For(timeout) => Some(Deadline::after(timeout)),
        _ => None,
    };
    let mut last_look = matches!(patience, Patience::None);
    let rendezvous = || ports.iter().enumerate().filter(|(_, port)| offers && port.is_rendezvous());
    let reply = Reply::new(None);
    // A new offer must wake those in `find_ready`, unless it is over before any time passes.
    let is_instant = runtime::in_model() && !runtime::orders_timeouts();
    let mut announce = blocks || !is_instant;
    if gives_up && ports.len() > 1 && ports.iter().any(|port| port.has_rivals(&mut section)) {
        runtime::need_precise(RIVALS);
    }
    loop {
        let count = ports.iter().filter(|port| port.is_ready(&mut section)).count();
        if count > 0 {
            let choice = pick(count, site);
            let index =
                (0..ports.len()).filter(|&i| ports[i].is_ready(&mut section)).nth(choice)?;
            return Some((index, None, section));
        }
        // Where it takes no time, waiting out a timeout matters only if a partner could match an offer.
        last_look |= !blocks && is_instant && rendezvous().next().is_none();
        if last_look {
            break;
        }
        for (index, port) in rendezvous() {
            // SAFETY: it is withdrawn below.
            unsafe { port.offer(index, &reply, &mut section) };
            if port.ledger.shares_lock() && std::mem::take(&mut announce) {
                section.note_change();
            }
        }
        section = match deadline {
            Some(deadline) => section.pause(deadline.remaining()),
            None => section.await_change(),
        };
        rendezvous().for_each(|(_, port)| port.withdraw(&reply, &mut section));
        if let Some((index, claim)) = reply.get() {
            return Some((index, Some(claim), section));
        }
        last_look = deadline.is_some_and(|end| is_instant || end.remaining().is_zero());
    }
    drop(section);
    if let Patience::For(timeout) = patience {
        runtime::expire(timeout);
    }
    None
}
