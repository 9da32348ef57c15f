//! [`std::sync::mpsc`]: channels with many senders and one receiver.

use crate::parts::channel::{Channel, DROP_HANDLE, Patience, Pipe, Refusal, Side, USE_HANDLE};
use crate::parts::share;
use crate::runtime::{self, RefCount, Site};
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::time::Duration;

pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};

enum Flavor<T> {
    Unbounded(Pipe<T>),
    Bounded(Channel<T>),
}

struct Shared<T> {
    flavor: Flavor<T>,
    senders: RefCount,
    /// Stands in for the place of a drop, which Rust does not tell.
    created: Site,
}

impl<T> UnwindSafe for Shared<T> {}
impl<T> RefUnwindSafe for Shared<T> {}

/// Creates a channel whose sends never block.
#[track_caller]
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    connect(Flavor::Unbounded(Pipe::new()))
}

/// Creates a channel that holds at most `bound` messages. With 0, a send waits for a receive.
#[track_caller]
pub fn sync_channel<T>(bound: usize) -> (SyncSender<T>, Receiver<T>) {
    let (sender, receiver) = connect(Flavor::Bounded(Channel::new(Some(bound), false)));
    (SyncSender(sender), receiver)
}

#[track_caller]
fn connect<T>(flavor: Flavor<T>) -> (Sender<T>, Receiver<T>) {
    // SAFETY: the receiver takes all messages with it, so none is left to drop.
    let shared =
        unsafe { share(Shared { flavor, senders: RefCount::new(1), created: Site::caller() }) };
    (Sender(shared.clone()), Receiver(shared, PhantomData))
}

/// The sending end of a [`channel`].
pub struct Sender<T>(Arc<Shared<T>>);

impl<T> Sender<T> {
    /// Sends a message, or hands it back if the receiver is gone.
    #[track_caller]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.offer(message, Patience::Forever).map_err(|(_, message)| SendError(message))
    }

    #[track_caller]
    fn offer(&self, message: T, patience: Patience) -> Result<(), (Refusal, T)> {
        runtime::use_handle(self, USE_HANDLE, Site::caller());
        match &self.0.flavor {
            Flavor::Unbounded(pipe) => pipe
                .send(message, Site::caller())
                .map_err(|message| (Refusal::Disconnected, message)),
            Flavor::Bounded(channel) => channel.send(message, patience, Site::caller()),
        }
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        self.0.senders.increment();
        Self(self.0.clone())
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        let site = self.0.created;
        if self.0.senders.decrement(DROP_HANDLE, site) {
            match &self.0.flavor {
                Flavor::Unbounded(pipe) => pipe.close_senders(site),
                Flavor::Bounded(channel) => channel.close(Side::Send, site),
            }
        }
    }
}

/// The sending end of a [`sync_channel`].
pub struct SyncSender<T>(Sender<T>);

impl<T> SyncSender<T> {
    /// Waits for room and sends a message, or hands it back if the receiver is gone.
    #[track_caller]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.0.send(message)
    }

    /// Sends a message only if that needs no waiting.
    #[track_caller]
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        self.0.offer(message, Patience::None).map_err(|(refusal, message)| match refusal {
            Refusal::NotReady => TrySendError::Full(message),
            Refusal::Disconnected => TrySendError::Disconnected(message),
        })
    }
}

impl<T> Clone for SyncSender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// The receiving end of a channel.
pub struct Receiver<T>(Arc<Shared<T>>, PhantomData<NotSync>);

struct NotSync(Cell<()>);

impl RefUnwindSafe for NotSync {}

impl<T> Receiver<T> {
    #[track_caller]
    fn receive(&self, patience: Patience) -> Result<T, Refusal> {
        runtime::use_handle(self, USE_HANDLE, Site::caller());
        match &self.0.flavor {
            Flavor::Unbounded(pipe) => pipe.recv(patience, Site::caller()),
            Flavor::Bounded(channel) => channel.recv(patience, Site::caller()),
        }
    }

    /// Waits for a message. Fails once the channel is empty and every sender is gone.
    #[track_caller]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.receive(Patience::Forever).map_err(|_| RecvError)
    }

    /// Takes a message only if that needs no waiting.
    #[track_caller]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.receive(Patience::None).map_err(|refusal| match refusal {
            Refusal::NotReady => TryRecvError::Empty,
            Refusal::Disconnected => TryRecvError::Disconnected,
        })
    }

    /// As [`recv`](Self::recv). In a model the timeout may expire whenever the channel is empty.
    #[track_caller]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        self.receive(Patience::of(timeout)).map_err(|refusal| match refusal {
            Refusal::NotReady => RecvTimeoutError::Timeout,
            Refusal::Disconnected => RecvTimeoutError::Disconnected,
        })
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        match &self.0.flavor {
            Flavor::Unbounded(pipe) => pipe.close_receiver(self.0.created),
            Flavor::Bounded(channel) => channel.close(Side::Recv, self.0.created),
        }
    }
}

crate::parts::channel::receiver_iterators!();

impl<T> fmt::Debug for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("Sender { .. }")
    }
}

impl<T> fmt::Debug for SyncSender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("SyncSender { .. }")
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("Receiver { .. }")
    }
}
