//! Address space for a BDD manager, which aborts the process if it cannot have what it asks for.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::board::Board;
use crate::options::NODE_BYTES;

/// `oxidd` gives its thread a stack of a gigabyte, unless this variable says otherwise.
const STACK: (&str, usize) = ("OXIDD_STACK_SIZE", 1 << 30);
/// For its cache and its other thread.
const MARGIN: usize = 64 << 20;
const PAUSE: Duration = Duration::from_millis(10);
/// The thread of a manager that has been dropped takes a moment to give its stack back.
const PAUSES: usize = 100;

static MANAGERS: AtomicUsize = AtomicUsize::new(0);
static STARTING: Mutex<()> = Mutex::new(());

/// Counts as a manager that others may wait for, until it is dropped.
pub struct Claim(());

impl Drop for Claim {
    fn drop(&mut self) {
        MANAGERS.fetch_sub(1, Relaxed);
    }
}

/// Whether a manager of this many nodes would fit now.
pub fn fits(nodes: usize) -> bool {
    let stack = std::env::var(STACK.0).ok().and_then(|size| size.parse().ok()).unwrap_or(STACK.1);
    let sizes = [stack, nodes.saturating_mul(NODE_BYTES).saturating_add(MARGIN)];
    let mut blocks = [Vec::<u8>::new(), Vec::new()];
    let free =
        blocks.iter_mut().zip(sizes).all(|(block, size)| block.try_reserve_exact(size).is_ok());
    std::hint::black_box(blocks);
    free
}

/// Calls `start` once a manager of this many nodes fits, if need be after those of other checks.
pub fn claim<T>(board: &Board, nodes: usize, start: impl FnOnce() -> T) -> Option<(Claim, T)> {
    let mut pauses = 0;
    while pauses < PAUSES && !board.is_stopped() {
        let turn = STARTING.lock().unwrap_or_else(PoisonError::into_inner);
        if fits(nodes) {
            MANAGERS.fetch_add(1, Relaxed);
            return Some((Claim(()), start()));
        }
        drop(turn);
        pauses = if MANAGERS.load(Relaxed) == 0 { pauses + 1 } else { 0 };
        // glibc keeps the stack of an ended thread until another thread ends, so this one pauses.
        let pause = std::thread::Builder::new().stack_size(1 << 16);
        if let Ok(pause) = pause.spawn(|| std::thread::sleep(PAUSE)) {
            let _ = pause.join();
        }
    }
    None
}
