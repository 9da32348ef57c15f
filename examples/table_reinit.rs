//! A table that is filled on first use, and that another thread can reset. The double check in
//! `lookup` fails even under sequential consistency, so no ordering can save it.

mod support;

use fsv::model::{Builder, Kind};
use fsv::sync::Mutex;
use fsv::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

struct Table {
    needs_init: AtomicBool,
    lock: Mutex<()>,
    entry: AtomicU32,
}

impl Table {
    /// The caller holds the lock.
    fn fill_if_needed(&self) {
        if self.needs_init.load(SeqCst) {
            self.entry.store(7, SeqCst);
            self.needs_init.store(false, SeqCst);
        }
    }

    fn lookup_broken(&self) -> u32 {
        if self.needs_init.load(SeqCst) {
            let _guard = self.lock.lock().unwrap();
            self.fill_if_needed();
        }
        self.entry.load(SeqCst)
    }

    /// A flag that can go back up must stay locked for as long as it is relied on.
    fn lookup_fixed(&self) -> u32 {
        let _guard = self.lock.lock().unwrap();
        self.fill_if_needed();
        self.entry.load(SeqCst)
    }

    fn reinit(&self) {
        let _guard = self.lock.lock().unwrap();
        self.needs_init.store(true, SeqCst);
        self.entry.store(0, SeqCst);
    }
}

fn lookup_during_reinit(lookup: fn(&Table) -> u32) {
    let table = Table {
        needs_init: AtomicBool::new(true),
        lock: Mutex::new(()),
        entry: AtomicU32::new(0),
    };
    fsv::threads! {
        reader: || assert_eq!(lookup(&table), 7),
        resetter: || table.reinit(),
    };
}

#[cfg_attr(test, test)]
fn main() {
    let (weak, mut sc) = (Builder::new(), Builder::new());
    sc.set("memory", "sc");
    let broken = || lookup_during_reinit(Table::lookup_broken);
    let fixed = || lookup_during_reinit(Table::lookup_fixed);
    support::fails("A double check", &sc, Kind::Panic, broken);
    support::passes("The whole lookup under the lock", &weak, fixed);
}
