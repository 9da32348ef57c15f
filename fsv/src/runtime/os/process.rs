//! Copies of this process, and words of memory that they share with it.

use std::io::{self, Write};
use std::sync::atomic::AtomicU64;

/// It is killed when this is dropped, or when the thread that made it ends.
pub struct Child(libc::pid_t);

/// Runs `work` in a copy of this process. Only the calling thread is copied, so a lock that another
/// holds stays locked there, and the caller must be able to do without the work.
pub fn fork(work: impl FnOnce()) -> io::Result<Child> {
    let mut streams = (io::stdout().lock(), io::stderr().lock());
    streams.0.flush()?;
    // SAFETY: the C library makes its allocator fit for use in the copy.
    let child = unsafe { libc::fork() };
    drop(streams);
    match child {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            // SAFETY: it only sets a property of this process.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            // SAFETY: it has no precondition. What runs at exit is the original's business.
            unsafe { libc::_exit(0) }
        }
        _ => Ok(Child(child)),
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // SAFETY: the number stays this child's until it has been waited for.
        unsafe {
            libc::kill(self.0, libc::SIGKILL);
            libc::waitpid(self.0, std::ptr::null_mut(), 0);
        }
    }
}

/// Zeros, which cost nothing until they are used.
pub struct SharedWords(*mut libc::c_void, usize);

impl SharedWords {
    pub fn new(count: usize) -> Self {
        let (rights, flags) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
        );
        // SAFETY: it makes a new mapping.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), 8 * count, rights, flags, -1, 0) };
        assert!(start != libc::MAP_FAILED, "there is no memory to share between workers");
        Self(start, count)
    }
}

impl std::ops::Deref for SharedWords {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the mapping has that many words, and every process uses them as atomics.
        unsafe { std::slice::from_raw_parts(self.0.cast(), self.1) }
    }
}

impl Drop for SharedWords {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the mapping any more.
        unsafe { libc::munmap(self.0, 8 * self.1) };
    }
}
