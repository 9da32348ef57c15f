//! What other OS threads can see of the one that runs a model: whether it gets on, and which memory
//! is the model's.

use super::engine::Failure;
use super::engine::memory::{Identity, chunk};
use super::os::signals::OsThread;
use super::{Op, Site};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex, RwLock};

#[repr(align(128))]
pub struct Beacon {
    pub os_thread: OsThread,
    /// The first identity of the run that is under way, or 0.
    run: AtomicU64,
    /// Rises now and then during a long run.
    pulse: AtomicU64,
    heap: AtomicUsize,
    /// The stacks of its model threads, and the blocks of its run that are too large for a chunk.
    stacks: Mutex<Vec<Range<usize>>>,
    blocks: Mutex<Vec<Range<usize>>>,
    has_blocks: AtomicBool,
    is_intruded: AtomicBool,
    intrusion: Mutex<Option<(Op, Site)>>,
}

/// An OS thread is listed from its first run until it ends.
static ALL: RwLock<Vec<Arc<Beacon>>> = RwLock::new(Vec::new());

struct Listing(Arc<Beacon>);

impl Drop for Listing {
    fn drop(&mut self) {
        ALL.write().unwrap().retain(|beacon| !Arc::ptr_eq(beacon, &self.0));
    }
}

thread_local! {
    static OWN: std::cell::OnceCell<Listing> = const { std::cell::OnceCell::new() };
}

/// That of the calling OS thread.
pub fn own() -> Arc<Beacon> {
    let list = || {
        let beacon = Arc::new(Beacon {
            os_thread: OsThread::current(),
            run: 0.into(),
            pulse: 0.into(),
            heap: 0.into(),
            stacks: Mutex::default(),
            blocks: Mutex::default(),
            has_blocks: false.into(),
            is_intruded: false.into(),
            intrusion: Mutex::default(),
        });
        ALL.write().unwrap().push(beacon.clone());
        Listing(beacon)
    };
    OWN.with(|own| own.get_or_init(list).0.clone())
}

/// No thread in the list ends during `f`.
pub fn with_all<R>(f: impl FnOnce(&[Arc<Beacon>]) -> R) -> R {
    f(&ALL.read().unwrap())
}

impl Beacon {
    #[inline]
    pub fn begin_run(&self, first_id: u64, heap: usize) {
        self.heap.store(heap, Relaxed);
        self.run.store(first_id, Release);
    }

    /// The failure of a run that an OS thread has intruded on.
    #[inline]
    pub fn end_run(&self) -> Option<Failure> {
        self.run.store(0, Relaxed);
        if self.has_blocks.load(Relaxed) {
            self.has_blocks.store(false, Relaxed);
            self.blocks.lock().unwrap().clear();
        }
        if !self.is_intruded.load(Acquire) {
            return None;
        }
        self.is_intruded.store(false, Relaxed);
        let (operation, site) = self.intrusion.lock().unwrap().take()?;
        let message = format!(
            "a thread that fsv did not start uses this {} of the model. Start threads with `fsv::thread` or `fsv::threads!`, not with std's",
            operation.noun
        );
        Some(Failure::Unmodelled { message, sites: vec![site] })
    }

    pub fn beat(&self) {
        self.pulse.fetch_add(1, Relaxed);
    }

    /// A number that stays the same while a run does not get on.
    pub fn progress(&self) -> Option<u64> {
        let run = self.run.load(Relaxed);
        (run != 0).then(|| run.wrapping_add(self.pulse.load(Relaxed)))
    }

    pub fn claim_block(&self, block: Range<usize>) {
        self.has_blocks.store(true, Relaxed);
        self.blocks.lock().unwrap().push(block);
    }

    pub fn claim_stack(&self, stack: Range<usize>) {
        self.stacks.lock().unwrap().push(stack);
    }

    pub fn give_up_stack(&self, stack: &Range<usize>) {
        self.stacks.lock().unwrap().retain(|other| other != stack);
    }

    fn is_running(&self, id: u64) -> bool {
        let run = self.run.load(Acquire);
        run != 0 && (run ^ id) >> Identity::INDEX_BITS == 0
    }

    fn has(&self, identity: &Identity) -> bool {
        let address = identity.address();
        // SAFETY: the object keeps its chunk alive.
        let heap = chunk::containing(address).map(|it| unsafe { it.header() }.owner.load(Relaxed));
        let holds = || match heap {
            Some(heap) => heap == self.heap.load(Relaxed),
            None => [&self.stacks, &self.blocks]
                .iter()
                .any(|ranges| ranges.lock().unwrap().iter().any(|range| range.contains(&address))),
        };
        match identity.get() {
            Identity::UNUSED => self.run.load(Acquire) != 0 && holds(),
            id => self.is_running(id),
        }
    }
}

/// Whether the object is of a run on this OS thread, which has stepped outside it for a moment.
pub fn is_own(identity: &Identity) -> bool {
    OWN.try_with(|own| own.get().is_some_and(|own| own.0.has(identity))).unwrap_or(false)
}

fn report(is_theirs: impl Fn(&Beacon) -> bool, operation: Op, site: Site) -> bool {
    with_all(|all| {
        let beacon = all.iter().find(|beacon| is_theirs(beacon));
        beacon
            .inspect(|beacon| {
                beacon.intrusion.lock().unwrap().get_or_insert((operation, site));
                beacon.is_intruded.store(true, Release);
            })
            .is_some()
    })
}

/// If the object is a running model's, fails that model and returns true.
pub fn report_intrusion(identity: &Identity, operation: Op, site: Site) -> bool {
    report(|beacon| beacon.has(identity), operation, site)
}

/// As `report_intrusion`, for a handle of the run with this identity.
pub fn report_intrusion_on(run: u64, operation: Op, site: Site) -> bool {
    report(|beacon| beacon.is_running(run), operation, site)
}

/// The model has the object's real state, so going on could break what the object protects.
pub fn stop_intruder() -> ! {
    if !std::thread::panicking() {
        std::panic::resume_unwind(Box::new("an OS thread used an object of a running model"));
    }
    loop {
        std::thread::park();
    }
}
