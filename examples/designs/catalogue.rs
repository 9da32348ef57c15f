//! Finds a design by a name such as `phil:N=5,ASYM=0`.

use super::{models, protocols, relational, unbounded};
use fsv::design::Design;

/// A name, the parameters with their defaults, and the design for given values.
type Entry = (
    &'static str,
    &'static [(&'static str, usize)],
    fn(&[usize]) -> Design,
);

const CATALOGUE: &[Entry] = &[
    ("phil", &[("N", 3), ("ASYM", 0)], |p| {
        models::phil(p[0], p[1] != 0)
    }),
    ("table", &[("N", 2), ("R", 1), ("FIX", 0)], |p| {
        models::table(p[0], p[1], p[2] != 0)
    }),
    ("filter", &[("N", 3), ("BUG", 0)], |p| {
        models::filter(p[0], p[1] != 0)
    }),
    ("twophase", &[("N", 3)], |p| models::twophase(p[0])),
    // With no capacity given, the channels have none.
    ("abp", &[("K", 0), ("BUG", 0)], |p| match p[0] {
        0 => unbounded::abp(p[1] != 0),
        capacity => models::abp(capacity, p[1] != 0),
    }),
    ("leader", &[("N", 3), ("K", 1)], |p| {
        models::leader(p[0], p[1])
    }),
    ("request", &[], |_| models::request()),
    ("lights", &[("SET", 0)], |p| models::lights(p[0] != 0)),
    ("settle", &[], |_| models::settle()),
    ("milner", &[("N", 4)], |p| models::milner(p[0])),
    ("paxos", &[("N", 3), ("B", 2), ("V", 2), ("BUG", 0)], |p| {
        protocols::paxos(p[0], p[1], p[2], p[3] != 0)
    }),
    ("raft", &[("N", 3), ("T", 2), ("BUG", 0)], |p| {
        protocols::raft(p[0], p[1], p[2] != 0)
    }),
    ("ewd840", &[("N", 3), ("BUG", 0)], |p| {
        protocols::ewd840(p[0], p[1] != 0)
    }),
    ("lamport", &[("N", 2), ("C", 4)], |p| {
        protocols::lamport(p[0], p[1])
    }),
    ("site", &[("N", 3), ("FIX", 0)], |p| {
        relational::site(p[0], p[1] != 0)
    }),
    ("files", &[("N", 3), ("BUG", 0)], |p| {
        relational::files(p[0], p[1] != 0)
    }),
    ("ramsey", &[("K", 3), ("N", 5)], |p| {
        relational::ramsey(p[0], p[1])
    }),
    ("simple", &[("N", 2), ("A", 1), ("B", 1)], |p| {
        unbounded::simple(p[0], p[1], p[2])
    }),
    (
        "fischer",
        &[("N", 2), ("A", 2), ("B", 2), ("STRICT", 1)],
        |p| unbounded::fischer(p[0], p[1], p[2], p[3] != 0),
    ),
    ("lease", &[("N", 2), ("D", 1), ("U", 2), ("T", 3)], |p| {
        unbounded::lease(p[0], p[1], p[2], p[3])
    }),
    ("plotter", &[("BUG", 0)], |p| unbounded::plotter(p[0] != 0)),
    ("nest", &[("K", 3), ("BUG", 0)], |p| {
        unbounded::nest(p[0], p[1] != 0)
    }),
    ("level", &[("N", 3), ("G0", 1), ("ALL", 0)], |p| {
        unbounded::level(p[0], p[1] != 0, p[2] != 0)
    }),
    ("sem", &[("K", 3), ("BUG", 0)], |p| {
        unbounded::sem(p[0], p[1] != 0)
    }),
    ("rw", &[("K", 3), ("BUG", 0)], |p| unbounded::rw(p[0], p[1])),
    ("mesi", &[("BUG", 0), ("ILLINOIS", 0)], |p| {
        unbounded::mesi(p[0], p[1] != 0)
    }),
    (
        "window",
        &[("M", 3), ("W", 2), ("R", 1), ("K", 0)],
        |p| match p[3] {
            0 => unbounded::window(p[0], p[1], p[2]),
            capacity => unbounded::window_with_capacity(p[0], p[1], p[2], capacity),
        },
    ),
    ("batch", &[("K", 3), ("BUG", 0)], |p| {
        unbounded::batch(p[0], p[1])
    }),
    ("lockloop", &[("BUG", 0)], |p| {
        unbounded::lockloop(p[0] != 0)
    }),
    ("ticket", &[("N", 2), ("BUG", 0)], |p| {
        unbounded::ticket(p[0], p[1] != 0)
    }),
    ("bakery", &[("BUG", 0)], |p| unbounded::bakery(p[0] != 0)),
    ("split", &[("BUG", 0)], |p| unbounded::split(p[0] != 0)),
    ("deep", &[("H", 5), ("BUG", 0)], |p| {
        unbounded::deep(p[0], p[1] != 0)
    }),
    ("parity", &[("S", 10)], |p| unbounded::parity(p[0])),
];

/// Every design with its default parameters.
pub fn names() -> String {
    let name = |&(name, parameters, _): &Entry| {
        let defaults: Vec<String> = parameters
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        format!("{name}:{}", defaults.join(","))
            .trim_end_matches(':')
            .to_owned()
    };
    CATALOGUE.iter().map(name).collect::<Vec<_>>().join(" ")
}

pub fn find(text: &str) -> Result<Design, String> {
    let (name, settings) = text.split_once(':').unwrap_or((text, ""));
    let entry = CATALOGUE
        .iter()
        .find(|entry| entry.0.eq_ignore_ascii_case(name.trim()));
    let (name, parameters, build) =
        entry.ok_or_else(|| format!("no design is named `{name}`; there are {}", names()))?;
    let mut values: Vec<usize> = parameters.iter().map(|parameter| parameter.1).collect();
    for setting in settings
        .split(',')
        .filter(|setting| !setting.trim().is_empty())
    {
        let (key, value) = setting
            .split_once('=')
            .ok_or_else(|| format!("expected `NAME=value`, not `{setting}`"))?;
        let index = parameters
            .iter()
            .position(|parameter| parameter.0.eq_ignore_ascii_case(key.trim()));
        let index = index.ok_or_else(|| {
            format!(
                "`{name}` has no parameter `{}`; there are {}",
                key.trim(),
                names()
            )
        })?;
        values[index] = match value.trim().to_lowercase().as_str() {
            "no" | "false" => 0,
            "yes" | "true" => 1,
            number => number
                .parse()
                .map_err(|_| format!("`{key}` accepts a whole number, not `{value}`"))?,
        };
    }
    Ok(build(&values))
}
