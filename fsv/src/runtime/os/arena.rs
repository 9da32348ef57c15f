//! Fixed addresses for a host's runs. Each thread has a slot, with its heap at the start and its stack
//! at the end, so a program that hashes addresses does the same in every run and every process.

use std::ops::Range;

const SLOT_BITS: u32 = if usize::BITS == 64 { 32 } else { 0 };
pub const ALL: Range<usize> = 1024 << SLOT_BITS..2048 << SLOT_BITS;
const HEAP_BYTES: usize = 1 << 31;
pub const STACK_BYTES: usize = 256 << 20;
pub const GUARD_BYTES: usize = 64 << 10;

/// The slot that an address is in.
#[inline(always)]
pub fn slot_of(address: usize) -> Option<usize> {
    (cfg!(cargo_fsv) && ALL.contains(&address)).then(|| (address - ALL.start) >> SLOT_BITS)
}

#[inline(always)]
pub fn heap(slot: usize) -> Range<usize> {
    let start = ALL.start + (slot << SLOT_BITS);
    start..start + HEAP_BYTES
}

/// With its guard, which is at the start.
#[inline(always)]
pub fn stack(slot: usize) -> Range<usize> {
    let end = ALL.start + ((slot + 1) << SLOT_BITS);
    end - STACK_BYTES - GUARD_BYTES..end
}

#[cfg(feature = "instrumented")]
#[inline(always)]
pub fn is_in_heap(address: usize) -> bool {
    slot_of(address).is_some() && address % (1 << SLOT_BITS) < HEAP_BYTES
}

#[cfg(feature = "instrumented")]
#[inline(always)]
pub fn is_on_other_stack(address: usize, own: usize) -> bool {
    slot_of(address).is_some_and(|slot| slot != own && address >= stack(slot).start)
}

cfg_select! {
    target_os = "linux" => {
        /// Maps zeros there, which cost nothing until they are used.
        #[cfg(feature = "instrumented")]
        pub fn reserve(bytes: Range<usize>) -> std::io::Result<()> {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
            let start = std::ptr::without_provenance_mut(bytes.start);
            // SAFETY: with these flags no mapping is replaced, and the advice is about the new one.
            unsafe {
                let mapped = libc::mmap(start, bytes.len(), libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
                if mapped.expose_provenance() != bytes.start {
                    return Err(std::io::Error::last_os_error());
                }
                libc::madvise(mapped, bytes.len(), libc::MADV_DONTDUMP);
            }
            Ok(())
        }

        /// Makes an overflow of the slot's stack fault.
        pub fn guard(slot: usize) {
            let start = std::ptr::with_exposed_provenance_mut(stack(slot).start);
            // SAFETY: nothing is kept in a guard.
            unsafe { libc::mprotect(start, GUARD_BYTES, libc::PROT_NONE) };
        }

        unsafe fn give_back(pages: Range<usize>) {
            let start = std::ptr::with_exposed_provenance_mut(pages.start);
            // SAFETY: as for `wipe`. Such pages read as zeros again.
            unsafe { libc::madvise(start, pages.len(), libc::MADV_DONTNEED) };
        }
    }
    _ => {
        pub fn guard(_slot: usize) {}

        unsafe fn give_back(pages: Range<usize>) {
            // SAFETY: as for `wipe`.
            unsafe { fill(pages) }
        }
    }
}

unsafe fn fill(bytes: Range<usize>) {
    // SAFETY: as for `wipe`.
    unsafe { std::ptr::with_exposed_provenance_mut::<u8>(bytes.start).write_bytes(0, bytes.len()) };
}

/// Makes the bytes zero again.
///
/// # Safety
/// They are reserved, and nothing uses them.
pub unsafe fn wipe(bytes: Range<usize>) {
    /// So much stays in memory for the next run.
    const KEPT: usize = 64 << 20;
    let middle = (bytes.start + KEPT).next_multiple_of(GUARD_BYTES);
    let pages = middle..bytes.end / GUARD_BYTES * GUARD_BYTES;
    // SAFETY: by the caller's promise.
    unsafe {
        if pages.is_empty() {
            return fill(bytes);
        }
        fill(bytes.start..pages.start);
        fill(pages.end..bytes.end);
        give_back(pages);
    }
}
