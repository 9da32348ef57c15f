//! Splits the input into entries by its tokens alone, which spares users a parser for all of Rust.

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::{Error, Result};

pub enum Shape {
    Single,
    Indexed(TokenStream),
    Twins(TokenStream),
}

pub struct Entry {
    pub name: Option<String>,
    pub shape: Shape,
    pub closure: TokenStream,
    pub span: Span,
}

pub fn entries(mut tokens: &[TokenTree]) -> Result<Vec<Entry>> {
    if tokens.is_empty() {
        return Err(Error::new(
            Span::call_site(),
            "expected at least one closure, as in `threads! { worker: || .. }`",
        ));
    }
    let mut entries: Vec<Entry> = Vec::new();
    while !tokens.is_empty() {
        let (entry, rest) = entry(tokens)?;
        if let Some(name) = &entry.name
            && entries.iter().any(|earlier| earlier.name == entry.name)
        {
            return Err(Error::new(
                entry.span,
                format!("two entries are named `{name}`"),
            ));
        }
        entries.push(entry);
        tokens = rest;
    }
    Ok(entries)
}

fn is(token: Option<&TokenTree>, symbol: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == symbol)
}

fn error(tokens: &[TokenTree], message: &str) -> Error {
    Error::new_spanned(TokenStream::from_iter(tokens.iter().cloned()), message)
}

/// The length of a leading `name:` or `name[n]:`, or zero.
fn label_length(tokens: &[TokenTree]) -> usize {
    let colon = match tokens {
        [TokenTree::Ident(_), TokenTree::Group(count), ..]
            if count.delimiter() == Delimiter::Bracket =>
        {
            2
        }
        [TokenTree::Ident(_), ..] => 1,
        _ => return 0,
    };
    if is(tokens.get(colon), ':') && !is(tokens.get(colon + 1), ':') {
        colon + 1
    } else {
        0
    }
}

/// For a leading closure, its parameters and the length of all that precedes its body.
fn closure_head(tokens: &[TokenTree]) -> Option<(&[TokenTree], usize)> {
    let open =
        usize::from(matches!(tokens.first(), Some(TokenTree::Ident(word)) if word == "move"));
    let inside = tokens
        .get(open + 1..)
        .filter(|_| is(tokens.get(open), '|'))?;
    let close = inside.iter().position(|token| is(Some(token), '|'))?;
    Some((&inside[..close], open + close + 2))
}

/// Finds the comma that ends an expression. One after a `<` may belong to generic arguments.
fn expression_length(tokens: &[TokenTree], start: usize) -> Result<usize> {
    let mut open_angles = 0_usize;
    for place in start..tokens.len() {
        let rest = &tokens[place + 1..];
        match &tokens[place] {
            TokenTree::Punct(punct) => match punct.as_char() {
                ',' if open_angles == 0
                    || rest.is_empty()
                    || label_length(rest) > 0
                    || closure_head(rest).is_some() =>
                {
                    return Ok(place);
                }
                ';' => return Err(error(&tokens[place..=place], "separate entries with `,`")),
                '<' => open_angles += 1,
                '>' if !ends_arrow(&tokens[..place]) => open_angles = open_angles.saturating_sub(1),
                _ => {}
            },
            TokenTree::Ident(_) => {
                let label = label_length(&tokens[place..]);
                if label > 0 && closure_head(&tokens[place + label..]).is_some() {
                    return Err(error(
                        &tokens[place..=place],
                        "expected `,` before this entry",
                    ));
                }
            }
            _ => {}
        }
    }
    Ok(tokens.len())
}

fn ends_arrow(before: &[TokenTree]) -> bool {
    matches!(before.last(), Some(TokenTree::Punct(punct)) if punct.as_char() == '-' && punct.spacing() == Spacing::Joint)
}

fn entry(tokens: &[TokenTree]) -> Result<(Entry, &[TokenTree])> {
    let (label, rest) = tokens.split_at(label_length(tokens));
    let length = expression_length(rest, closure_head(rest).map_or(0, |(_, length)| length))?;
    let closure = &rest[..length];
    if closure.is_empty() {
        return Err(error(
            if label.is_empty() { &rest[..1] } else { label },
            "expected a closure",
        ));
    }
    let name = match label.first() {
        Some(TokenTree::Ident(name)) => Some(name.unraw().to_string()),
        _ => None,
    };
    let count = match label.get(1) {
        Some(TokenTree::Group(count)) if count.stream().is_empty() => {
            return Err(Error::new(
                count.span(),
                "expected a number of threads, as in `worker[3]`",
            ));
        }
        Some(TokenTree::Group(count)) => Some(count.stream()),
        _ => None,
    };
    let shape = shape(count, closure)?;
    let entry = Entry {
        name,
        shape,
        closure: closure.iter().cloned().collect(),
        span: tokens[0].span(),
    };
    Ok((entry, rest.get(length + 1..).unwrap_or_default()))
}

fn shape(count: Option<TokenStream>, closure: &[TokenTree]) -> Result<Shape> {
    // Another macro may have passed the closure as an `expr`.
    if let [TokenTree::Group(group)] = closure
        && group.delimiter() == Delimiter::None
    {
        return shape(count, &Vec::from_iter(group.stream()));
    }
    let Some((parameters, head)) = closure_head(closure) else {
        return match (closure, count) {
            // A block may prepare what its closure captures, and a name may hold one.
            ([TokenTree::Group(block)], None) if block.delimiter() == Delimiter::Brace => {
                Ok(Shape::Single)
            }
            ([TokenTree::Ident(_)], None) => Ok(Shape::Single),
            (_, None) => Err(error(closure, "expected a closure, as in `|| ..`")),
            (_, Some(_)) => Err(error(
                closure,
                "expected `|i| ..`, or `|| ..` for interchangeable threads",
            )),
        };
    };
    if head == closure.len() {
        return Err(error(closure, "this closure has no body"));
    }
    let has_several = parameters
        .split_last()
        .is_some_and(|(_, rest)| rest.iter().any(|token| is(Some(token), ',')));
    match count {
        None if parameters.is_empty() => Ok(Shape::Single),
        None => Err(error(
            parameters,
            "a single thread takes no parameter; `name[n]: |i| ..` starts several",
        )),
        Some(count) if parameters.is_empty() => Ok(Shape::Twins(count)),
        Some(_) if has_several => Err(error(
            parameters,
            "expected one parameter, the thread's index",
        )),
        Some(count) => Ok(Shape::Indexed(count)),
    }
}
