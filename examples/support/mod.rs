//! What the examples share: showing that a model fails, and then that its fix passes.

use fsv::model::{Builder, Kind, Verdict};

/// Prints the report of a model that must fail in this way.
pub fn fails(title: &str, options: &Builder, kind: Kind, model: impl Fn() + Sync) {
    eprintln!("\n== {title}");
    let report = options.explore(&model);
    report.print();
    assert_eq!(report.kind, Some(kind));

    if cfg!(test) {
        let mut replay = options.clone();
        replay.replay = report.replay.clone();
        let again = replay.explore(&model);
        assert_eq!((again.kind, again.executions), (report.kind, 1));
        assert_eq!(again.panic_message(), report.panic_message());
    }
}

/// Prints the verdict of a model that must pass.
pub fn passes(title: &str, options: &Builder, model: impl Fn() + Sync) {
    eprintln!("\n== {title}");
    let report = options.explore(model);
    report.print();
    assert_ne!(report.verdict, Verdict::Failed);
}
