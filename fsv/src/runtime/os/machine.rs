//! What Rust alone cannot do: use memory whatever it holds, and save registers.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr::with_exposed_provenance;

pub const WORD: usize = size_of::<usize>();

/// Whether `call_aside` really switches stacks. If not, no thread's state can be compared.
pub const CAN_SWITCH: bool = cfg!(all(unix, any(target_arch = "x86_64", target_arch = "aarch64")));

/// The word at `address`, as the processor sees it. It may be padding, be borrowed by the model, or
/// be changing on another OS thread; to Rust, this only makes up a number.
///
/// # Safety
/// The address is aligned and mapped.
#[inline(always)]
pub unsafe fn peek(address: usize) -> usize {
    let word: usize;
    // SAFETY: the load cannot fault, by the caller's promise, and nothing else is done.
    unsafe {
        cfg_select! {
            target_arch = "x86_64" => {
                std::arch::asm!("mov {}, [{}]", lateout(reg) word, in(reg) address,
                    options(nostack, readonly, preserves_flags));
            }
            any(target_arch = "aarch64", target_arch = "arm") => {
                std::arch::asm!("ldr {}, [{}]", lateout(reg) word, in(reg) address,
                    options(nostack, readonly, preserves_flags));
            }
            _ => {
                let place = with_exposed_provenance::<std::mem::MaybeUninit<usize>>(address);
                std::arch::asm!("/* {} */", inout(reg) place.read_volatile() => word,
                    options(nostack, nomem, preserves_flags));
            }
        }
    }
    word
}

/// # Safety
/// The address is aligned, and its word is the caller's to change.
pub unsafe fn poke(address: usize, word: usize) {
    // SAFETY: by the caller's promise.
    unsafe { std::ptr::with_exposed_provenance_mut::<usize>(address).write_volatile(word) };
}

/// Each aligned word that overlaps `bytes`, with its address. Bytes outside the range are zero.
///
/// # Safety
/// The bytes stay mapped while the iterator is used.
#[inline]
pub unsafe fn words(bytes: Range<usize>) -> impl Iterator<Item = (usize, usize)> {
    let Range { start, end } = bytes;
    (start / WORD..end.div_ceil(WORD)).map(
        #[inline(always)]
        move |index| {
            let address = index * WORD;
            // SAFETY: the word shares a page with a byte of the range.
            let word = unsafe { peek(address) };
            if address >= start && address + WORD <= end {
                return (address, word);
            }
            (address, trim(word, address, start..end))
        },
    )
}

#[cold]
fn trim(word: usize, address: usize, kept: Range<usize>) -> usize {
    let bytes = word.to_ne_bytes();
    let byte = |offset| if kept.contains(&(address + offset)) { bytes[offset] } else { 0 };
    usize::from_ne_bytes(std::array::from_fn(byte))
}

/// As `words`, for a range of whole words, and without their addresses.
///
/// # Safety
/// The range is aligned, and stays mapped while the iterator is used.
#[inline]
pub unsafe fn whole_words(bytes: Range<usize>) -> impl ExactSizeIterator<Item = usize> {
    // SAFETY: by the caller's promise.
    (bytes.start / WORD..bytes.end / WORD).map(|index| unsafe { peek(index * WORD) })
}

unsafe extern "C" {
    fn memcmp(a: *const c_void, b: *const c_void, bytes: usize) -> c_int;
    fn memcpy(to: *mut c_void, from: *const c_void, bytes: usize) -> *mut c_void;
}

/// The same function, which the compiler no longer knows. To it that is foreign code like that of `peek`, and makes no
/// claim about the bytes that it reads.
#[inline(always)]
fn disguised<F: Copy>(function: F) -> F {
    const { assert!(size_of::<F>() == WORD) };
    // SAFETY: it is a function pointer, and comes back unchanged.
    unsafe {
        let mut pointer = std::mem::transmute_copy::<F, *const ()>(&function);
        std::arch::asm!("/* {} */", inout(reg) pointer, options(nostack, preserves_flags));
        std::mem::transmute_copy(&pointer)
    }
}

/// Whether the memory at `address` has these words, as `peek` would see them.
///
/// # Safety
/// That many words are mapped there.
pub unsafe fn holds(address: usize, words: &[usize]) -> bool {
    let compare = disguised(memcmp as unsafe extern "C" fn(_, _, _) -> _);
    // SAFETY: by the caller's promise.
    unsafe {
        compare(with_exposed_provenance(address), words.as_ptr().cast(), size_of_val(words)) == 0
    }
}

/// Puts `whole_words` in the place of what `copy` holds.
///
/// # Safety
/// The range is aligned and mapped.
#[inline]
pub unsafe fn copy_words(bytes: Range<usize>, copy: &mut Vec<usize>) {
    copy.clear();
    copy.reserve(bytes.len() / WORD);
    let fill = disguised(memcpy as unsafe extern "C" fn(_, _, _) -> _);
    // SAFETY: there is room for the words, and to Rust, foreign code has made them up.
    unsafe {
        fill(copy.as_mut_ptr().cast(), with_exposed_provenance(bytes.start), bytes.len());
        copy.set_len(bytes.len() / WORD);
    }
}

/// Runs `f` on the stack that ends at `top`, so that it leaves nothing on the caller's. Its
/// argument is the lowest address of the caller's stack, from where on that stack holds all that
/// the caller knows, registers included.
///
/// # Safety
/// Below `top`, which is aligned to 16 bytes, is a stack that nothing else uses.
#[inline(always)]
pub unsafe fn call_aside(top: usize, mut f: &mut dyn FnMut(usize)) {
    extern "C-unwind" fn call(f: *mut (), bottom: usize) {
        // SAFETY: it is the reference below, which outlives this call.
        unsafe { (*f.cast::<&mut dyn FnMut(usize)>())(bottom) }
    }
    // SAFETY: by the caller's promise.
    unsafe { switch((&raw mut f).cast(), call, top) }
}

/// The frame of the caller, which keeps a frame pointer.
#[cfg(all(feature = "instrumented", target_arch = "x86_64"))]
#[inline(always)]
pub fn current_frame() -> usize {
    let frame;
    // SAFETY: it only copies a register.
    unsafe {
        std::arch::asm!("mov {}, rbp", out(reg) frame, options(nomem, nostack, preserves_flags))
    };
    frame
}

/// Compilers push these as padding, and what fsv has left in them would hide that a state repeats.
#[cfg(all(feature = "instrumented", target_arch = "x86_64"))]
#[inline(always)]
pub fn clear_scratch_registers() {
    // SAFETY: it only changes what a call may.
    unsafe {
        std::arch::asm!(
            ".irp name, eax, ecx, edx, esi, edi, r8d, r9d, r10d, r11d",
            "xor \\name, \\name",
            ".endr",
            clobber_abi("C"),
            options(nomem, nostack)
        );
    }
}

/// A switch of coroutines leaves the last one's values in these, and the next call would save them on its stack.
#[inline(always)]
pub fn clear_saved_registers() {
    macro_rules! clear {
        ($($name:tt)*) => {
            // SAFETY: it does nothing but have the compiler put zeros there.
            unsafe { std::arch::asm!("", $(inout($name) 0usize => _,)* options(nomem, nostack, preserves_flags)) }
        };
    }
    cfg_select! {
        target_arch = "x86_64" => clear!("rax" "r12" "r13" "r14" "r15"),
        target_arch = "aarch64" => clear!("x20" "x21" "x22" "x23" "x24" "x25" "x26" "x27" "x28"),
        _ => clear!(),
    }
}

/// The frame of `call_aside`, given the address that it passed on.
pub fn frame_above(bottom: usize) -> usize {
    bottom + if cfg!(target_arch = "aarch64") { 144 } else { 40 }
}

pub const MAX_FRAMES: usize = 64;

/// The return addresses of the frames from `frame` up, as far as they are on this stack.
///
/// # Safety
/// The stack is mapped from `frame` on.
pub unsafe fn return_addresses(frame: usize, stack: Range<usize>) -> impl Iterator<Item = usize> {
    let fits = move |frame: &usize| {
        frame.is_multiple_of(WORD) && (stack.start..stack.end - WORD).contains(frame)
    };
    // SAFETY: each frame is aligned, and further up the stack than the one before.
    unsafe {
        let frames = std::iter::successors(Some(frame).filter(&fits), move |&frame| {
            Some(peek(frame)).filter(|next| *next > frame && fits(next))
        });
        frames.take(MAX_FRAMES).map(|frame| peek(frame + WORD))
    }
}

type Call = extern "C-unwind" fn(*mut (), usize);

cfg_select! {
    all(unix, target_arch = "x86_64") => {
        /// Scratch registers are cleared on the way back, since compilers push them as padding.
        #[unsafe(naked)]
        unsafe extern "C-unwind" fn switch(data: *mut (), call: Call, top: usize) {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "push rbp",
                ".cfi_def_cfa_offset 16",
                ".cfi_offset rbp, -16",
                "mov rbp, rsp",
                ".cfi_def_cfa_register rbp",
                "push rbx", "push r12", "push r13", "push r14", "push r15",
                ".cfi_offset rbx, -24", ".cfi_offset r12, -32", ".cfi_offset r13, -40",
                ".cfi_offset r14, -48", ".cfi_offset r15, -56",
                "mov rax, rsi",
                "mov rsi, rsp",
                "mov rsp, rdx",
                "call rax",
                "lea rsp, [rbp - 40]",
                ".irp name, eax, ecx, edx, esi, edi, r8d, r9d, r10d, r11d",
                "xor \\name, \\name",
                ".endr",
                ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
                "xorps xmm\\number, xmm\\number",
                ".endr",
                "pop r15", "pop r14", "pop r13", "pop r12", "pop rbx", "pop rbp",
                ".cfi_def_cfa rsp, 8",
                "ret",
                ".cfi_endproc",
            )
        }
    }
    all(unix, target_arch = "aarch64") => {
        #[unsafe(naked)]
        unsafe extern "C-unwind" fn switch(data: *mut (), call: Call, top: usize) {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "stp x29, x30, [sp, #-16]!",
                "mov x29, sp",
                ".cfi_def_cfa x29, 16", ".cfi_offset x30, -8", ".cfi_offset x29, -16",
                "stp x19, x20, [sp, #-16]!", "stp x21, x22, [sp, #-16]!",
                "stp x23, x24, [sp, #-16]!", "stp x25, x26, [sp, #-16]!",
                "stp x27, x28, [sp, #-16]!", "stp d8, d9, [sp, #-16]!",
                "stp d10, d11, [sp, #-16]!", "stp d12, d13, [sp, #-16]!",
                "stp d14, d15, [sp, #-16]!",
                "mov x9, x1",
                "mov x1, sp",
                "mov sp, x2",
                "blr x9",
                "sub sp, x29, #144",
                "ldp d14, d15, [sp], #16", "ldp d12, d13, [sp], #16",
                "ldp d10, d11, [sp], #16", "ldp d8, d9, [sp], #16",
                "ldp x27, x28, [sp], #16", "ldp x25, x26, [sp], #16",
                "ldp x23, x24, [sp], #16", "ldp x21, x22, [sp], #16",
                "ldp x19, x20, [sp], #16", "ldp x29, x30, [sp], #16",
                "ret",
                ".cfi_endproc",
            )
        }
    }
    _ => {
        unsafe fn switch(data: *mut (), call: Call, _top: usize) {
            call(data, 0);
        }
    }
}

/// `template` with another address and provenance, and its own length or vtable.
#[inline]
pub fn retarget<T: ?Sized>(mut template: *mut T, address: *mut u8) -> *mut T {
    let slot = (&raw mut template).cast::<*mut u8>();
    // SAFETY: a pointer is at least one word, and the assertion confirms that this is its address.
    unsafe {
        assert_eq!(slot.read().addr(), template.addr(), "a wide pointer starts with its address");
        slot.write(address);
    }
    template
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_leave_out_the_bytes_around_a_range() {
        let memory = [usize::MAX; 3];
        let start = memory.as_ptr().expose_provenance();
        // SAFETY: the range is within `memory`.
        let seen: Vec<_> = unsafe { words(start + WORD - 1..start + 2 * WORD + 2) }.collect();
        let ones: Vec<_> = seen.iter().map(|(_, word)| word.count_ones()).collect();
        assert_eq!(ones, [8, usize::BITS, 16]);
    }

    #[test]
    fn a_call_aside_runs_on_the_other_stack() {
        let mut stack = vec![0u128; 4096];
        let range = stack.as_mut_ptr_range();
        let (range, mut seen) = (range.start.expose_provenance()..range.end.addr(), (0, 0));
        // SAFETY: the vector is aligned, and used for nothing else.
        unsafe { call_aside(range.end, &mut |bottom| seen = (bottom, (&raw const bottom).addr())) };
        assert_eq!(range.contains(&seen.1), CAN_SWITCH);
        assert!(seen.0 < (&raw const seen).addr() && !range.contains(&seen.0));
    }
}
