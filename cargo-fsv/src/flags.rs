//! What LLVM is told, so that code reports its accesses.

/// For the address sanitizer's pass, which takes plain accesses in any size.
const ACCESSES: &[&str] = &[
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
];

/// For the thread sanitizer's pass, which turns std's own atomics into calls.
const ATOMICS: &[&str] = &[
    "tsan-instrument-func-entry-exit=0",
    "tsan-handle-cxx-exceptions=0",
    // An instruction that stands for two has no line, and its line tells what sort of operation it is.
    "simplifycfg-hoist-common=0",
    "simplifycfg-sink-common=0",
    "enable-tail-merge=0",
];

pub fn for_rustc() -> impl Iterator<Item = String> {
    let options = [
        "-Cpasses=function(tsan) forceattrs asan",
        "-Copt-level=2",
        "-Clto=off",
        "-Cpanic=unwind",
        "-Cstrip=none",
        "-Csplit-debuginfo=off",
        "-Cforce-frame-pointers=yes",
        "-Cno-vectorize-loops",
        "-Cno-vectorize-slp",
    ];
    let llvm = ACCESSES.iter().chain(ATOMICS).map(|option| format!("-Cllvm-args=-{option}"));
    options.into_iter().map(str::to_owned).chain(llvm)
}

/// For the linker, to compile code that fsv calls too. It gets hooks of its own.
pub fn for_bitcode() -> impl Iterator<Item = String> {
    let options = ["-flavor", "gnu", "--relocatable", "--lto-newpm-passes=forceattrs,asan"];
    let own = ["asan-memory-access-callback-prefix=__asan_core_", "asan-instrument-atomics=0"];
    let llvm = ACCESSES.iter().copied().chain(own).map(|option| format!("--mllvm=-{option}"));
    options.into_iter().map(str::to_owned).chain(llvm)
}
