//! What rustc is told for an instrumented crate.

use crate::runtime::Runtime;
use anyhow::Result;

/// The thread sanitizer's pass turns std's own atomics into calls. Plain accesses are left to the
/// address sanitizer's, which takes them in any size.
const PASSES: &str = "function(tsan) forceattrs asan";

const LLVM_OPTIONS: &[&str] = &[
    // It also keeps the optimiser from adding reads that the program does not make.
    "force-attribute=sanitize_address",
    // A call for each access, none left out, and no change to the layout of anything.
    "asan-instrumentation-with-call-threshold=0",
    "asan-opt=0",
    "asan-use-stack-safety=0",
    "asan-stack=0",
    "asan-instrument-dynamic-allocas=0",
    "asan-globals=0",
    "asan-constructor-kind=none",
    "tsan-instrument-func-entry-exit=0",
    "tsan-handle-cxx-exceptions=0",
    // An instruction that stands for two has no line, and its line tells what sort of operation it is.
    "simplifycfg-hoist-common=0",
    "simplifycfg-sink-common=0",
    "enable-tail-merge=0",
];

pub fn instrumentation() -> impl Iterator<Item = String> {
    let options = [
        "-Copt-level=2",
        "-Clto=off",
        "-Cpanic=unwind",
        "-Cstrip=none",
        "-Csplit-debuginfo=off",
        "-Cforce-frame-pointers=yes",
        "-Cno-vectorize-loops",
        "-Cno-vectorize-slp",
    ];
    let llvm = LLVM_OPTIONS.iter().map(|option| format!("-Cllvm-args=-{option}"));
    options.into_iter().map(str::to_owned).chain([format!("-Cpasses={PASSES}")]).chain(llvm)
}

/// Lets a crate find the runtime under these names.
pub fn libraries(runtime: &Runtime, names: &[(&str, &str)]) -> Vec<String> {
    let paths = runtime.dependencies().map(|path| format!("-Ldependency={}", path.display()));
    let externs = names
        .iter()
        .map(|(name, library)| format!("--extern={name}={}", runtime.library(library).display()));
    paths.into_iter().chain(externs).collect()
}

pub const FACADES: &[(&str, &str)] =
    &[("std", "fsv_std"), ("core", "fsv_core"), ("__fsv_core", "fsv_core")];

/// An executable has fixed addresses, so that its runs and its replays have the same.
pub fn linking(runtime: &Runtime, is_executable: bool) -> Result<Vec<String>> {
    let wraps = runtime.wrapped_symbols()?.into_iter().map(|name| format!(",--wrap={name}"));
    let wraps = format!("-Clink-arg=-Wl{}", wraps.collect::<String>());
    Ok([wraps]
        .into_iter()
        .chain(is_executable.then(|| "-Crelocation-model=static".into()))
        .collect())
}
