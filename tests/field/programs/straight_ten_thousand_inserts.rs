//! One thread makes 10,000 inserts under a Mutex. That takes milliseconds.
//! expect: pass

pub fn main() {
    fsv::model(|| {
        let map = fsv::sync::Mutex::new(std::collections::BTreeMap::new());
        for i in 0..10_000usize {
            map.lock().unwrap().insert(i, i);
        }
    });
}
