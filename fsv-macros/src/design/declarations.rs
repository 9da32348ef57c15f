//! The items that name types and values. They may use each other in any order.

use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Result};

use super::calls::text;
use super::parse::Item;
use super::scope::{Binding, Def, Position, Scope};
use super::ty::Ty;
use super::typed::{Level, builder, site};

/// Declares the items in their order, but puts off each one that fails until the others are in.
pub fn declare_all<'a>(
    scope: &mut Scope,
    items: impl Iterator<Item = (Position, &'a Item)>,
) -> Result<TokenStream> {
    let (mut pending, mut code): (Vec<_>, _) = (items.collect(), TokenStream::new());
    loop {
        let (before, mut errors) = (pending.len(), Vec::new());
        pending.retain(|&(position, item)| {
            scope.position = position;
            scope
                .declaration(item)
                .map(|it| code.extend(it))
                .map_err(|it| errors.push(it))
                .is_err()
        });
        if pending.is_empty() {
            return Ok(code);
        }
        if pending.len() == before {
            return Err(root_cause(&pending, errors));
        }
    }
}

/// The first error that is not just for want of another item that has failed.
fn root_cause(failed: &[(Position, &Item)], mut errors: Vec<Error>) -> Error {
    let names = failed.iter().flat_map(|(_, item)| {
        let variants = if let Item::Enum(_, variants) = item {
            &variants[..]
        } else {
            &[]
        };
        item.declares()
            .into_iter()
            .chain(variants.iter().map(|variant| &variant.name))
    });
    let wanted = |error: &Error| {
        let text = error.to_string();
        names
            .clone()
            .find(|name| text.starts_with("there is no") && text.contains(&format!("`{name}`")))
    };
    match errors.iter().position(|error| wanted(error).is_none()) {
        Some(root) => errors.swap_remove(root),
        None => {
            let name = wanted(&errors[0]).map(Ident::to_string).unwrap_or_default();
            Error::new(
                errors[0].span(),
                format!("`{name}` is defined in terms of itself"),
            )
        }
    }
}

impl Scope {
    fn declaration(&mut self, item: &Item) -> Result<TokenStream> {
        match item {
            Item::Enum(name, variants) => self.declare_enum(name, variants),
            Item::Struct(fields) => self.declare_struct(fields),
            Item::Alias(name, ty) => self.declare_alias(name, ty),
            Item::Let(name, value) => self.declare_constant(name, value),
            Item::Def(name, parameters, body) => {
                let def = Def {
                    parameters: parameters.clone(),
                    body: body.clone(),
                    position: self.position,
                };
                self.declare(name, Binding::Def(Rc::new(def)))
                    .map(|()| TokenStream::new())
            }
            Item::Require(condition) => {
                let (b, at, text) = (builder(), site(condition.span()), text(condition));
                let condition = self.constant(condition, &Ty::Bool)?;
                Ok(quote!(#b.constant(#at, #condition, ::core::option::Option::Some(#text));))
            }
            Item::Var(variable) => {
                let (code, place) = self.variable(variable, &variable.name.to_string(), None)?;
                self.declare(&variable.name, Binding::Place(place))
                    .map(|()| code)
            }
            Item::Atoms(name, scope) => self.declare_atoms(name, scope),
            Item::Relation(relation) => self.declare_relation(relation),
            Item::Process(process) => self.declare_process(process),
            Item::Procedure(procedure) => self.declare_procedure(procedure),
            _ => Ok(TokenStream::new()),
        }
    }

    fn declare_constant(&mut self, name: &Ident, expr: &Expr) -> Result<TokenStream> {
        let (b, at, local, value) = (
            builder(),
            site(expr.span()),
            self.fresh(),
            self.expr(expr, None)?,
        );
        if value.level != Level::Constant {
            return Err(Error::new_spanned(
                expr,
                "outside an action, `let` names a constant; `def` names an expression of the state",
            ));
        }
        self.declare(name, Binding::Value(value.with(quote!(#local.clone()))))?;
        Ok(quote!(let #local = #b.constant(#at, #value, ::core::option::Option::None);))
    }
}
