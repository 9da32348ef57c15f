//! Each line compiles against the original crate.
//! expect: pass

use fsv::crossbeam::channel::unbounded;
use fsv::parking_lot::{Condvar, Mutex};
struct Opaque;
fn fused(_: impl std::iter::FusedIterator) {}
pub fn main() {
    fsv::model(|| {
        fused(unbounded::<u8>().1.into_iter());
        let _ = format!("{:?}", unbounded::<Opaque>().1.into_iter());
        let _ = [Mutex::new(1)].iter().map(Mutex::lock).count();
        let changed = Condvar::new();
        let _ = std::panic::catch_unwind(|| changed.notify_one());
    });
}
