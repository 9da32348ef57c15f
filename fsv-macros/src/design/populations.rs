//! `process p(_ in any)`, and the binders that range over such processes.

use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Result};

use super::parse::{Binder, word};
use super::quantifiers::Turn;
use super::scope::{Binding, Place, Population, Scope};
use super::ty::{Kind, Record, Ty};
use super::typed::{Level, Typed, builder, site};

impl Scope {
    /// Makes `own`, which have just been declared, the variables of any number of processes.
    pub fn declare_population(
        &mut self,
        name: &Ident,
        own: Vec<(Ident, Place)>,
    ) -> Result<TokenStream> {
        let (b, at, label, local) = (builder(), site(name.span()), name.to_string(), self.fresh());
        let names = own.iter().map(|it| it.0.to_string()).collect::<Vec<_>>();
        let opaque = Kind::Struct(Record::unnamed(name.clone(), Vec::new()));
        let (shape, definition) = self.define(name, opaque, quote!(#local.shape.clone()));
        let code = quote!(let #local = #b.population(#at, #label, &[#(#names),*]); #shape);
        let population = Population {
            local,
            state: Ty::Named(definition),
            own,
            others: false,
        };
        self.declare(name, Binding::Population(Rc::new(population)))
            .map(|()| code)
    }

    /// The processes that `domain` names, if it names any number of them.
    pub fn population(&self, domain: &Expr) -> Option<&Population> {
        match self.get(word(domain)?)? {
            Binding::Population(population) => Some(population),
            _ => None,
        }
    }

    /// Lists `turn` for the processes of a binder. `visit` is a variant of `Visit`.
    pub fn each_process(
        &self,
        binder: &Binder,
        population: &Population,
        visit: &str,
        turn: Turn,
    ) -> Result<Typed> {
        let (mut scope, [offset, state, exists]) = (self.clone(), [(); 3].map(|()| self.fresh()));
        let moved = population.own.iter().map(|(name, place)| {
            let own = &place.typed;
            (
                name.clone(),
                Place {
                    typed: own.with(quote!(#own.moved(#offset))),
                    ..place.clone()
                },
            )
        });
        match (binder.name(), &binder.pattern) {
            (Some(name), _) => scope.shadow(name, Binding::Process(false, moved.collect())),
            (None, syn::Pat::Wild(_)) => {}
            (None, other) => {
                return Err(Error::new_spanned(other, "expected a name for the process"));
            }
        }
        let inner = turn(
            &scope,
            &Typed::new(
                quote!(#state.clone()),
                population.state.clone(),
                Level::Constant,
            ),
            Typed::new(quote!(#exists.clone()), Ty::Bool, Level::State),
        )?;
        let (b, at, visit) = (
            builder(),
            site(binder.domain.span()),
            format_ident!("{visit}"),
        );
        let Population { local, others, .. } = population;
        let code = quote!(
            #b.processes(#at, (&#local, #others), __fsv::Visit::#visit, &|#offset, #state, #exists| #inner)
        );
        Ok(Typed::new(code, inner.ty, inner.level.max(Level::State)))
    }
}
