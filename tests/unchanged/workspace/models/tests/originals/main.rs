//! The real crossbeam and parking_lot are the oracles of their fronts. Each outcome or deadlock of a random program
//! on the original must be one that the front has. `PROGRAMS` says how many to try.

mod channels;
mod locks;
mod utilities;

use fsv::model::{Builder, Kind, Verdict};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus as Random;
use std::fmt::Debug;
use std::time::Duration;

const BRIEF: Duration = Duration::from_millis(1);

/// What each operation of each thread gave.
type Outcome = Vec<Vec<i32>>;

fn run_threads<T: Send>(locals: Vec<T>, body: impl Fn(usize, T) -> Vec<i32> + Sync) -> Outcome {
    let body = &body;
    std::thread::scope(|scope| {
        let start = |(thread, local)| scope.spawn(move || body(thread, local));
        Vec::from_iter(locals.into_iter().enumerate().map(start)).into_iter().map(|it| it.join().unwrap()).collect()
    })
}

fn compare<P: Debug + Sync>(generate: fn(&mut Random) -> P, original: fn(&P) -> Outcome, front: fn(&P) -> Outcome) {
    let programs = std::env::var("PROGRAMS").map_or(80, |it| it.parse().unwrap());
    let mut with_several = 0;
    for seed in 0..programs {
        let program = generate(&mut Random::seed_from_u64(seed));
        let mut builder = Builder::new();
        (builder.advice, builder.max_permutations) = (Duration::ZERO, Some(10_000));
        let report = builder.explore(|| drop(front(&program)));
        assert!(matches!(report.kind, None | Some(Kind::Deadlock)), "seed {seed}: {report}");
        if report.verdict != Verdict::Verified {
            continue;
        }
        builder.max_permutations = None;
        let allowed = builder.outcomes(|| front(&program));
        // The originals spin and back off, so they have too many executions to try all.
        builder.set("random", 300).set("seed", seed).set("memory", "rc11");
        let report = builder.explore(|| drop(original(&program)));
        assert_eq!(report.kind, None, "seed {seed}: {program:?}\n{report}");
        let seen = builder.outcomes(|| original(&program));
        assert_eq!(seen.difference(&allowed).next(), None, "seed {seed}: {program:?}");
        with_several += u64::from(seen.len() > 1);
    }
    assert!(with_several * 4 > programs, "only {with_several} programs showed several outcomes");
}

#[test]
fn crossbeams_channels() {
    compare(channels::generate, channels::original::run, channels::front::run);
}

#[test]
fn parking_lots_locks() {
    compare(locks::generate, locks::original::run, locks::front::run);
}

#[test]
fn crossbeams_utilities() {
    compare(utilities::generate, utilities::original::run, utilities::front::run);
}
