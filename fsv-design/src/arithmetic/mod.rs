//! Exact linear arithmetic over the integers. It knows nothing of designs.

pub mod linear;
pub mod number;
mod omega;
mod simplex;
pub mod solver;
mod theory;

#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The effort ran out, or the check was stopped.
#[derive(Debug)]
pub struct Spent;

/// The work that solvers may still do. Counting it, and not seconds, keeps checks repeatable.
#[derive(Clone)]
pub struct Effort {
    pub left: Rc<Cell<i64>>,
    pub stop: Arc<AtomicBool>,
}

impl Effort {
    pub fn spend(&self, work: usize) {
        self.left.update(|left| left - work as i64);
    }

    pub fn check(&self) -> Result<(), Spent> {
        if self.left.get() <= 0 || self.stop.load(Relaxed) { Err(Spent) } else { Ok(()) }
    }
}
