//! What a run has left in the world outside its memory. It is taken back before the next run, so each
//! execution starts alike, and the last leaves what one run would.

use super::host::enter;
use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::{env, fs};

pub(super) enum Trace {
    /// A file or directory that was not there before.
    Created(PathBuf),
    /// A variable of the environment, as it was.
    Variable(OsString, Option<OsString>),
    Directory(PathBuf),
}

impl Trace {
    /// The run may have taken it back itself, so a failure means nothing.
    pub fn take_back(self) {
        match self {
            Self::Created(path) => _ = fs::remove_file(&path).or_else(|_| fs::remove_dir(&path)),
            // SAFETY: the model has changed it under the same promise, that no other thread looks.
            Self::Variable(name, Some(value)) => unsafe { env::set_var(name, value) },
            // SAFETY: as above.
            Self::Variable(name, None) => unsafe { env::remove_var(name) },
            Self::Directory(path) => _ = env::set_current_dir(path),
        }
    }
}

fn note(trace: impl FnOnce() -> Option<Trace>) {
    enter(|state, _| {
        state.traces.extend(trace());
        Ok(())
    });
}

fn text(name: &CStr) -> &OsStr {
    OsStr::from_bytes(name.to_bytes())
}

/// Comes before a call that creates the path if it is not there.
pub fn note_creation(path: &CStr) {
    let path = Path::new(text(path));
    enter(|state, _| Ok(std::mem::replace(&mut state.writes_files, true)));
    let is_new =
        || path.symlink_metadata().is_err_and(|it| it.kind() == std::io::ErrorKind::NotFound);
    note(|| std::path::absolute(path).ok().filter(|_| is_new()).map(Trace::Created));
}

/// Comes before a change to the variable, while std holds its lock on the environment.
pub fn note_variable(name: &CStr) {
    note(|| {
        // SAFETY: the value is copied before anything can change it.
        let value = unsafe {
            NonNull::new(libc::getenv(name.as_ptr())).map(|it| CStr::from_ptr(it.as_ptr()))
        };
        Some(Trace::Variable(text(name).into(), value.map(|it| text(it).into())))
    });
}

/// Comes before a change of the working directory.
pub fn note_directory() {
    note(|| env::current_dir().ok().map(Trace::Directory));
}
