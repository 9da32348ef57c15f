//! Designs without the engine for code models, which leaves the global allocator to the user.
#![cfg(test)]

#[global_allocator]
static ALLOCATOR: std::alloc::System = std::alloc::System;

fsv_design::design! {
    design switches(n: usize) {
        var on: [bool; n];
        process switch(i in 0..n) {
            action flip { on[i] = !on[i]; }
        }
        invariant any_number: count(i in 0..n, on[i]) != n - 1 || any(i in 0..n, !on[i]);
    }

    check a_design_needs_no_engine: switches(3);

    #[ignore = "it is slow"]
    check slow: switches(40), max_duration = "2500ms", workers = 1;
}
