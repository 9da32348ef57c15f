//! Finds each `sometimes!` in a model's body, so that one which no execution gets to still counts.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{quote, quote_spanned};

pub fn declare(support: &TokenStream, body: TokenStream) -> TokenStream {
    let tokens: Vec<_> = body.into_iter().collect();
    // What an attribute may compile out, or a local macro may never expand, cannot be demanded.
    let is_conditional = |token: &TokenTree| match token {
        TokenTree::Punct(punct) => punct.as_char() == '#',
        TokenTree::Ident(name) => name == "macro_rules",
        _ => false,
    };
    if tokens.iter().any(is_conditional) {
        return TokenStream::new();
    }
    let declarations = (0..tokens.len()).map(|at| match &tokens[at..] {
        [TokenTree::Ident(name), TokenTree::Punct(bang), TokenTree::Group(arguments), ..]
            if name == "sometimes" && bang.as_char() == '!' =>
        {
            let text = arguments.stream().to_string();
            let mut call = Group::new(Delimiter::Parenthesis, quote!(#text));
            call.set_span(name.span());
            quote_spanned!(name.span()=> { use #support::declare_condition as declare; declare #call; })
        }
        [TokenTree::Group(group), ..] => declare(support, group.stream()),
        _ => TokenStream::new(),
    });
    declarations.collect()
}
