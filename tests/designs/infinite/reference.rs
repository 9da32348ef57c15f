//! The published answers for the designs of the example.

use fsv::design::{Design, Verdict};

use super::{checked, report};
use crate::{catalogue, holds, steps};

fn design(name: &str) -> Design {
    catalogue::find(name).unwrap()
}

#[track_caller]
fn is_safe(name: &str) {
    assert_eq!(
        checked(&design(name), "safe").verdict,
        Verdict::Verified,
        "{name}"
    );
}

#[track_caller]
fn fails_in(name: &str, length: usize) {
    let outcome = checked(&design(name), "safe");
    assert!(!holds(&outcome) && outcome.shortest, "{name}");
    assert_eq!(steps(&outcome), Some(length), "{name}");
}

#[track_caller]
fn fails_in_calls(name: &str, calls: u64) {
    let outcome = checked(&design(name), "safe");
    assert!(!holds(&outcome) && outcome.shortest, "{name}");
    assert_eq!(outcome.trace.unwrap().calls(), calls.to_string(), "{name}");
}

#[track_caller]
fn counts(name: &str, states: u64) {
    let size = design(name).count().unwrap();
    assert_eq!(
        (size.states, size.exact),
        (states.to_string(), true),
        "{name}"
    );
}

#[test]
fn the_simple_fischer_needs_fractions_to_fail() {
    for (n, states) in [(2, 9), (3, 25), (4, 65), (8, 2049)] {
        is_safe(&format!("simple:N={n},A=1,B=1"));
        counts(&format!("simple:N={n},A=1,B=1"), states);
    }
    for (n, states) in [(2, 13), (3, 49)] {
        fails_in(&format!("simple:N={n},A=2,B=1"), 4);
        counts(&format!("simple:N={n},A=2,B=1"), states);
    }
    assert!(report(&design("simple:A=2,B=1"), "safe").contains("after a delay of 3/2, enter"));
}

#[test]
fn fischer() {
    for (n, states) in [
        (2, 18),
        (3, 65),
        (4, 220),
        (5, 727),
        (8, 25_080),
        (9, 81_035),
        (10, 260_998),
    ] {
        let bound = if n < 5 { 2 } else { 10 };
        let report = design(&format!("fischer:N={n},A={bound},B={bound},STRICT=1")).explore();
        assert_eq!(
            (report.verdict, report.size.unwrap().states),
            (Verdict::Verified, states.to_string())
        );
    }
    for (n, sound, broken) in [(2, 18, 28), (3, 65, 152)] {
        is_safe(&format!("fischer:N={n},A=1,B=2,STRICT=0"));
        counts(&format!("fischer:N={n},A=1,B=2,STRICT=0"), sound);
        for variant in ["A=2,B=2,STRICT=0", "A=3,B=2,STRICT=1"] {
            fails_in(&format!("fischer:N={n},{variant}"), 6);
            counts(&format!("fischer:N={n},{variant}"), broken);
        }
    }
    fails_in("fischer:N=4,STRICT=0", 6);
    counts("fischer:N=4,STRICT=0", 752);
}

#[test]
fn lease() {
    for (n, sound, broken) in [(2, 7, 15), (3, 10, 31), (4, 13, 53)] {
        is_safe(&format!("lease:N={n},D=1,U=2,T=3"));
        counts(&format!("lease:N={n},D=1,U=2,T=3"), sound);
        fails_in(&format!("lease:N={n},D=1,U=2,T=2"), 5);
        counts(&format!("lease:N={n},D=1,U=2,T=2"), broken);
    }
    counts("lease:N=3,D=1,U=2,T=1", 43);
    counts("lease:N=3,D=2,U=3,T=1", 92);
    is_safe("lease:N=8,D=100,U=900,T=1000");
    counts("lease:N=8,D=100,U=900,T=1000", 25);
    fails_in("lease:N=8,D=100,U=900,T=999", 5);
    counts("lease:N=8,D=100,U=900,T=999", 201);
}

#[test]
fn plotter() {
    is_safe("plotter");
    fails_in_calls("plotter:BUG=1", 4);
    let report = design("plotter").keep_going(true).explore();
    for name in [
        "up_unless_right",
        "down_unless_right",
        "down_then_right_or_done",
        "ends_climbs_or_goes_right",
    ] {
        assert!(holds(report.property(name)), "{name}");
    }
    for name in [
        "up_until_right",
        "down_until_right",
        "ends",
        "ends_or_goes_right",
        "ends_or_climbs",
    ] {
        assert!(!holds(report.property(name)), "{name}");
    }
}

#[test]
fn nest() {
    for k in [1, 3, 8, 100, 1000] {
        let report = design(&format!("nest:K={k}")).keep_going(true).explore();
        let verdicts =
            ["safe", "ends_or_sticks", "releases"].map(|name| holds(report.property(name)));
        assert_eq!(verdicts, [true, true, false], "{report}");
    }
    for k in [1, 2, 3, 5, 8] {
        fails_in_calls(&format!("nest:K={k},BUG=1"), k + 1);
    }
}

#[test]
fn level() {
    for (n, all) in [3, 10, 1000, 5000]
        .into_iter()
        .flat_map(|n| [(n, 0), (n, 1)])
    {
        assert_eq!(
            design(&format!("level:N={n},G0=1,ALL={all}"))
                .explore()
                .verdict,
            Verdict::Verified
        );
    }
    for n in [3, 10, 100, 1000] {
        fails_in_calls(&format!("level:N={n},G0=0"), 2 * n);
    }
    for (n, calls) in [(3, 14), (10, 2046), (14, 32_766)] {
        fails_in_calls(&format!("level:N={n},G0=0,ALL=1"), calls);
    }
    let trace = checked(&design("level:N=1000,G0=0,ALL=1"), "safe")
        .trace
        .unwrap();
    // 2^1001 - 2
    assert!(
        trace.calls().len() == 302
            && trace.calls().starts_with("21430172")
            && trace.calls().ends_with("138750")
    );
    assert!(trace.steps.len() <= 400 && trace.steps.iter().any(|step| step.is_folded()));
}

#[test]
fn any_number_of_processes() {
    for name in [
        "sem:K=1",
        "sem:K=3",
        "sem:K=10",
        "sem:K=50",
        "rw:K=1",
        "rw:K=3",
        "rw:K=10",
        "rw:K=100",
        "mesi",
        "mesi:ILLINOIS=1",
    ] {
        assert_eq!(design(name).explore().verdict, Verdict::Verified, "{name}");
    }
    let mut broken = Vec::new();
    for k in [3, 10] {
        broken.push((format!("sem:K={k},BUG=1"), k + 1, 2 * k + 3, None));
        broken.push((format!("rw:K={k},BUG=1"), k + 1, 2 * k + 2, None));
        broken.push((format!("rw:K={k},BUG=2"), k + 2, k + 2, None));
        broken.push((format!("rw:K={k},BUG=3"), k + 1, 2 * k + 2, Some(k + 2)));
    }
    for illinois in [0, 1] {
        broken.push((format!("mesi:BUG=1,ILLINOIS={illinois}"), 2, 2, None));
        broken.push((format!("mesi:BUG=2,ILLINOIS={illinois}"), 3, 4, None));
    }
    for (name, least, length, shorter) in broken {
        fails_in(&name, length);
        assert_eq!(
            checked(&design(&name), "safe").least,
            Some(least as i64),
            "{name}"
        );
        let text = report(&design(&name), "safe");
        match shorter {
            Some(both) => assert!(
                text.contains(&format!("with N = {both}, a run of {both} steps fails")),
                "{text}"
            ),
            None => assert!(!text.contains("with N ="), "{text}"),
        }
    }
}

#[test]
fn lossy_channels() {
    is_safe("abp");
    counts("abp", 12);
    fails_in("abp:BUG=1", 6);
    let window = |(m, w, r)| format!("window:M={m},W={w},R={r}");
    let sizes = [
        (2, 1, 1),
        (3, 2, 1),
        (4, 2, 2),
        (4, 3, 1),
        (5, 3, 2),
        (5, 4, 1),
        (6, 3, 3),
    ];
    for (size, states) in sizes.into_iter().zip([8, 18, 32, 32, 60, 50, 96]) {
        is_safe(&window(size));
        counts(&window(size), states);
    }
    let sizes = [
        (2, 2, 1),
        (3, 2, 2),
        (3, 3, 1),
        (4, 3, 2),
        (5, 3, 3),
        (4, 4, 1),
        (6, 4, 3),
    ];
    sizes
        .into_iter()
        .zip([6, 6, 8, 8, 8, 10, 10])
        .for_each(|(size, length)| fails_in(&window(size), length));
    for (k, states) in [(3, 14), (10, 77)] {
        is_safe(&format!("batch:K={k}"));
        counts(&format!("batch:K={k}"), states);
        fails_in(&format!("batch:K={k},BUG=1"), 2 * k + 3);
        fails_in(&format!("batch:K={k},BUG=2"), 4);
    }
    assert!(
        report(&design("batch:BUG=2"), "safe").contains("after losses that leave queue = [1], get")
    );
}

#[test]
fn sliding_windows_with_a_capacity_of_three() {
    let sizes = [
        (2, 1, 1),
        (3, 2, 1),
        (4, 2, 2),
        (4, 3, 1),
        (5, 3, 2),
        (5, 4, 1),
        (6, 3, 3),
    ];
    for ((m, w, r), states) in sizes
        .into_iter()
        .zip([320, 5040, 7200, 37_440, 53_880, 179_710, 68_496])
    {
        counts(&format!("window:M={m},W={w},R={r},K=3"), states);
    }
}

#[test]
fn unbounded_integers() {
    for name in [
        "lockloop",
        "ticket:N=2",
        "ticket:N=3",
        "ticket:N=4",
        "bakery",
        "split",
        "deep:H=5",
        "deep:H=50",
        "parity:S=10",
    ] {
        is_safe(name);
    }
    let broken = [
        "lockloop",
        "ticket:N=2",
        "ticket:N=3",
        "ticket:N=4",
        "bakery",
        "split",
        "deep:H=5",
        "deep:H=50",
    ];
    for (name, length) in broken.into_iter().zip([5, 6, 6, 6, 6, 2, 10, 100]) {
        fails_in(
            &format!("{name}{}BUG=1", if name.contains(':') { ',' } else { ':' }),
            length,
        );
    }
    fails_in("parity:S=11", 3);
}
