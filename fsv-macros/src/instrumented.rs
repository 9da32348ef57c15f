//! What `cargo fsv` puts in place of `#[test]`, `#[global_allocator]` and `asm!`.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};

/// This span has the macro's edition, so the path means the same in a crate of any.
fn support() -> TokenStream {
    quote_spanned!(Span::mixed_site()=> ::__fsv_core::__private)
}

/// The tokens, without the invisible groups that `macro_rules` puts around its arguments.
fn flatten(tokens: TokenStream) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flatten(group.stream()),
        token => vec![token],
    };
    tokens.into_iter().flat_map(open).collect()
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

/// The last word of an attribute's path.
fn attribute_name(attribute: &Group) -> String {
    let tokens = flatten(attribute.stream());
    let is_path = |token: &&TokenTree| match token {
        TokenTree::Punct(punct) => punct.as_char() == ':',
        token => matches!(token, TokenTree::Ident(_)),
    };
    tokens
        .iter()
        .take_while(is_path)
        .last()
        .map(TokenTree::to_string)
        .unwrap_or_default()
}

/// The text in `should_panic = ".."` or `should_panic(expected = "..")`.
fn expected_text(tokens: TokenStream) -> Option<TokenTree> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Group(group) => expected_text(group.stream()),
        TokenTree::Literal(_) => Some(token),
        _ => None,
    })
}

pub fn test(item: TokenStream) -> TokenStream {
    const FOR_THE_HARNESS: [&str; 8] = [
        "ignore", "cfg", "doc", "allow", "warn", "deny", "forbid", "expect",
    ];
    let (support, all) = (support(), Vec::from_iter(item.clone()));
    let (mut outer, mut inner, mut rest) = (Vec::new(), Vec::new(), &all[..]);
    let mut should_panic = quote_spanned!(Span::mixed_site()=> ::core::option::Option::None);
    while let [
        pound @ TokenTree::Punct(_),
        TokenTree::Group(attribute),
        after @ ..,
    ] = rest
    {
        match attribute_name(attribute).as_str() {
            // That attribute makes a test itself.
            "model" => return item,
            "should_panic" => {
                let text = expected_text(attribute.stream()).map_or(quote!(""), TokenStream::from);
                should_panic =
                    quote_spanned!(Span::mixed_site()=> ::core::option::Option::Some(#text));
            }
            name if FOR_THE_HARNESS.contains(&name) => outer.push(quote!(#pound #attribute)),
            _ => inner.push(quote!(#pound #attribute)),
        }
        rest = after;
    }
    let signature = flatten(rest.iter().cloned().collect());
    let keyword = signature.iter().position(|token| is_word(token, "fn"));
    let name = keyword.and_then(|keyword| match &signature[keyword + 1..] {
        [name, TokenTree::Group(parameters), ..]
            if parameters.stream().is_empty() || !inner.is_empty() =>
        {
            Some((keyword, name))
        }
        _ => None,
    });
    // The compiler has its own words for what cannot be a test.
    let Some((keyword, name)) = name else {
        return quote!(#[#support::real_test] #item);
    };
    let visibility = signature[..keyword]
        .iter()
        .filter(|it| is_word(it, "pub") || matches!(it, TokenTree::Group(_)));
    quote! {
        #[#support::real_test]
        #(#outer)*
        #(#visibility)* fn #name() {
            #(#inner)*
            #(#rest)*
            #support::run_test(#name, #should_panic)
        }
    }
}

pub fn global_allocator(item: TokenStream) -> TokenStream {
    let support = support();
    quote!(#support::plug_allocator! { #item })
}

pub fn asm(arguments: TokenStream) -> TokenStream {
    let (support, tokens) = (support(), flatten(arguments.clone()));
    let has_no_memory = tokens.windows(2).any(|pair| match pair {
        [word, TokenTree::Group(options)] if is_word(word, "options") => flatten(options.stream())
            .iter()
            .any(|it| is_word(it, "nomem")),
        _ => false,
    });
    // The templates come first, and end where the first operand or option begins.
    let is_operand = |token: &&TokenTree| {
        [
            "in",
            "out",
            "lateout",
            "inout",
            "inlateout",
            "const",
            "sym",
            "label",
            "options",
            "clobber_abi",
        ]
        .iter()
        .any(|word| is_word(token, word))
    };
    let templates = Vec::from_iter(tokens.iter().take_while(|it| !is_operand(it)));
    let is_blank = |token: &&TokenTree| match token {
        TokenTree::Literal(text) => {
            let text = text.to_string();
            let text = text.trim_matches(['r', '#', '"', ' ']);
            text.is_empty() || (text.starts_with("/*") && text.find("*/") == Some(text.len() - 2))
        }
        token => !matches!(token, TokenTree::Group(_)),
    };
    if has_no_memory || templates.iter().all(is_blank) {
        return quote!(#support::real_asm!(#arguments));
    }
    let text = quote!(#(#templates)*).to_string();
    let is_fence = ["lock", "mfence", "xchg"]
        .iter()
        .any(|word| text.contains(word));
    quote!({
        #support::note_assembly(#is_fence);
        #support::real_asm!(#arguments)
    })
}
