//! Non-atomic data, whose accesses are checked against happens-before.
//!
//! In a model, the data of a static is a copy for that execution. A reference into the copy can be
//! `'static`, so the copy is never dropped, unless its owner knows that no such reference is left.

use super::engine::memory::{Access, Identity};
use super::engine::{Act, Touch, present};
use super::os::machine::retarget;
use super::{Op, Operation, Role, Site, context, native};
use std::alloc::Layout;
use std::cell::UnsafeCell;
use std::ptr::null_mut;

const USE: Op = &Operation::new("object", "use", Role::Primitive);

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
    #[inline]
    fn drop(&mut self) {
        if self.0.get() == Identity::UNUSED { self.0.bury() } else { self.drop_used() }
    }
}

impl Tracked {
    #[inline(never)]
    fn drop_used(&mut self) {
        context::checked(
            #[inline(always)]
            |run| run.memory.drop_object(present!(run), &mut run.output, &mut self.0),
        );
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

/// Stands for the copy of a static that this run has not made yet.
const UNCOPIED: *mut u8 = std::ptr::dangling_mut();

/// The object's identity in the run, and its copy if it is a static.
#[inline(never)]
fn access(identity: &Identity, data: *const u8, size: usize, how: Access) -> (u64, *mut u8) {
    let found = context::checked(
        #[inline(always)]
        |run| {
            let (id, is_static) =
                run.memory.access_data(present!(run), &mut run.output, identity, how)?;
            if how.0 != Act::Attempt {
                run.loops.note(&run.scheduler, how.2.id(), how.0 == Act::Write);
                run.loops
                    .touch(&run.scheduler, Touch::new(identity.address(), how.0 == Act::Write));
            }
            let copy = if is_static {
                run.memory.static_copy(identity).unwrap_or(UNCOPIED)
            } else {
                null_mut()
            };
            Ok((id, copy))
        },
    );
    found.unwrap_or_else(|| {
        // SAFETY: the data goes with the identity.
        unsafe { native::admit(identity, data, size, how.1, how.2) };
        (0, null_mut())
    })
}

/// Runs `f`, whose allocations are likely to outlive the execution, as those of a static are.
pub fn lastingly<R>(lasting: bool, f: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    fn set(lasting: bool) -> bool {
        context::try_with(|run| run.memory.set_lasting(run.scheduler.current(), lasting))
            .unwrap_or(false)
    }
    impl Drop for Restore {
        fn drop(&mut self) {
            set(self.0);
        }
    }
    let _restore = lasting.then(|| Restore(set(true)));
    f()
}

/// Runs `f`, which is no user code. Its blocks are for fsv's own books, which threads share in ways
/// that a host must not take for races.
#[inline(always)]
pub fn privately<R>(f: impl FnOnce() -> R) -> R {
    let set = |private| context::try_glance(|run| std::mem::replace(&mut run.is_private, private));
    let (before, result) = (set(true), f());
    before.and_then(set);
    result
}

/// Says that what `value` owns is to outlive the execution.
pub fn keep<T>(value: &T) {
    if let Some(host) = super::host() {
        let start = std::ptr::from_ref(value).expose_provenance();
        // SAFETY: those are the bytes of `value`.
        context::try_with(|_| unsafe { host.keep(start..start + size_of::<T>()) });
    }
}

impl<T: ?Sized> Data<T> {
    /// The data, unchecked.
    #[inline]
    pub fn get(&self, site: Site) -> *mut T {
        self.access(Access(Act::Attempt, USE, site), None::<fn() -> bool>).0
    }

    /// As `get`. The copy of a static is dropped when the execution ends, if `is_unborrowed` then.
    ///
    /// # Safety
    /// It is true only if no reference into the data is left. It borrows only from the static.
    #[inline]
    pub unsafe fn get_guarded(&self, site: Site, is_unborrowed: impl FnOnce() -> bool) -> *mut T {
        self.access(Access(Act::Attempt, USE, site), Some(is_unborrowed)).0
    }

    /// The data, with a read or a write that is checked for races.
    #[inline]
    pub fn borrow(&self, op: Op, writes: bool, site: Site) -> (*mut T, Loan) {
        let how = Access(if writes { Act::Write } else { Act::Read }, op, site);
        let (data, id) = self.access(how, None::<fn() -> bool>);
        (data, Loan { id, op, site })
    }

    /// Whether a model uses this as a static.
    pub fn is_static(&self) -> bool {
        context::in_model() && super::engine::memory::statics::is_static(self.tracked.0.address())
    }

    #[inline]
    fn access(&self, how: Access, is_unborrowed: Option<impl FnOnce() -> bool>) -> (*mut T, u64) {
        let (data, size) = (self.value.get(), size_of_val(&self.value));
        match access(&self.tracked.0, data.cast(), size, how) {
            (id, copy) if copy.is_null() => (data, id),
            (id, copy) if copy == UNCOPIED => (self.copy_static(how, is_unborrowed), id),
            (id, copy) => (retarget(data, copy), id),
        }
    }

    #[cold]
    fn copy_static(&self, how: Access, is_unborrowed: Option<impl FnOnce() -> bool>) -> *mut T {
        let (identity, layout) = (&self.tracked.0, Layout::for_value(&self.value));
        let padded = layout.extend(Layout::new::<u8>()).expect("a static fits in memory").0;
        // SAFETY: the layout is not empty.
        let memory = lastingly(is_unborrowed.is_none(), || unsafe { std::alloc::alloc(padded) });
        if memory.is_null() {
            std::alloc::handle_alloc_error(padded);
        }
        let data = (self.value.get().cast_const().cast(), layout.size());
        // SAFETY: the data goes with the identity, and the memory is as large.
        context::checked(|run| unsafe { run.memory.copy_static(identity, data, memory, how) });
        let copy = retarget(self.value.get(), memory);
        if let Some(is_unborrowed) = is_unborrowed {
            let hook: Box<dyn FnOnce() + '_> = Box::new(move || {
                if is_unborrowed() {
                    // A destructor that uses the static from here on gets a new copy.
                    context::with(|run| *run.memory.static_copy(identity) = None);
                    // SAFETY: the copy is of a constant, so it owns all that it holds, and nothing
                    // can reach it any more.
                    unsafe {
                        copy.drop_in_place();
                        std::alloc::dealloc(memory, padded);
                    }
                }
            });
            // SAFETY: it borrows only from a static, whose type outlives everything.
            super::at_execution_end(unsafe {
                std::mem::transmute::<Box<dyn FnOnce() + '_>, Box<dyn FnOnce()>>(hook)
            });
        }
        copy
    }
}

/// A pointer to data that the model holds. Holding it is no access, but each use is.
#[derive(Clone, Copy)]
pub struct Loan {
    id: u64,
    op: Op,
    site: Site,
}

impl Loan {
    /// Checks a use of the pointer.
    #[inline(never)]
    pub fn check(&self, writes: bool) {
        // SAFETY: no bytes are given.
        unsafe { self.access(writes, None) };
    }

    /// Checks the end of a use that began with `check`, unless that use has dropped the data.
    #[inline(never)]
    pub fn check_end(&self, writes: bool) {
        let how = self.how(writes);
        context::checked(
            #[inline(always)]
            |run| match run.memory.needs_check_at_end(self.id, run.scheduler.now(), writes) {
                // SAFETY: no bytes are given.
                true => unsafe {
                    run.memory.access_again(present!(run), &mut run.output, self.id, how, None)
                },
                false => Ok(()),
            },
        );
    }

    /// Checks a write, and takes each later change to the data as another, until `end`.
    ///
    /// # Safety
    /// Those are the bytes of the data.
    #[inline(never)]
    pub unsafe fn lend(&self, data: *const u8, size: usize) {
        let start = data.expose_provenance();
        // SAFETY: by the caller's promise.
        unsafe { self.access(true, Some(start..start + size)) };
    }

    #[inline(never)]
    pub fn end(&self) {
        context::try_with(|run| run.memory.end_loan(self.id, run.scheduler.current()));
    }

    fn how(&self, writes: bool) -> Access {
        Access(if writes { Act::Write } else { Act::Read }, self.op, self.site)
    }

    #[inline]
    unsafe fn access(&self, writes: bool, lent: Option<std::ops::Range<usize>>) {
        let how = self.how(writes);
        context::checked(
            #[inline(always)]
            |run| {
                run.loops.note(&run.scheduler, self.site.id(), writes);
                run.loops.touch(&run.scheduler, Touch::new(run.memory.address_of(self.id), writes));
                // SAFETY: the callers above were promised as much.
                unsafe {
                    run.memory.access_again(present!(run), &mut run.output, self.id, how, lent)
                }
            },
        );
    }
}
