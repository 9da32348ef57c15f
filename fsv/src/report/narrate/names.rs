//! What a report calls threads, objects and values. The names are the same on every run.

use super::locks::RW_LOCK;
use super::tasks::AWAIT;
use crate::graph::operation::{Format, Role};
use crate::graph::trace::{Action, Step, StepId, Trace};
use crate::report::sorted;
use crate::report::source::{Sources, is_word};
use crate::report::words::{clip, width};
use std::cell::RefCell;
use std::collections::HashMap;

const MAX_EXPRESSION: usize = 44;
const MAX_RECEIVER: usize = 28;

pub struct Names<'a> {
    trace: &'a Trace,
    pub threads: Vec<String>,
    /// Objects that go by one expression, which no other object shares.
    expressions: HashMap<usize, String>,
    /// The rest are numbered, with a count for each type.
    numbered: RefCell<HashMap<usize, String>>,
    counts: RefCell<HashMap<&'static str, usize>>,
    nouns: HashMap<usize, &'static str>,
    pointers: RefCell<HashMap<u64, usize>>,
    sources: RefCell<Sources>,
}

/// A call as the user wrote it, on one line.
pub struct Written {
    pub receiver: String,
    pub name: String,
    pub arguments: Vec<String>,
    /// `!` for a macro.
    bang: &'static str,
    is_awaited: bool,
}

impl Written {
    /// The call without its arguments.
    pub fn head(&self) -> String {
        let dot = if self.receiver.is_empty() { "" } else { "." };
        format!("{}{dot}{}{}", self.receiver, self.name, self.bang)
    }

    /// The site of a destructor is at some other token, and that of a macro's code is at the macro.
    pub fn is_method_or_await(&self) -> bool {
        self.bang.is_empty() && (self.is_awaited || !self.receiver.is_empty())
    }

    /// Puts `ordering` in place of a variable that holds it.
    pub fn spell_ordering(&mut self, ordering: &str) {
        const NAMES: [&str; 5] = ["Relaxed", "Acquire", "Release", "AcqRel", "SeqCst"];
        let has_one = !self.name.starts_with("compare_exchange") && !self.name.ends_with("update");
        if let Some(last) =
            self.arguments.last_mut().filter(|it| has_one && !NAMES.contains(&it.as_str()))
        {
            ordering.clone_into(last);
        }
    }

    /// The call, less its longer arguments if it would be too wide.
    pub fn text(&self) -> String {
        let (head, end) = (self.head(), if self.is_awaited { ".await" } else { "" });
        if self.name == AWAIT {
            return head;
        }
        let mut arguments: Vec<_> = self.arguments.iter().map(String::as_str).collect();
        for argument in
            arguments.iter_mut().filter(|it| it.starts_with('|') || it.starts_with("move"))
        {
            *argument = "..";
        }
        loop {
            arguments.dedup_by(|a, b| *a == ".." && a == b);
            let text = format!("{head}({}){end}", arguments.join(", "));
            let longest = arguments.iter_mut().max_by_key(|it| it.len());
            match longest.filter(|it| it.len() > "Release".len() && width(&text) > MAX_EXPRESSION) {
                Some(longest) => *longest = "..",
                None => return text,
            }
        }
    }
}

impl<'a> Names<'a> {
    pub fn new(trace: &'a Trace, shown: &[StepId]) -> Self {
        let mut names = Self {
            trace,
            threads: thread_names(trace),
            expressions: HashMap::new(),
            numbered: RefCell::default(),
            counts: RefCell::default(),
            nouns: HashMap::new(),
            pointers: RefCell::default(),
            sources: RefCell::default(),
        };
        for step in
            trace.steps.iter().filter(|it| !matches!(it.action, Action::Create | Action::Drop))
        {
            if let Some(object) = step.object {
                names.nouns.entry(object).or_insert(step.operation.noun);
            }
        }

        let shown = || shown.iter().map(|&id| &trace.steps[id]);
        let receivers =
            shown().filter_map(|step| Some((step.object?, names.own_call(step)?.receiver)));
        names.expressions = expressions(&sorted::set(receivers.filter(|(_, it)| !it.is_empty())));

        // The steps that are shown get the small numbers.
        for step in shown() {
            names.object(step);
            if let Action::Access { read, wrote, .. } = &step.action {
                for value in read.iter().map(|read| read.value).chain(*wrote) {
                    names.value(step, value);
                }
            }
        }
        names
    }

    /// The call at this step's site, whatever it calls.
    pub fn call(&self, step: &Step) -> Option<Written> {
        let site = step.site?;
        let source = self.sources.borrow_mut().get(site.file())?;
        let mut call = source.call(site.into())?;
        let awaited = (source.text[call.name.clone()] == *AWAIT)
            .then(|| source.call_ending_at(call.receiver.end))
            .flatten();
        let is_awaited = awaited.map(|it| call = it).is_some();
        let after_name = source.text[call.name.end..].chars().next()?;
        let text = |range: std::ops::Range<usize>| one_line(&source.text[range]);
        let argument = |range| without_ordering_path(text(range));
        Some(Written {
            receiver: shortened(text(call.receiver)),
            name: text(call.name),
            arguments: call.arguments.into_iter().map(argument).collect(),
            is_awaited,
            bang: if after_name == '!' { "!" } else { "" },
        })
    }

    /// The call at this step's site, if it is the step's own operation and not a wrapper round it.
    pub fn own_call(&self, step: &Step) -> Option<Written> {
        let call = self.call(step)?;
        let operation = step.operation;
        // `OnceLock` and `LazyLock` are made of a `Once`, whose methods users never wrote.
        let is_own = call.name.rsplit("::").next() == Some(operation.name)
            || operation.name == AWAIT
            || (matches!(step.action, Action::Task(_)) && operation.role != Role::Unlock)
            || operation.noun == "Once" && !call.receiver.is_empty();
        is_own.then_some(call)
    }

    /// Whether the source alone does not tell this step's object from the others.
    pub fn is_numbered(&self, step: &Step) -> bool {
        // A channel or a condition variable is several objects to the engine, and one to users.
        let is_whole = step.operation.role != Role::Primitive
            || step.operation.noun == RW_LOCK
            || !matches!(
                step.action,
                Action::Access { .. } | Action::Stuck { .. } | Action::Sync | Action::Spurious
            );
        is_whole && step.object.is_some_and(|object| !self.expressions.contains_key(&object))
    }

    /// Such as "self.head" or "Mutex#2".
    pub fn object(&self, step: &Step) -> String {
        let Some(object) = step.object else {
            return if step.is_of_a_block() { "heap memory" } else { step.operation.noun }
                .to_owned();
        };
        if let Some(expression) = self.expressions.get(&object) {
            return expression.clone();
        }
        let number = || {
            let noun = self.nouns.get(&object).unwrap_or(&step.operation.noun);
            let mut counts = self.counts.borrow_mut();
            let count = counts.entry(noun).or_insert(0);
            *count += 1;
            format!("{noun}#{count}")
        };
        self.numbered.borrow_mut().entry(object).or_insert_with(number).clone()
    }

    pub fn object_of(&self, step: StepId) -> String {
        match self.object(&self.trace.steps[step]) {
            words if words.ends_with(" memory") => words,
            name => format!("`{name}`"),
        }
    }

    /// `None` if the value means nothing to users.
    pub fn value(&self, step: &Step, value: u64) -> Option<String> {
        /// Where 64-bit systems put heaps and stacks. Addresses change from run to run.
        const ADDRESSES: std::ops::Range<u64> = 0x5000_0000_0000..0x8000_0000_0000;
        Some(match step.operation.format {
            Format::Opaque => return None,
            Format::Bool => (value != 0).to_string(),
            Format::Pointer => self.pointer(value),
            Format::Unsigned
                if step.operation.noun == "AtomicUsize"
                    && (ADDRESSES.contains(&value)
                        || crate::runtime::os::arena::slot_of(value as usize).is_some()) =>
            {
                self.pointer(value)
            }
            Format::Unsigned => value.to_string(),
            Format::Signed(bits) => {
                let unused = 64 - u32::from(bits);
                ((value << unused) as i64 >> unused).to_string()
            }
        })
    }

    /// Lock-free code keeps tags in the low bits, so those are shown apart.
    fn pointer(&self, address: u64) -> String {
        const FIRST_PAGE: u64 = 4096;
        let tag = address % 8;
        let mut pointers = self.pointers.borrow_mut();
        let next = pointers.len() + 1;
        let base = match address - tag {
            0 => "null".to_owned(),
            1..FIRST_PAGE => return address.to_string(),
            base => format!("ptr{}", pointers.entry(base).or_insert(next)),
        };
        if tag == 0 { base } else { format!("{base}+{tag}") }
    }
}

/// Names the objects that the source tells apart: by their expression, or else by their field.
fn expressions(receivers: &[(usize, String)]) -> HashMap<usize, String> {
    fn field(receiver: &str) -> &str {
        let field = receiver.rsplit('.').next().filter(|it| !it.starts_with(char::is_numeric));
        field.unwrap_or(receiver)
    }
    let mut names = HashMap::new();
    for naming in [field, str::trim] {
        let pairs = receivers.iter().map(|(object, it)| (*object, naming(it).to_owned()));
        let pairs = sorted::set(pairs);
        let is_clear = |pair: &&(usize, String)| {
            let mut related = pairs.iter().filter(|it| it.0 == pair.0 || it.1 == pair.1);
            related.nth(1).is_none() && !pair.1.contains(['(', ')', '{', '}'])
        };
        names.extend(pairs.iter().filter(is_clear).cloned());
    }
    names
}

fn thread_names(trace: &Trace) -> Vec<String> {
    let mut taken = HashMap::new();
    let mut name = |index, given: &Option<String>| {
        let name = match (given.as_deref().filter(|it| !it.trim().is_empty()), index) {
            (Some(name), _) => name.to_owned(),
            (None, 0) => "main".to_owned(),
            (None, _) => format!("thread {index}"),
        };
        match *taken.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
            1 => name,
            uses => format!("{name} ({uses})"),
        }
    };
    let threads = trace.threads.iter().enumerate();
    threads.map(|(index, thread)| name(index, &thread.name)).collect()
}

/// A long receiver keeps its last fields, which say most about the object.
fn shortened(receiver: String) -> String {
    let tails = receiver.match_indices('.').map(|(at, _)| &receiver[at..]);
    let mut fields = tails.filter(|tail| tail.chars().all(|c| is_word(c) || c == '.'));
    match fields.next().filter(|tail| width(&receiver) > MAX_RECEIVER && width(tail) < MAX_RECEIVER)
    {
        Some(tail) => format!("(..){tail}"),
        None => clip(&receiver, MAX_RECEIVER),
    }
}

fn one_line(code: &str) -> String {
    let words: Vec<_> = code.split_whitespace().collect();
    words.join(" ").replace(" .", ".")
}

fn without_ordering_path(argument: String) -> String {
    match argument.rsplit_once("Ordering::") {
        Some((path, name)) if path.chars().all(|c| is_word(c) || c == ':') => name.to_owned(),
        _ => argument,
    }
}
