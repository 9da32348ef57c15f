//! std on real threads is the oracle of its fronts. Each outcome of a random program there must be one that fsv
//! finds, and a program that fsv proves must not hang. `PROGRAMS` says how many to try.

use fsv::model::{Kind, Verdict};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

const BRIEF: Duration = Duration::from_micros(30);
const TRIES: usize = 60;

/// One that makes no sense where it stands does nothing.
#[derive(Clone, Copy, Debug)]
enum Op {
    Lock,
    TryLock,
    WaitForAnother,
    WaitBriefly,
    NotifyOne,
    NotifyAll,
    Read,
    TryRead,
    Write,
    TryWrite,
    Downgrade,
    Release,
    /// Gives the lock back in a panic.
    Poison,
    /// The first thread receives, and the others send.
    Transfer,
    TryTransfer,
    TransferBriefly,
    Disconnect,
    Park,
    ParkBriefly,
    UnparkNext,
    Meet,
    Initialise,
    FailToInitialise,
    Peek,
    Count,
    Unwrap,
    Upgrade,
}

const FAMILIES: &[&[&[Op]]] = {
    use Op::*;
    &[
        &[
            &[Lock, Release],
            &[TryLock, Release],
            &[Lock, Poison],
            &[Lock, WaitBriefly, Release],
            &[Lock, WaitForAnother, NotifyOne, Release],
            &[Lock, NotifyOne, Release],
            &[Lock, Release, NotifyAll],
        ],
        &[
            &[Read, Release],
            &[TryRead, Release],
            &[Write, Release],
            &[TryWrite, Release],
            &[Write, Downgrade, Release],
            &[Write, Poison],
            &[Read, Poison],
        ],
        &[
            &[Transfer],
            &[TryTransfer],
            &[TransferBriefly],
            &[Disconnect],
        ],
        &[
            &[UnparkNext],
            &[UnparkNext, Park],
            &[ParkBriefly],
            &[Transfer],
            &[TryLock, Release],
            &[Meet],
        ],
        &[&[Initialise], &[FailToInitialise], &[Peek], &[Meet]],
        &[&[Count], &[Unwrap], &[Upgrade], &[Count, Unwrap]],
    ]
};

#[derive(Clone, Debug)]
struct Program {
    capacity: Option<usize>,
    threads: Vec<Vec<Op>>,
}

/// What each operation of each thread gave.
type Outcome = Vec<Vec<i32>>;

const NOT_READY: i32 = -1;
const GONE: i32 = -2;
const POISONED: i32 = 100;

macro_rules! interpreter {
    ($name:ident, $root:ident) => {
        mod $name {
            use super::*;
            use crate::{give_up, panics};
            use $root::sync::mpsc::{self, RecvTimeoutError, TryRecvError, TrySendError};
            use $root::sync::*;
            use $root::thread;

            enum Held<'a> {
                Nothing,
                Mutex(MutexGuard<'a, i32>),
                Read(RwLockReadGuard<'a, i32>),
                Write(RwLockWriteGuard<'a, i32>),
            }

            enum End {
                Unbounded(mpsc::Sender<i32>),
                Bounded(mpsc::SyncSender<i32>),
                Receiver(mpsc::Receiver<i32>),
                None,
            }

            struct Shared {
                mutex: Mutex<i32>,
                changed: Condvar,
                lock: RwLock<i32>,
                barrier: Barrier,
                once: OnceLock<i32>,
                handles: Vec<OnceLock<thread::Thread>>,
            }

            struct Own<'a> {
                thread: usize,
                held: Held<'a>,
                end: End,
                arc: Option<Arc<()>>,
            }

            fn ends(program: &Program) -> Vec<End> {
                let senders = 1..program.threads.len();
                let (receiver, senders) = match program.capacity {
                    None => {
                        let (it, receiver) = mpsc::channel();
                        (
                            receiver,
                            Vec::from_iter(senders.map(|_| End::Unbounded(it.clone()))),
                        )
                    }
                    Some(capacity) => {
                        let (it, receiver) = mpsc::sync_channel(capacity);
                        (
                            receiver,
                            Vec::from_iter(senders.map(|_| End::Bounded(it.clone()))),
                        )
                    }
                };
                [End::Receiver(receiver)]
                    .into_iter()
                    .chain(senders)
                    .collect()
            }

            fn transfer(end: &End, op: Op, message: i32) -> i32 {
                match (end, op) {
                    (End::None, _) => 0,
                    (End::Unbounded(it), _) => it.send(message).map_or(GONE, |()| 0),
                    (End::Bounded(it), Op::Transfer) => it.send(message).map_or(GONE, |()| 0),
                    (End::Bounded(it), _) => match it.try_send(message) {
                        Ok(()) => 0,
                        Err(TrySendError::Full(_)) => NOT_READY,
                        Err(TrySendError::Disconnected(_)) => GONE,
                    },
                    (End::Receiver(it), Op::Transfer) => it.recv().unwrap_or(GONE),
                    (End::Receiver(it), Op::TryTransfer) => match it.try_recv() {
                        Err(TryRecvError::Empty) => NOT_READY,
                        result => result.unwrap_or(GONE),
                    },
                    (End::Receiver(it), _) => match it.recv_timeout(BRIEF) {
                        Err(RecvTimeoutError::Timeout) => NOT_READY,
                        result => result.unwrap_or(GONE),
                    },
                }
            }

            /// Returns the count of the lock's exclusive holders so far.
            fn hold<'a, G>(
                own: &mut Own<'a>,
                result: TryLockResult<G>,
                wrap: fn(G) -> Held<'a>,
            ) -> i32 {
                let (guard, poison) = match result {
                    Ok(guard) => (guard, 0),
                    Err(TryLockError::Poisoned(it)) => (it.into_inner(), POISONED),
                    Err(TryLockError::WouldBlock) => return NOT_READY,
                };
                own.held = wrap(guard);
                poison
                    + match &mut own.held {
                        Held::Mutex(it) => (**it += 1, **it).1,
                        Held::Write(it) => (**it += 1, **it).1,
                        Held::Read(it) => **it,
                        Held::Nothing => unreachable!(),
                    }
            }

            fn perform<'a>(shared: &'a Shared, own: &mut Own<'a>, op: Op) -> i32 {
                let Shared {
                    mutex,
                    changed,
                    lock,
                    barrier,
                    once,
                    handles,
                } = shared;
                let number = own.thread as i32 + 1;
                match (op, std::mem::replace(&mut own.held, Held::Nothing)) {
                    (Op::Lock, _) => hold(own, mutex.lock().map_err(From::from), Held::Mutex),
                    (Op::TryLock, _) => hold(own, mutex.try_lock(), Held::Mutex),
                    (Op::Read, _) => hold(own, lock.read().map_err(From::from), Held::Read),
                    (Op::TryRead, _) => hold(own, lock.try_read(), Held::Read),
                    (Op::Write, _) => hold(own, lock.write().map_err(From::from), Held::Write),
                    (Op::TryWrite, _) => hold(own, lock.try_write(), Held::Write),
                    (Op::Downgrade, Held::Write(it)) => {
                        hold(own, Ok(RwLockWriteGuard::downgrade(it)), Held::Read)
                    }
                    (Op::WaitForAnother, Held::Mutex(it)) => {
                        let woken = changed.wait_while(it, |count| *count < 2);
                        hold(own, woken.map_err(From::from), Held::Mutex)
                    }
                    (Op::WaitBriefly, Held::Mutex(it)) => {
                        let (it, waited) = changed
                            .wait_timeout(it, BRIEF)
                            .unwrap_or_else(|it| it.into_inner());
                        hold(own, Ok(it), Held::Mutex) + 10 * i32::from(waited.timed_out())
                    }
                    (Op::NotifyOne, held) => (changed.notify_one(), own.held = held, 0).2,
                    (Op::NotifyAll, _) => (changed.notify_all(), 0).1,
                    (Op::Poison, held) => {
                        let poison = move || {
                            let _held = held;
                            give_up()
                        };
                        panics(poison).into()
                    }
                    (Op::Transfer | Op::TryTransfer | Op::TransferBriefly, _) => {
                        transfer(&own.end, op, number)
                    }
                    (Op::Disconnect, _) => (own.end = End::None, 0).1,
                    (Op::Park, _) => (thread::park(), 0).1,
                    (Op::ParkBriefly, _) => (thread::park_timeout(BRIEF), 0).1,
                    (Op::UnparkNext, _) => {
                        (handles[number as usize % handles.len()].wait().unpark(), 0).1
                    }
                    (Op::Meet, _) => barrier.wait().is_leader().into(),
                    (Op::Initialise, _) => *once.get_or_init(|| number),
                    (Op::FailToInitialise, _) => panics(|| once.get_or_init(|| give_up())).into(),
                    (Op::Peek, _) => once.get().map_or(NOT_READY, |it| *it),
                    (Op::Count, _) => own
                        .arc
                        .as_ref()
                        .map_or(0, |it| Arc::strong_count(it) as i32),
                    (Op::Unwrap, _) => own.arc.take().and_then(Arc::into_inner).is_some().into(),
                    (Op::Upgrade, _) => {
                        let weak = own.arc.take().map(|it| Arc::downgrade(&it));
                        weak.and_then(|it| it.upgrade()).is_some().into()
                    }
                    (Op::Release | Op::Downgrade | Op::WaitForAnother | Op::WaitBriefly, _) => 0,
                }
            }

            /// Each thread calls `dawdle` before each of its operations.
            pub fn run(program: &Program, dawdle: fn()) -> Outcome {
                let shared = &Shared {
                    mutex: Mutex::new(0),
                    changed: Condvar::new(),
                    lock: RwLock::new(0),
                    barrier: Barrier::new(2),
                    once: OnceLock::new(),
                    handles: program.threads.iter().map(|_| OnceLock::new()).collect(),
                };
                let arcs = vec![Arc::new(()); program.threads.len()];
                thread::scope(|scope| {
                    let start = |(thread, (end, arc)): (usize, _)| {
                        scope.spawn(move || {
                            shared.handles[thread].get_or_init(thread::current);
                            let mut own = Own {
                                thread,
                                held: Held::Nothing,
                                end,
                                arc: Some(arc),
                            };
                            let ops = program.threads[thread].iter().inspect(|_| dawdle());
                            ops.map(|&op| perform(shared, &mut own, op)).collect()
                        })
                    };
                    let locals = ends(program).into_iter().zip(arcs).enumerate();
                    let handles = Vec::from_iter(locals.map(start));
                    handles.into_iter().map(|it| it.join().unwrap()).collect()
                })
            }
        }
    };
}

interpreter!(original, std);
interpreter!(front, fsv);

/// Left alone, each thread would end before the next began.
fn dawdle() {
    match RandomState::new().hash_one(()) % 4 {
        0 => std::thread::sleep(BRIEF),
        1 => std::thread::yield_now(),
        _ => {}
    }
}

fn sample(program: Program) -> BTreeSet<Outcome> {
    let (sender, outcomes) = std::sync::mpsc::channel();
    let tries = move || {
        (0..TRIES)
            .map(|_| original::run(&program, dawdle))
            .collect()
    };
    std::thread::spawn(move || sender.send(tries()));
    outcomes
        .recv_timeout(Duration::from_secs(120))
        .expect("a program that fsv proves does not hang")
}

#[test]
fn the_fronts_have_every_outcome_of_std() {
    let programs = (0..FAMILIES.len(), 2..=3usize).prop_flat_map(|(family, threads)| {
        let phrases =
            proptest::collection::vec(proptest::sample::select(FAMILIES[family]), 1..=5 - threads);
        let threads = proptest::collection::vec(phrases.prop_map(|it| it.concat()), threads);
        (proptest::option::weighted(0.7, 0..3usize), threads)
            .prop_map(|(capacity, threads)| Program { capacity, threads })
    });
    let config = Config {
        cases: std::env::var("PROGRAMS").map_or(120, |it| it.parse().unwrap()),
        max_global_rejects: u32::MAX,
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    };
    let (cases, with_several) = (config.cases, Cell::new(0));
    let random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let result = TestRunner::new_with_rng(config, random).run(&programs, |program| {
        let mut builder = crate::builder();
        builder.max_permutations = Some(3000);
        let (report, allowed) = crate::explore_primitive(&builder, || front::run(&program, || ()));
        prop_assert!(
            matches!(report.kind, None | Some(Kind::Deadlock)),
            "{report}"
        );
        prop_assume!(report.verdict == Verdict::Verified);
        let seen = sample(program);
        with_several.update(|count| count + u32::from(seen.len() > 1));
        prop_assert_eq!(seen.iter().find(|it| !allowed.contains(it)), None);
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    assert!(
        with_several.get() * 4 > cases,
        "too few programs showed several outcomes"
    );
}
