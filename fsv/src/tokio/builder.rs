//! The settings of a runtime.

use super::handle::{Plan, RuntimeFlavor};
use super::owner::{LocalRuntime, Runtime};
use super::pool::Settings;
use crate::runtime::Site;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

pub struct Builder(Plan);

#[derive(Debug, Default)]
pub struct LocalOptions(std::marker::PhantomData<*const ()>);

macro_rules! callbacks {
    ($($method:ident $field:ident)*) => {$(
        pub fn $method<F: Fn() + Send + Sync + 'static>(&mut self, f: F) -> &mut Self {
            self.0.threads.$field = Some(Arc::new(f));
            self
        }
    )*};
}

/// These only make some orders likelier than others, and a model tries them all.
macro_rules! tuning {
    ($($method:ident $type:ty)*) => {$(
        #[track_caller]
        pub fn $method(&mut self, val: $type) -> &mut Self {
            assert!(val > 0, concat!(stringify!($method), " must be greater than 0"));
            self
        }
    )*};
}

impl Builder {
    fn new(flavor: RuntimeFlavor) -> Self {
        Self(Plan {
            flavor,
            name: None,
            has_time: false,
            is_paused: false,
            is_local: false,
            threads: Settings::default(),
        })
    }

    pub fn new_current_thread() -> Self {
        Self::new(RuntimeFlavor::CurrentThread)
    }

    pub fn new_multi_thread() -> Self {
        Self::new(RuntimeFlavor::MultiThread)
    }

    pub fn enable_all(&mut self) -> &mut Self {
        self.enable_time()
    }

    /// A model has no reactor, and outside one there always is one.
    pub fn enable_io(&mut self) -> &mut Self {
        self
    }

    pub fn enable_time(&mut self) -> &mut Self {
        self.0.has_time = true;
        self
    }

    pub fn start_paused(&mut self, start_paused: bool) -> &mut Self {
        self.0.is_paused = start_paused;
        self
    }

    #[track_caller]
    pub fn worker_threads(&mut self, val: usize) -> &mut Self {
        assert!(val > 0, "Worker threads cannot be set to 0");
        self.0.threads.workers = Some(val);
        self
    }

    #[track_caller]
    pub fn max_blocking_threads(&mut self, val: usize) -> &mut Self {
        assert!(val > 0, "Max blocking threads cannot be set to 0");
        self.0.threads.blocking_threads = Some(val);
        self
    }

    #[track_caller]
    pub fn name(&mut self, val: impl Into<String>) -> &mut Self {
        let name = self.0.name.insert(val.into());
        assert!(!name.trim().is_empty(), "runtime name shouldn't be empty");
        self
    }

    pub fn thread_name(&mut self, val: impl Into<String>) -> &mut Self {
        let name = val.into();
        self.thread_name_fn(move || name.clone())
    }

    pub fn thread_name_fn<F: Fn() -> String + Send + Sync + 'static>(&mut self, f: F) -> &mut Self {
        self.0.threads.name = Some(Arc::new(f));
        self
    }

    pub fn thread_stack_size(&mut self, val: usize) -> &mut Self {
        self.0.threads.stack_size = Some(val);
        self
    }

    /// Each thread ends with its task, so none is ever idle for that long.
    pub fn thread_keep_alive(&mut self, _: Duration) -> &mut Self {
        self
    }

    callbacks!(on_thread_start on_start on_thread_stop on_stop on_thread_park on_park on_thread_unpark on_unpark);
    tuning!(global_queue_interval u32 event_interval u32 max_io_events_per_tick usize max_io_events_per_busy_tick usize);

    #[track_caller]
    pub fn build(&mut self) -> io::Result<Runtime> {
        Ok(Runtime::planned(self.0.clone(), Site::caller()))
    }

    #[track_caller]
    pub fn build_local(&mut self, _: LocalOptions) -> io::Result<LocalRuntime> {
        assert!(
            self.0.flavor == RuntimeFlavor::CurrentThread,
            "multi_thread is not supported for LocalRuntime"
        );
        Ok(LocalRuntime::planned(Plan { is_local: true, ..self.0.clone() }, Site::caller()))
    }
}

impl Runtime {
    #[track_caller]
    pub fn new() -> io::Result<Self> {
        Builder::new_multi_thread().enable_all().build()
    }
}

impl LocalRuntime {
    #[track_caller]
    pub fn new() -> io::Result<Self> {
        Builder::new_current_thread().enable_all().build_local(LocalOptions::default())
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("worker_threads", &self.0.threads.workers)
            .finish_non_exhaustive()
    }
}
