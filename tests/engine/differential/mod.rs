//! Every search against an enumeration of states, on seeded random programs with loops.
//!
//! A case is really checked if each search but the sample finds one of the oracle's failures, or
//! claims to have left nothing out and has the oracle's outcomes. The others must still find
//! nothing that the oracle lacks.
//!
//! `FSV_TEST_SEED` is the first seed, and `FSV_TEST_SECONDS` how long to go on from there.

mod census;
mod compare;
pub mod interpret;

use census::{Census, GENERATED, LONG, PURE, SPLIT_BY_SHARDS, SPLIT_BY_WORKERS};
use compare::{Agreement, Case, Search};
use fsv::model::Retries;
use fsv_oracle::looping::generate::{self, Family};
use fsv_oracle::looping::{interleave::interleave, program::Program, shrink::shrink};
use std::time::{Duration, Instant};

const CASES: u64 = 300;
/// Cases that once showed a fault, and that are too rare to come among the first.
const REGRESSIONS: [u64; 2] = [21_001_166, 7_002_056];
/// Larger programs are left out, or searched in part, to keep the test quick.
const MAX_STATES: usize = 20_000;
const MAX_RUNS: usize = 500;
const TIME_TO_SHRINK: Duration = Duration::from_secs(3);

/// fsv gives a short search to one worker, and every shard makes the first thousand runs. So now
/// and then a case is blown up: the search, its row in the census, to how many runs, and how rarely.
const LONG_SEARCHES: [(Search, &str, u64, u64); 2] = [
    (Search::Shards, SPLIT_BY_SHARDS, 4_000, 50),
    (Search::TwoWorkers, SPLIT_BY_WORKERS, 100_000, 500),
];

/// Panics with the smallest program that it can find, if fsv and the oracle disagree.
fn agree(case: Case<'_>, search: Search) -> Agreement {
    case.compare(search).unwrap_or_else(|mut how| {
        let disagreement = |program: &Program| {
            let answer = &interleave(program, MAX_STATES)?;
            Case {
                program,
                answer,
                ..case
            }
            .compare(search)
            .err()
        };
        let began = Instant::now();
        let small = shrink(case.program.clone(), |program| {
            began.elapsed() < TIME_TO_SHRINK
                && disagreement(program).is_some_and(|it| it.lines().next() == how.lines().next())
        });
        how = disagreement(&small).unwrap_or(how);
        panic!(
            "seed {}, {search:?}, {} copies: {small:?}\n{how}",
            case.seed, case.copies
        )
    })
}

fn check(seed: u64, census: &mut Census) {
    census.count(GENERATED, true);
    let program = &generate::program(seed, Family::Mixed);
    let Some(answer) = &interleave(program, MAX_STATES) else {
        return;
    };
    let case = Case {
        seed,
        program,
        answer,
        max_runs: MAX_RUNS,
        copies: 1,
        retries: Retries::Kept,
    };
    agree(case, Search::Sample);
    let exhaustive = agree(case, Search::Exhaustive);
    // The others need more runs to finish, and only a few if they cannot.
    let max_runs = if exhaustive.is_conclusive {
        5 * MAX_RUNS
    } else {
        MAX_RUNS / 5
    };
    let others = [
        Search::LargeBound,
        Search::Lookahead,
        Search::TwoWorkers,
        Search::Shards,
    ]
    .map(|search| agree(Case { max_runs, ..case }, search));
    if !exhaustive.is_conclusive || !others.iter().all(|it| it.is_conclusive) {
        return;
    }
    census.count_checked(program, answer);
    let can_split = answer.outcomes.len() >= 10 && !answer.deadlocks && !answer.livelocks;
    for (search, row, runs, rarity) in LONG_SEARCHES {
        let is_due = can_split && census.of(row) * rarity < census.of(GENERATED);
        let long = Case {
            copies: runs / exhaustive.runs,
            max_runs: 10 * runs as usize,
            ..case
        };
        census.count(row, is_due && agree(long, search).was_split);
    }
}

/// The shortcuts that ordinary cases do not reach: jumps and hurried turns, and dropped retries.
fn check_shortcuts(seed: u64, census: &mut Census) {
    let families = [
        (Family::Pure, PURE, Retries::Pure, 1, 2),
        (Family::Long, LONG, Retries::Kept, 10, 20),
    ];
    for (family, row, retries, scale, rarity) in families {
        if !seed.is_multiple_of(rarity) {
            continue;
        }
        let program = &generate::program(seed, family);
        let Some(answer) = &interleave(program, scale * MAX_STATES) else {
            continue;
        };
        let case = Case {
            seed,
            program,
            answer,
            max_runs: scale * MAX_RUNS,
            copies: 1,
            retries,
        };
        agree(
            Case {
                max_runs: MAX_RUNS,
                ..case
            },
            Search::LargeBound,
        );
        let is_conclusive = agree(case, Search::Exhaustive).is_conclusive;
        census.count(row, is_conclusive && !answer.deadlocks && !answer.livelocks);
    }
}

fn variable(name: &str) -> Option<u64> {
    let value = std::env::var(name).ok()?;
    Some(
        value
            .parse()
            .unwrap_or_else(|_| panic!("{name} must be a whole number")),
    )
}

#[test]
fn every_search_agrees_with_the_oracle() {
    let first = variable("FSV_TEST_SEED").unwrap_or(0);
    let time = variable("FSV_TEST_SECONDS").map(Duration::from_secs);
    let (began, mut census) = (Instant::now(), Census::default());
    let goes_on = |done| time.map_or(done < CASES, |time| began.elapsed() < time);
    for seed in (first..).take_while(|seed| goes_on(seed - first)) {
        check(seed, &mut census);
        check_shortcuts(seed, &mut census);
    }
    REGRESSIONS
        .into_iter()
        .for_each(|seed| check(seed, &mut Census::default()));
    println!("from seed {first}: {census}");
    census.assert_floors();
}
