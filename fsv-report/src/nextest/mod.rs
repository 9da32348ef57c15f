//! A run of cargo-nextest, in which each test is a process of its own and they share only files.

#[cfg(target_os = "linux")]
mod output;

use super::artifacts;
use std::env;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

/// No run goes this long without a new file, so older directories are left over.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Run {
    pub id: String,
    /// What nextest calls this test binary.
    pub binary: String,
    directory: PathBuf,
}

/// The run that started this process, if any did.
pub fn run() -> Option<&'static Run> {
    static RUN: LazyLock<Option<Run>> = LazyLock::new(Run::from_environment);
    RUN.as_ref()
}

impl Run {
    fn from_environment() -> Option<Self> {
        let is_plain = |id: &String| id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let id = env::var("NEXTEST_RUN_ID").ok().filter(|id| !id.is_empty()).filter(is_plain)?;
        // A process that a test starts inherits the variables, but is not given that test's name.
        let test = env::var_os("NEXTEST_TEST_NAME");
        if test.is_some_and(|test| env::args_os().all(|argument| argument != test)) {
            return None;
        }
        let binary = env::var("NEXTEST_BINARY_ID");
        let binary = binary.unwrap_or_else(|_| artifacts::binary_name().to_owned());
        Some(Self { directory: artifacts::ROOT.join(".nextest").join(&id), id, binary })
    }

    /// Opens a file that the tests of this run share, to read and append. It is locked until closed.
    pub fn lock(&self, name: &str) -> io::Result<File> {
        let file = File::options().read(true).append(true).create(true).open(self.path(name)?)?;
        file.lock()?;
        Ok(file)
    }

    /// Whether no test of this run has asked about `topic` before. In doubt, it says yes.
    pub fn is_first(&self, topic: &str) -> bool {
        let marker = self.path(&format!("{topic}.once")).and_then(File::create_new);
        !marker.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
    }

    fn path(&self, name: &str) -> io::Result<PathBuf> {
        if !self.directory.is_dir() {
            self.remove_old_runs();
            fs::create_dir_all(&self.directory).map_err(io::Error::other)?;
        }
        Ok(self.directory.join(name))
    }

    fn remove_old_runs(&self) {
        for run in self.directory.parent().into_iter().flat_map(fs::read_dir).flatten().flatten() {
            let modified = run.metadata().and_then(|metadata| metadata.modified());
            if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                let _ = fs::remove_dir_all(run.path());
            }
        }
    }

    /// Puts `text` among nextest's own output, which hides that of a test that passes.
    pub(crate) fn show(&self, text: &str) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if output::write(self, text).is_ok() {
            return Ok(());
        }
        // Under `--no-capture`, the test has the terminal already.
        if io::stderr().is_terminal() {
            return Ok(());
        }
        let terminal = if cfg!(windows) { "CONOUT$" } else { "/dev/tty" };
        write_clear_of_the_bar(&File::options().write(true).open(terminal)?, text)
    }
}

/// On a terminal nextest redraws a bar and a line for each running test, by erasing that many lines
/// above the cursor. Empty lines take the place of `text` there.
fn write_clear_of_the_bar(mut output: &File, text: &str) -> io::Result<()> {
    const MAX_RUNNING_LINES: usize = 9;
    if !output.is_terminal() {
        return output.write_all(text.as_bytes());
    }
    let threads = env::var("NEXTEST_TEST_THREADS").ok().and_then(|it| it.parse().ok());
    let lines = threads.unwrap_or(usize::MAX).min(MAX_RUNNING_LINES) + 1;
    output.write_all(format!("\n{text}{}", "\n".repeat(lines)).as_bytes())
}
