//! Reports in rustc's style.

use super::source::{Place, Source, Sources, short_path};
use super::terminal::{paint, wants_colour};
use super::words::{printable, width, wrap};
use super::{Edit, Explanation, Help, Label, sorted};
use annotate_snippets::renderer::{DEFAULT_ERROR_STYLE, DEFAULT_HELP_STYLE, DEFAULT_NOTE_STYLE};
use annotate_snippets::renderer::{Renderer, Style};
use annotate_snippets::{AnnotationKind, Group, Level, Patch, Snippet};
use std::{env, io, ops::Range, path::PathBuf};

/// No line of a report is wider, unless it is a path or a token.
pub const WIDTH: usize = 100;

/// The page has all of a longer block.
const BLOCK_LINES: usize = 40;

/// Writes a report section by section.
pub struct Writer {
    pub text: String,
    colour: bool,
    sources: Sources,
}

impl Writer {
    pub fn new(colour: bool) -> Self {
        Self { text: String::new(), colour, sources: Sources::default() }
    }

    /// `error[kind]: text`, or `error: text` for an empty kind.
    pub fn error(&mut self, kind: &str, text: &str) {
        let label = match kind {
            "" => "error".into(),
            kind => format!("error[{kind}]"),
        };
        self.paragraph(&label, DEFAULT_ERROR_STYLE, text);
    }

    pub fn note(&mut self, text: &str) {
        self.paragraph("note", DEFAULT_NOTE_STYLE, text);
    }

    pub fn heading(&mut self, label: &str, text: &str) {
        self.paragraph(label, DEFAULT_HELP_STYLE, text);
    }

    fn paragraph(&mut self, label: &str, style: Style, text: &str) {
        let indent = width(label) + 2;
        let lines = wrap(text, WIDTH - indent).join(&format!("\n{:indent$}", ""));
        let line = format!("{}: {lines}", paint(label, style, self.colour));
        self.line(line.trim_end());
    }

    pub fn line(&mut self, line: &str) {
        self.text += line;
        self.text.push('\n');
    }

    /// Leaves one empty line.
    pub fn gap(&mut self) {
        if !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Indented text that keeps its line breaks. A long one loses its middle.
    pub fn block(&mut self, text: &str) {
        let mut lines = wrap(text, WIDTH - 4);
        if lines.len() > BLOCK_LINES {
            let cut = BLOCK_LINES / 2..lines.len() - BLOCK_LINES / 2;
            lines.splice(cut.clone(), [format!("... {} more lines", cut.len())]);
        }
        for line in lines {
            self.line(format!("    {line}").trim_end());
        }
    }

    /// Source lines with their labels. Where the source is missing, the place and label remain.
    pub fn labels(&mut self, labels: &[Label]) {
        let mut span = |label: &Label| self.sources.get(label.place.file)?.span(label.place);
        let (seen, unseen): (Vec<_>, Vec<_>) = labels.iter().partition(|it| span(it).is_some());
        // Narrower ways to say the same: underline only names, then move the words below.
        let inline = |_, label: &Label| printable(&label.text);
        let spans = [Source::span, Source::name_span];
        let group = spans.into_iter().map(|span| self.annotated(&seen, span, &inline)).find(fits);
        if let Some(group) = group {
            self.render(group);
        } else {
            let first = seen[0].place.file;
            let key =
                |(index, label): (usize, &&Label)| (label.place.file != first, label.place, index);
            let order = sorted::set(seen.iter().enumerate().map(key));
            let seen: Vec<_> = order.iter().map(|&(.., index)| seen[index]).collect();
            let group = self.annotated(&seen, Source::span, &|index, _| format!("({})", index + 1));
            self.render(group);
            for (index, label) in seen.iter().enumerate() {
                self.paragraph(&format!("   ({})", index + 1), Style::new(), &label.text);
            }
        }
        for label in unseen {
            self.line(&format!("  --> {}", printable(&label.place.to_string())));
            self.block(&label.text);
        }
    }

    fn annotated(
        &mut self,
        labels: &[&Label],
        span: fn(&Source, Place) -> Option<Range<usize>>,
        text: &dyn Fn(usize, &Label) -> String,
    ) -> Group<'static> {
        let snippet = |file| {
            let source = self.sources.get(file)?;
            let annotation = |(index, label): (usize, &&Label)| {
                let kind = match label.primary {
                    true => AnnotationKind::Primary,
                    false => AnnotationKind::Context,
                };
                Some(kind.span(span(&source, label.place)?).label(text(index, label)))
            };
            let here = labels.iter().enumerate().filter(|(_, it)| it.place.file == file);
            let snippet = Snippet::source(source.text.clone()).path(short_path(file));
            Some(snippet.annotations(here.filter_map(annotation)))
        };
        let files = files(labels.iter().map(|label| label.place.file));
        Group::with_level(Level::ERROR).elements(files.into_iter().filter_map(snippet))
    }

    pub fn help(&mut self, help: &Help) {
        self.heading("help", &help.text);
        let mut unpatched = Vec::new();
        let line = |edit: &Edit| (edit.place.file, edit.place.line);
        for edits in help.edits.chunk_by(|a, b| line(a) == line(b)) {
            match self.patched(edits).filter(fits) {
                Some(group) => self.render(group),
                None => unpatched.extend(edits.iter().map(|it| Label::context(it.place, &it.text))),
            }
        }
        self.labels(&unpatched);
    }

    /// The line of `edits` before and after them, if each has a patch of its own.
    fn patched(&mut self, edits: &[Edit]) -> Option<Group<'static>> {
        let file = edits.first()?.place.file;
        let source = self.sources.get(file)?;
        let patches = edits.iter().map(|edit| edit.patch.clone());
        let patches: Vec<_> = patches.collect::<Option<_>>()?;
        let spans = sorted::set(patches.iter().map(|(span, _)| (span.start, span.end)));
        let apart = spans.len() == patches.len() && spans.is_sorted_by(|a, b| a.1 <= b.0);
        let present = patches.iter().all(|(span, _)| source.text.get(span.clone()).is_some());
        let patches = patches.into_iter().map(|(span, new)| Patch::new(span, new));
        let snippet = Snippet::source(source.text.clone()).path(short_path(file)).patches(patches);
        (apart && present).then(|| Group::with_level(Level::HELP).element(snippet))
    }

    fn render(&mut self, group: Group<'_>) {
        let renderer = match self.colour {
            true => Renderer::styled(),
            false => Renderer::plain(),
        };
        if !group.is_empty() {
            self.line(&renderer.term_width(WIDTH).render(&[group]));
        }
    }
}

/// Whether no line but a path is too wide. The renderer trims source lines, and nothing else.
fn fits(group: &Group<'_>) -> bool {
    let is_path = |line: &str| ["-->", ":::"].iter().any(|it| line.trim_start().starts_with(it));
    let render = || Renderer::plain().term_width(WIDTH).render(std::slice::from_ref(group));
    group.is_empty() || render().lines().all(|line| width(line) <= WIDTH || is_path(line))
}

/// Each name once, in order of first appearance.
pub(super) fn files(names: impl Iterator<Item = &'static str>) -> Vec<&'static str> {
    let mut files = Vec::new();
    for name in names {
        if !files.contains(&name) {
            files.push(name);
        }
    }
    files
}

impl Explanation {
    /// The whole report. `page` is what [`Self::save`] returned, if it was called.
    pub fn text(&self, colour: bool, page: Option<&io::Result<PathBuf>>) -> String {
        let mut out = Writer::new(colour);
        out.error(&self.kind, &self.headline);
        out.labels(&self.labels);
        for detail in &self.details {
            out.gap();
            out.block(detail);
        }
        out.gap();
        out.text += &self.timeline.table(colour);
        out.gap();
        if !self.output.is_empty() {
            out.heading("output", "");
            out.block(&self.output);
            out.gap();
        }
        self.notes.iter().for_each(|note| out.note(note));
        self.help.iter().for_each(|help| out.help(help));
        if let Some(command) = &self.replay {
            out.gap();
            out.heading("replay", "");
            command.lines().for_each(|line| out.line(&format!("    {line}")));
        }
        match page {
            Some(Ok(path)) => {
                // Tests run in their package's directory; elsewhere only the full path is right.
                let shell = env::var_os("PWD").unwrap_or_default();
                let path = path.strip_prefix(shell).unwrap_or(path);
                out.heading("page", "");
                out.line(&format!("    {}", path.display()));
            }
            Some(Err(error)) => out.note(&format!("the HTML page could not be written: {error}")),
            None => {}
        }
        out.text.trim_end().to_owned()
    }

    /// Saves the page, and prints the report where the test harness captures it.
    pub fn print(&self) {
        let page = (!self.timeline.rows.is_empty() || !self.labels.is_empty()).then(|| self.save());
        eprintln!("\n{}\n", self.text(wants_colour(), page.as_ref()));
    }
}

/// Prints a misuse, such as a bad option, and fails the test.
pub fn refuse(message: &str) -> ! {
    let mut out = Writer::new(wants_colour());
    out.error("", message);
    eprint!("{}", out.text);
    fail(message.to_owned())
}

/// Fails the test with a message that has been printed already, so that it shows only once.
pub fn fail(message: String) -> ! {
    std::panic::resume_unwind(Box::new(message))
}
