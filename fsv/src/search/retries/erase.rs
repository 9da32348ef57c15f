//! Finds the direct way for one whose last turn has failed.

use super::super::job::Halt;
use super::bounds::{acquires, order_of};
use super::guide::Look;
use super::way::{Stop, Walk, Way};
use crate::graph::{Kind, Request, Site};
use crate::runtime::{Drops, Knowledge, Restart, Touch};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// Where the last turn of a way begins, if the search would stop the thread after it.
pub fn failed_turn(knowledge: &Knowledge, way: &Way) -> Result<Option<(usize, Site)>, Halt> {
    let (earlier, end) = (&way.stops[..way.looks.len()], way.end());
    let read = end.look().map(|(request, _)| request).filter(|it| it.kind.reads());
    let head = earlier.iter().rposition(|it| it.point.call() == end.call());
    let Some((&Request { site, .. }, head)) = read.zip(head) else {
        return Ok(None);
    };
    let is_update = |it: &Stop| it.point.call().is_some_and(|(_, kind, _)| kind == Kind::Update);
    let has_failed = earlier[head..].iter().any(is_update)
        || way.stops[head + 1..].iter().any(|it| it.point.reading.touches.contains(&Touch::Hint));
    let enrol = |drops| Err(Halt::Restart(Restart::Retry { site, drops }));
    match knowledge.drops_at(site) {
        Some(drops) if drops.applies(has_failed) => Ok(Some((head, site))),
        Some(Drops::Nothing) => Ok(None),
        _ if has_failed => enrol(Drops::Failures),
        _ if earlier[head].point.state == end.state => enrol(Drops::All),
        _ => Ok(None),
    }
}

/// A way that asks for the same as `way`, with fewer and no stronger looks. The turn from `head` on has failed.
pub fn erase(walk: &mut Walk<'_, '_>, way: &Way, head: usize) -> Result<Way, Halt> {
    if way.stops[head].point.asks_as(way.end()) {
        return Ok(way.first(head));
    }
    // The compare-exchange has told the thread what an earlier load might have.
    let requests = Vec::from_iter(way.stops.iter().filter_map(|it| it.point.look().copied()));
    let (failure, address) = requests[head];
    let load =
        requests[..head].iter().rposition(|it| it.1 == address).ok_or_else(|| walk.give_up())?;
    let (early, between) = (&requests[load].0, &requests[load + 1..head]);
    walk.require(
        (early.kind, failure.kind) == (Kind::Load, Kind::Update)
            && (!acquires(early) || acquires(&failure))
            && (order_of(early) != SeqCst || order_of(&failure) == SeqCst),
    )?;
    // What came between the two is done again after the failure, or else keeps its result.
    let is_free = |it: &Request| it.kind.reads() && order_of(it) == Relaxed;
    let may_pass = is_free(early) && between.iter().all(|it| is_free(&it.0));
    let tails = [Some(head + 1..way.looks.len()), may_pass.then_some(load + 1..head)];
    'tails: for tail in tails.into_iter().flatten() {
        let mut shorter = way.first(load);
        let fresh = Look { spurious: false, ..way.looks[head].0 };
        for (index, look) in [(load, fresh)].into_iter().chain(tail.map(|it| (it, way.looks[it].0)))
        {
            if !shorter.end().asks_as(&way.stops[index].point)
                || !walk.step(&mut shorter, look)?
                || failed_turn(walk.scenery.knowledge, &shorter)?.is_some()
            {
                continue 'tails;
            }
        }
        if shorter.end().asks_as(way.end()) {
            return Ok(shorter);
        }
    }
    Err(walk.give_up())
}
