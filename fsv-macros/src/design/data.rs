//! Making structs, variants, tuples, arrays, sets and maps.

use quote::quote;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprStruct, Macro, Path, Result, Token};

use super::scope::{Scope, distinct};
use super::ty::{Generic, Kind, Record, Ty};
use super::typed::{Level, Typed, builder, from, list, site};

/// A struct, or a variant of an enum.
pub struct Constructor {
    pub ty: Ty,
    /// The position of the variant.
    pub tag: Option<usize>,
    pub record: Record,
}

impl Constructor {
    fn variant(ty: &Ty, name: &syn::Ident) -> Option<Constructor> {
        let (tag, record) = ty
            .variants()
            .into_iter()
            .enumerate()
            .find(|it| it.1.name == *name)?;
        Some(Constructor {
            ty: ty.clone(),
            tag: Some(tag),
            record,
        })
    }

    /// How it is written, for messages.
    pub fn misused(&self, at: impl quote::ToTokens) -> Error {
        let Record { name, names, types } = &self.record;
        let names: Vec<String> = names.iter().map(ToString::to_string).collect();
        let form = match (&names[..], types.len()) {
            (_, 0) => name.to_string(),
            ([], fields) => format!("{name}({})", vec!["_"; fields].join(", ")),
            _ => format!("{name} {{ {} }}", names.join(", ")),
        };
        Error::new_spanned(at, format!("this is written `{form}`"))
    }

    pub fn build(self, fields: &[Typed]) -> Typed {
        let ty = match (self.ty.parts(Generic::Option), fields) {
            (Some(_), [item]) => Ty::of(Generic::Option, [item.ty.clone()]),
            _ => self.ty,
        };
        let (b, payload) = (builder(), list(fields, ty));
        match self.tag {
            Some(tag) if payload.ty.is_plain_enum() => Typed::int(tag, payload.ty),
            Some(tag) => payload.with(quote!(#b.variant(#tag, #payload))),
            None => payload,
        }
    }
}

impl Scope {
    /// What a path constructs. `expected` settles a bare name that several enums have.
    pub fn constructor(&self, path: &Path, expected: Option<&Ty>) -> Result<Option<Constructor>> {
        let (owner, name) = match path.segments.iter().map(|it| &it.ident).collect::<Vec<_>>()[..] {
            [name] => (None, name),
            [owner, name] => (Some(owner), name),
            _ => return Ok(None),
        };
        if let Some(owner) = owner {
            return Ok(self
                .named_type(owner)
                .and_then(|(_, ty)| Constructor::variant(&ty, name)));
        }
        if let Some(found) = expected.and_then(|ty| Constructor::variant(ty, name)) {
            return Ok(Some(found));
        }
        if let Some((_, ty)) = self.named_type(name)
            && let Some(Kind::Struct(record)) = ty.kind()
        {
            return Ok(Some(Constructor {
                record: record.clone(),
                tag: None,
                ty,
            }));
        }
        let mut candidates: Vec<(Constructor, bool)> = (self.types())
            .filter(|(own, ty, _)| matches!(ty, Ty::Named(definition) if definition.name == **own))
            .filter_map(|(_, ty, earlier)| Some((Constructor::variant(ty, name)?, earlier)))
            .collect();
        if candidates.iter().any(|candidate| candidate.1) {
            candidates.retain(|candidate| candidate.1);
        }
        if let [(first, _), _, ..] = &candidates[..] {
            return Err(Error::new(
                name.span(),
                format!(
                    "several enums have `{name}`; name one, as in `{}::{name}`",
                    first.ty
                ),
            ));
        }
        let option = || Constructor::variant(&Ty::of(Generic::Option, [Ty::Unknown]), name);
        Ok(candidates
            .pop()
            .map(|candidate| candidate.0)
            .or_else(option))
    }

    /// `Name(fields)`
    pub fn construct(&self, made: Constructor, at: &Expr, arguments: &[&Expr]) -> Result<Typed> {
        if !made.record.names.is_empty() || made.record.types.len() != arguments.len() {
            return Err(made.misused(at));
        }
        let fields = arguments
            .iter()
            .zip(&made.record.types)
            .map(|(it, ty)| self.value(it, ty));
        let fields = fields.collect::<Result<Vec<_>>>()?;
        Ok(made.build(&fields))
    }

    /// `Name { field: value, ..base }`
    pub fn struct_literal(&self, literal: &ExprStruct, hint: Option<&Ty>) -> Result<Typed> {
        let made = (self.constructor(&literal.path, hint)?).ok_or_else(|| {
            Error::new_spanned(&literal.path, "there is no such struct or variant")
        })?;
        distinct(
            literal
                .fields
                .iter()
                .filter_map(|field| match &field.member {
                    syn::Member::Named(name) => Some(name),
                    syn::Member::Unnamed(_) => None,
                }),
        )?;
        let (mut fields, mut code) = (vec![None; made.record.types.len()], Vec::new());
        // Fields are evaluated as they are written, since one may receive or choose.
        let mut hold = |value: Typed| {
            let held = self.fresh();
            code.push(quote!(let #held = #value;));
            value.with(quote!(#held.clone()))
        };
        for field in &literal.fields {
            let at = made.record.position(&field.member)?;
            fields[at] = Some(hold(self.value(&field.expr, &made.record.types[at])?));
        }
        let base = match &literal.rest {
            Some(rest) if made.tag.is_some() => {
                return Err(Error::new_spanned(
                    rest,
                    "only a struct can take fields from another",
                ));
            }
            rest => rest
                .as_ref()
                .map(|rest| self.value(rest, &made.ty))
                .transpose()?
                .map(hold),
        };
        let filled = fields.into_iter().enumerate().map(|(at, field)| {
            let inherited = || {
                base.as_ref()
                    .map(|base| base.with(quote!(#base.field(#at))))
            };
            field
                .or_else(inherited)
                .ok_or_else(|| made.misused(&literal.path))
        });
        let fields = filled.collect::<Result<Vec<_>>>()?;
        let value = made.build(&fields);
        Ok(value.with(quote!({ #(#code)* #value })))
    }

    pub fn tuple<'a>(
        &self,
        fields: impl Iterator<Item = &'a Expr>,
        hint: Option<&Ty>,
    ) -> Result<Typed> {
        let hints = hint
            .and_then(|ty| ty.parts(Generic::Tuple))
            .unwrap_or_default();
        let fields = fields
            .enumerate()
            .map(|(at, field)| self.any_value(field, hints.get(at)));
        let fields = fields.collect::<Result<Vec<_>>>()?;
        Ok(list(
            &fields,
            Ty::Of(
                Generic::Tuple,
                fields.iter().map(|it| it.ty.clone()).collect(),
            ),
        ))
    }

    /// Values of one type, and that type.
    pub fn alike<'a>(
        &self,
        items: impl IntoIterator<Item = &'a Expr>,
        hint: Option<&Ty>,
    ) -> Result<(Vec<Typed>, Ty)> {
        let (mut values, mut ty) = (Vec::new(), Ty::Unknown);
        for item in items {
            let hint = hint.filter(|hint| hint.unify(&ty).is_some()).unwrap_or(&ty);
            let value = self.any_value(item, Some(hint))?.expect(&ty, item)?;
            ty = value.ty.clone();
            values.push(value);
        }
        Ok((values, ty))
    }

    /// `set![a, b]`
    pub fn set_literal(&self, call: &Macro, hint: Option<&Ty>) -> Result<Typed> {
        let members = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
        let (members, ty) = self.alike(&members, hint.and_then(Ty::member))?;
        let (b, at) = (builder(), site(call.path.span()));
        let sets = members
            .iter()
            .map(|it| it.with(quote!(#b.singleton(#at, #it))));
        let sets = list(&sets.collect::<Vec<_>>(), Ty::set(ty));
        Ok(sets.with(quote!(#b.union(#sets))))
    }

    /// `map![key => value]`
    pub fn map_literal(&self, call: &Macro, hint: Option<&Ty>) -> Result<Typed> {
        let entry = |input: ParseStream| {
            let (key, _) = (input.parse::<Expr>()?, input.parse::<Token![=>]>()?);
            Ok((key, input.parse::<Expr>()?))
        };
        let entries =
            call.parse_body_with(|input: ParseStream| input.parse_terminated(entry, Token![,]))?;
        let hints = hint
            .and_then(|ty| ty.parts(Generic::Map))
            .unwrap_or_default();
        let (keys, key) = self.alike(entries.iter().map(|entry| &entry.0), hints.first())?;
        let (values, value) = self.alike(entries.iter().map(|entry| &entry.1), hints.get(1))?;
        let pairs = keys
            .into_iter()
            .zip(values)
            .map(|(key, value)| list(&[key, value], Ty::Unknown));
        let (b, at, pairs) = (
            builder(),
            site(call.path.span()),
            list(&pairs.collect::<Vec<_>>(), Ty::Unknown),
        );
        Ok(from(
            [&pairs],
            quote!(#b.map(#at, #pairs)),
            Ty::of(Generic::Map, [key, value]),
        ))
    }

    /// `[value; indexes]`
    pub fn repeat(&self, repeat: &syn::ExprRepeat, hint: Option<&Ty>) -> Result<Typed> {
        let (item, indexes) = (
            self.any_value(&repeat.expr, hint)?,
            self.indexes(&repeat.len)?,
        );
        let (b, once, range) = (builder(), self.fresh(), &indexes.range);
        let code = quote!({ let #once = #item; #b.each(#range, &|_| #once.clone()) });
        Ok(from(
            [&item],
            code,
            Ty::of(Generic::Array, [item.ty.clone(), indexes.ty]),
        ))
    }

    /// The set of all values of a type.
    pub fn universe(&self, name: &syn::Ident) -> Option<Typed> {
        let (shape, ty) = self
            .named_type(name)
            .filter(|(_, ty)| !ty.has_carrier() && !ty.has_clock())?;
        let (b, at) = (builder(), site(name.span()));
        let level = if ty.varies() {
            Level::State
        } else {
            Level::Constant
        };
        Some(Typed::new(
            quote!(#b.universe(#at, &#shape)),
            Ty::set(ty),
            level,
        ))
    }
}
