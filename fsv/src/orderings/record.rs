//! Audits as text, in which they pass between the processes of one run.
//!
//! Each line is a model or a need. A NUL ends each of its fields, since names and paths may hold any
//! other character.

use super::audit::{Audit, Need};
use super::plan::{Slot, Strength};
use crate::report::Place;
use std::path::{Component, Path, PathBuf};

const FIELD_END: char = '\0';
const LINE_END: &str = "\0\n";

/// Tests of different binaries may share a name, so each model's gets `binary` before it.
pub fn write(audit: &Audit, binary: &str) -> String {
    let name = |model: &str| format!("{binary} {}", model.replace(FIELD_END, ""));
    let models = (audit.models.iter())
        .map(|model| vec!["model".to_owned(), name(model), audit.proved.to_string()]);
    let needs = audit.needs.iter().map(|(slot, need)| {
        let mut fields = vec![
            "need".to_owned(),
            direct(slot.place.file),
            slot.place.line.to_string(),
            slot.place.column.to_string(),
            slot.on_failure.to_string(),
            slot.operation.to_owned(),
            slot.written.to_string(),
            need.strength.to_string(),
        ];
        fields.extend(need.guard.iter().flat_map(|(model, how)| [name(model), how.clone()]));
        fields
    });
    models.chain(needs).map(|fields| fields.join("\0") + LINE_END).collect()
}

/// All the audits in `text`, as one.
pub fn read(text: &'static str) -> Option<Audit> {
    let mut joint = Audit { models: Vec::new(), needs: Vec::new(), proved: true };
    for line in text.split_terminator(LINE_END) {
        let (mut models, mut needs, mut proved) = (Vec::new(), Vec::new(), true);
        match line.split(FIELD_END).collect::<Vec<_>>()[..] {
            ["model", name, all] => {
                models.push(name.to_owned());
                proved = all.parse().ok()?;
            }
            [
                "need",
                file,
                line,
                column,
                on_failure,
                operation,
                written,
                needed,
                ref guard @ ..,
            ] => {
                let place = Place { file, line: line.parse().ok()?, column: column.parse().ok()? };
                let (on_failure, written) = (on_failure.parse().ok()?, Strength::named(written)?);
                let guard = guard.first_chunk().map(|&[model, how]| (model.into(), how.into()));
                let need = Need { strength: Strength::named(needed)?, guard };
                needs.push((Slot { place, on_failure, operation, written }, need));
            }
            _ => return None,
        }
        joint = joint.and(Audit { models, needs, proved });
    }
    Some(joint)
}

/// A binary that includes `src/lock.rs` with `#[path]` calls it `tests/../src/lock.rs`.
fn direct(file: &str) -> String {
    let mut path = PathBuf::new();
    for part in Path::new(file).components() {
        match part {
            Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
            part => path.push(part),
        }
    }
    path.to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn audit(file: &'static str, strength: Strength, proved: bool) -> Audit {
        let place = Place { file, line: 3, column: 4 };
        let slot = Slot { place, on_failure: false, operation: "swap", written: Strength::SEQ_CST };
        let guard = (strength != Strength::RELAXED).then(|| ("a\nb".into(), "`panic`".into()));
        Audit { models: vec!["a\nb".into()], needs: vec![(slot, Need { strength, guard })], proved }
    }

    #[test]
    fn records_of_one_call_are_joined() {
        let text = write(&audit("src/lock.rs", Strength::RELAXED, false), "one")
            + &write(&audit("tests/../src/lock.rs", Strength::SEQ_CST, true), "two");
        let joint = read(text.leak()).unwrap();
        assert_eq!(joint.models, ["one a\nb", "two a\nb"]);
        assert_eq!((joint.needed().len(), joint.unneeded().len(), joint.proved), (1, 0, false));
        assert_eq!(joint.needs[0].1.guard, Some(("two a\nb".into(), "`panic`".into())));
        assert!(read("need\0src/lock.rs").is_none());
    }
}
