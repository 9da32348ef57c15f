//! Runs a checker in a process of its own, and measures that.

use anyhow::{Context, Result, ensure};
use std::fmt;
use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};

/// A process may take this many times its limit in wall time.
const WALL_FACTOR: u32 = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Pass,
    Fail,
    Timeout,
}

pub struct Run {
    pub end: End,
    /// CPU time, of all its threads.
    pub seconds: f64,
    /// What fsv has said of each model.
    pub reports: Vec<serde_json::Value>,
}

impl Run {
    pub fn is_proof(&self) -> bool {
        let mut verdicts = self.reports.iter().map(|report| &report["verdict"]);
        self.end == End::Pass && !self.reports.is_empty() && verdicts.all(|it| it == "verified")
    }

    pub fn total(&self, field: &str) -> u64 {
        self.reports
            .iter()
            .filter_map(|report| report[field].as_u64())
            .sum()
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.end {
            End::Pass => write!(f, "{:.3}", self.seconds),
            End::Fail => f.write_str("fails"),
            End::Timeout => write!(f, "over {:.0}", self.seconds),
        }
    }
}

fn seconds_of_children() -> f64 {
    // SAFETY: zeros are a `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|it| it.tv_sec as f64 + it.tv_usec as f64 / 1e6)
        .sum()
}

/// Its output goes to `log`. It is stopped after `limit` CPU seconds.
pub fn measure(command: &mut Command, limit: u32, log: &Path) -> Result<Run> {
    fs::create_dir_all(log.parent().context("a log is in a directory")?)?;
    let (output, json) = (File::create(log)?, log.with_added_extension("jsonl"));
    fs::write(&json, "")?;
    command.env("FSV_JSON", &json).env("RUST_BACKTRACE", "0");
    command
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output);
    let set_limits = move || {
        let time = libc::rlimit {
            rlim_cur: limit.into(),
            rlim_max: (limit + 1).into(),
        };
        // SAFETY: each only reads its arguments.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CPU, &time);
            libc::setrlimit(
                libc::RLIMIT_CORE,
                &libc::rlimit {
                    rlim_cur: 0,
                    rlim_max: 0,
                },
            );
            libc::alarm(limit * WALL_FACTOR);
        }
        Ok(())
    };
    let before = seconds_of_children();
    // SAFETY: those are plain system calls, which may follow a fork.
    let status = unsafe { command.pre_exec(set_limits) }
        .status()
        .with_context(|| format!("{command:?}"))?;
    let end = match status.signal() {
        Some(libc::SIGXCPU | libc::SIGALRM) => End::Timeout,
        _ if status.success() => End::Pass,
        _ => End::Fail,
    };
    let reports = fs::read_to_string(json)?
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<_, _>>()?;
    Ok(Run {
        end,
        seconds: seconds_of_children() - before,
        reports,
    })
}

/// What a command that must succeed prints.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("{command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}
