//! Runs a program and measures it.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

pub struct Measured {
    pub output: String,
    pub seconds: f64,
    /// Peak resident memory, where the system reports it.
    pub megabytes: Option<f64>,
}

pub fn measure(command: &mut Command) -> Measured {
    let started = Instant::now();
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap_or_else(|error| panic!("{command:?} does not start: {error}"));
    let mut output = String::new();
    child
        .stdout
        .take()
        .unwrap()
        .read_to_string(&mut output)
        .unwrap();
    let (succeeded, megabytes) = wait(child);
    assert!(succeeded, "{command:?} failed:\n{output}");
    Measured {
        output,
        seconds: started.elapsed().as_secs_f64(),
        megabytes,
    }
}

#[cfg(unix)]
fn wait(child: std::process::Child) -> (bool, Option<f64>) {
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals, and nothing else waits for this child.
    let waited = unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) };
    let unit = if cfg!(target_os = "macos") {
        1.0
    } else {
        1024.0
    };
    (
        waited > 0 && status == 0,
        Some(usage.ru_maxrss as f64 * unit / f64::from(1 << 20)),
    )
}

#[cfg(not(unix))]
fn wait(mut child: std::process::Child) -> (bool, Option<f64>) {
    (child.wait().unwrap().success(), None)
}
