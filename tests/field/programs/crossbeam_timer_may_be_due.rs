//! A thread can be delayed anywhere, so a fresh timer may be due when it is polled.
//! expect: fail panic

use fsv::crossbeam::channel::{after, select, unbounded};
use fsv::time::Duration;
pub fn main() {
    fsv::model(|| {
        let (tx, rx) = unbounded();
        let timer = after(Duration::from_millis(1));
        tx.send(1).unwrap();
        select! { recv(rx) -> _ => {}, recv(timer) -> _ => panic!("timed out with a message waiting") }
    });
}
