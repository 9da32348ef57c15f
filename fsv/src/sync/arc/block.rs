//! The allocation behind an `Arc`, for sized and unsized values alike.

use super::counts::Counts;
use crate::runtime::retarget;
use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};

#[repr(C)]
pub struct Block<T: ?Sized> {
    pub counts: Counts,
    pub value: T,
}

/// The layout of a block, and the offset of its value.
fn layout_for(value: Layout) -> (Layout, usize) {
    let (layout, offset) =
        Layout::new::<Counts>().extend(value).expect("the value is too large for an Arc");
    (layout.pad_to_align(), offset)
}

impl<T: ?Sized> Block<T> {
    /// Allocates a block whose value is left uninitialised.
    ///
    /// # Safety
    /// `layout` must be that of a value with the metadata of `template`.
    pub unsafe fn allocate(counts: Counts, layout: Layout, template: *const T) -> NonNull<Self> {
        let (layout, _) = layout_for(layout);
        // SAFETY: the layout is not empty, and starts with room for the counts.
        unsafe {
            let address = alloc::alloc(layout);
            if address.is_null() {
                alloc::handle_alloc_error(layout);
            }
            address.cast::<Counts>().write(counts);
            NonNull::new_unchecked(retarget(template.cast_mut(), address) as *mut Self)
        }
    }

    /// Allocates a block and moves the bytes of `value` into it.
    ///
    /// # Safety
    /// The caller must not use or drop `value` afterwards.
    pub unsafe fn take(counts: Counts, value: &T) -> NonNull<Self> {
        // SAFETY: the new block has room for exactly these bytes.
        unsafe {
            let block = Self::allocate(counts, Layout::for_value(value), value);
            ptr::copy_nonoverlapping(
                ptr::from_ref(value).cast::<u8>(),
                Self::value(block).cast(),
                size_of_val(value),
            );
            block
        }
    }

    /// # Safety
    /// The block must be allocated, for as long as `'a`.
    pub unsafe fn counts<'a>(block: NonNull<Self>) -> &'a Counts {
        // SAFETY: the counts live as long as the allocation.
        unsafe { &(*block.as_ptr()).counts }
    }

    /// # Safety
    /// The block must be allocated.
    pub unsafe fn value(block: NonNull<Self>) -> *mut T {
        // SAFETY: the field lies within the allocation.
        unsafe { &raw mut (*block.as_ptr()).value }
    }

    /// # Safety
    /// `value` must come from [`Block::value`] of a block that is still allocated.
    pub unsafe fn of_value(value: *const T) -> NonNull<Self> {
        // SAFETY: only the metadata of `value` is read, and its block starts this far before it.
        unsafe {
            let (_, offset) = layout_for(Layout::for_value(&*value));
            NonNull::new_unchecked(value.byte_sub(offset) as *mut Self)
        }
    }

    /// # Safety
    /// The value must be gone, and no handle left.
    pub unsafe fn free(block: NonNull<Self>) {
        // SAFETY: this is the layout that it was allocated with.
        unsafe {
            let layout = Layout::for_value(block.as_ref());
            ptr::drop_in_place(&raw mut (*block.as_ptr()).counts);
            alloc::dealloc(block.as_ptr().cast(), layout);
        }
    }
}
