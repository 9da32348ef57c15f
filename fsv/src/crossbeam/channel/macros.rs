/// `crossbeam::select!`: waits until one of several operations is ready, and runs its arm. A model
/// tries each that is.
///
/// ```
/// use fsv::crossbeam::channel::{bounded, select, unbounded};
/// use std::time::Duration;
///
/// let (_jobs_in, jobs) = unbounded::<u32>();
/// let (results, _results_out) = bounded(1);
/// let sent = select! {
///     recv(jobs) -> _job => false,
///     send(results, 7) -> result => result.is_ok(),
///     default(Duration::from_secs(1)) => false,
/// };
/// assert!(sent);
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __select {
    ($($arms:tt)*) => {{
        let mut select = $crate::crossbeam::channel::Select::new();
        $crate::__select_arms!(select [] [] $($arms)*)
    }};
}

/// As `select!`, but it prefers earlier arms.
#[doc(hidden)]
#[macro_export]
macro_rules! __select_biased {
    ($($arms:tt)*) => {{
        let mut select = $crate::crossbeam::channel::Select::new_biased();
        $crate::__select_arms!(select [] [] $($arms)*)
    }};
}

/// Takes the `Select`, the arms already added to it, the default arm, and the input that is left.
#[doc(hidden)]
#[macro_export]
macro_rules! __select_arms {
    (@body $select:ident $arms:tt $default:tt $head:tt $body:block $(, $($rest:tt)*)?) => {
        $crate::__select_arms!(@add $select $arms $default $head $body $($($rest)*)?)
    };
    (@body $select:ident $arms:tt $default:tt $head:tt $body:block $next:ident $($rest:tt)*) => {
        $crate::__select_arms!(@add $select $arms $default $head $body $next $($rest)*)
    };
    (@body $select:ident $arms:tt $default:tt $head:tt $body:expr $(, $($rest:tt)*)?) => {
        $crate::__select_arms!(@add $select $arms $default $head $body $($($rest)*)?)
    };

    (@add $select:ident [$($arms:tt)*] $default:tt ($method:ident $end:ident $handle:expr, $result:pat $(, $message:expr)?) $body:tt $($rest:tt)*) => {
        match $handle {
            ref handle => {
                let handle: &$crate::crossbeam::channel::$end<_> = handle;
                let index = $select.$method(handle);
                $crate::__select_arms!($select [$($arms)* (index $method (handle $(, $message)?) $result => $body)] $default $($rest)*)
            }
        }
    };
    (@add $select:ident $arms:tt [] ($method:ident $arguments:tt) $body:tt $($rest:tt)*) => {
        $crate::__select_arms!($select $arms [$method $arguments $body] $($rest)*)
    };
    (@add $($rest:tt)*) => {
        ::core::compile_error!("there can be only one `default` arm in a `select!`")
    };

    (@run $operation:ident [$(($index:ident $method:ident $arguments:tt $result:pat => $body:tt))*]) => {
        $(if $operation.index() == $index {
            let $result = $operation.$method $arguments;
            $body
        } else)* {
            ::core::unreachable!("selected {:?}, which has no arm", $operation)
        }
    };

    ($select:ident $arms:tt $default:tt recv($receiver:expr $(,)?) -> $result:pat => $($rest:tt)+) => {
        $crate::__select_arms!(@body $select $arms $default (recv Receiver $receiver, $result) $($rest)+)
    };
    ($select:ident $arms:tt $default:tt send($sender:expr, $message:expr $(,)?) -> $result:pat => $($rest:tt)+) => {
        $crate::__select_arms!(@body $select $arms $default (send Sender $sender, $result, $message) $($rest)+)
    };
    ($select:ident $arms:tt $default:tt default $(())? => $($rest:tt)+) => {
        $crate::__select_arms!(@body $select $arms $default (try_select ()) $($rest)+)
    };
    ($select:ident $arms:tt $default:tt default($timeout:expr $(,)?) => $($rest:tt)+) => {
        $crate::__select_arms!(@body $select $arms $default (select_timeout ($timeout)) $($rest)+)
    };
    ($select:ident [] []) => {
        ::core::compile_error!("a `select!` needs at least one arm")
    };
    ($select:ident $arms:tt []) => {{
        let operation = $select.select();
        $crate::__select_arms!(@run operation $arms)
    }};
    ($select:ident $arms:tt [$method:ident $arguments:tt $body:tt]) => {
        match $select.$method $arguments.map($crate::crossbeam::channel::SelectedOperation::unbind) {
            ::core::result::Result::Ok(operation) => $crate::__select_arms!(@run operation $arms),
            ::core::result::Result::Err(_) => $body,
        }
    };
    ($($rest:tt)*) => {
        ::core::compile_error!(
            "expected `recv(r) -> result => ..`, `send(s, message) -> result => ..`, `default => ..` or `default(timeout) => ..`"
        )
    };
}
