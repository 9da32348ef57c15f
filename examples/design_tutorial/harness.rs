//! Runs lookups on real threads, and lets each go on only when the design says so.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use fsv::design::{Implementation, Step, Value};

use crate::code::{At, Lookup, Table};

struct Reader {
    at: At,
    go: Sender<()>,
    arrivals: Receiver<At>,
    thread: JoinHandle<u32>,
}

impl Reader {
    fn start(table: Arc<Table>, lookup: Lookup) -> Reader {
        let ((go, permits), (arrive, arrivals)) = (channel(), channel());
        // Once the harness is gone, both calls fail at once and the thread runs to its end.
        let pause = move |at| _ = (arrive.send(at), permits.recv());
        let thread = thread::spawn(move || lookup(&table, &pause));
        Reader {
            at: arrivals.recv().unwrap(),
            go,
            arrivals,
            thread,
        }
    }
}

pub struct Harness {
    table: Arc<Table>,
    readers: Vec<Reader>,
}

impl Harness {
    pub fn new(threads: usize, lookup: Lookup) -> Harness {
        let table = Arc::new(Table::default());
        Harness {
            readers: (0..threads)
                .map(|_| Reader::start(table.clone(), lookup))
                .collect(),
            table,
        }
    }

    /// Lets one reader finish while the others stay where they are, and returns what it read.
    pub fn finish(mut self, reader: usize) -> u32 {
        let Reader { go, thread, .. } = self.readers.remove(reader);
        drop(go);
        thread.join().unwrap()
    }
}

impl Implementation for Harness {
    fn step(&mut self, step: &Step) {
        if step.action() == "reinit" {
            return self.table.reinit();
        }
        let reader = &mut self.readers[step.arguments()[0] as usize];
        reader.go.send(()).unwrap();
        reader.at = reader.arrivals.recv().unwrap_or(At::Done);
    }

    fn observe(&self) -> Vec<(&'static str, Value)> {
        let places = self.readers.iter().map(|reader| Value::variant(reader.at));
        vec![
            ("needs_init", (!self.table.built.load(SeqCst)).into()),
            ("locked", self.table.lock.try_lock().is_err().into()),
            ("modifying", self.table.modifying.load(SeqCst).into()),
            ("reader.at", places.collect()),
        ]
    }
}
