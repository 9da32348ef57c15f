//! Generated code with its type.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Error, Ident, Result};

use super::ty::Ty;

/// The name of the builder in generated code.
pub fn builder() -> Ident {
    Ident::new("builder", Span::mixed_site())
}

/// Code for the source location of `span`.
pub fn site(span: Span) -> TokenStream {
    quote_spanned!(span=> ::core::panic::Location::caller())
}

/// How much it takes to know a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Constant,
    State,
    Temporal,
}

/// Code that builds a `Term`, or for a place a `Place`.
#[derive(Clone)]
pub struct Typed {
    pub code: TokenStream,
    pub ty: Ty,
    pub level: Level,
}

impl Typed {
    pub fn new(code: TokenStream, ty: Ty, level: Level) -> Typed {
        Typed { code, ty, level }
    }

    pub fn int(value: impl ToTokens, ty: Ty) -> Typed {
        let b = builder();
        Typed::new(quote!(#b.int(#value)), ty, Level::Constant)
    }

    pub fn unit() -> Typed {
        Typed::new(quote!(__fsv::Term::UNIT), Ty::UNIT, Level::Constant)
    }

    pub fn expect(self, ty: &Ty, at: impl ToTokens) -> Result<Typed> {
        match self.ty.unify(ty) {
            Some(ty) => Ok(Typed { ty, ..self }),
            None => Err(Error::new_spanned(
                at,
                format!("expected `{ty}`, found `{}`", self.ty),
            )),
        }
    }

    /// The same type and level, from other code.
    pub fn with(&self, code: TokenStream) -> Typed {
        Typed::new(code, self.ty.clone(), self.level)
    }

    pub fn at_most(self, level: Level, at: impl ToTokens) -> Result<Typed> {
        match level {
            _ if self.level <= level => Ok(self),
            Level::Constant => Err(Error::new_spanned(
                at,
                "this must be a constant, but it depends on the state",
            )),
            _ => Err(Error::new_spanned(
                at,
                "a temporal formula cannot stand here",
            )),
        }
    }
}

impl ToTokens for Typed {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.code.to_tokens(tokens);
    }
}

/// The result of `code`, which is made from these operands.
pub fn from<'a>(operands: impl IntoIterator<Item = &'a Typed>, code: TokenStream, ty: Ty) -> Typed {
    let level = operands.into_iter().map(|operand| operand.level).max();
    Typed::new(code, ty, level.unwrap_or(Level::Constant))
}

/// A tuple, an array or a struct.
pub fn list(items: &[Typed], ty: Ty) -> Typed {
    from(
        items,
        quote!(__fsv::Term::List(0, __fsv::vec![#(#items),*])),
        ty,
    )
}

/// An operation of the builder on one or two operands.
pub fn apply(span: Span, op: &str, operands: &[Typed], ty: Ty) -> Typed {
    let (b, site, op) = (builder(), site(span), quote::format_ident!("{op}"));
    let method = if operands.len() == 1 {
        quote!(unary)
    } else {
        quote!(binary)
    };
    from(
        operands,
        quote!(#b.#method(#site, __fsv::Op::#op, #(#operands),*)),
        ty,
    )
}

pub fn branch(span: Span, condition: Typed, then: Typed, otherwise: Typed) -> Typed {
    let (b, site) = (builder(), site(span));
    let ty = then
        .ty
        .unify(&otherwise.ty)
        .unwrap_or_else(|| then.ty.clone());
    let code = quote!(#b.branch(#site, #condition, &|| #then, &|| #otherwise));
    from([&condition, &then, &otherwise], code, ty)
}

/// `left && right`, in which `right` has no faults unless `left` holds.
pub fn and(span: Span, left: Typed, right: Typed) -> Typed {
    branch(span, left, right, Typed::int(false, Ty::Bool))
}
