//! The failure of a run whose threads go round their loops for ever.

use super::super::ending::{Failure, Spinner};
use super::super::view::Present;
use crate::graph::{Event, Graph, MAX_PERIOD, Site, Stamp, ThreadId, TurnEffect};

/// The period of the loop that a thread is in, if that has made some turns.
fn period_of(graph: &Graph, thread: ThreadId) -> Option<u16> {
    let recent = graph.turn(thread, u16::MAX).map(|(_, event)| event);
    let busiest = recent.filter(|event| event.lap >= 2).max_by_key(|event| event.lap)?;
    // A read may come several times in a turn.
    let longest = MAX_PERIOD as u16;
    let repeats = |&period: &u16| {
        [period, longest / period * period].iter().all(|&it| graph.is_periodic(thread, it))
    };
    Some((1..=longest).find(repeats).unwrap_or(busiest.period))
}

/// The second turn of the thread's last stretch of turns after `since`, which is as good as any later.
fn spinner(graph: &Graph, thread: ThreadId, period: u16, since: Stamp) -> Spinner {
    let period = usize::from(period.min(MAX_PERIOD as u16));
    let operations = || graph.operations(graph[thread].last);
    let alike = graph.is_periodic(thread, period as u16);
    let repeats =
        |a: &Event, b: &Event| if alike { graph.are_alike(a, b) } else { a.site.is(b.site) };
    let pairs = operations().zip(operations().skip(period));
    let repeated =
        pairs.take_while(|&((_, a), (stamp, b))| stamp >= since && repeats(a, b)).count();
    let later = repeated.saturating_sub(period) / period * period;
    let mut turn: Vec<_> = operations().skip(later).take(period).map(|(stamp, _)| stamp).collect();
    turn.reverse();
    Spinner { turn }
}

/// Each of these threads, with the period of its loop, is proved to spin for ever.
pub fn proved(present: Present<'_>, threads: impl Iterator<Item = (ThreadId, u16)>) -> Failure {
    Failure::Livelock {
        spinners: threads
            .map(|(thread, period)| spinner(present.graph, thread, period, Stamp::FIRST))
            .collect(),
        stuck: present.scheduler.stuck_points(present.graph),
        watched_for: None,
    }
}

/// The threads that can move have all been going round loops for as long as a run may last, and
/// some of them wait. That is known already if their states `repeat`.
pub fn observed(present: Present<'_>, repeat: bool, coasted: usize) -> Option<Failure> {
    let Present { graph, scheduler } = present;
    let threads = graph.thread_ids().filter(|&thread| scheduler.can_move(graph, thread));
    let loops = threads
        .map(|thread| Some((thread, period_of(graph, thread)?)))
        .collect::<Option<Vec<_>>>()?;
    let waits = |&(thread, period): &(ThreadId, u16)| {
        graph.turn(thread, period).any(|(_, event)| graph.has_no_news(event))
            && (graph.threads.len() > 1 || graph.turn_effect(thread, period) == TurnEffect::None)
    };
    // A turn that writes may have undone what the other threads did last.
    let others = graph.thread_ids().filter(|&thread| !scheduler.can_move(graph, thread));
    let ends = others.map(|thread| graph[thread].last).filter(|last| last.is_some());
    let since = ends.max().unwrap_or(Stamp::FIRST);
    (repeat || loops.iter().any(waits)).then(|| Failure::Livelock {
        spinners: loops
            .iter()
            .map(|&(thread, period)| spinner(graph, thread, period, since))
            .collect(),
        stuck: scheduler.stuck_points(graph),
        watched_for: Some(graph.events.len() + coasted),
    })
}

/// The calls that recur among a thread's latest events.
pub fn recurring_sites(graph: &Graph, thread: ThreadId) -> Vec<Site> {
    let recent: Vec<_> = graph.turn(thread, 64).map(|(_, event)| event.site).collect();
    let mut sites = Vec::new();
    for site in recent.iter().rev() {
        if !sites.contains(site) && recent.iter().filter(|other| other == &site).count() > 1 {
            sites.push(*site);
        }
    }
    sites
}
