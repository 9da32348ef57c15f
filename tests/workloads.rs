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

#[test]
fn each_verifies_and_matches_genmc() {
    let mut checked = 0;
    for line in include_str!("../benches/workloads/sizes.tsv").lines() {
        let [name, size, "small", count] = Vec::from_iter(line.split('\t'))[..] else {
            continue;
        };
        let &(.., model) = catalog::WORKLOADS.iter().find(|it| it.0 == name).unwrap();
        let report = Builder::new()
            .set("memory", "rc11")
            .explore(|| model(size.parse().unwrap()));
        assert_eq!(report.verdict, Verdict::Verified, "{name} {size}: {report}");
        if count != "-" {
            assert_eq!(report.executions.to_string(), count, "{name} {size}");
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
