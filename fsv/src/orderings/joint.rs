//! The one audit of a whole test run, since a later test may need what an earlier one does not.

use super::{Audit, record};
use crate::report::nextest::{self, Run};
use crate::report::{artifacts, exit, progress, terminal};
use std::io::{self, Read, Seek, Write};
use std::{path::Path, sync::Mutex};

/// The audits of this process so far, as one.
static PUBLISHED: Mutex<Option<Audit>> = Mutex::new(None);

impl Audit {
    /// Adds this to the audit that the user gets when the tests end.
    pub(crate) fn publish(self) {
        let mut published = PUBLISHED.lock().unwrap();
        *published = Some(match published.take() {
            Some(earlier) => earlier.and(self),
            None => {
                exit::at_exit(conclude);
                self
            }
        });
    }
}

extern "C" fn conclude() {
    let Some(audit) = PUBLISHED.lock().ok().and_then(|mut audit| audit.take()) else {
        return;
    };
    let Some(run) = nextest::run() else {
        return terminal::announce(&format!("{}\n\n", audit.text(terminal::wants_colour())));
    };
    // No process can tell that it is the last, so none prints what a later one may contradict.
    let path = artifacts::ROOT.join("audit.txt");
    match join(run, &audit, &path) {
        Ok(()) if run.is_first("audit") => terminal::announce(&format!(
            "fsv: when this run ends, the audit of all its models is in\n     {}\n",
            path.display()
        )),
        Ok(()) => {}
        // An audit that lacks this test could advise against an ordering that it needs.
        Err(error) => {
            let status = format!("do not trust {}, which lacks a test: {error}", path.display());
            terminal::announce(&progress::line("audit", &status));
        }
    }
}

/// Adds `audit` to what the run has recorded, and writes the report of it all to `path`.
fn join(run: &Run, audit: &Audit, path: &Path) -> io::Result<()> {
    let mut file = run.lock("audit")?;
    file.write_all(record::write(audit, &run.binary).as_bytes())?;
    let mut records = String::new();
    file.rewind()?;
    file.read_to_string(&mut records)?;
    let joint = record::read(records.leak()).ok_or(io::ErrorKind::InvalidData)?;
    artifacts::write(path, &format!("nextest run {}\n\n{joint}\n", run.id))
}
