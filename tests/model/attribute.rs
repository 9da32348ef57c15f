//! `#[fsv::model]`. Misuses are in `tests/ui`.
#![deny(warnings, clippy::pedantic, unused_qualifications)]

use crate::programs;
use fsv::model as imported;

#[fsv::model(expect = panic)]
fn weak_memory_is_the_default() {
    programs::stale_read();
}

#[fsv::model(Memory = SC, spurious = 0, max_duration = 5 min, workers = "all")]
fn options_are_read_as_people_type_them() {
    programs::stale_read();
    programs::spurious();
}

#[fsv::model(expect = Panic)]
fn an_error_fails_the_model() -> Result<(), std::num::ParseIntError> {
    ["1", "x"][fsv::choose(0..2)].parse::<u8>()?;
    Ok(())
}

#[fsv::model(expect = deadlock)]
async fn a_future_that_nobody_wakes() {
    std::future::pending::<()>().await;
}

#[imported]
#[should_panic(expected = "7 and 8")]
fn other_attributes_and_printing_work() {
    print!("{}", 1);
    println!();
    eprint!("{}", 2);
    eprintln!("{:?}", dbg!());
    let (seven, eight) = dbg!(7, dbg!(8));
    panic!("{seven} and {eight}");
}

macro_rules! generated {
    ($(#[$attribute:meta])* $visibility:vis fn $name:ident() $body:block) => {
        $(#[$attribute])*
        $visibility fn $name() $body
    };
}

generated! {
    #[fsv::model(expect = livelock)]
    fn a_macro_can_write_the_test() { programs::livelock() }
}

/// Stands for a renamed fsv. It runs nothing, so a test passes only if the expansion goes through it.
mod renamed {
    mod only_the_attribute {
        pub use fsv::model;
    }
    #[allow(unused_imports)]
    pub use only_the_attribute::*;

    pub mod model {
        pub mod __attribute {
            pub use fsv::model::__attribute::{Outcome, dbg, eprint, eprintln, print, println};
            pub fn check(_: &[(&str, &str)], _: fn()) {}
        }
    }
}

#[renamed::model]
fn the_expansion_follows_the_path_of_the_attribute() {
    programs::livelock();
}

#[cfg_attr(test, self::renamed::model(memory = sc))]
fn also_under_cfg_attr() {
    programs::livelock();
}
