//! `#[fsv::model(..)]`.

mod conditions;
mod function;
mod options;

use function::Function;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let parsed = syn::parse2::<Function>(item)
        .and_then(|function| Ok((options::parse(arguments.clone())?, function)));
    // On an error the item is left out, so that nothing in it can add a second one.
    let (options, function) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return error.to_compile_error(),
    };
    let Function {
        attributes,
        visibility,
        asyncness,
        name,
        output,
        body,
    } = function;

    let module = own_path();
    let is_tokios = |it: &TokenStream| {
        let text = it.to_string().replace(' ', "");
        text.trim_start_matches(['#', '[', ':'])
            .starts_with("tokio::test")
    };
    if attributes.iter().any(is_tokios) {
        // That attribute must come first, to put the body in a runtime.
        return quote!(#(#attributes)* #[#module(#arguments)] #visibility #asyncness fn #name() #output #body);
    }
    let support = quote!(#module::__attribute);
    let options = options.iter().map(|(name, value)| quote!((#name, #value)));
    let mut call = quote_spanned!(name.span()=> __fsv_model());
    if asyncness.is_some() {
        call = quote_spanned!(name.span()=> #support::block_on(#call));
    }
    let located = support.clone().into_iter().map(|mut token| {
        token.set_span(token.span().located_at(name.span()));
        token
    });
    let run = quote_spanned!(name.span()=> #(#located)*::Outcome::assert_ok(#call));
    let conditions = conditions::declare(&support, quote!(#body));
    quote! {
        #[::core::prelude::v1::test]
        #(#attributes)*
        #visibility fn #name() {
            #[allow(unused_imports)]
            use #support::{dbg, eprint, eprintln, print, println};
            #asyncness fn __fsv_model() #output #body
            #support::check(&[#(#options),*], || { #conditions #run });
        }
    }
}

/// The path by which the user named this attribute.
///
/// The attribute and the module `fsv::model` share a name, so whatever path reaches one reaches the
/// other: through a renamed dependency, a `use`, or another crate's `pub use fsv::*`.
fn own_path() -> TokenStream {
    let written = Span::call_site().source_text().unwrap_or_default();
    let written = written.trim_start_matches(['#', '[', ' ']);
    let path = written
        .split(['(', '[', '{', ']'])
        .next()
        .unwrap_or_default();
    match syn::parse_str::<options::Path>(path) {
        Ok(path) => path.0,
        // A macro wrote the attribute, as `#[$attribute]`.
        Err(_) => {
            let name = ["fsv", "loom"].into_iter().find_map(dependency_name);
            let name = Ident::new(name.as_deref().unwrap_or("fsv"), Span::call_site());
            quote!(::#name::model)
        }
    }
}

/// What the crate being compiled calls `library`, from rustc's `--extern name=path` arguments.
fn dependency_name(library: &str) -> Option<String> {
    std::env::args_os().find_map(|argument| {
        let (name, path) = argument.to_str()?.split_once('=')?;
        let file = std::path::Path::new(path).file_name()?.to_str()?;
        let matches = file.starts_with(&format!("lib{library}-"));
        (matches && syn::parse_str::<Ident>(name).is_ok()).then(|| name.to_owned())
    })
}
