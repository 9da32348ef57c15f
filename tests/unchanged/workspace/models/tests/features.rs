use fsv::linearizability::Checker;
use fsv::model::{Builder, Kind, Verdict};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};

#[fsv::model(expect = panic)]
fn a_choice_and_a_stale_read() {
    let (data, ready) = (AtomicU32::new(0), AtomicBool::new(false));
    let order = [Release, Relaxed][fsv::choose(0..2)];
    fsv::threads! {
        writer: || { data.store(1, Relaxed); ready.store(true, order) },
        reader: || assert!(!ready.load(Acquire) || data.load(Relaxed) == 1),
    };
}

#[fsv::model(expect = leak)]
fn a_model_is_strict_about_leaks() {
    std::mem::forget(std::hint::black_box(String::from("lost")));
}

#[test]
fn interchangeable_threads_have_one_order() {
    let report = Builder::new().explore(|| {
        let count = AtomicU32::new(0);
        fsv::threads! { adder[6]: || _ = count.fetch_add(1, Relaxed) };
    });
    assert_eq!((report.verdict, report.executions), (Verdict::Verified, 1));
}

#[test]
fn the_arc_of_std_costs_no_more_executions_than_ours() {
    macro_rules! executions {
        ($arc:ty) => {
            Builder::new()
                .explore(|| {
                    let first = <$arc>::new(AtomicU32::new(0));
                    let start =
                        |own: $arc| std::thread::spawn(move || own.clone().fetch_add(1, Relaxed));
                    let threads = [(); 4].map(|()| start(first.clone()));
                    drop(first);
                    threads.into_iter().for_each(|thread| _ = thread.join());
                })
                .executions
        };
    }
    let ours = executions!(fsv::sync::Arc<AtomicU32>);
    assert!(ours >= 24 && executions!(std::sync::Arc<AtomicU32>) <= ours);
}

#[test]
fn a_counter_is_linearizable_only_if_it_updates() {
    let kind = |add: fn(&AtomicU32) -> u32| {
        let reference = |count: &mut u32| std::mem::replace(count, *count + 1);
        Checker::new(AtomicU32::default, u32::default)
            .operation("add", add, reference)
            .explore()
            .kind
    };
    assert_eq!(kind(|count| count.fetch_add(1, SeqCst)), None);
    let in_two_steps = |count: &AtomicU32| count.swap(count.load(SeqCst) + 1, SeqCst).min(1);
    assert_eq!(kind(in_two_steps), Some(Kind::NotLinearizable));
}

#[test]
fn an_audit_tells_which_orderings_are_needed() {
    let audit = Builder::new().audit(|| {
        let (data, ready) = (AtomicU32::new(0), AtomicBool::new(false));
        fsv::threads! {
            || { data.store(1, SeqCst); ready.store(true, Release) },
            || assert!(!ready.load(Acquire) || data.load(Relaxed) == 1),
        };
    });
    assert_eq!((audit.needed().len(), audit.unneeded().len()), (2, 1));
}

#[test]
fn outcomes_outlive_their_executions() {
    let outcomes = fsv::outcomes(|| {
        let log = std::sync::Mutex::new(String::new());
        fsv::threads! { || log.lock().unwrap().push('a'), || log.lock().unwrap().push('b') };
        log.into_inner().unwrap()
    });
    assert_eq!(Vec::from_iter(outcomes), ["ab", "ba"]);
}
