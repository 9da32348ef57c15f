//! The tabulation of a recursive design (Reps, Horwitz and Sagiv, POPL 1995).
//!
//! A *point* is a state with the innermost frame only, and the *context* of its call: the state in
//! which that call began. What a call does from one context is worked out once, and each way for
//! it to return is then given to every caller. So the stack is never stored.

use super::watch::Watch;
use crate::explicit::machine::Machine;
use crate::explicit::pack::Steps;
use crate::explicit::store::{NONE, Store};
use crate::lang::model::Jump;
use crate::unbounded::search::{At, Halt, Reached, Space};

/// What a point has beside its state, packed in one more word.
#[derive(Clone, Copy, Default)]
pub struct Tag {
    /// 0 outside any call.
    context: u32,
    /// The state of the watch.
    watch: u32,
    /// Whether the watch has accepted since the call began.
    accepted: bool,
    /// Whether the call has returned, so that this is no state of the design but a summary.
    pub is_exit: bool,
}

impl Tag {
    fn pack(self) -> u64 {
        let flags = u32::from(self.accepted) << 1 | u32::from(self.is_exit);
        u64::from(self.context) << 32 | u64::from(self.watch << 2 | flags)
    }

    fn unpack(word: u64) -> Tag {
        let (context, watch) = ((word >> 32) as u32, word as u32 >> 2);
        Tag { context, watch, accepted: word & 2 != 0, is_exit: word & 1 != 0 }
    }
}

/// A way into a point.
#[derive(Clone, Copy)]
pub struct Arc {
    /// [`NONE`] for an initial point.
    pub from: u32,
    /// [`NONE`] where the run rests.
    pub action: u32,
    /// If this is a whole call, the point at which it returns. Otherwise [`NONE`].
    pub exit: u32,
    pub accepts: bool,
}

struct Context {
    /// The calls that it takes to enter it.
    cost: u64,
    callers: Vec<(Arc, u64)>,
    exits: Vec<(u32, u64)>,
}

pub struct Table<'a> {
    pub machine: Machine<'a>,
    watch: Option<Watch>,
    initial: Vec<Vec<u64>>,
    /// The bits of all frames.
    frames: Vec<u64>,
    points: Store,
    /// The point at which each context begins, with context 0 in its tag.
    entries: Store,
    contexts: Vec<Context>,
    /// For each point that has been expanded, the cheapest way into it, and how many were before it.
    pub origins: Vec<Option<(Arc, u32)>>,
    expanded: u32,
    /// Every way into a point that is a state, if there is a watch.
    pub arcs: Vec<(Arc, u32)>,
    /// The last point that was tested, and the goals that it meets.
    tested: (u32, Vec<usize>),
    steps: Steps,
    scratch: Vec<u64>,
}

impl<'a> Table<'a> {
    pub fn new(machine: Machine<'a>, initial: Vec<Vec<u64>>, watch: Option<Watch>) -> Self {
        let (model, layout) = (machine.program.model, &machine.program.layout);
        let mut frames = vec![0; layout.words];
        let slots = model.procedures.iter().flat_map(|procedure| procedure.frame.clone());
        slots.for_each(|slot| layout.fields[slot].set(&mut frames, !0));
        Table {
            points: Store::new(layout.words + 1),
            entries: Store::new(layout.words + 1),
            contexts: vec![Context { cost: 0, callers: Vec::new(), exits: Vec::new() }],
            origins: Vec::new(),
            expanded: 0,
            arcs: Vec::new(),
            tested: (NONE, Vec::new()),
            steps: Steps::default(),
            scratch: Vec::new(),
            machine,
            watch,
            initial,
            frames,
        }
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }

    pub fn point(&self, point: u32) -> (&[u64], Tag) {
        let (tag, state) = self.points.state(point).split_last().expect("it has a tag");
        (state, Tag::unpack(*tag))
    }

    /// Whether a point meets one of the program's goals. It is told of each only once.
    pub fn meets_goal(&mut self, query: usize, point: u32) -> bool {
        if self.tested.0 != point && !self.point(point).1.is_exit {
            let state = &self.points.state(point)[..self.frames.len()];
            self.tested = (point, self.machine.test(state, &self.steps));
        }
        self.tested.0 == point && self.tested.1.contains(&query)
    }

    pub fn jump(&self, action: u32) -> Option<Jump> {
        self.machine.program.model.actions.get(action as usize)?.jump
    }

    /// The state in `scratch`, with a tag.
    fn reach(&mut self, tag: Tag, step: Arc, cost: u64) -> At<Self> {
        self.scratch.push(tag.pack());
        Reached { place: self.points.insert(&self.scratch, NONE).0, set: (), step, cost }
    }

    /// The point after a whole call.
    fn resume(
        &mut self,
        context: u32,
        (call, before): (Arc, u64),
        (exit, after): (u32, u64),
    ) -> At<Self> {
        let (caller, own) = (self.point(call.from).1, self.point(exit).1);
        let parts =
            self.points.state(call.from).iter().zip(self.points.state(exit)).zip(&self.frames);
        self.scratch.clear();
        self.scratch.extend(parts.map(|((caller, exit), frames)| caller & frames | exit & !frames));
        if let Some(Jump::Call { pc, waiting, .. }) = self.jump(call.action) {
            self.machine.program.layout.set(&mut self.scratch, pc, waiting);
        }
        let accepts = call.accepts || own.accepted;
        let tag = Tag { watch: own.watch, accepted: caller.accepted || accepts, ..caller };
        let inside =
            if after == u64::MAX { after } else { after - self.contexts[context as usize].cost };
        self.reach(tag, Arc { exit, accepts, ..call }, before.saturating_add(inside))
    }

    /// Enters the state in `scratch` by a call, which `cost` counts.
    fn call(&mut self, watch: u32, call: Arc, cost: u64, is_new: bool, found: &mut Vec<At<Self>>) {
        self.scratch.push(Tag { watch, ..Tag::default() }.pack());
        let (entry, is_first) = self.entries.insert(&self.scratch, NONE);
        self.contexts.extend(is_first.then(|| Context {
            cost,
            callers: Vec::new(),
            exits: Vec::new(),
        }));
        self.scratch.pop();
        let context = entry + 1;
        found.push(self.reach(Tag { context, watch, ..Tag::default() }, call, cost));
        self.contexts[context as usize].callers.extend(is_new.then_some((call, cost)));
        for exit in 0..self.contexts[context as usize].exits.len() {
            found.push(self.resume(
                context,
                (call, cost),
                self.contexts[context as usize].exits[exit],
            ));
        }
    }

    fn take_steps(
        &mut self,
        from: &At<Self>,
        is_new: bool,
        found: &mut Vec<At<Self>>,
    ) -> Result<(), Halt> {
        let (program, mut steps) = (self.machine.program, std::mem::take(&mut self.steps));
        let (words, tag) = (program.layout.words, self.point(from.place).1);
        let state = &self.points.state(from.place)[..words];
        self.machine.expand(state, &mut steps);
        if program.has_overflowed() {
            return Err(Halt::OutOfMemory);
        }
        let mut moves = std::borrow::Cow::Borrowed(&[(0, false)][..]);
        if let Some(watch) = &mut self.watch {
            let must_move =
                steps.actions.iter().any(|&action| program.model.actions[action as usize].compels);
            if !must_move && self.machine.holds(program.model.may_rest, state) {
                steps.actions.push(NONE);
                steps.states.extend(state);
            }
            moves = watch.moves(tag.watch, |atom| self.machine.holds(atom, state))?.into();
        }
        for (action, next) in steps.iter(words) {
            for &(watch, accepts) in moves.iter() {
                let (step, jump) =
                    (Arc { from: from.place, action, exit: NONE, accepts }, self.jump(action));
                self.scratch.clear();
                self.scratch.extend(next);
                if let Some(Jump::Call { .. }) = jump {
                    self.call(watch, step, from.cost.saturating_add(1), is_new, found);
                } else {
                    let tag = Tag {
                        watch,
                        accepted: tag.accepted || accepts,
                        is_exit: jump.is_some(),
                        ..tag
                    };
                    found.push(self.reach(tag, step, from.cost));
                }
            }
        }
        self.steps = steps;
        Ok(())
    }
}

impl Space for Table<'_> {
    /// A place is a single point.
    type Set = ();
    type Step = Arc;

    fn start(&mut self, found: &mut Vec<At<Self>>) -> Result<(), Halt> {
        for state in 0..self.initial.len() {
            self.scratch.clone_from(&self.initial[state]);
            found.push(self.reach(
                Tag::default(),
                Arc { from: NONE, action: NONE, exit: NONE, accepts: false },
                0,
            ));
        }
        Ok(())
    }

    fn expand(&mut self, from: &At<Self>, found: &mut Vec<At<Self>>) -> Result<(), Halt> {
        self.origins.resize(self.points.len(), None);
        let (is_new, start) = (self.origins[from.place as usize].is_none(), found.len());
        self.origins[from.place as usize].get_or_insert((from.step, self.expanded));
        self.expanded += u32::from(is_new);
        match self.point(from.place).1 {
            // A caller that is expanded again finds all its returns itself.
            Tag { is_exit: true, .. } if !is_new => {}
            Tag { is_exit: true, context, .. } => {
                self.contexts[context as usize].exits.push((from.place, from.cost));
                for caller in 0..self.contexts[context as usize].callers.len() {
                    let caller = self.contexts[context as usize].callers[caller];
                    found.push(self.resume(context, caller, (from.place, from.cost)));
                }
            }
            _ => self.take_steps(from, is_new, found)?,
        }
        if is_new && self.watch.is_some() {
            let states = found[start..].iter().filter(|at| !self.point(at.place).1.is_exit);
            let arcs: Vec<(Arc, u32)> = states.map(|at| (at.step, at.place)).collect();
            self.arcs.extend(arcs);
        }
        Ok(())
    }

    fn covers((): &(), (): &()) -> bool {
        true
    }

    fn set_bytes((): &()) -> usize {
        0
    }

    fn bytes(&self) -> usize {
        let lists = self.origins.len() * 56
            + self.arcs.len() * 20
            + self.contexts.len() * size_of::<Context>();
        self.points.bytes() + self.entries.bytes() + lists
    }
}
