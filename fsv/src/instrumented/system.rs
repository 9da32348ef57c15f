//! What stands in for the operating system in a model: futexes, clocks, random numbers and output.
//! Each function returns `None`, and does nothing, outside one.

use super::atomics::{self, Call};
use super::host::enter;
use super::panic_hook;
use crate::graph::{Kind, mix};
use crate::parts::Op;
use crate::parts::flag::Flag;
use crate::parts::lock::{Until, acquiring};
use crate::runtime::engine::{Execution, note};
use crate::runtime::os::{arena, machine};
use crate::runtime::{
    self, Failure, Format, Operation, Role, Site, Table, ThreadId, ThreadWords, context,
};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

pub use crate::runtime::{in_model, outside};

/// It differs between tests, which run side by side and must not all think of the same temporary names.
static SALT: AtomicU64 = AtomicU64::new(0);

pub(super) fn set_salt(name: &str) {
    SALT.store(name.bytes().fold(0, |hash, byte| mix(hash, byte.into())), Relaxed);
}

/// What the monotonic clock says when a model begins.
pub fn monotonic_origin() -> Duration {
    Duration::from_secs((1 << 24) + SALT.load(Relaxed) % (1 << 24))
}

#[derive(Default)]
pub(super) struct System {
    /// Each thread that waits on a futex, with its address and the bits that may wake it.
    waiters: Vec<(ThreadId, usize, u32)>,
    /// How many random words each thread has drawn.
    drawn: Table<ThreadId, u64>,
    /// What the first whole execution has printed, and whether there has been one.
    printed: Vec<u8>,
    has_printed: bool,
}

impl System {
    pub fn begin_run(&mut self) {
        self.waiters.clear();
        if !self.drawn.is_empty() {
            self.drawn.clear();
        }
        if !self.has_printed {
            self.printed.clear();
        }
    }

    pub fn end_run(&mut self, is_whole: bool) {
        self.has_printed |= is_whole;
    }

    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(self).printed
    }
}

/// The nearest of the user's calls. std's own code has no `#[track_caller]` here.
fn caller() -> Option<Site> {
    caller_that(|_| true)
}

#[inline(never)]
fn caller_that(fits: fn(&Site) -> bool) -> Option<Site> {
    let frame = machine::current_frame();
    enter(|state, run| {
        // SAFETY: the frame is this function's, and instrumented programs keep frame pointers.
        let mut returns =
            unsafe { machine::return_addresses(frame, run.memory.stack(run.scheduler.current())) };
        let found =
            returns.find_map(|address| state.raw.place(address).calls.iter().copied().find(fits));
        Ok(found.unwrap_or(Site::caller()))
    })
}

/// How many of the calls that led here, since that with a local at `outer`, may do more with a poll that
/// is pending than pass it on. `None` if they are too many to look at.
#[inline(never)]
pub(crate) fn opaque_frames(outer: usize) -> Option<usize> {
    let frame = machine::current_frame();
    super::host::glance(|state, _| {
        // SAFETY: the frame is this function's, and the stack is mapped up to the local.
        let returns = unsafe { machine::return_addresses(frame, frame..outer) };
        let (count, opaque) = returns.fold((0, 0), |(count, opaque), it| {
            (count + 1, opaque + state.raw.place(it).opaque_frames)
        });
        (count < machine::MAX_FRAMES).then_some(opaque)
    })?
}

static WAKE: Flag = Flag::new("futex", "futex_wake", "futex_wait");
const WAIT: Op = &acquiring("futex", "futex_wait", Role::Internal);
const NOTIFY: Op = &acquiring("futex", "futex_wake", Role::Primitive);
const COMPARE: Op =
    &Operation::new("futex", "futex_wait", Role::Primitive).formatted(Format::Unsigned);
const PICK: Op = &Operation::new("futex", "futex_wake", Role::Internal);
const DONE: Op = &Operation::new("futex", "update", Role::Internal);

/// Calls `f` while no other thread begins or ends a wait on the futex.
fn with_queue<R>(futex: usize, op: Op, site: Site, f: impl FnOnce() -> R) -> Option<R> {
    let lock = enter(|state, run| Ok(state.words.lock(run, futex)))?;
    let summary = lock.acquire(op, Until::Free, Acquire, site);
    let result = f();
    lock.release(DONE, summary, Release, site);
    Some(result)
}

/// Waits until the futex is woken, if it has the `expected` value. `Err` is an error number.
///
/// # Safety
/// An aligned `u32` is at that address.
pub unsafe fn futex_wait(
    futex: usize,
    expected: u32,
    bits: u32,
    timeout: Option<Duration>,
) -> Option<Result<(), i32>> {
    let (site, me) = (caller()?, runtime::current());
    if WAKE.is_spurious(site) {
        return Some(Err(libc::EINTR));
    }
    let waits = with_queue(futex, WAIT, site, || {
        let call = Call::new(futex, 4, Kind::Load, COMPARE, [0; 2], [Relaxed; 2]);
        // SAFETY: by the caller's promise.
        let (Ok(value) | Err(value)) = unsafe { atomics::make(&call, site) };
        let waits = value == u64::from(expected);
        enter(|state, _| {
            state.system.waiters.extend(waits.then_some((me, futex, bits)));
            Ok(())
        });
        waits
    })?;
    if !waits {
        return Some(Err(libc::EAGAIN));
    }
    let sleep = || WAKE.take(&ThreadWords::of(me).wake, site);
    if let Some(timeout) = timeout {
        if runtime::before(timeout, sleep).is_some() {
            return Some(Ok(()));
        }
        let leave =
            || enter(|state, _| Ok(state.system.waiters.extract_if(.., |it| it.0 == me).count()));
        if with_queue(futex, WAIT, site, leave)?? > 0 {
            runtime::expire(timeout);
            return Some(Err(libc::ETIMEDOUT));
        }
    }
    sleep();
    Some(Ok(()))
}

/// Wakes any `most` of the threads that wait on the futex, and returns how many that was.
pub fn futex_wake(futex: usize, most: u32, bits: u32) -> Option<u32> {
    let site = caller()?;
    let is_meant = |waiter: &(ThreadId, usize, u32)| waiter.1 == futex && waiter.2 & bits != 0;
    with_queue(futex, NOTIFY, site, || {
        let count = enter(|state, _| {
            Ok(state.system.waiters.iter().filter(|it| is_meant(it)).count() as u32)
        })?;
        for left in (0..count.min(most)).map(|woken| count - woken) {
            let choice = if count > most { runtime::choose(PICK, left.into(), site) } else { 0 };
            let thread = enter(|state, _| {
                let waiters = &mut state.system.waiters;
                let place =
                    (0..waiters.len()).filter(|&it| is_meant(&waiters[it])).nth(choice as usize);
                Ok(waiters.remove(place.expect("it was counted")).0.index())
            })?;
            WAKE.raise(&ThreadWords::of(ThreadId::new(thread)).wake, site);
        }
        Some(count.min(most))
    })?
}

/// Reads the model's clock.
pub fn now() -> Option<Duration> {
    Some(runtime::now(caller()?))
}

/// The time as far as waits have moved it.
pub fn waited() -> Duration {
    runtime::waited()
}

/// Sleeps on the model's clock.
pub fn sleep(time: Duration) -> Option<()> {
    runtime::sleep(time, caller()?);
    Some(())
}

/// Offers the processor to other threads.
pub fn yield_now() -> Option<()> {
    runtime::yield_now(caller()?);
    Some(())
}

/// Fills the bytes with numbers that differ between threads and calls, and not between executions.
pub fn fill_randomly(bytes: &mut [std::mem::MaybeUninit<u8>]) -> Option<()> {
    enter(|state, run| {
        let drawn = state.system.drawn.entry(run.scheduler.current()).or_default();
        for piece in bytes.chunks_mut(8) {
            *drawn += 1;
            let word = mix(mix(run.scheduler.lane() as u64, SALT.load(Relaxed)), mix(*drawn, 1));
            piece.write_copy_of_slice(&word.to_le_bytes()[..piece.len()]);
        }
        // A loop that draws numbers is in a new state each time.
        run.time.note_draw(run.scheduler.current());
        Ok(())
    })
}

/// Comes before the system reads or writes a buffer. One outside the run's memory may be std's own.
pub fn note_buffer(address: usize, size: usize, writes: bool) {
    if in_model() && arena::ALL.contains(&address) {
        super::access(address, size, writes, super::blame::IN_FSV);
    }
}

/// Takes what the model prints, unless a person is replaying it.
pub fn print(bytes: &[u8]) -> Option<()> {
    enter(|state, run| {
        run.output.note_text(run.scheduler.now(), &String::from_utf8_lossy(bytes));
        if !state.system.has_printed && !run.options.echo {
            state.system.printed.extend(bytes);
        }
        run.spend(bytes.len() as u64)?;
        Ok((!run.options.echo).then_some(()))
    })?
}

/// Ends the program, which fails unless the code is 0. Other threads may still run first.
#[track_caller]
pub fn exit(code: i32) {
    let site = Site::caller();
    if code != 0 {
        context::end(|run| run.crash(Some(site), format!("the process exits with code {code}")));
    }
    context::with(Execution::exit);
    runtime::await_tick(site);
}

/// Fails the model, in place of ending the process.
pub fn abort() {
    if panic_hook::is_interrupted() {
        give_up("panics while another thread is in the panic hook");
    }
    enter::<()>(|_, run| Err(run.crash(None, "the process aborts".into())));
}

/// Ends the run, because the model `does` something that fsv cannot follow.
pub fn give_up(does: &str) {
    if let Some(site) =
        caller_that(|it| it.is_in_workspace()).filter(|it| it.is_in_workspace()).or_else(caller)
    {
        context::end(|_| {
            Failure::Unmodelled {
                message: format!("the model {does}, which fsv cannot follow"),
                sites: vec![site],
            }
            .into()
        });
    }
}

fn has_company() -> bool {
    enter(|state, run| Ok(!state.raw.is_alone(run))) == Some(true)
}

/// As `give_up`, for what does no harm while there is only one thread.
pub fn give_up_unless_alone(does: &str) {
    if has_company() {
        give_up(does);
    }
}

/// Comes before inline assembly that may use memory. An instruction that `is_fence` orders other
/// accesses, which must not seem to race.
pub fn note_assembly(is_fence: bool) {
    if has_company()
        && let Some(site) = caller()
    {
        context::with(|run| note(&mut run.remarks.assembly, site));
        if is_fence {
            runtime::fence(
                &const { Operation::new("fence", "asm!", Role::Primitive) },
                SeqCst,
                site,
            );
        }
    }
}

/// Lets the running test start again outside any model, since it runs checks of its own.
pub fn leave_model() {
    if in_model() {
        super::process::run_natively(None);
    }
}
