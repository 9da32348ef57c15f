//! Variables: their initial values, and the places within them.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprField, Ident, Member, Pat, Result};

use super::parse::{Variable, bare, word};
use super::scope::{Binding, Place, Scope};
use super::ty::{Generic, Kind, Record, Ty};
use super::typed::{Level, Typed, builder, site};
use super::types::{Indexes, Shaped, enumeration};

/// The name of the index of a family of processes, and its values.
pub type Family<'a> = Option<(&'a Ident, &'a Indexes)>;

/// The types of the item and of the index of an array.
pub fn array_types<'a>(array: &'a Ty, at: &Expr) -> Result<(&'a Ty, &'a Ty)> {
    match array.parts(Generic::Array) {
        Some([item, index]) => Ok((item, index)),
        _ => Err(Error::new_spanned(
            at,
            format!("`{array}` cannot be indexed"),
        )),
    }
}

impl Place {
    fn part(&self, code: TokenStream, ty: Ty, step: String) -> Place {
        Place {
            typed: Typed::new(code, ty, Level::State),
            path: [&self.path[..], &[step]].concat(),
        }
    }

    pub fn element(&self, at: &impl Spanned, item: &Ty, index: &Typed) -> Place {
        let (b, at, array) = (builder(), site(at.span()), &self.typed);
        self.part(
            quote!(#b.index(#at, &#array, #index)),
            item.clone(),
            index.code.to_string(),
        )
    }
}

impl Scope {
    /// Code that builds an `Initial`.
    fn initial(&self, expr: &Expr, ty: &Ty) -> Result<TokenStream> {
        let is_whole = || {
            self.expr(expr, Some(ty))
                .is_ok_and(|it| it.ty.unify(ty).is_some())
        };
        match (bare(expr), ty.parts(Generic::Array)) {
            _ if ty.has_carrier() => Err(Error::new_spanned(
                expr,
                "a channel or a network starts empty",
            )),
            _ if ty.has_clock() => Err(Error::new_spanned(expr, "a clock starts at 0")),
            _ if word(expr).is_some_and(|name| name == "any" && self.get(name).is_none()) => {
                Ok(quote!(__fsv::Initial::Any))
            }
            (Expr::Closure(closure), Some([item, index])) => {
                match closure.inputs.iter().collect::<Vec<_>>()[..] {
                    [Pat::Ident(name)] => {
                        self.initial_of_each(&name.ident, index, &closure.body, item)
                    }
                    _ => Err(Error::new_spanned(closure, "expected `|index| value`")),
                }
            }
            // The value of one element stands for all.
            (_, Some([item, index])) if !is_whole() => {
                self.initial_of_each(&self.fresh(), index, expr, item)
            }
            _ => self
                .constant(expr, ty)
                .map(|value| quote!(__fsv::Initial::Value(#value))),
        }
    }

    fn initial_of_each(
        &self,
        name: &Ident,
        index: &Ty,
        expr: &Expr,
        item: &Ty,
    ) -> Result<TokenStream> {
        let (mut scope, set) = (self.clone(), self.fresh());
        let index = scope.bind(name, index.clone(), Level::Constant);
        let element = scope.initial(expr, item)?;
        Ok(quote!(__fsv::Initial::Each(&|#index, #set| #set(#element))))
    }

    /// Declares a variable under `label`: in a family, an array with an element for each process.
    pub fn variable(
        &self,
        Variable { name, ty, initial }: &Variable,
        label: &str,
        family: Family,
    ) -> Result<(TokenStream, Place)> {
        let shaped = self.shape(ty)?;
        let initial = match (initial, family, shaped.1.lacks_default()) {
            (None, _, Some(symmetric)) => {
                return Err(Error::new(
                    name.span(),
                    format!(
                        "no value of `{symmetric}` can be the default, since they are interchangeable; write `= any`, or use an `Option`"
                    ),
                ));
            }
            (None, ..) => quote!(__fsv::Initial::Default),
            (Some(expr), None, _) => self.initial(expr, &shaped.1)?,
            (Some(expr), Some((index, indexes)), _) => {
                self.initial_of_each(index, &indexes.ty, expr, &shaped.1)?
            }
        };
        Ok(self.storage(name, label, shaped, initial, family))
    }

    pub fn storage(
        &self,
        name: &Ident,
        label: &str,
        mut shaped: Shaped,
        initial: TokenStream,
        family: Family,
    ) -> (TokenStream, Place) {
        if let Some((_, indexes)) = family {
            shaped = indexes.array(name.span(), shaped);
        }
        let (b, at, local, (shape, ty)) = (builder(), site(name.span()), self.fresh(), shaped);
        (
            quote!(let #local = #b.variable(#at, #label, #shape, #initial);),
            Place {
                typed: Typed::new(quote!(#local), ty, Level::State),
                path: vec![label.to_owned()],
            },
        )
    }

    /// Declares the `pc` of a `run` block or a procedure.
    pub fn program_counter(
        &self,
        keyword: &Ident,
        label: &str,
        places: Vec<Ident>,
        initial: TokenStream,
        family: Family,
    ) -> (TokenStream, Place) {
        let name = Ident::new("pc", keyword.span());
        let places: Vec<Record> = places
            .into_iter()
            .map(|it| Record::unnamed(it, Vec::new()))
            .collect();
        let shape = enumeration(&places);
        let (definition, labels) = self.define(&name, Kind::Labels(places), shape);
        let ty = Ty::Named(labels);
        let (storage, place) = self.storage(&name, label, (ty.outline(), ty), initial, family);
        (quote!(#definition #storage), place)
    }

    /// The variable, or part of one, that `expr` names, if it names one.
    pub fn place(&self, expr: &Expr) -> Result<Option<Place>> {
        match bare(expr) {
            Expr::Index(indexed) => (self.place(&indexed.expr)?)
                .filter(|place| place.typed.ty.parts(Generic::Map).is_none())
                .map(|array| self.element(&array, &indexed.expr, &indexed.index))
                .transpose(),
            Expr::Field(access) => {
                if let Some(own) = self.own_variable(access)? {
                    return Ok(Some(own));
                }
                let Some(whole) = self.place(&access.base)? else {
                    return Ok(None);
                };
                let ((index, ty), code) = (whole.typed.ty.field(&access.member)?, &whole.typed);
                Ok(Some(whole.part(
                    quote!(#code.field(#index)),
                    ty,
                    format!(".{index}"),
                )))
            }
            other => Ok(match word(other).and_then(|name| self.get(name)) {
                Some(Binding::Place(place)) => Some(place.clone()),
                _ => None,
            }),
        }
    }

    /// `process.name` or `process[index].name`
    fn own_variable(&self, access: &ExprField) -> Result<Option<Place>> {
        let (owner, index) = match bare(&access.base) {
            Expr::Index(indexed) => (&*indexed.expr, Some(&*indexed.index)),
            other => (other, None),
        };
        let Some(Binding::Process(family, variables)) = word(owner).and_then(|it| self.get(it))
        else {
            return Ok(None);
        };
        let (_, own) = (variables.iter())
            .find(|own| matches!(&access.member, Member::Named(name) if *name == own.0))
            .ok_or_else(|| {
                Error::new_spanned(&access.member, "the process has no such variable")
            })?;
        match (family, index) {
            (true, Some(index)) => self.element(own, owner, index).map(Some),
            (false, None) => Ok(Some(own.clone())),
            (true, None) => Err(Error::new_spanned(
                owner,
                "this is a family of processes, so it needs an index",
            )),
            (false, Some(index)) => Err(Error::new_spanned(
                index,
                "this process is no family, so it takes no index",
            )),
        }
    }

    fn element(&self, array: &Place, at: &Expr, index: &Expr) -> Result<Place> {
        let (item, index_type) = array_types(&array.typed.ty, at)?;
        Ok(array.element(index, item, &self.value(index, index_type)?))
    }

    /// The left side of an assignment.
    pub fn target(&self, expr: &Expr) -> Result<Place> {
        let problem = match self.place(expr)? {
            _ if !self.is_body() => {
                "only the body of an action or of `next` can assign; to compare, write `==`"
            }
            Some(place) if place.typed.ty.has_carrier() => {
                "a channel or a network changes only by `send` and `recv`"
            }
            Some(place)
                if place
                    .typed
                    .ty
                    .holds(&|ty| matches!(ty.kind(), Some(Kind::Labels(_)))) =>
            {
                "`pc` changes only as the `run` block goes on"
            }
            Some(place) => return Ok(place),
            None => match (bare(expr), self.expr(expr, None)?) {
                (Expr::Index(indexed), _) if self.place(&indexed.expr)?.is_some() => {
                    "a map changes by `insert` and `remove`"
                }
                _ => "only a `var` can be assigned",
            },
        };
        Err(Error::new_spanned(expr, problem))
    }
}
