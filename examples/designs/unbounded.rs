//! Designs with no bounds. In each, the main property is `safe`.

fsv::design! {
    /// A simple form of Fischer's mutual exclusion. With `a = 2` and `b = 1`, only delays that are
    /// fractions break it.
    pub design simple(n: usize, a: usize, b: usize) {
        enum Phase { Start, Set, Inside }
        var v: 0..n;
        process p(i in 0..n) {
            var pc: Phase;
            var x: clock;
            action set when pc == Start && x < a { v = i; x = 0; pc = Set; }
            action enter when pc == Set && x > b && v == i { pc = Inside; }
        }
        end true;
        invariant safe: count(i in 0..n, p[i].pc == Inside) <= 1;
    }

    /// Fischer's mutual exclusion: a process writes its name within `a`, and waits for `b`.
    pub design fischer(n: usize, a: usize, b: usize, strict: bool) {
        enum Phase { Idle, Asking, Waiting, Inside }
        var id: 0..=n;
        process p(i in 0..n) {
            var pc: Phase;
            var x: clock;
            stay pc != Asking || x <= a;
            def has_waited = if strict { x > b } else { x >= b };
            action ask when matches!(pc, Idle | Waiting) && id == 0 { x = 0; pc = Asking; }
            action set when pc == Asking { id = i + 1; x = 0; pc = Waiting; }
            action enter when pc == Waiting && id == i + 1 && has_waited { pc = Inside; }
            action leave when pc == Inside { id = 0; pc = Idle; }
        }
        invariant safe: count(i in 0..n, p[i].pc == Inside) <= 1;
    }

    /// A grant travels for at most `d`, a client uses it for at most `u`, and the server takes it
    /// back after `t`.
    pub design lease(n: usize, d: usize, u: usize, t: usize) {
        enum Phase { Idle, Sent, Inside }
        var owner: 0..=n;
        var s: clock;
        process client(i in 0..n) {
            var pc: Phase;
            var x: clock;
            stay pc != Sent || x <= d;
            stay pc != Inside || x <= u;
            action grant when pc == Idle && owner == 0 { owner = i + 1; s = 0; x = 0; pc = Sent; }
            action renew when pc == Inside && owner == i + 1 { s = 0; x = 0; pc = Sent; }
            action get when pc == Sent { x = 0; pc = Inside; }
            action drop when pc != Idle { pc = Idle; }
        }
        action expire when owner != 0 && s > t { owner = 0; }
        invariant safe: count(i in 0..n, client[i].pc == Inside) <= 1;
    }

    /// Esparza and Schwoon's plotter, which draws a skyline.
    pub design plotter(bug: bool) {
        enum Stroke { Nothing, Up, Down, Right }
        var last: Stroke;
        var wrong: bool;
        process main { run { s(); } }
        proc s {
            either { return; } or { up(); m(); down(); }
        }
        proc m {
            either { s(); right(); either { m(); } or {} }
            or { up(); m(); down(); }
            or { await bug; }
        }
        proc up { atomic { wrong |= last == Down; last = Up; } }
        proc down { atomic { wrong |= last == Up; last = Down; } }
        proc right { last = Right; }

        def done = main.pc == Done;
        invariant safe: !wrong;
        ltl up_unless_right: G(implies(last == Up, W(last != Down, last == Right)));
        ltl down_unless_right: G(implies(last == Down, W(last != Up, last == Right)));
        ltl down_then_right_or_done: G(implies(last == Down, F(last == Right || done)));
        ltl ends_climbs_or_goes_right: F(done) || F(G(last == Up)) || G(F(last == Right));
        // These are false.
        ltl up_until_right: G(implies(last == Up, U(last != Down, last == Right)));
        ltl down_until_right: G(implies(last == Down, U(last != Up, last == Right)));
        ltl ends: F(done);
        ltl ends_or_goes_right: F(done) || G(F(last == Right));
        ltl ends_or_climbs: F(done) || G(F(last == Up));
    }

    /// A re-entrant lock whose count sticks at `k`.
    pub design nest(k: usize, bug: bool) {
        var held: 0..=k;
        var wrong: bool;
        process main { run { walk(); wrong |= held != 0; } }
        proc walk {
            var took: bool;
            atomic { took = held < k; held += took as int; }
            either { walk(); } or {}
            either { walk(); } or {}
            atomic { if held == 0 { wrong = true; } else if took || bug { held -= 1; } }
        }
        invariant safe: !wrong;
        ltl ends_or_sticks: F(main.pc == Done) || F(G(held == k));
        // This is false, but only on a stack that grows for ever.
        ltl releases: G(implies(held > 0, F(held == 0)));
    }

    /// Bebop's test: each of `n` levels may call the next one twice.
    pub design level(n: usize, g0: bool, always_calls: bool) {
        var g: bool = g0;
        var wrong: bool;
        process main { run { level(1); level(1); wrong = !g; } }
        proc level(j: 1..=n) {
            var c: 0..8;
            if g && !always_calls {
                while c < 7 { c += 1; }
            } else if j < n {
                level(j + 1);
                level(j + 1);
            }
            g = !g;
        }
        invariant safe: !wrong;
        ltl ends: F(main.pc == Done);
    }

    /// A semaphore with `k` permits, which can be reset.
    pub design sem(k: usize, bug: bool) {
        enum Phase { Idle, Waiting, Inside }
        var free: nat = k;
        process client(_ in any) {
            var at: Phase;
            action ask when at == Idle { at = Waiting; }
            action enter when at == Waiting && free >= 1 { at = Inside; free -= 1; }
            action leave when at == Inside { at = Idle; free += 1; }
        }
        action recover {
            for c in client { if !(bug && c.at == Inside) { c.at = Idle; } }
            free = k;
        }
        invariant safe: count(c in client, c.at == Inside) <= k;
    }

    /// A lock for up to `k` readers or one writer. With `bug`, the count of readers sticks (1),
    /// wraps (2), or does either (3).
    pub design rw(k: usize, bug: usize) {
        enum Role { Idle, Reading, Writing }
        var readers: nat;
        var room: nat = k;
        process client(_ in any) {
            var at: Role;
            action begin when at == Idle && room >= 1 { at = Reading; room -= 1; readers += 1; }
            action finish when at == Reading && readers >= 1 { at = Idle; room += 1; readers -= 1; }
            action lock when at == Idle && room >= k { at = Writing; room -= k; }
            action unlock when at == Writing { at = Idle; room += k; }
            action stick when bug % 2 == 1 && at == Idle && readers >= k { at = Reading; }
            action wrap when bug >= 2 && at == Idle && readers >= k { at = Reading; readers = 0; room = k; }
        }
        end bug != 0;
        def writers = count(c in client, c.at == Writing);
        invariant safe: writers == 0 || (writers == 1 && !any(c in client, c.at == Reading));
    }

    /// Cache coherence. In the Illinois protocol, a cache that reads a line alone owns it.
    pub design mesi(bug: usize, illinois: bool) {
        enum Line { Invalid, Modified, Exclusive, Shared }
        process cache(_ in any) {
            var line: Line;
            def is_alone = all(c in others, c.line == Invalid);
            def own = { for c in others { c.line = Invalid; } line = Exclusive; };
            action read when line == Invalid && !(illinois && is_alone) {
                for c in others {
                    if c.line == Modified || (c.line == Exclusive && bug != 1) { c.line = Shared; }
                }
                line = Shared;
            }
            action alone when illinois && line == Invalid && is_alone { line = Exclusive; }
            action miss when line == Invalid { own; }
            action upgrade when bug != 2 && line == Shared { own; }
            action evict_one(c in others) when bug == 2 && line == Shared && c.line == Shared {
                c.line = Invalid;
                line = Exclusive;
            }
            action write when line == Exclusive { line = Modified; }
            action evict when line != Invalid { line = Invalid; }
        }
        def owners = count(c in cache, matches!(c.line, Modified | Exclusive));
        invariant safe: owners == 0 || (owners == 1 && !any(c in cache, c.line == Shared));
    }

    /// The alternating bit protocol, over channels with no capacity.
    pub design abp(bug: bool) {
        var sbit: 0..2;
        var rbit: 0..2;
        var sval: 0..3;
        var rval: 0..3;
        var wrong: bool;
        var data: lossy_chan((0..2, 0..3));
        var acks: lossy_chan(0..2);

        action send { data.send((sbit, sval)); }
        action recv {
            let (bit, value) = data.recv();
            if bit == rbit {
                wrong |= value != rval;
                rbit = 1 - rbit;
                rval = (rval + 1) % 3;
            }
        }
        action ack { acks.send(1 - rbit); }
        action getack {
            if acks.recv() == sbit || bug {
                sbit = 1 - sbit;
                sval = (sval + 1) % 3;
            }
        }
        invariant safe: !wrong;
    }

    /// Up to `k` numbers are queued, and then read. With `bug`, one more is (1), or the reader
    /// expects none to be lost (2).
    pub design batch(k: usize, bug: usize) {
        var go: bool;
        var n: 0..=k + 1;
        var m: 0..=k + 1;
        var wrong: bool;
        var queue: lossy_chan(0..=k);

        action put when !go && (n < k || (bug == 1 && n == k)) { queue.send(n); n += 1; }
        action close when !go { go = true; }
        action get when go {
            let v = queue.recv();
            wrong = m == k || if bug == 2 { v != m } else { v < m };
            m += 1;
        }
        end go;
        invariant safe: !wrong;
    }

    /// A loop that takes a lock, and lets go of it unless it is about to end.
    pub design lockloop(bug: bool) {
        var pc: 1..=6;
        var locked: bool;
        var wrong: bool;
        var old: int = any;
        var new: int = any;

        action lock when pc == 1 { wrong = locked; locked = true; old = new; pc = 2; }
        action branch when pc == 2 { pc = either(3, 4); }
        action unlock when pc == 3 { wrong = !locked; locked = false; new += !bug as int; pc = 4; }
        action test when pc == 4 { pc = if new != old { 1 } else { 5 }; }
        action finish when pc == 5 { wrong = !locked; locked = false; pc = 6; }
        end pc == 6;
        invariant safe: !wrong;
    }

    /// A ticket lock. With `bug`, taking a ticket is two steps.
    pub design ticket(n: usize, bug: bool) {
        enum Phase { Idle, Taking, Waiting, Inside }
        var next_ticket: int;
        var serving: int;
        process p(i in 0..n) {
            var pc: Phase;
            var ticket: int;
            action take when pc == Idle {
                ticket = next_ticket;
                if bug { pc = Taking; } else { next_ticket += 1; pc = Waiting; }
            }
            action count_up when pc == Taking { next_ticket = ticket + 1; pc = Waiting; }
            action enter when pc == Waiting && ticket == serving { pc = Inside; }
            action leave when pc == Inside { serving += 1; pc = Idle; }
        }
        end bug;
        invariant safe: count(i in 0..n, p[i].pc == Inside) <= 1;
    }

    /// Lamport's bakery for two. With `bug`, neither waits for the other to pick its number.
    pub design bakery(bug: bool) {
        enum Phase { Idle, Picking, Waiting, Inside }
        process p(i in 0..2) {
            var pc: Phase;
            var y: int;
            var t: int;
            let j = 1 - i;
            def is_first = p[j].y == 0 || y + i <= p[j].y;
            action look when pc == Idle { t = p[j].y + 1; pc = Picking; }
            action pick when pc == Picking { y = t; pc = Waiting; }
            action enter when pc == Waiting && (bug || p[j].pc != Picking) && is_first { pc = Inside; }
            action leave when pc == Inside { y = 0; pc = Idle; }
        }
        invariant safe: count(i in 0..2, p[i].pc == Inside) <= 1;
    }

    /// Each turn shares three units between `a` and `b`.
    pub design split(bug: bool) {
        var n: int = any;
        var c: int;
        var a: int;
        var b: int;
        var done: bool;
        init n >= 0;
        def limit = n + bug as int;
        action turn when !done && c < limit {
            c += 1;
            either({ a += 1; b += 2; }, { a += 2; b += 1; });
        }
        action finish when !done && c >= limit { done = true; }
        end done;
        invariant safe: implies(done, a + b == 3 * n);
    }

    /// `x` catches up with `y` in `h` steps, and then both take `h` more.
    pub design deep(h: usize, bug: bool) {
        var b: int = any;
        var x: int = any;
        var y: int = any;
        init x == b && y == b + h;
        def meeting = b + h - bug as int;
        action alone when x < meeting { x += 1; }
        action together when meeting <= x && x < b + 2 * h { x += 1; y += 1; }
        end x >= b + 2 * h;
        invariant safe: implies(x == b + 2 * h, y == x);
    }

    /// `x` goes up by 6 or down by `s`.
    pub design parity(s: usize) {
        var x: int;
        action up { x += 6; }
        action down { x -= s; }
        invariant safe: x != 1;
    }
}

macro_rules! window {
    ($name:ident $(, $k:ident)?) => {
        fsv::design! {
            /// A sliding window with `m` sequence numbers, of which the sender uses `w` and the
            /// receiver `r`. Messages count up to `2 * m`, so that a mistake shows.
            pub design $name(m: usize, w: usize, r: usize $(, $k: usize)?) {
                require r >= 1;
                type Count = 0..2 * m;
                var sent: Count;
                var received: Count;
                var got: [bool; r];
                var wrong: bool;
                var data: lossy_chan(Count $(, $k)?);
                var acks: lossy_chan(0..m $(, $k)?);

                action send(k in 0..w) { data.send((sent + k) % (2 * m)); }
                action recv {
                    let n = data.recv();
                    let k = (n - received).rem_euclid(m);
                    if k < r && n != (received + k) % (2 * m) {
                        wrong = true;
                    } else if k < r {
                        got[k] = true;
                        for _ in 0..r {
                            if got[0] {
                                for i in 1..r { got[i - 1] = got[i]; }
                                got[r - 1] = false;
                                received = (received + 1) % (2 * m);
                            }
                        }
                    }
                }
                action ack { acks.send(received % m); }
                action getack {
                    let k = (acks.recv() - sent).rem_euclid(m);
                    if k <= w { sent = (sent + k) % (2 * m); }
                }
                invariant safe: !wrong;
            }
        }
    };
}
window!(window);
window!(window_with_capacity, k);
