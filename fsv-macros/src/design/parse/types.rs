//! Types as they are written. They hold ranges, so they are not Rust's.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, Ident, Result, Token, braced};

use super::{bare, list};

#[derive(Clone)]
pub struct Type {
    pub form: Form,
    /// Its first tokens, for errors to point at.
    pub tokens: TokenStream,
}

#[derive(Clone)]
pub enum Form {
    Name(Ident),
    Range(Expr),
    Array(Box<Type>, Expr),
    Tuple(Vec<Type>),
    Option(Box<Type>),
    Set(Box<Type>),
    Bag(Box<Type>, Expr),
    Map(Box<Type>, Box<Type>),
    Channel {
        message: Box<Type>,
        capacity: Expr,
        lossy: bool,
    },
    /// A lossy channel with no capacity.
    Queue(Box<Type>),
    Network {
        message: Box<Type>,
        copies: Expr,
        lossy: bool,
        repeating: bool,
    },
    Symmetric(Expr),
}

/// A struct, or a variant of an enum.
pub struct Fields {
    pub name: Ident,
    /// Empty if the fields have no names.
    pub names: Vec<Ident>,
    pub types: Vec<Type>,
}

impl Type {
    pub const EXPECTED: &str = "expected a type: `bool`, a range such as `0..n`, `int`, `nat`, `clock`, a declared type, `[T; n]`, `(T, U)`, `Option<T>`, `Set<T>`, `Bag<T, n>`, `Map<K, V>`, `chan(T, n)`, `lossy_chan(T, n)` or `network(T, n)`";
}

/// The tokens up to the end of a type. They are cut out, or `0..n = 1` would be one expression.
fn cut(input: ParseStream, in_angles: bool) -> Result<TokenStream> {
    let mut tokens = TokenStream::new();
    let ends = || input.peek(Token![;]) || input.peek(Token![,]) || input.peek(Token![=]);
    while !(input.is_empty() || ends() || (in_angles && input.peek(Token![>]))) {
        match input.parse::<Option<Token![..=]>>()? {
            Some(dots) => dots.to_tokens(&mut tokens),
            None => tokens.extend([input.parse::<TokenTree>()?]),
        }
    }
    if tokens.is_empty() {
        Err(input.error("expected a type"))
    } else {
        Ok(tokens)
    }
}

fn generic(name: &Ident, input: ParseStream) -> Result<Form> {
    let usage = match name.to_string().as_str() {
        "Option" => "Option<T>",
        "Set" => "Set<T>",
        "Bag" => "Bag<T, copies>",
        "Map" => "Map<K, V>",
        _ => return Err(Error::new(name.span(), Type::EXPECTED)),
    };
    let misused = |_| Error::new(name.span(), format!("this type is written `{usage}`"));
    input.parse::<Token![<]>()?;
    let first = Box::new(read(input, true)?);
    if usage.contains(',') {
        input.parse::<Token![,]>().map_err(misused)?;
    }
    let form = match name.to_string().as_str() {
        "Option" => Form::Option(first),
        "Set" => Form::Set(first),
        "Bag" => Form::Bag(first, syn::parse2(cut(input, true).map_err(misused)?)?),
        _ => Form::Map(first, Box::new(read(input, true)?)),
    };
    input.parse::<Token![>]>().map_err(misused)?;
    Ok(form)
}

/// The arguments of `chan`, `lossy_chan` or `network`.
fn carrier(name: &Ident, input: ParseStream) -> Result<Form> {
    let message = Box::new(input.parse()?);
    match name.to_string().as_str() {
        "lossy_chan" if input.is_empty() => return Ok(Form::Queue(message)),
        "chan" if input.is_empty() => {
            let problem = "no checker can decide a channel that has no capacity and never loses a message; write `chan(T, capacity)` or `lossy_chan(T)`";
            return Err(Error::new(name.span(), problem));
        }
        _ => {}
    }
    input.parse::<Token![,]>().map_err(|_| {
        Error::new(
            name.span(),
            format!("this type is written `{name}(T, capacity)`"),
        )
    })?;
    let (capacity, _) = (input.parse()?, input.parse::<Option<Token![,]>>()?);
    if name != "network" {
        return Ok(Form::Channel {
            message,
            capacity,
            lossy: name != "chan",
        });
    }
    let flaws = Punctuated::<Ident, Token![,]>::parse_terminated(input)?;
    if let Some(other) = flaws
        .iter()
        .find(|&flaw| flaw != "lossy" && flaw != "repeating")
    {
        return Err(Error::new(
            other.span(),
            "a network may be `lossy` and `repeating`",
        ));
    }
    let [lossy, repeating] = ["lossy", "repeating"].map(|word| flaws.iter().any(|it| it == word));
    Ok(Form::Network {
        message,
        copies: capacity,
        lossy,
        repeating,
    })
}

fn read(input: ParseStream, in_angles: bool) -> Result<Type> {
    if input.peek(Ident) && input.peek2(Token![<]) && !input.peek2(Token![<<]) {
        let name: Ident = input.parse()?;
        return Ok(Type {
            form: generic(&name, input)?,
            tokens: name.into_token_stream(),
        });
    }
    let tokens = cut(input, in_angles)?;
    let form = match &tokens.clone().into_iter().collect::<Vec<_>>()[..] {
        [TokenTree::Ident(name)] => Form::Name(name.clone()),
        [TokenTree::Group(group)] if group.delimiter() == Delimiter::Bracket => {
            let array = |input: ParseStream| {
                let item = Box::new(input.parse()?);
                let misused = |_| Error::new(group.span(), "this type is written `[T; n]`");
                input.parse::<Token![;]>().map_err(misused)?;
                Ok(Form::Array(item, input.parse()?))
            };
            array.parse2(group.stream())?
        }
        [TokenTree::Group(group)] if group.delimiter() != Delimiter::Brace => {
            let fields = Punctuated::<Type, Token![,]>::parse_terminated.parse2(group.stream())?;
            if fields.len() == 1 && !fields.trailing_punct() {
                return Ok(fields[0].clone());
            }
            Form::Tuple(fields.into_iter().collect())
        }
        [TokenTree::Ident(name), TokenTree::Group(group)] => match name.to_string().as_str() {
            "symmetric" => Form::Symmetric(syn::parse2(group.clone().into_token_stream())?),
            "chan" | "lossy_chan" | "network" => {
                (|input: ParseStream| carrier(name, input)).parse2(group.stream())?
            }
            _ => return Err(Error::new_spanned(tokens, Type::EXPECTED)),
        },
        _ => match syn::parse2(tokens.clone()) {
            Ok(range) if matches!(bare(&range), Expr::Range(_)) => Form::Range(range),
            _ => return Err(Error::new_spanned(tokens, Type::EXPECTED)),
        },
    };
    Ok(Type { form, tokens })
}

impl Parse for Type {
    fn parse(input: ParseStream) -> Result<Type> {
        read(input, false)
    }
}

impl ToTokens for Type {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.tokens.to_tokens(tokens);
    }
}

impl Parse for Fields {
    fn parse(input: ParseStream) -> Result<Fields> {
        Attribute::parse_outer(input)?;
        let name = input.parse()?;
        if !input.peek(syn::token::Brace) {
            return Ok(Fields {
                name,
                names: Vec::new(),
                types: list(input, Type::parse)?,
            });
        }
        let content;
        braced!(content in input);
        let field = |input: ParseStream| {
            Attribute::parse_outer(input)?;
            let (name, _) = (input.parse::<Ident>()?, input.parse::<Token![:]>()?);
            Ok((name, input.parse::<Type>()?))
        };
        let (names, types) = content
            .parse_terminated(field, Token![,])?
            .into_iter()
            .unzip();
        Ok(Fields { name, names, types })
    }
}
