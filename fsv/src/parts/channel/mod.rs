//! Channels. Their words order nothing: each message carries its own happens-before edge, and so
//! do a freed slot and a disconnection.

mod ledger;
mod pipe;
mod queue;
mod reserve;

pub use ledger::{Claim, Port, SELECT, Side, pick};
pub use pipe::Pipe;
pub use queue::Channel;
pub use reserve::{Patience, find_ready, reserve};

use super::Op;
use crate::runtime::{Mark, Operation, Role, Site};
use std::mem::ManuallyDrop;

const SYNCHRONIZE: Op = &Operation::new("channel", "synchronize", Role::Internal);
/// Dropping one of an end's handles.
pub const DROP_HANDLE: Op = &Operation::new("channel", "drop", Role::Internal);
pub const USE_HANDLE: Op = &Operation::new("channel", "use", Role::Primitive);

/// Why a message was not sent or received.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    NotReady,
    Disconnected,
}

/// Drops messages that nobody received. If one panics the rest leak, as in std, rather than risk a
/// second panic.
fn discard<T>(messages: impl Iterator<Item = (T, Mark)>, site: Site) {
    let mut messages = ManuallyDrop::new(messages);
    for (_message, mark) in &mut *messages {
        mark.acquire(SYNCHRONIZE, site);
    }
    drop(ManuallyDrop::into_inner(messages));
}

/// Defines `Iter`, `TryIter` and `IntoIter` for the `Receiver` in scope.
macro_rules! receiver_iterators {
    () => {
        $crate::parts::channel::receiver_iterators! {
            /// Waits for each message, until every sender is gone.
            Iter<'a>(&'a Receiver<T>) recv
        }
        $crate::parts::channel::receiver_iterators! {
            /// Takes the messages that need no waiting.
            TryIter<'a>(&'a Receiver<T>) try_recv
        }
        $crate::parts::channel::receiver_iterators! {
            /// Owns a receiver and waits for each message, until every sender is gone.
            IntoIter<>(Receiver<T>) recv
        }

        impl<T> Receiver<T> {
            /// Iterates with [`recv`](Self::recv).
            pub fn iter(&self) -> Iter<'_, T> {
                Iter(self)
            }

            /// Iterates with [`try_recv`](Self::try_recv).
            pub fn try_iter(&self) -> TryIter<'_, T> {
                TryIter(self)
            }
        }

        impl<'a, T> IntoIterator for &'a Receiver<T> {
            type Item = T;
            type IntoIter = Iter<'a, T>;

            fn into_iter(self) -> Iter<'a, T> {
                Iter(self)
            }
        }

        impl<T> IntoIterator for Receiver<T> {
            type Item = T;
            type IntoIter = IntoIter<T>;

            fn into_iter(self) -> IntoIter<T> {
                IntoIter(self)
            }
        }
    };
    ($(#[$doc:meta])* $name:ident<$($life:lifetime)?>($receiver:ty) $method:ident) => {
        $(#[$doc])*
        pub struct $name<$($life,)? T>($receiver);

        impl<$($life,)? T> std::fmt::Debug for $name<$($life,)? T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }

        impl<$($life,)? T> Iterator for $name<$($life,)? T> {
            type Item = T;

            #[track_caller]
            fn next(&mut self) -> Option<T> {
                self.0.$method().ok()
            }
        }
    };
}
pub(crate) use receiver_iterators;
