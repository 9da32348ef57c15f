//! The body of a design's function: one builder call for each item, in order.

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, Ident, Result, Type};

use super::calls::text;
use super::parse::{Action, Binder, Design, Item};
use super::scope::{Binding, Context, Enum, Level, Scope, Ty, Typed, builder, site};

pub fn design(design: &Design) -> Result<TokenStream> {
    let (b, mut scope, mut code) = (builder(), Scope::new(), TokenStream::new());
    for (name, ty) in &design.parameters {
        let (label, local) = (name.to_string(), scope.fresh());
        scope.declare(
            name,
            Binding::Value(Typed::new(
                quote!(#local.clone()),
                parameter_type(ty)?,
                Level::Constant,
            )),
        )?;
        code.extend(quote!(let #local = #b.parameter(#label, #name);));
    }
    let items = design.items.as_ref().map_err(Error::clone)?;
    let (mut properties, mut actions, mut next) = (Vec::new(), Vec::new(), Vec::new());
    for item in items {
        code.extend(match item {
            Item::Enum(name, variants) => {
                let mut seen = Vec::new();
                variants
                    .iter()
                    .try_for_each(|variant| unique(&mut seen, variant))?;
                if variants.is_empty() {
                    return Err(Error::new(name.span(), "an enum needs a variant"));
                }
                scope.declare(
                    name,
                    Binding::Type(Rc::new(Enum {
                        name: name.clone(),
                        variants: variants.clone(),
                    })),
                )?;
                continue;
            }
            Item::Let(name, value) => constant(&mut scope, name, value)?,
            Item::Def(name, parameters, body) => definition(&mut scope, name, parameters, body)?,
            Item::Require(condition) => {
                let (at, text, condition) = (
                    site(condition.span()),
                    text(condition),
                    scope.constant(condition, &Ty::Bool)?,
                );
                quote!(#b.constant(#at, #condition, ::core::option::Option::Some(#text));)
            }
            Item::Var(variable) => {
                let (code, place) = scope.variable(variable, &variable.name.to_string(), None)?;
                scope.declare(&variable.name, Binding::Place(place))?;
                code
            }
            Item::Init(condition) => scope
                .value(condition, &Ty::Bool)
                .map(|condition| quote!(#b.initially(#condition);))?,
            Item::End(condition) => scope
                .value(condition, &Ty::Bool)
                .map(|condition| quote!(#b.end(#condition);))?,
            Item::Process {
                fairness,
                name,
                binder,
                items,
            } => {
                unique(&mut actions, name)?;
                process(&mut scope, fairness, name, binder.as_ref(), items)?
            }
            Item::Action(fairness, declared) => {
                unique(&mut actions, &declared.name)?;
                let (open, action) = (
                    open_process(&declared.name, None, fairness),
                    action(&scope, declared)?,
                );
                quote!(#open #action)
            }
            Item::Next(keyword, block) => {
                next.push((keyword, body(&scope.within(Context::Next), block)?));
                continue;
            }
            Item::Property {
                claim,
                name,
                formula,
            } => {
                unique(&mut properties, name)?;
                property(&scope, claim, name, formula)?
            }
        });
    }
    if let Some(&(keyword, _)) = next.first() {
        if !actions.is_empty() {
            return Err(Error::new(
                keyword.span(),
                "a design has either actions or `next` blocks, not both",
            ));
        }
        let (open, at, blocks) = (
            open_process(keyword, None, "None"),
            site(keyword.span()),
            next.iter().map(|block| &block.1),
        );
        code.extend(quote!(#open #b.action(#at, "next", &[], true, &|| #b.int(true), &|| { #(#blocks;)* __fsv::Term::UNIT });));
    }
    let (at, name) = (site(design.name.span()), design.name.to_string());
    Ok(quote!(let #b = __fsv::Builder::new(#at, #name); #code __fsv::finish(#b)))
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

fn unique<'a>(seen: &mut Vec<&'a Ident>, name: &'a Ident) -> Result<()> {
    if seen.contains(&name) {
        return Err(Error::new(
            name.span(),
            format!("`{name}` is declared twice"),
        ));
    }
    seen.push(name);
    Ok(())
}

fn constant(scope: &mut Scope, name: &Ident, expr: &Expr) -> Result<TokenStream> {
    let (b, at, local, value) = (
        builder(),
        site(expr.span()),
        scope.fresh(),
        scope.expr(expr, None)?,
    );
    if value.level != Level::Constant {
        return Err(Error::new_spanned(
            expr,
            "outside an action, `let` names a constant; `def` names an expression of the state",
        ));
    }
    scope.declare(
        name,
        Binding::Value(Typed {
            code: quote!(#local.clone()),
            ..value.clone()
        }),
    )?;
    Ok(quote!(let #local = #b.constant(#at, #value, ::core::option::Option::None);))
}

fn definition(
    scope: &mut Scope,
    name: &Ident,
    parameters: &[Ident],
    body: &Expr,
) -> Result<TokenStream> {
    let def = Rc::new((parameters.to_vec(), body.clone(), scope.clone()));
    scope
        .declare(name, Binding::Def(def))
        .map(|()| TokenStream::new())
}

fn open_process(name: &Ident, index: Option<&Typed>, fairness: &str) -> TokenStream {
    let (b, at, label, fairness) = (
        builder(),
        site(name.span()),
        name.to_string(),
        format_ident!("{fairness}"),
    );
    let index = index.map_or(quote!(None), |index| quote!(Some(#index)));
    quote!(#b.process(#at, #label, ::core::option::Option::#index, __fsv::Fairness::#fairness);)
}

fn value_of(scope: &Scope, name: &Ident) -> Result<Typed> {
    scope.expr(&syn::parse_quote!(#name), None)
}

fn process(
    scope: &mut Scope,
    fairness: &str,
    name: &Ident,
    binder: Option<&Binder>,
    items: &[(Span, Item)],
) -> Result<TokenStream> {
    let (b, mut declarations, mut own) = (builder(), TokenStream::new(), Vec::new());
    for (_, item) in items {
        let Item::Var(variable) = item else { continue };
        let label = format!(
            "{name}{}.{}",
            if binder.is_some() { "[]" } else { "" },
            variable.name
        );
        let (code, place) = scope.variable(variable, &label, binder)?;
        declarations.extend(code);
        own.push((variable.name.clone(), place));
    }
    if !own.is_empty() {
        scope.declare(name, Binding::Process(binder.is_some(), own.clone()))?;
    }
    let members = scope.each(binder.map(std::slice::from_ref).unwrap_or_default(), &mut |scope| {
        let (mut scope, mut actions) = (scope.clone(), Vec::new());
        let index = binder.map(|binder| value_of(&scope, &binder.0)).transpose()?;
        let mut code = open_process(name, index.as_ref(), fairness);
        for (name, place) in &own {
            let mine = match (&index, &place.ty, site(name.span())) {
                (Some(index), Ty::Array(item), at) => Typed::new(quote!(#b.index(#at, &#place, #index)), (**item).clone(), Level::State),
                _ => place.clone(),
            };
            scope.declare(name, Binding::Place(mine))?;
        }
        for (span, item) in items {
            code.extend(match item {
                Item::Var(_) => continue,
                Item::Let(name, value) => constant(&mut scope, name, value)?,
                Item::Def(name, parameters, body) => definition(&mut scope, name, parameters, body)?,
                Item::Action("None", declared) => unique(&mut actions, &declared.name).and_then(|()| action(&scope, declared))?,
                Item::Action(..) => return Err(Error::new(*span, "fairness belongs to the whole process; an action outside any process can have its own")),
                _ => return Err(Error::new(*span, "a process holds only `var`, `let`, `def` and `action` items")),
            });
        }
        Ok(Typed { code: quote!({ #code __fsv::Term::UNIT }), ..Typed::unit() })
    })?;
    Ok(quote!(#declarations #members;))
}

fn body(scope: &Scope, block: &Block) -> Result<Typed> {
    scope
        .block(&block.stmts, None)?
        .expect(&Ty::UNIT, block.stmts.last())
}

fn action(scope: &Scope, action: &Action) -> Result<TokenStream> {
    let (b, at, name) = (builder(), site(action.name.span()), action.name.to_string());
    let instances = scope.each(&action.binders, &mut |scope| {
        let arguments = action
            .binders
            .iter()
            .map(|binder| value_of(scope, &binder.0))
            .collect::<Result<Vec<_>>>()?;
        let when = action
            .when
            .as_ref()
            .map_or(Ok(Typed::int(true, Ty::Bool)), |when| {
                scope.value(when, &Ty::Bool)
            })?;
        let body = body(&scope.within(Context::Action), &action.body)?;
        Ok(Typed {
            code: quote!(#b.action(#at, #name, &[#(#arguments),*], false, &|| #when, &|| #body)),
            ..body
        })
    })?;
    Ok(quote!(#instances;))
}

fn property(scope: &Scope, claim: &str, name: &Ident, formula: &Expr) -> Result<TokenStream> {
    if ["deadlock", "in_range", "runs_exist"]
        .iter()
        .any(|reserved| name == reserved)
    {
        return Err(Error::new(
            name.span(),
            format!("`{name}` is the name of a built-in check"),
        ));
    }
    let context = match claim {
        "Ltl" | "Assumption" => Context::Ltl,
        "Ctl" | "FairCtl" => Context::Ctl,
        _ => Context::Predicate,
    };
    let (b, at, label, claim) = (
        builder(),
        site(name.span()),
        name.to_string(),
        format_ident!("{claim}"),
    );
    let formula = scope.within(context).formula(formula, &Ty::Bool)?;
    Ok(quote!(#b.property(#at, #label, __fsv::Claim::#claim, #formula);))
}
