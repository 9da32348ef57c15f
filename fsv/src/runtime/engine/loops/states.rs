//! Compares a thread's state at two points of a loop.
//!
//! Its own stack, registers included, is copied and compared word by word. The rest of memory is
//! summed up in digests, and only where the stack has been seen to repeat, since that costs more.

use super::super::memory::Memory;
use super::super::per_thread::PerThread;
use super::{SETTLED, Scene};
use crate::graph::{Graph, Kind, LocationId, MAX_PERIOD, Request, Site, ThreadId, mix};
use crate::runtime::digest::{CachedDigest, digest, renamed_digest};
use crate::runtime::os::image;
use crate::runtime::os::machine::{copy_words, whole_words, words};
use crate::runtime::thread_words::ThreadWords;
use crate::runtime::{Table, host};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

/// How many of a thread's latest states are kept. A loop that takes more to repeat is not proved.
const MAX_SAMPLES: usize = 128;

/// Sums over memory other than the thread's own stack.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Digests {
    /// The heap, the other stacks and thread-locals, which only the model's OS thread changes.
    model: u64,
    /// Statics and captures, which other OS threads can change too.
    statics: u64,
}

impl Digests {
    fn minus(self, other: Self) -> Self {
        Self {
            model: self.model.wrapping_sub(other.model),
            statics: self.statics.wrapping_sub(other.statics),
        }
    }
}

/// The state of a thread that is not suspended before it is compared.
pub struct Snapshot {
    pub stack: Vec<usize>,
    /// The other memory, its readings of the clock, and the blocks that the run has allocated.
    pub rest: (u64, u32, usize),
    pub statics: u64,
}

/// A thread's state where it is about to make a read that it has made before.
struct Sample {
    time: u32,
    lap: u32,
    site: Site,
    location: LocationId,
    /// A hash of the operations since it last made the read.
    gist: u64,
    stack: Vec<usize>,
    /// What the thread itself has changed elsewhere.
    changes: Option<Digests>,
    clock_readings: u32,
    time_spent: Duration,
}

#[derive(Default)]
struct Watch {
    samples: VecDeque<Sample>,
    /// The part of its stack that is in use, while the thread is in fsv.
    stack: Range<usize>,
    /// The first of its events whose state can matter when it goes on from the graph.
    first: Option<u32>,
    /// A sum over its plain accesses and hints, now and before each of its events.
    trail: u64,
    trails: Vec<u64>,
    wrote_at: Option<u32>,
    /// While it runs, what to take from the digests to get its own changes. Otherwise those changes.
    offset: Option<Digests>,
    /// The last time at which it let go of a lock with memory changed.
    published_at: Option<u32>,
    /// Its stack as it left it, while it is suspended.
    stack_left: Vec<usize>,
}

/// The thread is in a state that it was in before, as far as its stack shows.
pub struct Repeat {
    /// Its time then, and the operations since.
    pub since: u32,
    pub period: u16,
    pub memory: Comparison,
    /// Whether it has let go of a lock with memory changed, and whether it has slept.
    pub published: bool,
    pub slept: bool,
}

impl Repeat {
    pub const UNKNOWN: Self =
        Self { since: 0, period: 0, memory: Comparison::Unknown, published: false, slept: false };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Same,
    /// Another OS thread may have been at work.
    StaticsDiffer,
    /// There was too little to compare. From now on there is more, at this read.
    Unknown,
}

#[derive(Default)]
pub struct States {
    threads: PerThread<Watch>,
    /// The reads that have ended two turns that were alike, in any run, and whether the stack has
    /// repeated there too.
    promising: Table<usize, bool>,
    thread_locals: Range<usize>,
    /// One for each part of the statics and of what the model has captured.
    shared: RefCell<Vec<CachedDigest>>,
    spare: Vec<Vec<usize>>,
    /// Where two stacks last differed, which is most likely where the next two will.
    suspect: Cell<usize>,
    pub effort: Cell<u64>,
}

impl States {
    pub fn reset(&mut self) {
        for watch in self.threads.values_mut() {
            self.spare.extend(watch.samples.drain(..).map(|sample| sample.stack));
            watch.trails.clear();
            (watch.first, watch.wrote_at, watch.offset, watch.published_at) = Default::default();
            (watch.stack, watch.trail) = (0..0, 0);
        }
    }

    /// The runs are on this OS thread from now on.
    pub fn move_here(&mut self) {
        self.thread_locals = image::thread_locals();
    }

    #[inline]
    pub fn enter(&mut self, thread: ThreadId, stack: Range<usize>) {
        self.threads.entry(thread).stack = stack;
    }

    /// Notes something that makes no event. Two turns are alike only if they agree on these too.
    pub fn note(&mut self, thread: ThreadId, time: u32, site: usize, writes: bool) {
        let watch = self.threads.entry(thread);
        watch.trails.resize(time as usize, watch.trail);
        watch.trail = watch.trail.wrapping_add(mix(site as u64, writes.into()));
        if writes {
            watch.wrote_at = Some(time);
        }
    }

    /// Whether the thread has written to a cell after more than `events` events.
    pub fn has_written(&self, thread: ThreadId, events: u32) -> bool {
        self.threads.get(thread).is_some_and(|watch| watch.wrote_at > Some(events))
    }

    /// The heap, the other stacks and thread-locals.
    fn other_memory(&self, scene: &Scene<'_>) -> impl Iterator<Item = Range<usize>> {
        let Scene { memory, scheduler, .. } = scene;
        let is_other = |thread| thread != scheduler.current() && scheduler.is_alive(thread);
        let stacks =
            self.threads.iter().filter(move |it| is_other(it.0)).map(|it| it.1.stack.clone());
        let blocks = memory.heap().live_blocks().map(|block| block.bytes());
        let all = blocks.chain(stacks).chain([self.thread_locals.clone()]);
        all.inspect(|bytes| self.effort.update(|it| it + 4 + bytes.len() as u64 / 8))
    }

    pub fn shared_memory(scene: &Scene<'_>) -> impl Iterator<Item = Range<usize>> {
        let parts = ThreadWords::other_statics().into_iter();
        let captures = scene.options.captures.iter().flat_map(|it| it.ranges());
        captures.chain(parts.filter(|_| image::IS_EXACT))
    }

    /// Whether another thread could find its way to `stack`, after a write of these `operands`.
    pub fn is_pointed_into(
        &self,
        scene: &Scene<'_>,
        stack: &Range<usize>,
        operands: [u64; 2],
    ) -> bool {
        let written =
            scene.graph.events.iter().filter(|it| it.kind.writes()).map(|it| it.operands[0]);
        // Without a host, a model's own statics are copies on its heap. The rest may have pointers from other models.
        let statics = Self::shared_memory(scene).filter(|_| host().is_some());
        let mut memory = self.other_memory(scene).chain(statics);
        written.chain(operands).any(|value| stack.contains(&(value as usize)))
            // SAFETY: as in `digests`.
            || memory.any(|bytes| unsafe { words(bytes) }.any(|(_, word)| stack.contains(&word)))
    }

    /// The model's part of `digests`, in terms that are the same in every run.
    pub fn portable_digest(&self, scene: &Scene<'_>) -> u64 {
        // SAFETY: as in `digests`.
        let digest = |bytes| unsafe { renamed_digest(bytes, |word| scene.memory.name_of(word)) };
        self.other_memory(scene).map(digest).fold(0, u64::wrapping_add)
    }

    fn digests(&self, scene: &Scene<'_>, statics: bool) -> Digests {
        // SAFETY: these are live blocks, and stacks and segments that stay mapped.
        let model = self.other_memory(scene).map(|bytes| unsafe { digest(bytes) });
        let statics = if statics { self.shared_digest(scene) } else { 0 };
        Digests { model: model.fold(0, u64::wrapping_add), statics }
    }

    fn shared_digest(&self, scene: &Scene<'_>) -> u64 {
        let mut caches = self.shared.borrow_mut();
        let cached = |(index, bytes): (usize, Range<usize>)| {
            self.effort.update(|it| it + bytes.len() as u64 / 64);
            if caches.len() == index {
                caches.push(CachedDigest::default());
            }
            // SAFETY: statics stay mapped, and captures do while the options hold them.
            unsafe { caches[index].get(bytes) }
        };
        Self::shared_memory(scene).enumerate().map(cached).fold(0, u64::wrapping_add)
    }

    pub fn snapshot(&self, scene: &Scene<'_>) -> Snapshot {
        // SAFETY: that is the live part of the stack.
        let stack = unsafe { whole_words(self.own_stack(scene)) }.collect();
        let readings = scene.time.readings(scene.scheduler.current());
        let Digests { model, statics } = self.digests(scene, true);
        Snapshot { stack, statics, rest: (model, readings, scene.memory.heap().allocations()) }
    }

    /// A hash of all the model's memory, while no thread runs.
    pub fn of_all(&self, scene: &Scene<'_>) -> u64 {
        let (graph, is_alive) = (scene.graph, scene.scheduler.is_alive(scene.scheduler.current()));
        // SAFETY: that is the live part of a stack.
        let own = if is_alive { unsafe { digest(self.own_stack(scene)) } } else { 0 };
        let Digests { model, statics } = self.digests(scene, true);
        let values = (0..graph.locations.len()).map(|it| graph.latest_value(LocationId::new(it)));
        let readings = graph.thread_ids().map(|thread| scene.time.readings(thread).into());
        values.chain(readings).fold(own.wrapping_add(model).wrapping_add(statics), mix)
    }

    pub fn deepest_stack(&self) -> usize {
        self.threads.iter().map(|(_, watch)| watch.stack.len()).max().unwrap_or(0)
    }

    pub fn own_stack(&self, scene: &Scene<'_>) -> Range<usize> {
        let thread = scene.scheduler.current();
        self.threads.get(thread).map_or(0..0, |watch| watch.stack.clone())
    }

    /// Comes before the thread is suspended, and again after it is resumed, so that what other
    /// threads change meanwhile is not counted as its own doing.
    pub fn switch(&mut self, scene: &Scene<'_>, resumed: bool) {
        let thread = scene.scheduler.current();
        if self.threads.entry(thread).samples.is_empty() {
            self.threads.entry(thread).offset = None;
            return;
        }
        let stack = self.own_stack(scene);
        let offset = self.threads.entry(thread).offset;
        let offset = offset.map(|offset| self.digests(scene, true).minus(offset));
        let watch = self.threads.entry(thread);
        watch.offset = offset;
        if !resumed {
            // SAFETY: that is the live part of the stack.
            return unsafe { copy_words(stack, &mut watch.stack_left) };
        }
        // SAFETY: as above.
        let stack = unsafe { whole_words(stack) };
        let depths = (1..=watch.stack_left.len()).rev();
        for ((new, &old), depth) in stack.zip(&watch.stack_left).zip(depths) {
            for sample in watch.samples.iter_mut().take_while(|_| new != old) {
                if let Some(index) = sample.stack.len().checked_sub(depth) {
                    sample.stack[index] = sample.stack[index].wrapping_add(new.wrapping_sub(old));
                }
            }
        }
    }

    pub fn forget(&mut self, thread: ThreadId) {
        let samples = self.threads.entry(thread).samples.drain(..);
        self.spare.extend(samples.map(|sample| sample.stack));
    }

    /// The thread is about to let go of a lock.
    pub fn note_release(&mut self, scene: &Scene<'_>) {
        let now = scene.scheduler.now();
        let watch = self.threads.entry(now.thread);
        let before = watch.samples.iter().rev().find_map(|sample| sample.changes);
        if let Some((before, offset)) = before.zip(watch.offset)
            && self.digests(scene, false).minus(offset).model != before.model
        {
            self.threads.entry(now.thread).published_at = Some(now.time);
        }
    }

    /// Whether the state before the thread's next event, which is in the graph, could be needed.
    pub fn is_wanted(&mut self, scene: &Scene<'_>) -> bool {
        let now = scene.scheduler.now();
        let first = &mut self.threads.entry(now.thread).first;
        *first.get_or_insert_with(|| last_news(scene.graph, now.thread)) <= now.time
    }

    /// Returns whether states have been copied at this read so far. From now on they are.
    pub fn attend_to(&mut self, site: Site) -> bool {
        let known = self.promising.contains_key(&site.id());
        self.promising.entry(site.id()).or_default();
        known
    }

    /// Copies the state in which the thread makes `request`, if that could be of use.
    pub fn sample(&mut self, scene: &Scene<'_>, request: &Request, (period, lap): (u16, u32)) {
        let promise = self.promising.get(&request.site.id()).copied();
        if promise.is_none() && lap < SETTLED {
            return;
        }
        let (now, mut stack) = (scene.scheduler.now(), self.spare.pop().unwrap_or_default());
        // SAFETY: that is the live part of the stack.
        unsafe { copy_words(self.own_stack(scene), &mut stack) };
        self.effort.update(|it| it + stack.len() as u64);
        let digests = (promise == Some(true)).then(|| self.digests(scene, true));
        let turn = scene
            .graph
            .operations(scene.scheduler.position().last)
            .take(period.min(MAX_PERIOD as u16).into());
        let gists = turn.map(|(_, event)| scene.graph.gist(event));
        let gist = gists.flat_map(|(read, wrote)| read.into_iter().chain(wrote)).fold(0, mix);
        let watch = self.threads.entry(now.thread);
        let replaced = watch.samples.pop_back_if(|last| last.time == now.time);
        let oldest = (watch.samples.len() == MAX_SAMPLES).then(|| watch.samples.pop_front());
        self.spare.extend(replaced.into_iter().chain(oldest.flatten()).map(|sample| sample.stack));
        watch.samples.push_back(Sample {
            time: now.time,
            lap,
            gist,
            site: request.site,
            location: request.location,
            stack,
            changes: digests.map(|digests| digests.minus(*watch.offset.get_or_insert(digests))),
            clock_readings: scene.time.readings(now.thread),
            time_spent: scene.time.spent(now.thread),
        });
    }

    /// Finds the latest earlier sample that the newest repeats, after two turns that are alike.
    /// Unless the loop's own last turns were `alike`, its early samples are passed over, since not
    /// every run takes them.
    pub fn find_repeat(&mut self, scene: &Scene<'_>, alike: bool) -> Option<Repeat> {
        let (graph, thread) = (scene.graph, scene.scheduler.current());
        let watch = self.threads.get(thread)?;
        let mut samples = watch.samples.iter().rev();
        let now = samples.next()?;
        let repeat =
            samples.take_while(|then| now.time - then.time <= MAX_PERIOD).find_map(|then| {
                let key = |it: &Sample| {
                    (it.site.id(), it.location, it.gist, it.stack.len(), it.clock_readings)
                };
                if key(then) != key(now)
                    || (!alike && then.lap < SETTLED)
                    || !is_same_stack(scene.memory, thread, then, now, &self.suspect)
                {
                    return None;
                }
                let operations = || graph.operations(graph[thread].last);
                let period = operations().take_while(|(_, event)| event.index >= then.time).count();
                let before = operations().nth((2 * period).checked_sub(1)?)?.1.index;
                let trail =
                    |time: u32| watch.trails.get(time as usize).copied().unwrap_or(watch.trail);
                let [first, second, third] = [before, then.time, now.time].map(trail);
                let memory = match then.changes.zip(now.changes) {
                    None => Comparison::Unknown,
                    Some((then, now)) if then.model != now.model => return None,
                    Some((then, now)) if then.statics != now.statics => Comparison::StaticsDiffer,
                    Some(_) => Comparison::Same,
                };
                (second.wrapping_sub(first) == third.wrapping_sub(second)
                    && graph.is_periodic(thread, period as u16))
                .then_some(Repeat {
                    since: then.time,
                    period: period as u16,
                    memory,
                    published: watch.published_at >= Some(then.time),
                    slept: then.time_spent != now.time_spent
                        || graph
                            .get(graph[thread].last_tick)
                            .is_some_and(|it| it.index >= then.time),
                })
            })?;
        self.promising.insert(now.site.id(), true);
        Some(repeat)
    }
}

/// The thread's time after its last event that no loop can repeat, or that read something new.
fn last_news(graph: &Graph, thread: ThreadId) -> u32 {
    let mut recent = graph.history(graph[thread].last).take(MAX_PERIOD as usize);
    let news = recent.find(|(_, event)| match event.kind {
        Kind::Load | Kind::Update if !event.is_access() => false,
        Kind::Load | Kind::Update | Kind::Choose => !graph.has_no_news(event),
        kind => matches!(kind, Kind::Spin | Kind::Spawn | Kind::Join | Kind::Sync),
    });
    news.map_or(graph[thread].len.saturating_sub(MAX_PERIOD), |(_, event)| event.index + 1)
}

/// Pointers to blocks that the thread has allocated and freed again count as equal: no address is
/// given out twice, and any use of either fails alike.
fn is_same_stack(
    memory: &Memory,
    thread: ThreadId,
    then: &Sample,
    now: &Sample,
    suspect: &Cell<usize>,
) -> bool {
    let dangles = |word: usize, since: u32| {
        memory.heap().around(word).is_some_and(|block| {
            block.freed.is_some() && block.made.thread == thread && block.made.time >= since
        })
    };
    let earlier = then.time.saturating_sub(now.time - then.time);
    let differs = |&index: &usize| {
        let (old, new) = (then.stack[index], now.stack[index]);
        old != new && !(dangles(new, then.time) && dangles(old, earlier))
    };
    if suspect.get() < now.stack.len() && differs(&suspect.get()) {
        return false;
    }
    let mut unequal = then
        .stack
        .iter()
        .zip(&now.stack)
        .enumerate()
        .filter(|(_, (old, new))| old != new)
        .map(|it| it.0);
    unequal.find(differs).inspect(|&index| suspect.set(index)).is_none()
}
