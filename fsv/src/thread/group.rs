//! What `threads!` expands to.

use crate::runtime::{self, Site, Spawn, ThreadId};
use std::panic::resume_unwind;

/// One thread, ready to start.
pub struct Job<'a> {
    name: Option<&'static str>,
    index: Option<usize>,
    /// Whether it is interchangeable with the job before it.
    is_twin: bool,
    site: Site,
    body: Box<dyn FnOnce() + Send + 'a>,
}

/// Where an entry of the macro stands, and what it is called.
#[derive(Clone, Copy)]
pub struct Label(Option<&'static str>, Site);

impl Label {
    #[track_caller]
    pub fn new(name: Option<&'static str>) -> Self {
        Self(name, Site::caller())
    }

    fn job<'a>(self, index: Option<usize>, body: Box<dyn FnOnce() + Send + 'a>) -> Job<'a> {
        Job { name: self.0, index, is_twin: false, site: self.1, body }
    }
}

const FINISHED: &str = "the thread has returned";

/// `name: || ..`
pub struct Single<F, T>(Label, Option<F>, Option<T>);

impl<F: FnOnce() -> T + Send, T: Send> Single<F, T> {
    pub fn new(label: Label, f: F) -> Self {
        Self(label, Some(f), None)
    }

    pub fn add_to<'a>(&'a mut self, jobs: &mut Vec<Job<'a>>) {
        let Self(label, f, result) = self;
        jobs.push(label.job(None, Box::new(|| *result = f.take().map(|f| f()))));
    }

    pub fn result(self) -> T {
        self.2.expect(FINISHED)
    }
}

/// `name[n]: |i| ..`
pub struct Indexed<F, T>(Label, F, Vec<Option<T>>);

impl<F: Fn(usize) -> T + Sync, T: Send> Indexed<F, T> {
    pub fn new(label: Label, count: usize, f: F) -> Self {
        Self(label, f, (0..count).map(|_| None).collect())
    }

    pub fn add_to<'a>(&'a mut self, jobs: &mut Vec<Job<'a>>) {
        let f = &self.1;
        for (index, result) in self.2.iter_mut().enumerate() {
            jobs.push(self.0.job(Some(index), Box::new(move || *result = Some(f(index)))));
        }
    }

    pub fn result(self) -> Vec<T> {
        self.2.into_iter().map(|result| result.expect(FINISHED)).collect()
    }
}

/// `name[n]: || ..`
pub struct Twins<F>(Label, usize, F);

impl<F: Fn() -> T + Sync, T> Twins<F> {
    pub fn new(label: Label, count: usize, f: F) -> Self {
        Self(label, count, f)
    }

    pub fn add_to<'a>(&'a mut self, jobs: &mut Vec<Job<'a>>) {
        let f = &self.2;
        for index in 0..self.1 {
            jobs.push(Job {
                is_twin: index > 0,
                ..self.0.job(Some(index), Box::new(|| drop(f())))
            });
        }
    }

    pub fn result(self) {}
}

/// Starts every job and joins them all.
pub fn run(jobs: Vec<Job<'_>>) {
    if !runtime::in_model() {
        return run_natively(jobs);
    }
    if let [first, _, ..] = &jobs[..] {
        runtime::expect_sharing(first.site);
    }
    let mut started: Vec<(ThreadId, Site)> = Vec::with_capacity(jobs.len());
    for Job { name, index, is_twin, site, body } in jobs {
        let twin = started.last().filter(|_| is_twin).map(|&(id, _)| id);
        // SAFETY: it is joined below, and nothing in between unwinds.
        started.push((
            unsafe { runtime::spawn(Spawn { name, index, twin, stack_size: None }, body, site) },
            site,
        ));
    }
    for (id, site) in started {
        runtime::join(id, site);
    }
}

fn run_natively(jobs: Vec<Job<'_>>) {
    std::thread::scope(|scope| {
        let handles: Vec<_> = jobs.into_iter().map(|job| scope.spawn(job.body)).collect();
        for handle in handles {
            handle.join().unwrap_or_else(|panic| resume_unwind(panic));
        }
    });
}

/// Runs closures as threads that borrow locals, joins them all, and returns a tuple with one
/// element for each entry.
///
/// | entry | threads | element |
/// |---|---|---|
/// | `\|\| ..` or `name: \|\| ..` | one | its result |
/// | `name[n]: \|i\| ..` | n, numbered from 0 | a `Vec` of their results |
/// | `name[n]: \|\| ..` | n interchangeable ones, reduced by symmetry | `()`: each drops its result |
///
/// Names appear in reports.
///
/// ```
/// use fsv::sync::atomic::{AtomicUsize, Ordering::Relaxed};
///
/// let total = AtomicUsize::new(0);
/// let (seen, squares, ()) = fsv::threads! {
///     reader: || total.load(Relaxed),
///     square[3]: |i| i * i,
///     adder[2]: || total.fetch_add(1, Relaxed),
/// };
/// assert!(seen <= 2);
/// assert_eq!(squares, [0, 1, 4]);
/// ```
#[macro_export]
macro_rules! threads {
    ($($entries:tt)*) => {
        $crate::__threads::expand!(($crate) $($entries)*)
    };
}
