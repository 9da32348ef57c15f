//! Expressions.

use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprIndex, Lit, Result};

use super::parse::bare;
use super::scope::{Binding, Place, Scope, Tie, Use};
use super::ty::{Generic, Kind, Ty};
use super::typed::{Level, Typed, builder, from, list, site};
use super::variables::array_types;

impl Scope {
    /// An expression of the given type, which may be a temporal formula.
    pub fn formula(&self, expr: &Expr, ty: &Ty) -> Result<Typed> {
        self.expr(expr, Some(ty))?.expect(ty, expr)
    }

    pub fn value(&self, expr: &Expr, ty: &Ty) -> Result<Typed> {
        self.formula(expr, ty)?.at_most(Level::State, expr)
    }

    pub fn any_value(&self, expr: &Expr, hint: Option<&Ty>) -> Result<Typed> {
        self.expr(expr, hint)?.at_most(Level::State, expr)
    }

    pub fn constant(&self, expr: &Expr, ty: &Ty) -> Result<Typed> {
        self.formula(expr, ty)?.at_most(Level::Constant, expr)
    }

    /// The value of a place, of which only `key` will be looked at if that is given.
    pub fn read(&self, place: &Place, key: Option<&Typed>, at: &Expr) -> Result<Typed> {
        let (b, typed) = (builder(), &place.typed);
        if typed.ty.holds(&|ty| ty.parts(Generic::Channel).is_some()) {
            return Err(Error::new_spanned(
                at,
                "a channel is no value; use `send`, `recv`, `head`, `len`, `is_empty` or `is_full`",
            ));
        }
        self.note(place, key, Use::Read, at.span());
        Ok(typed.with(quote!(#b.read(&#typed))))
    }

    /// Any expression. `hint` only settles which enum a bare variant belongs to.
    pub fn expr(&self, expr: &Expr, hint: Option<&Ty>) -> Result<Typed> {
        if let Some(place) = self.place(expr)? {
            return self.read(&place, None, expr);
        }
        let array_hint = hint
            .and_then(|ty| ty.parts(Generic::Array))
            .unwrap_or_default();
        match bare(expr) {
            Expr::Lit(literal) => literal_value(&literal.lit),
            Expr::Path(path) => self.name(&path.path, hint),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Binary(binary) => self.binary(binary, hint),
            Expr::Assign(assign) => {
                let place = self.target(&assign.left)?;
                if place.typed.ty.has_clock() {
                    self.note(&place, None, Use::Write, assign.left.span());
                    return self.reset(expr.span(), &place.typed, &assign.right);
                }
                let value = self.value(&assign.right, &place.typed.ty)?;
                self.note(&place, None, Use::Write, assign.left.span());
                let (b, at, place) = (builder(), site(expr.span()), place.typed);
                Ok(Typed::new(
                    quote!(#b.write(#at, #value, &#place)),
                    Ty::UNIT,
                    Level::State,
                ))
            }
            Expr::Tuple(tuple) => self.tuple(tuple.elems.iter(), hint),
            Expr::Struct(literal) => self.struct_literal(literal, hint),
            Expr::Array(array) if array.elems.is_empty() => Err(Error::new_spanned(
                array,
                "an array needs an item; an empty set is `set![]`",
            )),
            Expr::Array(array) => {
                let (items, ty) = self.alike(&array.elems, array_hint.first())?;
                let index = array_hint.get(1).filter(|index| !index.is_symmetric());
                Ok(list(
                    &items,
                    Ty::of(Generic::Array, [ty, index.unwrap_or(&Ty::Int).clone()]),
                ))
            }
            Expr::Repeat(repeat) => self.repeat(repeat, array_hint.first()),
            Expr::Index(indexed) => self.item(indexed),
            Expr::Field(access) => {
                let whole = self.expr(&access.base, None)?;
                let (index, ty) = whole.ty.field(&access.member)?;
                Ok(Typed::new(quote!(#whole.field(#index)), ty, whole.level))
            }
            Expr::Cast(cast) => {
                let value = self.any_value(&cast.expr, None)?;
                let to_int = matches!(&*cast.ty, syn::Type::Path(it) if it.path.is_ident("int"));
                match value.ty.kind() {
                    _ if to_int && (value.ty == Ty::Bool || value.ty.is_plain_enum()) => {
                        Ok(Typed {
                            ty: Ty::Int,
                            ..value
                        })
                    }
                    Some(Kind::Symmetric { .. }) => Err(Error::new_spanned(
                        cast,
                        format!(
                            "the values of `{}` are interchangeable, so they have no numbers",
                            value.ty
                        ),
                    )),
                    _ => Err(Error::new_spanned(
                        cast,
                        "the only cast is of a bool or of an enum without fields, `as int`",
                    )),
                }
            }
            Expr::Call(call) => self.call(call, hint),
            Expr::MethodCall(call) => self.method(call),
            Expr::Macro(call) => self.macro_call(&call.mac, hint),
            Expr::Block(block) => self.block(&block.block.stmts, hint),
            Expr::If(branch) => self.conditional(branch, hint),
            Expr::Match(cases) => self.cases(cases, hint),
            Expr::ForLoop(repeat) => self.for_loop(repeat),
            other => Err(Error::new_spanned(
                other,
                match other {
                    Expr::While(_)
                    | Expr::Loop(_)
                    | Expr::Break(_)
                    | Expr::Continue(_)
                    | Expr::Return(_) => {
                        "this belongs among the steps of a `run` block, and not within one step"
                    }
                    Expr::Let(_) => {
                        "a pattern binds names only in a quantifier, an `if` within one step, or a `when`"
                    }
                    Expr::Reference(_) => "designs have no references",
                    _ => "designs do not have this kind of expression",
                },
            )),
        }
    }

    /// An item of an array that is a value, or the value of a key of a map.
    fn item(&self, indexed: &ExprIndex) -> Result<Typed> {
        let (b, at, whole) = (
            builder(),
            site(indexed.span()),
            self.expr(&indexed.expr, None)?,
        );
        if let Some([key, value]) = whole.ty.parts(Generic::Map) {
            let key = self.value(&indexed.index, key)?;
            let code = quote!(#b.unwrap(#at, #b.get(#at, #whole, #key), "the map has no such key"));
            return Ok(from([&whole, &key], code, value.clone()));
        }
        let (item, index) = array_types(&whole.ty, &indexed.expr)?;
        let index = self.value(&indexed.index, index)?;
        Ok(from(
            [&whole, &index],
            quote!(#b.item(#at, #whole, #index)),
            item.clone(),
        ))
    }

    fn name(&self, path: &syn::Path, hint: Option<&Ty>) -> Result<Typed> {
        match path
            .get_ident()
            .and_then(|name| Some((name, self.get(name)?)))
        {
            Some((_, Binding::Value(value) | Binding::Tied(value, _))) => return Ok(value.clone()),
            Some((name, Binding::Stale(tie))) => {
                let message = match tie {
                    Tie::Argument => format!(
                        "`{name}` has been read before the step; give the `def` its `next(..)` as another argument"
                    ),
                    Tie::Payload => format!(
                        "`{name}` is part of a value that may have changed by then; range over its values, as in `all({name} in T, implies(x == Some({name}), ..))`"
                    ),
                };
                return Err(Error::new(name.span(), message));
            }
            Some((name, Binding::Def(def))) => return self.expand_def(name, def, &[], hint),
            Some((name, Binding::Population(_))) => {
                let message = format!(
                    "`{name}` is any number of processes; range over them, as in `count(q in {name}, ..)`"
                );
                return Err(Error::new(name.span(), message));
            }
            _ => {}
        }
        let universe = path.get_ident().and_then(|name| self.universe(name));
        match (self.constructor(path, hint)?, universe) {
            (Some(made), _) if made.record.types.is_empty() => return Ok(made.build(&[])),
            (_, Some(universe)) => return Ok(universe),
            (Some(made), None) => return Err(made.misused(path)),
            (None, None) => {}
        }
        let name = path
            .segments
            .last()
            .map(|it| it.ident.to_string())
            .unwrap_or_default();
        match hint.filter(|ty| !ty.variants().is_empty()) {
            Some(ty) if matches!(ty.kind(), Some(Kind::Labels(_))) => {
                let labels: Vec<String> = ty
                    .variants()
                    .iter()
                    .map(|it| format!("`{}`", it.name))
                    .collect();
                let message = format!(
                    "the process is never at `{name}`, only at {}",
                    labels.join(", ")
                );
                Err(Error::new_spanned(path, message))
            }
            Some(ty) => Err(Error::new_spanned(
                path,
                format!("`{name}` is no variable, and no variant of `{ty}`"),
            )),
            // A constant of the surrounding Rust code.
            None if name == name.to_uppercase() => Ok(Typed::int(path, Ty::Int)),
            None => Err(Error::new_spanned(
                path,
                format!("there is no value named `{name}` here"),
            )),
        }
    }
}

pub fn literal_value(literal: &Lit) -> Result<Typed> {
    match literal {
        Lit::Bool(value) => Ok(Typed::int(value.value, Ty::Bool)),
        Lit::Int(value) => Ok(Typed::int(value.base10_parse::<i64>()?, Ty::Int)),
        other => Err(Error::new_spanned(
            other,
            "the only literals in designs are integers and booleans",
        )),
    }
}
