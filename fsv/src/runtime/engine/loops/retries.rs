//! The turns of retry loops that an exhaustive search leaves out. `search::retries` proves that it may.

use super::super::ending::Step;
use super::super::options::{Drops, Options, Restart};
use super::{SETTLED, Scene};
use crate::graph::operation::{Operation, Role};
use crate::graph::{Event, Flags, Graph, Kind, MAX_PERIOD, Request, Site, ThreadId};

/// The spin of a thread whose turn has failed.
pub static RETRY: Operation = Operation::new("thread", "spin", Role::Internal);
/// The reduction by which such a thread goes no further.
pub const RETRIES: &str = "retries";

/// Whether a request is a *look*, unless it turns out to write. A look changes nothing for other threads.
pub fn may_be_look(kind: Kind, operation: &Operation, flags: Flags) -> bool {
    operation.role == Role::Atomic
        && matches!(kind, Kind::Load | Kind::Update | Kind::Fence)
        && !flags.has(Flags::FIXED | Flags::UNEXPLORED | Flags::HURRIED)
}

pub fn is_look(event: &Event) -> bool {
    may_be_look(event.kind, event.operation, event.flags) && !event.is(Flags::WROTE)
}

/// Where a thread has stopped because its turn has failed, if it has.
pub fn stopped_at(graph: &Graph, thread: ThreadId) -> Option<&Event> {
    graph.spin_of(thread).filter(|spin| std::ptr::eq(spin.operation, &RETRY))
}

/// The length of the turn before `request` if that has only looks, and whether it has *failed*: whether it has a
/// compare-exchange or a hint.
fn last_turn(scene: &Scene<'_>, request: &Request) -> Option<(u16, bool)> {
    let (graph, thread) = (scene.graph, scene.scheduler.current());
    let history = graph.history(graph[thread].last).map(|(_, event)| event);
    let mut has_lost = false;
    for (event, period) in history.take_while(|it| is_look(it)).zip(1..=MAX_PERIOD as u16) {
        has_lost |= event.kind == Kind::Update;
        if (event.location, event.kind) == (request.location, request.kind)
            && event.site.is(request.site)
        {
            return Some((period, has_lost || scene.scheduler.has_hinted(thread, event.index)));
        }
    }
    None
}

/// The length of the turn before `request`, if that is to be left out. With `enrols`, a loop that is new
/// starts the search again.
pub fn dropped_turn(scene: &Scene<'_>, request: &Request, enrols: bool) -> Step<Option<u16>> {
    let is_read = request.kind.reads() && request.operation.role == Role::Atomic;
    let drops = is_read.then(|| scene.options.knowledge.drops_at(request.site));
    let turn =
        drops.filter(|&it| it != Some(Drops::Nothing)).and_then(|_| last_turn(scene, request));
    let Some((period, has_failed)) = turn else {
        return Ok(None);
    };
    // A loop that gives no sign of waiting is looked at only once it has gone round for a while.
    let spins =
        request.lap >= SETTLED && scene.graph.is_periodic(scene.scheduler.current(), period);
    let site = request.site;
    match drops.flatten() {
        Some(drops) if drops.applies(has_failed) => Ok(Some(period)),
        _ if enrols && has_failed => {
            Err(Restart::Retry { sites: vec![site], drops: Drops::Failures }.into())
        }
        _ if enrols && spins => Err(Restart::Retry { sites: vec![site], drops: Drops::All }.into()),
        _ => Ok(None),
    }
}

/// Starts the search again with every turn of this loop.
pub fn keep(site: Site) -> Restart {
    Restart::Retry { sites: vec![site], drops: Drops::Nothing }
}

/// A failed turn may add to what happens before its thread. That must not allow anything more.
pub fn may_drop(options: &Options) -> bool {
    use super::super::{key_of, reuse::FRESH};
    use crate::runtime::os::{image::IS_EXACT, machine::CAN_SWITCH};
    let is_precise = |name| options.knowledge.precise.contains(&key_of(name));
    CAN_SWITCH && IS_EXACT && !options.pure_retries && !is_precise(FRESH) && !is_precise(RETRIES)
}
