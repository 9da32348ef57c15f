//! Tests of `fsv::design!` and its engines.

mod agreement;
mod branching;
#[path = "../../examples/designs/catalogue.rs"]
mod catalogue;
mod data;
mod fairness;
mod generation;
mod infinite;
mod language;
#[path = "../../examples/designs/models.rs"]
mod models;
mod naive;
mod process;
#[path = "../../examples/designs/protocols.rs"]
mod protocols;
mod published;
mod random;
mod reference;
mod refinement;
mod refusals;
#[path = "../../examples/designs/relational.rs"]
mod relational;
mod relations;
mod reports;
mod sequences;
mod symmetry;
#[path = "../../examples/designs/unbounded.rs"]
mod unbounded;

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

/// Asserts that every complete engine proves every property.
fn proved(design: Design) {
    for &engine in COMPLETE {
        let report = design.clone().engine(engine).explore();
        assert!(
            report.verdict == Verdict::Verified && report.warnings.is_empty(),
            "{report}"
        );
    }
}

/// The number of states, on which the complete engines must agree.
fn states(design: &Design) -> u64 {
    let count = |&engine: &Engine| design.clone().engine(engine).count().unwrap().states;
    let counts: Vec<String> = COMPLETE.iter().map(count).collect();
    assert!(counts.iter().all(|count| *count == counts[0]), "{counts:?}");
    counts[0].parse().unwrap()
}

/// The report of a property that must fail.
fn failure(design: &Design, property: &str) -> String {
    outcome(design, Engine::Explicit, property)
        .explanation()
        .expect("it fails")
}

#[test]
fn mistakes_are_compile_errors_on_their_tokens() {
    trybuild::TestCases::new().compile_fail("tests/designs/mistakes/*.rs");
}
