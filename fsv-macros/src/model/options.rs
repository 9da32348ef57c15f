//! The attribute's arguments, checked against the table of options.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, Ident, LitStr, Result, Token};

/// Each option's name and value, as the builder's `set` takes them.
pub fn parse(arguments: TokenStream) -> Result<Vec<(&'static str, String)>> {
    let mut options = Vec::new();
    for argument in Punctuated::<Argument, Token![,]>::parse_terminated.parse2(arguments)? {
        let Argument { name, value } = argument;
        let at_name = |message| Error::new(name.span(), message);
        let entry = fsv_options::find(&name.to_string()).map_err(at_name)?;
        let option = entry.name.unwrap_or_default();
        if options.iter().any(|(earlier, _)| *earlier == option) {
            return Err(at_name(format!("`{option}` is set twice")));
        }
        let text = if value.is_empty() {
            // A bare name turns a switch on.
            let needs_value = |accepts| at_name(format!("`{option}` needs a value: {accepts}"));
            match (entry.parse)("true") {
                Ok(fsv_options::Setting::Audit(_) | fsv_options::Setting::Log(_)) => "true".into(),
                _ => return Err(needs_value((entry.parse)("").err().unwrap_or_default())),
            }
        } else {
            let text = text(value.clone());
            entry
                .read(&text)
                .map_err(|message| Error::new_spanned(&value, message))?;
            text
        };
        options.push((option, text));
    }
    Ok(options)
}

fn text(value: TokenStream) -> String {
    match syn::parse2::<LitStr>(value.clone()) {
        Ok(string) => string.value(),
        Err(_) => value.to_string(),
    }
}

struct Argument {
    name: Ident,
    value: TokenStream,
}

impl Parse for Argument {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let expected = |error: Error| Error::new(error.span(), "expected `option = value`");
        let name = Ident::parse_any(input).map_err(expected)?;
        let ended = || input.is_empty() || input.peek(Token![,]);
        if !ended() {
            input.parse::<Token![=]>().map_err(expected)?;
        }
        let mut value = TokenStream::new();
        while !ended() {
            value.extend([input.parse::<TokenTree>()?]);
        }
        Ok(Self { name, value })
    }
}

/// Names joined by `::`.
pub struct Path(pub TokenStream);

impl Parse for Path {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut path = input.parse::<Option<Token![::]>>()?.into_token_stream();
        Punctuated::<Ident, Token![::]>::parse_separated_nonempty_with(input, Ident::parse_any)?
            .to_tokens(&mut path);
        Ok(Self(path))
    }
}
