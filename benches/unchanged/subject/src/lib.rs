#![cfg(test)]

mod alone;
mod models;

#[test]
fn nothing_to_do() {}
