//! Measures what one thread does between two of its events, in terms that are the same in every run.

use super::super::ending::When;
use super::Scene;
use super::states::States;
use crate::graph::{Request, Stamp, mix};
use crate::runtime::os::bytes::Bytes;
use crate::runtime::os::machine::{peek, whole_words};
use std::time::Duration;

/// A plain access, by its address, or something else that makes no event.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Touch {
    Read(usize),
    Write(usize),
    Hint,
    Condition(usize, bool),
}

#[derive(Default)]
pub struct Reading {
    /// What the thread asks for next, and the address of its object. `None` if it ends instead.
    pub request: Option<(Request, usize)>,
    /// A hash of its stack and registers then.
    pub stack: u64,
    /// Whether memory outside the stack points into it.
    pub is_exposed: bool,
    /// A sum over what it has changed in the model's other memory, and in its time.
    pub changes: u64,
    /// The words of statics and captures that have changed, which another OS thread may have done.
    pub outside: Vec<usize>,
    pub touches: Vec<Touch>,
    /// The writes that its request could read once the script has ended, in coherence order, with their values.
    pub sources: Vec<(Stamp, u64)>,
}

impl Reading {
    /// Those of the `outside` words that change even while no run is under way. Another OS thread writes them at
    /// moments of its own, so they are no part of the model's state.
    pub fn foreign_words(&self) -> Vec<usize> {
        // SAFETY: they are statics, or captures of a check that is still going on.
        let values = || self.outside.iter().map(|&address| (address, unsafe { peek(address) }));
        let before = Vec::from_iter(values());
        std::thread::sleep(Duration::from_micros(100));
        values().zip(before).filter(|(now, before)| now != before).map(|(now, _)| now.0).collect()
    }
}

pub struct Probe {
    at: When,
    /// Whether `changes` is wanted, which is slow.
    measures: bool,
    before: Option<(u64, Vec<Bytes>)>,
    is_done: bool,
    /// How much of a stack some thread had in use.
    pub depth: usize,
    reading: Reading,
}

impl Touch {
    pub fn new(address: usize, writes: bool) -> Self {
        if writes { Self::Write(address) } else { Self::Read(address) }
    }
}

impl Probe {
    pub fn new(at: When, measures: bool) -> Self {
        Self { at, measures, before: None, is_done: false, depth: 0, reading: Reading::default() }
    }

    /// `None` if the thread did not get there.
    pub fn into_reading(self) -> Option<Reading> {
        self.is_done.then_some(self.reading)
    }

    fn is_due(&self, now: When) -> bool {
        now == self.at && !self.is_done
    }

    pub(super) fn touch(&mut self, now: When, touch: Touch) {
        if self.is_due(now) && self.reading.touches.last() != Some(&touch) {
            self.reading.touches.push(touch);
        }
    }

    fn digest(scene: &Scene<'_>, states: &States) -> u64 {
        let (thread, time) = (scene.scheduler.current(), scene.time);
        let time = mix(time.readings(thread).into(), time.spent(thread).as_nanos() as u64);
        states.portable_digest(scene).wrapping_add(time)
    }

    pub(super) fn after_event(&mut self, scene: &Scene<'_>, states: &States) {
        if self.measures && self.is_due(scene.scheduler.now()) {
            let digest = Self::digest(scene, states);
            // SAFETY: statics stay mapped, and captures do while the options hold them.
            let outside = States::shared_memory(scene).map(|bytes| unsafe { Bytes::copy(bytes) });
            self.before = Some((digest, outside.collect()));
        }
    }

    /// The script has ended.
    pub(super) fn note_sources(&mut self, scene: &Scene<'_>) {
        let (graph, threads) = (scene.graph, scene.scheduler);
        let thread = threads.slots().find(|&it| it == self.at.thread);
        if let Some(read) = thread.and_then(|it| threads.pending(it)).filter(|it| it.kind.reads()) {
            let writes =
                graph.writes_after(read.location, Stamp::NONE).map(|it| it.0).chain([Stamp::NONE]);
            let value =
                |write| scene.memory.name_of(graph.value(read.location, write) as usize) as u64;
            self.reading.sources = writes.map(|write| (write, value(write))).collect();
            self.reading.sources.reverse();
        }
    }

    pub(super) fn finish(
        &mut self,
        scene: &Scene<'_>,
        states: &States,
        request: Option<(Request, usize)>,
    ) {
        if !self.is_due(scene.scheduler.now()) {
            return;
        }
        self.is_done = true;
        if let Some((digest, outside)) = self.before.take() {
            // SAFETY: as in `after_event`.
            self.reading.outside = outside.iter().flat_map(|it| unsafe { it.changes() }).collect();
            self.reading.changes = Self::digest(scene, states).wrapping_sub(digest);
        }
        let (memory, stack) = (scene.memory, states.own_stack(scene));
        let place = |address| memory.place_of(address).unwrap_or(address);
        for touch in &mut self.reading.touches {
            if let Touch::Read(address) | Touch::Write(address) = touch {
                *address = place(*address);
            }
        }
        if let Some((request, address)) = request {
            // SAFETY: that is the live part of the stack.
            let words = unsafe { whole_words(stack.clone()) };
            self.reading.stack = words.map(|word| memory.name_of(word) as u64).fold(1, mix);
            self.reading.is_exposed = states.is_pointed_into(scene, &stack, request.operands);
            let operands = request.operands.map(|it| memory.name_of(it as usize) as u64);
            self.reading.request = Some((Request { operands, ..request }, place(address)));
            self.is_done = memory.place_of(address).is_some();
            self.depth = states.deepest_stack();
        }
    }
}
