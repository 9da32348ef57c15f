//! Runs the programs with loops on fsv's types.

use fsv::sync::atomic::{AtomicU8, Ordering::SeqCst};
use fsv::sync::{Arc, Condvar, Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
use fsv_oracle::looping::program::{Access, Action, BUSY, Outcome, Program, Step};
use std::time::Duration;

#[derive(Default)]
struct Shared {
    atomics: [AtomicU8; 2],
    mutexes: [Mutex<u8>; 2],
    rw_lock: RwLock<u8>,
    condvar: Condvar,
}

enum Held<'a> {
    Nothing,
    Mutex(MutexGuard<'a, u8>),
    Read(RwLockReadGuard<'a, u8>),
    Write(RwLockWriteGuard<'a, u8>),
    Handle { _clone: Arc<()> },
}

impl Held<'_> {
    fn get(&self) -> u8 {
        match self {
            Self::Mutex(guard) => **guard,
            Self::Read(guard) => **guard,
            Self::Write(guard) => **guard,
            Self::Nothing | Self::Handle { .. } => 0,
        }
    }

    fn get_mut(&mut self) -> &mut u8 {
        match self {
            Self::Mutex(guard) => guard,
            Self::Write(guard) => guard,
            _ => unreachable!("programs write only with exclusive access"),
        }
    }
}

struct Thread<'a> {
    shared: &'a Shared,
    handle: Option<Arc<()>>,
    last: u8,
    tally: u16,
    log: Vec<u8>,
}

impl<'a> Thread<'a> {
    fn follow(&mut self, steps: &[Step], held: &mut Held<'a>) {
        for step in steps {
            match *step {
                Step::Do(action) => self.perform(action, held),
                Step::Hold(access, ref body) => match self.acquire(access) {
                    Some(mut held) => {
                        self.last = held.get();
                        self.follow(body, &mut held);
                    }
                    None => self.last = BUSY,
                },
                Step::If(test, ref body) if test.holds(self.last) => self.follow(body, held),
                Step::If(..) => {}
                Step::Loop {
                    ref body,
                    until,
                    cap,
                } => {
                    // An endless loop must not count, or its state would never repeat.
                    let mut left = cap;
                    while left != Some(0) {
                        self.follow(body, held);
                        left = if until.holds(self.last) {
                            Some(0)
                        } else {
                            left.map(|left| left - 1)
                        };
                    }
                }
            }
        }
    }

    fn acquire(&self, access: Access) -> Option<Held<'a>> {
        let Shared {
            mutexes, rw_lock, ..
        } = self.shared;
        match access {
            Access::Lock(lock) => Some(Held::Mutex(mutexes[lock].lock().unwrap())),
            Access::TryLock(lock) => mutexes[lock].try_lock().ok().map(Held::Mutex),
            Access::Read => Some(Held::Read(rw_lock.read().unwrap())),
            Access::TryRead => rw_lock.try_read().ok().map(Held::Read),
            Access::Write => Some(Held::Write(rw_lock.write().unwrap())),
            Access::TryWrite => rw_lock.try_write().ok().map(Held::Write),
            Access::Handle => Some(Held::Handle {
                _clone: Arc::clone(self.handle.as_ref()?),
            }),
        }
    }

    fn perform(&mut self, action: Action, held: &mut Held<'a>) {
        let Shared {
            atomics, condvar, ..
        } = self.shared;
        match action {
            Action::Load(at) => self.last = atomics[at].load(SeqCst),
            Action::Store(at, value) => atomics[at].store(value, SeqCst),
            Action::Swap(at, value) => self.last = atomics[at].swap(value, SeqCst),
            Action::Or(at, value) => self.last = atomics[at].fetch_or(value, SeqCst),
            Action::Add(at, value) => self.last = atomics[at].fetch_add(value, SeqCst),
            Action::Cas {
                at,
                expect,
                new,
                weak: false,
            } => {
                self.last = atomics[at]
                    .compare_exchange(expect, new, SeqCst, SeqCst)
                    .is_ok()
                    .into();
            }
            Action::Cas {
                at,
                expect,
                new,
                weak: true,
            } => {
                self.last = atomics[at]
                    .compare_exchange_weak(expect, new, SeqCst, SeqCst)
                    .is_ok()
                    .into();
            }
            Action::Update(at, limit) => {
                let next = |old| (old < limit).then(|| old + 1);
                self.last = atomics[at]
                    .fetch_update(SeqCst, SeqCst, next)
                    .unwrap_or_else(|old| old);
            }
            Action::Get => self.last = held.get(),
            Action::Set(value) => *held.get_mut() = value,
            Action::Bump(limit) => {
                self.last = held.get();
                *held.get_mut() += u8::from(self.last < limit);
            }
            Action::Wait { timed } => self.wait(timed, held),
            Action::NotifyOne => condvar.notify_one(),
            Action::NotifyAll => condvar.notify_all(),
            Action::Count => self.last = self.handle.as_ref().map_or(0, Arc::strong_count) as u8,
            Action::Release => self.handle = None,
            Action::Hint => fsv::hint::spin_loop(),
            Action::Yield => fsv::thread::yield_now(),
            Action::Log => self.log.push(self.last),
            Action::Tally(limit) => self.tally += u16::from(self.tally < limit),
        }
    }

    fn wait(&mut self, timed: bool, held: &mut Held<'a>) {
        let Held::Mutex(guard) = std::mem::replace(held, Held::Nothing) else {
            unreachable!("programs wait only with the mutex");
        };
        let condvar = &self.shared.condvar;
        let (guard, timed_out) = if timed {
            let (guard, result) = condvar
                .wait_timeout(guard, Duration::from_millis(1))
                .unwrap();
            (guard, result.timed_out())
        } else {
            (condvar.wait(guard).unwrap(), false)
        };
        (*held, self.last) = (Held::Mutex(guard), timed_out.into());
    }
}

/// fsv compares stacks in one way and the heap in another.
fn placed<T, R>(boxed: bool, mut value: T, with: impl FnOnce(&mut T) -> R) -> R {
    if boxed {
        with(&mut Box::new(value))
    } else {
        with(&mut value)
    }
}

fn run_threads(program: &Program, shared: &Shared) -> Outcome {
    let run = |(steps, handle): (&Vec<Step>, Arc<()>)| {
        let thread = Thread {
            shared,
            handle: Some(handle),
            last: 0,
            tally: 0,
            log: Vec::new(),
        };
        placed(program.boxed, thread, |thread| {
            thread.follow(steps, &mut Held::Nothing);
            [&thread.log[..], &thread.tally.to_le_bytes()].concat()
        })
    };
    let mut threads = program
        .threads
        .iter()
        .zip(vec![Arc::new(()); program.threads.len()]);
    fsv::thread::scope(|scope| {
        let own = program.main_takes_part.then(|| threads.next().unwrap());
        let others = Vec::from_iter(threads.map(|thread| scope.spawn(move || run(thread))));
        let joined = others.into_iter().map(|other| other.join().unwrap());
        own.map(run).into_iter().chain(joined).collect()
    })
}

pub fn run(program: &Program) -> Outcome {
    placed(program.boxed, Shared::default(), |shared| {
        let mut outcome = run_threads(program, shared);
        let numbers = shared
            .mutexes
            .iter_mut()
            .map(Mutex::get_mut)
            .chain([shared.rw_lock.get_mut()]);
        outcome.push(
            shared
                .atomics
                .iter_mut()
                .map(|atomic| *atomic.get_mut())
                .collect(),
        );
        outcome.push(numbers.map(|number| *number.unwrap()).collect());
        outcome
    })
}
