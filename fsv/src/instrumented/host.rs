//! The state of instrumented runs, and what the engine asks of it. There is one for the process, since
//! there is one set of statics.

use super::code::{self, Code, Statics};
use super::journal::{self, Journal};
use super::leaks::Leaks;
use super::observer::{self, Observer};
use super::panic_hook::{self, PanicHook};
use super::raw::Raw;
use super::restore::Originals;
use super::sections::Sections;
use super::shadow::{self, Mark, Shadow};
use super::system::System;
use super::tearing::{self, Tearing};
use super::traces::Trace;
use super::words::Words;
use crate::runtime::context::Entry;
use crate::runtime::engine::host::Host;
use crate::runtime::engine::{self, Execution, Step};
use crate::runtime::os::arena;
use crate::runtime::{Captures, Site, ThreadId, context};
use std::alloc::{GlobalAlloc, Layout};
use std::cell::RefCell;
use std::io::Write;
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

pub struct State {
    pub raw: Raw,
    pub words: Words,
    pub tearing: Tearing,
    pub sections: Sections,
    pub system: System,
    pub panic_hook: PanicHook,
    pub traces: Vec<Trace>,
    pub writes_files: bool,
    leaks: Leaks,
    observer: Observer,
}

impl State {
    fn take_back_traces(&mut self) {
        self.traces.drain(..).rev().for_each(Trace::take_back);
    }
}

/// It is not itself in a static, since the proof of a spin compares those.
struct Shared {
    state: &'static RefCell<State>,
    code: &'static RefCell<Code>,
    statics: &'static Statics,
}

// SAFETY: the cells are used only for a check, which holds `ADMITTED`, on one OS thread at a time.
unsafe impl Sync for Shared {}
// SAFETY: as above.
unsafe impl Send for Shared {}

static SHARED: OnceLock<Result<Shared, String>> = OnceLock::new();
static ADMITTED: Mutex<()> = Mutex::new(());

fn set_up() -> Result<Shared, String> {
    let (code, statics) =
        code::load().map_err(|cause| format!("fsv cannot read this program: {cause}"))?;
    [arena::ALL, shadow::TABLE, journal::PAGES].into_iter().try_for_each(arena::reserve).map_err(|cause| {
        format!("fsv cannot reserve its address space: {cause}. Lift `ulimit -v`, and let the system overcommit memory")
    })?;
    let (code, statics) =
        (&*Box::leak(Box::new(RefCell::new(code))), &*Box::leak(Box::new(statics)));
    let state = State {
        // SAFETY: the table and the pages have just been reserved.
        raw: unsafe { Raw::new(Shadow::new(), Journal::new(), code, statics) },
        words: Words::default(),
        tearing: Tearing::default(),
        sections: Sections::default(),
        system: System::default(),
        panic_hook: PanicHook::default(),
        traces: Vec::new(),
        writes_files: false,
        leaks: Leaks::default(),
        observer: Observer::default(),
    };
    Ok(Shared { state: Box::leak(Box::new(RefCell::new(state))), code, statics })
}

#[inline(always)]
fn shared() -> &'static Shared {
    SHARED.get().and_then(|it| it.as_ref().ok()).expect("a check has been admitted")
}

#[inline(always)]
fn state() -> std::cell::RefMut<'static, State> {
    shared().state.borrow_mut()
}

/// Calls `f` if this is a model, and halts the thread if `f` ends the run.
#[inline(always)]
pub fn enter<R>(f: impl FnOnce(&mut State, &mut Execution) -> Step<R>) -> Option<R> {
    enter_for_steps(
        #[inline(always)]
        |entry| step(entry, f),
    )
}

#[inline(always)]
pub fn enter_for_steps<R>(f: impl FnOnce(Entry) -> R) -> Option<R> {
    // fsv's generic code is instrumented too, and may run on a side stack.
    journal::is_on_model_stack().then_some(())?;
    context::enter(f)
}

#[inline(always)]
pub fn step<R>(entry: Entry, f: impl FnOnce(&mut State, &mut Execution) -> Step<R>) -> R {
    entry.check(
        #[inline(always)]
        |run| f(&mut state(), run),
    )
}

/// As `enter`, for what checks nothing and does the same in each turn of a loop.
#[inline(always)]
pub fn glance<R>(f: impl FnOnce(&mut State, &mut Execution) -> R) -> Option<R> {
    context::try_glance(|run| f(&mut state(), run))
}

/// Comes before the program starts again natively.
pub fn take_back_traces() {
    if let Some(Ok(shared)) = SHARED.get() {
        shared.state.borrow_mut().take_back_traces();
    }
}

#[unsafe(no_mangle)]
static FSV_HOST: &dyn Host = &Instrumented;

struct Instrumented;

impl Host for Instrumented {
    fn admit(
        &self,
        model: &(dyn Fn() + Sync),
        caller: usize,
        check: &mut dyn FnMut() -> bool,
    ) -> Result<(), String> {
        let _admitted = ADMITTED.lock().unwrap_or_else(PoisonError::into_inner);
        let statics = SHARED.get_or_init(set_up).as_ref().map_err(String::clone)?.statics;
        // This also has std allocate its buffer now, and not in a run.
        let _ = std::io::stdout().flush();
        state().raw.originals = Originals::new(statics, Captures::of(model, caller));
        state().traces.clear();
        state().raw.begin_check();
        state().leaks.begin_check();
        let shows_output = check();
        state().raw.originals = Originals::default();
        let output = state().system.take_output();
        if shows_output {
            print!("{}", String::from_utf8_lossy(&output));
        }
        Ok(())
    }

    fn can_be_copied(&self) -> bool {
        !state().writes_files
    }

    fn statics(&self) -> &[Range<usize>] {
        SHARED.get().and_then(|it| it.as_ref().ok()).map_or(&[], |it| &it.statics.users)
    }

    fn begin_run(&self, run: &mut Execution) {
        let state = &mut *state();
        state.raw.begin_run(run);
        state.take_back_traces();
        state.words.reset();
        state.tearing.reset();
        state.sections.reset();
        state.system.begin_run();
        state.panic_hook = PanicHook::default();
    }

    fn check_leaks(&self, run: &mut Execution) -> Step {
        let State { leaks, raw, panic_hook, .. } = &mut *state();
        let roots = raw.originals.captured_words().chain(panic_hook.address());
        leaks.check(run, raw.thread_locals.clone(), roots)
    }

    fn end_run(&self, run: &mut Execution) {
        let State { leaks, raw, system, observer, .. } = &mut *state();
        observer.end_run();
        system.end_run(
            run.scheduler.state(ThreadId::MAIN) == engine::State::Finished || run.has_exited(),
        );
        raw.end_run(run);
        leaks.end_run(run, raw.thread_locals.clone());
    }

    fn catch_up(&self, run: &mut Execution) -> Step {
        // SAFETY: a run is under way on this OS thread.
        if unsafe { journal::has_news() } { state().raw.catch_up(run) } else { Ok(()) }
    }

    fn note_switch(&self) {
        state().raw.journal.drop_news();
    }

    fn note_spawn(&self) {
        state().raw.note_spawn();
    }

    fn note_block(&self, run: &mut Execution, address: usize, layout: Layout) -> Step {
        let mut state = state();
        match run.is_private {
            true => state.raw.shadow.mark(address..address + layout.size(), Mark::Private),
            false => {
                if state.raw.shadow.is_marked(address, Mark::Freed) {
                    state.raw.shadow.mark(address..address + layout.size(), Mark::Blank);
                }
                state.observer.note_block(address, layout)
            }
        }
        run.spend(48 + layout.size() as u64 / 16)
    }

    fn note_free(&self, run: &mut Execution, bytes: Range<usize>) -> Step {
        let mut state = state();
        state.observer.note_free(bytes.start);
        state.raw.free(run, bytes)
    }

    fn observe(&self, allocator: &'static (dyn GlobalAlloc + Sync)) {
        observer::ALLOCATOR.get_or_init(|| allocator);
    }

    fn call_panic_hook(&self, info: &std::panic::PanicHookInfo<'_>) {
        panic_hook::call(info);
    }

    fn settle(&self) {
        tearing::settle();
    }

    unsafe fn keep(&self, bytes: Range<usize>) {
        // SAFETY: by the caller's promise.
        unsafe { state().leaks.keep(bytes) };
    }

    fn calls(&self, returns: &[usize]) -> Vec<Site> {
        let mut code = shared().code.borrow_mut();
        returns.iter().flat_map(|&address| &code.place(address).calls).copied().collect()
    }

    fn leave_model(&self) {
        super::system::leave_model();
    }
}
