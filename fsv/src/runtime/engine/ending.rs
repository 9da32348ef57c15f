//! How a run ends.

use super::{Execution, Lesson};
use crate::graph::operation::{Operation, Role, Site};
use crate::graph::{Kind, NONE, Request, Stamp};
use crate::runtime::Op;
use crate::runtime::memory::When;

pub enum Ending {
    /// Every thread has ended, with the search in charge throughout.
    Complete,
    /// The run is no new execution.
    Redundant,
    Failed(Box<Failure>),
    Learned(Lesson),
    /// The model uses fsv in a way that cannot work.
    Misuse(String),
    /// The model did not do what a script expected.
    Unfit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    Read,
    Write,
    Drop,
    Create,
    Panic,
    /// The thread's next event.
    Event,
    /// An operation that never became an event.
    Attempt,
    /// As `Attempt`, and it waits for ever: for a thread to end, or else for its object.
    Stuck(Option<u16>),
}

/// Something that a thread did after a number of its events.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub when: When,
    /// For the end of an access that lasts, the time at which it began.
    pub began: u32,
    pub site: Option<Site>,
    pub operation: Op,
    pub act: Act,
    pub object: u32,
}

impl Point {
    pub(super) fn unplaced(when: When, act: Act, object: u32) -> Self {
        const CREATE: Op = &Operation::new("object", "new", Role::Primitive);
        const DROP: Op = &Operation::new("object", "drop", Role::Primitive);
        Self {
            when,
            began: when.time,
            site: None,
            operation: if act == Act::Create { CREATE } else { DROP },
            act,
            object,
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        (self.when, self.act, self.object) == (other.when, other.act, other.object)
            && self.site == other.site
    }
}

#[derive(Clone, Debug)]
pub enum Failure {
    Panic(Point, String),
    Race([Point; 2]),
    UseAfterFree { used: Point, freed: Option<Point>, created: Option<Point> },
    Deadlock(Vec<Point>),
    Livelock { turns: Vec<Vec<Stamp>>, stuck: Vec<Point> },
    Leak(Vec<(&'static str, Site)>),
    NotLinearizable(String),
    Diverged { thread: usize, before: Option<(Site, Op)>, now: Option<(Site, Op)> },
    Limit { message: String, sites: Vec<Site> },
}

/// What a search left out although it ran to its end.
#[derive(Clone, Default)]
pub struct Remarks {
    /// A loop that writes, and was cut short once it repeated itself.
    pub cut_loop: Option<Site>,
    pub unexplored: bool,
    /// Whether one thread dropped the last of a `std::sync::Arc` that others had shared.
    pub shared_std_arc: bool,
}

impl Execution {
    #[cold]
    pub(super) fn end<T>(&mut self, ending: Ending) -> Option<T> {
        // What happens while a dropped execution unwinds means nothing.
        let ending = if self.discarding { Ending::Redundant } else { ending };
        self.ending.get_or_insert(ending);
        self.unusual = true;
        None
    }

    #[cold]
    pub fn fail(&mut self, failure: Failure) -> Option<()> {
        self.close_forward();
        self.end(Ending::Failed(Box::new(failure)))
    }

    #[cold]
    pub fn learn(&mut self, lesson: Lesson) -> Option<()> {
        self.end(Ending::Learned(lesson))
    }

    #[cold]
    pub fn exceed(&mut self, message: String) -> Option<()> {
        self.fail(Failure::Limit { message, sites: Vec::new() })
    }

    /// As `exceed`, and blames the loop that `thread` is in.
    #[cold]
    pub(super) fn exceed_in_loop(&mut self, thread: usize, message: String) -> Option<()> {
        let recent = self.graph.history(self.threads[thread].last).take(64);
        let recent: Vec<_> = recent
            .filter(|(_, event)| event.kind != Kind::Spin)
            .map(|(_, event)| event.site)
            .collect();
        let mut sites = Vec::new();
        for site in recent.iter().rev() {
            if !sites.contains(site) && recent.iter().filter(|other| other == &site).count() > 1 {
                sites.push(*site);
            }
        }
        self.fail(Failure::Limit { message, sites })
    }

    /// `thread` makes `request`, or ends, where the graph has something else.
    #[cold]
    pub(super) fn diverge(&mut self, thread: usize, request: Option<&Request>) -> Option<()> {
        let cursor = self.threads[thread].cursor;
        let before =
            (cursor != NONE).then(|| (self.graph[cursor].site, self.graph[cursor].operation));
        self.fail(Failure::Diverged {
            thread,
            before,
            now: request.map(|request| (request.site, request.operation)),
        })
    }
}
