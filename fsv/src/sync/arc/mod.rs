mod block;
mod counts;
mod traits;
mod weak;

pub use weak::Weak;

use crate::runtime::{self, Site};
use block::Block;
use counts::{Counts, DEREF};
use std::alloc::Layout;
use std::any::{Any, type_name};
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::pin::Pin;
use std::ptr::{self, NonNull};

/// [`std::sync::Arc`]. A model tries each handle as the last, and reports one that leaks.
///
/// Stable Rust does not let it coerce to `Arc<dyn Trait>`. Use [`Arc::from_std`] or `From<Box<T>>`.
pub struct Arc<T: ?Sized> {
    block: NonNull<Block<T>>,
    owns: PhantomData<T>,
}

// SAFETY: as for std's: any thread with a handle may share the value, or drop it.
unsafe impl<T: ?Sized + Send + Sync> Send for Arc<T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized + Send + Sync> Sync for Arc<T> {}

#[track_caller]
fn counts_for<T: ?Sized>() -> Counts {
    Counts::new(type_name::<T>(), Site::caller())
}

impl<T> Arc<T> {
    /// Moves `value` to the heap.
    #[track_caller]
    pub fn new(value: T) -> Self {
        let block = Box::new(Block { counts: counts_for::<T>(), value });
        Self::at(NonNull::from(Box::leak(block)))
    }

    /// Creates a value that holds a weak handle to itself.
    #[track_caller]
    pub fn new_cyclic<F: FnOnce(&Weak<T>) -> T>(make: F) -> Self {
        struct Unfinished<T>(Weak<T>);
        impl<T> Drop for Unfinished<T> {
            fn drop(&mut self) {
                self.0.counts().inspect(|counts| counts.abandon());
            }
        }

        let counts = Counts::new_cyclic(type_name::<T>(), Site::caller());
        // SAFETY: the layout is that of `T`.
        let block = unsafe { Block::allocate(counts, Layout::new::<T>(), ptr::null::<T>()) };
        let unfinished = Unfinished(Weak { block });
        let value = make(&unfinished.0);
        mem::forget(unfinished);
        // SAFETY: no handle can upgrade before `revive`, so nobody else touches the value.
        unsafe {
            Block::value(block).write(value);
            Block::counts(block).revive(Site::caller());
        }
        Self::at(block)
    }

    /// Allocates room for a value.
    #[track_caller]
    pub fn new_uninit() -> Arc<MaybeUninit<T>> {
        Arc::new(MaybeUninit::uninit())
    }

    /// Allocates zeroed room for a value.
    #[track_caller]
    pub fn new_zeroed() -> Arc<MaybeUninit<T>> {
        Arc::new(MaybeUninit::zeroed())
    }

    /// Moves `value` to the heap for good.
    #[track_caller]
    pub fn pin(value: T) -> Pin<Self> {
        // SAFETY: a pinned handle offers no way to move the value.
        unsafe { Pin::new_unchecked(Self::new(value)) }
    }

    /// Returns the value if this is the only strong handle.
    #[track_caller]
    pub fn try_unwrap(this: Self) -> Result<T, Self> {
        if this.counts().drop_only_strong(Site::caller()) {
            // SAFETY: this was the last strong handle.
            Ok(unsafe { Self::move_out(ManuallyDrop::new(this).block) })
        } else {
            Err(this)
        }
    }

    /// Drops the handle, and returns the value if it was the last.
    #[track_caller]
    pub fn into_inner(this: Self) -> Option<T> {
        let this = ManuallyDrop::new(this);
        // SAFETY: it runs only for the last strong handle.
        this.counts().drop_strong().then(|| unsafe { Self::move_out(this.block) })
    }

    /// Drops the handle, and returns one to what `f` makes of the value.
    #[track_caller]
    pub fn map<U>(this: Self, f: impl FnOnce(&T) -> U) -> Arc<U> {
        Arc::new(f(&this))
    }

    /// Returns the value if this is the only strong handle, or else a clone.
    #[track_caller]
    pub fn unwrap_or_clone(this: Self) -> T
    where
        T: Clone,
    {
        Self::try_unwrap(this).unwrap_or_else(|shared| T::clone(&shared))
    }

    /// # Safety
    /// The caller must just have given up the last strong count.
    unsafe fn move_out(block: NonNull<Block<T>>) -> T {
        let _weak = Weak { block };
        // SAFETY: the value is the caller's, and the weak count keeps its memory.
        unsafe { Block::value(block).read() }
    }
}

impl<T> Arc<[T]> {
    /// Allocates room for `len` values.
    #[track_caller]
    pub fn new_uninit_slice(len: usize) -> Arc<[MaybeUninit<T>]> {
        Box::<[T]>::new_uninit_slice(len).into()
    }

    /// Allocates zeroed room for `len` values.
    #[track_caller]
    pub fn new_zeroed_slice(len: usize) -> Arc<[MaybeUninit<T>]> {
        Box::<[T]>::new_zeroed_slice(len).into()
    }
}

impl<T> Arc<MaybeUninit<T>> {
    /// Treats the value as initialised.
    ///
    /// # Safety
    /// It must be.
    pub unsafe fn assume_init(self) -> Arc<T> {
        Arc::at(ManuallyDrop::new(self).block.cast())
    }
}

impl<T> Arc<[MaybeUninit<T>]> {
    /// Treats the values as initialised.
    ///
    /// # Safety
    /// They must be.
    pub unsafe fn assume_init(self) -> Arc<[T]> {
        // SAFETY: both slices have one layout.
        unsafe { Arc::from_raw(Self::into_raw(self) as *const [T]) }
    }
}

impl Arc<dyn Any + Send + Sync> {
    /// Recovers the concrete type, if it is `T`.
    pub fn downcast<T: Any + Send + Sync>(self) -> Result<Arc<T>, Self> {
        if (*self).is::<T>() {
            Ok(Arc::at(ManuallyDrop::new(self).block.cast()))
        } else {
            Err(self)
        }
    }
}

impl<T: ?Sized> Arc<T> {
    /// Takes over one strong count of `block`.
    fn at(block: NonNull<Block<T>>) -> Self {
        Self { block, owns: PhantomData }
    }

    /// In a model, a handle that has been dropped holds an odd number, and its use fails.
    #[track_caller]
    fn unchecked_counts(&self) -> &Counts {
        if self.block.addr().get() % 2 == 1 {
            let address = ptr::from_ref(self).addr();
            runtime::use_dropped_handle(address, self.block.addr().get(), DEREF, Site::caller());
        }
        // SAFETY: a handle keeps its block allocated.
        unsafe { Block::counts(self.block) }
    }

    /// Counts as a use of this handle and of the value.
    #[track_caller]
    fn counts(&self) -> &Counts {
        let counts = self.unchecked_counts();
        counts.note_use(ptr::from_ref(self).addr(), Site::caller());
        counts
    }

    /// # Safety
    /// The caller must not use or drop `value` afterwards.
    #[track_caller]
    unsafe fn take(value: &T) -> Self {
        // SAFETY: the caller gives the value up.
        Self::at(unsafe { Block::take(counts_for::<T>(), value) })
    }

    /// Moves the value out of std's `Arc`, as in loom. This is the way to an `Arc<dyn Trait>`.
    ///
    /// # Panics
    /// If `std` has another handle.
    #[track_caller]
    pub fn from_std(mut std: std::sync::Arc<T>) -> Self {
        assert!(
            std::sync::Arc::get_mut(&mut std).is_some(),
            "Arc provided to `from_std` is not unique"
        );
        // SAFETY: `ManuallyDrop` is transparent, and keeps the old allocation from dropping the value.
        unsafe {
            let old =
                std::sync::Arc::from_raw(std::sync::Arc::into_raw(std) as *const ManuallyDrop<T>);
            Self::take(&old)
        }
    }

    /// The address of the value.
    pub fn as_ptr(this: &Self) -> *const T {
        // SAFETY: a handle keeps its block allocated.
        unsafe { Block::value(this.block) }
    }

    /// Turns the handle into a pointer, which keeps its count.
    pub fn into_raw(this: Self) -> *const T {
        Self::as_ptr(&ManuallyDrop::new(this))
    }

    /// Undoes [`into_raw`](Self::into_raw).
    ///
    /// # Safety
    /// `ptr` must come from `into_raw`, and its count must not have been given up.
    pub unsafe fn from_raw(ptr: *const T) -> Self {
        // SAFETY: the count keeps the block allocated.
        Self::at(unsafe { Block::of_value(ptr) })
    }

    /// Adds a strong count to a pointer.
    ///
    /// # Safety
    /// As for [`from_raw`](Self::from_raw).
    #[track_caller]
    pub unsafe fn increment_strong_count(ptr: *const T) {
        // SAFETY: the pointer's count keeps the block allocated.
        mem::forget(Self::clone(&ManuallyDrop::new(unsafe { Self::from_raw(ptr) })));
    }

    /// Gives up a pointer's strong count.
    ///
    /// # Safety
    /// As for [`from_raw`](Self::from_raw).
    pub unsafe fn decrement_strong_count(ptr: *const T) {
        // SAFETY: the caller hands over a count.
        drop(unsafe { Self::from_raw(ptr) });
    }

    /// Creates a weak handle.
    #[track_caller]
    pub fn downgrade(this: &Self) -> Weak<T> {
        this.counts().add_weak(Site::caller());
        Weak { block: this.block }
    }

    /// The number of strong handles. It orders nothing, as in std.
    #[track_caller]
    pub fn strong_count(this: &Self) -> usize {
        this.counts().read(Site::caller()).0
    }

    /// The number of weak handles.
    #[track_caller]
    pub fn weak_count(this: &Self) -> usize {
        this.counts().read(Site::caller()).1
    }

    /// Whether both are handles to one allocation.
    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        ptr::addr_eq(this.block.as_ptr(), other.block.as_ptr())
    }

    /// Borrows the value, if there is no other handle of either kind.
    #[track_caller]
    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        // SAFETY: the only handle is borrowed exclusively.
        this.counts().is_unique(Site::caller()).then(|| unsafe { &mut *Block::value(this.block) })
    }

    /// Borrows the value, first cloning it if it has other strong handles, or moving it away from
    /// weak ones.
    #[track_caller]
    pub fn make_mut(this: &mut Self) -> &mut T
    where
        T: ToOwned,
        Self: From<T::Owned>,
    {
        let site = Site::caller();
        if !this.counts().is_unique(site) {
            if this.counts().drop_only_strong(site) {
                let weak = Weak { block: this.block };
                // SAFETY: the value is ours to move, and the old handle's count is already gone.
                unsafe { ptr::write(this, Self::take(&*Block::value(weak.block))) };
            } else {
                *this = Self::from(T::to_owned(this));
            }
        }
        // SAFETY: the handle is now the only one.
        unsafe { &mut *Block::value(this.block) }
    }
}

impl<T: ?Sized> Deref for Arc<T> {
    type Target = T;

    #[track_caller]
    fn deref(&self) -> &T {
        self.counts();
        // SAFETY: a strong handle keeps the value alive.
        unsafe { &*Block::value(self.block) }
    }
}

impl<T: ?Sized> Clone for Arc<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        self.counts().add_strong(Site::caller());
        Self::at(self.block)
    }
}

impl<T: ?Sized> Drop for Arc<T> {
    fn drop(&mut self) {
        let block = self.block;
        if let Some(number) = self.unchecked_counts().note_drop(ptr::from_ref(self).addr()) {
            // SAFETY: it is this handle's field. An ordinary store to it would be optimised away.
            unsafe { (&raw mut self.block).write_volatile(block.with_addr(number)) };
        }
        // SAFETY: the handle's count keeps its block allocated.
        if unsafe { Block::counts(block) }.drop_strong() {
            let _weak = Weak { block };
            // SAFETY: this was the last strong handle.
            unsafe { ptr::drop_in_place(Block::value(block)) };
        }
    }
}
