//! Recognises statics, and keeps the bytes that each had before anything changed it.

use super::Table;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{LazyLock, Mutex};

pub type Bytes = &'static [MaybeUninit<u8>];

static PRISTINE: LazyLock<Mutex<Table<usize, Bytes>>> = LazyLock::new(Mutex::default);

/// The program's own memory around a static of ours, found by doubling and halving steps.
static IMAGE: LazyLock<Range<usize>> = LazyLock::new(|| {
    let known = std::ptr::from_ref(&PRISTINE).addr();
    let image = image_of(known);
    let edge = |towards: fn(usize, usize) -> Option<usize>| {
        let (mut inside, mut step, mut growing) = (known, 1usize, true);
        while step > 0 {
            let next =
                towards(inside, step).filter(|&next| image.is_some() && image_of(next) == image);
            growing &= next.is_some();
            inside = next.unwrap_or(inside);
            step = if growing { step * 2 } else { step / 2 };
        }
        inside
    };
    edge(usize::checked_sub)..edge(usize::checked_add) + 1
});

#[cfg(unix)]
fn image_of(address: usize) -> Option<usize> {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` takes any address, and fills `info` when it returns other than 0.
    unsafe {
        (libc::dladdr(address as *const c_void, info.as_mut_ptr()) != 0)
            .then(|| info.assume_init().dli_fbase.addr())
    }
}

#[cfg(windows)]
fn image_of(address: usize) -> Option<usize> {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, name: *const c_void, module: *mut *mut c_void) -> i32;
    }
    const FROM_ADDRESS_WITHOUT_REFERENCE: u32 = 0x4 | 0x2;
    let mut module = std::ptr::null_mut();
    // SAFETY: with these flags the name is any address, and only `module` is written.
    let found = unsafe {
        GetModuleHandleExW(FROM_ADDRESS_WITHOUT_REFERENCE, address as *const c_void, &mut module)
    };
    (found != 0).then(|| module.addr())
}

pub fn is_static(address: usize) -> bool {
    IMAGE.contains(&address)
}

/// The declared contents of the static at `address`. Everything that is about to change them
/// outside a model calls this first.
///
/// # Safety
/// `data` is `size` bytes of that static.
pub unsafe fn pristine(address: usize, data: *const u8, size: usize) -> Bytes {
    // SAFETY: nobody changes the static before its entry exists.
    let copy = || &*Vec::leak(unsafe { std::slice::from_raw_parts(data.cast(), size) }.to_vec());
    PRISTINE.lock().unwrap().entry(address).or_insert_with(copy)
}
