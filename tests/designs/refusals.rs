//! Conformance of real Paxos code, which must also refuse what the design forbids.

use std::collections::{BTreeMap, BTreeSet};

use fsv::design::{Cover, Implementation, Reply, Step, Value};

use crate::protocols::paxos;

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    IgnoresPromise,
    IgnoresReports,
    PromisesWhileRefusing,
}

type Vote = (i64, i64);

struct Synod {
    flaw: Flaw,
    promised: [i64; 3],
    voted: [Option<Vote>; 3],
    /// For each ballot, what each acceptor has reported with its promise.
    reports: BTreeMap<i64, BTreeMap<usize, Option<Vote>>>,
    proposed: BTreeSet<i64>,
}

impl Synod {
    fn new(flaw: Flaw) -> Synod {
        Synod {
            flaw,
            promised: [-1; 3],
            voted: [None; 3],
            reports: BTreeMap::new(),
            proposed: BTreeSet::new(),
        }
    }

    fn promise(&mut self, acceptor: usize, ballot: i64) -> bool {
        let is_higher = ballot > self.promised[acceptor];
        if is_higher || self.flaw == Flaw::PromisesWhileRefusing {
            self.promised[acceptor] = ballot;
            self.reports
                .entry(ballot)
                .or_default()
                .insert(acceptor, self.voted[acceptor]);
        }
        is_higher
    }

    fn propose(&mut self, ballot: i64, value: i64) -> bool {
        let reports = self.reports.entry(ballot).or_default();
        let allows = |quorum: [usize; 2]| match quorum.map(|acceptor| reports.get(&acceptor)) {
            [Some(a), Some(b)] => {
                self.flaw == Flaw::IgnoresReports || a.max(b).is_none_or(|it| it.1 == value)
            }
            _ => false,
        };
        [[0, 1], [0, 2], [1, 2]].into_iter().any(allows) && self.proposed.insert(ballot)
    }

    fn vote(&mut self, acceptor: usize, vote: Vote) -> bool {
        let accepts = vote.0 >= self.promised[acceptor] || self.flaw == Flaw::IgnoresPromise;
        if accepts {
            self.promised[acceptor] = self.promised[acceptor].max(vote.0);
            self.voted[acceptor] = Some(vote);
        }
        accepts
    }

    fn handle(&mut self, step: &Step) -> bool {
        // A message's numbers are the position of its variant, and then its fields.
        match (step.action(), step.arguments()) {
            ("promise", &[acceptor, _, ballot]) => self.promise(acceptor as usize, ballot),
            ("propose", &[ballot, value]) => self.propose(ballot, value),
            ("vote", &[acceptor, _, ballot, value]) => {
                self.vote(acceptor as usize, (ballot, value))
            }
            _ => true,
        }
    }
}

impl Implementation for Synod {
    fn step(&mut self, step: &Step) {
        assert!(self.handle(step));
    }

    fn attempt(&mut self, step: &Step) -> Reply {
        if self.handle(step) {
            Reply::Taken
        } else {
            Reply::Refused
        }
    }

    fn observe(&self) -> Vec<(&'static str, Value)> {
        let vote = |(ballot, value): Vote| {
            Value::record("Vote", [("ballot", ballot.into()), ("value", value.into())])
        };
        vec![
            ("promised", self.promised.into_iter().collect()),
            ("voted", self.voted.iter().map(|it| it.map(vote)).collect()),
        ]
    }
}

#[test]
fn correct_code_refuses_all_that_the_design_forbids() {
    let done = paxos(3, 2, 2, false).conform(Cover::Transitions, |_| Synod::new(Flaw::None));
    assert!(done.steps >= 22_994 && done.refusals > 3_921, "{done:?}");
}

#[test]
fn code_that_takes_a_forbidden_step_is_shown_a_shortest_one() {
    for (flaw, action, steps, problem) in [
        (
            Flaw::IgnoresPromise,
            "vote",
            7,
            "takes a step that the design forbids",
        ),
        (
            Flaw::IgnoresReports,
            "propose",
            9,
            "takes a step that the design forbids",
        ),
        (
            Flaw::PromisesWhileRefusing,
            "promise",
            4,
            "refuses a step, yet `promised`",
        ),
    ] {
        let mismatch = paxos(3, 2, 2, false)
            .try_conform(Cover::Transitions, |_| Synod::new(flaw))
            .unwrap_err();
        let (report, trace) = (mismatch.to_string(), &mismatch.trace.steps);
        assert_eq!(
            (trace[trace.len() - 1].action(), trace.len()),
            (action, steps),
            "{report}"
        );
        let words = report.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            words.contains(problem) && words.contains("no shorter run"),
            "{report}"
        );
    }
}

fsv::design! {
    design dial {
        var at: 0..4;
        action up { at = (at + 1) % 4; }
        action down { at = (at + 3) % 4; }
    }
}

/// Once it has been used, it cannot be turned down from 0. The design does not track such use.
struct Dial(i64, bool);

impl Implementation for Dial {
    fn step(&mut self, step: &Step) {
        let sticks = std::mem::replace(&mut self.1, true) && self.0 == 0;
        self.0 = match step.action() {
            "down" if sticks => 0,
            "down" => (self.0 + 3) % 4,
            _ => (self.0 + 1) % 4,
        };
    }

    fn observe(&self) -> Vec<(&'static str, Value)> {
        vec![("at", self.0.into())]
    }
}

#[test]
fn a_trace_is_shortest_even_if_the_code_has_state_of_its_own() {
    let mismatch = dial()
        .try_conform(Cover::Transitions, |_| Dial(0, false))
        .unwrap_err();
    let actions: Vec<_> = mismatch.trace.steps.iter().map(Step::action).collect();
    assert_eq!(actions, ["up", "down", "down"]);
}
