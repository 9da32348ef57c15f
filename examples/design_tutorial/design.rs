//! The design of a table that is built on first use and can be told to rebuild.

fsv::design! {
    pub design table(threads: usize, resets: usize, fixed: bool) {
        enum At { Check, Lock, Recheck, Begin, Finish, Clear, Unlock, Read, Done }
        var needs_init: bool = true;
        var locked: bool;
        var modifying: bool;
        var resets_left: 0..=resets = resets;

        fair process reader(i in 0..threads) {
            var at: At = if fixed { Lock } else { Check };
            let built = if fixed { Read } else { Unlock };

            action check when at == Check { at = if needs_init { Lock } else { Read }; }
            action lock when at == Lock && !locked { locked = true; at = Recheck; }
            action recheck when at == Recheck { at = if needs_init { Begin } else { built }; }
            action begin when at == Begin { modifying = true; at = Finish; }
            action finish when at == Finish { modifying = false; at = Clear; }
            action clear when at == Clear { needs_init = false; at = built; }
            action unlock when at == Unlock { locked = false; at = if fixed { Done } else { Read }; }
            action read when at == Read { at = if fixed { Unlock } else { Done }; }
        }
        action reinit when resets_left > 0 { resets_left -= 1; needs_init = true; }

        def all_done = all(i in 0..threads, reader[i].at == Done);
        end all_done;
        invariant safe_read: !(modifying && any(i in 0..threads, reader[i].at == Read));
        ltl terminates: eventually(all_done);
    }

    check the_first_design_is_unsafe: table(2, 1, false), expect = invariant;
    check the_fixed_design_is_safe: table(4, 2, true);
}
