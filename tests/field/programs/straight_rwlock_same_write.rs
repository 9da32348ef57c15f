//! One thread inserts the same key four times under an RwLock, and then reads.
//! expect: pass

pub fn main() {
    fsv::model(|| {
        let set = fsv::sync::RwLock::new(std::collections::BTreeSet::new());
        for _ in 0..4 {
            set.write().unwrap().insert(1);
        }
        assert_eq!(set.read().unwrap().len(), 1);
    });
}
