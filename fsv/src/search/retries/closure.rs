//! Tries every detour through a stretch, and follows those that leave it in a state of their own.

use super::super::job::Halt;
use super::bounds::Bounds;
use super::erase::{erase, failed_turn};
use super::guide::Look;
use super::stretch::Stretch;
use super::way::{Walk, Way};
use crate::graph::operation::{Effect, Style};
use crate::graph::{Kind, Stamp, mix};
use crate::runtime::{Drops, Restart, Table, Touch, retries};
use std::collections::VecDeque;

/// Past any of these, keeping a loop's turns is cheaper than the proof. The first ends that of a loop which counts.
const MAX_TURNS: u32 = 16;
const MAX_LOOKS: usize = 48;
const MAX_WAYS: usize = 1 << 12;
/// How many events a thread may make outside its loops before a detour's state must equal that of its own way.
const MAX_APART: usize = 16;

#[derive(Clone)]
struct Detour {
    way: Way,
    direct: Way,
    bounds: Bounds,
    turns: u32,
    /// One of the things that only its erased turns have touched.
    extra: Option<Touch>,
    /// Whether it has been the thread's own way until this stretch.
    was_direct: bool,
}

pub struct Outcome {
    /// Whether nothing is left to do, whichever way the thread has taken.
    pub is_plain: bool,
    pub stays_apart: bool,
    pub witnesses: Vec<Vec<Look>>,
}

pub struct Closure<'a, 'j> {
    walk: Walk<'a, 'j>,
    is_fenced: bool,
    /// The events that the ways so far have run.
    limits: Vec<u32>,
    /// The ways that have come through the last stretch, with the thread's own first, and its exit.
    arrivals: Vec<(Way, Bounds)>,
    exit: Stamp,
    apart_for: usize,
}

impl<'a, 'j> Closure<'a, 'j> {
    pub fn new(walk: Walk<'a, 'j>) -> Self {
        let (is_fenced, limits) =
            (walk.scenery.has_seq_cst_fence(), vec![0; walk.scenery.graph.threads.len()]);
        Self { walk, is_fenced, limits, arrivals: Vec::new(), exit: Stamp::NONE, apart_for: 0 }
    }

    /// Takes each way that has come so far to the first request of the stretch.
    fn enter(&mut self, stretch: &Stretch) -> Result<VecDeque<Detour>, Halt> {
        let (scenery, arrivals) = (self.walk.scenery, std::mem::take(&mut self.arrivals));
        let limits = scenery.limits(stretch);
        if !arrivals.is_empty() {
            self.limits[stretch.thread.index()] = stretch.looks.start;
        }
        let moves = scenery.moves(&self.limits, &limits);
        self.limits.iter_mut().zip(limits).for_each(|(old, new)| *old = new.max(*old));
        let ways = match arrivals.is_empty() {
            true => vec![Some(self.walk.begin(moves, scenery.past_before(stretch))?)],
            false => self.walk.go_on(arrivals.iter().map(|it| &it.0), self.exit, &moves)?,
        };
        let direct = ways[0].clone().ok_or_else(|| self.walk.give_up())?;
        let bounds = arrivals.into_iter().map(|it| it.1).chain([Bounds::default()]);
        let mut detours = VecDeque::new();
        for (way, mut bounds) in
            ways.into_iter().zip(bounds).filter_map(|(way, it)| Some((way?, it)))
        {
            self.walk.require(way.end().reading.touches == direct.end().reading.touches)?;
            let was_direct = detours.is_empty();
            if was_direct || way.end().state != direct.end().state {
                bounds.follow(scenery.graph, scenery.clock_before(stretch));
                detours.push_back(Detour {
                    way,
                    direct: direct.clone(),
                    bounds,
                    turns: 0,
                    extra: None,
                    was_direct,
                });
            }
        }
        Ok(detours)
    }

    /// It adds the ways that it tries to `tried`.
    pub fn explore(&mut self, stretch: &Stretch, tried: &mut u64) -> Result<Outcome, Halt> {
        self.walk.suspect = stretch.retry.unwrap_or(self.walk.suspect);
        self.apart_for = stretch.retry.map_or(self.apart_for + stretch.looks.len() + 1, |_| 0);
        let mut pending = self.enter(stretch)?;
        self.walk.require(self.apart_for <= MAX_APART || pending.len() == 1)?;
        let mut outcome = Outcome {
            is_plain: stretch.retry.is_some(),
            stays_apart: false,
            witnesses: Vec::new(),
        };
        let own = self.own_way(stretch, pending[0].way.clone())?;
        let (mut known, mut ways) = (Table::<_, Vec<Bounds>>::default(), 0);
        while let Some(detour) = pending.pop_front() {
            *tried += 1;
            let values = detour.direct.looks.iter().fold(0, |hash, look| mix(hash, look.1));
            let key = (detour.way.end().state, values, detour.extra, detour.was_direct);
            let rivals = known.entry(key).or_default();
            if rivals.iter().any(|rival| rival.are_within(&detour.bounds)) {
                continue;
            }
            rivals.push(detour.bounds.clone());
            ways += 1;
            if ways > MAX_WAYS || detour.direct.looks.len() > MAX_LOOKS {
                return Err(self.give_up_all(&detour.way));
            }
            self.walk.require(detour.turns <= MAX_TURNS)?;
            self.walk.require(detour.way.end().asks_as(detour.direct.end()))?;
            if detour.way.end().look().is_none_or(|(request, _)| request.kind == Kind::Update) {
                self.leave(&detour, own.as_ref(), &mut outcome)?;
            }
            for look in self.looks(&detour) {
                // Outside loops, another execution sees to each way but the thread's own.
                let next = own.as_ref().and_then(|own| own.looks.get(detour.way.looks.len()));
                if stretch.retry.is_some() || next.is_some_and(|next| next.0 == look) {
                    self.extend(detour.clone(), look, &mut pending)?;
                }
            }
        }
        outcome.stays_apart = !self.arrivals.is_empty() && stretch.exit.is_some();
        self.arrivals.splice(..0, own.map(|own| (own, Bounds::default())));
        self.exit = stretch.exit;
        Ok(outcome)
    }

    /// Keeps the turns of every loop on a way, since each would lead to the same.
    fn give_up_all(&self, way: &Way) -> Halt {
        let sites = way.stops.iter().filter_map(|stop| Some(stop.point.look()?.0.site));
        let sites = sites.filter(|&site| self.walk.scenery.knowledge.drops_at(site).is_some());
        Halt::Restart(Restart::Retry {
            sites: sites.chain([self.walk.suspect]).collect(),
            drops: Drops::Nothing,
        })
    }

    fn own_way(&mut self, stretch: &Stretch, mut way: Way) -> Result<Option<Way>, Halt> {
        for look in self.walk.scenery.own_way(stretch) {
            let is_possible = self.walk.step(&mut way, look)?;
            self.walk.require(is_possible)?;
        }
        // The search and the proof must agree on where a thread stops.
        let stops = failed_turn(self.walk.scenery.knowledge, &way)?.is_some();
        self.walk.require(
            stops
                || retries::stopped_at(self.walk.scenery.graph, stretch.thread).is_none()
                || !stretch.is_stopped,
        )?;
        Ok((!stretch.is_stopped).then_some(way))
    }

    /// The detour's request may be an exit.
    fn leave(
        &mut self,
        detour: &Detour,
        own: Option<&Way>,
        outcome: &mut Outcome,
    ) -> Result<(), Halt> {
        let (end, direct) = (detour.way.end(), &detour.direct);
        let (is_apart, is_exposed) =
            (end.state != direct.end().state, end.reading.is_exposed || self.walk.is_exposed);
        self.walk.require(end.changes == direct.end().changes && !(is_apart && is_exposed))?;
        let extra = detour.extra.filter(|&extra| direct.touches().all(|it| it != extra));
        // That might race with what only another thread's failed turn reads.
        self.walk.require(!matches!(extra, Some(Touch::Write(_))))?;
        outcome.is_plain &= !is_apart && extra.is_none();
        if own.is_some_and(|own| {
            own.looks.iter().map(|it| it.1).eq(direct.looks.iter().map(|it| it.1))
        }) {
            outcome
                .witnesses
                .extend(extra.map(|_| detour.way.looks.iter().map(|it| it.0).collect()));
            if is_apart && detour.extra.is_none() {
                self.arrivals.push((detour.way.clone(), detour.bounds.clone()));
            }
        }
        Ok(())
    }

    fn looks(&self, detour: &Detour) -> Vec<Look> {
        let Some((request, address)) = detour.way.end().look() else {
            return Vec::new();
        };
        let (graph, sources) = (self.walk.scenery.graph, self.walk.sources(*address));
        let latest = sources.last().and_then(|&(write, _)| graph.get(write));
        let floor = latest.map_or(0, |write| detour.bounds.floor(graph, write.location));
        let may_fail = request.operation.style == Style::Weak
            && detour.bounds.spurious < self.walk.guide.max_spurious();
        let look = |&(source, value): &(Stamp, u64)| {
            let spurious = request.kind == Kind::Update && request.effect(value) != Effect::Read;
            (graph.position(source) >= floor && (!spurious || may_fail))
                .then_some(Look { source, spurious })
        };
        let fence =
            (request.kind == Kind::Fence).then_some(Look { source: Stamp::NONE, spurious: false });
        sources.iter().filter_map(look).chain(fence).collect()
    }

    fn extend(
        &mut self,
        mut detour: Detour,
        look: Look,
        pending: &mut VecDeque<Detour>,
    ) -> Result<(), Halt> {
        let walk = &mut self.walk;
        let request = detour.way.end().look().expect("it has asked for a look");
        detour.bounds.add(walk.scenery.graph, request, look, self.is_fenced);
        if !walk.step(&mut detour.way, look)? || !walk.step(&mut detour.direct, look)? {
            return Ok(());
        }
        let (end, direct) = (detour.way.end(), detour.direct.end());
        walk.require(end.asks_as(direct) && end.reading.touches == direct.reading.touches)?;
        if let Some((head, site)) = failed_turn(walk.scenery.knowledge, &detour.direct)? {
            walk.suspect = site;
            let shorter = erase(walk, &detour.direct, head)?;
            let erased = std::mem::replace(&mut detour.direct, shorter);
            detour.turns += 1;
            // A fence has no address.
            let is_extra = |&it: &Touch| {
                !matches!(it, Touch::Hint | Touch::Read(0))
                    && detour.direct.touches().all(|kept| kept != it)
            };
            let extras = erased
                .touches()
                .filter(is_extra)
                .filter(|_| detour.extra.is_none() && detour.was_direct);
            pending.extend(extras.map(|extra| Detour { extra: Some(extra), ..detour.clone() }));
        }
        pending.push_back(detour);
        Ok(())
    }
}
