//! Designs with no bounds.

mod channels;
mod clocks;
mod counters;
mod integers;
mod recursion;
mod reference;
mod refusals;

use fsv::design::{Design, Engine, Outcome};

use crate::{holds, outcome};

fn checked(design: &Design, property: &str) -> Outcome {
    outcome(design, Engine::Auto, property)
}

/// Whether the explicit engine finds that a finite design fails a property.
fn fails(finite: &Design, property: &str) -> bool {
    !holds(&outcome(finite, Engine::Explicit, property))
}

/// The lines of a failure's report, with each run of spaces as one.
fn report(design: &Design, property: &str) -> String {
    let text = checked(design, property).explanation().expect("it fails");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A design whose constants come from a seed: `dice(k, n)` is its `k`th number below `n`.
macro_rules! seeded {
    ($name:ident($seed:ident $(, $parameter:ident: $ty:ty)*) { $($items:tt)* }) => {
        fsv::design! {
            design $name($seed: u64 $(, $parameter: $ty)*) {
                def dice(k, n) = {
                    let x = ($seed * 48271 + k * 690_621 + 11) % 1_000_000_007;
                    let y = (x * x + k) % 1_000_000_007;
                    y * y % 1_000_000_007 / 7 % n
                };
                $($items)*
            }
        }
    };
}
use seeded;
