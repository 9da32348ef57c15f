//! crossbeam looks at the arms one after another, so `quit` can win although `data` was sent first.
//! expect: fail panic

use fsv::crossbeam::channel::{select_biased, unbounded};
pub fn main() {
    fsv::model(|| {
        let (data_in, data) = unbounded();
        let (quit_in, quit) = unbounded();
        let (a, b) = (data_in.clone(), quit_in.clone());
        let t = fsv::thread::spawn(move || {
            a.send(1).unwrap();
            b.send(()).unwrap();
        });
        loop {
            select_biased! {
                recv(data) -> _ => break,
                recv(quit) -> _ => panic!("quit with a message still queued"),
                default => {}
            }
        }
        t.join().unwrap();
    });
}
