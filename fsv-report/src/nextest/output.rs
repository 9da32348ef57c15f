//! The standard error of the nextest process that started this one, as Linux lets a child reach it.

use super::{Run, write_clear_of_the_bar};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Command, Stdio};

pub fn write(run: &Run, text: &str) -> io::Result<()> {
    let nextest = nextest_process().ok_or(io::ErrorKind::NotFound)?;
    let path = format!("/proc/{nextest}/fd/2");
    let (theirs, ours) = (fs::metadata(&path)?, fs::metadata("/proc/self/fd/2")?);
    if (theirs.dev(), theirs.ino()) == (ours.dev(), ours.ino()) {
        // Nothing is captured, so the test's own output has shown it.
        return Ok(());
    }
    // A file that is opened again has its own position, and nextest would write over the text.
    let has_position = theirs.is_file() && !appends(nextest);
    let reopen = || File::options().append(true).open(&path);
    if !has_position && let Ok(output) = reopen() {
        return write_clear_of_the_bar(&output, text);
    }
    match duplicate_stderr(nextest) {
        Ok(output) => write_clear_of_the_bar(&output, text),
        Err(_) => append_after_exit(run, nextest, reopen()?, text),
    }
}

/// It is the parent, unless a target runner or a wrapper script lies between.
fn nextest_process() -> Option<u32> {
    let parent = |&process: &u32| field(&format!("/proc/{process}/status"), "PPid:")?.parse().ok();
    std::iter::successors(Some(parent_id()), parent).find(|process| {
        field(&format!("/proc/{process}/status"), "Name:").is_some_and(|it| it == "cargo-nextest")
    })
}

fn appends(process: u32) -> bool {
    let flags = field(&format!("/proc/{process}/fdinfo/2"), "flags:");
    let flags = flags.and_then(|octal| i32::from_str_radix(&octal, 8).ok());
    flags.is_some_and(|flags| flags & libc::O_APPEND != 0)
}

fn field(path: &str, key: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    text.lines().find_map(|line| Some(line.strip_prefix(key)?.trim().to_owned()))
}

/// The very descriptor, position and all. The system allows this only where it allows a debugger.
fn duplicate_stderr(process: u32) -> io::Result<File> {
    let open = |call, first: libc::c_long, second: libc::c_long| {
        // SAFETY: both calls take only integers, and return -1 or a descriptor that nothing else owns.
        unsafe {
            match libc::syscall(call, first, second, 0 as libc::c_long) {
                -1 => Err(io::Error::last_os_error()),
                descriptor => Ok(File::from_raw_fd(descriptor as i32)),
            }
        }
    };
    let handle = open(libc::SYS_pidfd_open, process as libc::c_long, 0)?;
    open(libc::SYS_pidfd_getfd, handle.as_raw_fd().into(), libc::STDERR_FILENO.into())
}

/// Keeps `text` for one shell, which adds all such text to `log` when `process` has stopped writing.
fn append_after_exit(run: &Run, process: u32, log: File, text: &str) -> io::Result<()> {
    let mut held = run.lock("held")?;
    if held.metadata()?.len() == 0 {
        Command::new("sh")
            .args(["-c", r#"while kill -0 "$0"; do sleep 0.05; done; cat "$1""#])
            .arg(process.to_string())
            .arg(run.path("held")?)
            .stdin(Stdio::null())
            .stdout(log)
            .stderr(Stdio::null())
            // A signal that nextest sends to this test's group must not end it.
            .process_group(0)
            .spawn()?;
    }
    held.write_all(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn held_text_follows_all_that_the_process_wrote() {
        let directory = std::env::temp_dir().join(format!("fsv-held-{}", std::process::id()));
        let run =
            Run { id: String::new(), binary: String::new(), directory: directory.join("run") };
        let log = run.path("log").unwrap();
        let mut writer = Command::new("cat");
        let writer = writer.stdin(Stdio::piped()).stdout(File::create(&log).unwrap());
        let mut writer = writer.spawn().unwrap();
        for text in ["one\n", "two\n"] {
            let reopened = File::options().append(true).open(&log).unwrap();
            append_after_exit(&run, writer.id(), reopened, text).unwrap();
        }
        writer.stdin.take().unwrap().write_all(b"summary\n").unwrap();
        writer.wait().unwrap();
        let is_whole = |_| {
            std::thread::sleep(Duration::from_millis(20));
            fs::read_to_string(&log).unwrap() == "summary\none\ntwo\n"
        };
        assert!((0..500).any(is_whole));
        fs::remove_dir_all(directory).unwrap();
    }
}
