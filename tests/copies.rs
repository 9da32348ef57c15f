//! A run that begins from a copy does what a whole one would. A model that counts its starts gets no copies, and so
//! is the reference. The tests take turns, and have a process to themselves, since any other would disturb the copies.

#[expect(dead_code)]
#[path = "engine/interpret.rs"]
mod interpret;

use fsv::model::{Kind, Memory, Verdict};
use fsv::sync::atomic::{AtomicU32, Ordering::*};
use fsv_oracle::generate;
use interpret::{Run, builder};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Read;
use std::sync::atomic::{AtomicBool as StdBool, AtomicU64 as StdU64};
use std::time::{Duration, Instant};

fn turn() -> std::sync::MutexGuard<'static, ()> {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    TURN.lock().unwrap_or_else(|poison| poison.into_inner())
}

/// What follows it is worth a copy. It reads the clock, since a loop of known length might be optimised away.
fn dawdle() {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(100) {}
}

/// Has 1,680 executions.
fn race() {
    let count = AtomicU32::new(0);
    fsv::threads!(adder[3]: |_| (0..3).for_each(|_| _ = count.fetch_add(1, Relaxed)));
}

fn verified(model: impl Fn() + Sync) -> u64 {
    let (_turn, report) = (turn(), builder(Memory::Weak).explore(model));
    assert_eq!(
        (report.verdict, report.executions),
        (Verdict::Verified, 1680),
        "{report}"
    );
    report.runs
}

#[test]
fn what_a_set_up_does_outside_the_model_is_done_in_every_run() {
    static STARTS: StdU64 = StdU64::new(0);
    let runs = verified(|| (STARTS.fetch_add(1, Relaxed), dawdle(), race()).2);
    assert_eq!(STARTS.load(Relaxed), runs);

    let is_used = StdBool::new(false);
    verified(|| {
        is_used.store(false, Relaxed);
        dawdle();
        race();
        assert!(!is_used.swap(true, Relaxed));
    });
}

#[test]
fn what_a_set_up_holds_is_given_back_once() {
    static SHARED: std::sync::LazyLock<std::sync::Arc<u8>> =
        std::sync::LazyLock::new(Default::default);
    let kept = SHARED.clone();
    verified(|| (SHARED.clone(), dawdle(), race()).2);
    assert_eq!(std::sync::Arc::strong_count(&kept), 2);

    verified(|| {
        let mut file =
            std::fs::File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")).unwrap();
        dawdle();
        race();
        file.read_exact(&mut [0; 8]).unwrap();
    });

    #[cfg(unix)]
    // SAFETY: the block is freed once.
    verified(|| unsafe {
        let block = std::hint::black_box(libc::malloc(48));
        (dawdle(), race(), libc::free(block)).2
    });
}

#[test]
fn large_blocks_locks_and_thread_locals_are_as_the_set_up_left_them() {
    fsv::thread_local!(static OWN: std::cell::Cell<u8> = std::cell::Cell::new(0));
    verified(|| {
        let (mut table, lock) = (
            vec![1u8; 100_000],
            fsv::sync::Arc::new(fsv::sync::Mutex::new(1)),
        );
        let mut guard = lock.lock().unwrap();
        OWN.set(1);
        dawdle();
        race();
        let old = [
            std::mem::take(&mut table[99_999]),
            std::mem::take(&mut *guard),
            OWN.take(),
        ];
        assert_eq!(old, [1; 3]);
    });
}

#[test]
fn a_long_set_up_of_atomics_keeps_its_values_and_its_failures() {
    let _turn = turn();
    let model = |is_racy: bool| {
        let table = Vec::from_iter((0..2000).map(|_| AtomicU32::new(1)));
        table
            .iter()
            .zip(0..)
            .for_each(|(slot, index)| _ = slot.fetch_add(index, Relaxed));
        let add = || match is_racy {
            true => table[1999].store(table[1999].load(Relaxed) + 1, Relaxed),
            false => _ = table[1999].fetch_add(1, Relaxed),
        };
        fsv::threads!(add, add);
        assert_eq!(
            [table[700].load(Relaxed), table[1999].load(Relaxed)],
            [701, 2002]
        );
    };
    let kinds = [false, true].map(|is_racy| builder(Memory::Weak).explore(|| model(is_racy)).kind);
    assert_eq!(kinds, [None, Some(Kind::Panic)]);
}

/// Results leave the model through files, since a change to a static would rule out copies.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn random_programs_have_the_same_runs() {
    use std::io::Write;
    static STARTS: StdU64 = StdU64::new(0);
    let (_turn, mut shortened) = (turn(), 0);
    let features = generate::Features {
        locks: true,
        forks: true,
        weak_cas: true,
        ..Default::default()
    };
    for (seed, bound) in generate::seeds(24).zip([None, None, Some(2)].into_iter().cycle()) {
        let program = generate::program(seed, 14, features);
        let outcomes = |counts_starts: bool| {
            let paths =
                ["starts", "outcomes"].map(|it| format!("{}/{it}", env!("CARGO_TARGET_TMPDIR")));
            let [starts, outcomes] = &paths
                .each_ref()
                .map(|path| std::fs::File::create(path).unwrap());
            let mut builder = builder(Memory::Weak);
            (builder.preemption_bound, builder.max_permutations) = (bound, Some(1200));
            let report = builder.explore(|| {
                counts_starts.then(|| STARTS.fetch_add(1, Relaxed));
                { starts }.write_all(&[0]).unwrap();
                dawdle();
                let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(program.run());
                { outcomes }.write_all(&hash.to_le_bytes()).unwrap();
            });
            let [starts, outcomes] = paths.map(|path| std::fs::read(path).unwrap());
            (
                starts.len(),
                (report.verdict, report.kind, report.executions, outcomes),
            )
        };
        let ((all, expected), (starts, found)) = (outcomes(true), outcomes(false));
        assert!(found == expected, "seed {seed}: {program:?}");
        shortened += u32::from(starts < all);
    }
    assert!(shortened > 0, "no run began from a copy");
    println!("{shortened} searches made copies");
}
