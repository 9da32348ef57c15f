//! What a front tells the engine about one of its operations.

/// What an update does with the value that it finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Replaces it.
    Write(u64),
    /// Only reads it, as a compare-exchange that fails does.
    Read,
    /// Cannot go on until another value is there.
    Wait,
}

/// Maps the old value and two operands to an effect. It must be pure, because the search calls it
/// while no user code runs.
pub type Apply = fn(u64, u64, u64) -> Effect;

/// How an update relates to the writes that it could read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// It never waits.
    Plain,
    /// It never waits, and may only read where it could have written.
    Weak,
    /// A load, and then a compare-exchange whose failure leads only to a retry that nobody can
    /// observe. Executions in which it fails are dropped.
    Confirming,
    /// It waits, and then writes. Every write to its word is an update, or a store by the one
    /// thread that the word's value entitles to it.
    Guarded,
    /// It waits, and then only reads. Once a write ends the wait, no later one renews it. It takes
    /// the first such write that it can see, and so is no branch point. Every write to its word is
    /// an update, or happens after the write before it.
    Await,
}

/// How to print the values of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Unsigned,
    /// Two's complement in this many bits.
    Signed(u8),
    Bool,
    Pointer,
    /// The value means nothing to users.
    Opaque,
}

/// What an operation is to users, and so how a report shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An atomic access or fence, with orderings that the user wrote.
    Atomic,
    /// Takes a lock, if it writes.
    Lock,
    /// Gives a lock back.
    Unlock,
    /// Any other step of a primitive that belongs in a report.
    Primitive,
    /// A step that reports leave out, unless a thread is stuck on it.
    Internal,
}

/// The noun of the lock that makes one step of a call of tokio's, and the key of that reduction.
pub const SECTION: &str = "section";

/// The name of the spurious step in which a new block gets the address of a freed one.
pub const REUSED: &str = "reuse";

/// The name of the spurious step in which a lock that has been downgraded keeps new readers out.
pub const BARS: &str = "bar readers";

/// One kind of operation, such as `AtomicU8::fetch_add`.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    /// The type that users see, such as `Mutex`.
    pub noun: &'static str,
    /// The method that users call, such as `lock`.
    pub name: &'static str,
    pub role: Role,
    pub format: Format,
    pub style: Style,
    pub apply: Apply,
    /// Whether users can see another thread block for as long as this write is held back. A
    /// bounded search preempts before it for that reason.
    pub unblocks: bool,
    /// Whether its values are counters that only grow, so that no two turns of a loop look alike.
    /// A model that polls through it starts again without the reduction that is named by `noun`.
    pub counts: bool,
    /// Whether it takes or gives back shared access to a lock. What these release, only others acquire.
    pub is_readers: bool,
}

impl Operation {
    /// Describes anything but an update.
    pub const fn new(noun: &'static str, name: &'static str, role: Role) -> Self {
        Self {
            noun,
            name,
            role,
            format: Format::Opaque,
            style: Style::Plain,
            apply: |_, _, _| Effect::Read,
            unblocks: !matches!(role, Role::Atomic | Role::Internal),
            counts: false,
            is_readers: false,
        }
    }

    pub const fn updating(self, style: Style, apply: Apply) -> Self {
        Self { style, apply, ..self }
    }

    pub const fn counting(self) -> Self {
        Self { unblocks: true, counts: true, ..self }
    }

    pub const fn of_readers(self) -> Self {
        Self { is_readers: true, ..self }
    }

    pub const fn formatted(self, format: Format) -> Self {
        Self { format, ..self }
    }
}
