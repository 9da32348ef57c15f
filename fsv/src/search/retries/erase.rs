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
    let enrol = |drops| Err(Halt::Restart(Restart::Retry { sites: vec![site], drops }));
    match knowledge.drops_at(site) {
        Some(drops) if drops.applies(has_failed) => Ok(Some((head, site))),
        Some(Drops::Nothing) => Ok(None),
        _ if has_failed => enrol(Drops::Failures),
        _ if earlier[head].point.state == end.state => enrol(Drops::All),
        _ => Ok(None),
    }
}

/// A way that asks for the same as `way`, with fewer and no stronger looks. The turn from `head` on has failed.
///
/// It is a guess at what the thread would have done, which the rest of the proof puts to the test.
pub fn erase(walk: &mut Walk<'_, '_>, way: &Way, head: usize) -> Result<Way, Halt> {
    let requests = Vec::from_iter(
        way.stops[..way.looks.len()].iter().filter_map(|it| it.point.look().copied()),
    );
    let is_same = way.stops[head].point.asks_as(way.end());
    // A look of the turn that has told the thread more than an earlier load did, which the turn does not make again.
    let is_update = |late: usize| {
        let (address, value) = (requests[late].1, way.looks[late].1);
        let early =
            requests[..head].iter().rposition(|it| it.1 == address && it.0.kind == Kind::Load)?;
        let first = requests[head..].iter().find(|it| it.1 == address)?.0;
        let relies =
            first.kind == Kind::Update && (first.operands[0] == way.looks[early].1 || !is_same);
        let is_reload = first.kind == Kind::Load && requests[head].1 != address;
        (value != way.looks[early].1 && (relies || is_reload)).then_some((early, late))
    };
    let shorter = (head..requests.len()).rev().find_map(is_update);
    let shorter = shorter.map(|looks| refresh(walk, way, &requests, head, looks)).transpose()?;
    shorter.flatten().or_else(|| is_same.then(|| way.first(head))).ok_or_else(|| walk.give_up())
}

/// The way in which the `early` load reads what the `late` look did, if that asks for the same.
fn refresh(
    walk: &mut Walk<'_, '_>,
    way: &Way,
    requests: &[(Request, usize)],
    head: usize,
    (early, late): (usize, usize),
) -> Result<Option<Way>, Halt> {
    let (load, look) = (&requests[early].0, &requests[late].0);
    if (acquires(load) && !acquires(look)) || (order_of(load) == SeqCst && order_of(look) != SeqCst)
    {
        return Ok(None);
    }
    // What came between the two is done again after the later, or else keeps its result.
    let is_free = |it: &(Request, usize)| it.0.kind.reads() && order_of(&it.0) == Relaxed;
    let is_elsewhere = |it: &(Request, usize)| it.1 != requests[early].1;
    let may_pass = requests[early..head].iter().all(is_free)
        && requests[early + 1..head].iter().all(is_elsewhere);
    let tails = [Some(late + 1..requests.len()), may_pass.then_some(early + 1..head)];
    'tails: for tail in tails.into_iter().flatten() {
        let mut shorter = way.first(early);
        let fresh = Look { spurious: false, ..way.looks[late].0 };
        for (index, look) in
            [(early, fresh)].into_iter().chain(tail.map(|it| (it, way.looks[it].0)))
        {
            if !shorter.end().asks_as(&way.stops[index].point)
                || !walk.step(&mut shorter, look)?
                || failed_turn(walk.scenery.knowledge, &shorter)?.is_some()
            {
                continue 'tails;
            }
        }
        if shorter.end().asks_as(way.end()) {
            return Ok(Some(shorter));
        }
    }
    Ok(None)
}
