//! Non-atomic data, whose accesses are checked against happens-before.

use super::engine::Span;
use super::memory::Identity;
use super::{Op, Site, context, native};
use std::alloc::Layout;
use std::cell::UnsafeCell;

/// An identity whose drop is a write. It is not generic, so that what holds it needs no `Drop`.
#[repr(transparent)]
pub(super) struct Tracked(pub Identity);

impl Tracked {
    #[inline]
    pub const fn new() -> Self {
        Self(Identity::new(Identity::UNUSED))
    }
}

impl Drop for Tracked {
    #[inline(never)]
    fn drop(&mut self) {
        context::checked(|execution| execution.drop_object(&mut self.0));
    }
}

#[repr(C)]
pub struct Data<T: ?Sized> {
    tracked: Tracked,
    value: UnsafeCell<T>,
}

impl<T> Data<T> {
    #[inline]
    pub const fn new(value: T) -> Self {
        Self { tracked: Tracked::new(), value: UnsafeCell::new(value) }
    }

    #[inline]
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

/// Where the data of an object is in this run.
enum Place {
    Own,
    Copy(*mut u8),
    /// A static that this run has not used yet.
    Uncopied,
}

#[inline(never)]
fn access(
    identity: &Identity,
    data: *const u8,
    size: usize,
    how: Option<(Op, bool)>,
    site: Site,
) -> (Place, Span) {
    match context::checked(|execution| execution.access_data(identity, how, site)) {
        Some((Some(copy), span)) if copy.is_null() => (Place::Uncopied, span),
        Some((Some(copy), span)) => (Place::Copy(copy), span),
        Some((None, span)) => (Place::Own, span),
        None => {
            if identity.get() == Identity::UNUSED {
                // SAFETY: the data goes with the identity.
                unsafe { native::first_use(identity, data, size) };
            }
            (Place::Own, Span::NONE)
        }
    }
}

impl Span {
    /// Checks the access once more, so that it conflicts with whatever overlaps it.
    #[inline(never)]
    pub fn end(self, op: Op, writes: bool, site: Site) {
        context::checked(|execution| execution.end_span(self, op, writes, site));
    }
}

impl<T: ?Sized> Data<T> {
    /// The data, unchecked. In a model, that of a static is a copy for this execution.
    #[inline]
    pub fn get(&self, site: Site) -> *mut T {
        self.access(None, site).0
    }

    /// The data, with a read or a write that is checked for races and lasts until its span ends.
    #[inline]
    pub fn begin(&self, op: Op, writes: bool, site: Site) -> (*mut T, Span) {
        self.access(Some((op, writes)), site)
    }

    #[inline]
    fn access(&self, how: Option<(Op, bool)>, site: Site) -> (*mut T, Span) {
        let (place, span) =
            access(&self.tracked.0, self.value.get().cast(), size_of_val(&self.value), how, site);
        let data = match place {
            Place::Own => self.value.get(),
            Place::Copy(copy) => self.moved_to(copy),
            Place::Uncopied => self.copy_static(),
        };
        (data, span)
    }

    #[inline]
    fn moved_to(&self, copy: *mut u8) -> *mut T {
        // The black box keeps the optimiser from taking this for a pointer into the static.
        std::hint::black_box(self.value.get().with_addr(copy.expose_provenance()))
    }

    #[cold]
    fn copy_static(&self) -> *mut T {
        let layout = Layout::for_value(&self.value);
        let padded = layout.extend(Layout::new::<u8>()).expect("a static fits in memory").0;
        // SAFETY: the layout is not empty.
        let memory = unsafe { std::alloc::alloc(padded) };
        if memory.is_null() {
            std::alloc::handle_alloc_error(padded);
        }
        // SAFETY: the data goes with the identity, and the memory is as large.
        context::with(|execution| unsafe {
            execution.copy_static(&self.tracked.0, self.value.get().cast(), memory, layout.size());
        });
        let copy = self.moved_to(memory);
        // SAFETY: the copy is of a constant, so it owns all that it holds, and no thread is left
        // to use it when the hook runs.
        let hook: Box<dyn FnOnce() + '_> = Box::new(move || unsafe {
            copy.drop_in_place();
            std::alloc::dealloc(memory, padded);
        });
        // SAFETY: the type of a static outlives everything.
        super::at_execution_end(unsafe {
            std::mem::transmute::<Box<dyn FnOnce() + '_>, Box<dyn FnOnce()>>(hook)
        });
        copy
    }
}

/// Lets the search for spin loops see writes that are not events. It costs nearly nothing unless
/// the thread is polling.
#[derive(Clone, Copy)]
pub struct Snapshot(Option<u64>);

impl Snapshot {
    /// # Safety
    /// `data` can be read.
    #[inline]
    pub unsafe fn take<T: ?Sized>(data: *const T) -> Self {
        // SAFETY: by the caller's promise.
        unsafe { Self::of_bytes(data.cast(), size_of_val(&*data)) }
    }

    /// True unless the data is known to be as it was.
    ///
    /// # Safety
    /// `data` can be read.
    #[inline]
    pub unsafe fn changed<T: ?Sized>(self, data: *const T) -> bool {
        // SAFETY: by the caller's promise.
        unsafe { self.bytes_changed(data.cast(), size_of_val(&*data)) }
    }

    #[inline(never)]
    unsafe fn of_bytes(data: *const u8, size: usize) -> Self {
        // SAFETY: the callers above were promised as much.
        Self(context::try_with(|execution| unsafe { execution.digest(data, size) }).flatten())
    }

    #[inline(never)]
    unsafe fn bytes_changed(self, data: *const u8, size: usize) -> bool {
        // SAFETY: the callers above were promised as much.
        context::try_with(|execution| unsafe { execution.compare_digest(self.0, data, size) })
            .unwrap_or(true)
    }
}
