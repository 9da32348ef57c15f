//! `retries = pure`: the user promises that a failed turn leaves no trace in locals, so the first
//! one is dropped without a look at the thread's state.

use super::Scene;
use crate::graph::{Event, Flags, Graph, Kind, MAX_PERIOD, Request, ThreadId, TurnEffect};

/// Whether the turn before `request` has failed. `wrote_since` says whether the thread has written
/// to a cell after a number of its events.
pub fn has_failed(scene: &Scene<'_>, request: &Request, wrote_since: impl Fn(u32) -> bool) -> bool {
    let (graph, thread) = (scene.graph, scene.scheduler.current());
    let turn = || graph.turn(thread, request.period).map(|(_, event)| event);
    let Some(head) = turn().last().filter(|_| u32::from(request.period) <= MAX_PERIOD) else {
        return false;
    };
    let repeatable = |event: &Event| {
        !matches!(event.kind, Kind::Choose | Kind::Spawn | Kind::Join | Kind::Sync)
            && !event.is(Flags::LAST)
    };
    // A turn that takes a lock may change what it guards, which only a look at the state can tell.
    if graph.turn_effect(thread, request.period) != TurnEffect::None || !turn().all(repeatable) {
        return false;
    }
    let later = || turn().filter(|event| event.index != head.index);
    let was_loaded = || {
        let mut before = graph.operations(head.previous).take(request.period.into());
        before.any(|(_, event)| event.kind == Kind::Load && event.location == head.location)
    };
    let same_attempt = head.kind != Kind::Update || head.operands == request.operands;
    let reloads = later().any(|event| event.location == head.location);
    if head.kind == Kind::Update && (reloads || !(same_attempt || was_loaded())) {
        return false;
    }
    let lost_race = has_lost_race(graph, thread, request.period);
    let agree =
        |a: &Event, b: &Event| a.location != b.location || graph.values(a).0 == graph.values(b).0;
    let reads = || turn().filter(|event| event.kind.reads());
    let saw_a_change = !reads().all(|a| reads().all(|b| agree(a, b)));
    if saw_a_change || !same_attempt || turn().any(|event| event.is(Flags::SPURIOUS)) {
        return lost_race || scene.scheduler.has_hinted(thread, head.index);
    }
    // The same call again may be a loop that counts, so this read must have been seen to spin.
    is_known_to_spin(scene, request)
        && (lost_race
            || (scene.scheduler.has_hinted(thread, head.index) && !wrote_since(head.index)))
}

/// Whether the thread's last turn has a compare-exchange that failed, which may succeed next time.
pub fn has_lost_race(graph: &Graph, thread: ThreadId, period: u16) -> bool {
    graph
        .turn(thread, period)
        .any(|(_, event)| event.kind == Kind::Update && !event.is(Flags::WROTE))
}

pub fn is_known_to_spin(scene: &Scene<'_>, request: &Request) -> bool {
    scene.options.knowledge.spins.iter().any(|site| site.is(request.site))
}
