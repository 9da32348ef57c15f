// Only signatures are generated for a design with a mistake, so this stands in for the crate.
mod fsv_design {
    pub struct Design;
    pub mod __private {}
}

fsv_macros::expand_design! {
    fsv_design

    design unknown_name { var x: bool; action a when y { x = true; } }
    design wrong_type { var x: 0..4; action a { x = true; } }
    design wrong_variant { enum Phase { Idle, Busy } var at: Phase = Bsy; }
    design rust_type { var x: u8; }
    design size_from_state { var n: 0..4; var flags: [bool; n]; }
    design assignment_in_guard { var x: 0..4; action a when x = 1 {} }
    design comparison_as_statement { var x: 0..4; action a { x == 1; } }
    design parameter_assigned(n: usize) { action a { n = 1; } }
    design missing_arm { enum Phase { Idle, Busy } var at: Phase; invariant i: match at { Idle => true }; }
    design temporal_invariant { var x: bool; invariant i: always(x); }
    design mixed_logics { var x: bool; ltl l: always(EF(x)); }
    design receive_in_guard { var c: chan(bool, 1); action a when c.recv() {} }
    design choice_in_property { var x: 0..4; invariant i: x == choose(0..4); }
    design both_styles { var x: bool; action a {} next { x = !x; } }
    design declared_twice { var x: bool; var x: bool; }
    design unknown_item { variable x: bool; }
    design unbounded_loop { var x: bool; action a { while x {} } }

    check bad_option: unknown_name(), engine = smt;
}

fn main() {
    // The functions still exist, so a mistake gives one error and no more.
    let _ = (wrong_type(), parameter_assigned(1), unknown_item());
}
