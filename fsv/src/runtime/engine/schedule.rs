//! Which thread runs next, and what it means when none can.

use super::thread::State;
use super::{Act, Ending, Execution, Failure, Point, Threads};
use crate::graph::{Flags, Kind, NONE};
use crate::runtime::memory::When;

impl Execution {
    #[inline]
    pub(super) fn view(&self) -> Threads<'_> {
        Threads(&self.threads)
    }

    /// Chooses the thread to resume. `None` means that the run is over.
    #[inline]
    pub fn next_thread(&mut self) -> Option<usize> {
        if self.ending.is_some() {
            return None;
        }
        let next = if self.replayed < self.graph.len() {
            self.next_to_replay()
        } else {
            self.next_to_extend()
        };
        self.current = next?;
        next
    }

    /// The thread that must move before the next event of `slot` can replay.
    #[inline]
    pub(super) fn obstacle(&self, slot: usize) -> Option<usize> {
        let thread = &self.threads[slot];
        match thread.state {
            State::Absent => return Some(self.graph[self.graph.threads[slot].spawn].thread()),
            State::Unstarted => return None,
            _ => {}
        }
        let event = self.graph.events.get(thread.cursor as usize)?;
        match event.kind {
            Kind::Load | Kind::Update if !self.has_run(event.source) => {
                Some(self.graph[event.source].thread())
            }
            Kind::Join => Some(event.source as usize)
                .filter(|&ended| self.threads[ended].state != State::Finished),
            Kind::Leave if event.is(Flags::LAST) => {
                let mut others = self.graph.accesses(event.location);
                others
                    .find(|&(other, _)| other != thread.cursor && !self.has_run(other))
                    .map(|(_, other)| other.thread())
            }
            _ => None,
        }
    }

    #[inline]
    fn next_to_replay(&mut self) -> Option<usize> {
        let mut slot = self.current;
        if self.in_order {
            slot = self.graph[self.replayed].thread();
        } else if self.threads[slot].cursor == NONE {
            let unreplayed =
                |slot: &usize| self.threads[*slot].time < self.graph.threads[*slot].len;
            // Going on to the next thread lets a parent make all its joins at one go.
            slot = (slot + 1..self.graph.threads.len())
                .chain(0..slot)
                .find(unreplayed)
                .expect("some event has not run");
        }
        while let Some(other) = self.obstacle(slot) {
            slot = other;
        }
        let thread = &self.threads[slot];
        if matches!(thread.state, State::Unstarted | State::Running) {
            return Some(slot);
        }
        // The graph has this thread end, or go on, where it now stops.
        let request = thread.pending.filter(|_| thread.state == State::Waiting);
        self.diverge(slot, request.as_ref());
        None
    }

    fn next_to_extend(&mut self) -> Option<usize> {
        if self.unfinished == 0 {
            if self.final_hooks.is_empty() {
                return None;
            }
            self.begin_cleanup();
        }
        if self.threads[0].state == State::Unstarted {
            return Some(0);
        }
        if std::mem::take(&mut self.unresolved) {
            self.locate_pending();
        }
        if !self.draining {
            let (strategy, graph, threads) = self.consult();
            if let Some(slot) = strategy.pick(graph, threads) {
                return Some(slot);
            }
            // A strategy may give stuck threads events, for the sake of their alternatives.
            (self.replayed..self.graph.len()).for_each(|stamp| self.advance(stamp));
            if let Some(slot) = self.rouse() {
                return Some(slot);
            }
            self.drain();
            if self.ending.is_some() {
                return None;
            }
        }
        let can_move =
            |&slot: &usize| self.view().is_enabled(&self.graph, slot) || self.can_be_unwound(slot);
        std::iter::once(self.current)
            .chain(0..self.threads.len())
            .find(can_move)
            .or_else(|| self.rouse())
            .or_else(|| self.give_up())
    }

    fn locate_pending(&mut self) {
        for slot in 0..self.threads.len() {
            let object = self.threads[slot].pending_object;
            if self.threads[slot].state == State::Waiting && object != NONE {
                let location = self.locate(object);
                self.threads[slot]
                    .pending
                    .iter_mut()
                    .for_each(|request| request.location = location);
            }
        }
    }

    /// From here on every access takes the latest write, and no thread stays blocked for the search.
    pub(super) fn drain(&mut self) {
        self.draining = true;
        if !self.options.pauses.is_empty() {
            self.end::<()>(Ending::Redundant);
        }
        for slot in 0..self.threads.len() {
            match self.threads[slot].state {
                State::Blocked => self.unblock(slot),
                State::Rejected => (self.discarding, self.unusual) = (true, true),
                _ => {}
            }
        }
    }

    #[cold]
    fn give_up(&mut self) -> Option<usize> {
        let threads = &self.threads;
        let in_state = |state| (0..threads.len()).filter(move |&slot| threads[slot].state == state);
        let held: Vec<_> = in_state(State::Held).collect();
        let turn = |slot: usize| &self.threads[slot].extras.turn;
        // Another value of a choice may end the loop, and the search tries each.
        if held.iter().any(|&slot| turn(slot).chooses) {
            return self.end(Ending::Redundant);
        }
        let stuck: Vec<_> =
            in_state(State::Waiting).filter_map(|slot| self.stuck_point(slot)).collect();
        let failure = if let Some(failure) = self.interrupted_panic() {
            failure
        } else if let Some(&writer) = held.iter().find(|&&slot| turn(slot).changes_atomics) {
            let message = "a loop keeps writing, and nothing can end it. Give it an end";
            let sites = turn(writer).steps.iter().map(|&stamp| self.graph[stamp].site).collect();
            Failure::Limit { message: message.into(), sites }
        } else if held.is_empty() {
            Failure::Deadlock(stuck)
        } else {
            Failure::Livelock {
                turns: held.iter().map(|&slot| turn(slot).steps.clone()).collect(),
                stuck,
            }
        };
        self.fail(failure);
        None
    }

    fn stuck_point(&self, slot: usize) -> Option<Point> {
        let thread = &self.threads[slot];
        let request = thread.pending?;
        Some(Point {
            began: thread.time,
            when: When { thread: slot as u32, time: thread.time },
            site: Some(request.site),
            operation: request.operation,
            act: Act::Stuck((request.kind == Kind::Join).then_some(request.target as u16)),
            object: thread.pending_object,
        })
    }
}
