//! Puts a failing execution of a code model into words.

mod causes;
mod faults;
mod fold;
mod locks;
mod names;
mod steps;
mod tasks;

use super::{Explanation, Kind, Place};
use crate::graph::Site;
use crate::graph::trace::{Fault, StepId, Trace};
use names::Names;

/// A trace, with what was chosen to show of it and what to call things.
struct Story<'a> {
    trace: &'a Trace,
    fault: &'a Fault,
    /// In order.
    shown: Vec<StepId>,
    names: Names<'a>,
}

impl Story<'_> {
    /// What a sentence calls a step.
    fn step(&self, step: StepId) -> String {
        match self.shown.binary_search(&step) {
            Ok(index) => format!("step {}", index + 1),
            Err(_) => format!("a folded step of {}", self.thread_of(step)),
        }
    }

    fn thread(&self, thread: usize) -> String {
        format!("`{}`", self.names.threads[thread])
    }

    fn thread_of(&self, step: StepId) -> String {
        self.thread(self.trace.steps[step].thread)
    }
}

pub fn explain(fault: &Fault, trace: &Trace, unfolded: bool) -> Explanation {
    let trace = &*locks::unified(trace);
    let recast = tasks::recast(fault, trace);
    let (fault, trace) = recast.as_ref().map_or((fault, trace), |(fault, trace)| (fault, trace));
    let shown = fold::shown(fault, trace, unfolded);
    let story = Story { names: Names::new(trace, &shown), trace, fault, shown };
    let mut explanation = Explanation {
        kind: kind(fault).to_string(),
        timeline: story.timeline(),
        output: trace.output.iter().map(|(_, text)| text.as_str()).collect(),
        ..Explanation::default()
    };
    story.describe_fault(&mut explanation);
    story.describe_tasks(&mut explanation);
    explanation.notes.extend(story.causes());
    explanation
}

pub fn kind(fault: &Fault) -> Kind {
    match fault {
        Fault::Panic { .. } => Kind::Panic,
        Fault::DataRace { .. } => Kind::DataRace,
        Fault::Deadlock { .. } => Kind::Deadlock,
        Fault::Livelock { .. } => Kind::Livelock,
        Fault::Leak { .. } => Kind::Leak,
        Fault::UseAfterFree { .. } => Kind::UseAfterFree,
        Fault::Unreached { .. } => Kind::Unreached,
        Fault::NotLinearizable { .. } => Kind::NotLinearizable,
        Fault::Nondeterminism { .. } => Kind::Nondeterminism,
        Fault::Limit { .. } => Kind::Limit,
        Fault::Unmodelled { .. } => Kind::Unmodelled,
    }
}

/// A failure in a few words.
#[derive(Clone, Copy, Debug)]
pub struct Brief {
    pub kind: Kind,
    pub place: Option<Place>,
}

pub fn brief(fault: &Fault, trace: &Trace) -> Brief {
    let mut steps = fold::at_fault(fault).into_iter().rev();
    Brief {
        kind: kind(fault),
        place: steps.find_map(|step| trace.steps[step].site.map(Place::from)),
    }
}

impl std::fmt::Display for Brief {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`", self.kind)?;
        self.place.iter().try_for_each(|place| write!(f, " at {}", place.brief()))
    }
}

impl From<Site> for Place {
    fn from(site: Site) -> Self {
        Self { file: site.file(), line: site.line(), column: site.column() }
    }
}
