//! Programs on two channels. A thread has one end of each, and drops it at the latest when it ends.

use crate::Random;
use rand::RngExt;

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Wait(usize),
    Try(usize),
    Briefly(usize),
    Len(usize),
    Drop(usize),
    Select { biased: bool, patience: Patience },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Patience {
    None,
    Timeout,
    /// A third arm receives from a timer.
    Timer,
    Forever,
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
        let op = |_| match (random.random_range(0..13), random.random_range(0..2)) {
            (0..3, channel) => Op::Wait(channel),
            (3..6, channel) => Op::Try(channel),
            (6, channel) => Op::Len(channel),
            (7, channel) => Op::Drop(channel),
            (8, channel) => Op::Briefly(channel),
            (kind, biased) => {
                let patience = [Patience::None, Patience::Timeout, Patience::Timer, Patience::Forever][kind - 9];
                Op::Select { biased: biased == 1, patience }
            }
        };
        (sends, (0..5 - count).map(op).collect())
    };
    Program { capacities, threads: (0..count).map(|_| thread()).collect() }
}

macro_rules! interpreter {
    ($name:ident, $($channel:ident)::+) => {
        pub mod $name {
            use super::{Op, Patience, Program};
            use crate::BRIEF;
            use $($channel)::+::*;

            const GONE: i32 = -1;
            const NOT_READY: i32 = -2;

            enum End {
                Send(Sender<i32>),
                Recv(Receiver<i32>),
                None,
            }

            fn select(ends: &[End; 2], message: i32, biased: bool, patience: Patience) -> i32 {
                let timer = (patience == Patience::Timer).then(|| after(BRIEF));
                let mut select = if biased { Select::new_biased() } else { Select::new() };
                for end in ends {
                    match end {
                        End::Send(sender) => select.send(sender),
                        End::Recv(receiver) => select.recv(receiver),
                        End::None => return 0,
                    };
                }
                timer.iter().for_each(|timer| _ = select.recv(timer));
                let selected = match patience {
                    Patience::None => select.try_select().ok(),
                    Patience::Timeout => select.select_timeout(BRIEF).ok(),
                    Patience::Timer | Patience::Forever => Some(select.select()),
                };
                let Some(selected) = selected else {
                    return NOT_READY;
                };
                if let Some(timer) = timer.as_ref().filter(|_| selected.index() == ends.len()) {
                    return selected.recv(timer).map_or(GONE, |_| NOT_READY);
                }
                100 * selected.index() as i32
                    + match &ends[selected.index()] {
                        End::Send(sender) => selected.send(sender, message).map_or(GONE, |()| 0),
                        End::Recv(receiver) => selected.recv(receiver).unwrap_or(GONE),
                        End::None => unreachable!(),
                    }
            }

            fn perform(ends: &mut [End; 2], op: Op, message: i32) -> i32 {
                let channel = match op {
                    Op::Select { biased, patience } => return select(ends, message, biased, patience),
                    Op::Wait(channel) | Op::Try(channel) | Op::Briefly(channel) | Op::Len(channel) | Op::Drop(channel) => channel,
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
                    (Op::Briefly(_), End::Send(it)) => it.send_timeout(message, BRIEF).map_or_else(|it| if it.is_timeout() { NOT_READY } else { GONE }, |()| 0),
                    (Op::Briefly(_), End::Recv(it)) => it.recv_timeout(BRIEF).unwrap_or_else(|it| if it.is_timeout() { NOT_READY } else { GONE }),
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
