//! The table in Rust. Each lookup says through `at` where it is; in production that does nothing.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

#[derive(Clone, Copy, Debug)]
pub enum At {
    Check,
    Lock,
    Recheck,
    Begin,
    Finish,
    Clear,
    Unlock,
    Read,
    Done,
}

pub type Lookup = fn(&Table, &dyn Fn(At)) -> u32;

#[derive(Default)]
pub struct Table {
    pub built: AtomicBool,
    pub lock: Mutex<()>,
    /// Zero while it is being rebuilt.
    pub entry: AtomicU32,
    pub modifying: AtomicBool,
}

impl Table {
    pub fn reinit(&self) {
        self.built.store(false, SeqCst);
    }

    fn build_if_needed(&self, at: &dyn Fn(At)) {
        at(At::Recheck);
        if !self.built.load(SeqCst) {
            at(At::Begin);
            self.modifying.store(true, SeqCst);
            self.entry.store(0, SeqCst);
            at(At::Finish);
            self.entry.store(42, SeqCst);
            self.modifying.store(false, SeqCst);
            at(At::Clear);
            self.built.store(true, SeqCst);
        }
    }

    fn prepare(&self, at: &dyn Fn(At)) {
        at(At::Lock);
        let _guard = self.lock.lock().unwrap();
        self.build_if_needed(at);
        at(At::Unlock);
    }

    /// The first design: no lock once the table is built.
    pub fn lookup_double_checked(&self, at: &dyn Fn(At)) -> u32 {
        at(At::Check);
        if !self.built.load(SeqCst) {
            self.prepare(at);
        }
        at(At::Read);
        self.entry.load(SeqCst)
    }

    /// A wrong reading of the fix: it always locks, but lets go before it reads.
    pub fn lookup_hasty(&self, at: &dyn Fn(At)) -> u32 {
        self.prepare(at);
        at(At::Read);
        self.entry.load(SeqCst)
    }

    /// The fixed design.
    pub fn lookup(&self, at: &dyn Fn(At)) -> u32 {
        at(At::Lock);
        let _guard = self.lock.lock().unwrap();
        self.build_if_needed(at);
        at(At::Read);
        let entry = self.entry.load(SeqCst);
        at(At::Unlock);
        entry
    }
}
