//! The protocols of the `designs` example, against counts from TLC and from a separate search.

use fsv::design::{Design, Engine, Fairness};

use crate::protocols::{ewd840, lamport, paxos, raft};
use crate::{ALL, COMPLETE, holds, outcome, states, steps};

/// The states, the edges and the depth; and in how many steps `safe` fails, if it does.
#[track_caller]
fn expect(design: &Design, size: (u64, u64, usize), fails_in: Option<usize>) {
    let found = design.clone().engine(Engine::Explicit).count().unwrap();
    assert_eq!(
        (
            found.states.parse().unwrap(),
            found.edges.unwrap(),
            found.depth.unwrap()
        ),
        size
    );
    for symmetry in [false, true] {
        let safe = outcome(&design.clone().symmetry(symmetry), Engine::Explicit, "safe");
        assert_eq!((holds(&safe), steps(&safe)), (fails_in.is_none(), fails_in));
    }
    assert!(holds(&outcome(design, Engine::Explicit, "deadlock")));
}

fn orbits(design: &Design, types: &str) -> u64 {
    let size = design.clone().option("symmetry", types).count().unwrap();
    assert!(size.exact && size.orbits);
    size.states.parse().unwrap()
}

/// The states in which no action is enabled.
fn dead_states(design: &Design) -> usize {
    let traces = design.traces(fsv::design::Cover::Transitions).unwrap();
    let (mut all, mut alive) = (
        std::collections::HashSet::new(),
        std::collections::HashSet::new(),
    );
    for trace in &traces {
        let path = [&trace.initial]
            .into_iter()
            .chain(trace.steps.iter().map(|step| &step.state));
        let path: Vec<String> = path.map(ToString::to_string).collect();
        alive.extend(path[..path.len() - 1].to_vec());
        all.extend(path);
    }
    all.len() - alive.len()
}

#[test]
fn paxos_has_its_counts() {
    for ((n, ballots, bug), size, by_acceptor, by_both) in [
        ((3, 1, false), (73, 309, 8), 25, 15),
        ((3, 2, false), (3_921, 22_994, 16), 857, 443),
        ((4, 2, false), (20_609, 140_472, 20), 1_622, 834),
        ((3, 3, false), (185_369, 1_316_583, 24), 34_113, 17_153),
        ((3, 2, true), (19_297, 157_286, 19), 3_685, 1_857),
    ] {
        let design = paxos(n, ballots, 2, bug);
        expect(&design, size, bug.then_some(12));
        assert_eq!(
            (orbits(&design, "Acceptor"), orbits(&design, "true")),
            (by_acceptor, by_both)
        );
    }
}

#[test]
fn raft_has_its_counts() {
    for ((n, last, bug), size, by_server) in [
        ((3, 1, false), (198, 900, 8), 43),
        ((3, 2, false), (9_713, 49_806, 16), 1_681),
        ((4, 1, false), (1_305, 8_212, 11), 98),
        ((5, 1, false), (12_588, 102_440, 13), 249),
        ((3, 1, true), (6_937, 40_035, 22), 1_204),
    ] {
        expect(&raft(n, last, bug), size, bug.then_some(10));
        assert_eq!(orbits(&raft(n, last, bug), "true"), by_server);
    }
}

#[test]
fn termination_detection_has_its_counts_and_verdicts() {
    expect(&ewd840(3, false), (302, 1_625, 8), None);
    expect(&ewd840(4, false), (1_566, 13_938, 11), None);
    expect(&ewd840(5, false), (7_742, 103_843, 14), None);
    expect(&ewd840(3, true), (248, 1_344, 6), Some(5));
    expect(&ewd840(4, true), (1_264, 11_304, 8), Some(6));
    assert_eq!(dead_states(&ewd840(3, false)), 1);
    for &engine in COMPLETE {
        for fairness in [Fairness::None, Fairness::Weak, Fairness::Strong] {
            let design = ewd840(3, false).fairness(fairness);
            let verdicts = ["detects", "rests_suffice", "can_detect"];
            assert_eq!(
                verdicts.map(|name| holds(&outcome(&design, engine, name))),
                [true, false, true]
            );
        }
    }
}

#[test]
fn the_distributed_mutex_has_its_counts() {
    expect(&lamport(2, 4), (401, 726, 27), None);
    expect(&lamport(2, 6), (1_043, 1_908, 39), None);
    expect(&lamport(3, 3), (10_209, 31_490, 30), None);
    expect(&lamport(3, 4), (70_472, 232_040, 40), None);
    assert_eq!(
        [(2, 4), (2, 6), (3, 3)].map(|(n, top)| dead_states(&lamport(n, top))),
        [7, 11, 85]
    );
    assert_eq!(
        lamport(3, 6)
            .engine(Engine::Explicit)
            .count()
            .unwrap()
            .states,
        "724274"
    );
}

#[test]
fn every_engine_checks_the_protocols() {
    assert_eq!(states(&paxos(3, 2, 2, false)), 3_921);
    assert_eq!(states(&raft(3, 1, false)), 198);
    assert_eq!(states(&lamport(2, 4)), 401);
    for &engine in ALL {
        assert!(holds(&outcome(&paxos(3, 1, 2, false), engine, "safe")));
        assert!(!holds(&outcome(&paxos(1, 2, 2, true), engine, "safe")));
    }
}
