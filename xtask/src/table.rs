//! Tables in Markdown, and the figures under them.

use std::fmt::Display;

pub fn head(titles: &[&str]) {
    println!(
        "\n| {} |\n|{}",
        titles.join(" | "),
        "---|".repeat(titles.len())
    );
}

pub fn row(cells: &[&dyn Display]) {
    println!(
        "| {} |",
        Vec::from_iter(cells.iter().map(ToString::to_string)).join(" | ")
    );
}

pub fn mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

pub fn summary(label: &str, ratios: &[f64]) {
    if let Some(least) = ratios.iter().copied().reduce(f64::min) {
        println!(
            "\n{label}: geometric mean {:.1}x of {}, least {least:.2}x",
            mean(ratios),
            ratios.len()
        );
    }
}
