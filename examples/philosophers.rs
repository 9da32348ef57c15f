//! Dining philosophers deadlock if each takes the left fork first, and cannot if all take the fork
//! with the lower number first.

mod support;

use fsv::model::{Builder, Kind};
use fsv::sync::Mutex;

const SEATS: usize = 5;

fn dine(order: fn(usize, usize) -> (usize, usize)) {
    let forks: [Mutex<()>; SEATS] = Default::default();
    fsv::threads! {
        philosopher[SEATS]: |seat| {
            let (first, second) = order(seat, (seat + 1) % SEATS);
            let _first = forks[first].lock().unwrap();
            let _second = forks[second].lock().unwrap();
        },
    };
}

#[cfg_attr(test, test)]
fn main() {
    let options = Builder::new();
    let broken = || dine(|left, right| (left, right));
    let fixed = || dine(|left, right| (left.min(right), left.max(right)));
    support::fails("Left fork first", &options, Kind::Deadlock, broken);
    support::passes("Lower fork first", &options, fixed);
}
