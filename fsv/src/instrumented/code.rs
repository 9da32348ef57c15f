//! What the executable says about itself: the source of each return address, and whose each static is.

use crate::runtime::os::image;
use crate::runtime::{Site, Table};
use addr2line::gimli::{
    self, AttributeValue, Dwarf, EndianSlice, NativeEndian, UnitOffset, UnitRef,
};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The crates that are not instrumented.
const OWN_CRATES: &[&str] = &[
    "alloc",
    "core",
    "corosensei",
    "fsv",
    "fsv_core",
    "fsv_report",
    "gimli",
    "panic_unwind",
    "std",
    "std_detect",
    "test",
    "__rustc",
];

/// These parts of tokio pass on a poll that is pending and do no more, as std and fsv do.
const TRANSPARENT_IN_TOKIO: [&str; 4] =
    ["/src/sync/", "/coop", "/src/future/poll_fn.rs", "/src/__fsv.rs"];

struct Frame {
    function: String,
    site: Option<Site>,
    /// Whether it is the body of an `async` function or block.
    is_async: bool,
}

/// What the code before a return address is.
pub struct Place {
    /// The innermost line that is not std's, or else the innermost.
    pub site: Site,
    /// The inlined calls that are neither std's nor fsv's, innermost first.
    pub calls: Vec<Site>,
    pub is_in_fsv: bool,
    pub is_in_arc: bool,
    pub is_volatile: bool,
    /// How many of the inlined calls may do more with a poll that is pending than pass it on.
    pub opaque_frames: usize,
}

/// Each list of ranges is in order.
#[derive(Default)]
pub struct Statics {
    pub users: Vec<Range<usize>>,
    /// Those of std and fsv, which are no part of a model.
    pub own: Vec<Range<usize>>,
    /// Those of std's that a thread may be halted in.
    pub locks: Vec<Range<usize>>,
    pub names: Vec<(usize, String)>,
    /// Where the keys of `RandomState` are among the thread-locals.
    pub hash_keys: Range<usize>,
}

type Bytes = EndianSlice<'static, NativeEndian>;

pub struct Code {
    lines: addr2line::Context<Bytes>,
    workspace: PathBuf,
    places: Table<usize, &'static Place>,
}

pub fn load() -> Result<(Code, Statics), Box<dyn std::error::Error>> {
    let file = std::fs::File::open("/proc/self/exe")?;
    // SAFETY: the system lets nobody write to an executable while it runs.
    let bytes: &'static [u8] = Box::leak(Box::new(unsafe { memmap2::Mmap::map(&file) }?));
    let file = object::File::parse(bytes)?;
    if file.kind() != object::ObjectKind::Executable
        || file.section_by_name(".debug_line").is_none()
    {
        return Err("it was not linked by `cargo fsv`, or has been stripped".into());
    }
    let section = |id: addr2line::gimli::SectionId| {
        let data = file.section_by_name(id.name()).map(|section| section.data()).transpose()?;
        Ok::<_, object::Error>(EndianSlice::new(data.unwrap_or_default(), NativeEndian))
    };
    let lines = addr2line::Context::from_dwarf(Dwarf::load(section)?)?;
    let workspace = std::env::var_os("FSV_WORKSPACE").unwrap_or_default().into();
    Ok((Code { lines, workspace, places: Table::default() }, statics(&file)))
}

fn statics(file: &object::File<'_>) -> Statics {
    let (mut statics, writable) = (Statics::default(), image::statics());
    for symbol in file.symbols().filter(|symbol| symbol.size() > 0) {
        let bytes = symbol.address() as usize..(symbol.address() + symbol.size()) as usize;
        let is_local = symbol.kind() == SymbolKind::Tls;
        let name =
            (is_local || writable.contains(&bytes.start)).then(|| symbol.name().ok()).flatten();
        let Some(name) = name.and_then(|name| rustc_demangle::try_demangle(name).ok()) else {
            continue;
        };
        let name = format!("{name:#}");
        if is_local {
            if name.contains("RandomState") && name.contains("KEYS") {
                statics.hash_keys = bytes;
            }
        } else if is_own(&name) {
            statics.locks.extend(is_lock(&name).then(|| bytes.clone()));
            statics.own.push(bytes);
        } else {
            statics.names.push((bytes.start, name));
            statics.users.push(bytes);
        }
    }
    statics.users.sort_by_key(|bytes| bytes.start);
    statics.own.sort_by_key(|bytes| bytes.start);
    statics.names.sort();
    statics
}

fn is_lock(name: &str) -> bool {
    let is_stream = matches!(name, "std::io::stdio::STDOUT" | "std::io::stdio::stderr::INSTANCE");
    is_stream || name.ends_with("::ENV_LOCK") || name.ends_with("backtrace::lock::LOCK")
}

/// A static in the user's `impl` for one of std's types names both crates.
fn is_own(name: &str) -> bool {
    let paths = name.split([' ', '<', '>', ',', '&', '[', '(', '*']);
    paths
        .filter_map(|path| path.split_once("::"))
        .all(|(root, _)| root.is_empty() || OWN_CRATES.contains(&root))
}

impl Code {
    #[inline]
    pub fn place(&mut self, address: usize) -> &'static Place {
        match self.places.get(&address) {
            Some(place) => place,
            None => self.add_place(address),
        }
    }

    #[cold]
    fn add_place(&mut self, address: usize) -> &'static Place {
        let frames = self.frames(address);
        let runtime = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap_or(Path::new("/"));
        let is_fsvs = |site: &Site| {
            Path::new(site.file()).starts_with(runtime) || site.file().contains("/corosensei-")
        };
        let sites = || frames.iter().filter_map(|frame| frame.site);
        let calls: Vec<_> = sites().filter(|site| !site.is_in_std() && !is_fsvs(site)).collect();
        let in_std = || frames.iter().take_while(|frame| frame.site.is_none_or(Site::is_in_std));
        let named = |name: &str| in_std().any(|frame| frame.function.contains(name));
        // Names have no paths where there are only line tables, so files must tell.
        let files = in_std().filter_map(|frame| Some(frame.site?.file()));
        let mut callers = files.skip_while(|file| file.ends_with("core/src/sync/atomic.rs"));
        let is_transparent = |site: Site| {
            let passes_on = || TRANSPARENT_IN_TOKIO.iter().any(|it| site.file().contains(it));
            is_fsvs(&site) || site.is_in_std() || (site.is_in_tokio() && passes_on())
        };
        let place = Place {
            site: calls
                .first()
                .copied()
                .or(sites().next())
                .unwrap_or_else(|| Site::intern("/rustc/unknown", 0, 0)),
            is_in_fsv: calls.is_empty() && sites().any(|site| is_fsvs(&site)),
            is_in_arc: callers.next().is_some_and(|file| file.ends_with("alloc/src/sync.rs")),
            is_volatile: named("read_volatile"),
            opaque_frames: frames
                .iter()
                .filter(|it| !it.is_async && !it.site.is_some_and(is_transparent))
                .count(),
            calls,
        };
        self.places.entry(address).or_insert(Box::leak(Box::new(place)))
    }

    /// The function and line of each inlined call, innermost first.
    fn frames(&self, address: usize) -> Vec<Frame> {
        let Ok(mut frames) = self.lines.find_frames(address as u64 - 1).skip_all_loads() else {
            return Vec::new();
        };
        let unit = self.lines.find_dwarf_and_unit(address as u64 - 1).skip_all_loads();
        let describe = |frame: addr2line::Frame<'_, _>| {
            let name = frame.function.and_then(|it| Some(it.demangle().ok()?.into_owned()));
            let site = frame.location.and_then(|location| {
                let file = Path::new(location.file?);
                let file = file.strip_prefix(&self.workspace).unwrap_or(file);
                Some(Site::intern(file.to_str()?, location.line?, location.column.unwrap_or(1)))
            });
            let plain_name =
                unit.zip(frame.dw_die_offset).and_then(|(unit, entry)| plain_name(unit, entry));
            let is_async = plain_name.is_some_and(|it| it.starts_with(b"{async_"));
            Frame { function: name.unwrap_or_default(), site, is_async }
        };
        std::iter::from_fn(|| frames.next().ok()?).map(describe).collect()
    }
}

/// The name of a function in the source. Its symbol does not tell an `async` body from a closure.
fn plain_name(unit: UnitRef<'_, Bytes>, entry: UnitOffset) -> Option<&'static [u8]> {
    let entry = unit.entry(entry).ok()?;
    if let Some(name) = entry.attr_value(gimli::DW_AT_name) {
        return Some(unit.attr_string(name).ok()?.slice());
    }
    match entry
        .attr_value(gimli::DW_AT_abstract_origin)
        .or(entry.attr_value(gimli::DW_AT_specification))?
    {
        AttributeValue::UnitRef(origin) => plain_name(unit, origin),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_static_is_the_users_if_any_of_its_name_is() {
        assert!(is_own("std::io::stdio::STDOUT") && is_own("<std::a::B as core::c::D>::f::STATE"));
        assert!(!is_own("<alloc::string::String as shop::Pool>::get::POOL") && !is_own("stdx::A"));
    }
}
