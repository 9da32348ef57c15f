//! Traces for testing code, and graphs.

use std::collections::HashSet;

use fsv::design::{Cover, Implementation, Step, Value};

use crate::models::{filter, phil, settle, table};

#[test]
fn traces_cover_every_transition_or_action() {
    let mut edges = HashSet::new();
    for trace in filter(3, false).traces(Cover::Transitions).unwrap() {
        let mut before = &trace.initial;
        for step in &trace.steps {
            edges.insert((before.to_string(), step.process().to_owned()));
            before = &step.state;
        }
    }
    assert_eq!(edges.len(), 945);

    let traces = phil(5, false).traces(Cover::Actions).unwrap();
    let actions: HashSet<_> = traces
        .iter()
        .flat_map(|trace| &trace.steps)
        .map(|step| (step.action(), step.arguments()))
        .collect();
    assert_eq!(actions.len(), 20);
}

#[test]
fn a_goal_gives_its_witness_or_counterexample() {
    let steps = |name| {
        table(2, 1, false)
            .traces(Cover::Goal(name))
            .map(|traces| traces[0].steps.len())
    };
    assert_eq!((steps("finished"), steps("safe_read")), (Ok(11), Ok(12)));
    assert!(
        steps("one_writer")
            .unwrap_err()
            .to_string()
            .contains("no trace")
    );
    assert!(
        steps("missing")
            .unwrap_err()
            .to_string()
            .contains("no property `missing`")
    );
}

/// Follows `settle` until it is asked to `rest`, which it does with the given function.
struct Settler(i64, fn() -> i64);

impl Implementation for Settler {
    fn step(&mut self, step: &Step) {
        self.0 = match step.action() {
            "stay" => 0,
            "go" => 1,
            _ => self.1(),
        };
    }

    fn observe(&self) -> Vec<(&'static str, Value)> {
        vec![("s", self.0.into())]
    }
}

#[test]
fn conformance_reports_the_first_difference_or_panic() {
    assert_eq!(
        settle()
            .conform(Cover::Transitions, |_| Settler(0, || 2))
            .steps,
        4
    );
    let wrong = settle()
        .try_conform(Cover::Actions, |_| Settler(0, || 1))
        .unwrap_err();
    assert_eq!(wrong.trace.steps.last().unwrap().action(), "rest");
    assert!(
        wrong
            .to_string()
            .contains("`s` is 2 in the design, but 1 in the code"),
        "{wrong}"
    );
    let panicked = settle()
        .try_conform(Cover::Actions, |_| Settler(0, || panic!("tired")))
        .unwrap_err();
    assert!(
        panicked.to_string().contains("the code panicked: tired"),
        "{panicked}"
    );
    let from_the_start = settle()
        .try_conform(Cover::Actions, |_| Settler(1, || 2))
        .unwrap_err();
    assert!(from_the_start.trace.steps.is_empty());
}

#[test]
fn small_graphs_are_drawn_and_large_ones_refused() {
    let dot = settle().dot().unwrap();
    assert!(
        dot.contains(r#"s0 [label="s = 0\l", peripheries=2];"#)
            && dot.contains(r#"s0 -> s1 [label="only.go"];"#),
        "{dot}"
    );
    assert_eq!(dot.matches("->").count(), 4);
    assert!(
        phil(100, false)
            .dot()
            .unwrap_err()
            .to_string()
            .contains("too many to draw")
    );
}
