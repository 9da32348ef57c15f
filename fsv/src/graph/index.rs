//! The numbers that name the parts of a graph, each a type of its own.

/// Declares a number that indexes one kind of thing.
macro_rules! index_type {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident($integer:ty);) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name($integer);

        #[allow(dead_code, reason = "not every index needs every method")]
        impl $name {
            /// Sorts last, and is out of bounds as an index.
            pub const NONE: Self = Self(<$integer>::MAX);

            #[inline(always)]
            pub const fn new(index: usize) -> Self {
                debug_assert!(index <= <$integer>::MAX as usize);
                Self(index as $integer)
            }

            #[inline(always)]
            pub const fn index(self) -> usize {
                self.0 as usize
            }

            #[inline(always)]
            pub const fn is_none(self) -> bool {
                self.0 == Self::NONE.0
            }

            #[inline(always)]
            pub const fn is_some(self) -> bool {
                !self.is_none()
            }
        }
    };
}
pub(crate) use index_type;

index_type! {
    /// An event's place in the order in which events were added. As the source of a read, `NONE`
    /// is the initial write.
    pub struct Stamp(u32);
}

index_type! {
    /// A word or reference count, in the order in which they were first touched.
    pub struct LocationId(u32);
}

index_type! {
    /// A thread's slot in the graph.
    pub struct ThreadId(u16);
}

index_type! {
    /// A clock in the pool. It counts, for each thread, the events that it has seen.
    pub struct Clock(u32);
}

impl Stamp {
    pub const FIRST: Self = Self(0);

    /// The stamps from this one up to `end`, which is left out.
    #[inline(always)]
    pub fn until(self, end: Self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (self.0..end.0).map(Self)
    }

    /// The next stamp, where `NONE` stands before the first.
    #[inline(always)]
    pub const fn wrapping_next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }

    /// How far this is past `start`. Out of bounds as an index if it is earlier, or `NONE`.
    #[inline(always)]
    pub const fn offset_from(self, start: Self) -> usize {
        self.0.wrapping_sub(start.0) as usize
    }
}

impl std::ops::Add<u32> for Stamp {
    type Output = Self;

    #[inline(always)]
    fn add(self, events: u32) -> Self {
        Self(self.0 + events)
    }
}

impl std::ops::Sub<u32> for Stamp {
    type Output = Self;

    #[inline(always)]
    fn sub(self, events: u32) -> Self {
        Self(self.0 - events)
    }
}

impl ThreadId {
    pub const MAIN: Self = Self(0);

    /// The first `count` slots.
    #[inline(always)]
    pub fn first(count: usize) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (0..count).map(Self::new)
    }
}

impl Clock {
    /// The first of a pair of clocks that have seen nothing.
    pub const ZERO: Self = Self(0);

    /// The other clock of a happens-before clock's pair: program order and reads-from.
    #[inline(always)]
    pub const fn prefix(self) -> Self {
        Self(self.0 + 1)
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::ZERO
    }
}
