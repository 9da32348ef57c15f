//! The line that `FSV_JSON` gets for each model.
//!
//! This avoids `serde_json`: its `PartialEq` impls break type inference in crates that depend on
//! it, and it would be the slowest part of building fsv.

use super::Verdict;
use std::{fmt::Write as _, fs, io::Write as _, path::Path, time::Duration};

/// One JSON object, built field by field.
#[derive(Default)]
pub struct Line(String);

/// The fields that every line has.
pub struct Summary<'a> {
    pub model: &'a str,
    pub verdict: Verdict,
    pub kind: Option<&'a str>,
    pub replay: Option<&'a str>,
    pub executions: u64,
    pub runs: u64,
    pub elapsed: Duration,
}

impl Line {
    pub fn new(summary: &Summary<'_>) -> Self {
        Self(String::new())
            .text("model", Some(summary.model))
            .text("verdict", Some(summary.verdict.as_str()))
            .text("kind", summary.kind)
            .text("replay", summary.replay)
            .number("executions", Some(summary.executions))
            .number("runs", Some(summary.runs))
            .number("seconds", Some(summary.elapsed.as_secs_f64()))
    }

    pub fn text(self, key: &str, value: Option<&str>) -> Self {
        self.number(key, value.map(quoted))
    }

    /// `value` must print as JSON.
    pub fn number(mut self, key: &str, value: Option<impl ToString>) -> Self {
        let separator = if self.0.is_empty() { "" } else { "," };
        let value = value.map_or("null".into(), |value| value.to_string());
        self.0 += &format!("{separator}{}:{value}", quoted(key));
        self
    }

    pub fn finish(self) -> String {
        format!("{{{}}}", self.0)
    }

    /// Appends with a single write, so that tests that run at once never mix their lines.
    pub fn append_to(self, path: &Path) -> Result<(), String> {
        let line = self.finish() + "\n";
        fs::create_dir_all(path.parent().unwrap_or(path))
            .and_then(|()| fs::File::options().create(true).append(true).open(path))
            .and_then(|mut file| file.write_all(line.as_bytes()))
            .map_err(|error| format!("cannot append to `FSV_JSON` ({}): {error}", path.display()))
    }
}

fn quoted(text: &str) -> String {
    let mut json = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => json.extend(['\\', c]),
            ..' ' | '\u{2028}' | '\u{2029}' | '\u{85}' => {
                let _ = write!(json, "\\u{:04x}", u32::from(c));
            }
            c => json.push(c),
        }
    }
    json + "\""
}
