//! One scenario as a model.

use super::Answer;
use super::history::{History, is_linearizable};
use super::scenario::{Call, Scenario};
use super::search::{Family, Plan};
use crate::report::sorted;
use crate::report::words::{clip, list, width};
use crate::runtime::{self, Moment, Operation, Role, Spawn, Word};
use std::{cell::RefCell, sync::atomic::Ordering::SeqCst};

pub type Caller<'a> = &'a dyn Fn(Call) -> Box<dyn Answer>;
pub type Reference<'a> = Box<dyn FnMut(Call) -> Box<dyn Answer> + 'a>;

/// A checker without its types, so that the rest is compiled once, in fsv.
pub trait Structure: Sync {
    /// Makes the structure, and lets `body` call it.
    fn share(&self, body: &mut dyn FnMut(Caller<'_>));
    fn reference(&self) -> Reference<'_>;
}

static CALL: Operation = Operation::new("clock", "call", Role::Internal);
static RETURN: Operation = Operation::new("clock", "return", Role::Internal);

/// A call that has returned.
struct Record {
    part: usize,
    index: usize,
    answer: Box<dyn Answer>,
    start: Moment,
    end: Moment,
    /// For real-time order: how many calls of each part had returned when this one started.
    returned: Vec<u64>,
}

struct Observed<'a> {
    family: &'a Family<'a>,
    scenario: &'a Scenario,
    records: Vec<Record>,
}

impl Family<'_> {
    pub fn run(&self, scenario: &Scenario) {
        let mut records = RefCell::new(Vec::new());
        self.structure.share(&mut |caller| {
            self.make_calls(scenario, caller, &records);
            let records = std::mem::take(records.get_mut());
            let observed = Observed { family: self, scenario, records };
            if !runtime::outside(|| is_linearizable(&observed)) {
                runtime::not_linearizable(runtime::outside(|| observed.text()));
            }
        });
    }

    fn make_calls(&self, scenario: &Scenario, caller: Caller<'_>, records: &RefCell<Vec<Record>>) {
        // The search merges orders that no thread can tell apart. So for real time each thread
        // publishes its returns, and looks at the others' before each call.
        let clocks = if self.plan.real_time { scenario.0.len() } else { 0 };
        let clocks: Vec<_> = (0..clocks).map(|_| Word::new(0)).collect();
        let run_part = |part: usize| {
            let is_thread =
                |part: usize| !clocks.is_empty() && scenario.threads().any(|it| it == part);
            let look = |other: usize| match other != part && is_thread(part) && is_thread(other) {
                true => clocks[other].load(&CALL, SeqCst, self.site),
                false => 0,
            };
            for (index, &call) in scenario.0[part].iter().enumerate() {
                let returned = (0..clocks.len()).map(look).collect();
                let start = Moment::now();
                let answer = caller(call);
                let end = Moment::now();
                if is_thread(part) {
                    clocks[part].store(&RETURN, index as u64 + 1, SeqCst, self.site);
                }
                let record = Record { part, index, answer, start, end, returned };
                sorted::insert_by(&mut records.borrow_mut(), record, |it| (it.part, it.index));
            }
        };

        run_part(0);
        let spawn = |part| {
            let name = self.plan.thread_name(part);
            let options = Spawn { name: Some(&name), ..Spawn::default() };
            let run_part = &run_part;
            // SAFETY: every thread is joined below, while what it borrows is alive. A thread that
            // panics ends the execution, and a dropped execution unwinds children before parents.
            unsafe { runtime::spawn(options, Box::new(move || run_part(part)), self.site) }
        };
        let threads: Vec<_> = scenario.threads().map(spawn).collect();
        threads.into_iter().for_each(|thread| runtime::join(thread, self.site));
        run_part(scenario.suffix());
    }
}

impl<'a> History for Observed<'a> {
    type State = Reference<'a>;

    fn len(&self) -> usize {
        self.records.len()
    }

    fn precedes(&self, first: usize, second: usize) -> bool {
        let (first, second) = (&self.records[first], &self.records[second]);
        if !self.are_rivals(first, second) {
            return (first.part, first.index) < (second.part, second.index);
        }
        // Two calls that touch nothing shared each seem to end before the other starts.
        let ordered =
            first.end.happens_before(&second.start) && !second.end.happens_before(&first.start);
        ordered || second.returned.get(first.part).is_some_and(|&calls| calls > first.index as u64)
    }

    fn start(&self) -> Self::State {
        self.family.structure.reference()
    }

    fn agrees(&self, reference: &mut Self::State, call: usize) -> bool {
        let record = &self.records[call];
        let call = self.scenario.0[record.part][record.index];
        reference(call).equals(&*record.answer)
    }
}

impl Observed<'_> {
    fn are_rivals(&self, first: &Record, second: &Record) -> bool {
        let is_thread = |record: &Record| (1..self.scenario.suffix()).contains(&record.part);
        first.part != second.part && is_thread(first) && is_thread(second)
    }

    fn call(&self, record: &Record) -> String {
        self.scenario.0[record.part][record.index].text(&self.family.plan.signatures)
    }

    fn text(&self) -> String {
        let plan = self.family.plan;
        let result = |part: usize, index: usize| {
            let record = self.records.iter().find(|it| (it.part, it.index) == (part, index))?;
            Some(format!("{:?}", record.answer)).filter(|answer| answer != "()")
        };
        let mut text = plan.table(self.scenario, &result);
        let relation = if plan.real_time { "returns before" } else { "happens before" };
        let whose = |record: &Record| {
            format!("{} of `{}`", self.call(record), plan.thread_name(record.part))
        };
        for (second, later) in self.records.iter().enumerate() {
            // Program order implies the rest.
            let is_news = |first: usize| {
                let same_part = |one: usize, other: usize| {
                    self.records.get(one).is_some_and(|it| it.part == self.records[other].part)
                };
                let implied = same_part(first + 1, first) && self.precedes(first + 1, second)
                    || same_part(second.wrapping_sub(1), second)
                        && self.precedes(first, second - 1);
                self.are_rivals(&self.records[first], later)
                    && self.precedes(first, second)
                    && !implied
            };
            let earlier = (0..self.len()).filter(|&first| is_news(first));
            let earlier: Vec<_> = earlier.map(|first| whose(&self.records[first])).collect();
            if !earlier.is_empty() {
                text += &format!("\n{} {relation} {}", list(&earlier), whose(later));
            }
        }
        text
    }
}

impl Plan {
    /// A line for each part that has calls.
    pub fn table(
        &self,
        scenario: &Scenario,
        result: &dyn Fn(usize, usize) -> Option<String>,
    ) -> String {
        const MAX_RESULT: usize = 60;
        let name = |part: usize| match part {
            0 => "first".into(),
            _ if part == scenario.suffix() => "last".into(),
            _ => self.thread_name(part),
        };
        let parts = || (0..scenario.0.len()).filter(|&part| !scenario.0[part].is_empty());
        let widest = parts().map(|part| width(&name(part))).max().unwrap_or(0);
        let line = |part: usize| {
            let call = |(index, call): (usize, &Call)| match result(part, index) {
                Some(result) => {
                    format!("{} -> {}", call.text(&self.signatures), clip(&result, MAX_RESULT))
                }
                None => call.text(&self.signatures),
            };
            let calls: Vec<_> = scenario.0[part].iter().enumerate().map(call).collect();
            format!("{:widest$} | {}\n", name(part), calls.join("; "))
        };
        parts().map(line).collect()
    }
}
