//! Tests of `fsv::design!` and its engines.

mod agreement;
mod fairness;
mod generation;
mod language;
#[path = "../../examples/designs/models.rs"]
mod models;
mod naive;
mod process;
mod random;
mod reference;
mod reports;

use fsv::design::{Design, Engine, Outcome, Verdict};

/// The engines that decide every kind of property.
const COMPLETE: &[Engine] = if cfg!(feature = "symbolic") {
    &[Engine::Explicit, Engine::Bdd]
} else {
    &[Engine::Explicit]
};
const ALL: &[Engine] = if cfg!(feature = "symbolic") {
    &[Engine::Explicit, Engine::Bdd, Engine::Sat]
} else {
    &[Engine::Explicit]
};

fn outcome(design: &Design, engine: Engine, property: &str) -> Outcome {
    design
        .clone()
        .engine(engine)
        .property(property)
        .explore()
        .property(property)
        .clone()
}

/// Whether a property holds, which must be certain.
fn holds(outcome: &Outcome) -> bool {
    assert!(
        matches!(outcome.verdict, Verdict::Verified | Verdict::Failed),
        "{outcome:?}"
    );
    outcome.verdict == Verdict::Verified
}

fn steps(outcome: &Outcome) -> Option<usize> {
    outcome.trace.as_ref().map(|trace| trace.steps.len())
}

#[test]
fn mistakes_are_compile_errors_on_their_tokens() {
    trybuild::TestCases::new().compile_fail("tests/designs/mistakes/*.rs");
}
