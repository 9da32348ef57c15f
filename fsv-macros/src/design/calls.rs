//! Built-in functions, methods and macros, and the user's `def`s.

use quote::{ToTokens, format_ident, quote};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprCall, ExprMethodCall, Ident, Macro, Pat, Result, Token};

use super::control::branch;
use super::operators::apply;
use super::parse::{binder, word};
use super::scope::{Binding, Context, Level, Scope, Ty, Typed, builder, site};

/// Each temporal operator: its name, its operation, its number of operands and its logic.
const TEMPORAL: &[(&str, &str, usize, Context)] = &[
    ("next", "Next", 1, Context::Ltl),
    ("always", "Always", 1, Context::Ltl),
    ("eventually", "Eventually", 1, Context::Ltl),
    ("until", "Until", 2, Context::Ltl),
    ("weak_until", "WeakUntil", 2, Context::Ltl),
    ("release", "Release", 2, Context::Ltl),
    ("EX", "Ex", 1, Context::Ctl),
    ("EF", "Ef", 1, Context::Ctl),
    ("EG", "Eg", 1, Context::Ctl),
    ("EU", "Eu", 2, Context::Ctl),
    ("AX", "Ax", 1, Context::Ctl),
    ("AF", "Af", 1, Context::Ctl),
    ("AG", "Ag", 1, Context::Ctl),
    ("AU", "Au", 2, Context::Ctl),
];

fn arity(name: &Ident, arguments: &[&Expr], wanted: usize) -> Result<()> {
    if arguments.len() == wanted {
        return Ok(());
    }
    let plural = if wanted == 1 { "" } else { "s" };
    Err(Error::new(
        name.span(),
        format!(
            "`{name}` takes {wanted} argument{plural}, not {}",
            arguments.len()
        ),
    ))
}

/// An expression as it was written, for messages.
pub fn text(expr: &Expr) -> String {
    expr.to_token_stream().to_string()
}

impl Scope {
    pub fn call(&self, call: &ExprCall, hint: Option<&Ty>) -> Result<Typed> {
        let name = word(&call.func)
            .ok_or_else(|| Error::new_spanned(&call.func, "expected the name of a function"))?;
        let arguments: Vec<&Expr> = call.args.iter().collect();
        if let Some(Binding::Def(def)) = self.get(name) {
            return self.expand_def(name, def, &arguments, hint);
        }
        let (b, span, at, word) = (builder(), name.span(), site(name.span()), name.to_string());
        let letter = ["X", "G", "F", "U", "W", "R"]
            .iter()
            .position(|letter| *letter == word);
        if let Some(&(_, op, operands, logic)) = letter
            .map(|i| &TEMPORAL[i])
            .or(TEMPORAL.iter().find(|entry| entry.0 == word))
        {
            if self.context != logic {
                let home = if logic == Context::Ltl {
                    "an `ltl` or `assume`"
                } else {
                    "a `ctl`"
                };
                return Err(Error::new(span, format!("`{name}` belongs in {home} item")));
            }
            arity(name, &arguments, operands)?;
            let later = |operand| {
                self.formula(operand, &Ty::Bool)
                    .map(|code| Typed::new(quote!(#b.later(&|| #code)), Ty::Bool, Level::Temporal))
            };
            return Ok(apply(
                span,
                op,
                &arguments
                    .into_iter()
                    .map(later)
                    .collect::<Result<Vec<_>>>()?,
                Ty::Bool,
            ));
        }
        match word.as_str() {
            "all" | "any" | "count" | "sum" => {
                let Some((body, binders @ [_, ..])) = arguments.split_last() else {
                    return Err(Error::new_spanned(
                        call,
                        format!("expected `{name}(i in range, expression)`"),
                    ));
                };
                let binders = binders
                    .iter()
                    .map(|expr| binder(expr))
                    .collect::<Result<Vec<_>>>()?;
                let (op, ty) = match word.as_str() {
                    "all" => (quote!(And), Ty::Bool),
                    "any" => (quote!(Or), Ty::Bool),
                    _ => (quote!(Add), Ty::Int),
                };
                let items = self.each(&binders, &mut |scope| match word.as_str() {
                    "sum" => scope.value(body, &Ty::Int),
                    "count" => scope.value(body, &Ty::Bool),
                    _ => scope.formula(body, &Ty::Bool),
                })?;
                Ok(Typed::new(
                    quote!(#b.fold(__fsv::Op::#op, #items)),
                    ty,
                    items.level,
                ))
            }
            "implies" => {
                arity(name, &arguments, 2)?;
                let (left, right) = (
                    self.formula(arguments[0], &Ty::Bool)?,
                    self.formula(arguments[1], &Ty::Bool)?,
                );
                Ok(Typed::new(
                    quote!(#b.implies(#at, #left, &|| #right)),
                    Ty::Bool,
                    left.level.max(right.level),
                ))
            }
            "choose" | "either" if !matches!(self.context, Context::Action | Context::Next) => {
                Err(Error::new(
                    span,
                    format!("`{name}` belongs in the body of an action or of `next`"),
                ))
            }
            "choose" => {
                arity(name, &arguments, 1)?;
                let range = self.range(arguments[0])?;
                Ok(Typed::new(quote!(#b.choose(#range)), Ty::Int, Level::State))
            }
            "either" => {
                let Some((last, others @ [_, ..])) = arguments.split_last() else {
                    return Err(Error::new(span, "`either` takes two or more alternatives"));
                };
                let (last, count, picked) = (self.expr(last, hint)?, arguments.len(), self.fresh());
                let ty = last.ty.clone();
                let chain =
                    others
                        .iter()
                        .enumerate()
                        .try_rfold(last, |rest, (index, option)| {
                            let operands = [
                                Typed::new(quote!(#picked.clone()), Ty::Int, Level::State),
                                Typed::int(index, Ty::Int),
                            ];
                            Ok::<_, Error>(branch(
                                span,
                                apply(span, "Eq", &operands, Ty::Bool),
                                self.value(option, &ty)?,
                                rest,
                            ))
                        })?;
                Ok(Typed {
                    code: quote!({ let #picked = #b.choose(#b.range(#at, #b.int(0), #b.int(#count), false)); #chain }),
                    ..chain
                })
            }
            _ => Err(Error::new(
                span,
                format!("no function named `{name}` is built in or declared before this point"),
            )),
        }
    }

    pub fn expand_def(
        &self,
        name: &Ident,
        def: &(Vec<Ident>, Expr, Scope),
        arguments: &[&Expr],
        hint: Option<&Ty>,
    ) -> Result<Typed> {
        let (parameters, body, home) = def;
        arity(name, arguments, parameters.len())?;
        let (mut scope, mut bindings, mut level) =
            (home.within(self.context), Vec::new(), Level::Constant);
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let value = self.expr(argument, None)?;
            let local = scope.bind(parameter, value.ty.clone(), value.level);
            level = level.max(value.level);
            bindings.push(quote!(let #local = #value;));
        }
        let body = scope.expr(body, hint)?;
        if bindings.is_empty() {
            return Ok(body);
        }
        Ok(Typed {
            code: quote!({ #(#bindings)* #body }),
            level: level.max(body.level),
            ty: body.ty,
        })
    }

    pub fn method(&self, call: &ExprMethodCall) -> Result<Typed> {
        let (b, name, at) = (builder(), &call.method, site(call.method.span()));
        let (arguments, word): (Vec<&Expr>, _) = (call.args.iter().collect(), name.to_string());
        let arithmetic = [
            ("abs", "Abs", 0),
            ("min", "Min", 1),
            ("max", "Max", 1),
            ("rem_euclid", "RemEuclid", 1),
        ];
        if let Some(&(_, op, others)) = arithmetic.iter().find(|entry| entry.0 == word) {
            arity(name, &arguments, others)?;
            let operands = [&*call.receiver]
                .into_iter()
                .chain(arguments)
                .map(|operand| self.value(operand, &Ty::Int));
            return Ok(apply(
                name.span(),
                op,
                &operands.collect::<Result<Vec<_>>>()?,
                Ty::Int,
            ));
        }
        let place = match self.place(&call.receiver)? {
            Some(place) => place,
            None => {
                return self.expr(&call.receiver, None).and(Err(Error::new(
                    name.span(),
                    format!("this value has no method `{name}`"),
                )));
            }
        };
        let method = format_ident!("{word}");
        let (code, ty, level) = match (word.as_str(), &place.ty) {
            ("send" | "recv", Ty::Channel(_)) if self.context != Context::Action => {
                return Err(Error::new(
                    name.span(),
                    format!(
                        "`{name}` belongs in the body of an action; `head` reads without taking"
                    ),
                ));
            }
            ("send", Ty::Channel(message)) => {
                arity(name, &arguments, 1)?;
                let message = self.value(arguments[0], message)?;
                return Ok(Typed::new(
                    quote!(#b.send(#at, #message, &#place)),
                    Ty::UNIT,
                    Level::State,
                ));
            }
            ("recv", Ty::Channel(message)) => {
                (quote!(#b.recv(&#place)), (**message).clone(), Level::State)
            }
            ("head", Ty::Channel(message)) => (
                quote!(#b.head(#at, &#place)),
                (**message).clone(),
                Level::State,
            ),
            ("is_empty" | "is_full", Ty::Channel(_)) => {
                (quote!(#b.#method(&#place)), Ty::Bool, Level::State)
            }
            ("len", Ty::Channel(_)) => (quote!(#b.len(&#place)), Ty::Int, Level::State),
            ("len", Ty::Array(_)) => (quote!(#b.len(&#place)), Ty::Int, Level::Constant),
            (_, other) => {
                return Err(Error::new(
                    name.span(),
                    format!("`{other}` has no method `{name}`"),
                ));
            }
        };
        arity(name, &arguments, 0)?;
        Ok(Typed::new(code, ty, level))
    }

    pub fn macro_call(&self, call: &Macro) -> Result<Typed> {
        if call.path.is_ident("assert") {
            if !matches!(self.context, Context::Action | Context::Next) {
                return Err(Error::new_spanned(
                    &call.path,
                    "`assert!` belongs in the body of an action or of `next`",
                ));
            }
            let (condition, message) = call.parse_body_with(|input: ParseStream| {
                let (condition, _) = (input.parse::<Expr>()?, input.parse::<Option<Token![,]>>()?);
                Ok((condition, input.parse::<Option<syn::LitStr>>()?))
            })?;
            let message = message.map_or_else(|| text(&condition), |message| message.value());
            let (b, at, condition) = (
                builder(),
                site(call.path.span()),
                self.value(&condition, &Ty::Bool)?,
            );
            return Ok(Typed::new(
                quote!(#b.assert(#at, #condition, #message)),
                Ty::UNIT,
                Level::State,
            ));
        }
        if call.path.is_ident("matches") {
            let (subject, _, pattern) = call.parse_body_with(|input: ParseStream| {
                Ok((
                    input.parse::<Expr>()?,
                    input.parse::<Token![,]>()?,
                    Pat::parse_multi(input)?,
                ))
            })?;
            let (value, held) = (
                self.expr(&subject, None)?.at_most(Level::State, &subject)?,
                self.fresh(),
            );
            let test = self
                .clone()
                .pattern(
                    &pattern,
                    &Typed {
                        code: quote!(#held.clone()),
                        ..value.clone()
                    },
                )?
                .test;
            return Ok(Typed::new(
                quote!({ let #held = #value; #test }),
                Ty::Bool,
                value.level,
            ));
        }
        Err(Error::new_spanned(
            &call.path,
            "the only macros in designs are `assert!` and `matches!`",
        ))
    }
}
