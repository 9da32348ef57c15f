//! The body of a design's function: its declarations, then its steps, then its properties.

use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, Expr, Ident, Result, Type};

use super::clocks;
use super::declarations::declare_all;
use super::parse::{Design, Item, Procedure, Refinement};
use super::processes::{losses, open};
use super::scope::{Binding, Context, Position, Scope, Signature, distinct};
use super::ty::Ty;
use super::typed::{Level, Typed, builder, site};

fn numbered(items: &[Item]) -> impl Iterator<Item = (Position, &Item)> {
    (1..).map(|at| (at, 0)).zip(items)
}

fn procedures(items: &[Item]) -> impl Iterator<Item = (Position, &Procedure)> {
    numbered(items).filter_map(|(position, item)| match item {
        Item::Procedure(procedure) => Some((position, procedure)),
        _ => None,
    })
}

pub fn design(design: &Design) -> Result<TokenStream> {
    let (b, mut scope, mut code) = (builder(), Scope::new(), TokenStream::new());
    for (name, ty) in &design.parameters {
        let (label, local) = (name.to_string(), scope.fresh());
        let value = Typed::new(quote!(#local.clone()), parameter_type(ty)?, Level::Constant);
        scope.declare(name, Binding::Value(value))?;
        code.extend(quote!(let #local = #b.parameter(#label, #name);));
    }
    let items = design.items.as_ref().map_err(Error::clone)?;
    scope.declared = items.iter().filter_map(Item::declares).cloned().collect();
    scope.procedures = procedures(items).map(|(_, it)| it.name.clone()).collect();
    code.extend(declare_all(&mut scope, numbered(items))?);
    for (position, item) in numbered(items) {
        let (method, condition) = match item {
            Item::Init(condition) | Item::Fact(condition) => (quote!(initially), condition),
            Item::Constraint(condition) => (quote!(constrain), condition),
            _ => continue,
        };
        let condition = scope.at(position).value(condition, &Ty::Bool)?;
        code.extend(quote!(#b.#method(#condition);));
    }
    let (steps, signatures) = steps(&scope, items)?;
    scope.actions = Some(Rc::new(signatures));
    let properties = properties(&scope, items)?;
    let (at, name) = (site(design.name.span()), design.name.to_string());
    Ok(quote!(let #b = __fsv::Builder::new(#at, #name); #code #steps #properties __fsv::finish(#b)))
}

fn parameter_type(ty: &Type) -> Result<Ty> {
    const INTEGERS: [&str; 10] = [
        "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize",
    ];
    match ty {
        Type::Group(inner) => parameter_type(&inner.elem),
        Type::Path(path) if path.path.is_ident("bool") => Ok(Ty::Bool),
        Type::Path(path) if INTEGERS.iter().any(|name| path.path.is_ident(name)) => Ok(Ty::Int),
        _ => Err(Error::new_spanned(
            ty,
            "a parameter is a `bool` or a primitive integer",
        )),
    }
}

/// All processes and actions, in the order by which replay tokens number them.
fn steps(scope: &Scope, items: &[Item]) -> Result<(TokenStream, Vec<Signature>)> {
    let (b, mut code, mut signatures) = (builder(), TokenStream::new(), Vec::new());
    let (mut names, mut next, mut done) = (Vec::new(), Vec::new(), Vec::new());
    let (mut stays, mut has_caller) = (TokenStream::new(), false);
    for (position, item) in numbered(items) {
        let scope = scope.at(position);
        match item {
            Item::Stay(keyword, condition) => stays.extend(scope.stay(keyword, condition)?),
            Item::Var(variable) => {
                if let Some(Binding::Place(place)) = scope.at((usize::MAX, 0)).get(&variable.name) {
                    code.extend(losses(&variable.name, place));
                }
            }
            Item::Process(process) => {
                let members = scope.members(process)?;
                code.extend(members.code);
                stays.extend(members.stays);
                if members.calls {
                    if std::mem::replace(&mut has_caller, true) || process.binder.is_some() {
                        let message = "no checker can decide several stacks, so only one process may call procedures, and it cannot be a family; a `def` is a block of statements that any can use";
                        return Err(Error::new(process.name.span(), message));
                    }
                    for (position, procedure) in procedures(items) {
                        code.extend(scope.at(position).procedure_steps(procedure)?);
                    }
                }
                signatures.extend(members.signatures);
                done.push(members.done);
                names.push(&process.name);
            }
            Item::Action(action) => {
                // The action is a process of its own, which has its fairness unless that is for each argument.
                let (of_process, own) = match action.fair_for.is_empty() {
                    true => (action.fairness, "None"),
                    false => ("None", action.fairness),
                };
                let ((instances, arguments), name) = (scope.action(action, own)?, &action.name);
                code.extend([open(name, None, of_process), instances]);
                signatures.push(Signature {
                    process: name.clone(),
                    index: None,
                    name: name.clone(),
                    arguments,
                });
                done.push(None);
                names.push(name);
            }
            Item::Next(keyword, block) => {
                next.push((
                    keyword,
                    scope.within(Context::Next).statements(&block.stmts)?,
                ));
            }
            _ => {}
        }
    }
    distinct(names.iter().copied())?;
    if let Some((_, unused)) = procedures(items).next().filter(|_| !has_caller) {
        let message =
            "no process calls a procedure; add `process main { run { .. } }` with the first call";
        return Err(Error::new(unused.name.span(), message));
    }
    if let Some(done @ [_, ..]) = done.into_iter().collect::<Option<Vec<_>>>().as_deref() {
        code.extend(
            quote!(#b.end(#b.fold(__fsv::Op::And, __fsv::Term::List(0, __fsv::vec![#(#done),*])));),
        );
    }
    if let Some(&(keyword, _)) = next.first() {
        if !names.is_empty() {
            let message = "a design has either actions or `next` blocks, not both";
            return Err(Error::new(keyword.span(), message));
        }
        let (open, at) = (open(keyword, None, "None"), site(keyword.span()));
        let blocks = next.iter().map(|block| &block.1);
        code.extend(quote!(#open #b.action(#at, "next", &[], true, &|| #b.int(true), &|| { #(#blocks;)* __fsv::Term::UNIT });));
    }
    Ok((quote!(#stays #code), signatures))
}

fn properties(scope: &Scope, items: &[Item]) -> Result<TokenStream> {
    let (b, mut code, mut names) = (builder(), TokenStream::new(), Vec::new());
    let constrained = items.iter().any(|item| matches!(item, Item::Constraint(_)));
    for (position, item) in numbered(items) {
        match item {
            Item::End(condition) => {
                let condition = scope.at(position).value(condition, &Ty::Bool)?;
                code.extend(quote!(#b.end(#condition);));
            }
            Item::Property {
                claim: "Ctl" | "FairCtl",
                name,
                ..
            } if constrained => {
                let message = "a `constraint` cuts off the futures that a `ctl` property is about; use guards in its place";
                return Err(Error::new(name.span(), message));
            }
            Item::Property {
                claim,
                name,
                formula,
            } => {
                code.extend(property(&scope.at(position), claim, name, formula)?);
                names.push(name);
            }
            Item::Response(response) => {
                code.extend(scope.at(position).response(response)?);
                names.push(&response.name);
            }
            Item::Query(query) => {
                code.extend(scope.at(position).query(query)?);
                names.push(&query.name);
            }
            Item::Refines(claim) => {
                code.extend(refinement(&scope.at(position), claim)?);
                names.push(&claim.name);
            }
            _ => {}
        }
    }
    let is_reserved = |name: &&&Ident| {
        ["deadlock", "in_range", "runs_exist"]
            .iter()
            .any(|it| **name == it)
    };
    if let Some(name) = names.iter().find(is_reserved) {
        return Err(Error::new(
            name.span(),
            format!("`{name}` is the name of a built-in check"),
        ));
    }
    distinct(names).map(|()| code)
}

fn property(scope: &Scope, claim: &str, name: &Ident, formula: &Expr) -> Result<TokenStream> {
    let context = match claim {
        "Ltl" | "Assumption" => Context::Ltl,
        "Ctl" | "FairCtl" => Context::Ctl,
        "Step" => Context::Step,
        _ => Context::Predicate,
    };
    let (b, at, label, claim) = (
        builder(),
        site(name.span()),
        name.to_string(),
        format_ident!("{claim}"),
    );
    let formula = scope.within(context).formula(formula, &Ty::Bool)?;
    Ok(match context {
        Context::Step => quote!(#b.step_property(#at, #label, &|| #formula);),
        _ => quote!(#b.property(#at, #label, __fsv::Claim::#claim, #formula);),
    })
}

fn refinement(
    scope: &Scope,
    Refinement {
        name,
        spec,
        mapping,
    }: &Refinement,
) -> Result<TokenStream> {
    let (mut scope, mut entries, mut labels) = (scope.clone(), Vec::new(), Vec::new());
    scope.actions = None;
    for (variable, expr) in mapping {
        let label = variable
            .iter()
            .map(Ident::to_string)
            .collect::<Vec<_>>()
            .join(".");
        if labels.contains(&label) {
            return Err(Error::new_spanned(
                variable,
                format!("`{label}` is mapped twice"),
            ));
        }
        let (at, value) = (site(variable[0].span()), scope.any_value(expr, None)?);
        if value.ty.has_clock() {
            return Err(clocks::misused(expr));
        }
        let outline = value.ty.outline();
        entries.push(
            quote!(__fsv::Mapped { site: #at, name: #label, outline: #outline, value: &|| #value }),
        );
        labels.push(label);
    }
    let (b, at, label) = (builder(), site(name.span()), name.to_string());
    Ok(quote!(__fsv::refines(&#b, #at, #label, #spec, &[#(#entries),*]);))
}
