//! A small directed graph, and its picture in SVG.

use std::f64::consts::TAU;

use super::words::escape;

const COLOURS: [&str; 6] = ["#3b82f6", "#16a34a", "#d97706", "#a855f7", "#ef4444", "#0891b2"];
/// The radius of a node, and the room that it takes on the circle.
const NODE: f64 = 34.0;
const ROOM: f64 = 150.0;

#[derive(Clone, Debug, Default)]
pub struct Drawing {
    /// The name of each node, and the tags to show under it.
    pub nodes: Vec<(String, Vec<String>)>,
    /// From a node to a node, with a label.
    pub arrows: Vec<(usize, usize, String)>,
}

impl Drawing {
    /// The index of the node with this name, which is added if it is new.
    pub fn node(&mut self, name: &str) -> usize {
        self.nodes.iter().position(|node| node.0 == name).unwrap_or_else(|| {
            self.nodes.push((name.to_owned(), Vec::new()));
            self.nodes.len() - 1
        })
    }

    /// The nodes lie on a circle. Arrows bend to their left, so that opposite ones stay apart.
    pub(super) fn svg(&self) -> String {
        let radius = (self.nodes.len() as f64 * ROOM / TAU).max(ROOM * 0.8);
        let outward = |node: usize| {
            let (x, y) = (TAU * node as f64 / self.nodes.len() as f64).sin_cos();
            (x, -y)
        };
        let centre = |node: usize| (outward(node).0 * radius, outward(node).1 * radius);
        let (edge, size) = (-radius - 4.0 * NODE, 2.0 * radius + 8.0 * NODE);
        let mut svg = format!(
            r#"<svg role="img" aria-label="instance" viewBox="{edge:.0} {edge:.0} {size:.0} {size:.0}" style="max-width:{size:.0}px;font:var(--mono)" text-anchor="middle" fill="var(--ink)">"#
        );
        for (index, colour) in COLOURS.iter().enumerate() {
            svg += &format!(
                r#"<marker id="tip{index}" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto"><path d="M0 0L8 4L0 8z" fill="{colour}"/></marker>"#
            );
        }
        let mut kinds = Vec::new();
        for (index, (from, to, label)) in self.arrows.iter().enumerate() {
            let kind = label.split('[').next();
            kinds.extend((!kinds.contains(&kind)).then_some(kind));
            let shade = kinds.iter().position(|&known| known == kind).unwrap_or(0) % COLOURS.len();
            let rank = self.arrows[..index].iter().filter(|it| (it.0, it.1) == (*from, *to)).count()
                as f64;
            let (a, b) = (centre(*from), centre(*to));
            let pulls = if from == to {
                let ((x, y), reach) = (outward(*from), NODE * (2.6 + rank * 0.6));
                [0.6, -0.6].map(|side| (a.0 + (x + side * y) * reach, a.1 + (y - side * x) * reach))
            } else {
                let (x, y) = (b.0 - a.0, b.1 - a.1);
                let bend = (18.0 + 30.0 * rank) / x.hypot(y);
                [0.35, 0.65].map(|along| (a.0 + x * along + y * bend, a.1 + y * along - x * bend))
            };
            let rim = |(x, y): (f64, f64), towards: (f64, f64)| {
                let scale = NODE / (towards.0 - x).hypot(towards.1 - y);
                (x + (towards.0 - x) * scale, y + (towards.1 - y) * scale)
            };
            let ([p, q], start, end, colour) =
                (pulls, rim(a, pulls[0]), rim(b, pulls[1]), COLOURS[shade]);
            let middle = [(start.0, p.0, q.0, end.0), (start.1, p.1, q.1, end.1)]
                .map(|(a, b, c, d)| (a + 3.0 * (b + c) + d) / 8.0);
            let [start, p, q, end] = [start, p, q, end].map(|(x, y)| format!("{x:.0} {y:.0}"));
            svg += &format!(
                r#"<path d="M{start}C{p} {q} {end}" fill="none" stroke="{colour}" marker-end="url(#tip{shade})"/><text x="{:.0}" y="{:.0}" fill="{colour}" stroke="var(--paper)" stroke-width="4" paint-order="stroke">{}</text>"#,
                middle[0],
                middle[1] + 4.0,
                escape(label)
            );
        }
        for (index, (name, tags)) in self.nodes.iter().enumerate() {
            let ((x, y), name, tags) = (centre(index), escape(name), escape(&tags.join(", ")));
            svg += &format!(
                r#"<g transform="translate({x:.0} {y:.0})"><circle r="{NODE}" fill="var(--panel)" stroke="var(--faint)"/><text>{name}</text><text y="15" font-size="11" fill="var(--notable)">{tags}</text></g>"#
            );
        }
        svg + "</svg>\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let mut drawing = Drawing::default();
        let node = drawing.node("<b>\"");
        drawing.nodes[node].1.push("<i>".to_owned());
        drawing.arrows.push((node, node, "<u>".to_owned()));
        let svg = drawing.svg();
        assert!(["<b>", "<i>", "<u>", "NaN"].iter().all(|it| !svg.contains(it)), "{svg}");
        assert!(drawing.dot().contains("<b>\\\""));
    }
}
