//! The models of `benches/workloads`. Each must be verified, and one without loops must have GenMC's count.

use crate::process::{End, Run, measure, output};
use crate::{path, table};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::process::Command;

/// Below this, a process of loom's spends its time on starting.
const LEAST_TIMED: f64 = 0.05;
const GENMC_FLAGS: [&str; 4] = [
    "-rc11",
    "-disable-estimation",
    "-disable-sr",
    "-disable-mm-detector",
];

#[derive(clap::Args)]
pub struct Options {
    /// The models to run [default: all]
    names: Vec<String>,
    /// GenMC's executable, to time on the large sizes
    #[arg(long)]
    genmc: Option<PathBuf>,
    /// Times loom 0.7 and 0.5 on the small sizes
    #[arg(long)]
    loom: bool,
    /// CPU seconds for each run
    #[arg(long, default_value_t = 30)]
    timeout: u32,
}

struct Size {
    name: String,
    n: String,
    is_large: bool,
    /// GenMC's, if the model has no loops.
    executions: Option<u64>,
}

fn sizes(names: &[String]) -> Result<Vec<Size>> {
    let size = |line: &str| {
        let [name, n, size, executions] = Vec::from_iter(line.split('\t')).try_into().ok()?;
        Some(Size {
            name: name.into(),
            n: n.into(),
            is_large: size == "large",
            executions: executions.parse().ok(),
        })
    };
    let text = std::fs::read_to_string(path("benches/workloads/sizes.tsv"))?;
    let mut sizes = text
        .lines()
        .skip(1)
        .map(size)
        .collect::<Option<Vec<_>>>()
        .context("a size has four fields")?;
    if let Some(unknown) = names
        .iter()
        .find(|&name| sizes.iter().all(|size| size.name != *name))
    {
        anyhow::bail!("there is no model `{unknown}`");
    }
    sizes.retain(|size| names.is_empty() || names.contains(&size.name));
    Ok(sizes)
}

fn build(checker: &str) -> Result<PathBuf> {
    let target = path("target/workloads");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(path("benches/workloads")).args([
        "build",
        "--release",
        "--no-default-features",
    ]);
    output(
        cargo
            .args(["--features", checker, "--target-dir"])
            .arg(&target),
    )?;
    std::fs::copy(target.join("release/workloads"), target.join(checker))?;
    Ok(target.join(checker))
}

impl Options {
    /// The quickest of three runs, or the one run of a slow model.
    fn time(&self, command: &mut Command) -> Result<Run> {
        let mut run = || measure(command, self.timeout, &path("target/workloads/log"));
        let mut best = run()?;
        for _ in 0..if best.seconds < 1.0 { 2 } else { 0 } {
            best = std::cmp::min_by(best, run()?, |a, b| a.seconds.total_cmp(&b.seconds));
        }
        Ok(best)
    }

    fn time_genmc(&self, name: &str, n: &str) -> Result<Option<Run>> {
        let time = |genmc| {
            let twin = path(&format!("benches/workloads/c/{name}.c"));
            self.time(
                Command::new(genmc)
                    .args(GENMC_FLAGS)
                    .args(["--", &format!("-DN={n}")])
                    .arg(twin),
            )
        };
        self.genmc.as_ref().map(time).transpose()
    }
}

fn model(checker: &PathBuf, size: &Size) -> Command {
    let mut command = Command::new(checker);
    command.args([&size.name, &size.n]);
    command
}

fn is_right(run: &Run, size: &Size) -> bool {
    run.is_proof()
        && size
            .executions
            .is_none_or(|count| count == run.total("executions"))
}

fn beside_genmc(options: &Options, fsv: &PathBuf, sizes: &[Size], has_loops: bool) -> Result<bool> {
    let start = options
        .time_genmc("empty", "1")?
        .map_or(0.0, |run| run.seconds);
    let (mut ratios, mut all_right) = (Vec::new(), true);
    table::head(&["model", "executions", "fsv (s)", "GenMC (s)", "ratio"]);
    for size in sizes
        .iter()
        .filter(|it| it.is_large && it.executions.is_none() == has_loops)
    {
        let mut command = model(fsv, size);
        command.env("FSV_MEMORY", "rc11");
        // GenMC drops the failed turns of a loop without a proof, and has no spurious failures.
        command.envs(
            [("FSV_RETRIES", "pure"), ("FSV_SPURIOUS", "0")]
                .into_iter()
                .filter(|_| has_loops),
        );
        let (ours, theirs) = (
            options.time(&mut command)?,
            options.time_genmc(&size.name, &size.n)?,
        );
        all_right &= is_right(&ours, size);
        let ratio = theirs
            .as_ref()
            .filter(|it| it.end == End::Pass)
            .map(|it| (it.seconds - start) / ours.seconds);
        ratios.extend(ratio);
        let (theirs, ratio) = (
            theirs.map(|it| it.to_string()),
            ratio.map(|it| format!("{it:.1}x")),
        );
        let label = format!("{} {}", size.name, size.n);
        table::row(&[
            &label,
            &ours.total("executions"),
            &ours,
            &theirs.unwrap_or_default(),
            &ratio.unwrap_or_default(),
        ]);
    }
    table::summary(
        if has_loops {
            "With loops"
        } else {
            "Without loops"
        },
        &ratios,
    );
    Ok(all_right)
}

fn beside_loom(options: &Options, fsv: &PathBuf, sizes: &[Size]) -> Result<bool> {
    let looms = [build("loom07")?, build("loom05")?];
    let (mut ratios, mut all_right) = ([Vec::new(), Vec::new()], true);
    table::head(&[
        "model",
        "executions",
        "fsv (s)",
        "loom 0.7 (s)",
        "loom 0.5 (s)",
    ]);
    for size in sizes.iter().filter(|size| !size.is_large) {
        let ours = options.time(model(fsv, size).env("FSV_MEMORY", "rc11"))?;
        let theirs = [
            options.time(&mut model(&looms[0], size))?,
            options.time(&mut model(&looms[1], size))?,
        ];
        all_right &= is_right(&ours, size);
        for (ratios, run) in ratios.iter_mut().zip(&theirs) {
            ratios.extend(
                (run.end == End::Pass && run.seconds >= LEAST_TIMED)
                    .then(|| run.seconds / ours.seconds),
            );
        }
        let label = format!("{} {}", size.name, size.n);
        table::row(&[
            &label,
            &ours.total("executions"),
            &ours,
            &theirs[0],
            &theirs[1],
        ]);
    }
    table::summary("loom 0.7", &ratios[0]);
    table::summary("loom 0.5", &ratios[1]);
    Ok(all_right)
}

pub fn compare(options: &Options) -> Result<bool> {
    let (sizes, fsv) = (sizes(&options.names)?, build("fsv")?);
    Ok(beside_genmc(options, &fsv, &sizes, false)?
        & beside_genmc(options, &fsv, &sizes, true)?
        & (!options.loom || beside_loom(options, &fsv, &sizes)?))
}
