//! Designs: state machines that are checked before, or beside, the code that implements them.
//!
//! [`design!`](crate::design!) turns each design into a function that returns a [`Design`].
//! With its feature `design`, `fsv` has this crate as `fsv::design` and the macro as `fsv::design!`.
//!
//! ```
//! use fsv_design::{Fairness, Verdict};
//!
//! fsv_design::design! {
//!     design turnstile(n: usize) {
//!         var inside: [bool; n];
//!         fair process guest(i in 0..n) {
//!             action enter when !any(k in 0..n, inside[k]) { inside[i] = true; }
//!             action leave when inside[i] { inside[i] = false; }
//!         }
//!         invariant alone: count(i in 0..n, inside[i]) <= 1;
//!         ltl served: always(eventually(inside[0]));
//!     }
//! }
//!
//! let report = turnstile(3).explore();
//! assert_eq!(report.property("alone").verdict, Verdict::Verified);
//! assert_eq!(report.property("served").verdict, Verdict::Failed);
//! turnstile(3).fairness(Fairness::Strong).check();
//! ```

mod arithmetic;
mod board;
mod calls;
mod check;
mod conform;
mod drawing;
mod drive;
mod explain;
mod explicit;
mod generate;
mod instances;
mod lang;
mod logic;
mod options;
mod query;
mod replay;
mod report;
mod state;
#[cfg(feature = "symbolic")]
mod symbolic;
mod trace;
mod unbounded;

pub use board::{Invariant, Size};
pub use check::{Design, Error};
pub use conform::{Conformance, Cover, Implementation, Mismatch, Reply};
pub use fsv_options::design::{Engine, Fairness, Proof, Search};
pub use fsv_options::{Kind, Verdict};
pub use lang::value::Value;
pub use report::{Outcome, Report};
pub use state::State;
pub use trace::{Step, Trace};

/// What the expansion of `design!` uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use super::check::{finish, refines};
    pub use super::lang::builder::Builder;
    pub use super::lang::model::{Claim, Fairness};
    pub use super::lang::populations::Visit;
    pub use super::lang::shape::{Collection, Shape};
    pub use super::lang::{Heading, Initial, Mapped, Op, Place, Term};
    pub use fsv_macros::expand_design;
    // The caller may have no `std`.
    pub use std::vec;
}

/// Declares designs, and tests that check them. The [front page](crate) has an example.
///
/// `design name(parameters) { items }` becomes a function, and `check name: call, option = value;`
/// a `#[test]`. The language is described in `docs/design-language.md`.
#[macro_export]
macro_rules! design {
    ($($items:tt)*) => {
        $crate::__private::expand_design! { $crate $($items)* }
    };
}
