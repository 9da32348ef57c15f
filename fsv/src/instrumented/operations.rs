//! The atomic operations that std's own code makes, as in `Arc`. The compiler turns those into calls.

use crate::graph::Kind;
use crate::runtime::{Apply, Effect, Format, Operation, Role, Style};

/// An update's second operand has a bit for each of the word's, unless it is a compare-exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "these are std's methods")]
pub enum Action {
    Load,
    Store,
    Swap,
    Add,
    Sub,
    And,
    Or,
    Xor,
    Nand,
    CompareExchange,
}

impl Action {
    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Load => Kind::Load,
            Self::Store => Kind::Store,
            _ => Kind::Update,
        }
    }

    pub(super) fn operation(self) -> &'static Operation {
        use Effect::{Read, Write};
        const fn named(name: &'static str) -> Operation {
            // Nobody can change their orderings, so they are none of advice's or an audit's business.
            Operation::new("Arc", name, Role::Primitive).formatted(Format::Unsigned)
        }
        const fn update(name: &'static str, apply: Apply) -> Operation {
            named(name).updating(Style::Plain, apply)
        }
        const fn count(name: &'static str, apply: Apply) -> Operation {
            Operation::new("Arc", name, Role::Internal).updating(Style::Plain, apply)
        }
        match self {
            Self::Load => &const { named("load") },
            Self::Store => &const { named("store") },
            Self::Swap => &const { update("swap", |_, new, _| Write(new)) },
            Self::Add => {
                &const { count("clone", |old, it, mask| Write(old.wrapping_add(it) & mask)) }
            }
            Self::Sub => {
                &const { count("drop", |old, it, mask| Write(old.wrapping_sub(it) & mask)) }
            }
            Self::And => &const { update("fetch_and", |old, it, _| Write(old & it)) },
            Self::Or => &const { update("fetch_or", |old, it, _| Write(old | it)) },
            Self::Xor => &const { update("fetch_xor", |old, it, _| Write(old ^ it)) },
            Self::Nand => {
                &const { update("fetch_nand", |old, it, mask| Write(!(old & it) & mask)) }
            }
            Self::CompareExchange => {
                &const {
                    update(
                        "compare_exchange",
                        |old, expected, new| if old == expected { Write(new) } else { Read },
                    )
                }
            }
        }
    }
}
