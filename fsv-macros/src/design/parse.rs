//! The items of a design. Expressions, types and blocks are parsed as Rust's.

use proc_macro2::{Delimiter, Group, Punct, Spacing, Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{
    Attribute, Block, Error, Expr, Ident, Result, Token, Type, Visibility, braced, parenthesized,
};

pub struct Input {
    pub fsv: TokenStream,
    pub designs: Vec<Design>,
    pub checks: Vec<Check>,
}

pub struct Design {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub parameters: Vec<(Ident, Type)>,
    /// A syntax error inside the braces leaves the signature usable.
    pub items: Result<Vec<Item>>,
}

pub struct Check {
    pub attributes: Vec<Attribute>,
    pub name: Ident,
    pub design: Expr,
    pub options: Vec<(Ident, TokenTree)>,
}

/// `i in 0..n`
pub type Binder = (Ident, Expr);

pub struct Variable {
    pub name: Ident,
    pub ty: Expr,
    pub initial: Option<Expr>,
}

pub struct Action {
    pub name: Ident,
    pub binders: Vec<Binder>,
    pub when: Option<Expr>,
    pub body: Block,
}

pub enum Item {
    Enum(Ident, Vec<Ident>),
    Let(Ident, Expr),
    Def(Ident, Vec<Ident>, Expr),
    Require(Expr),
    Var(Variable),
    Init(Expr),
    End(Expr),
    Process {
        fairness: &'static str,
        name: Ident,
        binder: Option<Binder>,
        items: Vec<(Span, Item)>,
    },
    Action(&'static str, Action),
    Next(Ident, Block),
    Property {
        claim: &'static str,
        name: Ident,
        formula: Expr,
    },
}

/// Turns `(i in range, ..)` into `(i = range, ..)`, which is Rust syntax.
pub fn rewrite_binders(stream: TokenStream) -> TokenStream {
    let rewrite = |tree| {
        let TokenTree::Group(group) = tree else {
            return tree;
        };
        let mut trees: Vec<TokenTree> = rewrite_binders(group.stream()).into_iter().collect();
        for at in (1..trees.len()).filter(|_| group.delimiter() == Delimiter::Parenthesis) {
            let starts =
                at == 1 || matches!(&trees[at - 2], TokenTree::Punct(p) if p.as_char() == ',');
            if starts && matches!(&trees[at], TokenTree::Ident(word) if word == "in") {
                let mut equals = Punct::new('=', Spacing::Alone);
                equals.set_span(trees[at].span());
                trees[at] = equals.into();
            }
        }
        let mut rewritten = Group::new(group.delimiter(), trees.into_iter().collect());
        rewritten.set_span(group.span());
        rewritten.into()
    };
    stream.into_iter().map(rewrite).collect()
}

/// The expression without its parentheses.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        _ => expr,
    }
}

/// The identifier that an expression consists of.
pub fn word(expr: &Expr) -> Option<&Ident> {
    match bare(expr) {
        Expr::Path(path) => path.path.get_ident(),
        _ => None,
    }
}

pub fn binder(expr: &Expr) -> Result<Binder> {
    if let Expr::Assign(assign) = expr
        && let Some(name) = word(&assign.left)
    {
        return Ok((name.clone(), (*assign.right).clone()));
    }
    Err(Error::new_spanned(
        expr,
        "expected a name and its range, such as `i in 0..n`",
    ))
}

fn eat(input: ParseStream, keyword: &str) -> Result<bool> {
    let found = input
        .cursor()
        .ident()
        .is_some_and(|(word, _)| word == keyword);
    if found {
        Ident::parse_any(input)?;
    }
    Ok(found)
}

/// An optional list in parentheses.
fn list<T>(input: ParseStream, item: fn(ParseStream) -> Result<T>) -> Result<Vec<T>> {
    if !input.peek(syn::token::Paren) {
        return Ok(Vec::new());
    }
    let content;
    parenthesized!(content in input);
    Ok(content
        .parse_terminated(item, Token![,])?
        .into_iter()
        .collect())
}

fn binders(input: ParseStream) -> Result<Vec<Binder>> {
    list(input, |input| binder(&input.parse()?))
}

/// `Separator expr ;`
fn rest<Separator: Parse>(input: ParseStream) -> Result<Expr> {
    input.parse::<Separator>()?;
    let expr = input.parse()?;
    input.parse::<Token![;]>()?;
    Ok(expr)
}

impl Parse for Input {
    fn parse(input: ParseStream) -> Result<Self> {
        let fsv = input.parse::<TokenTree>()?.into();
        let (mut designs, mut checks) = (Vec::new(), Vec::new());
        while !input.is_empty() {
            let attributes = Attribute::parse_outer(input)?;
            if eat(input, "check")? {
                let (name, _, design) =
                    (input.parse()?, input.parse::<Token![:]>()?, input.parse()?);
                let mut options = Vec::new();
                while input.parse::<Option<Token![,]>>()?.is_some() {
                    let (option, _, value) =
                        (input.parse()?, input.parse::<Token![=]>()?, input.parse()?);
                    options.push((option, value));
                }
                input.parse::<Token![;]>()?;
                checks.push(Check {
                    attributes,
                    name,
                    design,
                    options,
                });
                continue;
            }
            let visibility = input.parse()?;
            if !eat(input, "design")? {
                return Err(input.error("expected `design` or `check`"));
            }
            let name = input.parse()?;
            let parameters = list(input, |input| {
                Ok((
                    input.parse()?,
                    input.parse::<Token![:]>().and_then(|_| input.parse())?,
                ))
            })?;
            let body: TokenTree = input.parse()?;
            let parser =
                |input: ParseStream| Ok(items(input)?.into_iter().map(|item| item.1).collect());
            let items = syn::parse::Parser::parse2(parser, body.into());
            designs.push(Design {
                attributes,
                visibility,
                name,
                parameters,
                items,
            });
        }
        Ok(Input {
            fsv,
            designs,
            checks,
        })
    }
}

fn items(input: ParseStream) -> Result<Vec<(Span, Item)>> {
    let content;
    braced!(content in input);
    let mut items = Vec::new();
    while !content.is_empty() {
        if let Some(other) = Attribute::parse_outer(&content)?
            .iter()
            .find(|a| !a.path().is_ident("doc"))
        {
            return Err(Error::new_spanned(
                other,
                "the items of a design take no attributes",
            ));
        }
        items.push((content.span(), item(&content)?));
    }
    Ok(items)
}

fn item(input: ParseStream) -> Result<Item> {
    let start = input.span();
    let fairness = match (eat(input, "strongly")?, eat(input, "fair")?) {
        (true, true) => "Strong",
        (true, false) => return Err(input.error("expected `fair`")),
        (false, true) => "Weak",
        (false, false) => "None",
    };
    let keyword = Ident::parse_any(input)?;
    let property = |claim| {
        Ok(Item::Property {
            claim,
            name: input.parse()?,
            formula: rest::<Token![:]>(input)?,
        })
    };
    match (keyword.to_string().as_str(), fairness) {
        ("process", _) => {
            let (name, mut binders) = (input.parse()?, binders(input)?.into_iter());
            let binder = binders.next();
            if let Some((extra, _)) = binders.next() {
                return Err(Error::new(
                    extra.span(),
                    "a family of processes has one index",
                ));
            }
            Ok(Item::Process {
                fairness,
                name,
                binder,
                items: items(input)?,
            })
        }
        ("action", _) => {
            let (name, binders) = (input.parse()?, binders(input)?);
            let when = eat(input, "when")?
                .then(|| Expr::parse_without_eager_brace(input))
                .transpose()?;
            Ok(Item::Action(
                fairness,
                Action {
                    name,
                    binders,
                    when,
                    body: input.parse()?,
                },
            ))
        }
        ("ctl", "Weak") => property("FairCtl"),
        (_, "Weak" | "Strong") => Err(Error::new(
            start,
            "`fair` goes before `process`, `action` or `ctl`, and `strongly fair` before the first two",
        )),
        ("enum", _) => {
            let (name, content) = (input.parse()?, input.parse::<Group>()?);
            let parser = |input: ParseStream| {
                input.parse_terminated(
                    |input| Attribute::parse_outer(input).and_then(|_| input.parse::<Ident>()),
                    Token![,],
                )
            };
            Ok(Item::Enum(
                name,
                syn::parse::Parser::parse2(parser, content.stream())?
                    .into_iter()
                    .collect(),
            ))
        }
        ("let", _) => Ok(Item::Let(input.parse()?, rest::<Token![=]>(input)?)),
        ("def", _) => Ok(Item::Def(
            input.parse()?,
            list(input, Ident::parse)?,
            rest::<Token![=]>(input)?,
        )),
        ("var", _) => {
            let (name, _) = (input.parse()?, input.parse::<Token![:]>()?);
            // The type is cut out first, or `0..n = 1` would parse as one expression.
            let mut ty = TokenStream::new();
            while !(input.is_empty() || input.peek(Token![;]) || input.peek(Token![=])) {
                match input.parse::<Option<Token![..=]>>()? {
                    Some(dots) => quote::ToTokens::to_tokens(&dots, &mut ty),
                    None => ty.extend([input.parse::<TokenTree>()?]),
                }
            }
            if ty.is_empty() {
                return Err(input.error("expected a type"));
            }
            let initial = input
                .parse::<Option<Token![=]>>()?
                .map(|_| input.parse())
                .transpose()?;
            input.parse::<Token![;]>()?;
            Ok(Item::Var(Variable {
                name,
                ty: syn::parse2(ty)?,
                initial,
            }))
        }
        ("require", _) => Ok(Item::Require(rest::<syn::parse::Nothing>(input)?)),
        ("init", _) => Ok(Item::Init(rest::<syn::parse::Nothing>(input)?)),
        ("end", _) => Ok(Item::End(rest::<syn::parse::Nothing>(input)?)),
        ("next", _) => Ok(Item::Next(keyword, input.parse()?)),
        ("invariant", _) => property("Invariant"),
        ("reachable", _) => property("Reachable"),
        ("ltl", _) => property("Ltl"),
        ("ctl", _) => property("Ctl"),
        ("assume", _) => property("Assumption"),
        _ => Err(Error::new(
            keyword.span(),
            "expected `enum`, `let`, `def`, `require`, `var`, `init`, `process`, `action`, `next`, `end`, `invariant`, `reachable`, `ltl`, `ctl` or `assume`",
        )),
    }
}
