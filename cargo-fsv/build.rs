//! Embeds the runtime's sources, which must be built by each user's own compiler.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn collect(directory: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    println!("cargo::rerun-if-changed={}", directory.display());
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() { collect(&path, files)? } else { files.push(path) }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (root, mut files) = (env::current_dir()?.join("runtime"), Vec::new());
    collect(&root, &mut files)?;
    files.sort();
    let (mut table, mut hasher) = (String::new(), DefaultHasher::new());
    for file in files {
        // Under their own names, cargo would take these for other packages and leave them out.
        let name = file.strip_prefix(&root)?.to_str().ok_or("a file's name is not text")?;
        let name =
            name.replace("manifest.toml", "Cargo.toml").replace("versions.lock", "Cargo.lock");
        (&name, fs::read(&file)?).hash(&mut hasher);
        table += &format!("({name:?}, include_bytes!({file:?})),\n");
    }
    let hash = hasher.finish();
    let code = format!("const FILES: &[(&str, &[u8])] = &[{table}];\nconst HASH: u64 = {hash};\n");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("sources.rs"), code)?)
}
