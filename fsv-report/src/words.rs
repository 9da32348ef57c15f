//! Numbers, times and paragraphs, as people read them.

use std::time::Duration;
use unicode_width::UnicodeWidthChar;

/// `1234567` as "1,234,567".
pub fn grouped(number: impl std::fmt::Display) -> String {
    let mut text = number.to_string();
    for at in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// "1 step", "1,200 steps".
pub fn count(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(number))
}

/// A figure that is only an estimate: "840", "3.2 million", "1e19".
pub fn roughly(number: f64) -> String {
    match number {
        ..1e6 => grouped(number.round() as u64),
        ..1e9 => format!("{:.1} million", number / 1e6),
        ..1e12 => format!("{:.1} billion", number / 1e9),
        _ => format!("{number:.0e}"),
    }
}

pub fn time(duration: Duration) -> String {
    seconds(duration.as_secs_f64())
}

pub fn seconds(seconds: f64) -> String {
    const DAY: f64 = 86_400.0;
    match seconds {
        ..0.01 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        ..100.0 => format!("{seconds:.1} s"),
        ..6_000.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.0} h", seconds / 3_600.0),
        ..63_072_000.0 => format!("{:.0} days", seconds / DAY),
        _ => format!("{} years", roughly(seconds / DAY / 365.0)),
    }
}

/// "a", "a and b", "a, b and c".
pub fn list(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

/// The columns that rustc counts for a character, which is how it numbers a source location.
pub fn char_width(c: char) -> usize {
    if c == '\t' { 4 } else { c.width().unwrap_or(1) }
}

pub fn width(text: &str) -> usize {
    text.chars().map(char_width).sum()
}

/// `text` on one line, with nothing left in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' => safe.push_str("    "),
            c if c.is_control() => safe.extend(c.escape_default()),
            c => safe.push(c),
        }
    }
    safe
}

/// Makes text safe to put in HTML.
pub fn escape(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    let text = text.replace('>', "&gt;").replace('"', "&quot;");
    text.replace('\'', "&#39;")
}

/// The length in bytes of the longest start of `text` that fits in `columns`.
pub fn fitting(text: &str, columns: usize) -> usize {
    let mut used = 0;
    let overflow = text.char_indices().find(|&(_, c)| {
        used += char_width(c);
        used > columns
    });
    overflow.map_or(text.len(), |(at, _)| at)
}

/// Shortens `text` in the middle, because names that differ tend to differ at their ends.
pub fn clip(text: &str, columns: usize) -> String {
    let text = printable(text);
    if width(&text) <= columns {
        return text;
    }
    let half = columns.saturating_sub(2) / 2;
    let reversed: String = text.chars().rev().collect();
    let tail = text.len() - fitting(&reversed, half);
    format!("{}..{}", &text[..fitting(&text, half)], &text[tail..])
}

/// Breaks `text` into printable lines of at most `columns`, at spaces where it can.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for line in text.lines().map(printable) {
        let mut rest = line.trim_end();
        loop {
            let end = fitting(rest, columns.max(2));
            if end == rest.len() {
                lines.push(rest.to_owned());
                break;
            }
            let room = &rest[..end + usize::from(rest[end..].starts_with(' '))];
            let mut spaces = room.rmatch_indices(' ').map(|(at, _)| at);
            let outside_code =
                |&at: &usize| at > end / 2 && room[..at].matches('`').count() % 2 == 0;
            let space = spaces.clone().find(outside_code).or(spaces.next());
            let (head, tail) = rest.split_at(space.filter(|&at| at > 0).unwrap_or(end));
            lines.push(head.trim_end().to_owned());
            rest = tail.trim_start();
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_grouped() {
        let texts = [0, 999, 1_000, 123_456, 1_234_567].map(grouped);
        assert_eq!(texts, ["0", "999", "1,000", "123,456", "1,234,567"]);
    }

    #[test]
    fn wrapping_counts_columns() {
        assert_eq!(wrap("one two three\r\n x", 7), ["one two", "three", " x"]);
        assert_eq!(wrap("日本語日本", 4), ["日本", "語日", "本"]);
        assert_eq!(wrap("\x1b[1m", 20), ["\\u{1b}[1m"]);
        assert_eq!(clip("philosopher[10]", 10), "phil..[10]");
    }
}
