//! The linker puts these in place of libc's functions. Outside a model each calls the real one.

use fsv::instrumented::{forget, system, traces};
use libc::{c_char, c_int, c_long, c_uint, c_void, clockid_t, timespec};
use std::ffi::CStr;
use std::slice;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

/// Defines `__wrap_name`, which gives what its body does, or calls `__real_name` if that is `None`.
/// `cargo fsv` reads the names from this file: each is at the start of a line, after `wrap!(`.
macro_rules! wrap {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block) => {
        #[unsafe(export_name = concat!("__wrap_", stringify!($name)))]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            unsafe extern "C" {
                #[link_name = concat!("__real_", stringify!($name))]
                fn real($($argument: $type),*) -> $result;
            }
            // SAFETY: the caller has made the promises that libc asks for, and a body needs no others.
            #[allow(unused_unsafe, clippy::redundant_closure_call)]
            unsafe { (|| -> Option<$result> { $body })().unwrap_or_else(|| real($($argument),*)) }
        }
    };
    ($name:ident: $check:ident($does:literal)) => {
        wrap!($name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
            system::$check($does);
            None
        });
    };
}

wrap!(pthread_create: give_up("starts a thread of the operating system"));
wrap!(fork: give_up("starts a process"));
wrap!(posix_spawn: give_up("starts a process"));
wrap!(posix_spawnp: give_up("starts a process"));
wrap!(socket: give_up("opens a socket"));
wrap!(socketpair: give_up("opens a socket"));
wrap!(pipe: give_up("opens a pipe"));
wrap!(pipe2: give_up("opens a pipe"));
wrap!(eventfd: give_up("opens an event counter of the operating system"));
wrap!(epoll_create1: give_up("waits for events of the operating system"));
wrap!(pthread_mutex_lock: give_up_unless_alone("takes a lock of the C library"));
wrap!(pthread_rwlock_rdlock: give_up_unless_alone("takes a lock of the C library"));
wrap!(pthread_rwlock_wrlock: give_up_unless_alone("takes a lock of the C library"));
wrap!(pthread_getspecific: give_up_unless_alone("uses a thread-local of the C library"));
wrap!(sem_wait: give_up_unless_alone("waits for a semaphore of the C library"));

/// Where the model's clock starts on one of the system's. `None` for those that count work.
fn origin(clock: clockid_t) -> Option<Duration> {
    static TODAY: LazyLock<Duration> = LazyLock::new(|| {
        let now = system::outside(|| SystemTime::UNIX_EPOCH.elapsed());
        Duration::from_secs(now.unwrap_or_default().as_secs())
    });
    match clock {
        _ if !system::in_model() => None,
        libc::CLOCK_PROCESS_CPUTIME_ID | libc::CLOCK_THREAD_CPUTIME_ID => None,
        libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE | libc::CLOCK_TAI => Some(*TODAY),
        _ => Some(system::monotonic_origin()),
    }
}

fn duration(time: &timespec) -> Duration {
    Duration::new(time.tv_sec.max(0) as u64, time.tv_nsec as u32)
}

fn time_until(clock: clockid_t, deadline: &timespec) -> Option<Duration> {
    Some(duration(deadline).saturating_sub(origin(clock)? + system::waited()))
}

wrap!(clock_gettime(clock: clockid_t, time: *mut timespec) -> c_int {
    let now = origin(clock)? + system::now()?;
    time.write(timespec { tv_sec: now.as_secs() as i64, tv_nsec: now.subsec_nanos().into() });
    Some(0)
});

wrap!(nanosleep(time: *const timespec, left: *mut timespec) -> c_int {
    system::sleep(duration(time.as_ref()?)).map(|()| 0)
});

wrap!(clock_nanosleep(clock: clockid_t, flags: c_int, time: *const timespec, left: *mut timespec) -> c_int {
    let time = time.as_ref()?;
    let is_deadline = flags & libc::TIMER_ABSTIME != 0;
    system::sleep(if is_deadline { time_until(clock, time)? } else { duration(time) }).map(|()| 0)
});

wrap!(usleep(time: c_uint) -> c_int { system::sleep(Duration::from_micros(time.into())).map(|()| 0) });
wrap!(sleep(time: c_uint) -> c_uint { system::sleep(Duration::from_secs(time.into())).map(|()| 0) });
wrap!(abort() -> () { system::abort(); None });
wrap!(sched_yield() -> c_int { system::yield_now().map(|()| 0) });

wrap!(getrandom(bytes: *mut c_void, size: usize, flags: c_uint) -> isize {
    // Callers ask for no bytes to see whether the function is there.
    let bytes = if size == 0 { &mut [] } else { slice::from_raw_parts_mut(bytes.cast(), size) };
    system::fill_randomly(bytes).map(|()| size as isize)
});

wrap!(dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void {
    (CStr::from_ptr(name) == c"getrandom").then_some(getrandom as *mut c_void)
});

/// # Safety
/// As for the system call.
unsafe fn futex(
    address: usize,
    command: c_int,
    value: u32,
    time: *const timespec,
    bits: u32,
) -> Option<c_long> {
    let is_real_time = command & libc::FUTEX_CLOCK_REALTIME != 0;
    let clock = if is_real_time { libc::CLOCK_REALTIME } else { libc::CLOCK_MONOTONIC };
    // SAFETY: by the caller's promise.
    let outcome = unsafe {
        match command & libc::FUTEX_CMD_MASK {
            libc::FUTEX_WAIT => system::futex_wait(address, value, !0, time.as_ref().map(duration)),
            libc::FUTEX_WAIT_BITSET => system::futex_wait(
                address,
                value,
                bits,
                time.as_ref().and_then(|it| time_until(clock, it)),
            ),
            libc::FUTEX_WAKE => return system::futex_wake(address, value, !0).map(c_long::from),
            libc::FUTEX_WAKE_BITSET => {
                return system::futex_wake(address, value, bits).map(c_long::from);
            }
            _ => {
                system::give_up("requeues a futex, or uses one with priorities");
                None
            }
        }
    };
    let Err(error) = outcome? else {
        return Some(0);
    };
    // SAFETY: that is this thread's error number.
    unsafe { libc::__errno_location().write(error) };
    Some(-1)
}

wrap!(syscall(number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long {
    match number {
        _ if !system::in_model() => None,
        libc::SYS_futex => futex(a, b as c_int, c as u32, d as *const timespec, f as u32),
        libc::SYS_getrandom => Some(getrandom(a as *mut c_void, b, c as c_uint) as c_long),
        libc::SYS_clock_gettime => Some(clock_gettime(a as clockid_t, b as *mut timespec).into()),
        libc::SYS_membarrier => {
            system::give_up("orders other threads' accesses with `membarrier`");
            None
        }
        _ => None,
    }
});

wrap!(open64(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    if flags & libc::O_CREAT != 0 {
        traces::note_creation(CStr::from_ptr(path));
    }
    None
});

wrap!(mkdir(path: *const c_char, mode: c_uint) -> c_int { traces::note_creation(CStr::from_ptr(path)); None });
wrap!(chdir(path: *const c_char) -> c_int { traces::note_directory(); None });
wrap!(unsetenv(name: *const c_char) -> c_int { traces::note_variable(CStr::from_ptr(name)); None });

wrap!(setenv(name: *const c_char, value: *const c_char, replaces: c_int) -> c_int {
    traces::note_variable(CStr::from_ptr(name));
    None
});

wrap!(read(file: c_int, bytes: *mut u8, size: usize) -> isize {
    system::note_buffer(bytes.addr(), size, true);
    None
});

wrap!(write(file: c_int, bytes: *const u8, size: usize) -> isize {
    system::note_buffer(bytes.addr(), size, false);
    let is_printed = size > 0 && matches!(file, libc::STDOUT_FILENO | libc::STDERR_FILENO);
    is_printed.then(|| system::print(slice::from_raw_parts(bytes, size)))?.map(|()| size as isize)
});

wrap!(writev(file: c_int, pieces: *const libc::iovec, count: c_int) -> isize {
    let is_printed = count > 0 && matches!(file, libc::STDOUT_FILENO | libc::STDERR_FILENO);
    let pieces = (is_printed && system::in_model()).then(|| slice::from_raw_parts(pieces, count as usize))?;
    Some(pieces.iter().map(|piece| write(file, piece.iov_base.cast(), piece.iov_len)).sum())
});

wrap!(free(block: *mut c_void) -> () {
    if system::in_model() {
        forget(block.addr(), libc::malloc_usable_size(block));
    }
    None
});

wrap!(realloc(block: *mut c_void, size: usize) -> *mut c_void {
    if system::in_model() {
        forget(block.addr(), libc::malloc_usable_size(block));
    }
    None
});

wrap!(munmap(pages: *mut c_void, size: usize) -> c_int {
    forget(pages.addr(), size);
    None
});
