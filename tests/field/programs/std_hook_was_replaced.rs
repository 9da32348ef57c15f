//! After a test has set its own panic hook, a panic during unwinding is still a report, not an
//! abort.
//! expect: fail panic

struct Check;
impl Drop for Check {
    fn drop(&mut self) {
        panic!("second");
    }
}
pub fn main() {
    fsv::model(|| {});
    std::panic::set_hook(Box::new(|_| {}));
    drop(std::panic::take_hook());
    fsv::model(|| {
        let _check = Check;
        panic!("first");
    });
}
