//! Checks that a concurrent structure behaves as a sequential one does, for every small mix of calls.
//!
//! ```
//! use fsv::linearizability::Checker;
//! use fsv::sync::Mutex;
//!
//! Checker::new(|| Mutex::new(Vec::new()), Vec::new)
//!     .operation_with("push", |s, x| s.lock().unwrap().push(x), |r, x| r.push(x))
//!     .operation("pop", |s| s.lock().unwrap().pop(), |r| r.pop())
//!     .check();
//! ```

mod generate;
mod history;
mod run;
mod scenario;
mod search;

use crate::graph::Site;
use crate::model::{Audit, Builder, Report};
use std::{any::Any, fmt::Debug};

/// What a call returned.
trait Answer: Any + Debug {
    fn equals(&self, other: &dyn Answer) -> bool;
}

impl<T: PartialEq + Debug + 'static> Answer for T {
    fn equals(&self, other: &dyn Answer) -> bool {
        (other as &dyn Any).downcast_ref() == Some(self)
    }
}

type OnShared<'a, S> = Box<dyn Fn(&S, usize) -> Box<dyn Answer> + Sync + 'a>;
type OnReference<'a, R> = Box<dyn Fn(&mut R, usize) -> Box<dyn Answer> + Sync + 'a>;

struct Method<'a, S, R> {
    shared: OnShared<'a, S>,
    reference: OnReference<'a, R>,
}

/// A structure `S`, its operations, and a sequential reference `R` that says what they should return.
#[must_use = "nothing is checked until `check` or `explore` is called"]
pub struct Checker<'a, S, R> {
    new: Box<dyn Fn() -> S + Sync + 'a>,
    new_reference: Box<dyn Fn() -> R + Sync + 'a>,
    methods: Vec<Method<'a, S, R>>,
    plan: search::Plan,
    options: Builder,
    site: Site,
}

impl<'a, S: Sync> Checker<'a, S, S> {
    /// A checker whose reference is the structure itself, run on one thread. It finds what
    /// concurrency breaks, but not what is already wrong on one thread.
    #[track_caller]
    pub fn against_itself(new: impl Fn() -> S + Clone + Sync + 'a) -> Self {
        Self::new(new.clone(), new)
    }

    /// As [`operation`](Self::operation), with one function for both sides.
    pub fn call<T: PartialEq + Debug + 'static>(
        self,
        name: &str,
        call: impl Fn(&S) -> T + Clone + Sync + 'a,
    ) -> Self {
        self.operation(name, call.clone(), move |own| call(own))
    }

    /// As [`operation_with`](Self::operation_with), with one function for both sides.
    pub fn call_with<T: PartialEq + Debug + 'static>(
        self,
        name: &str,
        call: impl Fn(&S, usize) -> T + Clone + Sync + 'a,
    ) -> Self {
        self.operation_with(name, call.clone(), move |own, value| call(own, value))
    }
}

impl<'a, S: Sync, R> Checker<'a, S, R> {
    /// A checker for what `new` makes, against what `new_reference` makes.
    #[track_caller]
    pub fn new(new: impl Fn() -> S + Sync + 'a, new_reference: impl Fn() -> R + Sync + 'a) -> Self {
        Self {
            new: Box::new(new),
            new_reference: Box::new(new_reference),
            methods: Vec::new(),
            plan: search::Plan::default(),
            options: Builder::new(),
            site: Site::caller(),
        }
    }

    /// Adds an operation that takes no argument. It must not block.
    pub fn operation<T: PartialEq + Debug + 'static>(
        self,
        name: &str,
        shared: impl Fn(&S) -> T + Sync + 'a,
        reference: impl Fn(&mut R) -> T + Sync + 'a,
    ) -> Self {
        let argument = scenario::Argument::None;
        self.add(name, argument, move |it, _| shared(it), move |it, _| reference(it))
    }

    /// Adds an operation whose every call gets a value of its own: 1, 2, 3 and so on.
    pub fn operation_with<T: PartialEq + Debug + 'static>(
        self,
        name: &str,
        shared: impl Fn(&S, usize) -> T + Sync + 'a,
        reference: impl Fn(&mut R, usize) -> T + Sync + 'a,
    ) -> Self {
        self.add(name, scenario::Argument::Fresh, shared, reference)
    }

    /// Adds an operation that is tried with each of `values`, such as the keys of a set.
    pub fn operation_over<T: PartialEq + Debug + 'static>(
        self,
        name: &str,
        values: impl IntoIterator<Item = usize>,
        shared: impl Fn(&S, usize) -> T + Sync + 'a,
        reference: impl Fn(&mut R, usize) -> T + Sync + 'a,
    ) -> Self {
        let values = values.into_iter().take(search::MAX_VALUES + 1).collect();
        self.add(name, scenario::Argument::OneOf(values), shared, reference)
    }

    fn add<T: PartialEq + Debug + 'static>(
        mut self,
        name: &str,
        argument: scenario::Argument,
        shared: impl Fn(&S, usize) -> T + Sync + 'a,
        reference: impl Fn(&mut R, usize) -> T + Sync + 'a,
    ) -> Self {
        let name = name.trim().to_owned();
        self.plan.signatures.push(scenario::Signature { name, argument });
        self.methods.push(Method {
            shared: Box::new(move |it, value| Box::new(shared(it, value))),
            reference: Box::new(move |it, value| Box::new(reference(it, value))),
        });
        self
    }

    /// The most threads in a scenario. The default is 2. Roles take its place.
    pub fn threads(mut self, threads: usize) -> Self {
        self.plan.threads = Some(threads);
        self
    }

    /// The most calls that one thread makes. The default is 2.
    pub fn calls_per_thread(mut self, calls: usize) -> Self {
        self.plan.calls = calls;
        self
    }

    /// The most calls made before the threads start. The default is 1.
    pub fn prefix(mut self, calls: usize) -> Self {
        self.plan.prefix = calls;
        self
    }

    /// The most calls made after the threads have ended. The default is 1.
    pub fn suffix(mut self, calls: usize) -> Self {
        self.plan.suffix = calls;
        self
    }

    /// Adds a thread that calls only these operations. Once there is a role, every thread has one.
    pub fn role(mut self, name: &str, operations: &[&str]) -> Self {
        let operations = operations.iter().map(|&it| it.to_owned()).collect();
        self.plan.roles.push((name.to_owned(), operations));
        self
    }

    /// Adds a scenario. Once there is one, none are generated.
    ///
    /// Each part is a list of calls, such as `"push(1), pop"`. A call to an operation from
    /// [`operation_with`](Self::operation_with) may leave its value out.
    pub fn scenario(mut self, prefix: &str, threads: &[&str], suffix: &str) -> Self {
        let parts = [prefix].into_iter().chain(threads.iter().copied()).chain([suffix]);
        self.plan.written.push(parts.map(str::to_owned).collect());
        self
    }

    /// Orders a call before every call that starts after it returns, as classic linearizability
    /// does, rather than only those that it happens before. This sets `memory = sc`.
    pub fn real_time(mut self) -> Self {
        self.plan.real_time = true;
        self
    }

    /// Checks with these options, in place of those of [`Builder::new`].
    pub fn options(mut self, options: Builder) -> Self {
        self.options = options;
        self
    }

    /// Explores every scenario, smallest first.
    ///
    /// # Panics
    ///
    /// As [`Builder::check`] does.
    pub fn check(&self) {
        self.builder().check_subject(&self.family());
    }

    /// As [`check`](Self::check), but returns what it found.
    pub fn explore(&self) -> Report {
        self.builder().explore_subject(&self.family())
    }

    /// As [`Builder::audit`], over every scenario.
    pub fn audit(&self) -> Audit {
        self.builder().audit_subject(&self.family())
    }

    fn builder(&self) -> Builder {
        let mut builder = self.options.clone();
        if self.plan.real_time {
            builder.memory = crate::model::Memory::Sc;
        }
        builder
    }

    fn family(&self) -> search::Family<'_> {
        search::Family { plan: &self.plan, structure: self, site: self.site }
    }
}

impl<S: Sync, R> run::Structure for Checker<'_, S, R> {
    fn share(&self, body: &mut dyn FnMut(run::Caller<'_>)) {
        let shared = (self.new)();
        body(&|call| (self.methods[call.method].shared)(&shared, call.value));
    }

    fn reference(&self) -> run::Reference<'_> {
        let mut reference = (self.new_reference)();
        Box::new(move |call| (self.methods[call.method].reference)(&mut reference, call.value))
    }
}
