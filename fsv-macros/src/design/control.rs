//! Blocks, branches, patterns and loops.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprForLoop, ExprIf, ExprMatch, Pat, RangeLimits, Result, Stmt};

use super::expr::literal_value;
use super::operators::apply;
use super::parse::Binder;
use super::scope::{Level, Scope, Ty, Typed, builder, site};

pub fn branch(span: Span, condition: Typed, then: Typed, otherwise: Typed) -> Typed {
    let (b, site, level) = (
        builder(),
        site(span),
        condition.level.max(then.level).max(otherwise.level),
    );
    Typed::new(
        quote!(#b.branch(#site, #condition, &|| #then, &|| #otherwise)),
        then.ty,
        level,
    )
}

/// One value of a type, or `None` for all of them, in each scalar position.
type Row = Vec<Option<usize>>;

/// What a pattern asks and binds.
pub struct Matcher {
    pub test: Typed,
    pub bindings: TokenStream,
    /// The values that it certainly matches.
    rows: Vec<Row>,
}

/// How many values each scalar position has; 0 if they cannot be listed.
fn sizes(ty: &Ty) -> Vec<usize> {
    match ty {
        Ty::Bool => vec![2],
        Ty::Enum(definition) => vec![definition.variants.len()],
        Ty::Tuple(fields) => fields.iter().flat_map(sizes).collect(),
        _ => vec![0],
    }
}

fn exhaustive(rows: &[&[Option<usize>]], sizes: &[usize]) -> bool {
    let Some((&size, rest)) = sizes.split_first() else {
        return !rows.is_empty();
    };
    let covered = |value: Option<usize>| {
        let tails: Vec<_> = rows
            .iter()
            .filter(|row| row[0].is_none() || row[0] == value)
            .map(|row| &row[1..])
            .collect();
        !tails.is_empty() && exhaustive(&tails, rest)
    };
    covered(None) || (size > 0 && (0..size).all(|value| covered(Some(value))))
}

impl Scope {
    pub fn block(&self, statements: &[Stmt], hint: Option<&Ty>) -> Result<Typed> {
        let (mut scope, mut code, mut result, mut level) = (
            self.clone(),
            TokenStream::new(),
            Typed::unit(),
            Level::Constant,
        );
        for (position, statement) in statements.iter().enumerate() {
            let done = match statement {
                Stmt::Local(syn::Local {
                    pat,
                    init:
                        Some(syn::LocalInit {
                            expr,
                            diverge: None,
                            ..
                        }),
                    ..
                }) => {
                    let (value, held) = (scope.expr(expr, None)?, scope.fresh());
                    let matcher = scope.pattern(
                        pat,
                        &Typed {
                            code: quote!(#held.clone()),
                            ..value.clone()
                        },
                    )?;
                    if !matcher
                        .rows
                        .iter()
                        .any(|row| row.iter().all(Option::is_none))
                    {
                        return Err(Error::new_spanned(
                            pat,
                            "this pattern may not match; use `match`",
                        ));
                    }
                    let bindings = matcher.bindings;
                    Typed {
                        code: quote!(let #held = #value; #bindings),
                        ..value
                    }
                }
                Stmt::Expr(expr, None) if position + 1 == statements.len() => {
                    result = scope.expr(expr, hint)?;
                    break;
                }
                Stmt::Expr(expr, _) => {
                    let value = scope.expr(expr, None)?;
                    if value.ty != Ty::UNIT
                        && !matches!(expr, Expr::MethodCall(call) if call.method == "recv")
                    {
                        return Err(Error::new_spanned(
                            expr,
                            "this value is never used; to assign, write `=`",
                        ));
                    }
                    Typed {
                        code: quote!(#value;),
                        ..value
                    }
                }
                Stmt::Macro(call)
                    if call.semi_token.is_none() && position + 1 == statements.len() =>
                {
                    result = scope.macro_call(&call.mac)?;
                    break;
                }
                Stmt::Macro(call) => scope.macro_call(&call.mac).map(|value| Typed {
                    code: quote!(#value;),
                    ..value
                })?,
                other => {
                    return Err(Error::new_spanned(
                        other,
                        "expected `let name = value;`, an assignment or a call",
                    ));
                }
            };
            level = level.max(done.level.min(Level::State));
            code.extend(done.code);
        }
        if code.is_empty() {
            return Ok(result);
        }
        Ok(Typed {
            code: quote!({ #code #result }),
            level: level.max(result.level),
            ty: result.ty,
        })
    }

    pub fn conditional(&self, expr: &ExprIf, hint: Option<&Ty>) -> Result<Typed> {
        let (condition, then) = (
            self.value(&expr.cond, &Ty::Bool)?,
            self.block(&expr.then_branch.stmts, hint)?,
        );
        let otherwise = match &expr.else_branch {
            Some((_, otherwise)) => self.formula(otherwise, &then.ty)?,
            None if then.ty == Ty::UNIT => Typed::unit(),
            None => {
                return Err(Error::new_spanned(
                    expr,
                    "an `if` that gives a value needs an `else`",
                ));
            }
        };
        Ok(branch(expr.if_token.span, condition, then, otherwise))
    }

    pub fn cases(&self, expr: &ExprMatch, hint: Option<&Ty>) -> Result<Typed> {
        let (value, held) = (
            self.expr(&expr.expr, None)?
                .at_most(Level::State, &expr.expr)?,
            self.fresh(),
        );
        let subject = Typed {
            code: quote!(#held.clone()),
            ..value.clone()
        };
        let (mut arms, mut rows, mut bindings) =
            (Vec::<(Typed, Typed)>::new(), Vec::new(), TokenStream::new());
        for arm in &expr.arms {
            let mut scope = self.clone();
            let (pattern, guard) = match &arm.pat {
                syn::Pat::Guard(it) => (&*it.pat, Some(&*it.guard)),
                pattern => (pattern, None),
            };
            let mut matcher = scope.pattern(pattern, &subject)?;
            match guard {
                Some(guard) => {
                    matcher.test = branch(
                        guard.span(),
                        matcher.test,
                        scope.value(guard, &Ty::Bool)?,
                        Typed::int(false, Ty::Bool),
                    )
                }
                None => rows.append(&mut matcher.rows),
            }
            let body = match arms.first() {
                Some((_, first)) => scope.formula(&arm.body, &first.ty)?,
                None => scope.expr(&arm.body, hint)?,
            };
            bindings.extend(matcher.bindings);
            arms.push((matcher.test, body));
        }
        let complete = exhaustive(
            &rows.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            &sizes(&value.ty),
        );
        let Some((_, last)) = arms.pop().filter(|_| complete) else {
            return Err(Error::new_spanned(
                &expr.expr,
                "the arms do not cover every value of this; add `_ => ..`",
            ));
        };
        let chain = arms.into_iter().rfold(last, |rest, (test, body)| {
            branch(expr.match_token.span, test, body, rest)
        });
        Ok(Typed {
            code: quote!({ let #held = #value; #bindings #chain }),
            level: chain.level.max(value.level),
            ty: chain.ty,
        })
    }

    /// Matches `subject`, whose code must be free of effects, and binds the pattern's names.
    pub fn pattern(&mut self, pattern: &Pat, subject: &Typed) -> Result<Matcher> {
        let span = pattern.span();
        let anything = |bindings| Matcher {
            test: Typed::int(true, Ty::Bool),
            bindings,
            rows: vec![vec![None; sizes(&subject.ty).len()]],
        };
        let equal = |value: Typed, index: Option<usize>| {
            let test = apply(
                span,
                "Eq",
                &[subject.clone(), value.expect(&subject.ty, pattern)?],
                Ty::Bool,
            );
            Ok(Matcher {
                test,
                bindings: TokenStream::new(),
                rows: index.map(|index| vec![Some(index)]).into_iter().collect(),
            })
        };
        let variant =
            |scope: &Scope, path: &syn::Path| match scope.variant(path, Some(&subject.ty))? {
                Some((definition, index)) => {
                    equal(Typed::int(index, Ty::Enum(definition)), Some(index))
                }
                None => Err(Error::new_spanned(
                    path,
                    format!("`{}` has no such variant", subject.ty),
                )),
            };
        match pattern {
            Pat::Wild(_) => Ok(anything(TokenStream::new())),
            Pat::Paren(inner) => self.pattern(&inner.pat, subject),
            Pat::Path(path) => variant(self, &path.path),
            Pat::Ident(name)
                if name.mutability.is_none() && name.by_ref.is_none() && name.subpat.is_none() =>
            {
                let path = name.ident.clone().into();
                if name.ident.to_string().starts_with(char::is_uppercase)
                    || self.variant(&path, Some(&subject.ty))?.is_some()
                {
                    return variant(self, &path);
                }
                let local = self.bind(&name.ident, subject.ty.clone(), subject.level);
                Ok(anything(quote!(let #local = #subject;)))
            }
            Pat::Lit(literal) => equal(
                literal_value(&literal.lit)?,
                if let syn::Lit::Bool(value) = &literal.lit {
                    Some(value.value.into())
                } else {
                    None
                },
            ),
            Pat::Range(range) => {
                let (subject, upper) = (
                    subject.clone().expect(&Ty::Int, pattern)?,
                    if let RangeLimits::Closed(_) = range.limits {
                        "Le"
                    } else {
                        "Lt"
                    },
                );
                let mut test = Typed::int(true, Ty::Bool);
                for (op, end) in [("Ge", &range.start), (upper, &range.end)] {
                    let Some(end) = end else { continue };
                    let side = apply(
                        span,
                        op,
                        &[subject.clone(), self.constant(end, &Ty::Int)?],
                        Ty::Bool,
                    );
                    test = apply(span, "And", &[test, side], Ty::Bool);
                }
                Ok(Matcher {
                    test,
                    bindings: TokenStream::new(),
                    rows: Vec::new(),
                })
            }
            Pat::Or(options) => {
                let mut any = Matcher {
                    test: Typed::int(false, Ty::Bool),
                    bindings: TokenStream::new(),
                    rows: Vec::new(),
                };
                for option in &options.cases {
                    let matcher = self.pattern(option, subject)?;
                    if !matcher.bindings.is_empty() {
                        return Err(Error::new_spanned(
                            option,
                            "an alternative cannot bind names",
                        ));
                    }
                    any.test = apply(span, "Or", &[any.test, matcher.test], Ty::Bool);
                    any.rows.extend(matcher.rows);
                }
                Ok(any)
            }
            Pat::Tuple(tuple) => {
                let fields = match &subject.ty {
                    Ty::Tuple(fields) if fields.len() == tuple.elems.len() => fields,
                    other => {
                        return Err(Error::new_spanned(
                            pattern,
                            format!("this pattern does not fit `{other}`"),
                        ));
                    }
                };
                let mut all = Matcher {
                    rows: vec![Vec::new()],
                    ..anything(TokenStream::new())
                };
                for (index, (part, ty)) in tuple.elems.iter().zip(fields).enumerate() {
                    let matcher = self.pattern(
                        part,
                        &Typed::new(quote!(#subject.field(#index)), ty.clone(), subject.level),
                    )?;
                    all.test = apply(span, "And", &[all.test, matcher.test], Ty::Bool);
                    all.bindings.extend(matcher.bindings);
                    all.rows = all
                        .rows
                        .iter()
                        .flat_map(|head| {
                            matcher
                                .rows
                                .iter()
                                .map(move |tail| [&head[..], tail].concat())
                        })
                        .collect();
                }
                Ok(all)
            }
            other => Err(Error::new_spanned(
                other,
                "designs do not have this kind of pattern",
            )),
        }
    }

    pub fn for_loop(&self, expr: &ExprForLoop) -> Result<Typed> {
        let name = match &*expr.pat {
            Pat::Ident(name) => name.ident.clone(),
            Pat::Wild(_) => self.fresh(),
            other => return Err(Error::new_spanned(other, "expected a name")),
        };
        let turns = self.each(&[(name, (*expr.expr).clone())], &mut |scope| {
            scope
                .block(&expr.body.stmts, None)?
                .expect(&Ty::UNIT, &expr.body)
        })?;
        Ok(Typed {
            code: quote!({ #turns; __fsv::Term::UNIT }),
            ..turns
        })
    }

    /// Lists `body` for all values of the binders. The type is that of one item.
    pub fn each(
        &self,
        binders: &[Binder],
        body: &mut dyn FnMut(&Scope) -> Result<Typed>,
    ) -> Result<Typed> {
        let Some(((name, range), rest)) = binders.split_first() else {
            return body(self);
        };
        let (b, range, mut scope) = (builder(), self.range(range)?, self.clone());
        let index = scope.bind(name, Ty::Int, Level::Constant);
        let inner = scope.each(rest, body)?;
        Ok(Typed {
            code: quote!(#b.each(#range, &|#index| #inner)),
            ..inner
        })
    }
}
