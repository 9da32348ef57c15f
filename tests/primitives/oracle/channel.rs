//! std's channel, whose receiver is thread 0, and two of crossbeam's, with all ends in every thread.

use super::*;
use crate::MOMENT;
use Op::*;
use fsv::crossbeam::channel as beam;
use fsv::sync::mpsc;
use std::collections::VecDeque;

const SEND: usize = 0;
const RECV: usize = 1;
const NOT_READY: i32 = -1;
const DISCONNECTED: i32 = -2;

/// A channel and a side of it.
type Port = (usize, usize);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Patience {
    Try,
    Timed,
    Block,
}
use Patience::*;

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Use(&'static [Port], Patience),
    Close(Port),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Channels {
    crossbeam: bool,
    capacities: [Option<usize>; 2],
    queues: [VecDeque<i32>; 2],
    /// By channel, side and thread.
    closed: [[[bool; MAX_THREADS]; 2]; 2],
    waiting: [&'static [Port]; MAX_THREADS],
    /// The result that a partner has left for a waiting thread.
    matched: [Option<i32>; MAX_THREADS],
}

/// The result of a selection tells the channel too.
fn result(channel: usize, value: i32) -> i32 {
    channel as i32 * 100 + value
}

impl Channels {
    fn holds(&self, thread: usize, (channel, side): Port) -> bool {
        !self.closed[channel][side][thread] && (self.crossbeam || side == SEND || thread == 0)
    }

    fn attempt(&self, thread: usize, (channel, side): Port) -> Vec<(Self, Option<i32>)> {
        let mut next = self.clone();
        next.waiting[thread] = &[];
        let far_end = (channel, 1 - side);
        if side == RECV
            && let Some(message) = next.queues[channel].pop_front()
        {
            return done(next, result(channel, message));
        }
        if (0..MAX_THREADS).all(|other| !self.holds(other, far_end)) {
            return done(next, result(channel, DISCONNECTED));
        }
        if side == SEND
            && self.capacities[channel].is_none_or(|capacity| self.queues[channel].len() < capacity)
        {
            next.queues[channel].push_back(thread as i32 + 1);
            return done(next, result(channel, 0));
        }
        let partners = (0..MAX_THREADS).filter(|&other| {
            self.capacities[channel] == Some(0) && next.waiting[other].contains(&far_end)
        });
        let meet = |other: usize| {
            let mut next = next.clone();
            let (mine, theirs) = if side == SEND {
                (0, thread + 1)
            } else {
                (other + 1, 0)
            };
            next.waiting[other] = &[];
            next.matched[other] = Some(result(channel, theirs as i32));
            (next, Some(result(channel, mine as i32)))
        };
        partners.map(meet).collect()
    }
}

impl Spec for Channels {
    type Op = Op;
    const EPILOGUE: &[Op] = &[
        Close((0, SEND)),
        Close((0, RECV)),
        Close((1, SEND)),
        Close((1, RECV)),
    ];

    fn for_threads(&self, count: usize) -> Self {
        let closed = std::array::from_fn(|thread| thread >= count);
        Self {
            closed: [[closed; 2]; 2],
            ..self.clone()
        }
    }

    fn step(&self, thread: usize, op: Op) -> Vec<(Self, Option<i32>)> {
        let mut next = self.clone();
        let (ports, patience) = match op {
            Close((channel, side)) => {
                next.closed[channel][side][thread] = true;
                return done(next, 0);
            }
            Use(ports, _) if !ports.iter().all(|&port| self.holds(thread, port)) => {
                return done(next, SKIPPED);
            }
            Use(ports, patience) => (ports, patience),
        };
        if let Some(result) = next.matched[thread].take() {
            return done(next, result);
        }
        let ready = Vec::from_iter(ports.iter().flat_map(|&port| self.attempt(thread, port)));
        if !ready.is_empty() {
            return ready;
        }
        let was_waiting = !std::mem::take(&mut next.waiting[thread]).is_empty();
        match (patience, was_waiting) {
            (Try, _) | (Timed, true) => done(next, NOT_READY),
            (Block, true) => vec![],
            (_, false) => {
                next.waiting[thread] = ports;
                vec![(next, None)]
            }
        }
    }

    fn run(&self, script: &Script<'_, Op>) -> Outcome {
        match self.capacities[0] {
            _ if self.crossbeam => run_crossbeam(script, self.capacities),
            None => run_std(script, mpsc::channel(), |sender, message, _| {
                sender.send(message).map_or(DISCONNECTED, |()| 0)
            }),
            Some(capacity) => run_std(
                script,
                mpsc::sync_channel(capacity),
                |sender, message, patience| match if patience == Block {
                    sender.send(message).map_err(Into::into)
                } else {
                    sender.try_send(message)
                } {
                    Ok(()) => 0,
                    Err(mpsc::TrySendError::Full(_)) => NOT_READY,
                    Err(mpsc::TrySendError::Disconnected(_)) => DISCONNECTED,
                },
            ),
        }
    }
}

fn run_std<S: Clone + Send>(
    script: &Script<'_, Op>,
    (sender, receiver): (S, mpsc::Receiver<i32>),
    send: fn(&S, i32, Patience) -> i32,
) -> Outcome {
    let mut receiver = Some(receiver);
    let ends = vec![sender; script.threads()]
        .into_iter()
        .map(|sender| (Some(sender), receiver.take()));
    script.start(ends, |thread, (mut sender, mut receiver)| {
        script.follow(thread, |op| match op {
            Close(port) => {
                sender.take_if(|_| port == (0, SEND));
                receiver.take_if(|_| port == (0, RECV));
                0
            }
            Use([(_, SEND)], patience) => sender
                .as_ref()
                .map_or(SKIPPED, |sender| send(sender, thread as i32 + 1, patience)),
            Use(_, patience) => receiver.as_ref().map_or(SKIPPED, |receiver| {
                let refusal = |disconnected| {
                    if disconnected {
                        DISCONNECTED
                    } else {
                        NOT_READY
                    }
                };
                match patience {
                    Try => receiver
                        .try_recv()
                        .unwrap_or_else(|error| refusal(error == mpsc::TryRecvError::Disconnected)),
                    Timed => receiver.recv_timeout(MOMENT).unwrap_or_else(|error| {
                        refusal(error == mpsc::RecvTimeoutError::Disconnected)
                    }),
                    Block => receiver.recv().unwrap_or(DISCONNECTED),
                }
            }),
        })
    })
}

type Ends = (Option<beam::Sender<i32>>, Option<beam::Receiver<i32>>);

fn run_crossbeam(script: &Script<'_, Op>, capacities: [Option<usize>; 2]) -> Outcome {
    let ends = capacities.map(|capacity| {
        let (sender, receiver) = capacity.map_or_else(beam::unbounded, beam::bounded);
        (Some(sender), Some(receiver))
    });
    script.start(vec![ends; script.threads()], |thread, mut ends| {
        script.follow(thread, |op| match op {
            Close((channel, side)) => {
                ends[channel].0.take_if(|_| side == SEND);
                ends[channel].1.take_if(|_| side == RECV);
                0
            }
            Use(ports, patience) => {
                use_crossbeam(&ends, ports, patience, thread as i32 + 1).unwrap_or(SKIPPED)
            }
        })
    })
}

fn use_crossbeam(
    ends: &[Ends; 2],
    ports: &[Port],
    patience: Patience,
    message: i32,
) -> Option<i32> {
    let (sender, receiver) = (
        |channel: usize| ends[channel].0.as_ref(),
        |channel: usize| ends[channel].1.as_ref(),
    );
    match (ports, patience) {
        (&[(channel, SEND)], Block) => {
            return Some(result(
                channel,
                sender(channel)?.send(message).map_or(DISCONNECTED, |()| 0),
            ));
        }
        (&[(channel, _)], Block) => {
            return Some(result(
                channel,
                receiver(channel)?.recv().unwrap_or(DISCONNECTED),
            ));
        }
        _ => {}
    }
    let mut select = beam::Select::new();
    for &(channel, side) in ports {
        if side == SEND {
            select.send(sender(channel)?)
        } else {
            select.recv(receiver(channel)?)
        };
    }
    let selected = match patience {
        Try => select.try_select().ok(),
        Timed => select.select_timeout(MOMENT).ok(),
        Block => Some(select.select()),
    };
    let Some(operation) = selected else {
        return Some(NOT_READY);
    };
    let (channel, side) = ports[operation.index()];
    let value = match side {
        SEND => operation
            .send(sender(channel)?, message)
            .map_or(DISCONNECTED, |()| 0),
        _ => operation.recv(receiver(channel)?).unwrap_or(DISCONNECTED),
    };
    Some(result(channel, value))
}

fn channels(crossbeam: bool, capacities: &[Option<usize>]) -> Vec<Channels> {
    let pairs = capacities
        .iter()
        .flat_map(|&first| capacities.iter().map(move |&second| [first, second]));
    pairs
        .map(|capacities| Channels {
            crossbeam,
            capacities,
            ..Channels::default()
        })
        .collect()
}

const PLAIN: &[&[Op]] = &[
    &[Use(&[(0, SEND)], Block)],
    &[Use(&[(0, SEND)], Block)],
    &[Use(&[(0, SEND)], Try)],
    &[Use(&[(0, RECV)], Block)],
    &[Use(&[(0, RECV)], Try)],
    &[Use(&[(0, RECV)], Timed)],
    &[Close((0, SEND)), Use(&[(0, RECV)], Block)],
    &[Close((0, RECV)), Use(&[(0, SEND)], Block)],
];

#[test]
fn unbounded() {
    compare(&channels(false, &[None]), PLAIN, 3);
}

#[test]
fn bounded_and_rendezvous() {
    compare(&channels(false, &[Some(0), Some(1), Some(2)]), PLAIN, 3);
}

#[test]
fn several_receivers() {
    compare(&channels(true, &[None, Some(0), Some(1)]), PLAIN, 2);
}

#[test]
fn selection() {
    let phrases: &[&[Op]] = &[
        &[Use(&[(0, SEND)], Block)],
        &[Use(&[(1, SEND)], Timed)],
        &[Use(&[(0, RECV), (1, RECV)], Block)],
        &[Use(&[(0, SEND), (1, RECV)], Block)],
        &[Use(&[(0, RECV), (1, SEND)], Timed)],
        &[Use(&[(0, SEND), (0, RECV)], Block)],
        &[Use(&[(0, RECV), (1, RECV)], Try)],
    ];
    compare(&channels(true, &[Some(0), Some(1)]), phrases, 1);
}
