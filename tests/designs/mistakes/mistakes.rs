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
    design unclosed_option { var x: Option<0..3; }
    design rust_collection { var x: Vec<bool>; }
    design bag_without_bound { var x: Bag<bool>; }
    design root_cause { var x: Message; enum Message { Ping(u8) } }
    design endless_type { struct Node { next: Option<Node> } }
    design endless_def { def a = b; def b = a; invariant i: a; }
    design missing_field { struct P { x: bool, y: bool } var p: P = P { x: true }; }
    design missing_payload { enum M { Ping(bool) } var m: M; invariant i: m == Ping; }
    design missing_nested_arm { var x: Option<bool>; invariant i: match x { None | Some(true) => true }; }
    design wrong_member { var s: Set<0..3>; action a { s.insert(true); } }
    design insert_in_guard { var s: Set<0..3>; invariant i: { s.insert(1); true }; }
    design map_assigned { var m: Map<bool, bool>; action a { m[true] = true; } }
    design no_domain { var x: 0..3; invariant i: all(y in x, true); }
    design unknown_flaw { var net: network(bool, 1, slow); }
    design symmetric_default { type N = symmetric(3); var leader: N; }
    design symmetric_order { type N = symmetric(3); invariant i: all(a in N, b in N, a < b); }
    design symmetric_literal { type N = symmetric(3); var on: [bool; N]; invariant i: on[0]; }
    design symmetric_cast { type N = symmetric(3); invariant i: all(a in N, a as int > 0); }
    design symmetric_array { type N = symmetric(2); var on: [bool; N]; action a { on = [true, false]; } }
    design symmetric_loop { type N = symmetric(3); var last: Option<N>; action a { for n in N { last = Some(n); } } }
    design symmetric_sum { type N = symmetric(2); var c: chan(bool, 2); action a { assert!(any(n in N, c.recv())); } }
    design let_across_steps { process p { run { let x = 1; } } }
    design no_loop { process p { run { break; } } }
    design unknown_label { process p { run { 'a: await true; } } invariant i: p.pc == b; }
    design pc_assigned { process p { run { 'a: pc = a; } } }
    design unknown_argument { fair(j) action a(i in 0..2) {} }
    design enabled_in_guard { action a when enabled(a) {} }
    design constrained_ctl { var x: bool; constraint x; ctl c: EF(x); }
    design unquantified { var x: bool; ctl c: A(F(AG(X(x)))); }
    design mapped_twice { refines r: other() { x = 1; x = 2; } }
    design fact_without_atoms { fact true; }
    design atoms_with_state { atoms N: 2; var x: bool; }
    design unknown_column { atoms N: 2; relation r: N -> M; }
    design bad_join { atoms N: 2; atoms M: 2; relation r: N -> M; fact r.join(r).is_empty(); }
    design bad_closure { atoms N: 2; atoms M: 2; relation r: N -> M; fact r.closure().is_empty(); }
    design labelled_jump { process p { run { 'a: return; } } }
    design stale_argument { var x: 0..3; def grows(v) = next(v) >= v; step s: grows(x); }
    design stale_payload { var x: Option<bool>; ltl l: if let Some(v) = x { F(v) } else { true }; }

    check bad_option: unknown_name(), engine = smt;
    design two_clocks { var x: clock; var y: clock; invariant i: x - y < 3; }
    design copied_clock { var x: clock; var y: clock; action a { x = y; } }
    design clocks_compared { var x: [clock; 2]; invariant i: (x[0], 1) == (x[1], 1); }
    design stored_clock { var x: Option<clock>; }
    design perfect_queue { var q: chan(bool); }
    design numbered_crowd { process p(i in any) {} }
    design one_of_a_crowd { process p(_ in any) { var b: bool; } invariant i: p.b; }
    design call_in_expression { var x: bool; process m { run { x = !f(); } } proc f -> bool { return true; } }
    design missing_result { process m { run { f(); } } proc f -> bool { if true { return true; } } }
    design two_stacks { process m(i in 0..2) { run { f(); } } proc f {} }
    design no_caller { proc f {} }
    design response_without_time { var b: bool; response r: b => !b; }
}

fn main() {
    // The functions still exist, so a mistake gives one error and no more.
    let _ = (wrong_type(), parameter_assigned(1), unknown_item());
}
