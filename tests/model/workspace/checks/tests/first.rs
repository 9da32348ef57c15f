//! Tests for the outer ones to pick from. `EDITED` stands for an edit that makes a token stale.

use checker::model::Builder;
use checks::{Mailbox, counter};

fn is_edited() -> bool {
    std::env::var_os("EDITED").is_some()
}

fn race() {
    let mailbox = Mailbox::default();
    checker::threads! { || mailbox.post(), || { mailbox.is_full(); } };
}

#[test]
fn passing_model() {
    checker::model(race);
}

#[test]
fn passing_design() {
    counter(2).check();
}

#[test]
#[ignore = "it fails"]
fn failing_model() {
    checker::model(race);
    if !is_edited() {
        checker::model(|| assert!(checker::choose(0..2) == 0));
    }
}

#[test]
#[ignore = "it fails"]
fn failing_design() {
    counter(if is_edited() { 1 } else { 3 }).check();
}

#[test]
fn short_by_budget() {
    Builder::new().set("max_runs", 1).check(race);
}

#[test]
fn short_by_omission() {
    checker::model(|| {
        checker::stop_exploring();
        race();
    });
}

#[test]
fn short_by_request() {
    Builder::new().set("random", 1).check(race);
}
