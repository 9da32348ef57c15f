//! The benchmark models at their small sizes.

extern crate fsv as checker;

#[path = "../benches/workloads/src"]
#[allow(clippy::undocumented_unsafe_blocks)]
mod models {
    pub mod ainc;
    pub mod arc;
    pub mod binc;
    pub mod catalog;
    pub mod condvar;
    pub mod fib;
    pub mod mcs;
    pub mod mpsc;
    pub mod ms_queue;
    pub mod mutex;
    pub mod peterson;
    pub mod philosophers;
    pub mod readers;
    pub mod rwlock;
    pub mod sb;
    pub mod sb_fence;
    pub mod seqlock;
    pub mod spsc;
    pub mod support;
    pub mod treiber;
    pub mod ttas;
    pub mod writers;
}

use fsv::model::{Builder, Verdict};
use models::*;

/// GenMC's counts are exact for these, which have no loops.
const LOOP_FREE: [&str; 8] = [
    "readers",
    "ainc",
    "binc",
    "fib",
    "writers",
    "sb",
    "mutex",
    "philosophers",
];

#[test]
fn each_verifies_and_matches_genmc() {
    let mut checked = 0;
    for line in include_str!("../benches/workloads/baseline.tsv")
        .lines()
        .skip(1)
    {
        let cells: Vec<_> = line.split('\t').collect();
        let (name, size, genmc_executions) = (
            cells[0],
            cells[1].parse().unwrap(),
            cells[4].parse::<u64>().ok(),
        );
        if cells[6]
            .parse::<f64>()
            .is_ok_and(|genmc_seconds| genmc_seconds > 0.5)
        {
            continue;
        }
        let &(.., model) = catalog::WORKLOADS
            .iter()
            .find(|workload| workload.0 == name)
            .unwrap();
        let report = Builder::new().set("memory", "rc11").explore(|| model(size));
        assert_eq!(report.verdict, Verdict::Verified, "{name} {size}: {report}");
        if LOOP_FREE.contains(&name.split('-').next().unwrap()) {
            assert_eq!(Some(report.executions), genmc_executions, "{name} {size}");
        }
        checked += 1;
    }
    assert_eq!(checked, 38);
}

#[test]
fn the_spin_locks_need_their_orderings() {
    let locks: [(fn(), usize); 3] = [
        (|| ttas::model(3, 3), 2),
        (|| mcs::model(3, 3), 6),
        (|| peterson::model(3), 4),
    ];
    for (model, needed) in locks {
        let audit = Builder::new().audit(model);
        assert_eq!(
            (audit.needed().len(), audit.unneeded().len()),
            (needed, 0),
            "{audit}"
        );
    }
}
