//! Symmetry on random designs: against the unreduced search, and against trying every renaming.

use std::collections::BTreeSet;

use fsv::design::{Cover, Design, Engine, Search, State, Value};

use crate::random::Dice;
use crate::{holds, outcome, steps};

fsv::design! {
    /// Each hexadecimal digit of `genes` picks a guard or an effect.
    design mixed(n: usize, genes: u64) {
        type Node = symmetric(n);
        enum Note { Blank, About(Node) }
        var lit: [bool; Node];
        var next_of: [Option<Node>; Node];
        var edges: Set<(Node, Node)>;
        var groups: Set<Set<Node>>;
        var notes: Map<Node, Note>;
        var line: chan(Node, 2);
        var owner: Option<Node>;

        def gene(at) = genes >> (4 * at) & 15;
        def test(at, i, j) = match gene(at) % 12 {
            0 => lit[i],
            1 => !lit[j],
            2 => next_of[i] == Some(j),
            3 => next_of[j].is_none(),
            4 => edges.contains((j, i)),
            5 => !any((from, _) in edges, from == i),
            6 => owner == Some(i),
            7 => !line.is_empty() && line.head() == j,
            8 => notes.get(j) == Some(About(i)),
            9 => all(group in groups, !group.contains(i)),
            10 => i != j,
            _ => true,
        };
        def effect(at, i, j) = match gene(at) % 12 {
            0 => lit[i] = !lit[i],
            1 => next_of[i] = Some(j),
            2 => for k in Node { if next_of[k] == Some(i) { next_of[k] = None; } },
            3 => { await edges.len() < 3; edges.insert((i, j)); }
            4 => edges.remove((i, j)),
            5 => owner = Some(choose(k in Node, k != i)),
            6 => line.send(j),
            7 => lit[line.recv()] = true,
            8 => notes.insert(i, if i == j { Blank } else { About(j) }),
            9 => { await groups.len() < 2; groups.insert(set![i, j]); }
            10 => owner = next_of[i],
            _ => {}
        };

        action one(i in Node, j in Node) when test(0, i, j) || gene(1) > 5 { effect(2, i, j); }
        action two(i in Node, j in Node) when test(3, i, j) { effect(4, i, j); effect(5, j, i); }
        reachable goal: any(i in Node, j in Node, test(6, i, j) && test(7, j, i) && !test(8, i, j));
    }

    /// Every graph in which each node has at most one partner. Most nodes look alike.
    design pairs(n: usize) {
        type Node = symmetric(n);
        var partner: [Option<Node>; Node];
        action join(a in Node, b in Node) when a != b && partner[a].is_none() && partner[b].is_none() {
            partner[a] = Some(b);
            partner[b] = Some(a);
        }
    }

    design graphs(n: usize) {
        type Node = symmetric(n);
        var edges: Set<Set<Node>>;
        action link(a in Node, b in Node) when a != b { edges.insert(set![a, b]); }
    }

    design maps(n: usize) {
        type Node = symmetric(n);
        var image: [Node; Node] = any;
    }

    design starves {
        type Node = symmetric(2);
        var served: Option<Node>;
        fair action serve(i in Node) { served = Some(i); }
        ltl each: all(i in Node, always(eventually(served == Some(i))));
    }
}

/// In `mixed`, every number is a node, and every list but the channel is indexed by nodes.
fn renamed(value: &Value, names: &[usize], is_array: bool) -> Value {
    let all = |items: &[Value]| {
        items
            .iter()
            .map(|it| renamed(it, names, true))
            .collect::<Vec<_>>()
    };
    match value {
        Value::Int(node) => names[*node as usize].into(),
        Value::List(items) if is_array => {
            let items = all(items);
            (0..names.len())
                .map(|new| items[names.iter().position(|&it| it == new).unwrap()].clone())
                .collect()
        }
        Value::List(items) => Value::List(all(items)),
        Value::Tuple(items) => Value::Tuple(all(items)),
        Value::Data(name, items) => Value::Data(name.clone(), all(items)),
        Value::Set(items) => Value::set(all(items)),
        Value::Map(map) => Value::Map(
            map.iter()
                .map(|(a, b)| (renamed(a, names, true), renamed(b, names, true)))
                .collect(),
        ),
        other => other.clone(),
    }
}

fn least_renaming(state: &State) -> Vec<Value> {
    let all = [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ];
    let variables: Vec<_> = state.variables().collect();
    let rename = |names: &[usize; 3]| {
        variables
            .iter()
            .map(|(name, value)| renamed(value, names, name != "line"))
            .collect()
    };
    all.iter().map(rename).min().unwrap()
}

fn orbits(design: Design) -> usize {
    design
        .symmetry(true)
        .count()
        .unwrap()
        .states
        .parse()
        .unwrap()
}

fn designs(n: usize, count: u64) -> impl Iterator<Item = Design> {
    (0..count).map(move |seed| {
        let mut dice = Dice::new(seed);
        mixed(
            n,
            (0..9).fold(0, |genes, _| genes << 4 | dice.below(12) as u64),
        )
    })
}

#[test]
fn orbits_are_those_that_trying_every_renaming_finds() {
    let small = |design: &Design| design.count().unwrap().states.parse::<u32>().unwrap() < 700;
    let mut total = 0;
    for design in designs(3, 80).filter(small) {
        let traces = design.traces(Cover::Transitions).unwrap();
        let states = traces
            .iter()
            .flat_map(|it| it.steps.iter().map(|it| &it.state).chain([&it.initial]));
        let distinct: std::collections::BTreeMap<_, _> =
            states.map(|it| (it.to_string(), it)).collect();
        let expected: BTreeSet<_> = distinct.into_values().map(least_renaming).collect();
        assert_eq!(orbits(design), expected.len());
        total += expected.len();
    }
    assert!(total > 500, "{total}");
}

#[test]
fn orbits_are_the_known_numbers_of_unlabelled_structures() {
    assert_eq!([3, 4, 5, 6].map(|n| orbits(graphs(n))), [4, 11, 34, 156]);
    assert_eq!([3, 4, 5].map(|n| orbits(maps(n))), [7, 19, 47]);
    assert_eq!(orbits(pairs(16)), 9);
}

#[test]
fn symmetry_changes_no_verdict_and_its_traces_replay_without_it() {
    let mut replayed = 0;
    for (design, n) in designs(3, 120).zip(0..) {
        let search = [
            Search::Breadth,
            Search::Depth,
            Search::AStar,
            Search::BestFirst,
        ][n % 4];
        for name in ["goal", "deadlock"] {
            let plain = outcome(
                &design.clone().symmetry(false).reduction(false),
                Engine::Explicit,
                name,
            );
            let reduced = outcome(&design.clone().search(search), Engine::Explicit, name);
            assert_eq!(holds(&reduced), holds(&plain), "{name} of {n}");
            assert!(
                !reduced.shortest || steps(&reduced) == steps(&plain),
                "{name} of {n}"
            );
            if let (Some(token), "deadlock") = (&reduced.replay, name) {
                let again = design.clone().symmetry(false).replay(token).explore();
                assert_eq!(steps(again.property(name)), steps(&reduced));
                replayed += 1;
            }
        }
    }
    assert!(replayed > 5, "{replayed}");
}

#[test]
fn temporal_properties_see_every_state() {
    assert!(!holds(&outcome(
        &starves().symmetry(true),
        Engine::Explicit,
        "each"
    )));
}

#[test]
fn a_count_of_orbits_needs_the_explicit_engine_and_a_known_type() {
    let error = pairs(2)
        .option("symmetry", "Nod")
        .count()
        .unwrap_err()
        .to_string();
    assert_eq!(error, "`pairs` has no symmetric type `Nod`");
    assert_eq!(pairs(4).count().unwrap().states, "10");
    assert!(pairs(2).symmetry(true).engine(Engine::Bdd).count().is_err());
}
