//! The steps of a failure as a Graphviz graph.

use super::words::printable;
use super::{Drawing, Explanation, Tone};

/// Graphviz expands backslash escapes and HTML entities inside a string.
pub fn escaped(text: &str) -> String {
    let text = printable(text).replace('\\', r"\\");
    text.replace('"', "\\\"").replace('&', "&amp;")
}

impl Explanation {
    pub fn dot(&self) -> String {
        let timeline = &self.timeline;
        let numbers = timeline.numbers();
        let mut dot = format!(
            "digraph failure {{\n  label=\"{}\";\n  labelloc=t;\n  node [shape=box, fontname=monospace];\n",
            escaped(&format!("{}: {}", self.model, self.headline))
        );
        dot.extend(self.drawing.iter().map(Drawing::dot));
        let shown = || {
            let rows = timeline.rows.iter().zip(&numbers);
            rows.filter_map(|(row, number)| Some((row, (*number)?)))
        };
        for (lane, name) in timeline.lanes.iter().enumerate() {
            dot += &format!("  subgraph cluster_{lane} {{\n    label=\"{}\";\n", escaped(name));
            let mut previous = None;
            for (row, number) in shown().filter(|(row, _)| row.lane == lane) {
                let mut label = escaped(&format!("{number}. {}", row.text));
                if let Some(remark) = &row.remark {
                    label += &format!("\\n{}", escaped(remark));
                }
                let colour = match row.tone {
                    Tone::Plain => "black",
                    Tone::Notable => "orange",
                    Tone::Fault => "red",
                };
                dot += &format!("    s{number} [label=\"{label}\", color={colour}];\n");
                if let Some(previous) = previous.replace(number) {
                    dot += &format!("    s{previous} -> s{number} [color=gray];\n");
                }
            }
            dot += "  }\n";
        }
        for (row, number) in shown() {
            for &(link, from) in &row.links {
                let (caption, colour) = link.look();
                if let Some(from) = numbers[from] {
                    dot += &format!(
                        "  s{from} -> s{number} [label=\"{caption}\", color=\"{colour}\"];\n"
                    );
                }
            }
        }
        dot + "}\n"
    }
}

impl Drawing {
    /// The statements of a DOT graph.
    pub(super) fn dot(&self) -> String {
        let nodes = self.nodes.iter().enumerate().map(|(index, (name, tags))| {
            format!("  n{index} [label=\"{}\\n{}\"];\n", escaped(name), escaped(&tags.join(", ")))
        });
        let arrows = (self.arrows.iter()).map(|(from, to, label)| {
            format!("  n{from} -> n{to} [label=\"{}\"];\n", escaped(label))
        });
        nodes.chain(arrows).collect()
    }
}
