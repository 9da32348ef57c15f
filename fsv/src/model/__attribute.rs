//! What `#[fsv::model]` expands to. Not a public interface.

use super::Builder;
use fsv_options::Setting;

pub use crate::future::block_on;
pub use crate::output::{dbg, eprint, eprintln, print, println};

/// What a test function may return.
#[diagnostic::on_unimplemented(message = "a model returns `()` or a `Result`, not `{Self}`")]
pub trait Outcome {
    fn assert_ok(self);
}

impl Outcome for () {
    fn assert_ok(self) {}
}

impl<E: std::fmt::Debug> Outcome for Result<(), E> {
    #[track_caller]
    fn assert_ok(self) {
        if let Err(error) = self {
            panic!("the model returned Err({error:?})");
        }
    }
}

pub fn check(options: &[(&str, &str)], model: fn()) {
    let mut builder = Builder::with_defaults([Setting::Workers(None)]);
    builder.expects_sharing = true;
    for (name, value) in options {
        builder.set(name, value);
    }
    builder.check(model);
}

/// Says that a `sometimes!` is on the caller's line.
#[track_caller]
pub fn declare_condition(text: &'static str) {
    crate::runtime::declare_condition(text, crate::runtime::Site::caller());
}
