//! Places in the user's source.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::Mutex;

/// A handle to a place in the source. Handles compare by file, line and column.
#[derive(Clone, Copy)]
pub struct Site(NonNull<()>);

/// A place that was found at run time, as in a backtrace.
#[derive(PartialEq)]
struct Resolved {
    file: String,
    line: u32,
    column: u32,
}

/// Set in a handle that points to a `Resolved`. The others point to a `Location`.
const RESOLVED: usize = 1;

// SAFETY: a handle stands for a `&'static` to plain data.
unsafe impl Send for Site {}
// SAFETY: as above.
unsafe impl Sync for Site {}

const _: () = assert!(size_of::<Option<Site>>() == size_of::<usize>());

impl Site {
    #[track_caller]
    #[inline(always)]
    pub const fn caller() -> Self {
        Self(NonNull::from_ref(Location::caller()).cast())
    }

    /// The one handle of a place that the compiler has made none for.
    pub fn intern(file: &str, line: u32, column: u32) -> Self {
        static ALL: Mutex<Vec<&'static Resolved>> = Mutex::new(Vec::new());
        let (mut all, place) = (ALL.lock().unwrap(), Resolved { file: file.into(), line, column });
        let known = all.iter().copied().find(|known| **known == place).unwrap_or_else(|| {
            all.push(Box::leak(Box::new(place)));
            all[all.len() - 1]
        });
        Self(NonNull::from_ref(known).cast().map_addr(|address| address | RESOLVED))
    }

    #[inline]
    pub fn file(self) -> &'static str {
        self.key().0
    }

    #[inline]
    pub fn line(self) -> u32 {
        self.key().1
    }

    #[inline]
    pub fn column(self) -> u32 {
        self.key().2
    }

    /// The compiler names the workspace's files from its root, and all others in full.
    pub fn is_in_workspace(self) -> bool {
        std::path::Path::new(self.file()).is_relative()
    }

    pub fn is_in_std(self) -> bool {
        ["/rustc/", "/rust/deps/", "/rustlib/"].iter().any(|part| self.file().contains(part))
    }

    pub fn is_in_tokio(self) -> bool {
        !self.is_in_workspace()
            && ["/tokio-1.", "/tokio/src/"].iter().any(|part| self.file().contains(part))
    }

    /// Whether the two are the very same handle. One place may have several, so `false` proves
    /// nothing.
    #[inline(always)]
    pub fn is(self, other: Self) -> bool {
        self.0 == other.0
    }

    /// A number that two handles share exactly if one [`is`](Self::is) the other.
    #[inline(always)]
    pub fn id(self) -> usize {
        self.0.addr().get()
    }

    #[inline]
    fn key(self) -> (&'static str, u32, u32) {
        let pointer = self.0.as_ptr().map_addr(|address| address & !RESOLVED);
        if self.id() & RESOLVED == 0 {
            // SAFETY: without the tag it was made from a `&'static Location`.
            let place = unsafe { &*pointer.cast::<Location<'static>>() };
            (place.file(), place.line(), place.column())
        } else {
            // SAFETY: with the tag it was made from a leaked `Resolved`.
            let place = unsafe { &*pointer.cast::<Resolved>() };
            (&place.file, place.line, place.column)
        }
    }
}

impl From<&'static Location<'static>> for Site {
    #[inline(always)]
    fn from(location: &'static Location<'static>) -> Self {
        Self(NonNull::from_ref(location).cast())
    }
}

impl PartialEq for Site {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        // The file is the dearest to compare, and the least likely to differ.
        self.is(*other)
            || (self.line() == other.line()
                && self.column() == other.column()
                && self.file() == other.file())
    }
}

impl Eq for Site {}

impl PartialOrd for Site {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Site {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl Hash for Site {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file(), self.line(), self.column())
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
