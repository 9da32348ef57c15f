//! The items of a design. Expressions, types and blocks are parsed as Rust's.

mod items;
mod procedures;
mod relations;
mod sequence;
mod tokens;
mod types;

use proc_macro2::{TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Expr, Ident, Pat, Result, Token, Visibility, parenthesized};

pub use items::{Action, Item, Process, Query, Refinement, Response, Variable};
pub use procedures::Procedure;
pub use relations::Relation;
pub use sequence::{Flow, Statement};
pub use tokens::rewrite;
pub use types::{Fields, Form, Type};

pub struct Input {
    pub fsv: TokenStream,
    pub designs: Vec<Design>,
    pub checks: Vec<Check>,
}

pub struct Design {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub parameters: Vec<(Ident, syn::Type)>,
    /// A syntax error inside the braces leaves the signature usable.
    pub items: Result<Vec<Item>>,
}

pub struct Check {
    pub attributes: Vec<Attribute>,
    pub name: Ident,
    pub design: Expr,
    pub options: Vec<(Ident, TokenTree)>,
}

/// `i in 0..n`, or `Some(x) in set`
#[derive(Clone)]
pub struct Binder {
    pub pattern: Pat,
    pub domain: Expr,
}

impl Binder {
    /// The name that its pattern consists of.
    pub fn name(&self) -> Option<&Ident> {
        if let Pat::Ident(name @ syn::PatIdent { subpat: None, .. }) = &self.pattern {
            Some(&name.ident)
        } else {
            None
        }
    }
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
    if let Expr::Let(binding) = expr {
        return Ok(Binder {
            pattern: (*binding.pat).clone(),
            domain: bare(&binding.expr).clone(),
        });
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
            let items = syn::parse::Parser::parse2(items::design_items, body.into());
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
