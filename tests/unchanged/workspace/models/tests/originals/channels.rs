//! Programs on two channels. A thread has one end of each, and drops it at the latest when it ends.

use crate::Random;
use rand::RngExt;

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Wait(usize),
    Try(usize),
    Len(usize),
    Drop(usize),
    Select { biased: bool, waits: bool },
}

#[derive(Debug)]
pub struct Program {
    capacities: [Option<usize>; 2],
    /// For each thread, whether it sends on each channel, and what it does.
    threads: Vec<([bool; 2], Vec<Op>)>,
}

pub fn generate(random: &mut Random) -> Program {
    let capacities = [(); 2].map(|()| [None, Some(0), Some(1), Some(2)][random.random_range(0..4)]);
    let count = random.random_range(2..=3);
    let mut thread = || {
        let sends = [random.random(), random.random()];
        let op = |_| match (random.random_range(0..10), random.random_range(0..2)) {
            (0..3, channel) => Op::Wait(channel),
            (3..6, channel) => Op::Try(channel),
            (6, channel) => Op::Len(channel),
            (7, channel) => Op::Drop(channel),
            (kind, biased) => Op::Select { biased: biased == 1, waits: kind == 8 },
        };
        (sends, (0..5 - count).map(op).collect())
    };
    Program { capacities, threads: (0..count).map(|_| thread()).collect() }
}

macro_rules! interpreter {
    ($name:ident, $($channel:ident)::+) => {
        pub mod $name {
            use super::{Op, Program};
            use $($channel)::+::{Receiver, Select, Sender, TryRecvError, TrySendError, bounded, unbounded};

            const GONE: i32 = -1;
            const NOT_READY: i32 = -2;

            enum End {
                Send(Sender<i32>),
                Recv(Receiver<i32>),
                None,
            }

            fn select(ends: &[End; 2], message: i32, biased: bool, waits: bool) -> i32 {
                let mut select = if biased { Select::new_biased() } else { Select::new() };
                for end in ends {
                    match end {
                        End::Send(sender) => select.send(sender),
                        End::Recv(receiver) => select.recv(receiver),
                        End::None => return 0,
                    };
                }
                let Ok(selected) = (if waits { Ok(select.select()) } else { select.try_select() }) else {
                    return NOT_READY;
                };
                100 * selected.index() as i32
                    + match &ends[selected.index()] {
                        End::Send(sender) => selected.send(sender, message).map_or(GONE, |()| 0),
                        End::Recv(receiver) => selected.recv(receiver).unwrap_or(GONE),
                        End::None => unreachable!(),
                    }
            }

            fn perform(ends: &mut [End; 2], op: Op, message: i32) -> i32 {
                let channel = match op {
                    Op::Select { biased, waits } => return select(ends, message, biased, waits),
                    Op::Wait(channel) | Op::Try(channel) | Op::Len(channel) | Op::Drop(channel) => channel,
                };
                match (op, &ends[channel]) {
                    (Op::Wait(_), End::Send(it)) => it.send(message).map_or(GONE, |()| 0),
                    (Op::Wait(_), End::Recv(it)) => it.recv().unwrap_or(GONE),
                    (Op::Try(_), End::Send(it)) => match it.try_send(message) {
                        Ok(()) => 0,
                        Err(TrySendError::Full(_)) => NOT_READY,
                        Err(TrySendError::Disconnected(_)) => GONE,
                    },
                    (Op::Try(_), End::Recv(it)) => {
                        it.try_recv().unwrap_or_else(|error| if error == TryRecvError::Empty { NOT_READY } else { GONE })
                    }
                    (Op::Len(_), End::Send(it)) => it.len() as i32,
                    (Op::Len(_), End::Recv(it)) => it.len() as i32,
                    _ => (ends[channel] = End::None, 0).1,
                }
            }

            pub fn run(program: &Program) -> crate::Outcome {
                let channels = program.capacities.map(|it| it.map_or_else(unbounded, bounded));
                let ends = |(sends, _): &([bool; 2], _)| {
                    [0, 1].map(|it| if sends[it] { End::Send(channels[it].0.clone()) } else { End::Recv(channels[it].1.clone()) })
                };
                let ends = program.threads.iter().map(ends).collect();
                drop(channels);
                crate::run_threads(ends, |thread, mut ends| {
                    let ops = program.threads[thread].1.iter().zip(10 * thread as i32 + 1..);
                    ops.map(|(&op, message)| perform(&mut ends, op, message)).collect()
                })
            }
        }
    };
}

interpreter!(original, crossbeam_channel);
interpreter!(front, fsv::crossbeam::channel);
