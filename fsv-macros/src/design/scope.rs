//! Names in scope, and what each context of a design allows.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use proc_macro2::Span;
use quote::quote;
use syn::{Error, Expr, Ident, Result};

use super::ty::Ty;
use super::typed::{Level, Typed};

/// The built-in functions.
pub const FUNCTIONS: &str = "next always eventually until weak_until release X G F U W R \
    EX EF EG EU AX AF AG AU all any count sum min max collect subsets implies choose either enabled";

/// A variable or a part of one.
#[derive(Clone)]
pub struct Place {
    pub typed: Typed,
    /// The variable, then the fields and the indexes that lead to the part, as code.
    pub path: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    Write,
    /// A change with this name, of which any number give the same result in any order.
    Accumulate(&'static str),
}

pub struct Access {
    pub path: Vec<String>,
    pub kind: Use,
    pub span: Span,
}

/// Expanded at each use, among the names of the design or the process that it was written in.
pub struct Def {
    pub parameters: Vec<Ident>,
    pub body: Expr,
    pub position: Position,
}

/// A procedure, as its callers and its own steps see it.
pub struct Callee {
    pub name: Ident,
    /// The name of its number in generated code.
    pub number: Ident,
    /// How many of its own variables are parameters.
    pub parameters: usize,
    pub result: Ty,
    pub pc: Typed,
    pub own: Vec<(Ident, Place)>,
}

/// Any number of anonymous processes.
#[derive(Clone)]
pub struct Population {
    /// Its name in generated code.
    pub local: Ident,
    /// The type of a local state.
    pub state: Ty,
    pub own: Vec<(Ident, Place)>,
    /// Whether the process that acts is left out.
    pub others: bool,
}

/// An action as `enabled` refers to it.
pub struct Signature {
    pub process: Ident,
    pub index: Option<Ty>,
    pub name: Ident,
    pub arguments: Vec<Ty>,
}

/// Why a name for a value of one state would mislead where another state is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Tie {
    /// It is an argument of a `def`, which `next(..)` in a property of steps would not move on.
    Argument,
    /// It is a field of a variant, which a later state may not have.
    Payload,
}

#[derive(Clone)]
pub enum Binding {
    Value(Typed),
    Tied(Typed, Tie),
    /// A tied name, where another state is read.
    Stale(Tie),
    Place(Place),
    /// A type, and the name of its `Shape` in generated code.
    Type(Ty, Ident),
    Def(Rc<Def>),
    /// A process, whether it is a family, and its own variables.
    Process(bool, Vec<(Ident, Place)>),
    Population(Rc<Population>),
    Procedure(Rc<Callee>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    /// Reads the state and no more.
    Predicate,
    Action,
    Next,
    /// Reads the states before and after a step.
    Step,
    Ltl,
    Ctl,
    /// Within `A(..)` or `E(..)`, where both logics may be used.
    Path,
}

/// The number of an item in the design, and of an item in that process. Both count from 1.
pub type Position = (usize, usize);

#[derive(Clone)]
pub struct Scope {
    names: Vec<(Ident, Binding, Position)>,
    /// How many of the names are the design's, and how many are the design's or the process's.
    shared: [usize; 2],
    /// The item being checked.
    pub position: Position,
    pub context: Context,
    /// The `def`s that are being expanded.
    expanding: Vec<Position>,
    /// All actions, once they are known.
    pub actions: Option<Rc<Vec<Signature>>>,
    /// The names that the design's items declare, sooner or later.
    pub declared: Rc<[Ident]>,
    /// The names of all procedures.
    pub procedures: Rc<[Ident]>,
    /// Every use of a variable so far.
    pub accesses: Rc<RefCell<Vec<Access>>>,
    counter: Rc<Cell<usize>>,
}

pub fn declared_twice(name: &Ident) -> Error {
    Error::new(name.span(), format!("`{name}` is declared twice"))
}

/// Checks that no name comes twice.
pub fn distinct<'a>(names: impl IntoIterator<Item = &'a Ident>) -> Result<()> {
    let mut seen = std::collections::BTreeSet::new();
    names
        .into_iter()
        .find(|&name| !seen.insert(name))
        .map_or(Ok(()), |it| Err(declared_twice(it)))
}

impl Scope {
    pub fn new() -> Scope {
        Scope {
            names: Vec::new(),
            shared: [0; 2],
            position: (0, 0),
            context: Context::Predicate,
            expanding: Vec::new(),
            actions: None,
            declared: Rc::default(),
            procedures: Rc::default(),
            accesses: Rc::default(),
            counter: Rc::default(),
        }
    }

    pub fn within(&self, context: Context) -> Scope {
        Scope {
            context,
            ..self.clone()
        }
    }

    pub fn at(&self, position: Position) -> Scope {
        Scope {
            position,
            ..self.clone()
        }
    }

    /// Whether statements may change the state here.
    pub fn is_body(&self) -> bool {
        matches!(self.context, Context::Action | Context::Next)
    }

    /// The scope of the body of a `def` that is used here.
    pub fn home(&self, name: &Ident, def: &Def) -> Result<Scope> {
        if self.expanding.contains(&def.position) {
            return Err(Error::new(
                name.span(),
                format!("`{name}` is defined in terms of itself"),
            ));
        }
        let (mut home, visible) = (
            self.at(def.position),
            self.shared[usize::from(def.position.1 > 0)],
        );
        home.names.truncate(visible);
        home.shared[1] = visible;
        home.expanding.push(def.position);
        Ok(home)
    }

    /// A name for generated code that nothing else has.
    pub fn fresh(&self) -> Ident {
        Ident::new(
            &format!("_v{}", self.counter.replace(self.counter.get() + 1)),
            Span::mixed_site(),
        )
    }

    /// The declared types, each with whether it is declared before the item being checked.
    pub fn types(&self) -> impl Iterator<Item = (&Ident, &Ty, bool)> {
        self.names
            .iter()
            .filter_map(|(name, binding, position)| match binding {
                Binding::Type(ty, _) => Some((name, ty, *position < self.position)),
                _ => None,
            })
    }

    /// A name may be used before its declaration, unless it already has another meaning there.
    pub fn get(&self, name: &Ident) -> Option<&Binding> {
        let is_taken = || {
            let has_it = |ty: &Ty| ty.variants().iter().any(|variant| variant.name == *name);
            FUNCTIONS
                .split_whitespace()
                .any(|function| name == function)
                || self.types().any(|(_, ty, earlier)| earlier && has_it(ty))
        };
        let mut found = self.names.iter().rev().filter(|entry| entry.0 == *name);
        found
            .find(|entry| entry.2 < self.position || !is_taken())
            .map(|entry| &entry.1)
    }

    /// Declares an item of the design, or of a process, whose name must be new there.
    pub fn declare(&mut self, name: &Ident, binding: Binding) -> Result<()> {
        let in_process = self.position.1 > 0;
        let is_rival = |&(at, entry): &(usize, &(Ident, Binding, Position))| {
            entry.0 == *name && (!in_process || at >= self.shared[0] || entry.2 < self.position)
        };
        if let Some((_, rival)) = self.names.iter().enumerate().find(is_rival) {
            return Err(declared_twice(if rival.2 > self.position {
                &rival.0
            } else {
                name
            }));
        }
        self.names.push((name.clone(), binding, self.position));
        self.shared[usize::from(in_process)..].fill(self.names.len());
        Ok(())
    }

    /// Binds a value, which may shadow another. Returns its name in generated code.
    pub fn bind(&mut self, name: &Ident, ty: Ty, level: Level) -> Ident {
        let local = self.fresh();
        let value = Typed::new(quote!(#local.clone()), ty, level);
        self.shadow(name, Binding::Value(value));
        local
    }

    pub fn shadow(&mut self, name: &Ident, binding: Binding) {
        self.names.push((name.clone(), binding, (0, 0)));
    }

    /// Runs `bind`, and ties the names that it binds to the state at hand.
    pub fn tying<T>(&mut self, tie: Tie, bind: impl FnOnce(&mut Scope) -> T) -> T {
        let (start, result) = (self.names.len(), bind(self));
        for (_, binding, _) in &mut self.names[start..] {
            if let Binding::Value(
                value @ Typed {
                    level: Level::State,
                    ..
                },
            ) = binding
            {
                *binding = Binding::Tied(value.clone(), tie);
            }
        }
        result
    }

    /// The scope of an operand that is read in another state.
    pub fn elsewhen(&self, context: Context, tie: Tie) -> Scope {
        let mut scope = self.within(context);
        for (_, binding, _) in &mut scope.names {
            if matches!(binding, Binding::Tied(_, own) if *own == tie) {
                *binding = Binding::Stale(tie);
            }
        }
        scope
    }

    /// Records a use of a place, or of one key in it.
    pub fn note(&self, place: &Place, key: Option<&Typed>, kind: Use, span: Span) {
        let path = place
            .path
            .iter()
            .cloned()
            .chain(key.map(|key| key.code.to_string()))
            .collect();
        self.accesses.borrow_mut().push(Access { path, kind, span });
    }
}
