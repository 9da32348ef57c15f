//! How far a long check has come: a bar on a terminal, sparse lines in a log.

use super::nextest;
use super::terminal::{self, is_live};
use super::text::WIDTH;
use super::words::{self, clip, count, roughly};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// Shorter checks show nothing.
const QUIET: Duration = Duration::from_secs(2);
const LONGEST_SILENCE: Duration = Duration::from_secs(300);
/// Seconds left beyond which few would wait.
const HOPELESS: f64 = 3600.0;
const BAR: usize = 10;
/// The bar is redrawn in place, so it must fit even a narrow terminal.
const BAR_LINE: usize = 79;
const ERASE_LINE: &str = "\r\x1b[2K";

/// Erases its bar when dropped. Workers may share it.
pub struct Meter<'a> {
    name: &'a str,
    unit: &'a str,
    remedy: &'a str,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    next_line: Duration,
    bar_drawn: bool,
    remedy_given: bool,
}

impl<'a> Meter<'a> {
    /// `unit` is what is counted, in the singular. `remedy` is said once, if the end is out of sight.
    pub fn new(name: &'a str, unit: &'a str, remedy: &'a str) -> Self {
        Self { name, unit, remedy, state: Mutex::default() }
    }

    /// Call this a few times a second.
    pub fn update(&self, done: u64, estimated_total: Option<f64>, elapsed: Duration) {
        if elapsed >= QUIET {
            terminal::write(&self.advance(done, estimated_total, elapsed, is_live()));
        }
    }

    fn advance(&self, done: u64, total: Option<f64>, elapsed: Duration, live: bool) -> String {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let rate = done as f64 / elapsed.as_secs_f64();
        let total = total.filter(|total| total.is_finite() && done > 0);
        let total = total.map(|total| total.max(done as f64));
        let left = total.map(|total| (total - done as f64) / rate);

        let mut status = count(done, self.unit);
        if let Some(total) = total {
            status += &format!(" of ~{}", roughly(total));
        }
        status += &format!(", {}/s", roughly(rate));
        if let Some(left) = left {
            status += &format!(", ~{} left", words::seconds(left));
        }

        let mut text = String::from(if live { ERASE_LINE } else { "" });
        if !live && elapsed >= state.next_line {
            state.next_line = elapsed + (elapsed * 2).min(LONGEST_SILENCE);
            text += &line(self.name, &status);
        }
        if !state.remedy_given && left.is_some_and(|left| left > HOPELESS) {
            state.remedy_given = true;
            text += &line(self.name, self.remedy);
        }
        if live {
            state.bar_drawn = true;
            let filled = total.map_or(0, |total| (done as f64 / total * BAR as f64) as usize);
            let bar = format!("[{:BAR$}] {status} ", "=".repeat(filled));
            let room = BAR_LINE.saturating_sub(bar.len());
            text += &(bar + &clip(self.name, room));
        }
        text
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        if self.state.get_mut().is_ok_and(|state| state.bar_drawn) && is_live() {
            terminal::write(ERASE_LINE);
        }
    }
}

/// Says how to optimise `package`, once, and only if a check is long enough for that to matter.
pub fn note_unoptimised(package: &'static str, elapsed: Duration) {
    static NOTED: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    let mut noted = NOTED.lock().unwrap_or_else(PoisonError::into_inner);
    if elapsed >= QUIET && !noted.contains(&package) {
        noted.push(package);
        let advice = format!(
            "this build of {package} is unoptimised, and many times slower. \
             Add to the workspace's Cargo.toml:\n[profile.dev.package.{package}]\nopt-level = 3"
        );
        if nextest::run().is_none_or(|run| run.is_first(package)) {
            terminal::announce(&line("note", &advice));
        }
    }
}

/// A status line about one model, with its line break.
pub fn line(name: &str, status: &str) -> String {
    words::wrap(&format!("fsv: {name}: {status}"), WIDTH - 5).join("\n     ") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_gets_few_lines_and_the_remedy_once() {
        let meter = Meter::new("big", "execution", "try less");
        let log: String = (8..240)
            .map(|tick| Duration::from_millis(tick * 250))
            .map(|time| meter.advance(time.as_millis() as u64, Some(1e9), time, false))
            .collect();
        let lines: Vec<_> = log.lines().collect();
        assert_eq!(
            lines[..2],
            [
                "fsv: big: 2,000 executions of ~1.0 billion, 1,000/s, ~12 days left",
                "fsv: big: try less"
            ]
        );
        assert_eq!(lines.len(), 5);
    }

    #[test]
    fn a_terminal_gets_a_bar() {
        let meter = Meter::new("big", "state", "try less");
        assert_eq!(
            meter.advance(500, Some(1000.0), Duration::from_secs(5), true),
            "\r\x1b[2K[=====     ] 500 states of ~1,000, 100/s, ~5.0 s left big"
        );
    }
}
