//! How a run ends.

use super::options::Restart;
use crate::graph::operation::{Operation, Role};
use crate::graph::{Site, Stamp, ThreadId, index_type};
use crate::runtime::Op;

pub enum Ending {
    /// Every thread has ended, with the search in charge throughout.
    Complete,
    /// The run is no new execution.
    Redundant,
    Failed(Box<Failure>),
    Restart(Restart),
    /// The model did not do what a script expected.
    Unfit,
}

/// The run is over, and the thread that finds so must not go on.
pub struct Ended(pub Box<Ending>);

pub type Step<T = ()> = Result<T, Ended>;

impl From<Ending> for Ended {
    #[cold]
    fn from(ending: Ending) -> Self {
        Self(Box::new(ending))
    }
}

impl From<Failure> for Ended {
    #[cold]
    fn from(failure: Failure) -> Self {
        Ending::Failed(Box::new(failure)).into()
    }
}

impl From<Restart> for Ended {
    #[cold]
    fn from(reason: Restart) -> Self {
        Ending::Restart(reason).into()
    }
}

index_type! {
    /// An atomic, lock or cell of one run, in the order in which they were first used.
    pub struct ObjectId(u32);
}

index_type! {
    /// A backtrace that a run has kept.
    pub struct BacktraceId(u32);
}

/// A thread, and how many events it had made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct When {
    pub thread: ThreadId,
    pub time: u32,
}

impl When {
    pub const START: Self = Self { thread: ThreadId::MAIN, time: 0 };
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
    /// As `Attempt`, and it waits for ever: for this thread to end, or else for its object.
    Stuck(ThreadId),
}

/// Something that a thread did after a number of its events.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub when: When,
    pub site: Option<Site>,
    pub operation: Op,
    pub act: Act,
    pub object: ObjectId,
    /// Where a drop was made, since Rust tells no destructor its caller.
    pub backtrace: BacktraceId,
}

impl Point {
    #[inline]
    pub fn new(when: When, act: Act, operation: Op, site: Option<Site>, object: ObjectId) -> Self {
        Self { when, site, operation, act, object, backtrace: BacktraceId::NONE }
    }

    #[inline]
    pub fn creation(when: When, object: ObjectId) -> Self {
        const CREATE: Op = &Operation::new("object", "new", Role::Primitive);
        Self::new(when, Act::Create, CREATE, None, object)
    }

    #[inline]
    pub fn drop(when: When, object: ObjectId, backtrace: BacktraceId) -> Self {
        const DROP: Op = &Operation::new("object", "drop", Role::Primitive);
        Self { backtrace, ..Self::new(when, Act::Drop, DROP, None, object) }
    }

    pub fn is(&self, other: &Self) -> bool {
        (self.when, self.act, self.object) == (other.when, other.act, other.object)
            && self.site == other.site
    }
}

/// A thread that goes round a loop for ever.
#[derive(Clone, Debug)]
pub struct Spinner {
    /// The operations of an early turn, oldest first. Its later events only repeat them.
    pub turn: Vec<Stamp>,
}

#[derive(Clone, Debug)]
pub enum Failure {
    Panic(Point, String),
    Race([Point; 2]),
    UseAfterFree {
        used: Point,
        freed: Option<Point>,
        created: Option<Point>,
    },
    Deadlock(Vec<Point>),
    /// `watched_for` is `None` if the loops are proved endless, or else the events that they made.
    Livelock {
        spinners: Vec<Spinner>,
        stuck: Vec<Point>,
        watched_for: Option<usize>,
    },
    Leak(Vec<(&'static str, Site)>),
    NotLinearizable(String),
    Diverged {
        thread: ThreadId,
        before: Option<(Site, Op)>,
        now: Option<(Site, Op)>,
    },
    Limit {
        message: String,
        sites: Vec<Site>,
    },
    Unmodelled {
        message: String,
        sites: Vec<Site>,
    },
}

impl Failure {
    pub fn limit(message: String) -> Self {
        Self::Limit { message, sites: Vec::new() }
    }

    /// Whether one step makes it happen, whatever the other threads go on to do.
    pub fn is_immediate(&self) -> bool {
        matches!(self, Self::Panic(..) | Self::Race(_) | Self::UseAfterFree { .. })
    }

    /// What the threads did that makes up the failure.
    pub fn points(&self) -> Vec<Point> {
        match self {
            Self::Panic(point, _) => vec![*point],
            Self::Race(points) => points.to_vec(),
            Self::UseAfterFree { used, freed, created } => {
                created.iter().chain(freed).chain([used]).copied().collect()
            }
            Self::Deadlock(stuck) | Self::Livelock { stuck, .. } => stuck.clone(),
            _ => Vec::new(),
        }
    }
}
