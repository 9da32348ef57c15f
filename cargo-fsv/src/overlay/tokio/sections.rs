//! Makes each method of tokio's primitives a section, which the engine takes as one step. A method that
//! is missed here is explored in full, which costs only time.

use crate::overlay::edits::{self, Insertions, Item, contents, group, is, items};
use proc_macro2::{Delimiter, TokenTree};

/// Each has a field that points to the shared state, or else has none and is that state.
type Types = &'static [(&'static str, &'static str)];

/// By file, what reports call the primitive, and its types. All the other primitives are made of these.
const PRIMITIVES: [(&str, &str, Types); 6] = [
    ("sync/batch_semaphore.rs", "Semaphore", &[("Semaphore", ""), ("Acquire", "semaphore")]),
    ("sync/mpsc/chan.rs", "mpsc", &[("Tx", "inner"), ("Rx", "inner")]),
    ("sync/oneshot.rs", "oneshot", &[("Inner", "")]),
    (
        "sync/notify.rs",
        "Notify",
        &[("Notify", ""), ("Notified", "notify"), ("OwnedNotified", "notify")],
    ),
    ("sync/watch.rs", "watch", &[("Sender", "shared"), ("Receiver", "shared")]),
    ("sync/broadcast.rs", "broadcast", &[("Sender", "shared"), ("Receiver", "shared")]),
];

/// The polls that do nothing but leave a waker if they are pending: the file, the type and the method.
const QUIET: [(&str, &str, &str); 5] = [
    ("sync/batch_semaphore.rs", "Acquire", "poll"),
    ("sync/broadcast.rs", "Recv", "poll"),
    ("sync/mpsc/chan.rs", "Rx", "recv"),
    ("sync/mpsc/chan.rs", "Rx", "recv_many"),
    ("sync/oneshot.rs", "Inner", "poll_recv"),
];
/// A wait for several permits keeps those that it can get, which others can see.
const ONE_PERMIT: &str = "(self.num_permits == 1, Some(self.semaphore as *const _ as usize))";

pub fn add(file: &str, tokens: &[TokenTree], insertions: &mut Insertions) {
    if matches!(file, "loom/std/mutex.rs" | "loom/std/rwlock.rs") {
        edits::each_level(tokens, &mut |tokens| {
            for function in items(tokens, "fn").filter(|it| it.is_plain() && receiver(it).is_some())
            {
                insertions.inside(function.body, "crate::__fsv::note_lock();", "");
            }
        });
    }
    add_quiet_polls(file, tokens, insertions);
    let Some((_, noun, types)) = PRIMITIVES.iter().find(|it| it.0 == file) else { return };
    for (name, field) in
        types.iter().filter(|(name, field)| field.is_empty() || has_field(tokens, name, field))
    {
        for block in
            items(tokens, "impl").filter(|it| it.outline().last().is_some_and(|it| is(it, name)))
        {
            for method in items(&contents(block.body), "fn")
                .filter(|it| it.is_plain() && !it.is_named("fmt") && !it.is_named("clone"))
            {
                match receiver(&method) {
                    Some(is_borrowed) if is_borrowed || !field.is_empty() => {
                        add_one(&method, [noun, name, field], insertions)
                    }
                    _ => {}
                }
            }
        }
    }
}

fn add_quiet_polls(file: &str, tokens: &[TokenTree], insertions: &mut Insertions) {
    let counts_permits = |it: Item<'_>| {
        it.is_named("Acquire") && contents(it.body).iter().any(|it| is(it, "num_permits"))
    };
    for (_, owner, name) in QUIET.iter().filter(|it| it.0 == file) {
        let facts = match *owner {
            "Acquire"
                if has_field(tokens, owner, "semaphore")
                    && items(tokens, "struct").any(counts_permits) =>
            {
                ONE_PERMIT
            }
            "Acquire" => continue,
            _ => "(true, None)",
        };
        for block in
            items(tokens, "impl").filter(|it| it.outline().last().is_some_and(|it| is(it, owner)))
        {
            let has_context =
                |it: &Item<'_>| parameters(it).is_some_and(|all| all.iter().any(|it| is(it, "cx")));
            for method in items(&contents(block.body), "fn")
                .filter(|it| it.is_plain() && it.is_named(name) && has_context(it))
            {
                insertions.inside(
                    method.body,
                    &format!("crate::__fsv::quiet(cx, {facts}, move |cx| {{"),
                    "})",
                );
            }
        }
    }
}

fn parameters(function: &Item<'_>) -> Option<Vec<TokenTree>> {
    function.outline().into_iter().find_map(|it| group(it, Delimiter::Parenthesis)).map(contents)
}

/// The field must be a pointer: an `Arc` or a reference.
fn has_field(tokens: &[TokenTree], name: &str, field: &str) -> bool {
    let is_it = |it: &[TokenTree]| {
        is(&it[0], field) && is(&it[1], ":") && (is(&it[2], "Arc") || is(&it[2], "&"))
    };
    items(tokens, "struct").any(|it| it.is_named(name) && contents(it.body).windows(3).any(is_it))
}

/// For a method, whether it borrows `self`.
fn receiver(function: &Item<'_>) -> Option<bool> {
    let parameters = parameters(function)?;
    let first = parameters.split(|it| is(it, ",")).next()?;
    first.iter().any(|it| is(it, "self")).then(|| first.iter().any(|it| is(it, "&")))
}

fn add_one(method: &Item<'_>, [noun, owner, field]: [&str; 3], insertions: &mut Insertions) {
    let outline = method.outline();
    let result = outline.iter().position(|it| is(it, ">")).map(|arrow| &outline[arrow + 1..]);
    let polls = result.and_then(<[_]>::last).is_some_and(|it| is(it, "Poll"));
    let (is_semaphore, named) = (noun == "Semaphore", |name| method.is_named(name));
    let (how, wrapper) = match () {
        _ if is_semaphore && polls => ("Acquires", Some("poll")),
        _ if is_semaphore && named("try_acquire") => ("TriesToAcquire", Some("attempt")),
        _ if is_semaphore && named("release") => ("Releases", None),
        _ if polls => ("Acts", Some("poll")),
        _ if named("drop") && owner == "Tx" => ("CountsAndLeaves", None),
        _ if named("drop") && matches!(field, "inner" | "shared") => ("Leaves", None),
        // What these two return comes from an update.
        _ if noun == "oneshot" && named("complete") => ("Leaves", None),
        _ if result.is_none() || (noun == "oneshot" && named("close")) => ("Acts", None),
        _ => ("Looks", None),
    };
    let state = if field.is_empty() { "self".into() } else { format!("self.{field}") };
    let section =
        format!("crate::__fsv::section(&*{state}, &({noun:?}, crate::__fsv::Use::{how}))");
    match wrapper {
        Some(wrapper) => {
            insertions.inside(method.body, &format!("{section}.{wrapper}(move || {{"), "})")
        }
        None => insertions.inside(method.body, &format!("let _section = {section};"), ""),
    }
}
