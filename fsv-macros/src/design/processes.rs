//! Processes: their own variables, their actions and their `run` blocks.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, Ident, Result};

use super::actions::{self, argument};
use super::declarations::declare_all;
use super::parse::{Binder, Item, Process, word};
use super::scope::{Binding, Callee, Context, Place, Population, Scope, Signature, distinct};
use super::sequence::{Program, Step, Work};
use super::ty::{Generic, Ty};
use super::typed::{Level, Typed, apply, branch, builder, site};
use super::types::Indexes;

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
    /// Its `stay` items, which come before any action of the design.
    pub stays: TokenStream,
    /// Whether it calls procedures.
    pub calls: bool,
    pub signatures: Vec<Signature>,
    /// If all that they do is in a `run` block that can end: whether all have ended.
    pub done: Option<TokenStream>,
}

impl Process {
    fn program(&self, procedures: &[Ident]) -> Result<Option<(&Ident, Program<'_>)>> {
        let mut blocks = self.items.iter().filter_map(|item| match item {
            Item::Run(keyword, statements) => Some((keyword, statements)),
            _ => None,
        });
        match (blocks.next(), blocks.next()) {
            (_, Some((extra, _))) => Err(Error::new(extra.span(), "a process has one `run` block")),
            (first, None) => first
                .map(|(it, body)| Ok((it, Program::new(it, body, procedures, false)?)))
                .transpose(),
        }
    }
}

impl Scope {
    /// Whether the process is written `p(_ in any)`.
    fn is_anonymous(&self, process: &Process) -> Result<bool> {
        let is_any = |name: &Ident| name == "any" && self.get(name).is_none();
        match process
            .binder
            .as_ref()
            .filter(|it| word(&it.domain).is_some_and(is_any))
        {
            Some(Binder {
                pattern: syn::Pat::Wild(_),
                ..
            }) => Ok(true),
            Some(Binder { pattern, .. }) => {
                let message = "any number of processes are anonymous, so they have no index; write `_ in any`";
                Err(Error::new_spanned(pattern, message))
            }
            None => Ok(false),
        }
    }

    fn family(&self, process: &Process) -> Result<Option<(Ident, Indexes)>> {
        let is_anonymous = self.is_anonymous(process)?;
        let Some(binder) = process.binder.as_ref().filter(|_| !is_anonymous) else {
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
        if let Some((keyword, program)) = process.program(&self.procedures)? {
            let (name, initial) = (
                Ident::new("pc", keyword.span()),
                quote!(__fsv::Initial::Default),
            );
            let (storage, place) = self.program_counter(
                keyword,
                &label(name.clone()),
                program.places,
                initial,
                family,
            );
            code.extend(storage);
            own.push((name, place));
        }
        for item in &process.items {
            let Item::Var(variable) = item else { continue };
            let (storage, place) =
                self.variable(variable, &label(variable.name.clone()), family)?;
            code.extend(storage);
            own.push((variable.name.clone(), place));
        }
        if self.is_anonymous(process)? {
            code.extend(self.declare_population(&process.name, own)?);
        } else if !own.is_empty() {
            self.declare(&process.name, Binding::Process(family.is_some(), own))?;
        }
        Ok(code)
    }

    pub fn members(&self, process: &Process) -> Result<Members> {
        let (b, mut scope, program) = (
            builder(),
            self.at((self.position.0, 1)),
            process.program(&self.procedures)?,
        );
        let (own, population) = match scope.get(&process.name) {
            Some(Binding::Process(_, own)) => (own.clone(), None),
            Some(Binding::Population(all)) => (all.own.clone(), Some(all.clone())),
            _ => (Vec::new(), None),
        };
        if let Some(all) = &population {
            let others = Population {
                others: true,
                ..Population::clone(all)
            };
            scope.declare(
                &Ident::new("others", process.name.span()),
                Binding::Population(others.into()),
            )?;
        }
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
        let constants = declare_all(
            &mut scope,
            numbered().filter(|it| !matches!(it.1, Item::Var(_))),
        )?;

        let (mut names, mut code, mut stays) = (Vec::new(), constants.clone(), TokenStream::new());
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
                        code.extend(scope.at(position).step(
                            step,
                            &mine(keyword, &own[0].1).typed,
                            None,
                        )?);
                        names.push((&step.name, Vec::new()));
                    }
                }
                (Item::Stay(keyword, _), _) if population.is_some() => {
                    let message = "no engine decides time together with any number of processes";
                    return Err(Error::new(keyword.span(), message));
                }
                (Item::Stay(keyword, condition), _) => {
                    stays.extend(scope.at(position).stay(keyword, condition)?)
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
                let (pc, done) = (mine(keyword, &own[0].1).typed, program.done?);
                let all = match &population {
                    None => for_all(is_at(keyword, &pc, done).code),
                    Some(all) => {
                        let (at, local) = (site(keyword.span()), &all.local);
                        let [offset, exists] = [self.fresh(), self.fresh()];
                        let ended = is_at(keyword, &pc.with(quote!(#pc.moved(#offset))), done);
                        let turn =
                            quote!(|#offset, _, #exists| #b.implies(#at, #exists, &|| #ended));
                        quote!(#b.processes(#at, (&#local, false), __fsv::Visit::Test, &#turn))
                    }
                };
                Some(quote!(#b.fold(__fsv::Op::And, #all)))
            });
        let losses = own.iter().map(|(name, place)| losses(name, place));
        let open = open(&process.name, index.as_ref(), process.fairness);
        let members = match population.as_ref().map(|all| &all.local) {
            Some(all) => quote!(#open #b.in_each_state(&#all, &|| { #code __fsv::Term::UNIT })),
            None => for_all(quote!({ #open #code __fsv::Term::UNIT })),
        };
        if !stays.is_empty() {
            let all = for_all(quote!({ #constants #stays __fsv::Term::UNIT }));
            stays = quote!(#all;);
        }
        let mut steps = program.iter().flat_map(|(_, program)| &program.steps);
        Ok(Members {
            code: quote!(#(#losses)* #members;),
            stays,
            calls: steps.any(|step| matches!(step.work, Work::Enter(..))),
            signatures,
            done,
        })
    }

    /// Code that declares one step of a `run` block, or of `procedure`, as an action.
    pub fn step(
        &self,
        Step { name, from, work }: &Step,
        pc: &Typed,
        procedure: Option<&Callee>,
    ) -> Result<TokenStream> {
        let (b, span, at, scope) = (
            builder(),
            name.span(),
            site(name.span()),
            self.within(Context::Action),
        );
        let go_to = |place: usize| pc.with(quote!(#b.write(#at, #b.int(#place), &#pc)));
        let then = |body: Typed, next: usize| {
            let next = go_to(next);
            body.with(quote!({ #body; #next }))
        };
        let body = match *work {
            Work::Run(statements, next) => then(scope.statements(statements)?, next),
            Work::Test(test, yes, no) => {
                branch(span, scope.value(test, &Ty::Bool)?, go_to(yes), go_to(no))
            }
            Work::Enter(call, waiting) => scope.enter(call, pc, waiting)?,
            Work::Resume(call, next) => then(scope.resume(call)?, next),
            Work::Leave(result) => {
                scope.leave(name, procedure.expect("only a procedure is left"), result)?
            }
        };
        let mut when = from
            .iter()
            .fold(Typed::int(false, Ty::Bool), |elsewhere, &place| {
                apply(span, "Or", &[elsewhere, is_at(name, pc, place)], Ty::Bool)
            });
        if let (Work::Resume(..), None) = (work, procedure) {
            when = apply(
                span,
                "And",
                &[when.with(quote!(#b.has_returned())), when],
                Ty::Bool,
            );
        }
        let label = procedure.map_or(name.to_string(), |it| format!("{}.{name}", it.name));
        let action = actions::declare(
            (span, &label),
            false,
            &[],
            ("None", &[]),
            [&when, &when],
            &body,
        );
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
