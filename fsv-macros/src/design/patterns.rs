//! Patterns, and the conditions that bind names with them.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, Pat, Path, RangeLimits, Result};

use super::coverage::Cover;
use super::data::Constructor;
use super::expr::literal_value;
use super::parse::Binder;
use super::scope::{Scope, Tie};
use super::ty::{Generic, Kind, Ty};
use super::typed::{Typed, and, apply, branch, builder};

/// What a pattern asks and binds.
pub struct Matcher {
    pub test: Typed,
    /// Statements that must come before the test, and before any use of the names.
    pub bindings: TokenStream,
    pub cover: Cover,
}

impl Matcher {
    fn new(test: Typed, cover: Cover) -> Matcher {
        Matcher {
            test,
            bindings: TokenStream::new(),
            cover,
        }
    }

    fn always(cover: Cover) -> Matcher {
        Matcher::new(Typed::int(true, Ty::Bool), cover)
    }
}

/// One pattern or none for each of so many fields, given a list that may hold `..`.
fn spread<'a>(
    parts: impl IntoIterator<Item = &'a Pat>,
    fields: usize,
) -> Option<Vec<Option<&'a Pat>>> {
    let mut parts: Vec<Option<&Pat>> = parts.into_iter().map(Some).collect();
    if let Some(at) = parts
        .iter()
        .position(|part| matches!(part, Some(Pat::Rest(_))))
    {
        let skipped = (fields + 1).checked_sub(parts.len())?;
        parts.splice(at..=at, vec![None; skipped]);
    }
    (parts.len() == fields).then_some(parts)
}

impl Scope {
    /// Matches `subject`, whose code must be free of effects, and binds the pattern's names.
    pub fn pattern(&mut self, pattern: &Pat, subject: &Typed) -> Result<Matcher> {
        let span = pattern.span();
        match pattern {
            Pat::Wild(_) => Ok(Matcher::always(Cover::All)),
            Pat::Paren(inner) => self.pattern(&inner.pat, subject),
            Pat::Guard(guarded) => {
                let matcher = self.pattern(&guarded.pat, subject)?;
                let test = and(span, matcher.test, self.value(&guarded.guard, &Ty::Bool)?);
                Ok(Matcher {
                    test,
                    cover: Cover::NOTHING,
                    ..matcher
                })
            }
            Pat::Ident(name) if name.mutability.is_none() && name.by_ref.is_none() => {
                let path = name.ident.clone().into();
                if name.subpat.is_none() && self.names_a_variant(&name.ident, &subject.ty) {
                    return self.case(&path, subject, pattern);
                }
                let local = self.bind(&name.ident, subject.ty.clone(), subject.level);
                let mut matcher = match &name.subpat {
                    Some((_, inner)) => self.pattern(inner, subject)?,
                    None => Matcher::always(Cover::All),
                };
                matcher.bindings.extend(quote!(let #local = #subject;));
                Ok(matcher)
            }
            Pat::Path(syn::ExprPath { path, .. })
            | Pat::TupleStruct(syn::PatTupleStruct { path, .. })
            | Pat::Struct(syn::PatStruct { path, .. }) => self.case(path, subject, pattern),
            Pat::Lit(literal) => {
                let value = literal_value(&literal.lit)?.expect(&subject.ty, pattern)?;
                let cover = match &literal.lit {
                    syn::Lit::Bool(value) => Cover::Case(value.value.into(), Vec::new()),
                    _ => Cover::NOTHING,
                };
                Ok(Matcher::new(
                    apply(span, "Eq", &[subject.clone(), value], Ty::Bool),
                    cover,
                ))
            }
            Pat::Range(range) => {
                let subject = subject.clone().expect(&Ty::Int, pattern)?;
                let upper = if let RangeLimits::Closed(_) = range.limits {
                    "Le"
                } else {
                    "Lt"
                };
                let mut test = Typed::int(true, Ty::Bool);
                for (op, end) in [("Ge", &range.start), (upper, &range.end)] {
                    let Some(end) = end else { continue };
                    let operands = [subject.clone(), self.constant(end, &Ty::Int)?];
                    test = apply(
                        span,
                        "And",
                        &[test, apply(span, op, &operands, Ty::Bool)],
                        Ty::Bool,
                    );
                }
                Ok(Matcher::new(test, Cover::NOTHING))
            }
            Pat::Or(options) => {
                let (mut test, mut covers) = (Typed::int(false, Ty::Bool), Vec::new());
                for option in &options.cases {
                    let matcher = self.pattern(option, subject)?;
                    if !matcher.bindings.is_empty() {
                        return Err(Error::new_spanned(
                            option,
                            "an alternative cannot bind names",
                        ));
                    }
                    test = apply(span, "Or", &[test, matcher.test], Ty::Bool);
                    covers.push(matcher.cover);
                }
                Ok(Matcher::new(test, Cover::Any(covers)))
            }
            Pat::Tuple(tuple) => {
                let types = subject.ty.parts(Generic::Tuple);
                let (types, parts) = (types
                    .and_then(|it| Some((it, spread(&tuple.elems, it.len())?))))
                .ok_or_else(|| {
                    Error::new_spanned(
                        pattern,
                        format!("this pattern does not fit `{}`", subject.ty),
                    )
                })?;
                self.fields(
                    span,
                    (0, Typed::int(true, Ty::Bool)),
                    subject,
                    types,
                    &parts,
                )
            }
            other => Err(Error::new_spanned(
                other,
                "designs do not have this kind of pattern",
            )),
        }
    }

    /// As `pattern`, but any bare name stands for a number, even one in capitals.
    pub fn bind_item(&mut self, binder: &Binder, item: &Typed) -> Result<Matcher> {
        let Some(name) = binder.name().filter(|_| item.ty == Ty::Int) else {
            return self.pattern(&binder.pattern, item);
        };
        let local = self.bind(name, Ty::Int, item.level);
        Ok(Matcher {
            bindings: quote!(let #local = #item;),
            ..Matcher::always(Cover::All)
        })
    }

    /// Whether a bare name in a pattern is meant as a variant, and not as a new name.
    fn names_a_variant(&self, name: &syn::Ident, ty: &Ty) -> bool {
        name.to_string().starts_with(char::is_uppercase)
            || ty.variants().iter().any(|variant| variant.name == *name)
            || matches!(ty.kind(), Some(Kind::Labels(_)))
    }

    /// The pattern of a struct or of a variant.
    fn case(&mut self, path: &Path, subject: &Typed, pattern: &Pat) -> Result<Matcher> {
        let made = (self.constructor(path, Some(&subject.ty))?)
            .filter(|made| made.ty.unify(&subject.ty).is_some())
            .ok_or_else(|| {
                Error::new_spanned(path, format!("`{}` has no such variant", subject.ty))
            })?;
        let (Constructor { tag, record, ty }, span) = (&made, pattern.span());
        let parts = match pattern {
            Pat::TupleStruct(it) if record.names.is_empty() => {
                spread(&it.elems, record.types.len())
            }
            Pat::Struct(it) => {
                let mut parts = vec![None; record.types.len()];
                for field in &it.fields {
                    if parts[record.position(&field.member)?]
                        .replace(&*field.pat)
                        .is_some()
                    {
                        return Err(Error::new_spanned(
                            &field.member,
                            "this field is matched twice",
                        ));
                    }
                }
                (it.rest.is_some() || parts.iter().all(Option::is_some)).then_some(parts)
            }
            Pat::TupleStruct(_) => None,
            _ => record.types.is_empty().then(Vec::new),
        };
        let (b, parts) = (builder(), parts.ok_or_else(|| made.misused(pattern))?);
        let (test, whole) = match *tag {
            None => (Typed::int(true, Ty::Bool), subject.clone()),
            Some(tag) if ty.is_plain_enum() => {
                let operands = [subject.clone(), Typed::int(tag, Ty::Int)];
                (apply(span, "Eq", &operands, Ty::Bool), subject.clone())
            }
            Some(tag) => (
                Typed::new(
                    quote!(#b.is_variant(&#subject, #tag)),
                    Ty::Bool,
                    subject.level,
                ),
                subject.with(quote!(#subject.payload(#tag))),
            ),
        };
        let fields = |scope: &mut Scope| {
            scope.fields(
                span,
                (tag.unwrap_or(0), test),
                &whole,
                &record.types,
                &parts,
            )
        };
        if tag.is_some() {
            self.tying(Tie::Payload, fields)
        } else {
            fields(self)
        }
    }

    /// Matches the fields of `whole`, given the position of its variant and the test for that.
    fn fields(
        &mut self,
        span: Span,
        (tag, mut test): (usize, Typed),
        whole: &Typed,
        types: &[Ty],
        parts: &[Option<&Pat>],
    ) -> Result<Matcher> {
        let (mut bindings, mut covers) = (TokenStream::new(), vec![Cover::All; types.len()]);
        for (index, (part, ty)) in parts.iter().zip(types).enumerate() {
            let Some(part) = part else { continue };
            let field = Typed::new(quote!(#whole.field(#index)), ty.clone(), whole.level);
            let matcher = self.pattern(part, &field)?;
            test = and(span, test, matcher.test);
            bindings.extend(matcher.bindings);
            covers[index] = matcher.cover;
        }
        Ok(Matcher {
            test,
            bindings,
            cover: Cover::Case(tag, covers),
        })
    }

    /// Evaluates `value` once, and matches it.
    pub fn destructure(&mut self, pattern: &Pat, value: &Typed) -> Result<Matcher> {
        let held = self.fresh();
        let Matcher {
            test,
            bindings,
            cover,
        } = self.pattern(pattern, &value.with(quote!(#held.clone())))?;
        let test = Typed {
            level: test.level.max(value.level),
            ..test
        };
        Ok(Matcher {
            test,
            bindings: quote!(let #held = #value; #bindings),
            cover,
        })
    }

    /// The condition of an `if` or a `when`, in which `let` may bind names between `&&`s.
    pub fn condition(&mut self, expr: &Expr) -> Result<Matcher> {
        fn binds(expr: &Expr) -> bool {
            match expr {
                Expr::Binary(it) if matches!(it.op, BinOp::And(_)) => {
                    binds(&it.left) || binds(&it.right)
                }
                other => matches!(other, Expr::Let(_)),
            }
        }
        match expr {
            Expr::Let(binding) => {
                let value = self.any_value(&binding.expr, None)?;
                self.destructure(&binding.pat, &value)
            }
            Expr::Binary(chain) if binds(expr) => {
                let (Matcher { test, bindings, .. }, span) =
                    (self.condition(&chain.left)?, expr.span());
                let so_far = self.fresh();
                let passed = test.with(quote!(#so_far.clone()));
                let rest = match &*chain.right {
                    Expr::Let(binding) => {
                        let value = self.any_value(&binding.expr, None)?;
                        let never = value.with(quote!(__fsv::Term::Never));
                        self.destructure(&binding.pat, &branch(span, passed.clone(), value, never))?
                    }
                    plain => self.condition(plain)?,
                };
                let later = rest.bindings;
                let bindings = quote!(#bindings let #so_far = #test; #later);
                Ok(Matcher {
                    test: and(span, passed, rest.test),
                    bindings,
                    cover: Cover::NOTHING,
                })
            }
            _ => Ok(Matcher::new(self.value(expr, &Ty::Bool)?, Cover::NOTHING)),
        }
    }
}
