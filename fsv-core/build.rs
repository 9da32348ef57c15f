//! Passes on the symbol of std's function that calls `main`, which `cargo fsv` has looked up.

fn main() {
    println!("cargo::rerun-if-env-changed=FSV_START");
    let symbol = std::env::var("FSV_START").unwrap_or("lang_start_internal".into());
    println!("cargo::rustc-env=FSV_START={symbol}");
}
