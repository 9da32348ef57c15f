//! Processes: their own variables, their actions and their `run` blocks.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, Ident, Result};

use super::actions::{self, argument};
use super::declarations::declare_all;
use super::parse::{Item, Process};
use super::scope::{Binding, Context, Place, Scope, Signature, distinct};
use super::sequence::{Program, Step, Work};
use super::ty::{Generic, Kind, Record, Ty};
use super::typed::{Level, Typed, apply, branch, builder, site};
use super::types::{Indexes, enumeration};

/// Code that opens a process. `fairness` is a variant of `Fairness`.
pub fn open(name: &Ident, index: Option<&Typed>, fairness: &str) -> TokenStream {
    let (b, at, label) = (builder(), site(name.span()), name.to_string());
    let index = index
        .map(argument)
        .map_or(quote!(None), |index| quote!(Some(#index)));
    let fairness = format_ident!("{fairness}");
    quote!(#b.member(#at, #label, ::core::option::Option::#index, __fsv::Fairness::#fairness);)
}

/// Code that lets the lossy channels and networks in a variable lose messages.
pub fn losses(name: &Ident, place: &Place) -> TokenStream {
    let (b, at, place) = (builder(), site(name.span()), &place.typed);
    if place.ty.has_carrier() {
        quote!(#b.losses(#at, &#place);)
    } else {
        TokenStream::new()
    }
}

/// What the members of a process come to.
pub struct Members {
    pub code: TokenStream,
    pub signatures: Vec<Signature>,
    /// If all that they do is in a `run` block that can end: whether all have ended.
    pub done: Option<TokenStream>,
}

impl Process {
    fn program(&self) -> Result<Option<(&Ident, Program<'_>)>> {
        let mut blocks = self.items.iter().filter_map(|item| match item {
            Item::Run(keyword, statements) => Some((keyword, statements)),
            _ => None,
        });
        match (blocks.next(), blocks.next()) {
            (_, Some((extra, _))) => Err(Error::new(extra.span(), "a process has one `run` block")),
            (first, None) => first
                .map(|(it, body)| Ok((it, Program::new(it, body)?)))
                .transpose(),
        }
    }
}

impl Scope {
    fn family(&self, process: &Process) -> Result<Option<(Ident, Indexes)>> {
        let Some(binder) = &process.binder else {
            return Ok(None);
        };
        let name = match &binder.pattern {
            syn::Pat::Wild(_) => self.fresh(),
            other => binder
                .name()
                .ok_or(Error::new_spanned(other, "expected a name"))?
                .clone(),
        };
        let message =
            "a family of processes ranges over a range, a symmetric type or an enum without fields";
        match self.span(&binder.domain)? {
            Some(indexes) => Ok(Some((name, indexes))),
            None => self
                .expr(&binder.domain, None)
                .and(Err(Error::new_spanned(&binder.domain, message))),
        }
    }

    /// Declares the variables of a process, which the whole design can read.
    pub fn declare_process(&mut self, process: &Process) -> Result<TokenStream> {
        let (family, mut code, mut own) = (self.family(process)?, TokenStream::new(), Vec::new());
        let family = family.as_ref().map(|(name, indexes)| (name, indexes));
        let label = |name| {
            format!(
                "{}{}.{name}",
                process.name,
                if family.is_some() { "[]" } else { "" }
            )
        };
        if let Some((keyword, program)) = process.program()? {
            let name = Ident::new("pc", keyword.span());
            let places: Vec<Record> = program
                .places
                .into_iter()
                .map(|it| Record::unnamed(it, Vec::new()))
                .collect();
            let shape = enumeration(&places);
            let (definition, labels) = self.define(&name, Kind::Labels(places), shape);
            let (ty, initial) = (Ty::Named(labels), quote!(__fsv::Initial::Default));
            let (storage, place) = self.storage(
                &name,
                &label(name.clone()),
                (ty.outline(), ty),
                initial,
                family,
            );
            code.extend([definition, storage]);
            own.push((name, place));
        }
        for item in &process.items {
            let Item::Var(variable) = item else { continue };
            let (storage, place) =
                self.variable(variable, &label(variable.name.clone()), family)?;
            code.extend(storage);
            own.push((variable.name.clone(), place));
        }
        if !own.is_empty() {
            self.declare(&process.name, Binding::Process(family.is_some(), own))?;
        }
        Ok(code)
    }

    pub fn members(&self, process: &Process) -> Result<Members> {
        let (b, mut scope, program) =
            (builder(), self.at((self.position.0, 1)), process.program()?);
        let own = match scope.get(&process.name) {
            Some(Binding::Process(_, own)) => own.clone(),
            _ => Vec::new(),
        };
        let family = self.family(process)?;
        let index = family.as_ref().map(|(name, Indexes { ty, .. })| {
            let local = scope.bind(name, ty.clone(), Level::Constant);
            (
                local.clone(),
                Typed::new(quote!(#local.clone()), ty.clone(), Level::Constant),
            )
        });
        let (local, index) = index.unzip();
        let mine =
            |name: &Ident, place: &Place| match (&index, place.typed.ty.parts(Generic::Array)) {
                (Some(index), Some([item, _])) => place.element(name, item, index),
                _ => place.clone(),
            };
        for (name, place) in &own {
            scope.declare(name, Binding::Place(mine(name, place)))?;
        }
        let numbered = || (2..).map(|at| (self.position.0, at)).zip(&process.items);
        let mut code = open(&process.name, index.as_ref(), process.fairness);
        code.extend(declare_all(
            &mut scope,
            numbered().filter(|it| !matches!(it.1, Item::Var(_))),
        )?);

        let mut names = Vec::new();
        for (position, item) in numbered() {
            match (item, &program) {
                (Item::Action(action), _) => {
                    let (instances, arguments) =
                        scope.at(position).action(action, action.fairness)?;
                    code.extend(instances);
                    names.push((&action.name, arguments));
                }
                (Item::Run(..), Some((keyword, program))) => {
                    for step in &program.steps {
                        code.extend(
                            scope
                                .at(position)
                                .step(step, &mine(keyword, &own[0].1).typed)?,
                        );
                        names.push((&step.name, Vec::new()));
                    }
                }
                _ => {}
            }
        }
        distinct(names.iter().map(|it| it.0))?;
        let signatures = names.into_iter().map(|(name, arguments)| Signature {
            process: process.name.clone(),
            index: index.as_ref().map(|index| index.ty.clone()),
            name: name.clone(),
            arguments,
        });
        let signatures = signatures.collect();

        let for_all = |code: TokenStream| match (&family, &local) {
            (Some((_, Indexes { range, .. })), Some(local)) => {
                quote!(#b.each(#range, &|#local| #code))
            }
            _ => code,
        };
        let is_sequential = !process
            .items
            .iter()
            .any(|item| matches!(item, Item::Action(_)));
        let done = program
            .as_ref()
            .filter(|_| is_sequential)
            .and_then(|(keyword, program)| {
                let all =
                    for_all(is_at(keyword, &mine(keyword, &own[0].1).typed, program.done?).code);
                Some(quote!(#b.fold(__fsv::Op::And, #all)))
            });
        let losses = own.iter().map(|(name, place)| losses(name, place));
        let members = for_all(quote!({ #code __fsv::Term::UNIT }));
        Ok(Members {
            code: quote!(#(#losses)* #members;),
            signatures,
            done,
        })
    }

    /// Code that declares one step of a `run` block as an action.
    fn step(&self, Step { name, from, work }: &Step, pc: &Typed) -> Result<TokenStream> {
        let (b, span, at, scope) = (
            builder(),
            name.span(),
            site(name.span()),
            self.within(Context::Action),
        );
        let go_to = |place: usize| pc.with(quote!(#b.write(#at, #b.int(#place), &#pc)));
        let body = match *work {
            Work::Run(statements, next) => {
                let (body, next) = (scope.statements(statements)?, go_to(next));
                body.with(quote!({ #body; #next }))
            }
            Work::Test(test, yes, no) => {
                branch(span, scope.value(test, &Ty::Bool)?, go_to(yes), go_to(no))
            }
        };
        let when = from
            .iter()
            .fold(Typed::int(false, Ty::Bool), |elsewhere, &place| {
                apply(span, "Or", &[elsewhere, is_at(name, pc, place)], Ty::Bool)
            });
        let action = actions::declare(name, &[], ("None", &[]), [&when, &when], &body);
        Ok(quote!(#action;))
    }
}

fn is_at(at: &Ident, pc: &Typed, place: usize) -> Typed {
    let b = builder();
    apply(
        at.span(),
        "Eq",
        &[pc.with(quote!(#b.read(&#pc))), Typed::int(place, Ty::Int)],
        Ty::Bool,
    )
}
