//! Built-in functions and macros, and the user's `def`s.

use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprCall, Ident, Macro, Pat, PatGuard, Result, Token};

use super::data::Constructor;
use super::parse::{bare, word};
use super::patterns::Matcher;
use super::scope::{Binding, Context, Def, Scope, Tie};
use super::ty::Ty;
use super::typed::{Level, Typed, apply, branch, builder, from, site};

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
    ("E", "Exists", 1, Context::Ctl),
    ("A", "Forall", 1, Context::Ctl),
];

pub fn arity(name: &Ident, arguments: &[&Expr], wanted: usize) -> Result<()> {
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
        let arguments: Vec<&Expr> = call.args.iter().collect();
        let name = word(&call.func);
        if let Some(name) = name
            && let Some(Binding::Def(def)) = self.get(name)
        {
            return self.expand_def(name, def, &arguments, hint);
        }
        if let Some(name) = name.filter(|name| self.procedures.contains(name)) {
            let message = format!(
                "a call of a procedure is a statement of its own in a `run` block or a `proc`: `{name}(..);` or `x = {name}(..);`"
            );
            return Err(Error::new(name.span(), message));
        }
        let made = match bare(&call.func) {
            Expr::Path(path) => self.constructor(&path.path, hint),
            _ => Ok(None),
        };
        // A variant may share its name with a temporal operator, but is never a formula.
        let is_data = |made: &Constructor| !made.record.types.is_empty() && hint != Some(&Ty::Bool);
        if !made
            .as_ref()
            .is_ok_and(|made| made.as_ref().is_some_and(is_data))
            && let Some(name) = name
            && let Some(result) = self.built_in(name, call, hint)
        {
            return result;
        }
        match made? {
            Some(made) => self.construct(made, &call.func, &arguments),
            None => Err(Error::new_spanned(
                &call.func,
                format!(
                    "there is no function, struct or variant named `{}`",
                    text(&call.func)
                ),
            )),
        }
    }

    fn built_in(&self, name: &Ident, call: &ExprCall, hint: Option<&Ty>) -> Option<Result<Typed>> {
        let (arguments, word): (Vec<&Expr>, _) = (call.args.iter().collect(), name.to_string());
        let takes = |wanted| arity(name, &arguments, wanted);
        let letter = ["X", "G", "F", "U", "W", "R"]
            .iter()
            .position(|letter| *letter == word);
        let temporal = letter
            .map(|at| &TEMPORAL[at])
            .or(TEMPORAL.iter().find(|it| it.0 == word));
        Some(match word.as_str() {
            "next" if self.context == Context::Step => {
                takes(1).and_then(|()| self.after(arguments[0], hint))
            }
            _ if let Some(&(_, op, operands, logic)) = temporal => {
                self.temporal(name, op, logic, &arguments, operands)
            }
            "all" | "any" | "count" | "sum" | "min" | "max" | "collect" => {
                self.quantifier(name, call, hint)
            }
            "subsets" => takes(1).and_then(|()| self.subsets(name, arguments[0])),
            "enabled" => takes(1).and_then(|()| self.enabled(name, arguments[0])),
            "implies" => takes(2).and_then(|()| {
                let (b, at) = (builder(), site(name.span()));
                let left = self.formula(arguments[0], &Ty::Bool)?;
                let right = self.formula(arguments[1], &Ty::Bool)?;
                Ok(from(
                    [&left, &right],
                    quote!(#b.implies(#at, #left, &|| #right)),
                    Ty::Bool,
                ))
            }),
            "choose" | "either" => {
                self.only_in_body(name, name)
                    .and_then(|()| match name == "choose" {
                        true => self.choose(name, &arguments),
                        false => self.either(name, &arguments, hint),
                    })
            }
            _ => return None,
        })
    }

    fn only_in_body(&self, at: impl ToTokens, name: impl std::fmt::Display) -> Result<()> {
        let message = format!("`{name}` belongs in the body of an action or of `next`");
        if self.is_body() {
            Ok(())
        } else {
            Err(Error::new_spanned(at, message))
        }
    }

    fn temporal(
        &self,
        name: &Ident,
        op: &str,
        logic: Context,
        arguments: &[&Expr],
        operands: usize,
    ) -> Result<Typed> {
        if self.context != logic && self.context != Context::Path {
            let home = match (logic, self.context) {
                (Context::Ctl, _) => "a `ctl` item",
                (_, Context::Ctl) => "`A(..)` or `E(..)`, which say of which runs it speaks",
                _ => "an `ltl` or `assume` item",
            };
            return Err(Error::new(
                name.span(),
                format!("`{name}` belongs in {home}"),
            ));
        }
        let context = match (op, logic) {
            ("Exists" | "Forall", _) => Context::Path,
            (_, Context::Ctl) => Context::Ctl,
            _ => self.context,
        };
        let scope = self.elsewhen(context, Tie::Payload);
        arity(name, arguments, operands)?;
        let later = |operand: &&Expr| {
            let (b, code) = (builder(), scope.formula(operand, &Ty::Bool)?);
            Ok(Typed::new(
                quote!(#b.later(&|| #code)),
                Ty::Bool,
                Level::Temporal,
            ))
        };
        let operands = arguments.iter().map(later).collect::<Result<Vec<_>>>()?;
        Ok(apply(name.span(), op, &operands, Ty::Bool))
    }

    /// `next(value)` in a property of steps.
    fn after(&self, operand: &Expr, hint: Option<&Ty>) -> Result<Typed> {
        let mut scope = self.elsewhen(Context::Predicate, Tie::Argument);
        scope.actions = None;
        let (b, value) = (builder(), scope.expr(operand, hint)?);
        Ok(value.with(quote!(#b.in_next_state(|| #value))))
    }

    fn either(&self, name: &Ident, arguments: &[&Expr], hint: Option<&Ty>) -> Result<Typed> {
        let (b, span, at) = (builder(), name.span(), site(name.span()));
        let Some((last, others @ [_, ..])) = arguments.split_last() else {
            return Err(Error::new(span, "`either` takes two or more alternatives"));
        };
        let (last, count, picked) = (self.expr(last, hint)?, arguments.len(), self.fresh());
        let chain = others
            .iter()
            .enumerate()
            .try_rfold(last, |rest, (index, option)| {
                let choice = Typed::new(quote!(#picked.clone()), Ty::Int, Level::State);
                let test = apply(span, "Eq", &[choice, Typed::int(index, Ty::Int)], Ty::Bool);
                Ok::<_, Error>(branch(
                    span,
                    test,
                    self.alternative(option, &rest.ty, hint)?,
                    rest,
                ))
            })?;
        Ok(chain.with(
            quote!({ let #picked = #b.choose(#b.range(#at, #b.int(0), #b.int(#count), false)); #chain }),
        ))
    }

    pub fn expand_def(
        &self,
        name: &Ident,
        def: &Def,
        arguments: &[&Expr],
        hint: Option<&Ty>,
    ) -> Result<Typed> {
        arity(name, arguments, def.parameters.len())?;
        let (mut scope, mut bindings, mut level) =
            (self.home(name, def)?, Vec::new(), Level::Constant);
        for (parameter, argument) in def.parameters.iter().zip(arguments) {
            let value = self.expr(argument, None)?;
            let local = scope.tying(Tie::Argument, |it| {
                it.bind(parameter, value.ty.clone(), value.level)
            });
            level = level.max(value.level);
            bindings.push(quote!(let #local = #value;));
        }
        let body = scope.expr(&def.body, hint)?;
        if bindings.is_empty() {
            return Ok(body);
        }
        Ok(Typed::new(
            quote!({ #(#bindings)* #body }),
            body.ty,
            level.max(body.level),
        ))
    }

    pub fn macro_call(&self, call: &Macro, hint: Option<&Ty>) -> Result<Typed> {
        let (b, at) = (builder(), site(call.path.span()));
        match call.path.get_ident().map(Ident::to_string).as_deref() {
            Some("set") => self.set_literal(call, hint),
            Some("map") => self.map_literal(call, hint),
            Some("r#await") => {
                self.only_in_body(&call.path, "await")?;
                let condition = self.value(&call.parse_body()?, &Ty::Bool)?;
                Ok(Typed::new(
                    quote!(#b.wait_for(#condition)),
                    Ty::UNIT,
                    Level::State,
                ))
            }
            Some("assert") => {
                self.only_in_body(&call.path, "assert!")?;
                let (condition, message) = call.parse_body_with(|input: ParseStream| {
                    let (condition, _) =
                        (input.parse::<Expr>()?, input.parse::<Option<Token![,]>>()?);
                    Ok((condition, input.parse::<Option<syn::LitStr>>()?))
                })?;
                let message = message.map_or_else(|| text(&condition), |message| message.value());
                let condition = self.value(&condition, &Ty::Bool)?;
                Ok(Typed::new(
                    quote!(#b.assert(#at, #condition, #message)),
                    Ty::UNIT,
                    Level::State,
                ))
            }
            Some("matches") => {
                let (subject, pattern) = call.parse_body_with(guarded_pattern)?;
                let value = self.any_value(&subject, None)?;
                let Matcher { test, bindings, .. } = self.clone().destructure(&pattern, &value)?;
                Ok(test.with(quote!({ #bindings #test })))
            }
            _ => Err(Error::new_spanned(
                &call.path,
                "the only macros in designs are `assert!`, `matches!`, `set!` and `map!`",
            )),
        }
    }
}

/// `subject, pattern if guard`
fn guarded_pattern(input: ParseStream) -> Result<(Expr, Pat)> {
    let (subject, _) = (input.parse()?, input.parse::<Token![,]>()?);
    let mut pattern = Pat::parse_multi(input)?;
    if let Some(if_token) = input.parse()? {
        let (pat, guard) = (Box::new(pattern), input.parse()?);
        pattern = Pat::Guard(PatGuard {
            attrs: Vec::new(),
            pat,
            if_token,
            guard,
        });
    }
    input.parse::<Option<Token![,]>>()?;
    Ok((subject, pattern))
}
