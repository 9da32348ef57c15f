use super::select::Select;
use super::timer::{self, Timer};
use super::{End, RecvError, RecvTimeoutError, TryRecvError, end_methods};
use crate::parts::channel::{Patience, Refusal, USE_HANDLE};
use crate::runtime::{self, Site};
use crate::time::{Duration, Instant};
use std::iter::FusedIterator;
use std::sync::Arc;

/// The receiving end of a channel.
pub struct Receiver<T>(pub(super) Flavor<T>);

pub(super) enum Flavor<T> {
    Channel(End<T>),
    /// The function is the identity, which only `T = Instant` has.
    Timer(Arc<Timer>, fn(Instant) -> T),
    Never,
}

impl<T> Receiver<T> {
    #[track_caller]
    fn receive(&self, patience: Patience) -> Result<T, Refusal> {
        runtime::use_handle(self, USE_HANDLE, Site::caller());
        if let Flavor::Channel(end) = &self.0 {
            return end.0.channel.recv(patience, Site::caller());
        }
        let mut select = Select::new();
        select.recv(self);
        select
            .claim(patience)
            .ok_or(Refusal::NotReady)?
            .recv(self)
            .map_err(|_| Refusal::Disconnected)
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

    /// As [`recv_timeout`](Self::recv_timeout), until a deadline.
    #[track_caller]
    pub fn recv_deadline(&self, deadline: Instant) -> Result<T, RecvTimeoutError> {
        self.recv_timeout(deadline - Instant::now())
    }

    /// The number of waiting messages.
    #[track_caller]
    pub fn len(&self) -> usize {
        match &self.0 {
            Flavor::Channel(end) => end.0.channel.ledger.len(Site::caller()),
            Flavor::Timer(timer, _) => {
                let due = timer.due(Site::caller());
                timer::may_pass(due.as_slice(), Site::caller());
                usize::from(due.is_some_and(|due| due <= Instant::now()))
            }
            Flavor::Never => 0,
        }
    }

    /// The most messages that it can hold, if it is bounded.
    pub fn capacity(&self) -> Option<usize> {
        match &self.0 {
            Flavor::Channel(end) => end.0.channel.ledger.capacity(),
            Flavor::Timer(..) => Some(1),
            Flavor::Never => Some(0),
        }
    }

    /// Whether both receive from one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Flavor::Channel(this), Flavor::Channel(other)) => Arc::ptr_eq(&this.0, &other.0),
            (Flavor::Timer(this, _), Flavor::Timer(other, _)) => Arc::ptr_eq(this, other),
            (Flavor::Never, Flavor::Never) => true,
            _ => false,
        }
    }
}

impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        Self(match &self.0 {
            Flavor::Channel(end) => Flavor::Channel(end.clone()),
            Flavor::Timer(timer, deliver) => Flavor::Timer(timer.clone(), *deliver),
            Flavor::Never => Flavor::Never,
        })
    }
}

end_methods!(Receiver);
crate::parts::channel::receiver_iterators!();

impl<T> FusedIterator for Iter<'_, T> {}
impl<T> FusedIterator for IntoIter<T> {}
