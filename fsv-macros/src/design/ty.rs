//! The types that the macro checks. Ranges and sizes are known only when a design is built.

use std::fmt;
use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Ident, Member, Result};

/// A struct, or a variant of an enum.
#[derive(Clone)]
pub struct Record {
    pub name: Ident,
    /// Empty if the fields have no names.
    pub names: Vec<Ident>,
    pub types: Vec<Ty>,
}

pub enum Kind {
    /// With `varies`, these are atoms of which an instance may have only some.
    Symmetric {
        varies: bool,
    },
    Struct(Record),
    Enum(Vec<Record>),
    /// The places that a `run` block can be at.
    Labels(Vec<Record>),
}

pub struct Definition {
    pub name: Ident,
    /// The name of its `Shape` in generated code, which no other type has.
    pub shape: Ident,
    pub kind: Kind,
}

impl PartialEq for Definition {
    fn eq(&self, other: &Definition) -> bool {
        self.shape == other.shape
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Generic {
    Tuple,
    /// Of the item and of the index.
    Array,
    Option,
    Set,
    Bag,
    Map,
    Channel,
    Network,
}

#[derive(Clone, PartialEq)]
pub enum Ty {
    Bool,
    Int,
    Clock,
    Named(Rc<Definition>),
    Of(Generic, Vec<Ty>),
    /// What `None` or an empty set holds. It fits every type.
    Unknown,
}

impl Record {
    pub fn unnamed(name: Ident, types: Vec<Ty>) -> Record {
        Record {
            name,
            names: Vec::new(),
            types,
        }
    }

    pub fn position(&self, member: &Member) -> Result<usize> {
        let found = match member {
            Member::Named(name) => self.names.iter().position(|own| own == name),
            Member::Unnamed(index) => Some(index.index as usize)
                .filter(|&index| self.names.is_empty() && index < self.types.len()),
        };
        found
            .ok_or_else(|| Error::new_spanned(member, format!("`{}` has no such field", self.name)))
    }
}

impl Ty {
    pub const UNIT: Ty = Ty::Of(Generic::Tuple, Vec::new());

    pub fn of(generic: Generic, parts: impl Into<Vec<Ty>>) -> Ty {
        Ty::Of(generic, parts.into())
    }

    pub fn set(member: Ty) -> Ty {
        Ty::of(Generic::Set, [member])
    }

    /// Its parts, if it is of this kind.
    pub fn parts(&self, kind: Generic) -> Option<&[Ty]> {
        match self {
            Ty::Of(own, parts) if *own == kind => Some(parts),
            _ => None,
        }
    }

    pub fn kind(&self) -> Option<&Kind> {
        if let Ty::Named(definition) = self {
            Some(&definition.kind)
        } else {
            None
        }
    }

    /// The type of its members or its keys, if it has some.
    pub fn member(&self) -> Option<&Ty> {
        use Generic::{Bag, Map, Network, Set};
        if let Ty::Of(Set | Bag | Map | Network, parts) = self {
            parts.first()
        } else {
            None
        }
    }

    pub fn variants(&self) -> Vec<Record> {
        let variant = |name, types| Record::unnamed(Ident::new(name, Span::call_site()), types);
        match (self.kind(), self.parts(Generic::Option)) {
            (Some(Kind::Enum(variants) | Kind::Labels(variants)), _) => variants.clone(),
            (_, Some(item)) => vec![variant("None", Vec::new()), variant("Some", item.to_vec())],
            _ => Vec::new(),
        }
    }

    /// Whether it is an enum without fields, whose values are plain numbers.
    pub fn is_plain_enum(&self) -> bool {
        let variants = self.variants();
        !variants.is_empty() && variants.iter().all(|variant| variant.types.is_empty())
    }

    pub fn is_symmetric(&self) -> bool {
        matches!(self.kind(), Some(Kind::Symmetric { .. }))
    }

    /// Whether the set of its values depends on the instance.
    pub fn varies(&self) -> bool {
        self.holds(&|ty| matches!(ty.kind(), Some(Kind::Symmetric { varies: true })))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Ty::Bool | Ty::Int) || self.is_plain_enum() || self.is_symmetric()
    }

    pub fn field(&self, member: &Member) -> Result<(usize, Ty)> {
        match (self.kind(), self.parts(Generic::Tuple), member) {
            (Some(Kind::Struct(record)), ..) => record
                .position(member)
                .map(|at| (at, record.types[at].clone())),
            (_, Some(fields), Member::Unnamed(at)) if (at.index as usize) < fields.len() => {
                Ok((at.index as usize, fields[at.index as usize].clone()))
            }
            _ => Err(Error::new_spanned(
                member,
                format!("`{self}` has no such field"),
            )),
        }
    }

    /// Whether it or any type within it passes the test.
    pub fn holds(&self, test: &impl Fn(&Ty) -> bool) -> bool {
        let any = |types: &[Ty]| types.iter().any(|ty| ty.holds(test));
        test(self)
            || match (self, self.kind()) {
                (Ty::Of(_, parts), _) => any(parts),
                (_, Some(Kind::Struct(record))) => any(&record.types),
                (_, Some(Kind::Enum(variants))) => variants.iter().any(|it| any(&it.types)),
                _ => false,
            }
    }

    /// Whether it holds a channel or a network, which only `send` and `recv` change.
    pub fn has_carrier(&self) -> bool {
        self.holds(&|ty| matches!(ty, Ty::Of(Generic::Channel | Generic::Network, _)))
    }

    pub fn has_clock(&self) -> bool {
        self.holds(&|ty| *ty == Ty::Clock)
    }

    /// The symmetric type of which its default value would have to single out one value.
    pub fn lacks_default(&self) -> Option<&Ty> {
        let parts = match (self, self.kind()) {
            (_, Some(Kind::Symmetric { .. })) => return Some(self),
            (Ty::Of(Generic::Tuple, fields), _) => &fields[..],
            (Ty::Of(Generic::Array, parts), _) => &parts[..1],
            (_, Some(Kind::Struct(record))) => &record.types,
            (_, Some(Kind::Enum(variants))) => &variants[0].types,
            _ => &[],
        };
        parts.iter().find_map(Ty::lacks_default)
    }

    /// The type that values of both types have.
    pub fn unify(&self, other: &Ty) -> Option<Ty> {
        match (self, other) {
            (Ty::Unknown, known) | (known, Ty::Unknown) => Some(known.clone()),
            (Ty::Of(kind, a), Ty::Of(other, b)) if kind == other && a.len() == b.len() => {
                let parts = a.iter().zip(b).map(|(a, b)| a.unify(b));
                Some(Ty::Of(*kind, parts.collect::<Option<_>>()?))
            }
            _ => (self == other).then(|| self.clone()),
        }
    }

    /// Code for a `Shape` that names the parts of its values, and has no meaningful sizes.
    pub fn outline(&self) -> TokenStream {
        let (generic, parts) = match self {
            Ty::Bool => return quote!(__fsv::Shape::BOOL),
            Ty::Clock => return quote!(__fsv::Shape::CLOCK),
            Ty::Int | Ty::Unknown => return quote!(__fsv::Shape::counter(0)),
            Ty::Named(definition) => {
                let shape = &definition.shape;
                return quote!(#shape.clone());
            }
            Ty::Of(generic, parts) => (generic, parts.iter().map(Ty::outline).collect::<Vec<_>>()),
        };
        let table = |kind, cell| {
            let key = &parts[0];
            quote!(__fsv::Shape::outline(__fsv::Collection::#kind, #key, #cell))
        };
        match generic {
            Generic::Tuple => quote!(__fsv::Shape::record("", &[], __fsv::vec![#(#parts),*])),
            Generic::Array => quote!(__fsv::Shape::array_outline(#(#parts),*)),
            Generic::Option => quote!(__fsv::Shape::option(#(#parts)*)),
            Generic::Set => table(quote!(Set), Ty::Bool.outline()),
            Generic::Map => {
                let value = &parts[1];
                table(quote!(Map), quote!(__fsv::Shape::option(#value)))
            }
            Generic::Bag | Generic::Network | Generic::Channel => {
                table(quote!(Bag), Ty::Int.outline())
            }
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (generic, parts) = match self {
            Ty::Bool => return f.write_str("bool"),
            Ty::Int => return f.write_str("integer"),
            Ty::Clock => return f.write_str("clock"),
            Ty::Unknown => return f.write_str("_"),
            Ty::Named(definition) => return write!(f, "{}", definition.name),
            Ty::Of(generic, parts) => (generic, parts),
        };
        let all = parts
            .iter()
            .map(Ty::to_string)
            .collect::<Vec<_>>()
            .join(", ");
        match generic {
            Generic::Tuple => write!(f, "({all})"),
            Generic::Array if parts[1] == Ty::Int => write!(f, "[{}; _]", parts[0]),
            Generic::Array => write!(f, "[{}; {}]", parts[0], parts[1]),
            Generic::Option => write!(f, "Option<{all}>"),
            Generic::Set => write!(f, "Set<{all}>"),
            Generic::Bag => write!(f, "Bag<{all}, _>"),
            Generic::Map => write!(f, "Map<{all}>"),
            Generic::Channel => write!(f, "chan({all}, _)"),
            Generic::Network => write!(f, "network({all}, _)"),
        }
    }
}
