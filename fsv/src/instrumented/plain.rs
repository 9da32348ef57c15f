//! Plain accesses, which make no events and are only checked.

use super::blame::Touch;
use super::host::enter;
use super::journal;
use super::shadow::Kind;
use super::tearing;
use crate::runtime::os::machine;
use crate::runtime::outside;

/// Comes before each read or write, which the code before `address_of_code` is about to make.
#[inline(always)]
pub fn access(address: usize, size: usize, writes: bool, address_of_code: usize) {
    if journal::note(address, size, writes, address_of_code) {
        machine::clear_scratch_registers();
    } else {
        access_slowly(address, size, writes, address_of_code);
    }
}

#[inline(never)]
extern "C" fn access_slowly(address: usize, size: usize, writes: bool, address_of_code: usize) {
    check(address, size, writes, address_of_code);
    machine::clear_scratch_registers();
}

/// Returns whether the access is one that tears.
#[inline(always)]
fn check(address: usize, size: usize, writes: bool, address_of_code: usize) -> bool {
    if size == 0 {
        return false;
    }
    let must_load = enter(
        #[inline(always)]
        |state, run| {
            run.spend(if run.is_watched() { 24 } else { 8 } + size as u64 / 4)?;
            run.loops.note(&run.scheduler, address_of_code, writes);
            super::raw::probe(
                run,
                &state.raw.private(run.scheduler.current().index()),
                address,
                writes,
            );
            if writes && size == 1 {
                run.output.note_byte_write();
            }
            let kind = if writes { Kind::Write } else { Kind::Read };
            let touch = Touch {
                bytes: address..address + size,
                kind,
                address_of_code,
                when: run.scheduler.now(),
            };
            if state.raw.keep(&touch) || !state.raw.admit(run, &touch, writes)? {
                return Ok(false);
            } else if state.raw.tears {
                return tearing::add(state, run, touch);
            }
            state.raw.add(run, &touch).map(|()| false)
        },
    );
    if must_load == Some(true) {
        tearing::load();
    }
    must_load == Some(true)
}

/// Moves bytes, as `memmove` does.
///
/// # Safety
/// As for that.
#[inline]
pub unsafe fn copy(target: *mut u8, source: *const u8, size: usize, address_of_code: usize) {
    // SAFETY: by the caller's promise.
    unsafe {
        if !journal::note(source.addr(), size, false, address_of_code)
            && check(source.addr(), size, false, address_of_code)
        {
            // What a torn read has found is in memory only until the next access.
            let found = outside(|| {
                std::slice::from_raw_parts(source.cast::<std::mem::MaybeUninit<u8>>(), size)
                    .to_vec()
            });
            access(target.addr(), size, true, address_of_code);
            target.copy_from(found.as_ptr().cast(), size);
            return outside(|| drop(found));
        }
        access(target.addr(), size, true, address_of_code);
        target.copy_from(source, size);
        machine::clear_scratch_registers();
    }
}

/// The bytes go back to the system, which may hand them to any thread next.
pub fn forget(address: usize, size: usize) {
    enter(|state, _| {
        state.raw.shadow.forget(address..address + size);
        Ok(())
    });
}
