//! Runs a test or a `main` as a model.
//!
//! A run owns the statics of its process, so each test starts its executable again and is checked there.
//! A test that checks models of its own, or that fsv cannot follow, then starts once more, natively.

use crate::model::Builder;
use crate::report::{artifacts, exit, json, terminal};
use crate::runtime;
use crate::thread::handle::MAIN_NAME;
use std::io::{Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::panic::{catch_unwind, resume_unwind};
use std::process::{Command, ExitCode, Termination};
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, io};

/// The test that this process is for.
const TEST: &str = "FSV_TEST_PROCESS";
/// Set if that is to run natively, to the seconds that it may take or to nothing.
const NATIVE: &str = "FSV_TEST_NATIVELY";
/// Set by `cargo fsv run`.
const MAIN: &str = "FSV_MAIN";
/// What comes before this in a test's output is the harness's.
const BEGINNING: &str = "\u{1}fsv\u{1}\n";
const NATIVE_PATIENCE: Duration = Duration::from_secs(10);
const FAILED: i32 = 101;

/// The test that has begun in this process.
static OWN_TEST: OnceLock<String> = OnceLock::new();

/// The attribute of that name, with the text that the message must have.
pub type ShouldPanic = Option<&'static str>;

fn take_variable(name: &str) -> Option<String> {
    let value = env::var(name).ok()?;
    // SAFETY: no other thread of this process uses the environment before its test or `main` begins.
    unsafe { env::remove_var(name) };
    Some(value)
}

/// Replaces this process by one that runs the same outside any model, for a limited time if that is given.
pub(super) fn run_natively(patience: Option<Duration>) -> ! {
    runtime::outside(|| {
        terminal::restore();
        super::host::take_back_traces();
        let mut command = Command::new("/proc/self/exe");
        let mut arguments = env::args_os();
        command.arg0(arguments.next().unwrap_or_default()).args(arguments);
        command.envs(OWN_TEST.get().map(|test| (TEST, test)));
        let error = command
            .env(NATIVE, patience.map_or(String::new(), |it| it.as_secs().to_string()))
            .exec();
        eprintln!("error: fsv cannot start this program again: {error}");
        std::process::exit(FAILED)
    })
}

fn end_after(seconds: u64) {
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(seconds));
        println!("fsv: it did not end natively within {seconds} s, and was stopped");
        exit::now(0);
    });
}

/// Checks a model in this process, unless it has started again to run that natively.
fn check(model: &(dyn Fn() + Sync)) {
    if let Some(patience) = take_variable(NATIVE) {
        patience.parse().into_iter().for_each(end_after);
        return model();
    }
    MAIN_NAME.get_or_init(|| OWN_TEST.get().map_or("main".into(), String::clone));
    let flushing = || {
        model();
        let _ = io::stdout().flush();
    };
    if !Builder::check_ordinary(&flushing) {
        run_natively(Some(NATIVE_PATIENCE));
    }
}

fn as_the_harness_would<T: Termination>(body: fn() -> T, should_panic: ShouldPanic) {
    let Some(expected) = should_panic else {
        let is_success = body().report() == ExitCode::SUCCESS;
        return assert!(is_success, "the test returned an error");
    };
    let Err(payload) = catch_unwind(body) else {
        panic!("the test did not panic as expected");
    };
    let message = payload.downcast_ref::<String>().map(String::as_str);
    let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default();
    assert!(
        message.contains(expected),
        "the test panicked with {message:?}, and not with {expected:?}"
    );
}

/// What `#[test]` expands to.
pub fn run_test<T: Termination>(body: fn() -> T, should_panic: ShouldPanic) {
    start_test(&|| as_the_harness_would(body, should_panic));
}

#[inline(never)]
fn start_test(model: &(dyn Fn() + Sync)) {
    let is_replay = env::var_os("FSV_REPLAY").is_some();
    // One test may call another.
    if OWN_TEST.get().is_some() {
        return model();
    }
    let thread = std::thread::current();
    let name = thread.name().expect("the harness names the thread of each test");
    let is_child = env::var(TEST).is_ok_and(|test| test == name);
    // A replay of one test stays in the process, where a debugger can follow it.
    let arguments: Vec<_> = env::args().skip(1).filter(|it| it != "--include-ignored").collect();
    let stays = is_replay && arguments == [name, "--exact", "--nocapture"];
    if !is_child && !stays {
        return run_in_child(name);
    }
    OWN_TEST.get_or_init(|| name.to_owned());
    super::system::set_salt(&format!("{} {name}", artifacts::binary_name()));
    take_variable(TEST);
    if stays {
        return check(model);
    }
    if let Ok(real) = io::stderr().as_fd().try_clone_to_owned() {
        terminal::divert(real.into());
        // SAFETY: both are open, and standard error stays so.
        unsafe { libc::dup2(io::stdout().as_raw_fd(), io::stderr().as_raw_fd()) };
    }
    print!("{BEGINNING}");
    let code = if catch_unwind(std::panic::AssertUnwindSafe(|| check(model))).is_ok() {
        0
    } else {
        FAILED
    };
    let _ = io::stdout().flush();
    // The token may well be for another test.
    if is_replay { exit::now(code) } else { std::process::exit(code) }
}

fn run_in_child(name: &str) {
    let outcome = (|| {
        let mut command = Command::new(env::current_exe()?);
        command.args([name, "--exact", "--nocapture", "--test-threads=2"]);
        let runs_ignored = env::args_os().any(|it| it == "--ignored" || it == "--include-ignored");
        command.args(runs_ignored.then_some("--include-ignored"));
        let mut child = command.env(TEST, name).stdout(std::process::Stdio::piped()).spawn()?;
        let mut output = Vec::new();
        child.stdout.take().map(|mut pipe| pipe.read_to_end(&mut output)).transpose()?;
        io::Result::Ok((child.wait()?, String::from_utf8_lossy(&output).into_owned()))
    })();
    let (status, output) =
        outcome.unwrap_or_else(|error| panic!("fsv cannot start a process for this test: {error}"));
    let Some((_, output)) = output.rsplit_once(BEGINNING) else {
        panic!("the process for this test ended before it began, with {status}:\n{output}");
    };
    print!("{output}");
    if let Some(signal) = status.signal() {
        println!("error: the process for this test was killed by signal {signal}");
        let fields = [("model", name), ("verdict", "failed"), ("kind", "killed by a signal")];
        let line =
            fields.iter().fold(json::Line::default(), |line, it| line.text(it.0, Some(it.1)));
        artifacts::add_to_summary(line).unwrap_or_else(|error| println!("error: {error}"));
    }
    if !status.success() {
        resume_unwind(Box::new("the check failed"));
    }
}

/// What a program's `main` is called through.
pub fn run_main(main: &(dyn Fn() -> i32 + Sync)) -> i32 {
    if take_variable(MAIN).is_none() {
        // In a harness, that variable is for the test.
        if env::var_os(TEST).is_none() {
            take_variable(NATIVE).and_then(|it| it.parse().ok()).into_iter().for_each(end_after);
        }
        return main();
    }
    check(&|| assert!(main() == 0, "`main` returned an error"));
    0
}
