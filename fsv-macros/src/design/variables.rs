//! The types and initial values of variables.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Expr, Pat, Result};

use super::parse::{Binder, Variable, bare, word};
use super::scope::{Binding, Level, Scope, Ty, Typed, builder, site};

const TYPES: &str = "expected a type: `bool`, a range such as `0..n`, an enum, `[T; n]`, `(T, U)`, `chan(T, n)` or `lossy_chan(T, n)`";

impl Scope {
    /// Code that builds the `Shape` of a type.
    fn shape(&self, expr: &Expr) -> Result<(TokenStream, Ty)> {
        let b = builder();
        match (bare(expr), word(expr).and_then(|name| self.get(name))) {
            (_, Some(Binding::Type(definition))) => {
                let names = definition.variants.iter().map(ToString::to_string);
                Ok((
                    quote!(#b.enumeration(&[#(#names),*])),
                    Ty::Enum(definition.clone()),
                ))
            }
            (Expr::Path(path), _) if path.path.is_ident("bool") => {
                Ok((quote!(#b.boolean()), Ty::Bool))
            }
            (Expr::Range(_), _) => self
                .range(expr)
                .map(|range| (quote!(#b.integer(#range)), Ty::Int)),
            (Expr::Repeat(array), _) => {
                let ((item, ty), indexes) = (self.shape(&array.expr)?, self.indexes(&array.len)?);
                Ok((quote!(#b.array(#item, #indexes)), Ty::Array(Box::new(ty))))
            }
            (Expr::Tuple(tuple), _) => {
                let (fields, types): (Vec<_>, _) = tuple
                    .elems
                    .iter()
                    .map(|field| self.plain_shape(field))
                    .collect::<Result<_>>()?;
                Ok((
                    quote!(__fsv::Shape::Tuple(__fsv::vec![#(#fields),*])),
                    Ty::Tuple(types),
                ))
            }
            (Expr::Call(call), _)
                if call.args.len() == 2
                    && word(&call.func)
                        .is_some_and(|name| name == "chan" || name == "lossy_chan") =>
            {
                let ((message, ty), capacity) = (
                    self.plain_shape(&call.args[0])?,
                    self.constant(&call.args[1], &Ty::Int)?,
                );
                let (at, lossy) = (
                    site(expr.span()),
                    word(&call.func).is_some_and(|name| name != "chan"),
                );
                Ok((
                    quote!(#b.channel(#at, #message, #capacity, #lossy)),
                    Ty::Channel(Box::new(ty)),
                ))
            }
            _ => Err(Error::new_spanned(expr, TYPES)),
        }
    }

    fn plain_shape(&self, expr: &Expr) -> Result<(TokenStream, Ty)> {
        match self.shape(expr)? {
            (_, ty) if ty.has_channel() => Err(Error::new_spanned(
                expr,
                "a tuple or a message cannot hold a channel",
            )),
            shape => Ok(shape),
        }
    }

    /// Code that builds an `Initial`.
    fn initial(&self, expr: &Expr, ty: &Ty) -> Result<TokenStream> {
        match (bare(expr), ty) {
            _ if ty.has_channel() => Err(Error::new_spanned(expr, "a channel starts empty")),
            _ if word(expr).is_some_and(|name| name == "any" && self.get(name).is_none()) => {
                Ok(quote!(__fsv::Initial::Any))
            }
            (Expr::Closure(closure), Ty::Array(item)) => {
                match closure.inputs.iter().collect::<Vec<_>>()[..] {
                    [Pat::Ident(index)] => self.initial_of_each(&index.ident, &closure.body, item),
                    _ => Err(Error::new_spanned(closure, "expected `|index| value`")),
                }
            }
            // The value of one element stands for all.
            (_, Ty::Array(item))
                if !self.expr(expr, Some(ty)).is_ok_and(|whole| whole.ty == *ty) =>
            {
                self.initial_of_each(&self.fresh(), expr, item)
            }
            _ => self
                .constant(expr, ty)
                .map(|value| quote!(__fsv::Initial::Value(#value))),
        }
    }

    fn initial_of_each(&self, index: &syn::Ident, expr: &Expr, item: &Ty) -> Result<TokenStream> {
        let (mut scope, set) = (self.clone(), self.fresh());
        let index = scope.bind(index, Ty::Int, Level::Constant);
        let element = scope.initial(expr, item)?;
        Ok(quote!(__fsv::Initial::Each(&|#index, #set| #set(#element))))
    }

    /// Declares a variable under `label`: with `family`, an array with an element for each process.
    pub fn variable(
        &self,
        variable: &Variable,
        label: &str,
        family: Option<&Binder>,
    ) -> Result<(TokenStream, Typed)> {
        let (b, at, local) = (builder(), site(variable.name.span()), self.fresh());
        let (mut shape, mut ty) = self.shape(&variable.ty)?;
        let initial = match (&variable.initial, family) {
            (None, _) => quote!(__fsv::Initial::Default),
            (Some(expr), None) => self.initial(expr, &ty)?,
            (Some(expr), Some((index, _))) => self.initial_of_each(index, expr, &ty)?,
        };
        if let Some((_, range)) = family {
            let range = self.range(range)?;
            (shape, ty) = (quote!(#b.array(#shape, #range)), Ty::Array(Box::new(ty)));
        }
        Ok((
            quote!(let #local = #b.variable(#at, #label, #shape, #initial);),
            Typed::new(quote!(#local), ty, Level::State),
        ))
    }
}
