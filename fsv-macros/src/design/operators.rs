//! Unary and binary operators, and compound assignments.

use proc_macro2::Span;
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::{BinOp, Error, ExprBinary, ExprUnary, Result, UnOp};

use super::clocks;
use super::scope::{Context, Scope, Use};
use super::ty::{Generic, Ty};
use super::typed::{Level, Typed, and, apply, branch, builder, from, site};

/// Each operator, with its operation on integers, on booleans and on sets, where it has one.
const OPERATORS: &[(&str, [&str; 3])] = &[
    ("<", ["Lt", "", ""]),
    ("<=", ["Le", "", ""]),
    (">", ["Gt", "", ""]),
    (">=", ["Ge", "", ""]),
    ("+", ["Add", "", ""]),
    ("-", ["Sub", "", "Gt"]),
    ("*", ["Mul", "", ""]),
    ("/", ["Div", "", ""]),
    ("%", ["Rem", "", ""]),
    ("<<", ["Shl", "", ""]),
    (">>", ["Shr", "", ""]),
    ("&", ["BitAnd", "And", "And"]),
    ("|", ["BitOr", "Or", "Or"]),
    ("^", ["BitXor", "Ne", "Ne"]),
];

/// An operation on the members of two sets.
pub fn combine(op: &str, left: &Typed, right: &Typed) -> Typed {
    let (b, op) = (builder(), format_ident!("{op}"));
    from(
        [left, right],
        quote!(#b.combine(__fsv::Op::#op, #left, #right)),
        right.ty.clone(),
    )
}

fn operate(span: Span, op: &str, left: Typed, right: Typed) -> Typed {
    let ty = match op {
        _ if left.ty.parts(Generic::Set).is_some() => return combine(op, &left, &right),
        "Lt" | "Le" | "Gt" | "Ge" => Ty::Bool,
        _ => left.ty.clone(),
    };
    apply(span, op, &[left, right], ty)
}

impl Scope {
    pub fn unary(&self, unary: &ExprUnary) -> Result<Typed> {
        let (op, operand) = match unary.op {
            UnOp::Neg(_) => ("Neg", self.value(&unary.expr, &Ty::Int)?),
            UnOp::Not(_) => match self.expr(&unary.expr, Some(&Ty::Bool))? {
                number @ Typed { ty: Ty::Int, .. } => ("Complement", number),
                other => ("Not", other.expect(&Ty::Bool, &unary.expr)?),
            },
            _ => return Err(Error::new_spanned(unary.op, "designs have no references")),
        };
        let ty = operand.ty.clone();
        Ok(apply(unary.span(), op, &[operand], ty))
    }

    /// `==` or `!=`. Either side may tell which enum the other's bare variant belongs to.
    fn equality(&self, binary: &ExprBinary, op: &str) -> Result<Typed> {
        let ExprBinary { left, right, .. } = binary;
        let first = self.any_value(left, None).or_else(|error| {
            let other = self.expr(right, None).map_err(|_| error)?;
            self.any_value(left, Some(&other.ty))
        })?;
        let second = self.any_value(right, Some(&first.ty))?;
        if first.ty.has_clock() || second.ty.has_clock() {
            return clocks::compare(binary, [first, second]);
        }
        let second = second.expect(&first.ty, right)?;
        Ok(apply(binary.op.span(), op, &[first, second], Ty::Bool))
    }

    pub fn binary(&self, binary: &ExprBinary, hint: Option<&Ty>) -> Result<Typed> {
        let (
            ExprBinary {
                left, right, op, ..
            },
            span,
        ) = (binary, binary.op.span());
        let sides = || {
            Ok::<_, Error>((
                self.formula(left, &Ty::Bool)?,
                self.formula(right, &Ty::Bool)?,
            ))
        };
        match op {
            BinOp::And(_) => return sides().map(|(left, right)| and(span, left, right)),
            BinOp::Or(_) => {
                return sides().map(|(a, b)| branch(span, a, Typed::int(true, Ty::Bool), b));
            }
            BinOp::Eq(_) => return self.equality(binary, "Eq"),
            BinOp::Ne(_) => return self.equality(binary, "Ne"),
            _ => {}
        }
        let written = op.to_token_stream().to_string();
        let find = |symbol: &str| OPERATORS.iter().find(|entry| entry.0 == symbol);
        let assigns = find(&written).is_none();
        let (_, names) = find(&written)
            .or_else(|| find(written.trim_end_matches('=')))
            .ok_or_else(|| Error::new_spanned(op, "designs do not have this operator"))?;
        let target = assigns.then(|| self.target(left)).transpose()?;
        let old = match &target {
            Some(place) => place.typed.clone(),
            None => self.any_value(left, hint)?,
        };
        if old.ty.has_clock() {
            return clocks::compare(binary, [old, self.any_value(right, None)?]);
        }
        let name = match &old.ty {
            Ty::Int | Ty::Unknown => names[0],
            Ty::Bool => names[1],
            Ty::Of(Generic::Set, _) => names[2],
            _ => "",
        };
        if name.is_empty() {
            let reason = match old.ty.is_symmetric() {
                true => "; its values are interchangeable, so they can only be equal or not",
                false => "",
            };
            return Err(Error::new_spanned(
                left,
                format!("`{}` has no `{written}`{reason}", old.ty),
            ));
        }
        let value = self.any_value(right, Some(&old.ty))?;
        if value.ty.has_clock() {
            return clocks::compare(binary, [old, value]);
        }
        let value = value.expect(&old.ty, right)?;
        let Some(place) = target else {
            return Ok(operate(span, name, old, value));
        };
        // A sum may leave its range on the way, and in `next` the last assignment wins.
        let ordered = old.ty == Ty::Int || self.context == Context::Next;
        let kind = if ordered {
            Use::Write
        } else {
            Use::Accumulate(name)
        };
        self.note(&place, None, kind, left.span());
        // The place is built once, since its index may choose or receive.
        let (b, at, [held, operand]) = (builder(), site(left.span()), [self.fresh(), self.fresh()]);
        let new = operate(
            span,
            name,
            old.with(quote!(#b.read(&#held))),
            value.with(quote!(#operand)),
        );
        Ok(Typed::new(
            quote!({ let #operand = #value; let #held = &#old; #b.write(#at, #new, #held) }),
            Ty::UNIT,
            Level::State,
        ))
    }
}
