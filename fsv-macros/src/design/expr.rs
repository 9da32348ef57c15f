//! Values and places.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Expr, Lit, Member, RangeLimits, Result, UnOp};

use super::operators::apply;
use super::parse::{bare, word};
use super::scope::{Binding, Level, Scope, Ty, Typed, builder, site};

pub fn list(items: &[Typed], ty: Ty) -> Typed {
    let level = items
        .iter()
        .map(|item| item.level)
        .max()
        .unwrap_or(Level::Constant);
    Typed::new(
        quote!(__fsv::Term::List(0, __fsv::vec![#(#items),*])),
        ty,
        level,
    )
}

pub fn field_type(ty: &Ty, member: &Member) -> Result<(usize, Ty)> {
    match (ty, member) {
        (Ty::Tuple(fields), Member::Unnamed(index)) if (index.index as usize) < fields.len() => {
            Ok((index.index as usize, fields[index.index as usize].clone()))
        }
        _ => Err(Error::new_spanned(
            member,
            format!("`{ty}` has no such field"),
        )),
    }
}

fn item_type(array: &Typed, at: &Expr) -> Result<Ty> {
    match &array.ty {
        Ty::Array(item) => Ok((**item).clone()),
        other => Err(Error::new_spanned(
            at,
            format!("`{other}` cannot be indexed"),
        )),
    }
}

impl Scope {
    /// An expression of the given type, which may be a temporal formula.
    pub fn formula(&self, expr: &Expr, ty: &Ty) -> Result<Typed> {
        self.expr(expr, Some(ty))?.expect(ty, expr)
    }

    pub fn value(&self, expr: &Expr, ty: &Ty) -> Result<Typed> {
        self.formula(expr, ty)?.at_most(Level::State, expr)
    }

    pub fn constant(&self, expr: &Expr, ty: &Ty) -> Result<Typed> {
        self.formula(expr, ty)?.at_most(Level::Constant, expr)
    }

    /// Code that builds a `Range`.
    pub fn range(&self, expr: &Expr) -> Result<TokenStream> {
        let Expr::Range(syn::ExprRange {
            start: Some(start),
            end: Some(end),
            limits,
            ..
        }) = bare(expr)
        else {
            return Err(Error::new_spanned(
                expr,
                "expected a range with both ends, such as `0..n`",
            ));
        };
        let (b, site, inclusive) = (
            builder(),
            site(expr.span()),
            matches!(limits, RangeLimits::Closed(_)),
        );
        let (start, end) = (
            self.constant(start, &Ty::Int)?,
            self.constant(end, &Ty::Int)?,
        );
        Ok(quote!(#b.range(#site, #start, #end, #inclusive)))
    }

    /// A range, or a length that stands for the range from 0.
    pub fn indexes(&self, expr: &Expr) -> Result<TokenStream> {
        if let Expr::Range(_) = bare(expr) {
            return self.range(expr);
        }
        let (b, site, len) = (builder(), site(expr.span()), self.constant(expr, &Ty::Int)?);
        Ok(quote!(#b.range(#site, #b.int(0), #len, false)))
    }

    /// The variable, or part of one, that `expr` names, if it names one.
    pub fn place(&self, expr: &Expr) -> Result<Option<Typed>> {
        match bare(expr) {
            Expr::Index(indexed) => self
                .place(&indexed.expr)?
                .map(|array| self.element(array, &indexed.expr, &indexed.index))
                .transpose(),
            Expr::Field(access) => {
                let (owner, index) = match bare(&access.base) {
                    Expr::Index(indexed) => (&*indexed.expr, Some(&*indexed.index)),
                    other => (other, None),
                };
                if let Some(Binding::Process(family, variables)) =
                    word(owner).and_then(|name| self.get(name))
                {
                    let own = variables.iter().find(
                        |own| matches!(&access.member, Member::Named(name) if *name == own.0),
                    );
                    let own = own
                        .ok_or_else(|| {
                            Error::new_spanned(&access.member, "the process has no such variable")
                        })?
                        .1
                        .clone();
                    return match (family, index) {
                        (true, Some(index)) => self.element(own, owner, index).map(Some),
                        (false, None) => Ok(Some(own)),
                        (true, None) => Err(Error::new_spanned(
                            owner,
                            "this is a family of processes, so it needs an index",
                        )),
                        (false, Some(index)) => Err(Error::new_spanned(
                            index,
                            "this process is no family, so it takes no index",
                        )),
                    };
                }
                let Some(tuple) = self.place(&access.base)? else {
                    return Ok(None);
                };
                let (index, ty) = field_type(&tuple.ty, &access.member)?;
                Ok(Some(Typed::new(
                    quote!(#tuple.field(#index)),
                    ty,
                    Level::State,
                )))
            }
            other => Ok(match word(other).and_then(|name| self.get(name)) {
                Some(Binding::Place(place)) => Some(place.clone()),
                _ => None,
            }),
        }
    }

    fn element(&self, array: Typed, at: &Expr, index: &Expr) -> Result<Typed> {
        let (b, site, ty, index) = (
            builder(),
            site(index.span()),
            item_type(&array, at)?,
            self.value(index, &Ty::Int)?,
        );
        Ok(Typed::new(
            quote!(#b.index(#site, &#array, #index)),
            ty,
            Level::State,
        ))
    }

    /// Any expression. `hint` only settles which enum a bare variant belongs to.
    pub fn expr(&self, expr: &Expr, hint: Option<&Ty>) -> Result<Typed> {
        let (b, at) = (builder(), site(expr.span()));
        if let Some(place) = self.place(expr)? {
            if place.ty.has_channel() {
                return Err(Error::new_spanned(
                    expr,
                    "a channel is no value; use `send`, `recv`, `head`, `len`, `is_empty` or `is_full`",
                ));
            }
            return Ok(Typed {
                code: quote!(#b.read(&#place)),
                ..place
            });
        }
        let item_hint = match hint {
            Some(Ty::Array(item)) => Some(&**item),
            _ => None,
        };
        match bare(expr) {
            Expr::Lit(literal) => literal_value(&literal.lit),
            Expr::Path(path) => self.name(&path.path, hint),
            Expr::Unary(unary) => match unary.op {
                UnOp::Not(_) => Ok(apply(
                    expr.span(),
                    "Not",
                    &[self.formula(&unary.expr, &Ty::Bool)?],
                    Ty::Bool,
                )),
                UnOp::Neg(_) => Ok(apply(
                    expr.span(),
                    "Neg",
                    &[self.value(&unary.expr, &Ty::Int)?],
                    Ty::Int,
                )),
                _ => Err(Error::new_spanned(unary.op, "designs have no references")),
            },
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assign) => {
                let place = self.target(&assign.left)?;
                let value = self.value(&assign.right, &place.ty)?;
                Ok(Typed::new(
                    quote!(#b.write(#at, #value, &#place)),
                    Ty::UNIT,
                    Level::State,
                ))
            }
            Expr::Tuple(tuple) => {
                let hint = |position| {
                    if let Some(Ty::Tuple(fields)) = hint {
                        fields.get(position)
                    } else {
                        None
                    }
                };
                let fields = tuple
                    .elems
                    .iter()
                    .enumerate()
                    .map(|(i, field)| self.expr(field, hint(i))?.at_most(Level::State, field));
                let fields = fields.collect::<Result<Vec<_>>>()?;
                Ok(list(
                    &fields,
                    Ty::Tuple(fields.iter().map(|field| field.ty.clone()).collect()),
                ))
            }
            Expr::Array(array) => {
                let first = array
                    .elems
                    .first()
                    .ok_or_else(|| Error::new_spanned(array, "an array needs an item"))?;
                let ty = self.expr(first, item_hint)?.ty;
                let items = array
                    .elems
                    .iter()
                    .map(|item| self.value(item, &ty))
                    .collect::<Result<Vec<_>>>()?;
                Ok(list(&items, Ty::Array(Box::new(ty))))
            }
            Expr::Repeat(repeat) => {
                let (item, range) = (
                    self.expr(&repeat.expr, item_hint)?
                        .at_most(Level::State, &repeat.expr)?,
                    self.indexes(&repeat.len)?,
                );
                let once = self.fresh();
                let code = quote!({ let #once = #item; #b.each(#range, &|_| #once.clone()) });
                Ok(Typed::new(code, Ty::Array(Box::new(item.ty)), item.level))
            }
            Expr::Index(indexed) => {
                let (array, index) = (
                    self.expr(&indexed.expr, None)?,
                    self.value(&indexed.index, &Ty::Int)?,
                );
                Ok(Typed::new(
                    quote!(#b.item(#at, #array, #index)),
                    item_type(&array, &indexed.expr)?,
                    array.level.max(index.level),
                ))
            }
            Expr::Field(access) => {
                let tuple = self.expr(&access.base, None)?;
                let (index, ty) = field_type(&tuple.ty, &access.member)?;
                Ok(Typed::new(quote!(#tuple.field(#index)), ty, tuple.level))
            }
            Expr::Cast(cast) => match self
                .expr(&cast.expr, None)?
                .at_most(Level::State, &cast.expr)?
            {
                value @ Typed {
                    ty: Ty::Bool | Ty::Enum(_),
                    ..
                } if matches!(&*cast.ty, syn::Type::Path(p) if p.path.is_ident("int")) => {
                    Ok(Typed {
                        ty: Ty::Int,
                        ..value
                    })
                }
                _ => Err(Error::new_spanned(
                    cast,
                    "the only cast is of a bool or an enum, `as int`",
                )),
            },
            Expr::Call(call) => self.call(call, hint),
            Expr::MethodCall(call) => self.method(call),
            Expr::Macro(call) => self.macro_call(&call.mac),
            Expr::Block(block) => self.block(&block.block.stmts, hint),
            Expr::If(branch) => self.conditional(branch, hint),
            Expr::Match(cases) => self.cases(cases, hint),
            Expr::ForLoop(repeat) => self.for_loop(repeat),
            other => Err(Error::new_spanned(
                other,
                "designs do not have this kind of expression",
            )),
        }
    }

    fn name(&self, path: &syn::Path, hint: Option<&Ty>) -> Result<Typed> {
        match path
            .get_ident()
            .and_then(|name| Some((name, self.get(name)?)))
        {
            Some((_, Binding::Value(value))) => return Ok(value.clone()),
            Some((name, Binding::Def(def))) => return self.expand_def(name, def, &[], hint),
            _ => {}
        }
        if let Some((definition, index)) = self.variant(path, hint)? {
            return Ok(Typed::int(index, Ty::Enum(definition)));
        }
        let name = path
            .segments
            .last()
            .map(|segment| segment.ident.to_string())
            .unwrap_or_default();
        if name == name.to_uppercase() && !matches!(hint, Some(Ty::Enum(_))) {
            // A constant of the surrounding Rust code.
            return Ok(Typed::int(path, Ty::Int));
        }
        Err(Error::new_spanned(
            path,
            match hint {
                Some(Ty::Enum(definition)) => format!(
                    "`{name}` is no variable, and no variant of `{}`",
                    definition.name
                ),
                _ => format!("no value named `{name}` is declared before this point"),
            },
        ))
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
