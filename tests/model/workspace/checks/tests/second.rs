//! Another test binary, whose model needs orderings that those of the first do not.

#[checker::model]
fn passing_model() {
    let mailbox = checks::Mailbox::default();
    checker::threads! { || mailbox.post(), || { mailbox.read(); } };
}
