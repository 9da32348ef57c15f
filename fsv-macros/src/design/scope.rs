//! Types, names in scope, and what each context of a design allows.

use std::fmt;
use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Error, Expr, Ident, Result};

#[derive(PartialEq)]
pub struct Enum {
    pub name: Ident,
    pub variants: Vec<Ident>,
}

#[derive(Clone, PartialEq)]
pub enum Ty {
    Bool,
    Int,
    Enum(Rc<Enum>),
    Array(Box<Ty>),
    Tuple(Vec<Ty>),
    Channel(Box<Ty>),
}

impl Ty {
    pub const UNIT: Ty = Ty::Tuple(Vec::new());

    pub fn has_channel(&self) -> bool {
        match self {
            Ty::Channel(_) => true,
            Ty::Array(item) => item.has_channel(),
            Ty::Tuple(fields) => fields.iter().any(Ty::has_channel),
            _ => false,
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ty::Bool => f.write_str("bool"),
            Ty::Int => f.write_str("integer"),
            Ty::Enum(definition) => write!(f, "{}", definition.name),
            Ty::Array(item) => write!(f, "[{item}; _]"),
            Ty::Tuple(fields) => write!(
                f,
                "({})",
                fields
                    .iter()
                    .map(Ty::to_string)
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
            Ty::Channel(message) => write!(f, "chan({message}, _)"),
        }
    }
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
        if self.ty == *ty {
            Ok(self)
        } else {
            Err(Error::new_spanned(
                at,
                format!("expected `{ty}`, found `{}`", self.ty),
            ))
        }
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

#[derive(Clone)]
pub enum Binding {
    Value(Typed),
    Place(Typed),
    Type(Rc<Enum>),
    /// Expanded at each use, in the scope that it was written in.
    Def(Rc<(Vec<Ident>, Expr, Scope)>),
    /// A process, whether it is a family, and its own variables.
    Process(bool, Vec<(Ident, Typed)>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    /// Reads the state and no more.
    Predicate,
    Action,
    Next,
    Ltl,
    Ctl,
}

#[derive(Clone)]
pub struct Scope {
    names: Vec<(Ident, Binding)>,
    pub context: Context,
    counter: Rc<std::cell::Cell<usize>>,
}

/// The name of the builder in generated code.
pub fn builder() -> Ident {
    Ident::new("builder", Span::mixed_site())
}

/// Code for the source location of `span`.
pub fn site(span: Span) -> TokenStream {
    quote_spanned!(span=> ::core::panic::Location::caller())
}

impl Scope {
    pub fn new() -> Scope {
        Scope {
            names: Vec::new(),
            context: Context::Predicate,
            counter: Rc::default(),
        }
    }

    pub fn within(&self, context: Context) -> Scope {
        Scope {
            context,
            ..self.clone()
        }
    }

    /// A name for generated code that nothing else has.
    pub fn fresh(&self) -> Ident {
        Ident::new(
            &format!("_v{}", self.counter.replace(self.counter.get() + 1)),
            Span::mixed_site(),
        )
    }

    pub fn get(&self, name: &Ident) -> Option<&Binding> {
        self.names
            .iter()
            .rev()
            .find(|entry| entry.0 == *name)
            .map(|entry| &entry.1)
    }

    /// Declares an item, whose name must be new.
    pub fn declare(&mut self, name: &Ident, binding: Binding) -> Result<()> {
        if self.get(name).is_some() {
            return Err(Error::new(
                name.span(),
                format!("`{name}` is declared twice"),
            ));
        }
        self.names.push((name.clone(), binding));
        Ok(())
    }

    /// Binds a value, which may shadow another. Returns its name in generated code.
    pub fn bind(&mut self, name: &Ident, ty: Ty, level: Level) -> Ident {
        let local = self.fresh();
        self.names.push((
            name.clone(),
            Binding::Value(Typed::new(quote!(#local.clone()), ty, level)),
        ));
        local
    }

    /// The variant that a path names. `expected` settles a bare name that several enums have.
    pub fn variant(
        &self,
        path: &syn::Path,
        expected: Option<&Ty>,
    ) -> Result<Option<(Rc<Enum>, usize)>> {
        let segments: Vec<&Ident> = path.segments.iter().map(|segment| &segment.ident).collect();
        let (owner, name) = match segments[..] {
            [name] => (None, name),
            [owner, name] => (Some(owner), name),
            _ => return Ok(None),
        };
        let mut candidates: Vec<_> = (self.names.iter())
            .filter_map(|entry| match &entry.1 {
                Binding::Type(definition)
                    if owner.is_none_or(|owner| *owner == definition.name) =>
                {
                    Some((
                        definition.clone(),
                        definition
                            .variants
                            .iter()
                            .position(|variant| variant == name)?,
                    ))
                }
                _ => None,
            })
            .collect();
        if let Some(wanted) = candidates
            .iter()
            .position(|found| Some(&Ty::Enum(found.0.clone())) == expected)
        {
            return Ok(Some(candidates.swap_remove(wanted)));
        }
        if let [(first, _), _, ..] = &candidates[..] {
            return Err(Error::new(
                name.span(),
                format!(
                    "several enums have `{name}`; name one, as in `{}::{name}`",
                    first.name
                ),
            ));
        }
        Ok(candidates.pop())
    }
}
