//! What the process holds of the system's and of the C library's. A copy of a run cannot bring these back.

/// Equal if nothing has been taken or given back, as far as a sum can tell.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Resources {
    /// The lowest file descriptor that is free, the pages that are mapped, and the bytes that `malloc` has given out.
    counts: [usize; 3],
}

impl Resources {
    /// `None` on a system that does not tell.
    pub fn now() -> Option<Self> {
        cfg_select! {
            all(target_os = "linux", target_env = "gnu") => {
                use std::os::fd::AsRawFd;
                let mut file = std::fs::File::open("/proc/self/statm").ok()?;
                let sizes = std::io::read_to_string(&mut file).ok()?;
                let pages = sizes.split(' ').next()?.parse().ok()?;
                drop(sizes);
                Some(Self { counts: [file.as_raw_fd() as usize, pages, allocated()] })
            }
            _ => None,
        }
    }

    /// These, changed as from `before` to `after`.
    pub fn moved(self, before: Self, after: Self) -> Self {
        let count = |it: usize| {
            self.counts[it].wrapping_add(after.counts[it].wrapping_sub(before.counts[it]))
        };
        Self { counts: std::array::from_fn(count) }
    }
}

/// glibc counts the blocks in a thread's cache as given out, so the cache is filled first.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn allocated() -> usize {
    const MOST_OF_A_SIZE: usize = 16;
    // SAFETY: each block is freed once, and none is used.
    unsafe {
        for size in (24..=1032).step_by(16) {
            let blocks = [(); MOST_OF_A_SIZE].map(|()| std::hint::black_box(libc::malloc(size)));
            blocks.into_iter().for_each(|block| libc::free(block));
        }
        let info = libc::mallinfo();
        info.uordblks.wrapping_add(info.hblkhd) as usize
    }
}
