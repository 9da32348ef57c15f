//! What a model's code can tell the search.

use crate::runtime::{self, Exploring, Format, Operation, Role, Site};

/// The most threads that one execution may spawn, counting its main thread.
pub const MAX_THREADS: usize = runtime::MAX_THREADS;

/// Returns each of `values` in some execution. They may be a range, an array or any other finite
/// sequence. Outside a model it returns the first.
///
/// # Panics
/// If there is none, or no end to them.
#[track_caller]
pub fn choose<I: IntoIterator>(values: I) -> I::Item {
    let mut values = values.into_iter();
    let chosen = match values.size_hint() {
        (least, Some(most)) if least == most => values.nth(choose_below(most)),
        (usize::MAX, _) => panic!("`choose` needs a finite number of values"),
        _ => {
            let mut values = Vec::from_iter(values);
            Some(values.swap_remove(choose_below(values.len())))
        }
    };
    chosen.expect("the iterator is shorter than its size hint")
}

#[track_caller]
fn choose_below(count: usize) -> usize {
    const CHOOSE: Operation =
        Operation::new("fsv", "choose", Role::Primitive).formatted(Format::Unsigned);
    assert!(count > 0, "`choose` needs at least one value");
    runtime::choose(&CHOOSE, count as u64, Site::caller()) as usize
}

/// Drops this execution unless `condition` holds. A model fails if none survives.
///
/// # Panics
/// Outside a model, if it does not hold.
#[track_caller]
pub fn assume(condition: bool) {
    if !condition {
        assert!(
            runtime::in_model(),
            "an assumption does not hold, and there is no model to drop the execution"
        );
        runtime::reject();
    }
}

/// Fails the model unless the condition is true in some execution. Outside a model it only
/// evaluates the condition. A string literal after it names it in the report.
#[macro_export]
macro_rules! sometimes {
    ($condition:expr $(,)?) => {
        $crate::__sometimes($condition, ::core::stringify!($condition))
    };
    ($condition:expr, $text:literal $(,)?) => {
        $crate::__sometimes($condition, $text)
    };
}

#[doc(hidden)]
#[track_caller]
pub fn __sometimes(holds: bool, text: &'static str) {
    if runtime::in_model() {
        runtime::sometimes(holds, text, Site::caller());
    }
}

fn set_exploring(mode: Exploring) {
    if runtime::in_model() {
        runtime::set_exploring(mode);
    }
}

/// Explores alternatives from here on, as in loom. It undoes [`stop_exploring`].
pub fn explore() {
    set_exploring(Exploring::On);
}

/// Explores no alternatives to the steps from here to the next [`explore`], as in loom.
pub fn stop_exploring() {
    set_exploring(Exploring::Off);
}

/// Explores no alternatives to the rest of this execution, as in loom.
pub fn skip_branch() {
    set_exploring(Exploring::Never);
}
