//! crossbeam's bounded channel keeps queued messages until the senders go too, so the client waits
//! for ever.
//! expect: fail deadlock

use fsv::crossbeam::channel::{Sender, bounded};
pub fn main() {
    fsv::model(|| {
        let (requests, inbox) = bounded::<Sender<u32>>(1);
        let (reply, answer) = bounded(1);
        requests.send(reply).unwrap();
        let worker = fsv::thread::spawn(move || drop(inbox));
        assert!(answer.recv().is_err());
        worker.join().unwrap();
        drop(requests);
    });
}
