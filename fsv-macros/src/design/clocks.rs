//! What can be done with a clock: it is compared with an integer, or set to one.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, ExprBinary, Ident, Result};

use super::parse::Response;
use super::scope::Scope;
use super::ty::Ty;
use super::typed::{Level, Typed, apply, builder, site};

pub fn misused(at: impl quote::ToTokens) -> Error {
    Error::new_spanned(
        at,
        "a clock can only be compared with an integer, or be set to one",
    )
}

/// An operation on two operands, one of which holds a clock.
pub fn compare(binary: &ExprBinary, operands: [Typed; 2]) -> Result<Typed> {
    let op = match binary.op {
        BinOp::Eq(_) => "Eq",
        BinOp::Ne(_) => "Ne",
        BinOp::Lt(_) => "Lt",
        BinOp::Le(_) => "Le",
        BinOp::Gt(_) => "Gt",
        BinOp::Ge(_) => "Ge",
        _ => return Err(misused(binary)),
    };
    if !matches!(
        [&operands[0].ty, &operands[1].ty],
        [Ty::Clock, Ty::Int] | [Ty::Int, Ty::Clock]
    ) {
        return Err(misused(binary));
    }
    let (b, at) = (builder(), site(binary.op.span()));
    let operands = operands.map(|it| match it.ty {
        Ty::Int => it.with(quote!(#b.halves(#at, #it))),
        _ => it,
    });
    Ok(apply(binary.op.span(), op, &operands, Ty::Bool))
}

impl Scope {
    /// `clock = time`
    pub fn reset(&self, span: Span, clock: &Typed, time: &Expr) -> Result<Typed> {
        let value = self.any_value(time, None)?;
        if clock.ty != Ty::Clock || value.ty != Ty::Int {
            return Err(misused(time));
        }
        let (b, at) = (builder(), site(span));
        Ok(Typed::new(
            quote!(#b.reset(#at, #value, &#clock)),
            Ty::UNIT,
            Level::State,
        ))
    }

    pub fn stay(&self, keyword: &Ident, condition: &Expr) -> Result<TokenStream> {
        let (b, at, condition) = (
            builder(),
            site(keyword.span()),
            self.value(condition, &Ty::Bool)?,
        );
        Ok(quote!(#b.stay(#at, #condition);))
    }

    pub fn response(
        &self,
        Response {
            name,
            trigger,
            goal,
            within,
        }: &Response,
    ) -> Result<TokenStream> {
        let (b, at, label) = (builder(), site(name.span()), name.to_string());
        let (trigger, goal) = (
            self.value(trigger, &Ty::Bool)?,
            self.value(goal, &Ty::Bool)?,
        );
        let within = self.constant(within, &Ty::Int)?;
        Ok(quote!(#b.response(#at, #label, [#trigger, #goal, #within]);))
    }
}
