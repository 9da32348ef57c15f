//! The search that every kind of symbolic set shares: cheapest first, keeping only the sets that
//! no other one covers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use crate::board::{Board, Finding, Method};
use crate::explicit::store::NONE;
use crate::lang::path::Path;

/// The work that a search may still do once some property has failed.
const GRACE: u64 = 2_000_000;
/// The work of finding one successor, in the unit of one comparison of two sets.
const STEP_WORK: u64 = 20;

/// Why a search ends without an answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Halt {
    Stopped,
    OutOfMemory,
    /// The design does something that these sets cannot express.
    Unfit(&'static str),
}

/// A set of states that the search has come to.
pub struct Reached<Set, Step> {
    /// The finite part that its states have in common. Only sets at one place are compared.
    pub place: u32,
    pub set: Set,
    pub step: Step,
    /// The length of the way to it.
    pub cost: u64,
}

pub type At<S> = Reached<<S as Space>::Set, <S as Space>::Step>;

/// A design seen as sets of states of one kind, and the steps between those.
pub trait Space {
    type Set;
    /// What a witness needs to know of how a set was reached.
    type Step: Copy;

    fn start(&mut self, found: &mut Vec<At<Self>>) -> Result<(), Halt>;

    fn expand(&mut self, from: &At<Self>, found: &mut Vec<At<Self>>) -> Result<(), Halt>;

    fn covers(larger: &Self::Set, smaller: &Self::Set) -> bool;

    /// May enlarge a new set so that the search ends. `trail` has the steps to the sets before it,
    /// the latest first.
    fn widen(
        &mut self,
        _new: &mut At<Self>,
        _trail: impl Iterator<Item = Self::Step>,
    ) -> Result<(), Halt> {
        Ok(())
    }

    /// May free a set that has been both expanded and covered.
    fn forget(_set: &mut Self::Set) {}

    fn set_bytes(set: &Self::Set) -> usize;

    /// The memory in use beside the sets.
    fn bytes(&self) -> usize;
}

/// A space that answers queries.
pub trait Goals: Space {
    /// Whether the set has a state that the query asks for.
    fn meets(&mut self, board: &Board, query: usize, at: &At<Self>) -> Result<bool, Halt>;

    /// A run along the trail, which goes from the start to a set that meets the query, unless the
    /// sets hold more than what the design can reach that way.
    fn witness(
        &mut self,
        board: &Board,
        query: usize,
        trail: &[&At<Self>],
    ) -> Result<Option<Path>, Halt>;
}

struct Node<Set, Step> {
    at: Reached<Set, Step>,
    parent: u32,
    /// The next set at the same place that is not covered.
    sibling: u32,
    is_waiting: bool,
    is_covered: bool,
}

pub struct Search<Set, Step> {
    nodes: Vec<Node<Set, Step>>,
    /// For each place, its first set that is not covered.
    firsts: Vec<u32>,
    waiting: BinaryHeap<Reverse<(u64, u32)>>,
    has_started: bool,
    /// Whether no set is widened to states that take longer to reach.
    finds_shortest: bool,
    /// Whether all sets are wanted, even once every goal is answered.
    pub goes_on: bool,
    bytes: usize,
    work: u64,
    grace: u64,
}

impl<Set, Step: Copy> Search<Set, Step> {
    pub fn new(finds_shortest: bool) -> Self {
        Search {
            nodes: Vec::new(),
            firsts: Vec::new(),
            waiting: BinaryHeap::new(),
            has_started: false,
            finds_shortest,
            goes_on: false,
            bytes: 0,
            work: 0,
            grace: GRACE,
        }
    }

    /// The sets that no other one covers.
    pub fn kept(&self) -> impl Iterator<Item = &Reached<Set, Step>> {
        self.nodes.iter().filter(|node| !node.is_covered).map(|node| &node.at)
    }

    /// Every set so far, with its number.
    pub fn all(&self) -> impl Iterator<Item = (u32, &Reached<Set, Step>)> {
        (0..).zip(self.nodes.iter().map(|node| &node.at))
    }

    pub fn has_reached(&self, place: u32) -> bool {
        self.firsts.get(place as usize).is_some_and(|&first| first != NONE)
    }

    pub fn places(&self) -> usize {
        self.firsts.iter().filter(|&&first| first != NONE).count()
    }

    fn chain(
        &self,
        first: u32,
        next: fn(&Node<Set, Step>) -> u32,
    ) -> impl Iterator<Item = &Reached<Set, Step>> {
        let node = |number: u32| self.nodes.get(number as usize);
        std::iter::successors(node(first), move |it| node(next(it))).map(|node| &node.at)
    }

    /// The sets from the start to the one with this number.
    pub fn trail(&self, number: u32) -> Vec<&Reached<Set, Step>> {
        let mut trail: Vec<_> = self.chain(number, |node| node.parent).collect();
        trail.reverse();
        trail
    }

    /// Whether a kept set covers `new`, and costs no more than `cost`.
    fn is_covered<S: Space<Set = Set, Step = Step>>(&mut self, new: &At<S>, cost: u64) -> bool {
        let (first, mut work) = (self.firsts.get(new.place as usize).copied(), STEP_WORK);
        let is_covered = (self.chain(first.unwrap_or(NONE), |node| node.sibling))
            .inspect(|_| work += 1)
            .any(|old| old.cost <= cost && S::covers(&old.set, &new.set));
        self.work += work;
        is_covered
    }

    fn insert<S: Space<Set = Set, Step = Step>>(
        &mut self,
        space: &mut S,
        mut new: At<S>,
        parent: u32,
    ) -> Result<(), Halt> {
        if self.is_covered::<S>(&new, if self.finds_shortest { new.cost } else { u64::MAX }) {
            return Ok(());
        }
        space.widen(&mut new, self.chain(parent, |node| node.parent).map(|at| at.step))?;
        let (place, number) = (new.place as usize, self.nodes.len() as u32);
        if self.firsts.len() <= place {
            self.firsts.resize(place + 1, NONE);
        }
        let (mut last, mut next) = (number, std::mem::replace(&mut self.firsts[place], number));
        self.bytes += size_of::<Node<Set, Step>>() + S::set_bytes(&new.set);
        self.waiting.push(Reverse((new.cost, number)));
        self.nodes.push(Node {
            at: new,
            parent,
            sibling: NONE,
            is_waiting: true,
            is_covered: false,
        });
        while next != NONE {
            self.work += 1;
            let current = next as usize;
            let [old, new] =
                self.nodes.get_disjoint_mut([current, number as usize]).expect("it is new");
            next = std::mem::replace(&mut old.sibling, NONE);
            old.is_covered = S::covers(&new.at.set, &old.at.set);
            if old.is_covered {
                // A shorter way to a set must still be followed.
                old.is_waiting &= self.finds_shortest && old.at.cost < new.at.cost;
                self.release::<S>(current);
            } else {
                self.nodes[last as usize].sibling = current as u32;
                last = current as u32;
            }
        }
        Ok(())
    }

    fn release<S: Space<Set = Set>>(&mut self, number: usize) {
        let node = &mut self.nodes[number];
        if node.is_covered && !node.is_waiting {
            self.bytes -= S::set_bytes(&node.at.set);
            S::forget(&mut node.at.set);
            self.bytes += S::set_bytes(&node.at.set);
        }
    }

    /// Shows `visit` each set before it is expanded, until it breaks or about `effort` is spent.
    /// Gives true once the kept sets hold all that can be reached, which has then been checked.
    pub fn run<S: Space<Set = Set, Step = Step>>(
        &mut self,
        board: &Board,
        space: &mut S,
        effort: u64,
        mut visit: impl FnMut(&mut S, &At<S>, (&Self, u32)) -> Result<ControlFlow<()>, Halt>,
    ) -> Result<bool, Halt> {
        let (mut found, end) = (Vec::new(), self.work.saturating_add(effort));
        if !std::mem::replace(&mut self.has_started, true) {
            space.start(&mut found)?;
            found.drain(..).try_for_each(|new| self.insert(space, new, NONE))?;
        }
        while let Some(&Reverse((_, number))) = self.waiting.peek() {
            let before = self.work;
            if self.nodes[number as usize].is_waiting {
                if board.is_stopped() || self.grace == 0 {
                    return Err(Halt::Stopped);
                } else if (self.bytes + space.bytes()) >> 20 >= board.settings.megabytes() {
                    return Err(Halt::OutOfMemory);
                } else if self.work >= end
                    || visit(space, &self.nodes[number as usize].at, (self, number))?.is_break()
                {
                    return Ok(false);
                }
                space.expand(&self.nodes[number as usize].at, &mut found)?;
                self.nodes[number as usize].is_waiting = false;
                self.release::<S>(number as usize);
                board.progress.fetch_add(1, Relaxed);
            }
            self.waiting.pop();
            found.drain(..).try_for_each(|new| self.insert(space, new, number))?;
            if board.has_enough() {
                self.grace = self.grace.saturating_sub(self.work - before);
            }
        }
        self.recheck(board, space).map(|()| true)
    }

    /// Checks that the kept sets cover the start, and every step out of themselves.
    fn recheck<S: Space<Set = Set, Step = Step>>(
        &mut self,
        board: &Board,
        space: &mut S,
    ) -> Result<(), Halt> {
        let mut found = Vec::new();
        space.start(&mut found)?;
        for number in 0..self.nodes.len() {
            if board.is_stopped() {
                return Err(Halt::Stopped);
            } else if !self.nodes[number].is_covered {
                space.expand(&self.nodes[number].at, &mut found)?;
            }
            let is_closed = found.drain(..).all(|new| self.is_covered::<S>(&new, u64::MAX));
            assert!(is_closed, "fsv bug: the sets of a proof are not inductive");
        }
        Ok(())
    }

    /// Runs until there is no set left, and gives whether that is so.
    pub fn exhaust<S: Space<Set = Set, Step = Step>>(
        &mut self,
        board: &Board,
        space: &mut S,
        effort: u64,
    ) -> Result<bool, Halt> {
        self.run(board, space, effort, |_, _, _| Ok(ControlFlow::Continue(())))
    }

    /// Answers the `goals` that it can, and takes them off the list. One that is met without a
    /// witness stays open on the board. Gives whether there is no set left.
    pub fn decide<S: Goals<Set = Set, Step = Step>>(
        &mut self,
        (board, method): (&Board, Method),
        space: &mut S,
        goals: &mut Vec<usize>,
        effort: u64,
    ) -> Result<bool, Halt> {
        let is_closed = self.run(board, space, effort, |space, at, (search, number)| {
            for query in std::mem::take(goals).into_iter().filter(|&query| board.is_open(query)) {
                if !space.meets(board, query, at)? {
                    goals.push(query);
                } else if board.queries[query].is_hint() {
                    board.post(query, Finding::Found { path: None, shortest: false }, method);
                } else if let Some(path) = space.witness(board, query, &search.trail(number))? {
                    let shortest = search.finds_shortest && at.cost < u64::MAX;
                    board.post(query, Finding::found(path, shortest), method);
                }
            }
            let is_done =
                !search.goes_on && goals.iter().all(|&query| board.queries[query].is_hint());
            Ok(if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        if is_closed {
            goals.drain(..).for_each(|query| board.post(query, Finding::ABSENT, method));
        }
        Ok(is_closed)
    }
}
