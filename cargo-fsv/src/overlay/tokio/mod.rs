//! Puts fsv's scheduler and clock in the place of tokio's, in any 1.x version.

mod seams;
mod sections;

use anyhow::Result;
use std::fs;
use std::path::Path;

pub struct Version {
    /// The module that fsv's changes call.
    pub glue: String,
    has_const_locks: bool,
}

impl Version {
    /// `is_trusted` says whether each call of a primitive is one step.
    pub fn of(root: &Path, is_trusted: bool) -> Self {
        let has = |file: &str, text: &str| {
            fs::read_to_string(root.join(file)).is_ok_and(|it| it.contains(text))
        };
        let budget = match () {
            _ if has("coop.rs", "") => "crate::coop",
            _ if has("runtime/coop.rs", "") => "crate::real_runtime::coop",
            _ => "crate::real_task::coop",
        };
        // The first versions cannot lift a budget, only renew it.
        let cannot_lift = has("coop.rs", "") && !has("coop.rs", "with_unconstrained");
        let glue = include_str!("glue.rs.in")
            .replace("$BUDGET", budget)
            .replace(
                "$UNLIMITED",
                if cannot_lift { "budget::budget" } else { "budget::with_unconstrained" },
            )
            .replace("$IS_TRUSTED", &is_trusted.to_string());
        Self { glue, has_const_locks: has("loom/std/mutex.rs", "const_new") }
    }

    pub fn change(&self, file: &str, text: &str) -> Result<String> {
        seams::change(file, text, self.has_const_locks)
    }
}
