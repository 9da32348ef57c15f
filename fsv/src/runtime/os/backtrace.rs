//! The user's line for what has no `#[track_caller]`, such as a destructor or a blocked thread.

use crate::graph::Site;
use std::backtrace::Backtrace;

/// The innermost frame of a model thread that is neither std's nor fsv's, if the binary has line tables.
pub fn user_site(backtrace: &Backtrace) -> Option<Site> {
    let text = format!("{backtrace:#}");
    let frames = text.lines().zip(text.lines().skip(1));
    let mut places = frames
        .take_while(|(function, _)| !function.contains("runtime::threads::live"))
        .filter_map(|(function, place)| {
            place.trim_start().strip_prefix("at ").filter(|_| !function.contains("__rust_"))
        });
    let own = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");
    let (rest, column) = places
        .find(|place| {
            place.contains(".rs:")
                && !place.starts_with(own)
                && !["/rustc/", "/rust/deps/", "/rustlib/"].iter().any(|it| place.contains(it))
        })?
        .rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':')?;
    Some(Site::intern(as_written(file), line.parse().ok()?, column.parse().ok()?))
}

/// A path as the compiler gives it to `Location`: from the workspace's root, if it lies below.
fn as_written(file: &str) -> &str {
    let here = std::env::current_dir().unwrap_or_default();
    let root = here.ancestors().find(|directory| directory.join("Cargo.lock").exists());
    let relative = root.and_then(|root| std::path::Path::new(file).strip_prefix(root).ok());
    relative.and_then(|path| path.to_str()).unwrap_or(file)
}
