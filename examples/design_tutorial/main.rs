//! From a design to tested code, as `docs/design-tutorial.md` tells it:
//!
//! ```text
//! cargo run --features design --example design_tutorial
//! ```

mod code;
mod design;
mod harness;

use code::Table;
use design::table;
use fsv::design::{Cover, Implementation, Verdict};
use harness::Harness;

fn main() {
    println!("1. The first design has a counterexample.\n");
    let report = table(2, 1, false).explore();
    println!("{}\n", report.property("safe_read").explanation().unwrap());

    println!("2. It is real: taken along it, the code reads an entry that is being rebuilt.\n");
    let traces = table(2, 1, false).traces(Cover::Goal("safe_read")).unwrap();
    let mut code = Harness::new(2, Table::lookup_double_checked);
    traces[0].steps.iter().for_each(|step| code.step(step));
    let reading = traces[0].last().get("reader[1].at") == Some("Read".into());
    let entry = code.finish(reading.into());
    println!("the lookup returns {entry}, not 42\n");
    assert_eq!(entry, 0);

    println!("3. Reading under the lock fixes the design.\n");
    let report = table(4, 2, true).explore();
    println!("{report}\n");
    assert_eq!(report.verdict, Verdict::Verified);

    println!("4. Code that gets the fix wrong does not conform.\n");
    let hasty =
        table(2, 1, true).try_conform(Cover::Transitions, |_| Harness::new(2, Table::lookup_hasty));
    println!("{}\n", hasty.unwrap_err());

    println!("5. The fixed code does.\n");
    let done = table(2, 1, true).conform(Cover::Transitions, |_| Harness::new(2, Table::lookup));
    println!(
        "{} traces, {} steps, no difference",
        done.traces, done.steps
    );
}

#[test]
fn the_tutorial_runs() {
    main();
}
