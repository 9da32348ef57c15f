//! Each misuse of a macro gives one error, on the offending tokens.

#[test]
fn misuses() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
