//! The user's source files, and the expression at a place in one.

use super::words::{fitting, width};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs, ops::Range, panic::Location, rc::Rc};

/// A place in the user's source, numbered from 1 as rustc does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: &'static str,
    pub line: u32,
    pub column: u32,
}

impl From<&'static Location<'static>> for Place {
    fn from(site: &'static Location<'static>) -> Self {
        Self { file: site.file(), line: site.line(), column: site.column() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", short_path(self.file), self.line, self.column)
    }
}

/// A file of a published crate is named from that crate on.
pub fn short_path(file: &str) -> &str {
    let below = ["/registry/src/", "/git/checkouts/"].iter().find_map(|it| file.split_once(it));
    match below {
        Some((_, rest)) if file.contains("/registry/") => {
            rest.split_once('/').map_or(rest, |it| it.1)
        }
        Some((_, rest)) => rest,
        None => file,
    }
}

impl Place {
    /// Such as "queue.rs:12".
    pub fn brief(&self) -> String {
        let name = self.file.rsplit(['/', '\\']).next().unwrap_or_default();
        format!("{name}:{}", self.line)
    }
}

/// Reads each file once.
#[derive(Default)]
pub struct Sources(HashMap<&'static str, Option<Rc<Source>>>);

impl Sources {
    pub fn get(&mut self, file: &'static str) -> Option<Rc<Source>> {
        let load = || read(file).map(|text| Rc::new(Source::new(&text)));
        self.0.entry(file).or_insert_with(load).clone()
    }
}

/// rustc names files from the workspace's root, and tests run in their package's directory.
fn read(file: &str) -> Option<String> {
    let package = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let executable = super::artifacts::EXECUTABLE.clone();
    let starts = [package, env::current_dir().ok(), Some(executable)];
    let mut roots = starts.iter().flatten().flat_map(|start| start.ancestors());
    roots.find_map(|root: &Path| fs::read_to_string(root.join(file)).ok())
}

pub struct Source {
    /// With line breaks as rustc sees them.
    pub text: String,
    line_starts: Vec<usize>,
}

/// The parts of `receiver.name(arguments)`, `name(arguments)` or `name!(arguments)`, as bytes of
/// the file. A part that is missing is empty.
#[derive(Debug)]
pub struct Call {
    pub receiver: Range<usize>,
    pub name: Range<usize>,
    pub arguments: Vec<Range<usize>>,
    pub end: usize,
}

impl Source {
    fn new(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = [0].into_iter().chain(breaks).collect();
        Self { text, line_starts }
    }

    /// `None` if the file has changed so that nothing is there.
    pub fn call(&self, place: Place) -> Option<Call> {
        let line = *self.line_starts.get(place.line.checked_sub(1)? as usize)?;
        let text = self.text[line..].lines().next()?;
        let column = fitting(text, place.column.checked_sub(1)? as usize);
        let first = text[column..].chars().next()?;
        Some(self.call_from(line + column, first))
    }

    /// The call whose closing parenthesis comes right before this offset.
    pub fn call_ending_at(&self, end: usize) -> Option<Call> {
        let mut depth = 0;
        let opens = |c| {
            depth += i32::from(c == ')') - i32::from(c == '(');
            depth == 0
        };
        let open = self.text[..end].rfind(opens).filter(|&it| it + 1 < end)?;
        let path = &self.text[..open];
        let path = path.rsplit_once("::<").filter(|_| path.ends_with('>')).map_or(path, |it| it.0);
        let start = path.trim_end_matches(|c| is_word(c) || c == ':').len();
        self.text[start..open].chars().next().map(|first| self.call_from(start, first))
    }

    fn call_from(&self, start: usize, first: char) -> Call {
        let path = self.text[start..].trim_start_matches(|c| is_word(c) || c == ':');
        let name_end = self.text.len() - path.len();
        let name = start..start + self.text[start..name_end].trim_end_matches(':').len();
        let (arguments, end) = self.arguments(name_end).unwrap_or((Vec::new(), name.end));
        Call {
            receiver: self.receiver(start),
            name,
            arguments,
            end: end.max(start + first.len_utf8()),
        }
    }

    /// The bytes to underline for `place`: its call, as far as that is on one line.
    pub fn span(&self, place: Place) -> Option<Range<usize>> {
        let call = self.call(place)?;
        let name = call.name.start;
        let whole =
            !call.receiver.is_empty() && !self.text[call.receiver.start..name].contains('\n');
        const MAX_WIDTH: usize = 52;
        let first_line = self.text[name..call.end].lines().next()?;
        let first_line = &first_line[..fitting(first_line, MAX_WIDTH)];
        let whole =
            whole && width(&self.text[call.receiver.start..name]) + width(first_line) <= MAX_WIDTH;
        Some(if whole { call.receiver.start } else { name }..name + first_line.len())
    }

    /// The start of [`Self::span`] that only names the call.
    pub fn name_span(&self, place: Place) -> Option<Range<usize>> {
        let name = self.call(place)?.name;
        if name.is_empty() { self.span(place) } else { Some(name) }
    }

    fn receiver(&self, name: usize) -> Range<usize> {
        let Some(before) = self.text[..name].trim_end().strip_suffix('.') else {
            return name..name;
        };
        let before = before.trim_end();
        let (mut start, mut depth) = (before.len(), 0usize);
        for (at, c) in before.char_indices().rev() {
            let taken = &before[start..];
            match c {
                ')' | ']' | '}'
                    if depth > 0 || taken.is_empty() || taken.starts_with(['.', '[', '?']) =>
                {
                    depth += 1
                }
                '(' | '[' | '{' if depth > 0 => depth -= 1,
                _ if depth > 0 => {}
                // A chain may continue from the line above, and a block may be `unsafe`.
                c if c.is_whitespace() => {
                    let block = taken.starts_with('{') && before[..at].ends_with("unsafe");
                    if !block && !taken.trim_start().starts_with('.') {
                        break;
                    }
                }
                c if is_word(c) || ".?".contains(c) => {}
                ':' if taken.starts_with(':') || before[..at].ends_with(':') => {}
                _ => break,
            }
            start = at;
        }
        if depth > 0 {
            return name..name;
        }
        self.trimmed(start..before.len())
    }

    /// The arguments that open at `from`, and the end of their closing bracket.
    fn arguments(&self, from: usize) -> Option<(Vec<Range<usize>>, usize)> {
        let mut rest = self.text[from..].trim_start_matches('!');
        if rest.starts_with('<') {
            rest = &rest[rest.find(">(")? + 1..];
        }
        rest = rest.trim_start_matches(' ').strip_prefix(['(', '[', '{'])?;
        let offset = |rest: &str| self.text.len() - rest.len();
        let (mut arguments, mut start, mut depth) = (Vec::new(), offset(rest), 0);
        loop {
            let (at, c) = (offset(rest), rest.chars().next()?);
            rest = &rest[token_length(rest)?..];
            match c {
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' if depth > 0 => depth -= 1,
                ',' | ')' | ']' | '}' if depth == 0 => {
                    arguments.extend(Some(self.trimmed(start..at)).filter(|it| !it.is_empty()));
                    start = at + 1;
                    if c != ',' {
                        return Some((arguments, start));
                    }
                }
                _ => {}
            }
        }
    }

    fn trimmed(&self, range: Range<usize>) -> Range<usize> {
        let text = self.text[range.clone()].trim_start();
        let start = range.end - text.len();
        start..start + text.trim_end().len()
    }
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The length of the literal or comment that `text` starts with, or else of its first character.
fn token_length(text: &str) -> Option<usize> {
    let mut chars = text.char_indices();
    let (_, first) = chars.next()?;
    let rest = chars.as_str();
    let is_char = first == '\'' && (rest.starts_with('\\') || rest.chars().nth(1) == Some('\''));
    if first == '"' || is_char {
        loop {
            match chars.next()? {
                (_, '\\') => drop(chars.next()),
                (at, c) if c == first => return Some(at + 1),
                _ => {}
            }
        }
    } else if text.starts_with("//") {
        text.find('\n')
    } else if text.starts_with("/*") {
        Some(text.find("*/")? + 2)
    } else {
        Some(first.len_utf8())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(text: &str, line: u32, column: u32) -> Option<Vec<String>> {
        let (source, file) = (Source::new(text), "");
        let call = source.call(Place { file, line, column })?;
        let ranges = [call.receiver, call.name].into_iter().chain(call.arguments);
        Some(ranges.map(|range| source.text[range].into()).collect())
    }

    #[test]
    fn calls_are_taken_apart() {
        let check = |text, line, column, expected: &[&str]| {
            assert_eq!(parts(text, line, column).unwrap(), expected);
        };
        check("if !a.b[i + 1].load(X) {", 1, 16, &["a.b[i + 1]", "load", "X"]);
        check(
            "x = unsafe { &*p }.n.swap(f(1, 2), X);",
            1,
            22,
            &["unsafe { &*p }.n", "swap", "f(1, 2)", "X"],
        );
        check("let _ = self\r\n  .top\r\n  .get()", 3, 4, &["self\n  .top", "get"]);
        check("\tfoo(\"日本\"); a::fence(X)", 1, 18, &["", "a::fence", "X"]);
        check("assert!(c == ')', \"\\\",)\",)", 1, 1, &["", "assert", "c == ')'", "\"\\\",)\""]);
        check("if x { y }\n(*p).load(X)", 2, 6, &["(*p)", "load", "X"]);
    }

    #[test]
    fn no_place_in_any_text_panics() {
        let text = "é.(\"日\\\n\t}.x('\n\n/* .a::<(";
        let (source, file) = (Source::new(text), "");
        for (line, column) in (0..7).flat_map(|line| (0..14).map(move |column| (line, column))) {
            let span = source.span(Place { file, line, column });
            assert!(span.is_none_or(|span| text.get(span).is_some()));
        }
    }
}
