//! Epoch reclamation: garbage is freed two epochs after its stamp.
//! The stamp is read after the fence.
//! expect: pass

use fsv::sync::atomic::{AtomicPtr, AtomicU32, Ordering::*, fence};

const THREADS: usize = 2;
const IDLE: u32 = u32::MAX;

struct Epochs {
    now: AtomicU32,
    pins: [AtomicU32; THREADS],
}

impl Epochs {
    fn new() -> Self {
        Epochs {
            now: AtomicU32::new(0),
            pins: [IDLE; THREADS].map(AtomicU32::new),
        }
    }

    fn pinned<R>(&self, thread: usize, work: impl FnOnce() -> R) -> R {
        self.pins[thread].store(self.now.load(Relaxed), Relaxed);
        fence(SeqCst);
        let result = work();
        self.pins[thread].store(IDLE, Release);
        result
    }

    /// Returns the latest epoch that this call knows of.
    fn advance(&self) -> u32 {
        let now = self.now.load(Relaxed);
        fence(SeqCst);
        if self
            .pins
            .iter()
            .any(|pin| ![IDLE, now].contains(&pin.load(Acquire)))
        {
            return now;
        }
        self.now.fetch_max(now + 1, AcqRel).max(now + 1)
    }
}

pub fn main() {
    fsv::model(|| {
        let epochs = Epochs::new();
        let shared = AtomicPtr::new(Box::into_raw(Box::new(AtomicU32::new(7))));
        let (_kept, ()) = fsv::threads! {
            remover: || {
                let (node, stamp) = epochs.pinned(0, || {
                    let node = shared.swap(std::ptr::null_mut(), AcqRel);
                    fence(SeqCst);
                    let stamp = epochs.now.load(Relaxed);
                    (node, stamp)
                });
                epochs.advance();
                let expired = epochs.advance() >= stamp + 2;
                let node = unsafe { Box::from_raw(node) };
                (!expired).then_some(node)
            },
            reader: || {
                epochs.advance();
                epochs.pinned(1, || {
                    if let Some(node) = unsafe { shared.load(Acquire).as_ref() } {
                        assert_eq!(node.load(Relaxed), 7);
                    }
                })
            },
        };
    });
}
