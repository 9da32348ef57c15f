//! Actions, and `enabled`, which refers to them.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Error, Expr, Ident, Member, Result};

use super::calls::arity;
use super::parse::{Action, Binder, bare, word};
use super::patterns::Matcher;
use super::scope::{Context, Scope};
use super::ty::Ty;
use super::typed::{Level, Typed, and, builder, site};

/// Code for an index or an argument, with what names its parts.
pub fn argument(value: &Typed) -> TokenStream {
    let outline = value.ty.outline();
    quote!((#value, #outline))
}

/// Code that declares an action of the open process. `fairness` is a variant of `Fairness`, and
/// the positions of the arguments for each value of which it is owed.
pub fn declare(
    (span, name): (Span, &str),
    urgent: bool,
    arguments: &[Typed],
    (fairness, fair_for): (&str, &[usize]),
    [exists, when]: [&Typed; 2],
    body: &Typed,
) -> TokenStream {
    let (b, at) = (builder(), site(span));
    let (arguments, fairness) = (arguments.iter().map(argument), format_ident!("{fairness}"));
    let heading = quote!(__fsv::Heading {
        site: #at,
        name: #name,
        arguments: __fsv::vec![#(#arguments),*],
        fairness: (__fsv::Fairness::#fairness, &[#(#fair_for),*]),
        exists: #exists,
        synchronous: false,
        urgent: #urgent,
    });
    quote!(#b.declare(#heading, &|| #when, &|| #body))
}

/// Is given the scope with an action's arguments, their values, and whether those are in their domains.
type Instance<'a> = &'a mut dyn FnMut(&Scope, &[Typed], Typed) -> Result<TokenStream>;

impl Scope {
    /// Code that declares an action for each value of its arguments, and the types of those.
    pub fn action(&self, action: &Action, fairness: &str) -> Result<(TokenStream, Vec<Ty>)> {
        let position = |name: &Ident| {
            (action
                .binders
                .iter()
                .position(|binder| binder.name() == Some(name)))
            .ok_or_else(|| Error::new(name.span(), format!("the action has no argument `{name}`")))
        };
        let fair_for = action
            .fair_for
            .iter()
            .map(position)
            .collect::<Result<Vec<_>>>()?;
        let (exists, mut types) = (Typed::int(true, Ty::Bool), Vec::new());
        let code = self.instances(
            &action.binders,
            &[],
            exists,
            &mut |scope, arguments, exists| {
                types = arguments
                    .iter()
                    .map(|argument| argument.ty.clone())
                    .collect();
                let mut scope = scope.clone();
                let guard = action
                    .when
                    .as_ref()
                    .map(|when| scope.condition(when))
                    .transpose()?;
                let mut body = scope
                    .within(Context::Action)
                    .statements(&action.body.stmts)?;
                let mut when = exists.clone();
                if let Some(Matcher { test, bindings, .. }) = guard {
                    when = and(
                        action.name.span(),
                        when,
                        test.with(quote!({ #bindings #test })),
                    );
                    body = body.with(quote!({ #bindings #body }));
                }
                Ok(declare(
                    (action.name.span(), &action.name.to_string()),
                    action.urgent,
                    arguments,
                    (fairness, &fair_for),
                    [&exists, &when],
                    &body,
                ))
            },
        )?;
        Ok((quote!(#code;), types))
    }

    /// `exists` says whether the arguments so far are in their domains.
    fn instances(
        &self,
        binders: &[Binder],
        arguments: &[Typed],
        exists: Typed,
        instance: Instance,
    ) -> Result<TokenStream> {
        let Some((binder, rest)) = binders.split_first() else {
            return instance(self, arguments, exists);
        };
        let all = self.each(
            binder,
            Some(&exists),
            "Partner",
            &mut |scope, item, test| {
                let (b, held) = (builder(), scope.fresh());
                let test = and(held.span(), exists.clone(), test);
                let arguments = [arguments, std::slice::from_ref(item)].concat();
                let inner = scope.instances(
                    rest,
                    &arguments,
                    test.with(quote!(#held.clone())),
                    instance,
                )?;
                Ok(test.with(quote!({ let #held = #test; #b.if_possible(&#held, &|| #inner) })))
            },
        )?;
        Ok(all.code)
    }

    /// `enabled(process[index].action(arguments))`, of which any part but a first name may be left out.
    pub fn enabled(&self, keyword: &Ident, subject: &Expr) -> Result<Typed> {
        let actions = self.actions.as_ref().ok_or_else(|| {
            Error::new(
                keyword.span(),
                "`enabled` belongs in a property or in `end`, outside `next(..)`",
            )
        })?;
        let (owner, name, arguments): (&Expr, _, Vec<&Expr>) = match bare(subject) {
            Expr::Call(call) => (&call.func, word(&call.func), call.args.iter().collect()),
            Expr::MethodCall(call) => (
                &call.receiver,
                Some(&call.method),
                call.args.iter().collect(),
            ),
            Expr::Field(syn::ExprField {
                base,
                member: Member::Named(name),
                ..
            }) => (base, Some(name), Vec::new()),
            other => (other, None, Vec::new()),
        };
        let (owner, index) = match bare(owner) {
            Expr::Index(indexed) => (&*indexed.expr, Some(&*indexed.index)),
            other => (other, None),
        };
        let own: Vec<_> = actions
            .iter()
            .filter(|it| Some(&it.process) == word(owner))
            .collect();
        let Some(found) = own
            .iter()
            .find(|it| name.is_none_or(|name| it.name == *name))
        else {
            return Err(match name.filter(|_| !own.is_empty()) {
                Some(name) => {
                    Error::new(name.span(), format!("the process has no action `{name}`"))
                }
                None => Error::new_spanned(owner, "expected a process, or an action outside any"),
            });
        };
        let index = match (index, &found.index) {
            (Some(index), Some(ty)) => self.value(index, ty).map(|index| quote!(Some(#index)))?,
            (Some(index), None) => {
                return Err(Error::new_spanned(
                    index,
                    "this process is no family, so it takes no index",
                ));
            }
            (None, _) => quote!(None),
        };
        if let (Some(name), [_, ..]) = (name, &arguments[..]) {
            arity(name, &arguments, found.arguments.len())?;
        }
        let arguments = arguments
            .iter()
            .zip(&found.arguments)
            .map(|(it, ty)| self.value(it, ty));
        let (b, arguments) = (builder(), arguments.collect::<Result<Vec<_>>>()?);
        let name = name
            .map(Ident::to_string)
            .map_or(quote!(None), |name| quote!(Some(#name)));
        let (process, option) = (found.process.to_string(), quote!(::core::option::Option));
        let code =
            quote!(#b.enabled((#process, #option::#index), (#option::#name, &[#(#arguments),*])));
        Ok(Typed::new(code, Ty::Bool, Level::State))
    }
}
