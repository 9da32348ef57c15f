//! Atoms, relations and their operators, and the `find` and `check` items.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprMethodCall, Ident, Result};

use super::calls::arity;
use super::parse::{Query, Relation, bare};
use super::scope::{Binding, Scope};
use super::ty::{Generic, Kind, Ty};
use super::typed::{Level, Typed, and, apply, builder, from, site};

pub const OPERATORS: [&str; 5] = ["join", "product", "transpose", "closure", "reach"];

/// A set, or one value as a set, with the type of each of its columns.
struct Table {
    set: Typed,
    columns: Vec<Ty>,
}

impl Table {
    fn new(value: Typed, at: &Expr) -> Result<Table> {
        let (b, site) = (builder(), site(at.span()));
        let (code, member) = match value.ty.parts(Generic::Set) {
            Some([member]) => (value.code.clone(), member),
            _ if value.ty.is_scalar() => (quote!(#b.singleton(#site, #value)), &value.ty),
            _ => {
                return Err(Error::new_spanned(
                    at,
                    format!("expected a relation or an atom, found `{}`", value.ty),
                ));
            }
        };
        let tuple = member
            .parts(Generic::Tuple)
            .filter(|fields| fields.len() > 1);
        let columns = tuple.unwrap_or(std::slice::from_ref(member)).to_vec();
        Ok(Table {
            set: value.with(code),
            columns,
        })
    }

    fn code(&self) -> TokenStream {
        let (set, columns) = (&self.set, self.columns.len());
        quote!((#set, #columns))
    }
}

fn set_of(columns: &[Ty]) -> Ty {
    Ty::set(if let [only] = columns {
        only.clone()
    } else {
        Ty::of(Generic::Tuple, columns)
    })
}

impl Scope {
    pub fn relational(&self, call: &ExprMethodCall, receiver: Typed) -> Result<Typed> {
        let (b, name, at) = (builder(), &call.method, site(call.method.span()));
        let (word, arguments): (_, Vec<&Expr>) = (name.to_string(), call.args.iter().collect());
        let (left, is_unary) = (
            Table::new(receiver, &call.receiver)?,
            word == "transpose" || word == "closure",
        );
        arity(name, &arguments, usize::from(!is_unary))?;
        let other = arguments
            .first()
            .map(|it| Table::new(self.any_value(it, None)?, it))
            .transpose()?;
        let (right, held) = (other.as_ref().unwrap_or(&left), self.fresh());
        let (a, c, pairs) = (left.code(), right.code(), &right.set);
        let (head, link) = left.columns.split_at(left.columns.len() - 1);
        let meet = link[0].unify(&right.columns[0]).is_some();
        let is_square = matches!(&right.columns[..], [from, to] if from == to);
        let (code, columns) = match word.as_str() {
            "product" => (
                quote!(#b.product(#at, #a, #c)),
                [&left.columns[..], &right.columns].concat(),
            ),
            "transpose" if head.len() == 1 => (quote!(#b.transpose(#pairs)), [link, head].concat()),
            "closure" if is_square => (
                quote!({ let #held = #pairs; #b.reach(#at, (#held.clone(), 2), #held) }),
                left.columns.clone(),
            ),
            "reach" if is_square && meet => {
                (quote!(#b.reach(#at, #a, #pairs)), left.columns.clone())
            }
            "join" if meet && head.len() + right.columns.len() > 1 => (
                quote!(#b.join(#a, #c)),
                [head, &right.columns[1..]].concat(),
            ),
            _ => {
                let (own, other) = (set_of(&left.columns), set_of(&right.columns));
                let message = match word.as_str() {
                    "transpose" => format!("`transpose` needs a set of pairs, not `{own}`"),
                    "closure" => format!("`closure` needs pairs of one type, not `{own}`"),
                    "reach" => format!("`reach` needs pairs of `{}`, not `{other}`", link[0]),
                    _ if meet => {
                        "a join of two sets has no column left; use `&` or `contains`".to_owned()
                    }
                    _ => format!("the last column of `{own}` is not the first of `{other}`"),
                };
                return Err(Error::new(name.span(), message));
            }
        };
        Ok(from([&left.set, &right.set], code, set_of(&columns)))
    }

    /// `atoms Name: n;` or `atoms Name: 1..=n;`
    pub fn declare_atoms(&mut self, name: &Ident, scope: &Expr) -> Result<TokenStream> {
        let (b, at, label) = (builder(), site(scope.span()), name.to_string());
        let (kind, sizes) = match bare(scope) {
            Expr::Range(_) => (Kind::Symmetric { varies: true }, self.range(scope)?),
            _ => {
                let size = self.constant(scope, &Ty::Int)?;
                (
                    Kind::Symmetric { varies: false },
                    quote!(#b.range(#at, #size, #size, true)),
                )
            }
        };
        self.declare_type(name, kind, quote!(#b.atoms(#label, #sizes)))
    }

    /// A set of atoms or of variants, and the type of its members.
    fn column(&self, domain: &Expr) -> Result<(Typed, Ty)> {
        let (set, member) = self.collection(domain)?;
        if member.is_symmetric() || member.is_plain_enum() {
            return Ok((set, member));
        }
        Err(Error::new_spanned(
            domain,
            format!("expected atoms or an enum without fields, found `{member}`"),
        ))
    }

    pub fn declare_relation(&mut self, relation: &Relation) -> Result<TokenStream> {
        let Relation {
            name,
            columns,
            multiplicities,
        } = relation;
        let (b, at, label, local) = (builder(), site(name.span()), name.to_string(), self.fresh());
        let column = |name: &Ident| {
            // An unknown name in capitals would be taken for a constant of the surrounding Rust.
            self.get(name).ok_or(Error::new(
                name.span(),
                format!("there is no type or relation named `{name}`"),
            ))?;
            self.column(&syn::parse_quote!(#name))
        };
        let (sets, types): (Vec<_>, Vec<_>) = columns.iter().map(column).collect::<Result<_>>()?;
        let words: Vec<String> = multiplicities
            .iter()
            .map(|it| it.as_ref().map_or(String::new(), Ident::to_string))
            .collect();
        let bounds = words.iter().map(|word| {
            let least = i64::from(word == "one" || word == "some");
            let most = if word == "one" || word == "lone" {
                quote!(Some(1))
            } else {
                quote!(None)
            };
            quote!((#least, ::core::option::Option::#most))
        });
        let shapes = types.iter().map(Ty::outline);
        let code = quote!(let #local = #b.relation(#at, #label, __fsv::vec![#((#sets, #shapes)),*], &[#(#bounds),*]););
        let value = match &words[..] {
            [only] if only == "one" => Typed::new(
                quote!(#b.the(#b.read(&#local))),
                types[0].clone(),
                Level::State,
            ),
            _ => Typed::new(quote!(#b.read(&#local)), set_of(&types), Level::State),
        };
        self.declare(name, Binding::Value(value)).map(|()| code)
    }

    /// Each parameter is a further set with one member, which the search is free to pick.
    pub fn query(
        &self,
        Query {
            is_find,
            name,
            parameters,
            formula,
        }: &Query,
    ) -> Result<TokenStream> {
        let (b, at, label, span) = (builder(), site(name.span()), name.to_string(), name.span());
        let (mut scope, mut code, mut given) =
            (self.clone(), TokenStream::new(), Typed::int(true, Ty::Bool));
        for binder in parameters {
            let own = binder
                .name()
                .ok_or(Error::new_spanned(&binder.pattern, "expected a name"))?;
            let ((domain, ty), set, text) = (
                scope.column(&binder.domain)?,
                scope.fresh(),
                own.to_string(),
            );
            let (shape, local) = (ty.outline(), scope.bind(own, ty, Level::State));
            code.extend(quote! {
                let #set = #b.read(&#b.witness(#at, #label, #text, #shape));
                let #local = #b.the(#set.clone());
            });
            for test in [
                quote!(#b.is_single(#set.clone())),
                quote!(#b.copies_of(#at, #domain, #local.clone())),
            ] {
                given = and(span, given, Typed::new(test, Ty::Bool, Level::State));
            }
        }
        let formula = scope.value(formula, &Ty::Bool)?;
        let (claim, whole) = match is_find {
            true => (quote!(Reachable), and(span, given, formula)),
            false => {
                let broken = and(span, given, apply(span, "Not", &[formula], Ty::Bool));
                (quote!(Invariant), apply(span, "Not", &[broken], Ty::Bool))
            }
        };
        Ok(quote!(#code #b.property(#at, #label, __fsv::Claim::#claim, #whole);))
    }
}
