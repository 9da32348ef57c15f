//! The build script of this package. It joins the Rust blocks of the design tutorial into one doctest,
//! since they are the parts of one program and rustdoc would compile each alone.

mod markdown;

use std::path::Path;
use std::{env, fs, io};

const PAGE: &str = "docs/design-tutorial.md";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={PAGE}");
    let blocks = markdown::blocks(&fs::read_to_string(PAGE)?);
    let parts = blocks.into_iter().filter(|block| block.has("rust"));
    let program: String = parts.map(|block| block.code).collect();
    let joined = Path::new(&env::var_os("OUT_DIR").unwrap()).join(PAGE);
    fs::create_dir_all(joined.parent().unwrap())?;
    fs::write(joined, format!("```rust,test_harness\n{program}```\n"))
}
