//! The procedural macros of fsv. Use them through the `fsv` crate.

mod threads;

/// The body of `fsv::threads!`, which passes the path of the crate first, in parentheses.
#[doc(hidden)]
#[proc_macro]
pub fn threads(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    threads::expand(input.into()).into()
}
