//! `design!`: parse the items, check their types, and emit calls of fsv's design builder.

mod actions;
mod calls;
mod clocks;
mod control;
mod coverage;
mod data;
mod declarations;
mod expr;
mod items;
mod methods;
mod operators;
mod parse;
mod patterns;
mod populations;
mod procedures;
mod processes;
mod quantifiers;
mod relations;
mod scope;
mod sequence;
mod ty;
mod typed;
mod types;
mod unordered;
mod variables;

use proc_macro2::TokenStream;
use quote::quote;

use parse::{Check, Design, Input};

/// The input starts with the path of `fsv-design`, which the wrapping `macro_rules!` supplies.
pub fn expand(input: TokenStream) -> TokenStream {
    let Input {
        fsv,
        designs,
        checks,
    } = match syn::parse2(parse::rewrite(input)) {
        Ok(input) => input,
        Err(error) => return error.into_compile_error(),
    };
    let designs = designs.iter().map(|design| function(&fsv, design));
    let checks = checks
        .iter()
        .map(|check| test(&fsv, check).unwrap_or_else(syn::Error::into_compile_error));
    quote!(#(#designs)* #(#checks)*)
}

fn function(fsv: &TokenStream, design: &Design) -> TokenStream {
    let Design {
        attributes,
        visibility,
        name,
        parameters,
        ..
    } = design;
    let (names, types): (Vec<_>, Vec<_>) = parameters.iter().cloned().unzip();
    // A mistake leaves the function in place, so that its callers add no errors of their own.
    let body = items::design(design).unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!(let _ = (#(#names,)*); #error)
    });
    quote! {
        #(#attributes)*
        #[allow(clippy::all, clippy::pedantic, clippy::nursery)]
        #visibility fn #name(#(#names: #types),*) -> #fsv::Design {
            #[allow(unused_imports)]
            use #fsv::__private as __fsv;
            #body
        }
    }
}

fn test(fsv: &TokenStream, check: &Check) -> syn::Result<TokenStream> {
    let Check {
        attributes,
        name,
        design,
        options,
    } = check;
    let options = options.iter().map(|(option, value)| {
        let (name, text) = (option.to_string(), value.to_string());
        let checked = fsv_options::design::Options::default().set(&name, &text);
        checked.map_err(|error| syn::Error::new_spanned(quote!(#option #value), error))?;
        Ok(quote!(.option(#name, #text)))
    });
    let options = options.collect::<syn::Result<Vec<_>>>()?;
    Ok(quote! {
        #[::core::prelude::v1::test]
        #(#attributes)*
        fn #name() {
            #fsv::Design::check(&#design #(#options)*);
        }
    })
}
