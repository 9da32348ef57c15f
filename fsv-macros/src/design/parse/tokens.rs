//! Rewrites the two forms that are not Rust into forms that are, so that `syn` can parse them.

use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, Span, TokenStream, TokenTree};

fn is_word(tree: &TokenTree, word: &str) -> bool {
    matches!(tree, TokenTree::Ident(found) if found == word)
}

fn is_mark(tree: &TokenTree, mark: char) -> bool {
    matches!(tree, TokenTree::Punct(found) if found.as_char() == mark)
}

fn mark(mark: char, span: Span) -> TokenTree {
    let mut mark = Punct::new(mark, Spacing::Alone);
    mark.set_span(span);
    mark.into()
}

fn group(delimiter: Delimiter, trees: &[TokenTree], span: Span) -> TokenTree {
    let mut group = Group::new(delimiter, trees.iter().cloned().collect());
    group.set_span(span);
    group.into()
}

/// `pattern in domain` becomes `let pattern = (domain)`.
fn binder(argument: &[TokenTree]) -> Vec<TokenTree> {
    let keyword = argument
        .iter()
        .position(|tree| is_word(tree, "in") || is_word(tree, "for"));
    let Some(at @ 1..) = keyword.filter(|&at| is_word(&argument[at], "in")) else {
        return argument.to_vec();
    };
    let span = argument[at].span();
    let mut trees = vec![Ident::new("let", argument[0].span()).into()];
    trees.extend_from_slice(&argument[..at]);
    trees.extend([
        mark('=', span),
        group(Delimiter::Parenthesis, &argument[at + 1..], span),
    ]);
    trees
}

/// `await condition` becomes `r#await!(condition)`.
fn wait(statement: &[TokenTree]) -> Vec<TokenTree> {
    let is_keyword = |&at: &usize| {
        is_word(&statement[at], "await") && (at == 0 || !is_mark(&statement[at - 1], '.'))
    };
    let Some(at) = (0..statement.len()).find(is_keyword) else {
        return statement.to_vec();
    };
    let span = statement[at].span();
    let mut trees = statement[..at].to_vec();
    trees.extend([
        Ident::new_raw("await", span).into(),
        mark('!', span),
        group(Delimiter::Parenthesis, &statement[at + 1..], span),
    ]);
    trees
}

/// Rewrites each part of `trees` that lies between separators.
fn parts(
    trees: &[TokenTree],
    separators: &[char],
    rewrite: fn(&[TokenTree]) -> Vec<TokenTree>,
) -> Vec<TokenTree> {
    let ends = |tree: &TokenTree| separators.iter().any(|&separator| is_mark(tree, separator));
    let rewritten = trees
        .split_inclusive(ends)
        .map(|part| match part.split_last() {
            Some((last, body)) if ends(last) => [rewrite(body), vec![last.clone()]].concat(),
            _ => rewrite(part),
        });
    rewritten.flatten().collect()
}

pub fn rewrite(stream: TokenStream) -> TokenStream {
    let rewrite = |tree| {
        let TokenTree::Group(old) = tree else {
            return tree;
        };
        let trees: Vec<TokenTree> = rewrite(old.stream()).into_iter().collect();
        let trees = match old.delimiter() {
            Delimiter::Parenthesis => parts(&trees, &[','], binder),
            Delimiter::Brace => parts(&trees, &[';', ','], wait),
            _ => trees,
        };
        group(old.delimiter(), &trees, old.span())
    };
    stream.into_iter().map(rewrite).collect()
}
