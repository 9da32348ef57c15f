//! Printing that shows once, for the failing execution, rather than once for every execution.
//!
//! The body of a `#[fsv::model]` test gets these macros in place of std's. Elsewhere, import the
//! ones that you need by name. Outside a model they are std's.
//!
//! ```
//! use fsv::output::println;
//!
//! fsv::model(|| println!("this shows only in a failure's report, or in a replay"));
//! ```

use crate::runtime;
use std::fmt::Arguments;

#[doc(hidden)]
pub fn __write(to_stderr: bool, text: Arguments<'_>) {
    match (runtime::in_model(), to_stderr) {
        (true, _) => runtime::print(text),
        (false, false) => std::print!("{text}"),
        (false, true) => std::eprint!("{text}"),
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! __fsv_print {
    ($($text:tt)*) => { $crate::output::__write(false, ::core::format_args!($($text)*)) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __fsv_eprint {
    ($($text:tt)*) => { $crate::output::__write(true, ::core::format_args!($($text)*)) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __fsv_println {
    () => { $crate::output::print!("\n") };
    ($($text:tt)*) => { $crate::output::print!("{}\n", ::core::format_args!($($text)*)) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __fsv_eprintln {
    () => { $crate::output::eprint!("\n") };
    ($($text:tt)*) => { $crate::output::eprint!("{}\n", ::core::format_args!($($text)*)) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __fsv_dbg {
    () => { $crate::output::eprintln!("[{}]", ::core::panic::Location::caller()) };
    ($value:expr $(,)?) => {
        // A `match` keeps the expression's temporaries alive, as a `let` would not.
        match $value {
            value => {
                $crate::output::eprintln!(
                    "[{}:{}] {} = {:#?}",
                    ::core::file!(),
                    ::core::line!(),
                    ::core::stringify!($value),
                    &value
                );
                value
            }
        }
    };
    ($($value:expr),+ $(,)?) => { ($($crate::output::dbg!($value)),+,) };
}

/// As [`std::dbg!`].
#[doc(inline)]
pub use __fsv_dbg as dbg;
/// As [`std::eprint!`].
#[doc(inline)]
pub use __fsv_eprint as eprint;
/// As [`std::eprintln!`].
#[doc(inline)]
pub use __fsv_eprintln as eprintln;
/// As [`std::print!`].
#[doc(inline)]
pub use __fsv_print as print;
/// As [`std::println!`].
#[doc(inline)]
pub use __fsv_println as println;
