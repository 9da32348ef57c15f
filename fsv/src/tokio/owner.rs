//! The values that own a runtime, and shut it down when they are dropped.

use super::handle::{EnterGuard, Handle, Plan, check_not_in_runtime, with_main};
use super::join::JoinHandle;
use super::metrics::RuntimeMetrics;
use super::spawned::Order;
use crate::runtime::Site;
use std::marker::PhantomData;
use std::time::Duration;

#[derive(Debug)]
struct Owner {
    handle: Handle,
    site: Site,
    timeout: Option<Duration>,
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.handle.shut_down(self.timeout, self.site);
    }
}

macro_rules! owner {
    ($name:ident, $marker:ty) => {
        #[derive(Debug)]
        pub struct $name(Owner, PhantomData<$marker>);

        impl $name {
            pub(super) fn planned(plan: Plan, site: Site) -> Self {
                Self(Owner { handle: Handle::new(plan, site), site, timeout: None }, PhantomData)
            }

            pub fn handle(&self) -> &Handle {
                &self.0.handle
            }

            #[track_caller]
            pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
            where
                F: FnOnce() -> R + Send + 'static,
                R: Send + 'static,
            {
                self.handle().spawn_blocking(func)
            }

            #[track_caller]
            pub fn block_on<F: Future>(&self, future: F) -> F::Output {
                let site = Site::caller();
                check_not_in_runtime();
                with_main(future, |main| self.handle().run(main, true, site))
            }

            pub fn enter(&self) -> EnterGuard<'_> {
                self.handle().enter()
            }

            pub fn shutdown_timeout(mut self, duration: Duration) {
                self.0.timeout = Some(duration);
            }

            pub fn shutdown_background(self) {
                self.shutdown_timeout(Duration::ZERO);
            }

            pub fn metrics(&self) -> RuntimeMetrics {
                self.handle().metrics()
            }
        }
    };
}

owner!(Runtime, ());
owner!(LocalRuntime, *const ());

impl Runtime {
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.handle().spawn(future)
    }
}

impl LocalRuntime {
    #[track_caller]
    pub fn spawn_local<F: Future<Output: 'static> + 'static>(
        &self,
        future: F,
    ) -> JoinHandle<F::Output> {
        // SAFETY: the task is new, and has that output.
        unsafe { JoinHandle::new(self.handle().start(Order::new(future))) }
    }
}
