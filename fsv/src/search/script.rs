//! One execution as a list of moves, and the strategy that follows it.

use crate::graph::operation::{Effect, Role, Style};
use crate::graph::{Flags, Graph, Kind, NONE, Request, Stamp, mix};
use crate::runtime::{Extension, Operation, Strategy, Threads};

/// How a move differs from the usual one, in which the same thread takes the latest write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    /// Threads are numbered in the order in which they are spawned.
    Thread(u64),
    /// The value of a choice, or how many writes an access goes back.
    Pick(u64),
    Spurious,
    Skip {
        operations: u64,
        period: u64,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Script {
    pub moves: u64,
    /// Each with its move, in order.
    pub cues: Vec<(u64, Cue)>,
    /// A hash of what the moves do, by which a script that is out of date is noticed.
    pub shape: u16,
}

fn add_to_shape(shape: u16, kind: Kind, operation: &Operation) -> u16 {
    let name = if matches!(kind, Kind::Start | Kind::Spin) { "" } else { operation.name };
    name.bytes().fold(mix(shape.into(), kind as u64), |hash, byte| mix(hash, byte.into())) as u16
}

/// A script, and how its threads match those of the graph that it was made from.
pub struct Written {
    pub script: Script,
    /// By slot in the graph.
    pub numbers: Vec<Option<usize>>,
    /// By number, the events that the script gives each thread.
    pub lengths: Vec<u32>,
    running: usize,
}

impl Written {
    /// `order` is from `order::arrange`. The threads in `started` start even if they have no events.
    pub fn new(graph: &Graph, order: &[Stamp], started: &[usize]) -> Self {
        let mut written = Self {
            script: Script::default(),
            numbers: vec![None; graph.threads.len()],
            lengths: vec![0],
            running: 0,
        };
        written.numbers[0] = Some(0);
        // For each location, the positions of the writes so far.
        let mut positions = vec![Vec::new(); graph.locations.len()];
        for event in order.iter().map(|&stamp| &graph[stamp]) {
            if event.kind == Kind::Join {
                written.start(event.source as usize);
            }
            written.start(event.thread());
            let mut cues = Vec::new();
            match event.kind {
                Kind::Start => continue,
                _ if event.is_await() => {}
                Kind::Load | Kind::Update | Kind::Store => {
                    let earlier: &mut Vec<u32> = &mut positions[event.location as usize];
                    let place =
                        earlier.partition_point(|&position| position <= graph.observed(event));
                    cues.push(Cue::Pick((earlier.len() - place) as u64));
                    cues.extend(event.is(Flags::SPURIOUS).then_some(Cue::Spurious));
                    if event.kind == Kind::Store || event.is(Flags::WROTE) {
                        earlier.insert(
                            place,
                            if event.kind == Kind::Store {
                                event.position
                            } else {
                                graph[event.next].position
                            },
                        );
                    }
                }
                Kind::Choose | Kind::Glitch => cues.push(Cue::Pick(event.operands[0])),
                Kind::Spin => cues
                    .push(Cue::Skip { operations: event.operands[0], period: event.operands[1] }),
                Kind::Spawn => {
                    written.numbers[event.source as usize] = Some(written.lengths.len());
                    written.lengths.push(0);
                }
                _ => {}
            }
            cues.retain(|&cue| cue != Cue::Pick(0));
            written.add(event.thread(), event.kind, event.operation, &cues);
            written.lengths[written.running] += u32::from(event.is(Flags::WROTE));
        }
        started.iter().for_each(|&thread| written.start(thread));
        written
    }

    fn start(&mut self, thread: usize) {
        if self.numbers[thread].is_some_and(|number| number != 0 && self.lengths[number] == 0) {
            self.add(thread, Kind::Start, SKIP, &[]);
        }
    }

    fn add(&mut self, thread: usize, kind: Kind, operation: &Operation, cues: &[Cue]) {
        let number = self.numbers[thread].expect("a thread is spawned before it moves");
        let script = &mut self.script;
        let switch = (std::mem::replace(&mut self.running, number) != number)
            .then_some(Cue::Thread(number as u64));
        script.cues.extend(switch.iter().chain(cues).map(|&cue| (script.moves, cue)));
        script.shape = add_to_shape(script.shape, kind, operation);
        script.moves += 1;
        self.lengths[number] += 1;
    }
}

const SKIP: &Operation = &Operation::new("thread", "spin", Role::Primitive);

pub struct Follower<'a> {
    script: &'a Script,
    moves: u64,
    /// The cues of the moves still to come.
    cues: &'a [(u64, Cue)],
    running: u64,
    shape: u16,
}

impl<'a> Follower<'a> {
    pub fn new(script: &'a Script) -> Self {
        Self { script, moves: 0, cues: &script.cues, running: 0, shape: 0 }
    }

    pub fn has_finished(&self) -> bool {
        self.moves == self.script.moves
    }

    fn cues(&self) -> impl Iterator<Item = Cue> + use<'a> {
        let now = self.moves;
        self.cues.iter().take_while(move |&&(at, _)| at == now).map(|&(_, cue)| cue)
    }

    fn next_thread(&self) -> Option<u64> {
        let switch = self
            .cues()
            .find_map(|cue| if let Cue::Thread(thread) = cue { Some(thread) } else { None });
        (!self.has_finished()).then_some(switch.unwrap_or(self.running))
    }

    /// Returns the kind of event added, if the move is possible.
    fn make_move(
        &self,
        graph: &mut Graph,
        threads: Threads<'_>,
        thread: usize,
        request: &Request,
    ) -> Option<Kind> {
        let (mut pick, mut spurious) = (0, false);
        for cue in self.cues() {
            match cue {
                Cue::Thread(_) => {}
                Cue::Pick(value) => pick = value,
                Cue::Spurious => spurious = true,
                Cue::Skip { operations, period } => {
                    let site = request.site;
                    graph.add(
                        thread,
                        &Request {
                            operands: [operations, period],
                            ..Request::new(Kind::Spin, SKIP, site)
                        },
                    );
                    return Some(Kind::Spin);
                }
            }
        }
        if request.kind == Kind::Join && !threads.allows(graph, request) {
            return None;
        }
        let event = graph.add(thread, request);
        let possible = match request.kind {
            Kind::Load | Kind::Update | Kind::Store => {
                let choice = graph.choices(event).nth(usize::try_from(pick).ok()?)?;
                let effect = graph[event].effect(graph.value(request.location, choice.write));
                let could_write = request.kind == Kind::Store || matches!(effect, Effect::Write(_));
                effect != Effect::Wait
                    && (!spurious || (could_write && request.operation.style == Style::Weak))
                    && (choice.taken_by == NONE || !could_write || spurious)
                    && graph.try_earlier(event, choice.write, spurious)
            }
            Kind::Choose | Kind::Glitch => {
                graph.choose(event, pick);
                pick < request.operands[1]
            }
            _ => pick == 0 && !spurious,
        };
        possible.then_some(request.kind)
    }
}

impl Strategy for Follower<'_> {
    fn in_order(&self) -> bool {
        true
    }

    fn is_scripted(&self) -> bool {
        true
    }

    fn extend(
        &mut self,
        graph: &mut Graph,
        threads: Threads<'_>,
        thread: usize,
        request: &Request,
    ) -> Extension {
        if self.next_thread() != Some(thread as u64) {
            return Extension::Refused;
        }
        let Some(kind) = self.make_move(graph, threads, thread, request) else {
            return Extension::Unfit;
        };
        self.cues = &self.cues[self.cues().count()..];
        (self.running, self.shape) =
            (thread as u64, add_to_shape(self.shape, kind, request.operation));
        self.moves += 1;
        if self.has_finished() && self.shape != self.script.shape {
            Extension::Unfit
        } else {
            Extension::Added
        }
    }

    /// After the script, the runtime lets the thread that ran last go on first.
    fn pick(&mut self, _graph: &mut Graph, threads: Threads<'_>) -> Option<usize> {
        let thread = usize::try_from(self.next_thread()?).ok()?;
        (threads.slots().contains(&thread) && threads.is_at_event(thread)).then_some(thread)
    }
}
