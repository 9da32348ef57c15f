#[fsv::model(memroy = sc)]
fn unknown_option() {}

#[fsv::model(memory = tso)]
fn unknown_word() {}

#[fsv::model(preemptions = -1)]
fn negative_number() {}

#[fsv::model(expect = race)]
fn unknown_kind() {}

#[fsv::model(random)]
fn no_value() {}

#[fsv::model(seed = 1, Seed = 2)]
fn set_twice() {}

#[fsv::model(memory: sc)]
fn no_equals_sign() {}

fn main() {}
