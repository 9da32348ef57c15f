//! Checks one of the example designs:
//!
//! ```text
//! cargo run --release --all-features --example designs -- phil:N=5,ASYM=0 --engine explicit
//! ```

mod catalogue;
mod models;
mod protocols;
mod relational;
mod unbounded;

use std::error::Error;
use std::io::Write;
use std::process::ExitCode;

use fsv::design::{Design, Outcome, Size, Verdict};

const USAGE: &str =
    "usage: designs NAME[:PARAMETER=VALUE,..] [--count | --dot | --traces | --contents | --smt] [--OPTION VALUE]..
  --count   only explore, with no reduction, and print the number of states or instances;
            with --symmetry true, of orbits; with --property, of its instances or counterexamples;
            with clocks or channels with no capacity, of the values of the other variables
  --dot     print the state graph
  --traces  print every counterexample and witness, not only the first failure
  --contents  print all that the channels with no capacity can hold
  --smt     print the proofs of the engine `integers` as SMT-LIB
  options:  --engine explicit|bdd|sat, --property NAME, --fairness none|weak|strong, --search,
            --workers, --keep-going and the others in docs/designs.md";

fn main() -> ExitCode {
    match run() {
        Ok(text) => ExitCode::from(u8::from(
            writeln!(std::io::stdout(), "{}", text.trim_end()).is_err(),
        )),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn run() -> Result<String, Box<dyn Error>> {
    let (mut name, mut mode, mut options) = (None, String::new(), Vec::new());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match (argument.strip_prefix("--"), argument.split_once('=')) {
            (Some("help"), _) => return Ok(format!("{USAGE}\ndesigns: {}", catalogue::names())),
            (Some(flag @ ("count" | "dot" | "traces" | "contents" | "smt")), _) => {
                mode = flag.to_owned()
            }
            (Some(flag @ "keep-going"), _) => options.push((flag.to_owned(), "true".to_owned())),
            (Some(_), Some((option, value))) => {
                options.push((option[2..].to_owned(), value.to_owned()))
            }
            (Some(option), None) => options.push((
                option.to_owned(),
                arguments
                    .next()
                    .ok_or(format!("`{argument}` needs a value"))?,
            )),
            (None, _) if name.is_none() => name = Some(argument),
            (None, _) => return Err(format!("`{argument}` is a second design; name one").into()),
        }
    }
    let design =
        catalogue::find(&name.ok_or(format!("name a design: {}\n{USAGE}", catalogue::names()))?)?;
    let design = options.iter().fold(design, |design, (option, value)| {
        design.option(option, value)
    });
    match mode.as_str() {
        "count" => count(&design),
        "dot" => Ok(design.dot()?),
        "contents" => Ok(design.contents()?.join("\n")),
        "smt" => proofs(&design),
        _ => check(&design, mode == "traces"),
    }
}

fn figures(size: &Size) -> String {
    let edges = size.edges.map(|edges| format!(" edges={edges}"));
    let depth = size.depth.map(|depth| format!(" depth={depth}"));
    format!(
        "states={}{}{}",
        size.states,
        edges.unwrap_or_default(),
        depth.unwrap_or_default()
    )
}

fn count(design: &Design) -> Result<String, Box<dyn Error>> {
    match design.count()? {
        size if size.exact => Ok(figures(&size).replace(' ', "\n")),
        size => Err(format!("incomplete: the search ended after {} states", size.states).into()),
    }
}

fn proofs(design: &Design) -> Result<String, Box<dyn Error>> {
    let report = design.try_explore()?;
    let scripts = report
        .properties
        .iter()
        .filter_map(|outcome| Some(&*outcome.invariant.as_ref()?.smt_lib));
    match scripts.collect::<Vec<_>>().join("(reset)\n") {
        text if text.is_empty() => {
            Err(format!("no property has an invariant to print\n{report}").into())
        }
        text => Ok(text),
    }
}

fn check(design: &Design, all_traces: bool) -> Result<String, Box<dyn Error>> {
    let report = design.try_explore()?;
    let failures = report.failures().filter_map(Outcome::explanation);
    let mut parts: Vec<String> = failures
        .take(if all_traces { usize::MAX } else { 1 })
        .collect();
    for outcome in report
        .properties
        .iter()
        .filter(|outcome| all_traces && outcome.verdict == Verdict::Verified)
    {
        parts.extend(outcome.trace.iter().map(|trace| {
            format!(
                "witness of `{}`:\n{}",
                outcome.name,
                trace.to_string().trim_end()
            )
        }));
    }
    parts.push(report.to_string());
    let tallies = report.properties.iter().filter_map(|outcome| {
        Some(format!(
            "`{}` holds in {} of the states",
            outcome.name,
            outcome.satisfying.as_ref()?
        ))
    });
    parts.extend(Some(tallies.collect::<Vec<_>>().join("\n")).filter(|lines| !lines.is_empty()));
    parts.extend(report.size.iter().filter(|size| size.exact).map(figures));
    Ok(parts.join("\n\n"))
}
