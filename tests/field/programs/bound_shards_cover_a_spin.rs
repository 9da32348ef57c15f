//! A failure with no preemption must be in one of two shards.
//! expect: fail panic

use fsv::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::*},
};
pub fn main() {
    for part in 1..=2 {
        let mut builder = fsv::model::Builder::new();
        (builder.preemption_bound, builder.shard) = (Some(0), Some((part, 2)));
        builder.check(|| {
            let (x, a) = (&AtomicU32::new(0), Arc::new(0));
            let (b, c) = (a.clone(), a.clone());
            let result = fsv::threads! {
                move || { x.fetch_add(1, SeqCst); Arc::into_inner(a).is_some() },
                move || { drop(b); while x.load(Relaxed) == 0 {} },
                move || Arc::strong_count(&c),
            };
            assert_ne!(result, (true, (), 2));
        });
    }
}
