//! Safe code keeps fsv's Mutex in std's LazyLock. It must not corrupt memory.
//! expect: pass or fail unmodelled

use fsv::sync::Mutex;
static BUFFER: std::sync::LazyLock<Mutex<Vec<u8>>> =
    std::sync::LazyLock::new(|| Mutex::new(Vec::with_capacity(65536)));
pub fn main() {
    fsv::model(|| {
        fsv::threads! { t[3]: |i| BUFFER.lock().unwrap().push(i as u8) };
    });
}
