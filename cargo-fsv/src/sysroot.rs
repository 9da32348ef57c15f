//! What the runtime needs from the compiler's own libraries.

use crate::flags;
use crate::tools::{TARGET, output_of};
use anyhow::{Context, Result, ensure};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Sysroot(PathBuf);

impl Sysroot {
    pub fn of(rustc: &Path) -> Result<Self> {
        Ok(Self(output_of(Command::new(rustc).arg("--print=sysroot"))?.trim_end().into()))
    }

    pub fn rustc(&self) -> PathBuf {
        self.0.join("bin/rustc")
    }

    fn for_target(&self, path: &str) -> PathBuf {
        self.0.join("lib/rustlib").join(TARGET).join(path)
    }

    /// What `find` makes of each object file of a library.
    fn collect<T>(
        &self,
        library: &str,
        find: fn(&object::File<'_>) -> Option<T>,
    ) -> Result<Vec<T>> {
        let prefix = format!("lib{library}-");
        let is_it = |name: &str| name.starts_with(&prefix) && name.ends_with(".rlib");
        let mut files = fs::read_dir(self.for_target("lib"))?.flatten();
        let file = files.find(|it| it.file_name().to_str().is_some_and(is_it));
        let bytes =
            fs::read(file.with_context(|| format!("this compiler has no `{library}`"))?.path())?;
        let members = ArchiveFile::parse(&*bytes)?.members().flatten();
        let objects = members.filter_map(|it| object::File::parse(it.data(&*bytes).ok()?).ok());
        Ok(objects.filter_map(|object| find(&object)).collect())
    }

    /// The symbol of std's function that calls `main`.
    pub fn start_symbol(&self) -> Result<String> {
        let mut found = self.collect("std", |object| {
            let names = object.symbols().filter_map(|symbol| symbol.name().ok());
            let starts = names.filter(|name| name.contains("3std2rt19lang_start_internal"));
            starts.min_by_key(|name| name.len()).map(str::to_owned)
        })?;
        found.pop().context("`cargo fsv` cannot tell how this compiler's programs start")
    }

    /// Makes `libinstrumented.a`, with the precompiled functions of `core` and `alloc`, such as those
    /// that format. The libraries keep their bitcode, and the compiler's linker can run passes on that.
    pub fn instrument_libraries(&self, directory: &Path) -> Result<()> {
        let linker = self.for_target("bin/rust-lld");
        ensure!(linker.exists(), "`cargo fsv` needs a toolchain with `rust-lld`, as rustup's are");
        let mut command = Command::new(linker);
        command.current_dir(directory).args(flags::for_bitcode()).args(["-o", "instrumented.o"]);
        for library in ["core", "alloc"] {
            let modules = self.collect(library, |object| {
                Some(object.section_by_name(".llvmbc")?.data().ok()?.to_vec())
            })?;
            ensure!(!modules.is_empty(), "`cargo fsv` needs a `{library}` that has its bitcode");
            for (number, bitcode) in modules.iter().enumerate() {
                let file = directory.join(format!("{library}-{number}.bc"));
                fs::write(&file, bitcode)?;
                command.arg(file);
            }
        }
        output_of(&mut command)?;
        let object = fs::read(directory.join("instrumented.o"))?;
        let header = ar::Header::new(b"instrumented.o".into(), object.len() as u64);
        let archive = fs::File::create(directory.join("libinstrumented.a"))?;
        Ok(ar::Builder::new(archive).append(&header, &*object)?)
    }
}
