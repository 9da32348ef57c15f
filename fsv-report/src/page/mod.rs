//! A failure as one self-contained HTML page.

use super::source::Sources;
use super::text::{Writer, files};
use super::words::{count, escape};
use super::{Drawing, Explanation, Link, Place, Tone, sorted};

/// Lines of source kept on each side of a step.
const CONTEXT: u32 = 30;
/// More lanes than this overlap, and each step names its own.
const MAX_SIDE_BY_SIDE: usize = 4;

/// Escapes a sentence, and sets what it has between backticks as code.
fn prose(text: &str) -> String {
    let part = |(index, part)| match index % 2 {
        0 => escape(part),
        _ => format!("<code>{}</code>", escape(part)),
    };
    text.split('`').enumerate().map(part).collect()
}

impl Explanation {
    pub fn html(&self) -> String {
        let labelled = self.labels.iter().map(|label| label.place);
        let stepped = self.timeline.rows.iter().filter_map(|row| row.place);
        let places: Vec<_> = labelled.chain(stepped).collect();
        let files = files(places.iter().map(|place| place.file));
        format!(
            include_str!("page.html"),
            model = escape(&self.model),
            kind = escape(&self.kind),
            headline = prose(&self.headline),
            style = include_str!("page.css"),
            script = include_str!("page.js"),
            details = self
                .drawing
                .iter()
                .map(Drawing::svg)
                .chain(self.details.iter().map(|it| pre(it)))
                .collect::<String>(),
            legend = self.legend(),
            steps = self.steps(&files),
            notes = self.footnotes(),
            sources = self.sources(&files, &places),
        )
    }

    fn legend(&self) -> String {
        let links = || self.timeline.rows.iter().flat_map(|row| &row.links);
        let entry = |kind: Link| {
            let (caption, colour) = kind.look();
            format!(r#"<span data-link="{kind:?}" style="color:{colour}">&rarr; {caption}</span>"#)
        };
        let used = |kind: &Link| links().any(|(link, _)| link == kind);
        Link::ALL.into_iter().filter(used).map(entry).collect()
    }

    /// The start of the timeline. A lane with only folded steps takes no room until they show.
    fn lanes(&self) -> String {
        let timeline = &self.timeline;
        let shown = timeline.rows.iter().filter(|row| !row.folded);
        let busy = sorted::set(shown.map(|row| row.lane));
        let (mut columns, mut names, mut guides) = (String::new(), String::new(), String::new());
        for (lane, name) in timeline.lanes.iter().enumerate() {
            let (column, class) = match busy.contains(&lane) {
                true => (" minmax(0,1fr)", ""),
                false => (" var(--idle)", "idle"),
            };
            columns += column;
            names += &format!(r#"<b class="{class}">{}</b>"#, escape(name));
            guides += &format!(r#"<span class="{class}"></span>"#);
        }
        let class = if busy.len() > MAX_SIDE_BY_SIDE { "crowded" } else { "" };
        format!(
            "<div id=\"steps\" class=\"{class}\" style=\"--columns:{columns}\">\n\
             <div class=\"guides\"><i></i>{guides}</div>\n<div class=\"lanes\"><b></b>{names}</div>\n"
        )
    }

    fn steps(&self, files: &[&str]) -> String {
        let timeline = &self.timeline;
        let mut html = self.lanes();
        for (index, (row, number)) in timeline.rows.iter().zip(timeline.numbers()).enumerate() {
            if row.omitted > 0 {
                let steps = count(row.omitted as u64, "step");
                html += &format!("<p class=\"omitted\">{steps} left out</p>\n");
            }
            let tone = match row.tone {
                Tone::Plain => "",
                Tone::Notable => " notable",
                Tone::Fault => " fault",
            };
            let folded = if row.folded { " folded" } else { "" };
            let link = |(link, from): &(Link, usize)| format!("{link:?}:{from}");
            let links = row.links.iter().map(link).collect::<Vec<_>>().join(" ");
            let line = row.place.map(|place| line_id(files, place));
            let remark = row.remark.as_deref().map(prose);
            html += &format!(
                "<div class=\"row{tone}{folded}\" id=\"r{index}\" data-line=\"{}\" \
                 data-links=\"{links}\"><i>{}</i><div class=\"step\" style=\"--lane:{}\" data-thread=\"{}\" \
                 title=\"{}\"><code>{}</code><small>{}</small></div></div>\n",
                line.unwrap_or_default(),
                number.map(|number| number.to_string()).unwrap_or_default(),
                row.lane + 2,
                escape(&timeline.lanes[row.lane]),
                escape(&row.place.map(|it| it.to_string()).unwrap_or_default()),
                escape(&row.text),
                remark.unwrap_or_default(),
            );
        }
        html + r#"<svg id="arrows" aria-hidden="true"></svg></div>"#
    }

    fn footnotes(&self) -> String {
        let note = |note: &String| format!("<p>{}</p>\n", prose(note));
        let mut html: String = self.notes.iter().map(note).collect();
        let mut help = Writer::new(false);
        self.help.iter().for_each(|it| help.help(it));
        let replay = self.replay.as_deref().unwrap_or_default();
        for (title, text) in [("Output", &*self.output), ("Fix", &help.text), ("Replay", replay)] {
            if !text.is_empty() {
                html += &format!("<h2>{title}</h2>{}", pre(text));
            }
        }
        html
    }

    fn sources(&self, files: &[&'static str], places: &[Place]) -> String {
        let mut sources = Sources::default();
        let mut html = String::new();
        for &file in files {
            html += &format!("<section><h2>{}</h2>\n", escape(file));
            let lines = places.iter().filter(|it| it.file == file).map(|it| it.line);
            let lines = sorted::set(lines);
            let source = sources.get(file);
            let text = source.as_ref().map_or("", |source| &source.text);
            if source.is_none() {
                html += "<p>This file could not be read.</p>";
            }
            for (code, line) in text.lines().zip(1u32..) {
                if lines.iter().all(|step| step.abs_diff(line) > CONTEXT) {
                    continue;
                }
                let column = 1;
                let id = line_id(files, Place { file, line, column });
                html += &format!(
                    "<div class=\"line\" id=\"{id}\"><i>{line}</i>{}</div>\n",
                    escape(code)
                );
                let here = |place: Place| place.file == file && place.line == line;
                for label in self.labels.iter().filter(|label| here(label.place)) {
                    let class = if label.primary { "label fault" } else { "label" };
                    html += &format!("<div class=\"{class}\">{}</div>\n", prose(&label.text));
                }
            }
            html += "</section>\n";
        }
        html
    }
}

fn pre(text: &str) -> String {
    format!("<pre>{}</pre>\n", escape(text))
}

fn line_id(files: &[&str], place: Place) -> String {
    let file = files.iter().position(|&file| file == place.file);
    format!("f{}l{}", file.unwrap_or_default(), place.line)
}
