//! A plain failure after five read-only locks in a loop. Its token must replay.
//! expect: fail panic

pub fn main() {
    fsv::model(|| {
        let m = fsv::sync::Mutex::new(1);
        let sum: i32 = (0..5).map(|_| *m.lock().unwrap()).sum();
        assert_eq!(sum, 0);
    });
}
