//! The headline and source labels of each kind of fault.

use super::tasks::AWAIT;
use super::{Story, fold, locks};
use crate::graph::Site;
use crate::graph::operation::Operation;
use crate::graph::trace::{Action, Fault, StepId};
use crate::report::words::{count, list, width};
use crate::report::{Explanation, Help, Label, Place, sorted};

/// A panic's message joins the headline if it is one line no wider than this.
const SHORT_MESSAGE: usize = 56;
const MAX_LABELS: usize = 8;

impl Story<'_> {
    pub(super) fn describe_fault(&self, out: &mut Explanation) {
        out.headline = match self.fault {
            Fault::Panic { step, message } => self.panic(out, *step, message),
            Fault::DataRace { first, second } => self.race(out, *first, *second),
            Fault::Deadlock { stuck } => {
                self.waits(out, stuck);
                match stuck[..] {
                    [only] => format!("{} waits for ever", self.thread_of(only)),
                    _ if self.trace.threads.iter().any(|it| it.is_task) => {
                        format!("{} tasks wait for ever", stuck.len())
                    }
                    _ => format!("{} threads wait for ever", stuck.len()),
                }
            }
            Fault::Livelock { turns, stuck, watched_for } => {
                out.notes.extend(watched_for.map(|events| format!(
                    "the loop counts or writes, so fsv cannot prove that it has no end. It was scheduled fairly for {}; if it does end later, raise `max_events`.",
                    count(events as u64, "event")
                )));
                self.livelock(out, turns, stuck)
            }
            Fault::Unmodelled { message, sites } => unmodelled(out, message, sites),
            Fault::Leak { objects } => leak(out, objects),
            Fault::UseAfterFree { used, freed, created } => {
                for (step, primary) in [(Some(*used), true), (*freed, false), (*created, false)] {
                    step.into_iter().for_each(|step| self.label_access(out, step, primary));
                }
                if freed.is_none() {
                    out.notes
                        .push("the object was in a stack frame that has since returned.".into());
                }
                let (thread, object) = (self.thread_of(*used), self.names.object_of(*used));
                match freed.filter(|freed| freed > used) {
                    Some(freed) => format!(
                        "{} can free {object} while {thread} uses it",
                        self.thread_of(freed)
                    ),
                    None if self.trace.steps[*used].is_of_a_block() => {
                        format!("{thread} frees {object} a second time")
                    }
                    None => format!("{thread} uses {object} after it is gone"),
                }
            }
            Fault::Unreached { conditions } => unreached(out, conditions),
            Fault::NotLinearizable { history } => {
                out.details.push(history.clone());
                "no sequential order of the calls gives these results".into()
            }
            Fault::Nondeterminism { thread, before, now } => {
                nondeterminism(out, *before, *now);
                let thread = self
                    .names
                    .threads
                    .get(*thread)
                    .map_or("a thread".into(), |_| self.thread(*thread));
                format!("{thread} did something else when given the same values again")
            }
            Fault::Limit { message, sites } => {
                let label = |&site| Label::primary(site, "in this loop");
                out.labels.extend(sites.iter().take(MAX_LABELS).map(label));
                let (headline, advice) = message.split_once(". ").unwrap_or((message, ""));
                let mut advice = advice.to_owned();
                if let Some(initial) = advice.get_mut(..1) {
                    initial.make_ascii_lowercase();
                    out.help.push(help(&advice));
                }
                headline.to_owned()
            }
        };
    }

    fn panic(&self, out: &mut Explanation, step: StepId, message: &str) -> String {
        let label = |site| Label::primary(site, format!("panics here, at {}", self.step(step)));
        out.labels.extend(self.trace.steps[step].nearest_site().map(label));
        let headline = format!("{} panicked", self.thread_of(step));
        if width(message) <= SHORT_MESSAGE && !message.contains('\n') {
            return format!("{headline}: {message}");
        }
        out.details.push(message.to_owned());
        headline
    }

    fn race(&self, out: &mut Explanation, first: StepId, second: StepId) -> String {
        self.label_access(out, second, true);
        self.label_access(out, first, false);
        format!(
            "data race on {}: {} {} it while {} {} it",
            self.names.object_of(second),
            self.thread_of(second),
            self.verb(second),
            self.thread_of(first),
            self.verb(first),
        )
    }

    fn verb(&self, step: StepId) -> &'static str {
        let step = &self.trace.steps[step];
        match step.action {
            Action::Create if step.is_of_a_block() => "allocates",
            Action::Drop if step.is_of_a_block() => "frees",
            Action::Create => "creates",
            Action::Drop => "drops",
            Action::Plain { write: true } | Action::Access { wrote: Some(_), .. } => "writes",
            Action::Plain { write: false } | Action::Access { read: Some(_), .. } => "reads",
            _ => "uses",
        }
    }

    /// Destructors and constructors have no line of their own, so the nearest one stands in.
    fn label_access(&self, out: &mut Explanation, id: StepId, primary: bool) {
        let steps = &self.trace.steps;
        let thread = steps[id].thread;
        let site = |step: &crate::graph::trace::Step| step.site.filter(|_| step.thread == thread);
        let before = || Some((steps[..id].iter().rev().find_map(site)?, "after this"));
        let after = || Some((steps[id..].iter().find_map(site)?, "before this"));
        let start = || Some((self.trace.threads[thread].spawned_at?, "in the thread started here"));
        let own = steps[id].nearest_site().map(|site| (site, "here"));
        let nearest = match steps[id].action {
            Action::Create => own.or_else(after).or_else(before),
            _ => own.or_else(before).or_else(after),
        };
        out.labels.extend(nearest.or_else(start).map(|(site, where_)| Label {
            place: site.into(),
            text: format!(
                "{}: {} {} it {where_}",
                self.step(id),
                self.thread(thread),
                self.verb(id)
            ),
            primary,
        }));
        let inner = |site| Label::context(site, format!("{}, in the dependency", self.step(id)));
        out.labels.extend(steps[id].inner_site().map(inner));
        if steps[id].calls.len() > 1 {
            out.details.push(format!(
                "the calls at {}:\n{}",
                self.step(id),
                stack(&steps[id].calls)
            ));
        }
    }

    /// Labels the places of `steps`, once each.
    fn label_threads(&self, out: &mut Explanation, steps: &[StepId], verb: &str, primary: bool) {
        let placed = steps
            .iter()
            .filter_map(|&id| Some((self.trace.steps[id].nearest_site()?, self.thread_of(id))));
        for (place, mut threads) in group(placed).into_iter().take(MAX_LABELS) {
            threads.dedup();
            let text = match threads.len() {
                1 => format!("{} {verb}s here", threads[0]),
                2 => format!("{} {verb} here", list(&threads)),
                many => format!("{many} threads {verb} here"),
            };
            out.labels.push(Label { place, text, primary });
        }
    }

    fn waits(&self, out: &mut Explanation, stuck: &[StepId]) {
        let steps = &self.trace.steps;
        let joined = |id: StepId| match steps[id].action {
            Action::Stuck { joining } => joining,
            _ => None,
        };
        let (joins, waits): (Vec<_>, Vec<_>) = stuck.iter().partition(|&&id| joined(id).is_some());
        let only_joins = waits.is_empty() && out.labels.is_empty();
        self.label_threads(out, if only_joins { &joins } else { &waits }, "wait", true);
        let awaits =
            joins.iter().copied().filter(|&id| !only_joins && steps[id].operation.name == AWAIT);
        self.label_threads(out, &Vec::from_iter(awaits), "wait", false);

        let held = locks::held(self.trace);
        let line = |&id: &StepId| {
            let step = &steps[id];
            let own = held.iter().filter(|&&lock| steps[lock].thread == step.thread);
            let own: Vec<_> = own.map(|&lock| self.names.object_of(lock)).collect();
            let holds =
                if own.is_empty() { String::new() } else { format!("holds {} and ", list(&own)) };
            let awaited = match joined(id) {
                Some(thread) => format!("for {} to end", self.thread(thread)),
                None => self.awaited(id, &held, stuck),
            };
            format!("{} {holds}waits {awaited}\n", self.thread_of(id))
        };
        let lines: String = waits.iter().chain(&joins).map(line).collect();
        out.details.extend((!lines.is_empty()).then_some(lines));
    }

    fn awaited(&self, id: StepId, held: &[StepId], stuck: &[StepId]) -> String {
        let steps = &self.trace.steps;
        let (step, object) = (&steps[id], self.names.object_of(id));
        let holder = |&lock: &StepId| {
            let thread = steps[lock].thread;
            let ended = matches!(self.fault, Fault::Deadlock { .. })
                && stuck.iter().all(|&other| steps[other].thread != thread);
            let rereads = [&steps[lock], step].iter().all(|step| step.operation.name == "read");
            match () {
                _ if thread == step.thread && rereads => {
                    "itself, and a waiting writer keeps new readers out".to_owned()
                }
                _ if thread == step.thread => "itself".to_owned(),
                _ if ended => format!("{}, which has ended", self.thread(thread)),
                _ => self.thread(thread),
            }
        };
        let holders = held.iter().filter(|&&lock| steps[lock].object == step.object);
        let holders: Vec<_> = holders.map(holder).collect();
        match holders[..] {
            [] if step.operation.name == AWAIT => {
                format!("at `{}`, and nothing wakes it", self.awaited_call(step))
            }
            [] => format!(
                "in `{}`, and nothing wakes it",
                self.names.own_call(step).map_or(step.operation.name.into(), |call| call.head())
            ),
            _ => format!("for {object}, held by {}", list(&holders)),
        }
    }

    fn livelock(&self, out: &mut Explanation, turns: &[Vec<StepId>], stuck: &[StepId]) -> String {
        let spinning = turns.concat();
        self.label_threads(out, &spinning, "spin", true);
        self.waits(out, stuck);
        let reads = spinning.iter().filter(|&&id| fold::read(&self.trace.steps[id]).is_some());
        let mut objects = sorted::set(reads.map(|&id| self.names.object_of(id)));
        objects.truncate(MAX_LABELS);
        if !objects.is_empty() {
            out.notes.push(format!("no thread is left that could change {}.", list(&objects)));
        }
        match (turns.len(), spinning.first()) {
            (1, Some(&step)) => format!("{} spins for ever", self.thread_of(step)),
            (threads, _) => format!("{threads} threads spin for ever"),
        }
    }
}

/// The innermost calls, and the innermost of the workspace.
fn stack(calls: &[Site]) -> String {
    const EACH: usize = 3;
    let first_own = calls.iter().position(|site| site.is_in_workspace()).unwrap_or(0);
    let is_shown = |index: usize| index < EACH || (first_own..first_own + EACH).contains(&index);
    let line = |(index, &site): (usize, &Site)| match is_shown(index) {
        true => format!("  {}\n", Place::from(site)),
        false => "  ..\n".into(),
    };
    let mut lines: Vec<_> = calls.iter().enumerate().map(line).collect();
    lines.dedup();
    lines.concat()
}

/// Gathers what is at each site, in order of first appearance.
fn group<T>(items: impl Iterator<Item = (Site, T)>) -> Vec<(Place, Vec<T>)> {
    let mut groups: Vec<(Place, Vec<T>)> = Vec::new();
    for (site, item) in items {
        match groups.iter_mut().find(|(place, _)| *place == site.into()) {
            Some((_, items)) => items.push(item),
            None => groups.push((site.into(), vec![item])),
        }
    }
    groups
}

fn help(text: &str) -> Help {
    Help { text: text.to_owned(), edits: Vec::new() }
}

fn leak(out: &mut Explanation, objects: &[(&'static str, Site)]) -> String {
    let sites = group(objects.iter().map(|&(noun, site)| (site, noun)));
    for (place, nouns) in sites.into_iter().take(MAX_LABELS) {
        let text = match nouns.len() {
            1 => format!("this {} is never freed", nouns[0]),
            many => format!("{many} made here are never freed"),
        };
        out.labels.push(Label::primary(place, text));
    }
    out.help.push(help(
        "look for a cycle of `Arc`s, a `mem::forget`, or an `into_raw` with no `from_raw`.",
    ));
    let noun = objects.first().map_or("object", |&(noun, _)| noun);
    match objects.len() {
        1 => format!("{noun} leaked: it is still alive after every thread has ended"),
        many => {
            format!("{noun} leaked: {many} objects are still alive after every thread has ended")
        }
    }
}

fn unreached(out: &mut Explanation, conditions: &[(Site, &'static str)]) -> String {
    let label = |&(site, _): &(Site, _)| Label::primary(site, "false in every execution");
    out.labels.extend(conditions.iter().map(label));
    out.help.push(help(match conditions {
        [] => "the assumptions cannot all hold at once, so nothing was checked. Loosen one.",
        _ => "the model never gets into the state that it was meant to test, or the condition is wrong.",
    }));
    match conditions {
        [] => "no execution survived `assume`".into(),
        [(_, condition)] => format!("no execution makes `{condition}` true"),
        _ => format!(
            "no execution makes {} true",
            count(conditions.len() as u64, "`sometimes!` condition")
        ),
    }
}

fn unmodelled(out: &mut Explanation, message: &str, sites: &[Site]) -> String {
    let places = sorted::set(sites.iter().copied());
    out.labels.extend(places.into_iter().take(MAX_LABELS).map(|site| Label::primary(site, "here")));
    let (headline, rest) = message.split_once(". ").unwrap_or((message, ""));
    let (reason, detail) = rest.split_once("\n\n").unwrap_or((rest, ""));
    out.details.extend((!detail.is_empty()).then(|| detail.to_owned()));
    out.notes.extend((!reason.is_empty()).then(|| format!("{}.", reason.trim_end_matches('.'))));
    if crate::runtime::host().is_none() {
        out.help.push(help(
            "use fsv's types for all that the threads share, or check the code as it is with \
             `cargo fsv test`.",
        ));
    }
    headline.to_owned()
}

type Deed = Option<(Site, &'static Operation)>;

fn nondeterminism(out: &mut Explanation, before: Deed, now: Deed) {
    let deed = |deed: Deed| deed.map_or("ended".into(), |(_, it)| format!("called `{}`", it.name));
    match (before, now) {
        (Some((earlier, _)), Some((site, _))) if earlier != site => out.labels.extend([
            Label::primary(site, format!("this time it {}", deed(now))),
            Label::context(earlier, format!("last time it {}", deed(before))),
        ]),
        (Some(_), Some((site, _))) => {
            out.labels
                .push(Label::primary(site, "this call has another object or value this time"));
        }
        (Some((site, _)), None) | (None, Some((site, _))) => {
            let text = format!("last time it {}; this time it {}", deed(before), deed(now));
            out.labels.push(Label::primary(site, text));
        }
        (None, None) => {}
    }
    out.help.push(help(
        "fsv runs the model many times, so it must depend only on what fsv controls. The usual \
         causes are the order of a `HashMap` or `HashSet`, the real clock, a random number, an \
         address, or a std static or thread-local that outlives a run. Use a `BTreeMap`, \
         `fsv::time`, `fsv::choose` and fsv's own types.",
    ));
}
