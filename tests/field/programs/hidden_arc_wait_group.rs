//! A correct wait group: the last drop of std's Arc sends a message.
//! expect: pass or bounded or fail unmodelled

use fsv::sync::mpsc;
struct Group(mpsc::Sender<()>);
impl Drop for Group {
    fn drop(&mut self) {
        self.0.send(()).unwrap()
    }
}
struct Results([fsv::cell::Cell<u32>; 2]);
unsafe impl Sync for Results {}
pub fn main() {
    fsv::model(|| {
        let (tx, rx) = mpsc::channel();
        let group = std::sync::Arc::new(Group(tx));
        let results = fsv::sync::Arc::new(Results([0, 0].map(fsv::cell::Cell::new)));
        for i in 0..2 {
            let (group, results) = (group.clone(), results.clone());
            fsv::thread::spawn(move || {
                results.0[i].set(1);
                drop(group)
            });
        }
        drop(group);
        rx.recv().unwrap();
        assert_eq!(results.0[0].get() + results.0[1].get(), 2);
    });
}
