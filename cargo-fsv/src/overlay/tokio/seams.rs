//! The places at which tokio is made to call fsv.

use super::sections;
use crate::overlay::edits::{self, Insertions, contents, group, is, items};
use anyhow::{Result, ensure};
use proc_macro2::{Delimiter, TokenTree};

/// Users get these modules with fsv's items in them. tokio's own code keeps the real ones.
const REPLACED: [&str; 3] = ["runtime", "task", "time"];
/// Files, the standard streams and `send_timeout` get fsv's too.
const SHARED: [&str; 4] = ["spawn_blocking", "spawn_mandatory_blocking", "JoinHandle", "timeout"];

/// The functions that lead to the real runtime, by file, and what a model that calls one does.
const UNMODELLED: [(&str, &str, &str); 4] = [
    ("signal/unix.rs", "signal", "waits for a signal"),
    ("io/driver/mod.rs", "current", "uses tokio's reactor"),
    ("runtime/handle.rs", "current", "uses tokio's own scheduler or reactor"),
    ("runtime/scheduler/mod.rs", "current", "uses tokio's own scheduler or reactor"),
];

const RUNTIME: &str = "pub(crate) use crate::__fsv::{spawn_blocking, spawn_mandatory_blocking}; \
    pub use crate::__fsv::tokio::runtime::{Builder, EnterGuard, Handle, Id, LocalOptions, LocalRuntime, Runtime, \
    RuntimeFlavor, RuntimeMetrics, TryCurrentError, worker_index};";
const TASK: &str = "pub use crate::__fsv::tokio::task::{AbortHandle, Id, JoinError, JoinHandle, JoinSet, \
    LocalEnterGuard, LocalSet, block_in_place, id, spawn, spawn_blocking, spawn_local, try_id, yield_now};";
const TIME: &str = "pub use crate::__fsv::tokio::time::{Instant, Interval, MissedTickBehavior, Sleep, Timeout, \
    advance, interval, interval_at, pause, resume, sleep, sleep_until, timeout, timeout_at}; \
    pub mod error { pub use crate::real_time::error::*; pub use crate::__fsv::tokio::time::Elapsed; }";

/// `file` is its path from the crate's root. With `has_const_locks`, tokio can do without parking_lot.
pub fn change(file: &str, text: &str, has_const_locks: bool) -> Result<String> {
    let text = match file {
        "future/block_on.rs" => return Ok("pub(crate) use crate::__fsv::block_on;\n".into()),
        "macros/select.rs" => select(text)?,
        "sync/watch.rs" => {
            watch(text).replace(" notified.await;", " crate::__fsv::quietly(notified).await;")
        }
        // A lock that spins before it sleeps has thousands of ways to be contended.
        "loom/std/mod.rs" if has_const_locks => text.replace(r#"feature = "parking_lot""#, "any()"),
        _ => text.to_owned(),
    };
    let (tokens, mut insertions) = (edits::parse(&text)?, Insertions::default());
    let is_replaced = REPLACED.iter().any(|it| file.starts_with(&format!("{it}/")));
    edits::each_level(&tokens, &mut |tokens| {
        keep_real_paths(tokens, if is_replaced { &[] } else { &SHARED }, &mut insertions);
        for function in items(tokens, "fn").filter(|it| it.is_plain()) {
            if let Some((.., does)) =
                UNMODELLED.iter().find(|it| it.0 == file && function.is_named(it.1))
            {
                insertions.inside(function.body, &format!("crate::__fsv::give_up({does:?});"), "");
            }
        }
    });
    sections::add(file, &tokens, &mut insertions);
    let text = insertions.apply(&text);
    if file == "lib.rs" { root(&text) } else { Ok(text) }
}

/// Turns `crate::runtime` into `crate::in_runtime::runtime`, which is the real module under its own name.
fn keep_real_paths(tokens: &[TokenTree], except: &[&str], insertions: &mut Insertions) {
    let mut keep = |path: &[TokenTree], is_visibility: bool| {
        if let Some(spawn) = path.first().filter(|it| is(it, "spawn")) {
            insertions.before(spawn, "real_task::");
        }
        let Some(module) =
            REPLACED.iter().find(|module| path.first().is_some_and(|it| is(it, module)))
        else {
            return;
        };
        if !path
            .get(3)
            .is_some_and(|name| is(&path[1], ":") && except.iter().any(|it| is(name, it)))
        {
            insertions.before(
                &path[0],
                &if is_visibility { "real_".into() } else { format!("in_{module}::") },
            );
        }
    };
    for start in (0..tokens.len().saturating_sub(3))
        .filter(|&it| is(&tokens[it], "crate") && is(&tokens[it + 1], ":"))
    {
        let follows = |text| start > 0 && is(&tokens[start - 1], text);
        match group(&tokens[start + 3], Delimiter::Brace) {
            _ if follows("$") => {}
            Some(list) => contents(list).split(|it| is(it, ",")).for_each(|path| keep(path, false)),
            None => keep(&tokens[start + 3..], follows("in")),
        }
    }
}

fn root(text: &str) -> Result<String> {
    let mut text = text.to_owned();
    for (module, own) in REPLACED.into_iter().zip([RUNTIME, TASK, TIME]) {
        let public = format!("pub mod {module};");
        ensure!(text.contains(&public), "it has no module `{module}`");
        let real = format!(
            "#[path = \"{module}/mod.rs\"] mod real_{module}; mod in_{module} {{ pub(crate) use crate::real_{module} as {module}; }}"
        );
        text = text.replace(&format!("pub(crate) mod {module};"), &real);
        text = text.replace(
            &public,
            &format!("{real} pub mod {module} {{ pub use crate::real_{module}::*; {own} }}"),
        );
    }
    Ok(text + "\n#[doc(hidden)]\npub mod __fsv;\n")
}

fn select(text: &str) -> Result<String> {
    const DRAW: &str = "$crate::macros::support::thread_rng_n(";
    const OUTPUT: &str = " output = {\n";
    const PENDING: &str = "if is_pending {\n";
    ensure!(text.contains(DRAW), "its `select!` draws a branch in an unknown way");
    let text = text.replace(DRAW, "$crate::__fsv::first_branch(");
    let polls =
        ["$crate::macros::support::Future::poll(fut, cx)", "Future::poll(fut, cx)", "fut.poll(cx)"];
    // The first versions have no `biased`.
    let starts = [
        ("$start;", r#"stringify!($start) == "0""#),
        ("$crate::__fsv::first_branch(BRANCHES);", "false"),
    ];
    let start = starts.iter().find(|it| text.contains(&format!("let start = {}", it.0)));
    let poll = polls
        .iter()
        .find(|it| text.contains(*it) && text.contains(OUTPUT) && text.contains(PENDING));
    // The rest only makes a search shorter and a report fuller.
    let Some((poll, (first, is_biased))) = poll.zip(start) else { return Ok(text) };
    let begin =
        format!("let start = branches.begin({}, {is_biased});", first.trim_end_matches(';'));
    Ok(text
        .replace(OUTPUT, " output = { let mut branches = $crate::__fsv::Branches::<{ BRANCHES as usize }>::default();\n")
        .replace(&format!("let start = {first}"), &begin)
        .replace(poll, "branches.poll(branch, fut, cx)")
        .replace(PENDING, "if is_pending { branches.end_pending(cx);\n"))
}

/// A watch spreads its receivers over eight lists at random, only so that they contend less.
fn watch(text: &str) -> String {
    let changes = [
        ("[Notify; 8]", "[Notify; 1]"),
        ("crate::runtime::context::thread_rng_n(8)", "0"),
        (") % 8;", ") % 1;"),
    ];
    let fits = changes.iter().all(|it| text.contains(it.0));
    changes.iter().filter(|_| fits).fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokios_own_paths_lead_to_the_real_modules() {
        let text = "use crate::{io, runtime::{self, X}};\npub(in crate::task) fn f() { crate::time::timeout(); $crate::task::A }";
        assert_eq!(
            change("net/mod.rs", text, true).unwrap(),
            "use crate::{io, in_runtime::runtime::{self, X}};\npub(in crate::real_task) fn f() { crate::time::timeout(); $crate::task::A }"
        );
        assert!(change("time/a.rs", text, true).unwrap().contains("crate::in_time::time::timeout"));
    }

    #[test]
    fn a_select_that_cannot_be_steered_is_refused() {
        assert!(change("macros/select.rs", "macro_rules! select {}", true).is_err());
    }
}
