//! Has a model try every value of the random draws by which libraries order their futures.

use super::edits::{self, Insertions, items};
use anyhow::Result;

/// The crate, the file, and its function that returns a number below its argument `n`.
const DRAWS: [[&str; 3]; 2] = [
    ["futures_util", "async_await/random.rs", "gen_index"],
    ["tokio_stream", "stream_map.rs", "thread_rng_n"],
];
const DRAW: &str = "if let Some(drawn) = ::__fsv_core::__private::tokio::seams::draw(n as u64) { return drawn as _; }";

pub fn has_any(library: &str) -> bool {
    DRAWS.iter().any(|it| it[0] == library)
}

pub fn change(library: &str, file: &str, text: &str) -> Result<String> {
    let mut insertions = Insertions::default();
    for [.., function] in DRAWS.iter().filter(|it| it[..2] == [library, file]) {
        edits::each_level(&edits::parse(text)?, &mut |tokens| {
            items(tokens, "fn")
                .filter(|it| it.is_named(function))
                .for_each(|it| insertions.inside(it.body, DRAW, ""));
        });
    }
    Ok(insertions.apply(text))
}
