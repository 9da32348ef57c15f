//! What a state holds after its slots: the exact times, or the contents of its endless channels.
//!
//! The slots say only as much of these as an expression can read.

use super::eval::Evaluator;
use super::model::{Action, Model};

/// One value for each slot, then the tail.
pub type Values = Vec<i64>;

/// The messages of a channel from its head on, each as its scalars.
pub type Content = Vec<Vec<i64>>;

/// Exact times, as numerators over `scale`.
#[derive(Clone, PartialEq)]
pub struct Times {
    pub scale: i64,
    /// The time since the run began.
    pub now: i64,
    pub clocks: Vec<i64>,
}

impl Times {
    pub fn of(model: &Model, state: &[i64]) -> Times {
        let tail = &state[model.slots.len()..];
        Times { scale: tail[0], now: tail[1], clocks: tail[2..].to_vec() }
    }

    /// The state with these times, and the other values of `slots`.
    pub fn onto(&self, model: &Model, slots: &[i64]) -> Values {
        let mut state = slots[..model.slots.len()].to_vec();
        for (slot, time) in model.clocks().zip(&self.clocks) {
            state[slot] = time / self.scale * 2 + i64::from(time % self.scale != 0);
        }
        state.extend([self.scale, self.now].iter().chain(&self.clocks));
        state
    }

    pub fn after(&self, delay: i64) -> Times {
        let clocks = self.clocks.iter().map(|clock| clock + delay).collect();
        Times { scale: self.scale, now: self.now + delay, clocks }
    }
}

/// The content of each queue.
pub fn contents(model: &Model, state: &[i64]) -> Vec<Content> {
    let mut tail = state[model.slots.len()..].iter().copied();
    let content = |size: usize| {
        let len = tail.next().unwrap_or(0);
        (0..len).map(|_| tail.by_ref().take(size).collect()).collect()
    };
    model.queues.iter().map(|queue| queue.message.slots()).map(content).collect()
}

/// The state with these contents, and the other values of `slots`.
pub fn with_contents(model: &Model, slots: &[i64], contents: &[Content]) -> Values {
    let mut state = slots[..model.slots.len()].to_vec();
    for (queue, content) in model.queues.iter().zip(contents) {
        let vacant = queue.vacant();
        for (position, &flag) in queue.window.iter().enumerate() {
            state[flag] = i64::from(position < content.len());
            state[flag + 1..][..vacant.len()]
                .copy_from_slice(content.get(position).unwrap_or(&vacant));
        }
        state.push(content.len() as i64);
        state.extend(content.concat());
    }
    state
}

/// Whether `state` has the tail that a run starts with.
pub fn is_initial(model: &Model, state: &[i64]) -> bool {
    match &state[model.slots.len()..] {
        [scale, times @ ..] if model.is_timed => {
            *scale > 0 && times == vec![0; 1 + model.clocks().count()]
        }
        tail => !model.is_timed && tail == vec![0; model.queues.len()],
    }
}

/// Completes `next`, whose slots an action has updated from `state` with the evaluator's choices.
pub fn carry(
    model: &Model,
    action: &Action,
    eval: &mut Evaluator,
    state: &[i64],
    next: &mut Values,
) {
    if model.is_timed {
        let mut times = Times::of(model, state);
        // A clock is only ever set to an integer, so one that is between two has been left alone.
        for (slot, time) in model.clocks().zip(&mut times.clocks).filter(|it| next[it.0] % 2 == 0) {
            *time = next[slot] / 2 * times.scale;
        }
        *next = times.onto(model, next);
    } else if !action.traffic.is_empty() {
        let mut contents = contents(model, state);
        for (&queue, traffic) in &action.traffic {
            for (happens, scalars) in &traffic.sent {
                if eval.holds(*happens, state) {
                    contents[queue].push(scalars.iter().map(|&it| eval.value(it, state)).collect());
                }
            }
            contents[queue].drain(..eval.value(traffic.taken, state) as usize);
        }
        *next = with_contents(model, next, &contents);
    }
}

/// Whether one state can become the other with no action, as time passes or messages are lost.
pub fn drifts(model: &Model, eval: &mut Evaluator, from: &[i64], to: &[i64]) -> bool {
    if model.is_timed {
        let times = Times::of(model, from);
        let delay = Times::of(model, to).now - times.now;
        // A `stay` that holds at both ends of a delay holds throughout it.
        return (delay == 0 || (delay > 0 && !eval.holds(model.urgent, from)))
            && times.after(delay).onto(model, from) == to
            && eval.holds(model.stay, to);
    }
    let (before, after) = (contents(model, from), contents(model, to));
    let is_part = |(whole, part): (&Content, &Content)| {
        let mut rest = whole.iter();
        part.iter().all(|message| rest.any(|other| other == message))
    };
    before.iter().zip(&after).all(is_part) && with_contents(model, from, &after) == to
}
