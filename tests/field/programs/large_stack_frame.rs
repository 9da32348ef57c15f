//! The model's main thread and a spawned thread each keep a 256 KiB buffer on the stack. That
//! fits a default std thread, so it must work without any stack setting.
//! expect: pass

use fsv::thread;

#[inline(never)]
fn fill() -> u8 {
    let mut buffer = [1u8; 256 * 1024];
    std::hint::black_box(&mut buffer)[1000]
}

pub fn main() {
    fsv::model(|| {
        let other = thread::spawn(fill);
        assert_eq!(fill() + other.join().unwrap(), 2);
    });
}
