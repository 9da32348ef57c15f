//! An entry of `benches/suites.toml`, which describes the fields.

use crate::process::output;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use toml::Table;
use walkdir::WalkDir;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mutant {
    pub file: String,
    pub line: usize,
    pub old: String,
    pub new: String,
    pub test: String,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub struct Suite {
    pub name: String,
    pub version: String,
    pub args: Vec<String>,
    pub cfg: Option<Vec<String>>,
    own_cfg: Option<String>,
    pub features: Vec<String>,
    pub filters: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub debug_assertions: bool,
    drop_dev: Vec<String>,
    manifest: Option<String>,
    pub skip: BTreeMap<String, String>,
    pub mutants: Vec<Mutant>,
}

pub fn load() -> Result<Vec<Suite>> {
    let text = fs::read_to_string(crate::path("benches/suites.toml"))?;
    toml::from_str::<BTreeMap<String, _>>(&text)?
        .remove("suite")
        .context("there is no suite")
}

/// Writes only what has changed, so that cargo builds no more than it must.
pub fn update(path: &Path, contents: &[u8]) -> Result<()> {
    if fs::read(path).ok().as_deref() != Some(contents) {
        fs::create_dir_all(path.parent().context("a file is in a directory")?)?;
        fs::write(path, contents)?;
    }
    Ok(())
}

impl Mutant {
    fn apply(&self, source: &[u8]) -> Result<Vec<u8>> {
        let mut lines = Vec::from_iter(str::from_utf8(source)?.split('\n').map(String::from));
        let line = lines
            .get_mut(self.line - 1)
            .filter(|line| line.matches(&self.old).count() == 1);
        let line = line.with_context(|| {
            format!(
                "{}:{} does not have `{}` once",
                self.file, self.line, self.old
            )
        })?;
        *line = line.replace(&self.old, &self.new);
        Ok(lines.join("\n").into())
    }
}

impl Suite {
    /// Where cargo has unpacked the published crate.
    fn fetch(&self) -> Result<PathBuf> {
        let home = std::env::var_os("CARGO_HOME").context("cargo sets `CARGO_HOME`")?;
        let mut info = Command::new(env!("CARGO"));
        output(
            info.current_dir(&home)
                .args(["info", &format!("{}@{}", self.name, self.version)]),
        )?;
        let registries = fs::read_dir(Path::new(&home).join("registry/src"))?.flatten();
        let mut places =
            registries.map(|it| it.path().join(format!("{}-{}", self.name, self.version)));
        places
            .find(|it| it.is_dir())
            .with_context(|| format!("cargo has not unpacked {}", self.name))
    }

    fn adjust(&self, manifest: &mut Table) -> Result<()> {
        let drop_unused = |table: &mut Table| {
            let dependencies = table
                .get_mut("dev-dependencies")
                .and_then(|it| it.as_table_mut());
            dependencies
                .into_iter()
                .for_each(|it| it.retain(|name, _| self.drop_dev.iter().all(|it| it != name)));
        };
        drop_unused(manifest);
        manifest.insert("workspace".into(), Table::new().into());
        if let Some(targets) = manifest.get_mut("target").and_then(|it| it.as_table_mut()) {
            targets
                .iter_mut()
                .filter_map(|it| it.1.as_table_mut())
                .for_each(drop_unused);
            let own = self
                .own_cfg
                .as_ref()
                .and_then(|cfg| targets.remove(&format!("cfg({cfg})")));
            targets.extend(own.map(|own| ("cfg(all())".into(), own)));
        }
        if self.own_cfg.is_some() {
            let package = manifest["package"]
                .as_table_mut()
                .context("a manifest has a package")?;
            ensure!(
                package
                    .remove("build")
                    .is_none_or(|it| it.as_bool() == Some(false)),
                "it has a build script"
            );
        }
        Ok(())
    }

    /// Copies the published crate. Only the way that it is built differs, and a mutant's line.
    pub fn copy_to(&self, folder: &Path, mutant: Option<&Mutant>) -> Result<()> {
        let source = self.fetch()?;
        for entry in WalkDir::new(&source)
            .into_iter()
            .flatten()
            .filter(|it| it.file_type().is_file())
        {
            let (name, contents) = (entry.path().strip_prefix(&source)?, fs::read(entry.path())?);
            let contents = match (name.to_str(), mutant) {
                // All suites share the newest loom of their series.
                (Some("Cargo.lock"), _) => continue,
                (Some("Cargo.toml"), _) => {
                    let mut manifest = self
                        .manifest
                        .as_deref()
                        .unwrap_or(str::from_utf8(&contents)?)
                        .parse()?;
                    self.adjust(&mut manifest)?;
                    manifest.to_string().into()
                }
                (name, Some(mutant)) if name == Some(&mutant.file) => mutant.apply(&contents)?,
                _ => contents,
            };
            update(&folder.join(name), &contents)?;
        }
        // In `RUSTFLAGS` it would have every dependency built again.
        let script = |cfg| format!("fn main() {{ println!(\"cargo:rustc-cfg={cfg}\") }}\n");
        self.own_cfg
            .iter()
            .try_for_each(|cfg| update(&folder.join("build.rs"), script(cfg).as_bytes()))
    }
}
