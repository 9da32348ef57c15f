//! Steps as text, with a column for each lane.
//!
//! A row holds one step, so its text may run on over the columns to its right. That keeps many
//! lanes within the width of a report.

use super::terminal::paint;
use super::text::WIDTH;
use super::words::{clip, count, width, wrap};
use super::{Row, Timeline, Tone, sorted};
use annotate_snippets::renderer::{
    DEFAULT_EMPHASIS_STYLE, DEFAULT_ERROR_STYLE, DEFAULT_LINE_NUM_STYLE, DEFAULT_NONE_STYLE,
    DEFAULT_WARNING_STYLE,
};

const MAX_NAME: usize = 24;
const MAX_PLACE: usize = 22;
/// What the last lane is sure to have for its text.
const MIN_TEXT: usize = 44;
/// Shorter runs of folded steps are only counted, below the table.
const NOTABLE_GAP: usize = 10;

/// Where the lanes start.
struct Columns {
    /// The lanes that have a row to show.
    lanes: Vec<usize>,
    names: Vec<String>,
    pitch: usize,
    /// Whether each row must name its lane, because the names do not fit above the columns.
    named_rows: bool,
}

impl Columns {
    fn new(timeline: &Timeline, rows: &[&Row], room: usize) -> Self {
        let lanes = sorted::set(rows.iter().map(|row| row.lane));
        let name = |&lane: &usize| clip(&timeline.lanes[lane], MAX_NAME);
        let names: Vec<_> = lanes.iter().map(name).collect();
        let name_width = names.iter().map(|name| width(name)).max().unwrap_or(0) + 2;

        let mut widest = vec![0; lanes.len()];
        for row in rows {
            let column = lanes.binary_search(&row.lane).unwrap_or_default();
            widest[column] = widest[column].max(width(&row.text));
        }
        // Side by side if there is room, and otherwise overlapping, so that few rows must wrap.
        let gaps = lanes.len().saturating_sub(1).max(1);
        let apart = widest.iter().take(gaps).fold(name_width, |pitch, text| pitch.max(text + 2));
        let fits = (1..lanes.len()).map(|column| room.saturating_sub(widest[column]) / column);
        let pitch = fits.fold(apart, usize::min).max(name_width);
        let named_rows = pitch * gaps + widest[lanes.len() - 1].clamp(MAX_NAME + 2, MIN_TEXT)
            > room
            && lanes.len() > 1;
        let narrow = (room.saturating_sub(MIN_TEXT + name_width) / gaps).min(2);
        Self { lanes, names, pitch: if named_rows { narrow } else { pitch }, named_rows }
    }

    fn header(&self) -> String {
        if self.named_rows {
            return "thread".into();
        }
        let pad = |name: &String| name.clone() + &" ".repeat(self.pitch - width(name));
        self.names.iter().map(pad).collect()
    }
}

fn full_text(row: &Row) -> String {
    match &row.remark {
        Some(remark) => format!("{}  <- {remark}", row.text),
        None => row.text.clone(),
    }
}

/// The row on one line if it fits, and otherwise with its remark below.
fn lines(row: &Row, room: usize) -> Vec<String> {
    let mut lines = wrap(&full_text(row), room);
    if lines.len() > 1 {
        lines = wrap(&row.text, room - 2);
        lines.resize(lines.len().max(1), String::new());
        lines.extend(row.remark.iter().flat_map(|it| wrap(&format!("^ {it}"), room - 2)));
        lines[1..].iter_mut().for_each(|line| line.insert_str(0, "  "));
    }
    lines
}

impl Timeline {
    pub fn table(&self, colour: bool) -> String {
        let shown: Vec<_> = self.rows.iter().filter(|row| !row.folded).collect();
        if shown.is_empty() {
            return String::new();
        }
        let one_file = super::text::files(shown.iter().filter_map(|row| Some(row.place?.file)));
        let place = |row: &Row| match row.place {
            Some(place) if one_file.len() == 1 => place.line.to_string(),
            Some(place) => clip(&place.brief(), MAX_PLACE),
            None => String::new(),
        };
        let number_width = shown.len().to_string().len().max(4);
        let place_width = shown.iter().map(|row| width(&place(row))).fold(4, usize::max);
        let gutter = |number: &str, place: &str| {
            let padding = " ".repeat(place_width - width(place));
            let gutter = format!("{number:>number_width$}  {padding}{place} |");
            paint(&gutter, DEFAULT_LINE_NUM_STYLE, colour)
        };
        let room = WIDTH - number_width - place_width - 5;
        let columns = Columns::new(self, &shown, room);

        let header = paint(columns.header().trim_end(), DEFAULT_EMPHASIS_STYLE, colour);
        let mut table = format!("{} {header}\n", gutter("step", "line"));
        let (mut gap, mut uncounted) = (0, 0);
        for (row, number) in self.rows.iter().zip(self.numbers()) {
            gap += row.omitted + usize::from(row.folded);
            let Some(number) = number else { continue };
            if gap >= NOTABLE_GAP {
                table += &format!("{} ({} folded)\n", gutter("...", ""), count(gap as u64, "step"));
            } else {
                uncounted += gap;
            }
            gap = 0;

            let column = columns.lanes.binary_search(&row.lane).unwrap_or_default();
            let guide = format!("{:1$}", ".", columns.pitch)[..columns.pitch].repeat(column);
            let name = match columns.named_rows {
                true => format!("{}: ", columns.names[column]),
                false => String::new(),
            };
            let style = match row.tone {
                Tone::Plain => DEFAULT_NONE_STYLE,
                Tone::Notable => DEFAULT_WARNING_STYLE,
                Tone::Fault => DEFAULT_ERROR_STYLE,
            };
            let mut start = format!("{} {guide}{name}", gutter(&number.to_string(), &place(row)));
            for line in lines(row, room - guide.len() - width(&name)) {
                table += &format!("{start}{}\n", paint(&line, style, colour));
                start = format!("{} {guide}{}", gutter("", ""), " ".repeat(width(&name)));
            }
        }
        if uncounted + gap > 0 {
            let steps = count((uncounted + gap) as u64, "other step");
            table += &format!("{} ({steps} folded)\n", gutter("", ""));
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Place;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn no_table_is_too_wide(
            lanes in vec("[a日 \t]{0,40}", 1..70),
            rows in vec((0..70usize, "[a日 ]{0,120}", proptest::option::of("[b ]{0,60}")), 0..40),
        ) {
            let row = |(lane, text, remark): (usize, _, _)| Row {
                lane: lane % lanes.len(),
                text,
                remark,
                place: Some(Place {
                    file: ["a.rs", "a_file_with_a_very_long_name.rs"][lane % 2],
                    line: 10_000,
                    column: 1,
                }),
                ..Row::default()
            };
            let rows = rows.into_iter().map(row).collect();
            let table = Timeline { lanes, rows }.table(false);
            prop_assert!(table.lines().all(|line| width(line) <= WIDTH), "{table}");
        }
    }
}
