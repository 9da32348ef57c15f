//! The methods of integers, options, collections, channels and networks.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, Expr, ExprMethodCall, Result};

use super::calls::arity;
use super::operators::combine;
use super::relations::OPERATORS;
use super::scope::{Context, Place, Scope, Use};
use super::ty::Generic::{Array, Bag, Channel, Map, Network, Set};
use super::ty::{Generic, Ty};
use super::typed::{Level, Typed, apply, branch, builder, from, site};

const ARITHMETIC: [(&str, &str, usize); 5] = [
    ("abs", "Abs", 0),
    ("count_ones", "CountOnes", 0),
    ("min", "Min", 1),
    ("max", "Max", 1),
    ("rem_euclid", "RemEuclid", 1),
];

fn missing(call: &ExprMethodCall, ty: &Ty) -> Error {
    let name = &call.method;
    let changes = ["insert", "remove", "clear"]
        .iter()
        .any(|word| name == word);
    let message = match ty {
        Ty::Of(Set | Bag | Map, _) if changes => "only a `var` can be changed".to_owned(),
        _ => format!("`{ty}` has no method `{name}`"),
    };
    Error::new(name.span(), message)
}

impl Scope {
    /// The arguments of a call, which must have these types.
    fn arguments<const N: usize>(
        &self,
        call: &ExprMethodCall,
        types: [&Ty; N],
    ) -> Result<[Typed; N]> {
        let arguments: Vec<&Expr> = call.args.iter().collect();
        arity(&call.method, &arguments, N)?;
        let values = arguments
            .into_iter()
            .zip(types)
            .map(|(it, ty)| self.value(it, ty));
        let mut values = values.collect::<Result<Vec<_>>>()?.into_iter();
        Ok(std::array::from_fn(|_| {
            values.next().expect("they have been counted")
        }))
    }

    pub fn method(&self, call: &ExprMethodCall) -> Result<Typed> {
        let place = self.place(&call.receiver)?;
        if let Some(place) = &place
            && let Some(result) = self.method_of_place(call, place)?
        {
            return Ok(result);
        }
        let (b, span, word) = (builder(), call.method.span(), call.method.to_string());
        let (at, receiver) = (site(span), self.any_value(&call.receiver, None)?);
        let plain = |code: TokenStream, ty: Ty| {
            self.arguments(call, [])
                .map(|[]| from([&receiver], code, ty))
        };
        match (word.as_str(), &receiver.ty) {
            (_, Ty::Int)
                if let Some(&(_, op, others)) = ARITHMETIC.iter().find(|it| it.0 == word) =>
            {
                let others = match others {
                    0 => self.arguments(call, [])?.to_vec(),
                    _ => self.arguments(call, [&Ty::Int])?.to_vec(),
                };
                Ok(apply(span, op, &[vec![receiver], others].concat(), Ty::Int))
            }
            _ if OPERATORS.contains(&&*word) => self.relational(call, receiver),
            ("is_none" | "is_some", Ty::Of(Generic::Option, _)) => {
                let tag = usize::from(word == "is_some");
                plain(quote!(#b.is_variant(&#receiver, #tag)), Ty::Bool)
            }
            ("unwrap", Ty::Of(Generic::Option, item)) => plain(
                quote!(#b.unwrap(#at, #receiver, "`unwrap` finds `None`")),
                item[0].clone(),
            ),
            ("unwrap_or", Ty::Of(Generic::Option, item)) => {
                let ([other], held) = (self.arguments(call, [&item[0]])?, self.fresh());
                let is_some = receiver.with(quote!(#b.is_variant(&#held, 1)));
                let content = other.with(quote!(#held.payload(1).field(0)));
                let value = branch(span, is_some, content, other);
                Ok(value.with(quote!({ let #held = #receiver; #value })))
            }
            ("len", Ty::Of(Set | Bag | Map | Network | Array, _)) => {
                plain(quote!(#b.size(#receiver)), Ty::Int)
            }
            ("is_empty", Ty::Of(Set | Bag | Map | Network, _)) => {
                plain(quote!(#b.has_none(#receiver)), Ty::Bool)
            }
            ("keys", Ty::Of(Map, parts)) => plain(
                quote!(#b.union(__fsv::Term::List(0, __fsv::vec![#receiver]))),
                Ty::set(parts[0].clone()),
            ),
            ("is_subset" | "is_disjoint", Ty::Of(Set, _)) => {
                let [other] = self.arguments(call, [&receiver.ty])?;
                let strays = combine(
                    if word == "is_subset" { "Gt" } else { "And" },
                    &receiver,
                    &other,
                );
                Ok(from([&strays], quote!(#b.has_none(#strays)), Ty::Bool))
            }
            _ => match self.lookup(call, &receiver.ty, &|_| Ok(receiver.clone()))? {
                Some(found) => Ok(found),
                None => Err(missing(call, &receiver.ty)),
            },
        }
    }

    /// A method that looks at one key of a collection. `table` is given that key.
    fn lookup(
        &self,
        call: &ExprMethodCall,
        ty: &Ty,
        table: &dyn Fn(&Typed) -> Result<Typed>,
    ) -> Result<Option<Typed>> {
        let (b, at) = (builder(), site(call.method.span()));
        let (cell, result, parts) = match (call.method.to_string().as_str(), ty) {
            ("contains", Ty::Of(Set | Bag | Network, parts)) => {
                (quote!(copies_of), Ty::Bool, parts)
            }
            ("count", Ty::Of(Bag | Network, parts)) => (quote!(copies_of), Ty::Int, parts),
            ("contains_key", Ty::Of(Map, parts)) => (quote!(get), Ty::Bool, parts),
            ("get", Ty::Of(Map, parts)) => {
                (quote!(get), Ty::of(Generic::Option, &parts[1..]), parts)
            }
            _ => return Ok(None),
        };
        let [key] = self.arguments(call, [&parts[0]])?;
        let table = table(&key)?;
        let cell = quote!(#b.#cell(#at, #table, #key));
        let code = if result == Ty::Bool {
            quote!(#b.occupied(#cell))
        } else {
            cell
        };
        Ok(Some(from([&table, &key], code, result)))
    }

    /// A method that needs a variable, or that reads less than all of one.
    fn method_of_place(&self, call: &ExprMethodCall, place: &Place) -> Result<Option<Typed>> {
        let (b, name, target) = (builder(), &call.method, &place.typed);
        let (at, word) = (site(name.span()), name.to_string());
        let Ty::Of(kind, parts) = &target.ty else {
            return Ok(None);
        };
        let change = |key: Option<&Typed>, how: Use, code: TokenStream, ty: &Ty| {
            let carrier = matches!(kind, Channel | Network);
            if !self.is_body() || (carrier && self.context != Context::Action) {
                let hint = match kind {
                    Channel => "; `head` reads without taking",
                    _ => "",
                };
                let message = format!("`{name}` belongs in the body of an action{hint}");
                return Err(Error::new(name.span(), message));
            }
            self.note(place, key, how, name.span());
            Ok(Some(Typed::new(code, ty.clone(), Level::State)))
        };
        let look = |code: TokenStream, ty: &Ty| {
            self.arguments(call, [])?;
            self.note(place, None, Use::Read, name.span());
            Ok(Some(Typed::new(code, ty.clone(), Level::State)))
        };
        match (word.as_str(), kind) {
            ("insert", Set | Bag) | ("send", Network) => {
                let [member] = self.arguments(call, [&parts[0]])?;
                let code = quote!(#b.insert(#at, #member, &#target));
                change(Some(&member), Use::Accumulate("Or"), code, &Ty::UNIT)
            }
            ("insert", Map) => {
                let [key, value] = self.arguments(call, [&parts[0], &parts[1]])?;
                change(
                    Some(&key),
                    Use::Write,
                    quote!(#b.put(#at, #key, #value, &#target)),
                    &Ty::UNIT,
                )
            }
            ("remove", Set | Bag | Map) => {
                let [key] = self.arguments(call, [&parts[0]])?;
                let code = quote!(#b.discard(#key, &#target));
                change(Some(&key), Use::Accumulate("Gt"), code, &Ty::UNIT)
            }
            ("clear", Set | Bag | Map) => {
                self.arguments(call, [])?;
                let code = quote!(#b.write(#at, #b.union(__fsv::Term::UNIT), &#target));
                change(None, Use::Accumulate("Gt"), code, &Ty::UNIT)
            }
            ("recv", Network) if call.args.is_empty() => change(
                None,
                Use::Write,
                quote!(#b.take_any(#at, &#target)),
                &parts[0],
            ),
            ("recv", Network) => {
                let [message] = self.arguments(call, [&parts[0]])?;
                let code = quote!(#b.take(#at, #message, &#target));
                change(Some(&message), Use::Accumulate("take"), code, &parts[0])
            }
            ("send", Channel) => {
                let [message] = self.arguments(call, [&parts[0]])?;
                change(
                    None,
                    Use::Write,
                    quote!(#b.send(#at, #message, &#target)),
                    &Ty::UNIT,
                )
            }
            ("recv", Channel) => {
                self.arguments(call, [])?;
                change(None, Use::Write, quote!(#b.recv(&#target)), &parts[0])
            }
            ("head", Channel) => look(quote!(#b.head(#at, &#target)), &parts[0]),
            ("is_empty" | "is_full", Channel) => {
                let method = format_ident!("{word}");
                look(quote!(#b.#method(&#target)), &Ty::Bool)
            }
            ("len", Channel) => look(quote!(#b.len(#at, &#target)), &Ty::Int),
            ("len", Array) => {
                self.arguments(call, [])?;
                Ok(Some(Typed::new(
                    quote!(#b.len(#at, &#target)),
                    Ty::Int,
                    Level::Constant,
                )))
            }
            (_, Channel) => Err(missing(call, &target.ty)),
            _ => self.lookup(call, &target.ty, &|key| {
                self.read(place, Some(key), &call.receiver)
            }),
        }
    }
}
