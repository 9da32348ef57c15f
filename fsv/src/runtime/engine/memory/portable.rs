//! Addresses in a form that holds from run to run, for values that are read before they are written.

use super::places::Places;
use crate::graph::{Origin, Portable};
use crate::runtime::os::image;

/// The other statics lie at the same distance from this one in every process.
static ANCHOR: u8 = 0;

fn anchor() -> u64 {
    (&raw const ANCHOR).addr() as u64
}

/// `value` is from the run that has just ended.
pub(super) fn of(places: &Places, value: u64) -> Portable {
    let address = value as usize;
    let (origin, offset) = if let Some((thread, place)) = places.heap.place_in_last_run(address) {
        (Origin::Heap(thread), place)
    } else if let Some((thread, depth)) = places.depth_in_last_run(address) {
        (Origin::Stack(thread), depth as u64)
    } else if image::statics().contains(&address) {
        (Origin::Statics, value.wrapping_sub(anchor()))
    } else {
        (Origin::Zero, value)
    };
    Portable { origin, offset }
}

/// `None` if it points to a block that this run has not allocated yet.
pub(super) fn resolve(places: &Places, Portable { origin, offset }: Portable) -> Option<u64> {
    match origin {
        Origin::Zero => Some(offset),
        Origin::Statics => Some(anchor().wrapping_add(offset)),
        Origin::Stack(thread) => (places.stack(thread).end as u64).checked_sub(offset),
        Origin::Heap(thread) => Some(places.heap.address_of(thread, offset)? as u64),
    }
}
