//! A value of the model's that the engine keeps for it.

use std::mem::ManuallyDrop;

/// It is never dropped, since that would run destructors outside the model. It goes with the model's memory, so a
/// copy of a run has the same bits, and only one of the two is taken before that memory is restored.
pub struct Owned<T>(ManuallyDrop<T>);

impl<T> Owned<T> {
    #[inline(always)]
    pub(super) fn new(value: T) -> Self {
        Self(ManuallyDrop::new(value))
    }

    #[inline(always)]
    pub(super) fn into_inner(self) -> T {
        ManuallyDrop::into_inner(self.0)
    }
}

impl<T> Clone for Owned<T> {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: only `Execution::copy` and `restore` clone one, and they see to the above.
        Self(unsafe { std::ptr::read(&self.0) })
    }
}
