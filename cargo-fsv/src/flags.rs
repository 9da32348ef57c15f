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

/// Accesses are instrumented before any pass that could remove one, such as a read whose value is unused.
const PASSES: &[&str] = &[
    "forceattrs",
    // These put locals in registers, and tell std's atomics their orderings.
    "always-inline,function(sroa),cgscc(devirt<4>(inline,function(sroa))),globaldce",
    "function(tsan),asan",
    // No call becomes a jump, since a hook goes by its return address.
    "function(simplifycfg,early-cse<memssa>,instcombine<no-verify-fixpoint>,jump-threading)",
    "function(correlated-propagation,adce,simplifycfg)",
];

pub fn for_rustc() -> impl Iterator<Item = String> {
    let options = [
        &format!("-Cpasses={}", PASSES.join(",")),
        "-Cno-prepopulate-passes",
        // At a higher level rustc inlines by itself, and then drops the reads that this leaves unused.
        "-Copt-level=1",
        // LLVM inlines only within a unit.
        "-Ccodegen-units=1",
        "-Clto=off",
        "-Cpanic=unwind",
        "-Cstrip=none",
        "-Csplit-debuginfo=off",
        "-Cforce-frame-pointers=yes",
        "-Cno-vectorize-loops",
        "-Cno-vectorize-slp",
    ];
    let llvm = ACCESSES.iter().chain(ATOMICS).map(|option| format!("-Cllvm-args=-{option}"));
    options.map(str::to_owned).into_iter().chain(llvm)
}

/// For the linker, to compile code that fsv calls too. It gets hooks of its own.
pub fn for_bitcode() -> impl Iterator<Item = String> {
    let options = ["-flavor", "gnu", "--relocatable", "--lto-newpm-passes=forceattrs,asan"];
    let own = ["asan-memory-access-callback-prefix=__asan_core_", "asan-instrument-atomics=0"];
    let llvm = ACCESSES.iter().copied().chain(own).map(|option| format!("--mllvm=-{option}"));
    options.into_iter().map(str::to_owned).chain(llvm)
}
