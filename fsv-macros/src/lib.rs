//! The procedural macros of fsv. Use them through the `fsv` crate.

#[cfg(feature = "design")]
mod design;
#[cfg(feature = "instrumented")]
mod instrumented;
mod model;
mod threads;

use proc_macro::TokenStream;

/// Makes a function a `#[test]` that runs every execution of its body.
///
/// It takes options, such as `#[fsv::model(memory = sc, preemptions = 2, expect = deadlock)]`; see
/// `fsv::model::Builder`. The function may be `async`, and may return a `Result`. What its body
/// prints shows only for a failing execution.
#[proc_macro_attribute]
pub fn model(arguments: TokenStream, item: TokenStream) -> TokenStream {
    model::expand(arguments.into(), item.into()).into()
}

/// The body of `fsv::threads!`, which passes the path of the crate first, in parentheses.
#[doc(hidden)]
#[proc_macro]
pub fn threads(input: TokenStream) -> TokenStream {
    threads::expand(input.into()).into()
}

/// The body of `fsv_design::design!`, which passes the path of the crate first.
#[cfg(feature = "design")]
#[doc(hidden)]
#[proc_macro]
pub fn expand_design(input: TokenStream) -> TokenStream {
    design::expand(input.into()).into()
}

/// `#[test]`, under `cargo fsv`.
#[cfg(feature = "instrumented")]
#[doc(hidden)]
#[proc_macro_attribute]
pub fn ordinary_test(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    instrumented::test(item.into()).into()
}

/// `#[global_allocator]`, under `cargo fsv`.
#[cfg(feature = "instrumented")]
#[doc(hidden)]
#[proc_macro_attribute]
pub fn observed_allocator(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    instrumented::global_allocator(item.into()).into()
}

/// `asm!`, under `cargo fsv`.
#[cfg(feature = "instrumented")]
#[doc(hidden)]
#[proc_macro]
pub fn watched_asm(arguments: TokenStream) -> TokenStream {
    instrumented::asm(arguments.into()).into()
}
