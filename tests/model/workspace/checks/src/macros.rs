//! Every exported macro, where `std`, `Vec` and `vec!` are not in scope.

use checker::crossbeam::channel::{select, select_biased, unbounded};
use core::cell::Cell;

checker::thread_local!(static LOCAL: Cell<u8> = Cell::new(1));
checker::lazy_static! { static ref LAZY: u8 = 2; }

#[checker::model]
fn a_model_needs_no_std() -> Result<(), ()> {
    let (sender, receiver) = unbounded();
    checker::threads! {
        one: || sender.send(LOCAL.get()).unwrap(),
        twins[2]: || assert_eq!(*LAZY, 2),
    };
    select! { recv(receiver) -> message => checker::sometimes!(message == Ok(1)) }
    select_biased! { recv(receiver) -> _ => unreachable!(), default => {} }
    print!("a");
    eprint!("b");
    println!("{}", dbg!(3));
    eprintln!();
    Ok(())
}

#[checker::model]
async fn an_async_model_needs_no_std() {}

checker::design! {
    design shapes(n: usize) {
        enum Phase { Idle, Busy }
        var pair: (bool, 0..=2) = (false, 0);
        var at: [Phase; n] = Idle;
        var row: [0..=2; 2] = [1, 2];
        fair process worker(i in 0..n) {
            action work { at[i] = match at[i] { Idle => Busy, Busy => Idle }; pair = (true, row[0]); }
        }
        invariant few: count(i in 0..n, at[i] == Busy) <= n;
        ltl works: always(eventually(at[0] == Busy));
    }

    check a_design_needs_no_std: shapes(2);
}
