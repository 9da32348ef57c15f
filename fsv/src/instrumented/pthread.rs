//! std's way to a thread of the operating system, which a model's thread is not.

use super::system::give_up;
use crate::thread::JoinHandle;
use std::os::unix::thread::{self, RawPthread};

/// [`std::os::unix::thread::JoinHandleExt`].
pub trait JoinHandleExt {
    /// The thread's handle, which stays this one's.
    fn as_pthread_t(&self) -> RawPthread;

    /// The thread's handle, which the caller must join or detach.
    fn into_pthread_t(self) -> RawPthread;
}

const ASKS: &str = "asks for the `pthread_t` of a thread";
const NATIVE: &str = "outside a model a thread is native";

impl<T> JoinHandleExt for JoinHandle<T> {
    fn as_pthread_t(&self) -> RawPthread {
        give_up(ASKS);
        thread::JoinHandleExt::as_pthread_t(self.as_native().expect(NATIVE))
    }

    fn into_pthread_t(self) -> RawPthread {
        give_up(ASKS);
        thread::JoinHandleExt::into_pthread_t(self.into_native().expect(NATIVE))
    }
}
