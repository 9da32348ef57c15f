//! Tokens of each released version still replay. Never regenerate these.

use fsv::model::{Builder, Kind};
use fsv::sync::Arc;
use fsv::sync::atomic::{AtomicBool, AtomicU8, Ordering::*};

fn stale_read() {
    let (data, ready) = (AtomicU8::new(0), AtomicBool::new(false));
    fsv::threads! {
        || { data.store(1, Relaxed); ready.store(true, Relaxed) },
        || assert!(!ready.load(Relaxed) || data.load(Relaxed) == 1),
    };
}

fn every_cue() {
    let flag = Arc::new(AtomicBool::new(false));
    let theirs = flag.clone();
    fsv::thread::spawn(move || theirs.store(true, Relaxed));
    let shared = Arc::strong_count(&flag) == 2;
    let gave_up = !(0..1000).any(|_| flag.load(Relaxed));
    let spurious = flag.compare_exchange_weak(false, true, Relaxed, Relaxed) == Err(false);
    assert!(!(shared && gave_up && spurious && fsv::choose(0..3) == 2));
}

#[test]
fn version_1() {
    let samples: [(&str, fn()); 2] = [
        ("fsv1-pgh1008hpma81c29132gss", stale_read),
        ("fsv1-rgh101tvy6atjn2q1my31e52n5bvn", every_cue),
    ];
    for (token, model) in samples {
        let mut builder = Builder::new();
        builder.advice = std::time::Duration::ZERO;
        builder.replay = Some(token.into());
        let report = builder.explore(model);
        assert_eq!(
            (report.kind, report.runs),
            (Some(Kind::Panic), 1),
            "{report}"
        );
    }
}

#[test]
fn a_token_of_version_1_is_migrated_if_the_events_have_changed() {
    let model = || {
        fsv::sync::atomic::fence(SeqCst);
        stale_read();
    };
    let replay = |token: &str| {
        Builder::new()
            .set("advice", "off")
            .set("replay", token)
            .explore(model)
    };
    let migrated = replay("fsv1-pgh1008hpma81c29132gss");
    assert!(migrated.notes[0].contains("earlier release"), "{migrated}");
    let token = migrated.replay.unwrap();
    let again = replay(&token);
    assert!(
        token.starts_with("fsv2-") && again.notes.is_empty(),
        "{again}"
    );
    assert_eq!((again.kind, again.runs), (Some(Kind::Panic), 1));
}
