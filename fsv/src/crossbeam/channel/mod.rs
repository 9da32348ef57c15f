//! `crossbeam::channel`: channels with many senders and many receivers, and selection among them.

mod error;
mod macros;
mod receiver;
mod select;
mod sender;
mod timer;

#[doc(inline)]
pub use crate::{__select as select, __select_biased as select_biased};
pub use error::*;
pub use receiver::{IntoIter, Iter, Receiver, TryIter};
pub use select::{Select, SelectedOperation};
pub use sender::Sender;
pub use timer::{after, at, never, tick};

use crate::parts::channel::{Channel, DROP_HANDLE, Side};
use crate::parts::share;
use crate::runtime::{RefCount, Site};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

struct Shared<T> {
    channel: Channel<T>,
    /// The handles of each side.
    handles: [RefCount; 2],
    /// Stands in for the place of a drop, which Rust does not tell.
    created: Site,
}

impl<T> UnwindSafe for Shared<T> {}
impl<T> RefUnwindSafe for Shared<T> {}

/// One handle to one side of a channel.
struct End<T>(Arc<Shared<T>>, Side);

impl<T> Clone for End<T> {
    fn clone(&self) -> Self {
        self.0.handles[self.1 as usize].increment();
        Self(self.0.clone(), self.1)
    }
}

impl<T> Drop for End<T> {
    fn drop(&mut self) {
        if self.0.handles[self.1 as usize].decrement(DROP_HANDLE, self.0.created) {
            self.0.channel.close(self.1, self.0.created);
        }
    }
}

/// Creates a channel whose sends never block.
#[track_caller]
pub fn unbounded<T>() -> (Sender<T>, Receiver<T>) {
    connect(None)
}

/// Creates a channel that holds at most `capacity` messages. With 0, a send waits for a receive.
#[track_caller]
pub fn bounded<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    connect(Some(capacity))
}

#[track_caller]
fn connect<T>(capacity: Option<usize>) -> (Sender<T>, Receiver<T>) {
    let handles = [RefCount::new(1), RefCount::new(1)];
    // SAFETY: the last handle takes all messages with it, so none is left to drop.
    let shared = unsafe {
        share(Shared { channel: Channel::new(capacity, true), handles, created: Site::caller() })
    };
    (
        Sender(End(shared.clone(), Side::Send)),
        Receiver(receiver::Flavor::Channel(End(shared, Side::Recv))),
    )
}

/// Defines what follows from `len` and `capacity`, and `Debug`.
macro_rules! end_methods {
    ($end:ident) => {
        impl<T> $end<T> {
            /// Whether no message is waiting.
            #[track_caller]
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Whether there is no room for another message.
            #[track_caller]
            pub fn is_full(&self) -> bool {
                match self.capacity() {
                    Some(capacity) => self.len() == capacity,
                    None => false,
                }
            }
        }

        impl<T> std::fmt::Debug for $end<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($end)).finish_non_exhaustive()
            }
        }
    };
}
use end_methods;
