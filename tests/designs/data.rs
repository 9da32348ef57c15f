//! Structs, enums, options, collections, networks, quantifiers and bit operations.

use std::collections::{BTreeMap, BTreeSet};

use fsv::design::{Cover, Engine, Kind, Value, Verdict};

use crate::{ALL, failure, holds, outcome, proved, states};

fsv::design! {
    design every_value {
        struct Point { x: -1..2, on: bool }
        enum Figure { Empty, Dot(Point), Line { from: 1..3, to: Option<bool> } }
        var figure: Figure = any;
        var other: Figure = any;
        end true;
        def weight(it) = match it {
            Empty => 0,
            Dot(Point { on: false, .. }) => 1,
            Dot(point @ Point { on: true, .. }) => 10 + point.x,
            Line { to: None | Some(false), from } => 20 + from,
            Line { to: Some(true), .. } => 30,
        };
        invariant equal_is_structural: (figure == other) == any(it in Figure, it == figure && it == other);
        invariant listed: Figure.len() == 13 && Figure.contains(figure);
        invariant weighed: sum(it in Figure, weight(it)) == 3 + 30 + 86 + 60;
        invariant chained: matches!(figure, Line { from, to: Some(flag) } if flag && from > 1)
            == (if let Line { from, to } = figure && let Some(flag) = to && flag { from == 2 } else { false });
        invariant updated: all(Dot(point) in set![figure], Point { x: 1, ..point }.on == point.on);
        invariant defaulted: all(Line { to, .. } in set![figure], to.unwrap_or(true) == (to != Some(false)));
    }

    design algebra {
        type Small = 0..3;
        var a: Set<Small> = any;
        var b: Set<1..4> = any;
        end true;
        invariant sizes: (a | b).len() + (a & b).len() == a.len() + b.len();
        invariant difference: (a ^ b) == (a - b) | (b - a) && (a - b).is_disjoint(b);
        invariant subset: a.is_subset(b) == all(x in a, b.contains(x));
        invariant powers: subsets(a).len() == 1 << a.len() && subsets(Small).contains(a);
        invariant extremes: a.is_empty() || all(x in a, min(y in a, y) <= x && x <= max(y in a, y));
        invariant attained: a.is_empty() || a.contains(min(y in a, y)) && a.contains(-max(y in a, -y));
        invariant images: collect(x in a, x + 1) == collect(y in 1..4, a.contains(y - 1), y);
        invariant pairs: count(x in a, y in a, x < y, true) * 2 == a.len() * (a.len() - 1);
    }

    design bits {
        var x: -9..9 = any;
        var y: -9..9 = any;
        end true;
        invariant adds: (x & y) + (x | y) == x + y && (x ^ y) == (x | y) - (x & y) && !x == -1 - x;
        invariant shifts: all(k in 0..4, (x << k) >> k == x && x >> k == (x - x.rem_euclid(1 << k)) / (1 << k));
        invariant ones: x < 0 || x.count_ones() == count(k in 0..4, x >> k & 1 == 1);
    }

    design stores {
        enum Key { Left, Right }
        struct Entry { key: Key, tags: Set<bool> }
        var table: Map<Key, Option<0..2>> = map![Left => None];
        var bag: Bag<Key, 2>;
        var entry: Entry;
        var by_key: [0..3; Key] = [1, 2];
        action fill when bag.is_empty() {
            table.insert(Right, Some(1));
            table.remove(Left);
            bag.insert(Right);
            bag.insert(Right);
            entry.tags.insert(true);
            by_key[Right] = 0;
        }
        action idle {}
        action drain when bag.count(Right) == 2 { bag.remove(Right); bag.remove(Left); }
        invariant read: if bag.is_empty() { table[Left].is_none() } else { table.get(Left).is_none() };
        reachable drained: bag.len() == 1 && table.keys() == set![Right];
        ltl never_late: !(next(next(bag.is_empty())) && next(next(next(!bag.is_empty()))));
    }

    design faults(which: u8) {
        var option: Option<0..2>;
        var set: Set<0..2>;
        var bag: Bag<bool, 1>;
        var map: Map<bool, bool>;
        var lines: [chan(bool, 1); 2];
        var x: 0..4 = 3;
        action go {
            match which {
                0 => x = option.unwrap(),
                1 => set.insert(x),
                2 => set = set![0, x],
                3 => bag.insert(true),
                4 => x = map[true] as int,
                5 => x = min(member in set, member),
                6 => option = Some(x),
                7 => { lines[option.unwrap()].recv(); }
                _ => await [false, false][x],
            }
        }
    }

    design picks {
        enum Colour { Red, Green, Blue }
        var left: Set<Colour> = Colour;
        var last: Option<Colour>;
        action take {
            let colour = choose(it in left, it != Red || left.len() == 1);
            left.remove(colour);
            last = Some(colour);
        }
        end left.is_empty();
        invariant red_is_last: left.is_empty() == (last == Some(Red));
    }

    design early(n: usize) {
        invariant bounded: total <= limit;
        action add(i in 0..n) when let Some(Token(worth)) = slot[i] && worth > 0 { slot[i] = Some(Token(worth - 1)); }
        def total = sum(i in 0..n, worth(slot[i]));
        def worth(it) = it.unwrap().0;
        var slot: [Option<Token>; n] = Some(Token(top));
        let limit = n * top;
        struct Token(0..=top);
        let top = 2;
        end total == 0;
    }

    design too_large { var set: Set<(0..1000, 0..1000)>; }
}

macro_rules! courier {
    ($($name:ident: $($flaw:ident)*;)*) => {$(
        fsv::design! {
            design $name {
                enum Message { First, Second }
                var net: network(Message, 1 $(, $flaw)*);
                var sent: bool;
                var got: [0..=2; Message];
                fair action post when !sent { net.send(First); net.send(Second); sent = true; }
                fair action deliver(message in net) { net.recv(message); got[message] = (got[message] + 1).min(2); }
                end got[First] > 0 && got[Second] > 0;
                reachable overtakes: got[Second] > got[First];
                invariant once: got[First] <= 1;
                ltl arrives: eventually(got[First] > 0);
            }
        }
    )*};
}
courier! { reliable: ; losing: lossy; echoing: repeating; }

#[test]
fn every_value_of_a_type_is_one_state() {
    assert_eq!(states(&every_value()), 13 * 13);
    proved(every_value());
}

#[test]
fn sets_and_bits_obey_their_laws() {
    proved(algebra());
    proved(bits());
}

#[test]
fn a_choice_is_among_the_members_that_qualify() {
    assert_eq!(states(&picks()), 6);
    proved(picks());
}

#[test]
fn items_may_be_used_before_they_are_declared() {
    assert_eq!(states(&early(2)), 9);
    proved(early(2));
}

#[test]
fn traces_show_what_collections_gain_and_lose() {
    let trace = outcome(&stores(), Engine::Explicit, "drained")
        .trace
        .unwrap();
    let text = trace
        .to_string()
        .split_whitespace()
        .filter(|word| *word != "|")
        .collect::<Vec<_>>()
        .join(" ");
    for part in [
        "table = {Left: None}, bag = {}, entry = Entry { key: Left, tags: {} }",
        "table -= Left, table[Right] = Some(1), bag += Right, bag += Right, entry.tags += true, by_key[Right] = 0",
        "drain: bag -= Right",
    ] {
        assert!(text.contains(part), "{text}");
    }
    let last = trace.last();
    assert_eq!(
        last.get("table"),
        Some(BTreeMap::from([("Right", Some(1))]).into())
    );
    assert_eq!(last.get("entry.tags"), Some(BTreeSet::from([true]).into()));
    assert_eq!(last.get("bag"), Some(Value::set(["Right"])));
    assert!(holds(&outcome(&stores(), Engine::Explicit, "read")));
}

#[test]
fn a_step_that_changes_nothing_is_folded() {
    let report = failure(&stores(), "never_late");
    assert!(report.contains("2 other steps folded"), "{report}");
}

#[test]
fn misused_data_is_a_fault_that_blocking_does_not_hide() {
    let messages = [
        "`unwrap` finds `None`",
        "`set` takes 0..=1, but the value is 3",
        "`set` cannot hold 3",
        "`bag` has no room for more than 1 of one member",
        "the map has no such key",
        "`min` has no value to range over",
        "`option` takes 0..=1, but the value is 3",
        "`unwrap` finds `None`",
        "the array has the indexes 0..2, but the index is 3",
    ];
    for (which, message) in (0..).zip(messages) {
        for &engine in ALL {
            let report = outcome(&faults(which), engine, "in_range")
                .explanation()
                .unwrap();
            assert!(report.contains(message), "{report}");
        }
    }
    let error = too_large().try_explore().unwrap_err().to_string();
    assert!(error.contains("more than 100,000 values"), "{error}");
}

#[test]
fn a_network_reorders_and_loses_or_repeats_as_declared() {
    for (design, expected) in [
        (reliable(), [true, true, true, true]),
        (losing(), [false, true, true, false]),
        (echoing(), [true, true, false, false]),
    ] {
        for &engine in crate::COMPLETE {
            let names = ["deadlock", "overtakes", "once", "arrives"];
            assert_eq!(
                names.map(|name| holds(&outcome(&design, engine, name))),
                expected
            );
        }
    }
    let lost = outcome(&losing(), Engine::Explicit, "deadlock");
    assert_eq!(
        (lost.verdict, lost.kind),
        (Verdict::Failed, Some(Kind::Deadlock))
    );
    let traces = losing().traces(Cover::Actions).unwrap();
    let mut steps = traces.iter().flat_map(|trace| &trace.steps);
    assert!(steps.any(|step| step.action() == "lose" && step.values() == ["Second".into()]));
}
