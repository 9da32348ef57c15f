//! What ranges over a range, a type or a collection.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprCall, Ident, Result};

use super::parse::{Binder, bare, binder};
use super::patterns::Matcher;
use super::scope::Scope;
use super::ty::{Generic, Ty};
use super::typed::{Level, Typed, apply, branch, builder, site};
use super::types::Indexes;

/// Is given the scope with a binder's names, the item, and whether the item counts.
pub type Turn<'a> = &'a mut dyn FnMut(&Scope, &Typed, Typed) -> Result<Typed>;

/// How a quantifier puts its items together.
struct Fold<'a> {
    all: &'a dyn Fn(&Typed) -> TokenStream,
    /// What an item that does not count gives.
    neutral: TokenStream,
    /// The variant of `Visit` with which it goes through any number of processes.
    visit: &'static str,
    body: &'a dyn Fn(&Scope) -> Result<Typed>,
}

impl Scope {
    /// Lists `turn` for all values of a binder. The type is that of one item. In the heading of
    /// an action, `within` says where the binder's domain must be defined. `visit` is the variant
    /// of `Visit` for a domain of any number of processes.
    pub fn each(
        &self,
        binder: &Binder,
        within: Option<&Typed>,
        visit: &str,
        turn: Turn,
    ) -> Result<Typed> {
        if let Some(population) = self.population(&binder.domain) {
            return self.each_process(binder, population, visit, turn);
        }
        let (b, span, mut scope) = (builder(), binder.domain.span(), self.clone());
        let (at, [item, present, mark]) = (site(span), [(); 3].map(|()| self.fresh()));
        let marked = |code| quote!({ let #mark = #b.mark(); #code });
        let mut build = |ty: Ty, present: Option<Typed>| {
            let item = Typed::new(quote!(#item.clone()), ty, Level::Constant);
            let Matcher { test, bindings, .. } = scope.bind_item(binder, &item)?;
            let test = present
                .into_iter()
                .fold(test, |a, b| apply(span, "And", &[a, b], Ty::Bool));
            let (level, start) = (test.level, self.accesses.borrow().len());
            let mut inner = turn(&scope, &item, test)?;
            if self.is_body() && item.ty.holds(&Ty::is_symmetric) {
                scope.check_unordered(binder, &item.ty, start)?;
                inner = inner.with(quote!(#b.unordered_turn(#mark, &|| #inner)));
            }
            Ok::<_, Error>(Typed::new(
                quote!({ #bindings #inner }),
                inner.ty,
                level.max(inner.level),
            ))
        };
        if let Some(indexes) = self.span(&binder.domain)? {
            let (range, inner) = (indexes.range, build(indexes.ty, None)?);
            return Ok(inner.with(marked(quote!(#b.each(#range, &|#item| #inner)))));
        }
        let (table, member) = self.collection(&binder.domain)?;
        let counts = Typed::new(quote!(#present.clone()), Ty::Bool, table.level);
        let inner = build(member, Some(counts))?;
        let table = within.map_or(
            table.code.clone(),
            |within| quote!(#b.domain(&#within, #table)),
        );
        Ok(inner.with(marked(
            quote!(#b.over(#at, #table, &|#item, #present| #inner)),
        )))
    }

    /// A set, a bag, a network or a map, and the type of its members or keys.
    pub fn collection(&self, expr: &Expr) -> Result<(Typed, Ty)> {
        let (b, at) = (builder(), site(expr.span()));
        if let Expr::Range(_) = bare(expr) {
            let range = self.range(expr)?;
            let code = quote!(#b.union(#b.each(#range, &|member| #b.singleton(#at, member))));
            return Ok((Typed::new(code, Ty::set(Ty::Int), Level::Constant), Ty::Int));
        }
        let table = self.any_value(expr, None)?;
        match table.ty.member().cloned() {
            Some(member) => Ok((table, member)),
            None => Err(Error::new_spanned(
                expr,
                format!(
                    "expected a range, a type, a set, a bag, a map or a network, found `{}`",
                    table.ty
                ),
            )),
        }
    }

    /// `clauses` are binders, and conditions on what they have bound.
    fn fold(&self, clauses: &[&Expr], fold: &Fold) -> Result<Typed> {
        let Some((&clause, rest)) = clauses.split_first() else {
            return (fold.body)(self);
        };
        let only_if = |scope: &Scope, test| {
            let inner = scope.fold(rest, fold)?;
            Ok(branch(
                clause.span(),
                test,
                inner.clone(),
                inner.with(fold.neutral.clone()),
            ))
        };
        if !matches!(clause, Expr::Let(_)) {
            return only_if(self, self.value(clause, &Ty::Bool)?);
        }
        let items = self.each(&binder(clause)?, None, fold.visit, &mut |scope, _, test| {
            only_if(scope, test)
        })?;
        Ok(items.with((fold.all)(&items)))
    }

    /// `all`, `any`, `count`, `sum`, `min`, `max` or `collect`.
    pub fn quantifier(&self, name: &Ident, call: &ExprCall, hint: Option<&Ty>) -> Result<Typed> {
        let (b, at, word) = (builder(), site(name.span()), name.to_string());
        let arguments: Vec<&Expr> = call.args.iter().collect();
        let Some((body, clauses @ [first, ..])) = arguments.split_last() else {
            return Err(Error::new_spanned(
                call,
                format!("expected `{name}(i in range, expression)`"),
            ));
        };
        binder(first)?;
        let scalars = |op: TokenStream, neutral: bool, ty: Ty, result: Ty| {
            let body = |scope: &Scope| match result {
                Ty::Bool => scope.formula(body, &ty),
                _ => scope.value(body, &ty),
            };
            let all = |items: &Typed| quote!(#b.fold(__fsv::Op::#op, #items));
            let total = self.fold(
                clauses,
                &Fold {
                    all: &all,
                    neutral: quote!(#b.int(#neutral)),
                    visit: if result == Ty::Int { "Sum" } else { "Test" },
                    body: &body,
                },
            )?;
            Ok(Typed {
                ty: result.clone(),
                ..total
            })
        };
        match word.as_str() {
            "all" => scalars(quote!(And), true, Ty::Bool, Ty::Bool),
            "any" => scalars(quote!(Or), false, Ty::Bool, Ty::Bool),
            "count" => scalars(quote!(Add), false, Ty::Bool, Ty::Int),
            "sum" => scalars(quote!(Add), false, Ty::Int, Ty::Int),
            "collect" => self.collect(name, clauses, &|scope| {
                scope.any_value(body, hint.and_then(Ty::member))
            }),
            _ => {
                let op = if word == "min" {
                    quote!(Min)
                } else {
                    quote!(Max)
                };
                let some =
                    |scope: &Scope| {
                        let value = scope.value(body, &Ty::Int)?;
                        Ok(value
                            .with(quote!(#b.variant(1, __fsv::Term::List(0, __fsv::vec![#value])))))
                    };
                let all = |items: &Typed| quote!(#b.extreme(__fsv::Op::#op, #items));
                let neutral = quote!(#b.variant(0, __fsv::Term::UNIT));
                let best = self.fold(
                    clauses,
                    &Fold {
                        all: &all,
                        neutral,
                        visit: "Test",
                        body: &some,
                    },
                )?;
                let message = format!("`{name}` has no value to range over");
                Ok(best.with(quote!(#b.unwrap(#at, #best, #message))))
            }
        }
    }

    /// The set of what `member` gives for each way to satisfy the clauses.
    fn collect(
        &self,
        name: &Ident,
        clauses: &[&Expr],
        member: &dyn Fn(&Scope) -> Result<Typed>,
    ) -> Result<Typed> {
        let (b, at) = (builder(), site(name.span()));
        let body = |scope: &Scope| {
            let member = member(scope)?;
            Ok(Typed::new(
                quote!(#b.singleton(#at, #member)),
                Ty::set(member.ty),
                member.level,
            ))
        };
        let (all, neutral) = (
            |sets: &Typed| quote!(#b.union(#sets)),
            quote!(#b.union(__fsv::Term::UNIT)),
        );
        self.fold(
            clauses,
            &Fold {
                all: &all,
                neutral,
                visit: "Test",
                body: &body,
            },
        )
    }

    /// `choose(domain)`, or `choose(name in domain, conditions)`
    pub fn choose(&self, name: &Ident, arguments: &[&Expr]) -> Result<Typed> {
        let (b, at) = (builder(), site(name.span()));
        let usage = || {
            Error::new(
                name.span(),
                "expected `choose(domain)` or `choose(x in domain, condition)`",
            )
        };
        let table = match arguments {
            [first @ Expr::Let(_), rest @ ..]
                if !rest.iter().any(|it| matches!(it, Expr::Let(_))) =>
            {
                let chosen = binder(first)?.name().cloned().ok_or_else(usage)?;
                self.collect(name, arguments, &|scope| {
                    scope.expr(&syn::parse_quote!(#chosen), None)
                })?
            }
            [domain] => match self.span(domain)? {
                Some(Indexes { range, ty }) => {
                    return Ok(Typed::new(quote!(#b.choose(#range)), ty, Level::State));
                }
                None => self.collection(domain)?.0,
            },
            _ => return Err(usage()),
        };
        let member = table.ty.member().cloned().unwrap_or(Ty::Unknown);
        Ok(Typed::new(
            quote!(#b.choose_from(#at, #table)),
            member,
            Level::State,
        ))
    }

    /// The set of all subsets.
    pub fn subsets(&self, name: &Ident, set: &Expr) -> Result<Typed> {
        let (b, at, (table, member)) = (builder(), site(name.span()), self.collection(set)?);
        let ty = Ty::of(Generic::Set, [Ty::set(member)]);
        Ok(Typed::new(quote!(#b.subsets(#at, #table)), ty, table.level))
    }
}
