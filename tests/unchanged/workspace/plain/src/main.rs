use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

fn main() {
    let (count, name) = (AtomicU32::new(0), std::env::args().nth(1).unwrap());
    let bump = || match cfg!(feature = "broken") {
        true => count.store(count.load(Relaxed) + 1, Relaxed),
        false => drop(count.fetch_add(1, Relaxed)),
    };
    std::thread::scope(|scope| drop((scope.spawn(bump), scope.spawn(bump))));
    assert_eq!(count.into_inner(), 2);
    println!("hello, {name}{}", if cfg!(from_flags) { "!" } else { "" });
}
