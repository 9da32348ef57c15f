//! The exhaustive search of programs with loops, whose proofs here compare instrumented stacks.

mod compare;
mod interpret;

use compare::{Case, Search};
use fsv::model::Retries;
use fsv_oracle::looping::generate::{self, Family};
use fsv_oracle::looping::interleave::interleave;

#[test]
fn random_programs() {
    let cases = std::env::var("LOOP_CASES").map_or(100, |it| it.parse().unwrap());
    let mut conclusive = 0;
    for seed in 0..cases {
        let program = &generate::program(seed, Family::Mixed);
        let Some(answer) = &interleave(program, 20_000) else {
            continue;
        };
        let case = Case { seed, program, answer, max_runs: 500, copies: 1, retries: Retries::Kept };
        match case.compare(Search::Exhaustive) {
            Ok(agreement) => conclusive += u64::from(agreement.is_conclusive),
            Err(how) => panic!("seed {seed}: {program:?}\n{how}"),
        }
    }
    assert!(conclusive >= cases / 2, "only {conclusive} cases were really checked");
}
