//! Finds items in Rust source, and inserts text beside them. It works on tokens, since most of tokio's items
//! are inside macros.

use anyhow::{Result, anyhow};
use proc_macro2::{Delimiter, Group, TokenTree};

/// Text to insert, by the offset before which it goes.
#[derive(Default)]
pub struct Insertions(Vec<(usize, String)>);

impl Insertions {
    pub fn before(&mut self, token: &TokenTree, text: &str) {
        self.0.push((token.span().byte_range().start, text.into()));
    }

    pub fn inside(&mut self, body: &Group, start: &str, end: &str) {
        self.0.push((body.span_open().byte_range().end, start.into()));
        // What opens first closes last.
        self.0.insert(0, (body.span_close().byte_range().start, end.into()));
    }

    pub fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|it| it.0);
        let (mut result, mut done) = (String::new(), 0);
        for (offset, insertion) in self.0 {
            result.extend([&text[std::mem::replace(&mut done, offset)..offset], &insertion]);
        }
        result + &text[done..]
    }
}

pub fn parse(text: &str) -> Result<Vec<TokenTree>> {
    Ok(text
        .parse::<proc_macro2::TokenStream>()
        .map_err(|error| anyhow!("{error}"))?
        .into_iter()
        .collect())
}

pub fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(ident) => ident == text,
        TokenTree::Punct(punct) => text.chars().eq([punct.as_char()]),
        _ => false,
    }
}

pub fn group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    if let TokenTree::Group(group) = token
        && group.delimiter() == delimiter
    {
        Some(group)
    } else {
        None
    }
}

pub fn contents(group: &Group) -> Vec<TokenTree> {
    group.stream().into_iter().collect()
}

/// Calls `visit` with these tokens, and with those of each group among them at any depth.
pub fn each_level(tokens: &[TokenTree], visit: &mut dyn FnMut(&[TokenTree])) {
    visit(tokens);
    for token in tokens {
        if let TokenTree::Group(group) = token {
            each_level(&contents(group), visit);
        }
    }
}

/// An item with a body in braces.
pub struct Item<'a> {
    /// What comes before its keyword, back to the item before.
    pub qualifiers: &'a [TokenTree],
    /// What comes between its keyword and its body.
    pub head: &'a [TokenTree],
    pub body: &'a Group,
}

/// The items of one level that have this keyword.
pub fn items<'a>(tokens: &'a [TokenTree], keyword: &'a str) -> impl Iterator<Item = Item<'a>> {
    let ends_item = |token: &TokenTree| is(token, ";") || group(token, Delimiter::Brace).is_some();
    tokens.split_inclusive(ends_item).filter_map(move |item| {
        let (body, rest) = item.split_last()?;
        let start = rest.iter().position(|it| is(it, keyword))?;
        Some(Item {
            qualifiers: &rest[..start],
            head: &rest[start + 1..],
            body: group(body, Delimiter::Brace)?,
        })
    })
}

impl Item<'_> {
    pub fn is_named(&self, name: &str) -> bool {
        self.head.first().is_some_and(|it| is(it, name))
    }

    /// Whether it is a function that may call others, and runs in one go.
    pub fn is_plain(&self) -> bool {
        !self.qualifiers.iter().any(|it| is(it, "const") || is(it, "async"))
    }

    /// The tokens of its head that are outside angle brackets, up to any `where`.
    pub fn outline(&self) -> Vec<&TokenTree> {
        let (mut depth, mut outline) = (0, Vec::new());
        for (index, token) in self.head.iter().enumerate().take_while(|it| !is(it.1, "where")) {
            if is(token, "<") {
                depth += 1;
            } else if is(token, ">") && !is(&self.head[index.saturating_sub(1)], "-") {
                depth -= 1;
            } else if depth == 0 {
                outline.push(token);
            }
        }
        outline
    }
}
