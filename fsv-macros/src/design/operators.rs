//! Binary operators and assignments.

use proc_macro2::Span;
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, ExprBinary, Result};

use super::scope::{Context, Level, Scope, Ty, Typed, builder, site};

/// An operation of the builder on one or two operands.
pub fn apply(span: Span, op: &str, operands: &[Typed], ty: Ty) -> Typed {
    let (b, site, op) = (builder(), site(span), format_ident!("{op}"));
    let method = if operands.len() == 1 {
        quote!(unary)
    } else {
        quote!(binary)
    };
    let level = operands
        .iter()
        .map(|operand| operand.level)
        .max()
        .unwrap_or(Level::Constant);
    Typed::new(
        quote!(#b.#method(#site, __fsv::Op::#op, #(#operands),*)),
        ty,
        level,
    )
}

impl Scope {
    /// The left side of an assignment.
    pub fn target(&self, expr: &Expr) -> Result<Typed> {
        if !matches!(self.context, Context::Action | Context::Next) {
            return Err(Error::new_spanned(
                expr,
                "only the body of an action or of `next` can assign; to compare, write `==`",
            ));
        }
        match self.place(expr)? {
            Some(place) if !place.ty.has_channel() => Ok(place),
            Some(_) => Err(Error::new_spanned(
                expr,
                "a channel changes only by `send` and `recv`",
            )),
            None => self.expr(expr, None).and(Err(Error::new_spanned(
                expr,
                "only a `var` can be assigned",
            ))),
        }
    }

    pub fn binary(&self, binary: &ExprBinary) -> Result<Typed> {
        let ExprBinary {
            left, right, op, ..
        } = binary;
        let span = op.span();
        let (name, operand, result, assigns) = match op {
            BinOp::And(_) | BinOp::Or(_) => {
                let (left, right) = (
                    self.formula(left, &Ty::Bool)?,
                    self.formula(right, &Ty::Bool)?,
                );
                return Ok(match op {
                    BinOp::And(_) => {
                        super::control::branch(span, left, right, Typed::int(false, Ty::Bool))
                    }
                    _ => super::control::branch(span, left, Typed::int(true, Ty::Bool), right),
                });
            }
            BinOp::Eq(_) | BinOp::Ne(_) => {
                let ty = self
                    .expr(left, None)
                    .or_else(|error| self.expr(right, None).map_err(|_| error))?
                    .ty;
                let operands = [self.value(left, &ty)?, self.value(right, &ty)?];
                return Ok(apply(
                    span,
                    if let BinOp::Eq(_) = op { "Eq" } else { "Ne" },
                    &operands,
                    Ty::Bool,
                ));
            }
            BinOp::Lt(_) => ("Lt", Ty::Int, Ty::Bool, false),
            BinOp::Le(_) => ("Le", Ty::Int, Ty::Bool, false),
            BinOp::Gt(_) => ("Gt", Ty::Int, Ty::Bool, false),
            BinOp::Ge(_) => ("Ge", Ty::Int, Ty::Bool, false),
            BinOp::Add(_) | BinOp::AddAssign(_) => {
                ("Add", Ty::Int, Ty::Int, matches!(op, BinOp::AddAssign(_)))
            }
            BinOp::Sub(_) | BinOp::SubAssign(_) => {
                ("Sub", Ty::Int, Ty::Int, matches!(op, BinOp::SubAssign(_)))
            }
            BinOp::Mul(_) | BinOp::MulAssign(_) => {
                ("Mul", Ty::Int, Ty::Int, matches!(op, BinOp::MulAssign(_)))
            }
            BinOp::Div(_) | BinOp::DivAssign(_) => {
                ("Div", Ty::Int, Ty::Int, matches!(op, BinOp::DivAssign(_)))
            }
            BinOp::Rem(_) | BinOp::RemAssign(_) => {
                ("Rem", Ty::Int, Ty::Int, matches!(op, BinOp::RemAssign(_)))
            }
            BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => (
                "And",
                Ty::Bool,
                Ty::Bool,
                matches!(op, BinOp::BitAndAssign(_)),
            ),
            BinOp::BitOr(_) | BinOp::BitOrAssign(_) => (
                "Or",
                Ty::Bool,
                Ty::Bool,
                matches!(op, BinOp::BitOrAssign(_)),
            ),
            BinOp::BitXor(_) | BinOp::BitXorAssign(_) => (
                "Ne",
                Ty::Bool,
                Ty::Bool,
                matches!(op, BinOp::BitXorAssign(_)),
            ),
            _ => return Err(Error::new_spanned(op, "designs do not have this operator")),
        };
        let (old, value) = (self.value(left, &operand)?, self.value(right, &operand)?);
        if !assigns {
            return Ok(apply(span, name, &[old, value], result));
        }
        // The place is built once, since its index may choose or receive.
        let (b, at, place, [held, operand]) = (
            builder(),
            site(left.span()),
            self.target(left)?,
            [self.fresh(), self.fresh()],
        );
        let operands = [
            Typed {
                code: quote!(#b.read(&#held)),
                ..old
            },
            Typed {
                code: quote!(#operand),
                ..value.clone()
            },
        ];
        let new = apply(span, name, &operands, result);
        Ok(Typed::new(
            quote!({ let #operand = #value; let #held = &#place; #b.write(#at, #new, #held) }),
            Ty::UNIT,
            Level::State,
        ))
    }
}
