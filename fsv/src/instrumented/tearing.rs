//! Volatile reads that race, as those of a seqlock do before it discards them.
//!
//! Once such a race has been seen, the search starts again with the read and the write made of relaxed
//! atomics, one for each four bytes. So a value can be torn or stale, and only its use can fail.

use super::atomics::{Target, peek, poke};
use super::blame::{POLLING, Touch, tearing_key};
use super::host::{State, enter};
use super::shadow::{Kind, Mark};
use crate::graph::{Kind as EventKind, Request};
use crate::runtime::engine::{Execution, Step, key_of, note};
use crate::runtime::{Format, Operation, Role, Site, Table, context, outside};

const PIECE: usize = 4;

const fn operation(name: &'static str) -> Operation {
    Operation {
        unblocks: true,
        ..Operation::new("memory", name, Role::Primitive).formatted(Format::Unsigned)
    }
}

#[derive(Clone, Copy)]
struct Piece {
    target: Target,
    /// The value that it has for now, in place of its word's.
    value: u64,
}

#[derive(Default)]
pub struct Tearing {
    /// The key of each place, by return address.
    keys: Table<usize, u16>,
    /// The access that the running thread is making, and whether that writes.
    pieces: Vec<Piece>,
    access: Option<(Site, bool)>,
}

impl Tearing {
    pub fn reset(&mut self) {
        self.pieces.clear();
        self.access = None;
    }
}

/// Checks an access in a search that has tearing. Returns whether `load` must follow.
pub fn add(state: &mut State, run: &mut Execution, mut touch: Touch) -> Step<bool> {
    let (place, writes) = (state.raw.place(touch.address_of_code), touch.kind == Kind::Write);
    let key = state.tearing.keys.entry(touch.address_of_code).or_insert_with(|| tearing_key(place));
    let precise = &run.options.knowledge.precise;
    let may_poll = || !writes && precise.contains(&key_of(POLLING));
    if !(writes || place.is_volatile)
        || !(precise.contains(key) || may_poll())
        || state.raw.is_alone(run)
        || state.raw.shadow.is_marked(touch.bytes.start, Mark::Private)
    {
        return state.raw.add(run, &touch).map(|()| false);
    }
    touch.kind = if writes { Kind::TornWrite } else { Kind::TornRead };
    state.raw.add(run, &touch)?;
    for address in (touch.bytes.start / PIECE * PIECE..touch.bytes.end).step_by(PIECE) {
        let piece = Touch { bytes: address..address + PIECE, ..touch.clone() };
        let target = Target::of(state, run, &piece, false)?;
        state.tearing.pieces.push(Piece { target, value: 0 });
    }
    state.tearing.access = Some((place.site, writes));
    if writes {
        note(&mut run.remarks.torn, place.site);
    }
    // A write's value is known only once it has been made.
    run.is_unsettled = writes;
    Ok(!writes)
}

/// The access under way. Other threads may make their own while its events are made.
fn take() -> Option<(Site, bool, Vec<Piece>)> {
    context::glance(|run| run.is_unsettled = false);
    enter(|state, _| {
        let pieces = std::mem::take(&mut state.tearing.pieces);
        Ok(state.tearing.access.take().map(|(site, writes)| (site, writes, pieces)))
    })?
}

/// Makes the loads of a read, and lends their values to memory for it.
pub fn load() {
    const READ: &Operation = &operation("read_volatile");
    let Some((site, _, mut pieces)) = take() else {
        return;
    };
    for piece in &mut pieces {
        let request = Request::new(EventKind::Load, READ, site);
        let (Ok(value) | Err(value)) = context::perform(Some(piece.target.subject()), request);
        piece.value = value;
    }
    enter(|state, run| {
        // SAFETY: the thread is about to read these bytes.
        pieces.iter().for_each(|it| unsafe { poke(it.target.address, PIECE, it.value) });
        (state.tearing.pieces, state.tearing.access, run.is_unsettled) =
            (pieces, Some((site, false)), true);
        Ok(())
    });
}

/// Takes back what a read has borrowed, or makes the stores of a write.
pub fn settle() {
    const WRITE: &Operation = &operation("write");
    let Some((site, writes, mut pieces)) = take() else {
        return;
    };
    enter(|state, run| {
        for Piece { target, value } in &mut pieces {
            // SAFETY: the thread has just used these bytes.
            *value = unsafe { peek(target.address, PIECE) };
            target.write_back(state, run);
        }
        Ok(())
    });
    for piece in pieces.iter().filter(|_| writes) {
        let request =
            Request { operands: [piece.value, 0], ..Request::new(EventKind::Store, WRITE, site) };
        let _ = context::perform(Some(piece.target.subject()), request);
        enter(|state, run| {
            piece.target.write_back(state, run);
            Ok(())
        });
    }
    outside(|| drop(pieces));
}
