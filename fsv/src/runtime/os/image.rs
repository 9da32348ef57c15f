//! The program's own memory: its statics, what they held at the start, and its thread-locals.

pub use platform::{at_start, stack_top, statics, thread_locals};

#[cfg(target_os = "linux")]
mod platform {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::ffi::{c_int, c_void};
    use std::ops::Range;
    use std::sync::OnceLock;

    #[derive(Default)]
    struct Segments {
        /// The writable statics, and the part of them that does not begin as zeros.
        statics: Range<usize>,
        initialised: Range<usize>,
        thread_locals: Range<usize>,
    }

    /// Those of the file that fsv is linked into. Unlike `dladdr`, this works when that is static.
    fn segments() -> Segments {
        unsafe extern "C" fn visit(
            info: *mut libc::dl_phdr_info,
            _size: usize,
            found: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader passes a description with that many headers, and our own pointer.
            let (info, headers, found) = unsafe {
                let headers =
                    std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
                (&*info, headers, &mut *found.cast::<Segments>())
            };
            let start = |offset| (info.dlpi_addr as usize).wrapping_add(offset as usize);
            let of_type = |kind| headers.iter().filter(move |header| header.p_type == kind);
            let ours = of_type(libc::PT_LOAD).find(|header| {
                (&raw const START).addr().wrapping_sub(start(header.p_vaddr)) < header.p_memsz as _
            });
            let Some(data) = ours else {
                return 0;
            };
            let fixed = of_type(libc::PT_GNU_RELRO).map(|it| start(it.p_vaddr + it.p_memsz));
            let first = fixed.fold(start(data.p_vaddr), usize::max);
            found.statics = first..start(data.p_vaddr + data.p_memsz);
            found.initialised = first..start(data.p_vaddr + data.p_filesz).max(first);
            let locals = info.dlpi_tls_data.expose_provenance();
            let size = of_type(libc::PT_TLS).find(|_| locals != 0).map_or(0, |it| it.p_memsz);
            found.thread_locals = locals..locals + size as usize;
            1
        }
        let mut found = Segments::default();
        // SAFETY: `visit` takes the pointer for what it is.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
        found
    }

    struct Start {
        statics: Range<usize>,
        /// The first words of the statics. The rest were zero.
        words: &'static [usize],
    }

    static START: OnceLock<Start> = OnceLock::new();

    #[used]
    #[unsafe(link_section = ".init_array")]
    static BEFORE_MAIN: extern "C" fn() = {
        extern "C" fn take_copy() {
            start();
        }
        take_copy
    };

    fn start() -> &'static Start {
        START.get_or_init(|| {
            let Segments { statics, initialised, .. } = segments();
            let layout = Layout::array::<usize>(initialised.len() + 2).expect("statics fit");
            // SAFETY: the layout is not empty, and has room for a word for each byte. The program's
            // own allocator may not be ready before `main`.
            let words = unsafe {
                let copy = System.alloc(layout).cast::<usize>();
                assert!(!copy.is_null(), "there is no memory for a copy of the statics");
                let words = super::super::machine::words(initialised).enumerate();
                let count = words.map(|(index, (_, word))| copy.add(index).write(word)).count();
                std::slice::from_raw_parts(copy, count)
            };
            Start { statics, words }
        })
    }

    pub fn statics() -> Range<usize> {
        start().statics.clone()
    }

    /// The byte of a static as it was before `main`, where that is known.
    pub fn at_start(address: usize) -> Option<u8> {
        const WORD: usize = size_of::<usize>();
        let index = address / WORD - start().statics.start / WORD;
        Some(start().words.get(index).map_or(0, |word| word.to_ne_bytes()[address % WORD]))
    }

    /// Those of the calling OS thread.
    pub fn thread_locals() -> Range<usize> {
        segments().thread_locals
    }

    /// The end of the calling OS thread's frames. Its thread-locals may lie above them.
    pub fn stack_top() -> usize {
        // SAFETY: the attributes are read only once they are filled in, and are destroyed after.
        let stack = unsafe {
            let (mut attributes, mut start, mut size) = std::mem::zeroed();
            if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) != 0 {
                return 0;
            }
            libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
            start.expose_provenance()..start.addr() + size
        };
        Some(thread_locals().start).filter(|it| stack.contains(it)).unwrap_or(stack.end)
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::ffi::c_void;
    use std::ops::Range;
    use std::sync::LazyLock;

    /// The whole file around a static of ours, found by doubling and halving steps.
    static IMAGE: LazyLock<Range<usize>> = LazyLock::new(|| {
        let known = (&raw const IMAGE).addr();
        let image = image_of(known);
        let edge = |towards: fn(usize, usize) -> Option<usize>| {
            let (mut inside, mut step, mut growing) = (known, 1usize, true);
            while step > 0 {
                let next = towards(inside, step)
                    .filter(|&next| image.is_some() && image_of(next) == image);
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
        let mut info = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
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
            fn GetModuleHandleExW(flags: u32, name: *const c_void, module: *mut *mut c_void)
            -> i32;
        }
        const FROM_ADDRESS_WITHOUT_REFERENCE: u32 = 0x4 | 0x2;
        let mut module = std::ptr::null_mut();
        // SAFETY: with these flags the name is any address, and only `module` is written.
        let found = unsafe {
            GetModuleHandleExW(FROM_ADDRESS_WITHOUT_REFERENCE, address as _, &mut module)
        };
        (found != 0).then(|| module.addr())
    }

    pub fn statics() -> Range<usize> {
        IMAGE.clone()
    }

    pub fn at_start(_address: usize) -> Option<u8> {
        None
    }

    pub fn thread_locals() -> Range<usize> {
        0..0
    }

    pub fn stack_top() -> usize {
        0
    }
}

/// Whether every byte of [`statics`] can be read, and no code or constant is among them.
pub const IS_EXACT: bool = cfg!(target_os = "linux");

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

    #[test]
    fn statics_are_known_as_they_were_declared() {
        static SEVEN: AtomicU8 = AtomicU8::new(7);
        static ZERO: AtomicU8 = AtomicU8::new(0);
        for (value, declared) in [(&SEVEN, 7), (&ZERO, 0)] {
            value.store(9, Relaxed);
            assert!(statics().contains(&value.as_ptr().addr()));
            assert_eq!(at_start(value.as_ptr().addr()), Some(declared));
        }
    }

    #[test]
    fn thread_locals_are_found() {
        thread_local!(static LOCAL: std::cell::Cell<u8> = const { std::cell::Cell::new(1) });
        assert!(thread_locals().contains(&LOCAL.with(|local| local.as_ptr().addr())));
    }
}
