//! The function under the attribute. Its body is passed on unparsed.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, Result, Token, token};

pub struct Function {
    pub attributes: Vec<TokenStream>,
    pub visibility: TokenStream,
    pub asyncness: Option<Token![async]>,
    pub name: Ident,
    /// Empty, or `-> Type`.
    pub output: TokenStream,
    pub body: TokenTree,
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut attributes = Vec::new();
        while let Some(pound) = input.parse::<Option<Token![#]>>()? {
            let content: Group = input.parse()?;
            // The expansion adds `#[test]`, and a second would run the model twice.
            let text = content.stream().to_string().replace(' ', "");
            if text != "test" && !text.ends_with("::v1::test") {
                attributes.push(quote!(#pound #content));
            }
        }

        let mut visibility = TokenStream::new();
        let from_macro = input.cursor().group(Delimiter::None);
        if from_macro.is_some_and(|(inside, ..)| inside.eof()) {
            input.parse::<TokenTree>()?;
        } else if let Some(keyword) = input.parse::<Option<Token![pub]>>()? {
            keyword.to_tokens(&mut visibility);
            if input.peek(token::Paren) {
                visibility.extend([input.parse::<TokenTree>()?]);
            }
        }

        let asyncness = input.parse()?;
        if input.parse::<Option<Token![fn]>>()?.is_none() {
            return Err(input.error("`#[fsv::model]` goes on a plain `fn` or `async fn`"));
        }
        let name = input.parse()?;
        if input.peek(Token![<]) {
            return Err(input.error("a model cannot be generic; call a generic function from it"));
        }
        let parameters = input.parse::<Group>()?.stream();
        if !parameters.is_empty() {
            let message = "a model takes no arguments; use `fsv::choose` to try several values";
            return Err(Error::new_spanned(parameters, message));
        }

        let mut rest: Vec<_> = input.parse::<TokenStream>()?.into_iter().collect();
        let Some(body @ TokenTree::Group(_)) = rest.pop() else {
            return Err(Error::new_spanned(name, "a model needs a body"));
        };
        Ok(Self {
            attributes,
            visibility,
            asyncness,
            name,
            output: rest.into_iter().collect(),
            body,
        })
    }
}
