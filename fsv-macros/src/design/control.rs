//! Blocks, branches and loops within one step.

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprForLoop, ExprIf, ExprMatch, LocalInit, Result, Stmt};

use super::coverage::Cover;
use super::parse::Binder;
use super::patterns::Matcher;
use super::scope::Scope;
use super::ty::Ty;
use super::typed::{Level, Typed, branch};

impl Scope {
    pub fn block(&self, statements: &[Stmt], hint: Option<&Ty>) -> Result<Typed> {
        let (mut scope, mut code) = (self.clone(), TokenStream::new());
        let (mut result, mut level) = (Typed::unit(), Level::Constant);
        for (position, statement) in statements.iter().enumerate() {
            let (value, ends) = match statement {
                Stmt::Local(syn::Local {
                    pat,
                    init:
                        Some(LocalInit {
                            expr,
                            diverge: None,
                            ..
                        }),
                    ..
                }) => {
                    let value = scope.expr(expr, None)?;
                    let matcher = scope.destructure(pat, &value)?;
                    if !matcher.cover.is_all_of(&value.ty) {
                        let message = "this pattern may not match; use `match` or `if let`";
                        return Err(Error::new_spanned(pat, message));
                    }
                    level = level.max(value.level.min(Level::State));
                    code.extend(matcher.bindings);
                    continue;
                }
                Stmt::Expr(expr, end) => (scope.expr(expr, hint)?, end.is_some()),
                Stmt::Macro(call) => (
                    scope.macro_call(&call.mac, hint)?,
                    call.semi_token.is_some(),
                ),
                other => {
                    let message = "expected `let name = value;`, an assignment or a call";
                    return Err(Error::new_spanned(other, message));
                }
            };
            if !ends && position + 1 == statements.len() {
                result = value;
                break;
            }
            match statement {
                _ if value.ty == Ty::UNIT => {}
                Stmt::Expr(Expr::MethodCall(call), _) if call.method == "recv" => {}
                Stmt::Expr(expr, _) => {
                    let message = "this value is never used; to assign, write `=`";
                    return Err(Error::new_spanned(expr, message));
                }
                other => return Err(Error::new_spanned(other, "this value is never used")),
            }
            level = level.max(value.level.min(Level::State));
            code.extend(quote!(#value;));
        }
        if code.is_empty() {
            return Ok(result);
        }
        Ok(Typed::new(
            quote!({ #code #result }),
            result.ty.clone(),
            level.max(result.level),
        ))
    }

    /// Statements that give no value.
    pub fn statements(&self, statements: &[Stmt]) -> Result<Typed> {
        self.block(statements, None)?
            .expect(&Ty::UNIT, statements.last())
    }

    pub fn conditional(&self, expr: &ExprIf, hint: Option<&Ty>) -> Result<Typed> {
        let mut scope = self.clone();
        let Matcher { test, bindings, .. } = scope.condition(&expr.cond)?;
        let then = scope.block(&expr.then_branch.stmts, hint)?;
        let otherwise = match &expr.else_branch {
            Some((_, otherwise)) => self.alternative(otherwise, &then.ty, hint)?,
            None if then.ty == Ty::UNIT => Typed::unit(),
            None => {
                return Err(Error::new_spanned(
                    expr,
                    "an `if` that gives a value needs an `else`",
                ));
            }
        };
        let whole = branch(expr.if_token.span, test, then, otherwise);
        Ok(whole.with(quote!({ #bindings #whole })))
    }

    /// A further branch, after those that have given values of type `so_far`.
    pub fn alternative(&self, expr: &Expr, so_far: &Ty, hint: Option<&Ty>) -> Result<Typed> {
        let hint = hint.and_then(|hint| hint.unify(so_far));
        self.expr(expr, Some(hint.as_ref().unwrap_or(so_far)))?
            .expect(so_far, expr)
    }

    pub fn cases(&self, expr: &ExprMatch, hint: Option<&Ty>) -> Result<Typed> {
        let (value, held) = (self.any_value(&expr.expr, None)?, self.fresh());
        let (subject, mut ty) = (value.with(quote!(#held.clone())), Ty::Unknown);
        let (mut arms, mut covers, mut bindings) = (Vec::new(), Vec::new(), TokenStream::new());
        for arm in &expr.arms {
            let mut scope = self.clone();
            let matcher = scope.pattern(&arm.pat, &subject)?;
            let body = scope.alternative(&arm.body, &ty, hint)?;
            ty = body.ty.clone();
            covers.push(matcher.cover);
            bindings.extend(matcher.bindings);
            arms.push((matcher.test, body));
        }
        let Some((_, last)) = arms
            .pop()
            .filter(|_| Cover::Any(covers).is_all_of(&value.ty))
        else {
            let message = "the arms do not cover every value of this; add `_ => ..`";
            return Err(Error::new_spanned(&expr.expr, message));
        };
        let chain = (arms.into_iter()).rfold(last, |rest, (test, body)| {
            branch(expr.match_token.span, test, body, rest)
        });
        let code = quote!({ let #held = #value; #bindings #chain });
        Ok(Typed::new(code, ty, chain.level.max(value.level)))
    }

    pub fn for_loop(&self, expr: &ExprForLoop) -> Result<Typed> {
        let binder = Binder {
            pattern: (*expr.pat).clone(),
            domain: (*expr.expr).clone(),
        };
        let turns = self.each(&binder, None, "Broadcast", &mut |scope, _, test| {
            Ok(branch(
                expr.span(),
                test,
                scope.statements(&expr.body.stmts)?,
                Typed::unit(),
            ))
        })?;
        Ok(turns.with(quote!({ #turns; __fsv::Term::UNIT })))
    }
}
