//! The contents that one lossy channel can have, as a *product*: a simple regular expression
//! without alternatives (Abdulla, Bouajjani and Jonsson, CAV 1998). It has every part of each of
//! its words too, since any message can be lost.

use std::rc::Rc;

use super::rules::Use;

#[derive(Clone, PartialEq)]
enum Factor {
    /// This message, or none.
    Once(u32),
    /// Any number of these messages, which are sorted, in any order.
    Any(Rc<[u32]>),
}

impl Factor {
    fn messages(&self) -> &[u32] {
        match self {
            Factor::Once(message) => std::slice::from_ref(message),
            Factor::Any(messages) => messages,
        }
    }

    /// Whether it has room for `other` and is none the smaller for it.
    fn absorbs(&self, other: &Factor) -> bool {
        matches!(self, Factor::Any(own) if other.messages().iter().all(|it| own.binary_search(it).is_ok()))
    }
}

/// No factor absorbs its neighbour.
#[derive(Clone, Default)]
pub struct Product(Vec<Factor>);

/// What is left of `factors` after the first one that has room for `wanted`.
fn after<'a>(factors: &'a [Factor], wanted: &Factor) -> Option<&'a [Factor]> {
    let at = factors.iter().position(|factor| factor == wanted || factor.absorbs(wanted))?;
    Some(&factors[at + usize::from(matches!(factors[at], Factor::Once(_)))..])
}

impl Product {
    pub fn bytes(&self) -> usize {
        size_of::<Product>() + size_of_val(&self.0[..])
    }

    fn push(&mut self, factor: Factor) {
        while self.0.pop_if(|last| factor.absorbs(last)).is_some() {}
        if !self.0.last().is_some_and(|last| last.absorbs(&factor)) {
            self.0.push(factor);
        }
    }

    /// Appends any number of these messages.
    pub fn repeat(&mut self, mut messages: Vec<u32>) {
        messages.sort_unstable();
        messages.dedup();
        if !messages.is_empty() {
            self.push(Factor::Any(messages.into()));
        }
    }

    pub fn includes(&self, other: &Product) -> bool {
        other.0.iter().try_fold(&self.0[..], after).is_some()
    }

    /// Whether it starts with any number of each of these messages.
    pub fn supplies(&self, messages: &[u32]) -> bool {
        messages.iter().all(|&message| {
            self.0.first().is_some_and(|first| first.absorbs(&Factor::Once(message)))
        })
    }

    /// What it becomes by a use, if that is possible.
    pub fn used(&self, own: &Use) -> Option<Product> {
        let rest = own
            .seen
            .iter()
            .try_fold(&self.0[..], |rest, &message| after(rest, &Factor::Once(message)))?;
        let [kept, sent] = own.left().map(|word| word.iter().map(|&message| Factor::Once(message)));
        let mut product = Product::default();
        kept.chain(rest.iter().filter(|_| !own.is_whole).cloned())
            .chain(sent)
            .for_each(|it| product.push(it));
        Some(product)
    }

    /// As a regular expression, such as `(0|1)* 2?`.
    pub fn text(&self, name: impl Fn(u32) -> String) -> String {
        let factors = self.0.iter().map(|factor| match (factor, factor.messages()) {
            (Factor::Once(message), _) => format!("{}?", name(*message)),
            (_, [only]) => format!("{}*", name(*only)),
            (_, several) => {
                format!("({})*", several.iter().map(|&it| name(it)).collect::<Vec<_>>().join("|"))
            }
        });
        if self.0.is_empty() { "empty".to_owned() } else { factors.collect::<Vec<_>>().join(" ") }
    }
}
