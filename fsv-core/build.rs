//! Passes on what `cargo fsv` has taken from the compiler's libraries.

fn main() {
    println!("cargo::rerun-if-env-changed=FSV_START");
    let start = std::env::var("FSV_START").ok();
    println!("cargo::rustc-env=FSV_START={}", start.as_deref().unwrap_or("lang_start_internal"));
    // The linker meets this crate before `core` and `alloc`, and so takes their functions from here.
    if start.is_some() {
        println!("cargo::rustc-link-search=native={}/..", env!("CARGO_MANIFEST_DIR"));
        println!("cargo::rustc-link-lib=static=instrumented");
    }
}
