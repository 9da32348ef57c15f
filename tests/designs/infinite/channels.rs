//! Channels with no capacity, against the explicit engine with a fixed one.

use fsv::design::{Engine, Verdict};

use super::{checked, fails, seeded};
use crate::agreement::seeds;
use crate::{holds, outcome, steps};

/// A random machine with two channels. Each rule does two things with them.
macro_rules! machine {
    ($name:ident($seed:ident $(, $parameter:ident: $ty:ty)*) { $($items:tt)* }) => {
        seeded!($name($seed $(, $parameter: $ty)*) {
            var at: 0..5;
            var last: 0..2;
            def operate(k) = {
                let c = (dice(k, 2) + last * dice(k + 1, 2)) % 2;
                match dice(k + 2, 10) {
                    0 | 1 => { queue[c].send(dice(k + 3, 2)); }
                    2 => { queue[c].send(1 - last); }
                    3 => { last = queue[c].recv(); }
                    4 | 5 => { await queue[c].recv() == dice(k + 3, 2); }
                    6 => { if !queue[c].is_empty() && queue[c].head() == 1 { last = 1 - last; } }
                    7 => { await queue[c].is_empty(); }
                    _ => {}
                }
            };
            action rule(r in 0..8) when at == dice(20 * r, 5) * (r > 0) as int && may_act {
                operate(20 * r + 1);
                operate(20 * r + 6);
                at = dice(20 * r + 11, 5);
                acted;
            }
            invariant safe: !(at == 1 + dice(500, 4) && last == dice(501, 2)
                && (dice(502, 2) == 0 || (!queue[0].is_empty() && queue[0].head() == 1)));
            $($items)*
        });
    };
}

machine!(endless(seed) {
    var queue: [lossy_chan(0..2); 2];
    def may_act = true;
    def acted = {};
});

// At most `fuel` actions are taken, unless that is negative.
machine!(limited(seed, room: usize, fuel: i64, control: usize) {
    var queue: [lossy_chan(0..2, room); 2];
    var used: 0..=fuel.max(0);
    def may_act = used != fuel;
    def acted = { used += (fuel > 0) as int; };
    invariant avoids: 2 * at + last != control;
});

#[test]
fn channels_agree_with_fixed_capacities() {
    let mut failures = 0;
    for seed in seeds(120) {
        let found = checked(&endless(seed), "safe");
        match steps(&found) {
            None => assert!(
                holds(&found) && !fails(&limited(seed, 4, -1, 0), "safe"),
                "seed {seed}"
            ),
            Some(length) => {
                let fails_with =
                    |fuel: usize| fails(&limited(seed, 2 * length, fuel as i64, 0), "safe");
                assert!(
                    found.shortest && fails_with(length) && !fails_with(length - 1),
                    "seed {seed}"
                );
                failures += 1;
            }
        }
        if seed % 4 == 0 {
            let reached =
                (0..10).filter(|&control| fails(&limited(seed, 4, -1, control), "avoids"));
            assert_eq!(
                endless(seed).count().unwrap().states,
                reached.count().to_string(),
                "seed {seed}"
            );
        }
        // A full channel blocks too, so only a deadlock with room to spare must be found.
        let stuck = outcome(&limited(seed, 5, -1, 0), Engine::Explicit, "deadlock");
        let is_roomy = steps(&stuck).is_none_or(|length| length <= 1);
        assert!(
            !is_roomy || checked(&endless(seed), "deadlock").verdict == stuck.verdict,
            "seed {seed}"
        );
    }
    assert!(failures > 15, "{failures}");
}

fsv::design! {
    /// A sliding window of two, with three sequence numbers.
    design modulo_three {
        var s: 0..3;
        var r: 0..3;
        var data: lossy_chan(0..3);
        var acks: lossy_chan(0..3);
        action send(k in 0..2) { data.send((s + k) % 3); }
        action recv { if data.recv() == r { r = (r + 1) % 3; } }
        action ack { acks.send(r); }
        action getack { s = acks.recv(); }
    }

    /// Each turn takes one message and sends two.
    design growing {
        enum Message { Ping, Data(0..3) }
        var started: bool;
        var queue: lossy_chan(Message);
        action start when !started { started = true; queue.send(Data(1)); }
        action double { let m = queue.recv(); queue.send(m); queue.send(m); }
        end true;
        invariant pure: queue.is_empty() || queue.head() == Data(1);
    }
}

#[test]
fn acceleration_finds_the_published_contents() {
    let lines = modulo_three().contents().unwrap();
    assert_eq!(lines.len(), 9);
    assert_eq!(
        lines[..3],
        [
            "s = 0, r = 0; data = (1|2)* (0|2)* (0|1)*, acks = 0*",
            "s = 0, r = 1; data = (0|2)* (0|1)*, acks = 0* 1*",
            "s = 0, r = 2; data = (0|1)*, acks = 0* 1* 2*",
        ]
    );
}

#[test]
fn a_loop_that_sends_more_than_it_takes_is_accelerated() {
    assert_eq!(
        growing().contents().unwrap(),
        [
            "started = false; queue = empty",
            "started = true; queue = Data(1)*"
        ]
    );
    assert_eq!(growing().explore().verdict, Verdict::Verified);
}
