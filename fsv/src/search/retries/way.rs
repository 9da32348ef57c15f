//! A thread's ways through a stretch. Its next state depends only on its state, on the value that it reads and on
//! what happens before it, so each such step is run once.

use super::super::job::Halt;
use super::bounds::acquires;
use super::guide::{Guide, Look, Move, Trip};
use super::stretch::Scenery;
use crate::graph::{Kind, Request, Site, Stamp, ThreadId, mix};
use crate::runtime::{Reading, Table, Touch, retries};
use std::rc::Rc;

/// A state of the thread, and what it has touched since its last event.
pub struct Point {
    pub reading: Reading,
    /// All that it has changed since the first stretch began.
    pub changes: u64,
    pub state: u64,
}

impl Point {
    fn new(reading: Reading, earlier_changes: u64) -> Rc<Self> {
        let changes = earlier_changes.wrapping_add(reading.changes);
        let site = reading.request.map_or(0, |(request, _)| request.site.id());
        Rc::new(Self { state: mix(mix(reading.stack, changes), site as u64), reading, changes })
    }

    /// The request and its address, if that may be a look.
    pub fn look(&self) -> Option<&(Request, usize)> {
        let is_look =
            |(it, _): &&(Request, _)| retries::may_be_look(it.kind, it.operation, it.flags);
        self.reading.request.as_ref().filter(is_look)
    }

    pub fn call(&self) -> Option<(usize, Kind, usize)> {
        self.reading.request.map(|(request, address)| (request.site.id(), request.kind, address))
    }

    pub fn asks_as(&self, other: &Self) -> bool {
        let rest = |it: &Self| {
            it.reading
                .request
                .map(|(it, _)| (it.operands, it.orders, it.operation.name, it.peer, it.flags))
        };
        self.call() == other.call() && rest(self) == rest(other)
    }
}

/// A point that a way has reached.
#[derive(Clone)]
pub struct Stop {
    pub point: Rc<Point>,
    /// Fingerprints of what happens before the thread, and of what would after an acquiring fence.
    past: [u64; 2],
}

/// Some looks, each with its value, and the stops before, between and after them.
#[derive(Clone)]
pub struct Way {
    /// The moves that lead to the stretch.
    start: Rc<[Move]>,
    pub looks: Vec<(Look, u64)>,
    pub stops: Vec<Stop>,
}

impl Way {
    pub fn end(&self) -> &Point {
        &self.stops[self.looks.len()].point
    }

    fn moves(&self) -> impl Iterator<Item = Move> {
        self.start.iter().copied().chain(self.looks.iter().map(|it| Move::Look(it.0)))
    }

    pub fn first(&self, looks: usize) -> Self {
        let (start, stops) = (self.start.clone(), self.stops[..=looks].to_vec());
        Self { start, looks: self.looks[..looks].to_vec(), stops }
    }

    /// What it touches, atomics included.
    pub fn touches(&self) -> impl Iterator<Item = Touch> {
        let points = self.stops.iter().map(|stop| &stop.point);
        let reads = points.clone().filter_map(|it| Some(Touch::Read(it.call()?.2)));
        reads.chain(points.flat_map(|it| it.reading.touches.iter().copied()))
    }
}

/// The steps that have been run for any execution.
pub type Steps = Table<u64, Rc<Point>>;

/// Runs the steps of one thread beside one execution.
pub struct Walk<'a, 'j> {
    pub scenery: &'a Scenery<'a>,
    pub guide: &'a mut Guide<'j>,
    known: &'a mut Steps,
    thread: ThreadId,
    /// The loop to keep if the proof fails.
    pub suspect: Site,
    /// All the runs of a stretch have the same memory, whatever happens before the thread.
    steps: Table<(u64, u64), Rc<Point>>,
    /// By address, the old writes that the stretch could read, with their values.
    sources: Table<usize, Vec<(Stamp, u64)>>,
    /// Whether memory outside the thread's stack points into it when the stretch begins.
    pub is_exposed: bool,
}

impl<'a, 'j> Walk<'a, 'j> {
    pub fn new(
        scenery: &'a Scenery<'a>,
        (guide, known): (&'a mut Guide<'j>, &'a mut Steps),
        thread: ThreadId,
        suspect: Site,
    ) -> Self {
        let (steps, sources) = Default::default();
        Self { scenery, guide, known, thread, suspect, steps, sources, is_exposed: false }
    }

    pub fn give_up(&self) -> Halt {
        Halt::Restart(retries::keep(self.suspect))
    }

    pub fn require(&self, holds: bool) -> Result<(), Halt> {
        if holds { Ok(()) } else { Err(self.give_up()) }
    }

    pub fn sources(&self, address: usize) -> &[(Stamp, u64)] {
        self.sources.get(&address).map_or(&[], Vec::as_slice)
    }

    /// `None` if the moves are impossible.
    fn run(&mut self, moves: &[Move], changes: Option<u64>) -> Result<Option<Rc<Point>>, Halt> {
        match self.guide.visit(self.scenery.graph, self.thread, moves, changes.is_some())? {
            Trip::Arrived(mut reading) => {
                let sources = std::mem::take(&mut reading.sources);
                self.sources.extend(
                    reading
                        .request
                        .map(|(_, address)| (address, sources))
                        .filter(|it| !it.1.is_empty()),
                );
                self.is_exposed |= reading.is_exposed;
                Ok(Some(Point::new(*reading, changes.unwrap_or(0))))
            }
            Trip::Impossible => Ok(None),
            Trip::Astray => Err(self.give_up()),
        }
    }

    /// As `run`, unless the step is known and leads to no new address.
    fn recall(
        &mut self,
        key: u64,
        changes: u64,
        moves: impl Iterator<Item = Move>,
    ) -> Result<Option<Rc<Point>>, Halt> {
        let has_sources = |point: &&Rc<Point>| {
            point
                .look()
                .is_none_or(|(it, address)| !it.kind.reads() || self.sources.contains_key(address))
        };
        if let Some(point) = self.known.get(&key).filter(has_sources) {
            return Ok(Some(point.clone()));
        }
        let point = self.run(&Vec::from_iter(moves), Some(changes))?;
        self.known.extend(point.clone().map(|point| (key, point)));
        Ok(point)
    }

    /// The way into the first stretch, whose state all detours start from.
    pub fn begin(&mut self, start: Vec<Move>, past: u64) -> Result<Way, Halt> {
        let point = self.run(&start, None)?.ok_or_else(|| self.give_up())?;
        Ok(Way {
            start: start.into(),
            looks: Vec::new(),
            stops: vec![Stop { point, past: [past; 2] }],
        })
    }

    /// Takes ways through their `exit`, and then has the other threads make their `moves`. The first way is
    /// the thread's own. The others may turn out to be impossible.
    pub fn go_on<'w>(
        &mut self,
        ways: impl Iterator<Item = &'w Way>,
        exit: Stamp,
        moves: &[Move],
    ) -> Result<Vec<Option<Way>>, Halt> {
        (self.steps, self.sources, self.is_exposed) = Default::default();
        let exit_past = self.scenery.past(exit);
        let through = |(index, way): (usize, &Way)| {
            let start = Rc::<[_]>::from_iter(
                way.moves().chain([Move::Old(exit)]).chain(moves.iter().copied()),
            );
            let (stop, changes) = (&way.stops[way.looks.len()], way.end().changes);
            let past = stop.past.map(|past| mix(past, exit_past));
            let point = match index {
                0 => self.run(&start, Some(changes))?,
                _ => self.recall(mix(past[0], stop.point.state), changes, start.iter().copied())?,
            };
            Ok(point.map(|point| Way {
                start,
                looks: Vec::new(),
                stops: vec![Stop { point, past }],
            }))
        };
        ways.enumerate().map(through).collect()
    }

    /// Adds a look to a way, and returns whether that is possible.
    pub fn step(&mut self, way: &mut Way, look: Look) -> Result<bool, Halt> {
        let Stop { point, past: [mut past, mut offered] } = way.stops[way.looks.len()].clone();
        let (request, address) = point.look().ok_or_else(|| self.give_up())?;
        let value =
            self.sources(*address).iter().find(|it| it.0 == look.source).map_or(0, |it| it.1);
        let gained = self.scenery.past(look.source);
        offered = mix(offered, gained);
        if acquires(request) {
            past = mix(past, if request.kind == Kind::Fence { offered } else { gained });
        }
        way.looks.push((look, value));
        let next = match self.steps.get(&(point.state, value)) {
            Some(next) => Some(next.clone()),
            None => self.recall(mix(mix(past, point.state), value), point.changes, way.moves())?,
        };
        self.steps.extend(next.clone().map(|next| ((point.state, value), next)));
        way.stops.extend(next.map(|point| Stop { point, past: [past, offered] }));
        Ok(way.stops.len() > way.looks.len())
    }
}
