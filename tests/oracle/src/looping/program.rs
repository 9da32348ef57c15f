//! Programs with loops as data. They share two atomics, three locks with a number in each, a
//! condition variable and an `Arc`. Each thread has a register `last`, a tally and a log.

/// What `last` is after a failed attempt to hold something.
pub const BUSY: u8 = 99;
/// Locks 0 and 1 are mutexes, and the condition variable goes with the first.
pub const RW_LOCK: usize = 2;

/// Unless it says otherwise, one that reads a value leaves it in `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Load(usize),
    Store(usize, u8),
    Swap(usize, u8),
    Or(usize, u8),
    Add(usize, u8),
    /// Gives whether it succeeded.
    Cas {
        at: usize,
        expect: u8,
        new: u8,
        weak: bool,
    },
    /// A `fetch_update` that adds one, up to a limit.
    Update(usize, u8),
    /// Reads the number in the innermost lock.
    Get,
    /// Writes that number.
    Set(u8),
    /// Adds one to that number, up to a limit.
    Bump(u8),
    /// Gives whether it timed out.
    Wait {
        timed: bool,
    },
    NotifyOne,
    NotifyAll,
    /// The `Arc`'s count, or 0 if the thread has dropped its handle.
    Count,
    /// Drops the thread's handle, as its end does.
    Release,
    Hint,
    Yield,
    /// Adds `last` to the log.
    Log,
    /// Adds one to the tally, up to a limit, as a backoff does.
    Tally(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Lock(usize),
    TryLock(usize),
    Read,
    TryRead,
    Write,
    TryWrite,
    /// A clone of the thread's handle.
    Handle,
}

impl Access {
    pub fn lock(self) -> Option<usize> {
        match self {
            Self::Lock(lock) | Self::TryLock(lock) => Some(lock),
            Self::Handle => None,
            _ => Some(RW_LOCK),
        }
    }

    pub fn is_attempt(self) -> bool {
        matches!(self, Self::TryLock(_) | Self::TryRead | Self::TryWrite)
    }

    pub fn is_exclusive(self) -> bool {
        !matches!(self, Self::Read | Self::TryRead | Self::Handle)
    }
}

/// A condition on `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Is(u8),
    IsNot(u8),
    Never,
}

impl Test {
    pub fn opposite(self) -> Option<Self> {
        match self {
            Self::Is(value) => Some(Self::IsNot(value)),
            Self::IsNot(value) => Some(Self::Is(value)),
            Self::Never => None,
        }
    }

    pub fn holds(self, last: u8) -> bool {
        match self {
            Self::Is(value) => last == value,
            Self::IsNot(value) => last != value,
            Self::Never => false,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Step {
    Do(Action),
    /// Runs the steps with the access. They begin with the lock's number, or 0, in `last`.
    Hold(Access, Vec<Step>),
    If(Test, Vec<Step>),
    /// Runs the body, and again until the test holds or it has had `cap` turns.
    Loop {
        body: Vec<Step>,
        until: Test,
        cap: Option<u16>,
    },
}

#[derive(Clone, Debug)]
pub struct Program {
    pub threads: Vec<Vec<Step>>,
    /// How many weak exchanges and waits may end spuriously.
    pub spurious: u8,
    /// Whether the data is on the heap, and not on stacks. Only fsv can tell.
    pub boxed: bool,
    /// Whether the main thread is the first of `threads`. Only fsv can tell.
    pub main_takes_part: bool,
}

impl Step {
    pub fn body(&self) -> &[Step] {
        match self {
            Self::Do(_) => &[],
            Self::Hold(_, body) | Self::If(_, body) | Self::Loop { body, .. } => body,
        }
    }

    /// Whether this step, or one inside it, is such a step.
    pub fn has(&self, such: &impl Fn(&Step) -> bool) -> bool {
        such(self) || self.body().iter().any(|step| step.has(such))
    }
}

impl Program {
    pub fn has(&self, such: impl Fn(&Step) -> bool) -> bool {
        self.threads.iter().flatten().any(|step| step.has(&such))
    }
}

/// Each thread's log followed by the two bytes of its tally, and then the atomics and the locks' numbers.
pub type Outcome = Vec<Vec<u8>>;
