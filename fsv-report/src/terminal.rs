//! Standard error as it really is, past the test harness's capture.

use annotate_snippets::renderer::Style;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

/// The real one, in a process whose own standard error is captured as a whole.
static REAL: OnceLock<File> = OnceLock::new();

pub fn divert(real: File) {
    REAL.get_or_init(|| real);
}

/// Makes the real one this process's standard error again.
#[cfg(target_os = "linux")]
pub fn restore() {
    use std::os::fd::AsRawFd;
    // SAFETY: both are open, and standard error stays so.
    REAL.get().map(|real| unsafe { libc::dup2(real.as_raw_fd(), libc::STDERR_FILENO) });
}

/// Whether a person is watching, so that a line may be redrawn.
pub fn is_live() -> bool {
    REAL.get().map_or_else(|| io::stderr().is_terminal(), File::is_terminal)
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// The harness shows captured text on standard output, so both streams must be terminals.
pub fn wants_colour() -> bool {
    let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    is_live() && (REAL.get().is_some() || io::stdout().is_terminal()) && !refused
}

/// Writes past the capture of cargo's harness. nextest shows it only if the test fails.
pub fn write(text: &str) {
    // A closed standard error is no reason to fail a check.
    let _ = match REAL.get() {
        Some(mut real) => real.write_all(text.as_bytes()),
        None => io::stderr().write_all(text.as_bytes()),
    };
}

/// Shows `text` even if the test passes, under nextest too.
pub fn announce(text: &str) {
    write(text);
    if let Some(run) = super::nextest::run() {
        let _ = run.show(text);
    }
}

pub fn paint(text: &str, style: Style, colour: bool) -> String {
    if colour { format!("{style}{text}{style:#}") } else { text.to_owned() }
}
