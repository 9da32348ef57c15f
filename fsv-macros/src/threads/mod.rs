//! `threads!`: parse the entries, and expand each to a value that `fsv` runs.

mod parse;

use parse::{Entry, Shape};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};

pub fn expand(input: TokenStream) -> TokenStream {
    let mut tokens = input.into_iter();
    let Some(TokenTree::Group(krate)) = tokens.next() else {
        return quote!(::core::compile_error!("call this through `fsv::threads!`"));
    };
    match parse::entries(&tokens.collect::<Vec<_>>()) {
        Ok(entries) => generate(&krate.stream(), &entries),
        Err(error) => error.into_compile_error(),
    }
}

fn generate(krate: &TokenStream, entries: &[Entry]) -> TokenStream {
    let jobs = format_ident!("jobs", span = Span::mixed_site());
    let locals: Vec<_> = (0..entries.len())
        .map(|i| format_ident!("entry{i}", span = Span::mixed_site()))
        .collect();
    let values = entries.iter().map(value);
    quote!({
        use #krate::__threads as __fsv_threads;
        #(let mut #locals = #values;)*
        let mut #jobs = #krate::__private::Vec::new();
        #(#locals.add_to(&mut #jobs);)*
        __fsv_threads::run(#jobs);
        (#(#locals.result(),)*)
    })
}

fn value(
    Entry {
        name,
        shape,
        closure,
        span,
    }: &Entry,
) -> TokenStream {
    let name = match name {
        Some(name) => quote!(::core::option::Option::Some(#name)),
        None => quote!(::core::option::Option::None),
    };
    let (kind, count) = match shape {
        Shape::Single => (quote!(Single), None),
        Shape::Indexed(count) => (quote!(Indexed), Some(quote!(#count,))),
        Shape::Twins(count) => (quote!(Twins), Some(quote!(#count,))),
    };
    // With the entry's span, reports point at its line.
    quote_spanned!(*span=> __fsv_threads::#kind::new(__fsv_threads::Label::new(#name), #count #closure))
}
