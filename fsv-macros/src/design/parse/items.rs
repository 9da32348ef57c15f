//! The items between the braces of a design or of a process.

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::parse::{Nothing, Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Block, Error, Expr, Ident, Result, Token, braced};

use super::sequence::{self, Statement};
use super::{Binder, Fields, Procedure, Relation, Type, binder, eat, list};

pub struct Variable {
    pub name: Ident,
    pub ty: Type,
    pub initial: Option<Expr>,
}

pub struct Action {
    /// A variant of `Fairness`.
    pub fairness: &'static str,
    /// The arguments for each value of which that is owed.
    pub fair_for: Vec<Ident>,
    pub urgent: bool,
    pub name: Ident,
    pub binders: Vec<Binder>,
    pub when: Option<Expr>,
    pub body: Block,
}

pub struct Process {
    pub fairness: &'static str,
    pub name: Ident,
    pub binder: Option<Binder>,
    pub items: Vec<Item>,
}

pub struct Refinement {
    pub name: Ident,
    /// Rust code that gives the other design.
    pub spec: Expr,
    /// Each of its variables, as `name` or `process.name`, with what it is here.
    pub mapping: Vec<(Punctuated<Ident, Token![.]>, Expr)>,
}

/// `trigger => goal within time`
pub struct Response {
    pub name: Ident,
    pub trigger: Expr,
    pub goal: Expr,
    pub within: Expr,
}

/// A `find` or a `check`.
pub struct Query {
    pub is_find: bool,
    pub name: Ident,
    pub parameters: Vec<Binder>,
    pub formula: Expr,
}

pub enum Item {
    Enum(Ident, Vec<Fields>),
    Struct(Fields),
    Alias(Ident, Type),
    Let(Ident, Expr),
    Def(Ident, Vec<Ident>, Expr),
    Require(Expr),
    Var(Variable),
    Init(Expr),
    Constraint(Expr),
    End(Expr),
    Stay(Ident, Expr),
    Procedure(Procedure),
    Response(Box<Response>),
    Process(Process),
    Action(Action),
    Run(Ident, Vec<Statement>),
    Next(Ident, Block),
    Refines(Refinement),
    Atoms(Ident, Expr),
    Relation(Relation),
    Fact(Expr),
    Query(Query),
    Property {
        claim: &'static str,
        name: Ident,
        formula: Expr,
    },
}

impl Item {
    /// The name that it gives to a type or to a value.
    pub fn declares(&self) -> Option<&Ident> {
        match self {
            Item::Enum(name, _)
            | Item::Alias(name, _)
            | Item::Let(name, _)
            | Item::Def(name, ..) => Some(name),
            Item::Struct(Fields { name, .. })
            | Item::Atoms(name, _)
            | Item::Relation(Relation { name, .. })
            | Item::Var(Variable { name, .. })
            | Item::Procedure(Procedure { name, .. })
            | Item::Process(Process { name, .. }) => Some(name),
            _ => None,
        }
    }
}

fn binders(input: ParseStream) -> Result<Vec<Binder>> {
    list(input, |input| binder(&input.parse()?))
}

/// `Separator value ;`
fn rest<Separator: Parse, T: Parse>(input: ParseStream) -> Result<T> {
    input.parse::<Separator>()?;
    let value = input.parse()?;
    input.parse::<Token![;]>()?;
    Ok(value)
}

/// The items in braces, each with where it starts.
fn items(input: ParseStream) -> Result<Vec<(Span, Item)>> {
    let content;
    braced!(content in input);
    let mut items = Vec::new();
    while !content.is_empty() {
        if let Some(other) = Attribute::parse_outer(&content)?
            .iter()
            .find(|it| !it.path().is_ident("doc"))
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

pub fn design_items(input: ParseStream) -> Result<Vec<Item>> {
    let items = items(input)?;
    let is_relational = items
        .iter()
        .any(|(_, item)| matches!(item, Item::Atoms(..)));
    let checked = items.into_iter().map(|(span, item)| {
        let problem = match item {
            Item::Run(..) => "`run` belongs in a `process`",
            Item::Enum(..) | Item::Struct(_) | Item::Alias(..) | Item::Let(..) | Item::Def(..) | Item::Require(_) => return Ok(item),
            Item::Atoms(..) | Item::Relation(_) | Item::Fact(_) | Item::Query(_) if is_relational => return Ok(item),
            Item::Relation(_) | Item::Fact(_) | Item::Query(_) => "this belongs in a design of relations, which declares `atoms`",
            _ if is_relational => "a design with `atoms` has no state and no steps; it has `relation`, `fact`, `find` and `check` items",
            _ => return Ok(item),
        };
        Err(Error::new(span, problem))
    });
    checked.collect()
}

fn process(input: ParseStream, fairness: &'static str) -> Result<Process> {
    let (name, mut binders) = (input.parse()?, binders(input)?.into_iter());
    let binder = binders.next();
    if let Some(extra) = binders.next() {
        return Err(Error::new_spanned(
            extra.pattern,
            "a family of processes has one index",
        ));
    }
    let items = items(input)?.into_iter().map(|(span, item)| match item {
        Item::Var(_)
        | Item::Let(..)
        | Item::Def(..)
        | Item::Action(_)
        | Item::Run(..)
        | Item::Stay(..) => Ok(item),
        _ => Err(Error::new(
            span,
            "a process holds only `var`, `let`, `def`, `stay`, `action` and `run` items",
        )),
    });
    Ok(Process {
        fairness,
        name,
        binder,
        items: items.collect::<Result<_>>()?,
    })
}

fn refinement(input: ParseStream) -> Result<Refinement> {
    let (name, _) = (input.parse()?, input.parse::<Token![:]>()?);
    let (spec, mut mapping) = (Expr::parse_without_eager_brace(input)?, Vec::new());
    if input.parse::<Option<Token![;]>>()?.is_none() {
        let content;
        braced!(content in input);
        while !content.is_empty() {
            let variable = Punctuated::parse_separated_nonempty(&content)?;
            mapping.push((variable, rest::<Token![=], _>(&content)?));
        }
    }
    Ok(Refinement {
        name,
        spec,
        mapping,
    })
}

fn response(input: ParseStream) -> Result<Response> {
    let (name, _, trigger) = (input.parse()?, input.parse::<Token![:]>()?, input.parse()?);
    let misused = || input.error("a response is written `trigger => goal within time`");
    input.parse::<Token![=>]>().map_err(|_| misused())?;
    let goal = input.parse()?;
    if !eat(input, "within")? {
        return Err(misused());
    }
    Ok(Response {
        name,
        trigger,
        goal,
        within: rest::<Nothing, _>(input)?,
    })
}

impl Parse for Variable {
    fn parse(input: ParseStream) -> Result<Variable> {
        let (name, _, ty) = (input.parse()?, input.parse::<Token![:]>()?, input.parse()?);
        let initial = input
            .parse::<Option<Token![=]>>()?
            .map(|_| input.parse())
            .transpose()?;
        input.parse::<Token![;]>()?;
        Ok(Variable { name, ty, initial })
    }
}

fn item(input: ParseStream) -> Result<Item> {
    let start = input.span();
    let fairness = match (eat(input, "strongly")?, eat(input, "fair")?) {
        (true, true) => "Strong",
        (true, false) => return Err(input.error("expected `fair`")),
        (false, true) => "Weak",
        (false, false) => "None",
    };
    let fair_for = if fairness == "None" {
        Vec::new()
    } else {
        list(input, Ident::parse)?
    };
    let (urgent, keyword) = (eat(input, "urgent")?, Ident::parse_any(input)?);
    let property = |claim| {
        Ok(Item::Property {
            claim,
            name: input.parse()?,
            formula: rest::<Token![:], _>(input)?,
        })
    };
    match (keyword.to_string().as_str(), fairness) {
        ("action", _) => {
            let (name, binders) = (input.parse()?, binders(input)?);
            let when = eat(input, "when")?
                .then(|| Expr::parse_without_eager_brace(input))
                .transpose()?;
            let body = input.parse()?;
            Ok(Item::Action(Action {
                fairness,
                fair_for,
                urgent,
                name,
                binders,
                when,
                body,
            }))
        }
        _ if urgent => Err(Error::new(start, "`urgent` goes just before `action`")),
        _ if !fair_for.is_empty() => Err(Error::new(
            fair_for[0].span(),
            "only an action is fair for each of its arguments",
        )),
        ("process", _) => process(input, fairness).map(Item::Process),
        ("ctl", "Weak") => property("FairCtl"),
        (_, "Weak" | "Strong") => Err(Error::new(
            start,
            "`fair` goes before `process`, `action` or `ctl`, and `strongly fair` before the first two",
        )),
        ("enum", _) => {
            let name = input.parse()?;
            let content;
            braced!(content in input);
            Ok(Item::Enum(
                name,
                content
                    .parse_terminated(Fields::parse, Token![,])?
                    .into_iter()
                    .collect(),
            ))
        }
        ("struct", _) => {
            let fields = input.parse()?;
            input.parse::<Option<Token![;]>>()?;
            Ok(Item::Struct(fields))
        }
        ("type", _) => Ok(Item::Alias(input.parse()?, rest::<Token![=], _>(input)?)),
        ("let", _) => Ok(Item::Let(input.parse()?, rest::<Token![=], _>(input)?)),
        ("def", _) => Ok(Item::Def(
            input.parse()?,
            list(input, Ident::parse)?,
            rest::<Token![=], _>(input)?,
        )),
        ("var", _) => input.parse().map(Item::Var),
        ("require", _) => rest::<Nothing, _>(input).map(Item::Require),
        ("init", _) => rest::<Nothing, _>(input).map(Item::Init),
        ("constraint", _) => rest::<Nothing, _>(input).map(Item::Constraint),
        ("end", _) => rest::<Nothing, _>(input).map(Item::End),
        ("stay", _) => Ok(Item::Stay(keyword, rest::<Nothing, _>(input)?)),
        ("proc", _) => input.parse().map(Item::Procedure),
        ("response", _) => response(input).map(|it| Item::Response(Box::new(it))),
        ("run", _) => Ok(Item::Run(keyword, sequence::block(input)?)),
        ("next", _) => Ok(Item::Next(keyword, input.parse()?)),
        ("refines", _) => refinement(input).map(Item::Refines),
        ("atoms", _) => Ok(Item::Atoms(input.parse()?, rest::<Token![:], _>(input)?)),
        ("relation", _) => input.parse().map(Item::Relation),
        ("fact", _) => rest::<Nothing, _>(input).map(Item::Fact),
        (word @ ("find" | "check"), _) => Ok(Item::Query(Query {
            is_find: word == "find",
            name: input.parse()?,
            parameters: binders(input)?,
            formula: rest::<Token![:], _>(input)?,
        })),
        ("invariant", _) => property("Invariant"),
        ("step", _) => property("Step"),
        ("reachable", _) => property("Reachable"),
        ("ltl", _) => property("Ltl"),
        ("ctl", _) => property("Ctl"),
        ("assume", _) => property("Assumption"),
        _ => Err(Error::new(
            keyword.span(),
            "expected `enum`, `struct`, `type`, `let`, `def`, `require`, `var`, `init`, `constraint`, `stay`, `process`, `proc`, `action`, `next`, `end`, `invariant`, `step`, `reachable`, `response`, `ltl`, `ctl`, `assume`, `refines`, `atoms`, `relation`, `fact`, `find` or `check`",
        )),
    }
}
