//! The errors of channel operations, as crossbeam names them.

use std::error::Error;
use std::fmt;

const SEND_DISCONNECTED: &str = "sending on a disconnected channel";
const RECV_DISCONNECTED: &str = "receiving on an empty and disconnected channel";

macro_rules! unit_errors {
    ($($(#[$doc:meta])* $name:ident $text:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name;

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad($text)
            }
        }

        impl Error for $name {}
    )*};
}

unit_errors! {
    /// The channel is empty and every sender is gone.
    RecvError RECV_DISCONNECTED;
    /// No operation was ready to be selected.
    TrySelectError "all operations in select would block";
    /// No operation could be selected in time.
    SelectTimeoutError "timed out waiting on select";
    /// No operation was ready.
    TryReadyError "no operation is ready";
    /// No operation became ready in time.
    ReadyTimeoutError "timed out waiting for an operation to be ready";
}

/// Every receiver is gone. It holds the message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SendError<T>(pub T);

impl<T> SendError<T> {
    /// Returns the message.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("SendError(..)")
    }
}

impl<T> fmt::Display for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(SEND_DISCONNECTED)
    }
}

impl<T> Error for SendError<T> {}

/// Defines an error that is either `$waiting` or `Disconnected`, and can be made from `$plain`.
macro_rules! two_way_error {
    ($(#[$doc:meta])* $name:ident $(<$message:ident>)?, $waiting:ident $is_waiting:ident $text:literal, $plain:ident $disconnected:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum $name $(<$message>)? {
            /// The channel was not ready.
            $waiting $(($message))?,
            /// The other end is gone.
            Disconnected $(($message))?,
        }

        impl $(<$message>)? $name $(<$message>)? {
            /// Whether the channel was not ready.
            pub fn $is_waiting(&self) -> bool {
                !self.is_disconnected()
            }

            /// Whether the other end is gone.
            pub fn is_disconnected(&self) -> bool {
                matches!(self, Self::Disconnected { .. })
            }

            $(
                /// Returns the message.
                pub fn into_inner(self) -> $message {
                    let (Self::$waiting(message) | Self::Disconnected(message)) = self;
                    message
                }
            )?
        }

        impl $(<$message>)? From<$plain $(<$message>)?> for $name $(<$message>)? {
            fn from(_error: $plain $(<$message>)?) -> Self {
                Self::Disconnected $((<$plain<$message>>::into_inner(_error)))?
            }
        }

        impl $(<$message>)? fmt::Debug for $name $(<$message>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(if self.is_disconnected() { "Disconnected" } else { stringify!($waiting) })?;
                f.write_str(concat!($(two_way_error!(@elided $message))?))
            }
        }

        impl $(<$message>)? fmt::Display for $name $(<$message>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(if self.is_disconnected() { $disconnected } else { $text })
            }
        }

        impl $(<$message>)? Error for $name $(<$message>)? {}
    };
    (@elided $message:ident) => {
        "(..)"
    };
}

two_way_error! {
    /// Why `try_send` failed. It holds the message.
    TrySendError<T>, Full is_full "sending on a full channel", SendError SEND_DISCONNECTED
}
two_way_error! {
    /// Why `send_timeout` failed. It holds the message.
    SendTimeoutError<T>, Timeout is_timeout "timed out waiting on send operation", SendError SEND_DISCONNECTED
}
two_way_error! {
    /// Why `try_recv` failed.
    TryRecvError, Empty is_empty "receiving on an empty channel", RecvError RECV_DISCONNECTED
}
two_way_error! {
    /// Why `recv_timeout` failed.
    RecvTimeoutError, Timeout is_timeout "timed out waiting on receive operation", RecvError RECV_DISCONNECTED
}
