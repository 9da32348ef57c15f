//! What a runtime tells about itself.

use super::handle::Handle;
use super::{pool, timers};
use crate::instrumented::system::give_up;
use crate::runtime::{self, Site};
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct RuntimeMetrics(Handle);

impl Handle {
    pub fn metrics(&self) -> RuntimeMetrics {
        RuntimeMetrics(self.clone())
    }
}

/// There are no lasting workers to have figures of, so a model must not go by them.
macro_rules! figures_of_workers {
    ($($method:ident $type:ty)*) => {$(
        #[track_caller]
        pub fn $method(&self, worker: usize) -> $type {
            assert!(worker < self.num_workers(), "there is no worker {worker}");
            give_up("reads the figures of one of tokio's workers");
            <$type>::default()
        }
    )*};
}

impl RuntimeMetrics {
    pub fn num_workers(&self) -> usize {
        let cores = || runtime::outside(std::thread::available_parallelism).map_or(1, usize::from);
        self.0.workers().unwrap_or_else(cores)
    }

    #[track_caller]
    pub fn num_alive_tasks(&self) -> usize {
        self.0.alive_tasks(Site::caller())
    }

    /// This scheduler has no such queue.
    pub fn global_queue_depth(&self) -> usize {
        0
    }

    figures_of_workers!(worker_total_busy_duration Duration worker_park_count u64 worker_park_unpark_count u64);
}

pub fn worker_index() -> Option<usize> {
    if !pool::is_on_worker() {
        return timers::are_a_cores().then_some(0);
    }
    let workers = Handle::current().metrics().num_workers();
    if workers > 1 {
        give_up("asks which of tokio's workers it is on");
    }
    Some(runtime::lane() % workers)
}
