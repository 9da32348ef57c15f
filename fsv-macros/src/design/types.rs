//! Declared types, and the code that builds the `Shape` of a type.

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, RangeLimits, Result};

use super::parse::{Fields, Form, Type, bare, word};
use super::scope::{Binding, Scope, distinct};
use super::ty::{Definition, Generic, Kind, Record, Ty};
use super::typed::{builder, site};

/// Code that builds a `Shape`, and the type that it stands for.
pub type Shaped = (TokenStream, Ty);

/// The indexes of an array or of a family of processes.
pub struct Indexes {
    /// Code that builds a `Range`.
    pub range: TokenStream,
    pub ty: Ty,
}

impl Indexes {
    pub fn array(&self, span: Span, (item, ty): Shaped) -> Shaped {
        let (b, at, range, index) = (builder(), site(span), &self.range, self.ty.outline());
        let shape = match self.ty {
            Ty::Int => quote!(#b.array(#item, #range)),
            _ => quote!(#b.array_over(#at, #item, #index)),
        };
        (shape, Ty::of(Generic::Array, [ty, self.ty.clone()]))
    }
}

impl Scope {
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
        let (b, site) = (builder(), site(expr.span()));
        let inclusive = matches!(limits, RangeLimits::Closed(_));
        let (start, end) = (
            self.constant(start, &Ty::Int)?,
            self.constant(end, &Ty::Int)?,
        );
        Ok(quote!(#b.range(#site, #start, #end, #inclusive)))
    }

    /// The type that a name stands for.
    pub fn named_type(&self, name: &Ident) -> Option<Shaped> {
        match self.get(name) {
            Some(Binding::Type(ty, shape)) => Some((quote!(#shape.clone()), ty.clone())),
            None if name == "bool" => Some((Ty::Bool.outline(), Ty::Bool)),
            // A design's own `int` may still be to come.
            None if self.declared.contains(name) => None,
            None if name == "int" => Some((quote!(__fsv::Shape::INT), Ty::Int)),
            None if name == "nat" => Some((quote!(__fsv::Shape::NAT), Ty::Int)),
            None if name == "clock" => Some((Ty::Clock.outline(), Ty::Clock)),
            _ => None,
        }
    }

    /// The values of a range or of a scalar type, if `expr` is one.
    pub fn span(&self, expr: &Expr) -> Result<Option<Indexes>> {
        if let Expr::Range(_) = bare(expr) {
            return Ok(Some(Indexes {
                range: self.range(expr)?,
                ty: Ty::Int,
            }));
        }
        let (b, at) = (builder(), site(expr.span()));
        let named = word(expr).and_then(|name| self.named_type(name));
        let scalar = named.filter(|(_, ty)| ty.is_scalar() && !ty.varies());
        Ok(scalar.map(|(shape, ty)| Indexes {
            range: quote!(#b.span(#at, &#shape)),
            ty,
        }))
    }

    /// A range, a scalar type, or a length that stands for the range from 0.
    pub fn indexes(&self, expr: &Expr) -> Result<Indexes> {
        if let Some(indexes) = self.span(expr)? {
            return Ok(indexes);
        }
        if word(expr).is_some_and(|name| self.named_type(name).is_some()) {
            let message = "this type cannot be the index of an array; use a `Map`";
            return Err(Error::new_spanned(expr, message));
        }
        let (b, site, len) = (builder(), site(expr.span()), self.constant(expr, &Ty::Int)?);
        Ok(Indexes {
            range: quote!(#b.range(#site, #b.int(0), #len, false)),
            ty: Ty::Int,
        })
    }

    pub fn shape(&self, written: &Type) -> Result<Shaped> {
        let (b, at) = (builder(), site(written.span()));
        let table = |generic, kind, key: &Type, cell: TokenStream, value: Option<Ty>| {
            let (key, ty) = self.plain_shape(key)?;
            let shape = quote!(#b.table(#at, __fsv::Collection::#kind, #key, #cell));
            Ok((
                shape,
                Ty::Of(generic, [ty].into_iter().chain(value).collect()),
            ))
        };
        let copies = |most| {
            self.constant(most, &Ty::Int)
                .map(|most| quote!(#b.copies(#at, #most)))
        };
        match &written.form {
            Form::Name(name) => self.named_type(name).ok_or_else(|| {
                match name.to_string().starts_with(char::is_uppercase) {
                    true => Error::new(name.span(), format!("there is no type named `{name}`")),
                    false => Error::new(
                        name.span(),
                        format!("`{name}` is no type of designs; {}", Type::EXPECTED),
                    ),
                }
            }),
            Form::Range(range) => self
                .range(range)
                .map(|it| (quote!(#b.integer(#it)), Ty::Int)),
            Form::Array(item, indexes) => {
                let item = self.shape(item)?;
                Ok(self.indexes(indexes)?.array(indexes.span(), item))
            }
            Form::Tuple(fields) => {
                let (shapes, types) = self.plain_shapes(fields)?;
                let shape = quote!(__fsv::Shape::record("", &[], __fsv::vec![#(#shapes),*]));
                Ok((shape, Ty::Of(Generic::Tuple, types)))
            }
            Form::Option(item) => {
                let (item, ty) = self.plain_shape(item)?;
                Ok((
                    quote!(__fsv::Shape::option(#item)),
                    Ty::of(Generic::Option, [ty]),
                ))
            }
            Form::Set(member) => table(Generic::Set, quote!(Set), member, Ty::Bool.outline(), None),
            Form::Bag(member, most) => {
                table(Generic::Bag, quote!(Bag), member, copies(most)?, None)
            }
            Form::Map(key, value) => {
                let (value, ty) = self.plain_shape(value)?;
                table(
                    Generic::Map,
                    quote!(Map),
                    key,
                    quote!(__fsv::Shape::option(#value)),
                    Some(ty),
                )
            }
            Form::Network {
                message,
                copies: most,
                lossy,
                repeating,
            } => {
                let kind = quote!(Network { lossy: #lossy, repeating: #repeating });
                table(Generic::Network, kind, message, copies(most)?, None)
            }
            Form::Channel {
                message,
                capacity,
                lossy,
            } => {
                let (message, ty) = self.plain_shape(message)?;
                let capacity = self.constant(capacity, &Ty::Int)?;
                let shape = quote!(#b.channel(#at, #message, #capacity, #lossy));
                Ok((shape, Ty::of(Generic::Channel, [ty])))
            }
            Form::Queue(message) => {
                let (message, ty) = self.plain_shape(message)?;
                Ok((
                    quote!(#b.queue(#at, #message)),
                    Ty::of(Generic::Channel, [ty]),
                ))
            }
            Form::Symmetric(_) => Err(Error::new_spanned(
                written,
                "a symmetric type needs a name, as in `type Node = symmetric(n);`",
            )),
        }
    }

    pub fn plain_shape(&self, written: &Type) -> Result<Shaped> {
        match self.shape(written)? {
            (_, ty) if ty.has_carrier() => Err(Error::new_spanned(
                written,
                "only a variable or an array can hold a channel or a network",
            )),
            (_, ty) if ty.has_clock() => Err(Error::new_spanned(
                written,
                "only a variable of the design or of a process, or an array in one, can be a clock",
            )),
            shape => Ok(shape),
        }
    }

    fn plain_shapes(&self, written: &[Type]) -> Result<(Vec<TokenStream>, Vec<Ty>)> {
        written
            .iter()
            .map(|field| self.plain_shape(field))
            .collect()
    }

    fn record(&self, Fields { name, names, types }: &Fields) -> Result<(TokenStream, Record)> {
        distinct(names)?;
        let ((shapes, types), label) = (self.plain_shapes(types)?, name.to_string());
        let labels = names.iter().map(Ident::to_string);
        let shape =
            quote!(__fsv::Shape::record(#label, &[#(#labels),*], __fsv::vec![#(#shapes),*]));
        Ok((
            shape,
            Record {
                name: name.clone(),
                names: names.clone(),
                types,
            },
        ))
    }

    /// A new type, and the statement that builds its shape.
    pub fn define(
        &self,
        name: &Ident,
        kind: Kind,
        shape: TokenStream,
    ) -> (TokenStream, Rc<Definition>) {
        let local = self.fresh();
        (
            quote!(let #local = #shape;),
            Rc::new(Definition {
                name: name.clone(),
                shape: local,
                kind,
            }),
        )
    }

    pub fn declare_type(
        &mut self,
        name: &Ident,
        kind: Kind,
        shape: TokenStream,
    ) -> Result<TokenStream> {
        let (code, definition) = self.define(name, kind, shape);
        let shape = definition.shape.clone();
        self.declare(name, Binding::Type(Ty::Named(definition), shape))
            .map(|()| code)
    }

    pub fn declare_struct(&mut self, fields: &Fields) -> Result<TokenStream> {
        let (shape, record) = self.record(fields)?;
        self.declare_type(&fields.name, Kind::Struct(record), shape)
    }

    pub fn declare_enum(&mut self, name: &Ident, variants: &[Fields]) -> Result<TokenStream> {
        distinct(variants.iter().map(|variant| &variant.name))?;
        if variants.is_empty() {
            return Err(Error::new(name.span(), "an enum needs a variant"));
        }
        let (shapes, records): (Vec<_>, Vec<_>) = variants
            .iter()
            .map(|variant| self.record(variant))
            .collect::<Result<_>>()?;
        let shape = match records.iter().all(|record| record.types.is_empty()) {
            true => enumeration(&records),
            false => quote!(__fsv::Shape::variants(__fsv::vec![#(#shapes),*])),
        };
        self.declare_type(name, Kind::Enum(records), shape)
    }

    pub fn declare_alias(&mut self, name: &Ident, written: &Type) -> Result<TokenStream> {
        if let Form::Symmetric(size) = &written.form {
            let (b, at, label) = (builder(), site(name.span()), name.to_string());
            let size = self.constant(size, &Ty::Int)?;
            return self.declare_type(
                name,
                Kind::Symmetric { varies: false },
                quote!(#b.symmetric(#at, #label, #size)),
            );
        }
        let ((shape, ty), local) = (self.shape(written)?, self.fresh());
        self.declare(name, Binding::Type(ty, local.clone()))
            .map(|()| quote!(let #local = #shape;))
    }
}

/// Code for the shape of an enum without fields.
pub fn enumeration(variants: &[Record]) -> TokenStream {
    let (b, names) = (
        builder(),
        variants.iter().map(|variant| variant.name.to_string()),
    );
    quote!(#b.enumeration(&[#(#names),*]))
}
