use super::{End, SendError, SendTimeoutError, TrySendError, end_methods};
use crate::parts::channel::{Channel, Patience, Refusal, USE_HANDLE};
use crate::runtime::{self, Site};
use crate::time::{Duration, Instant};
use std::ptr;

/// The sending end of a channel.
pub struct Sender<T>(pub(super) End<T>);

impl<T> Sender<T> {
    #[track_caller]
    pub(super) fn channel(&self) -> &Channel<T> {
        runtime::use_handle(self, USE_HANDLE, Site::caller());
        &self.0.0.channel
    }

    /// Waits for room and sends a message, or hands it back if every receiver is gone.
    #[track_caller]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.channel()
            .send(message, Patience::Forever, Site::caller())
            .map_err(|(_, message)| SendError(message))
    }

    /// Sends a message only if that needs no waiting.
    #[track_caller]
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        self.channel().send(message, Patience::None, Site::caller()).map_err(
            |(refusal, message)| match refusal {
                Refusal::NotReady => TrySendError::Full(message),
                Refusal::Disconnected => TrySendError::Disconnected(message),
            },
        )
    }

    /// As [`send`](Self::send). In a model the timeout may expire whenever the channel is full.
    #[track_caller]
    pub fn send_timeout(&self, message: T, timeout: Duration) -> Result<(), SendTimeoutError<T>> {
        self.channel().send(message, Patience::of(timeout), Site::caller()).map_err(
            |(refusal, message)| match refusal {
                Refusal::NotReady => SendTimeoutError::Timeout(message),
                Refusal::Disconnected => SendTimeoutError::Disconnected(message),
            },
        )
    }

    /// As [`send_timeout`](Self::send_timeout), until a deadline.
    #[track_caller]
    pub fn send_deadline(&self, message: T, deadline: Instant) -> Result<(), SendTimeoutError<T>> {
        self.send_timeout(message, deadline - Instant::now())
    }

    /// The number of waiting messages.
    #[track_caller]
    pub fn len(&self) -> usize {
        self.channel().ledger.len(Site::caller())
    }

    /// The most messages that it can hold, if it is bounded.
    pub fn capacity(&self) -> Option<usize> {
        self.channel().ledger.capacity()
    }

    /// Whether both send to one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        ptr::eq(self.channel(), other.channel())
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

end_methods!(Sender);
