//! Ten classic designs. Several have properties that are false, to show what a failure looks like.

fsv::design! {
    /// Dining philosophers. With `asym`, the last one takes the forks in the other order.
    pub design phil(n: usize, asym: bool) {
        require n >= 2;
        enum Phase { Think, One, Eat, Done }
        var pc: [Phase; n];
        var fork: [bool; n];

        process diner(i in 0..n) {
            let swapped = asym && i == n - 1;
            let a = if swapped { 0 } else { i };
            let b = if swapped { i } else { (i + 1) % n };
            action take1 when pc[i] == Think && !fork[a] { fork[a] = true; pc[i] = One; }
            action take2 when pc[i] == One && !fork[b] { fork[b] = true; pc[i] = Eat; }
            action put1 when pc[i] == Eat { fork[a] = false; pc[i] = Done; }
            action put2 when pc[i] == Done { fork[b] = false; pc[i] = Think; }
        }

        invariant apart: all(i in 0..n, !(pc[i] == Eat && pc[(i + 1) % n] == Eat));
        ltl lively: always(eventually(any(i in 0..n, pc[i] == Eat)));
        ltl served: always(implies(pc[0] == One, eventually(pc[0] == Eat)));
        ctl can_eat: AG(EF(pc[0] == Eat));
        ctl can_starve: EF(EG(pc[0] == One));
        def eats(i) = pc[i % n] == Eat;
        ctl two_of_three: E(G(F(eats(0))) && G(F(eats(1))) && F(G(!eats(2))));
        ctl takes_chances: A(implies(G(F(EX(eats(0)))), G(F(eats(0)))));
    }

    /// A table that is built on first use, behind a double-checked flag, and reset `r` times.
    pub design table(n: usize, r: usize, fix: bool) {
        enum At { Check, Lock, Recheck, Begin, Finish, Clear, Unlock, Read, Done }
        var needs_init: bool = true;
        var locked: bool;
        var modifying: bool;
        var left: 0..=r = r;
        var pc: [At; n];
        let out = if fix { Read } else { Unlock };

        process thread(i in 0..n) {
            action check when pc[i] == Check { pc[i] = if needs_init || fix { Lock } else { Read }; }
            action lock when pc[i] == Lock && !locked { locked = true; pc[i] = Recheck; }
            action recheck when pc[i] == Recheck { pc[i] = if needs_init { Begin } else { out }; }
            action begin when pc[i] == Begin { modifying = true; pc[i] = Finish; }
            action finish when pc[i] == Finish { modifying = false; pc[i] = Clear; }
            action clear when pc[i] == Clear { needs_init = false; pc[i] = out; }
            action unlock when pc[i] == Unlock { locked = false; pc[i] = if fix { Done } else { Read }; }
            action read when pc[i] == Read { pc[i] = if fix { Unlock } else { Done }; }
        }
        action reinit when left > 0 { left -= 1; needs_init = true; }

        def all_done = all(i in 0..n, pc[i] == Done);
        end all_done;
        invariant safe_read: !(modifying && any(i in 0..n, pc[i] == Read));
        invariant one_writer: count(i in 0..n, matches!(pc[i], Begin | Finish | Clear)) <= 1;
        reachable finished: all_done && left == 0;
        ltl terminates: eventually(all_done);
        ctl must_terminate: AF(all_done);
    }

    /// Peterson's filter lock. With `bug`, its two writes are swapped.
    pub design filter(n: usize, bug: bool) {
        require n >= 2;
        enum At { A, B, Wait, Cs }
        var pc: [At; n];
        var level: [0..n; n];
        var victim: [0..n; 1..n];

        process thread(i in 0..n) {
            action first when pc[i] == A {
                if bug { victim[level[i] + 1] = i } else { level[i] += 1 }
                pc[i] = B;
            }
            action second when pc[i] == B {
                if bug { level[i] += 1 } else { victim[level[i]] = i }
                pc[i] = Wait;
            }
            def ahead = all(k in 0..n, k == i || level[k] < level[i]);
            action pass when pc[i] == Wait && (victim[level[i]] != i || ahead) {
                pc[i] = if level[i] == n - 1 { Cs } else { A };
            }
            action leave when pc[i] == Cs { level[i] = 0; pc[i] = A; }
        }

        invariant mutex: count(i in 0..n, pc[i] == Cs) <= 1;
        ltl lively: always(eventually(any(i in 0..n, pc[i] == Cs)));
        ltl served: always(implies(pc[0] == Wait, eventually(pc[0] == Cs)));
        ctl can_enter: AG(EF(pc[0] == Cs));
        ctl must_enter: AG(implies(pc[0] == Wait, AF(pc[0] == Cs)));
    }

    /// Two-phase commit, with `n` resource managers.
    pub design twophase(n: usize) {
        enum Rm { Working, Prepared, Committed, Aborted }
        enum Tm { Init, Committed, Aborted }
        var rm: [Rm; n];
        var tm: Tm;
        var seen: [bool; n];
        var m_prep: [bool; n];
        var m_commit: bool;
        var m_abort: bool;

        process manager(i in 0..n) {
            action prepare when rm[i] == Working { rm[i] = Prepared; m_prep[i] = true; }
            action giveup when rm[i] == Working { rm[i] = Aborted; }
            action rcv_commit when m_commit { rm[i] = Committed; }
            action rcv_abort when m_abort { rm[i] = Aborted; }
        }
        process listener(i in 0..n) {
            action note when tm == Init && m_prep[i] { seen[i] = true; }
        }
        process coordinator {
            action commit when tm == Init && all(i in 0..n, seen[i]) { tm = Committed; m_commit = true; }
            action abort when tm == Init { tm = Aborted; m_abort = true; }
        }

        def decided = all(i in 0..n, matches!(rm[i], Committed | Aborted));
        def committed = all(i in 0..n, rm[i] == Committed);
        invariant consistent: !(any(i in 0..n, rm[i] == Committed) && any(i in 0..n, rm[i] == Aborted));
        reachable all_committed: committed;
        ltl decides: eventually(decided);
        ctl can_decide: AG(EF(decided));
        ctl can_commit: AG(EF(committed));
    }

    /// The alternating bit protocol. With `bug`, the sender accepts any acknowledgement.
    pub design abp(k: usize, bug: bool) {
        var sbit: 0..2;
        var rbit: 0..2;
        var sval: 0..3;
        var rval: 0..3;
        var wrong: bool;
        var data: chan((0..2, 0..3), k);
        var acks: chan(0..2, k);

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
        action losedata { data.recv(); }
        action loseack { acks.recv(); }

        invariant in_order: !wrong;
        ltl delivers: always(implies(rval == 0, eventually(rval == 1)));
        ctl can_deliver: AG(EF(rval == 1));
    }

    /// Chang and Roberts's election on a ring, with queues of `k` messages.
    pub design leader(n: usize, k: usize) {
        enum Status { Asleep, Candidate, Lost, Leader }
        var st: [Status; n];
        var q: [chan(1..=n, k); n];

        process node(i in 0..n) {
            let id = n - i;
            let right = (i + 1) % n;
            def has_mail = st[i] != Asleep && !q[i].is_empty();
            action start when st[i] == Asleep { q[right].send(id); st[i] = Candidate; }
            action drop when has_mail && q[i].head() < id { q[i].recv(); }
            action forward when has_mail && q[i].head() > id { q[right].send(q[i].recv()); st[i] = Lost; }
            action win when has_mail && q[i].head() == id { q[i].recv(); st[i] = Leader; }
        }

        end st[0] == Leader;
        invariant only_first: all(i in 1..n, st[i] != Leader);
        reachable elected: st[0] == Leader;
        ltl stays_leader: eventually(always(st[0] == Leader));
        ctl must_stay_leader: AF(AG(st[0] == Leader));
    }

    /// A synchronous server whose input changes freely.
    pub design request {
        enum Status { Ready, Busy }
        var request: bool = any;
        var status: Status;

        next {
            request = either(false, true);
            status = match status {
                Ready if request => Busy,
                Ready => Ready,
                Busy => either(Ready, Busy),
            };
        }

        ltl answers: always(implies(request, eventually(status == Busy)));
        ltl often_ready: always(eventually(status == Ready));
        ltl often_busy: always(eventually(status == Busy));
        ctl must_answer: AG(implies(request, AF(status == Busy)));
        ctl can_be_ready: AG(EF(status == Ready));
        ctl must_be_ready: AG(AF(status == Ready));
        ctl can_idle: EG(status == Ready);
        def busy = status == Busy;
        ctl busy_needs_requests: A(implies(G(F(busy)), G(F(request))));
        ctl always_busy_needs_requests: implies(AG(AF(busy)), AG(AF(request)));
        ctl can_retire: E(X(busy) && F(G(AX(!busy))));
    }

    /// Traffic and pedestrian lights, synchronous. With `set`, the button starts pressed.
    pub design lights(set: bool) {
        enum Light { Red, Yellow, Green }
        enum Ped { Wait, Walk, Flash }
        enum Button { Reset, Set }
        var light: Light;
        var ped: Ped;
        var button: Button = any;
        init !set || button == Set;

        next {
            light = match (light, button) {
                (Red, Reset) => Green,
                (Red, Set) => Red,
                (Green, Set) => either(Green, Yellow),
                (Green, Reset) => Green,
                (Yellow, _) => either(Yellow, Red),
            };
            ped = match ped {
                Wait => if light == Red { Walk } else { Wait },
                Walk => either(Walk, Flash),
                Flash => either(Flash, Wait),
            };
            button = match button {
                Set => if ped == Walk { Reset } else { Set },
                Reset => if light == Green { either(Reset, Set) } else { Reset },
            };
        }

        invariant safe: implies(ped == Walk, light != Green);
        ltl turns_green: always(implies(light == Red && button == Reset, eventually(light == Green)));
        ltl lets_walk: always(implies(button == Set, eventually(ped == Walk)));
        ctl can_walk: AG(EF(ped == Walk));
        ctl must_turn_red: AG(AF(light == Red));
        def green = light == Green;
        def walk = ped == Walk;
        ctl can_stay_green: E(U(EX(walk), G(green && !walk)));
        ctl can_serve_both: E(G(!(green && walk)) && G(F(walk)) && G(F(AX(green))));
    }

    /// The smallest design on which LTL and CTL disagree.
    pub design settle {
        var s: 0..=2;

        process only {
            action stay when s == 0 {}
            action go when s == 0 { s = 1; }
            action rest when s >= 1 { s = 2; }
        }

        ltl settles: eventually(always(s != 1));
        ltl often_rests: always(eventually(s == 2));
        ctl must_settle: AF(AG(s != 1));
        ctl can_rest: AG(EF(s == 2));
        // Formulas of CTL*, and formulas of CTL that look like them but have the other verdict.
        ctl settles_and_can_rest: A(F(G(s != 1))) && AG(EF(s == 2));
        ctl can_pass_often: E(G(F(s == 1)));
        ctl can_keep_the_chance: EG(EF(s == 1));
        ctl stays_or_rests: A(G(s == 0) || F(AG(s == 2)));
        ctl must_stay_or_must_rest: AG(s == 0) || AF(AG(s == 2));
        ctl calm_twice: A(F(s != 1 && X(s != 1)));
        ctl must_be_calm_twice: AF(s != 1 && AX(s != 1));
    }

    /// Milner's scheduler: `n` cyclers pass a token, and each starts a task in its turn.
    pub design milner(n: usize) {
        require n >= 1;
        var c: [bool; n] = |i| i == 0;
        var t: [bool; n];
        var h: [bool; n];

        process cycler(i in 0..n) {
            action start when c[i] && !t[i] { c[i] = false; h[i] = true; t[i] = true; }
            action pass when h[i] { h[i] = false; c[(i + 1) % n] = true; }
            action end when t[i] { t[i] = false; }
        }

        invariant one_token: sum(i in 0..n, c[i] as int + h[i] as int) == 1;
        reachable all_busy: all(i in 0..n, t[i]);
        ltl turns: always(eventually(h[0]));
        ltl ends: always(implies(t[0], eventually(!t[0])));
        ctl must_turn: AG(AF(h[0]));
        ctl can_idle: AG(EF(!any(i in 0..n, t[i])));
    }
}
