#[fsv::model]
struct NotAFunction;

#[fsv::model]
fn takes_arguments(threads: usize) {}

#[fsv::model]
fn generic<T>() {}

#[fsv::model]
unsafe fn not_plain() {}

fn main() {}
