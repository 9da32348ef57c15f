//! Designs of relations, against counts from enumeration and from Alloy.

use fsv::design::{Design, Engine, Kind, Verdict};

use crate::relational::{files, ramsey, site};
use crate::{ALL, outcome};

fsv::design! {
    design multiplicities {
        atoms Left: 2;
        atoms Right: 3;
        relation function: Left -> one Right;
        relation injection: Left lone -> one Right;
        find same: function == injection;
    }

    design tables {
        enum Side { Near, Far }
        atoms Key: 2;
        relation chosen: some Key;
        relation spare: lone Key;
        relation table: chosen -> Side -> lone Key;
    }

    design laws {
        atoms Node: 0..=3;
        relation r: Node -> Node;
        relation s: set Node;
        def identity = collect(n in Node, (n, n));
        check closure_is_transitive: r.closure().join(r).is_subset(r.closure()) && r.is_subset(r.closure());
        check closure_is_least: r.closure() == r | r.join(r) | r.join(r).join(r);
        check reach_includes_the_start: s.reach(r) == s.join(r.closure() | identity);
        check transpose_turns_joins: s.join(r) == r.transpose().join(s);
        check product_joins_back: s.is_empty() || s.join(s.product(r)) == r;
        check has_a_node: any(n in Node, true);
        check acyclic(n in Node): r.contains((n, n)) || !n.join(r.closure()).contains(n);
    }

    design partial {
        atoms Node: 2;
        relation next: Node -> lone Node;
        check defined(n in Node): min(m in n.join(next), 1) == 1;
    }
}

fn count(design: Design) -> u64 {
    let size = design.count().unwrap();
    assert!(size.exact);
    size.states.parse().unwrap()
}

/// The verdict of a property, on which all engines agree with and without symmetry breaking.
fn verdict(design: &Design, name: &str) -> Verdict {
    let first = outcome(design, Engine::Auto, name).verdict;
    for (&engine, symmetry) in ALL
        .iter()
        .flat_map(|engine| [(engine, false), (engine, true)])
    {
        assert_eq!(
            outcome(&design.clone().symmetry(symmetry), engine, name).verdict,
            first,
            "{name} by {engine}"
        );
    }
    first
}

#[test]
fn sites_have_their_counts() {
    let sites =
        |fix| [1, 2, 3, 4].map(|n| (count(site(n, fix)), count(site(n, fix).property("safe"))));
    assert_eq!(sites(false), [(1, 0), (6, 0), (216, 24), (32_832, 7_296)]);
    assert_eq!(sites(true), [(1, 0), (6, 0), (156, 0), (14_592, 0)]);
    assert_eq!(
        [false, true].map(|fix| verdict(&site(3, fix), "safe")),
        [Verdict::Failed, Verdict::Bounded]
    );
}

#[test]
fn file_systems_have_their_counts() {
    assert_eq!(
        [1, 2, 3, 4, 5].map(|n| count(files(n, false))),
        [1, 4, 24, 224, 2_880]
    );
    let of = |bug, name| [1, 2, 3, 4, 5].map(|n| count(files(n, bug).property(name)));
    assert_eq!(
        [of(false, "moves"), of(false, "safe")],
        [[0, 4, 72, 1_392, 30_720], [0; 5]]
    );
    assert_eq!(
        [of(true, "moves"), of(true, "safe")],
        [[0, 4, 78, 1_584, 35_880], [0, 0, 6, 192, 5_160]]
    );
    assert_eq!(
        [false, true].map(|bug| verdict(&files(3, bug), "safe")),
        [Verdict::Bounded, Verdict::Failed]
    );
}

#[test]
fn ramsey_graphs_have_their_counts() {
    assert_eq!(
        [1, 2, 3, 4, 5, 6].map(|n| count(ramsey(3, n))),
        [1, 2, 6, 18, 12, 0]
    );
    assert_eq!(
        [1, 2, 3, 4, 5, 6].map(|n| count(ramsey(4, n))),
        [1, 2, 7, 40, 322, 2_812]
    );
    assert_eq!(count(ramsey(3, 5).symmetry(true)), 1);
    assert_eq!(verdict(&ramsey(3, 5), "graph"), Verdict::Verified);
    assert_eq!(
        outcome(&ramsey(3, 6), Engine::Auto, "graph").kind,
        Some(Kind::Unreached)
    );
}

#[cfg(feature = "symbolic")]
#[test]
fn larger_scopes_have_their_answers() {
    let sites = |fix| site(5, fix).engine(Engine::Bdd);
    assert_eq!(
        [false, true].map(|fix| count(sites(fix))),
        [18_869_760, 4_887_680]
    );
    assert_eq!(
        [false, true].map(|fix| count(sites(fix).property("safe"))),
        [5_770_240, 0]
    );
    assert_eq!(count(ramsey(4, 8).engine(Engine::Sat)), 17_640);
    for (design, name, expected) in [
        (site(8, true), "safe", Verdict::Bounded),
        (site(8, false), "safe", Verdict::Failed),
        (files(9, false), "safe", Verdict::Bounded),
        (files(20, true), "safe", Verdict::Failed),
        (ramsey(4, 8), "graph", Verdict::Verified),
        (ramsey(4, 9), "graph", Verdict::Failed),
    ] {
        assert_eq!(outcome(&design, Engine::Auto, name).verdict, expected);
    }
}

#[test]
fn multiplicities_count_as_in_alloy() {
    assert_eq!(
        (
            count(multiplicities()),
            count(multiplicities().property("same"))
        ),
        (9 * 6, 6)
    );
    assert_eq!(count(tables()), (9 + 9 + 81) * 3);
}

#[test]
fn the_operators_obey_their_laws_up_to_a_scope() {
    assert_eq!(count(laws()), 1 + 3 * 4 + 3 * 64 + 4096);
    for name in [
        "closure_is_transitive",
        "closure_is_least",
        "reach_includes_the_start",
        "transpose_turns_joins",
        "product_joins_back",
    ] {
        assert_eq!(verdict(&laws(), name), Verdict::Bounded, "{name}");
    }
    assert_eq!(
        ["has_a_node", "acyclic"].map(|name| verdict(&laws(), name)),
        [Verdict::Failed; 2]
    );
    assert_eq!(verdict(&partial(), "in_range"), Verdict::Failed);
}

#[test]
fn a_pass_is_bounded_by_its_scope_and_a_failure_is_drawn_and_replays() {
    site(3, true).check();
    let passed = outcome(&site(3, true), Engine::Auto, "safe");
    assert_eq!(passed.limit.unwrap(), "nothing found with 3 of `Page`");
    let failed = outcome(&files(3, true), Engine::Auto, "safe");
    let page = failed.page().unwrap();
    assert_eq!(
        (
            page.matches("<circle").count(),
            page.matches(">entries</text>").count()
        ),
        (3, 2)
    );
    let again = files(3, true)
        .replay(failed.replay.as_ref().unwrap())
        .explore();
    assert_eq!(again.property("safe").explanation(), failed.explanation());
    let found = outcome(&ramsey(3, 5), Engine::Auto, "graph");
    assert_eq!(found.page().unwrap().matches(">edge</text>").count(), 10);
}
