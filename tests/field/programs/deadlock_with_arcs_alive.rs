//! Two threads take two locks in opposite orders while holding Arcs. The deadlock must come out
//! as a plain failure, with no second panic while the Arcs and guards are cleaned up.
//! expect: fail deadlock

use fsv::{
    sync::{Arc, Mutex},
    thread,
};

fn transfer(from: Arc<Mutex<i32>>, to: Arc<Mutex<i32>>) {
    let mut from = from.lock().unwrap();
    let mut to = to.lock().unwrap();
    *from -= 1;
    *to += 1;
}

pub fn main() {
    fsv::model(|| {
        let (a, b) = (Arc::new(Mutex::new(0)), Arc::new(Mutex::new(0)));
        let other = thread::spawn({
            let (a, b) = (a.clone(), b.clone());
            move || transfer(b, a)
        });
        transfer(a, b);
        other.join().unwrap();
    });
}
