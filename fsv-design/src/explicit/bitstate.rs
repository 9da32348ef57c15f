//! Bitstate hashing: a depth-first search that remembers three bits of each state.
//!
//! A new state is skipped when its bits happen to be set, so this can find a goal but never
//! prove one unreachable.

use std::ops::ControlFlow;

use super::context::Context;
use super::pack::Steps;
use super::shorten::shorten;
use super::store::hash;
use crate::board::{Finding, Method, Size};
use crate::options::Engine;

const METHOD: Method = (Engine::Explicit, "bitstate search");
const HASHES: i32 = 3;
const DEFAULT_MEGABYTES: usize = 256;

struct Search {
    bits: Vec<u64>,
    ones: u64,
    states: usize,
    /// The expected number of states met and wrongly taken for old ones.
    missed: f64,
    /// States to expand, each followed by its depth.
    pending: Vec<u64>,
}

impl Search {
    fn offer(&mut self, state: &[u64], depth: usize) {
        let (size, ones) = (self.bits.len() as u64 * 64, self.ones);
        let mut mixed = hash(state);
        for _ in 0..HASHES {
            let bit = ((u128::from(mixed) * u128::from(size)) >> 64) as usize;
            self.ones += !self.bits[bit / 64] >> (bit % 64) & 1;
            self.bits[bit / 64] |= 1 << (bit % 64);
            mixed = hash(&[mixed]);
        }
        if self.ones > ones {
            let collision = (ones as f64 / size as f64).powi(HASHES);
            self.missed += collision / (1.0 - collision);
            self.states += 1;
            self.pending.extend(state.iter().chain([&(depth as u64)]));
        }
    }
}

pub fn search(context: &Context) {
    let (board, words) = (context.board, context.words());
    // As much again is for the stack. While that is full, the search goes no deeper.
    let bytes =
        board.settings.chosen.megabytes.map_or(DEFAULT_MEGABYTES << 20, |budget| budget << 19);
    let mut search =
        Search { bits: vec![0; bytes / 8], ones: 0, states: 0, missed: 0.0, pending: Vec::new() };
    let (mut machine, mut steps, mut trail) = (context.machine(), Steps::default(), Vec::new());
    let ended = context.initial_states(|initial| {
        initial.into_iter().for_each(|state| search.offer(state, 0));
        while let Some(depth) = search.pending.pop() {
            trail.truncate(depth as usize * words);
            trail.extend(search.pending.drain(search.pending.len() - words..));
            let state = &trail[depth as usize * words..];
            machine.expand(state, &mut steps);
            for query in machine.test(state, &steps) {
                context.post(query, false, METHOD, || {
                    shorten(context, query, trail.chunks(words).map(<[u64]>::to_vec).collect())
                });
            }
            if !board.needs_states() {
                return ControlFlow::Break(());
            }
            for (_, next) in steps.iter(words).rev() {
                if (search.pending.len() + trail.len()) * 8 < bytes {
                    search.offer(next, depth as usize + 1);
                }
            }
            context.poll(search.states, bytes, METHOD)?;
        }
        context.poll(search.states, bytes, METHOD)
    });
    context.measured(Size {
        states: search.states.to_string(),
        edges: None,
        depth: None,
        exact: false,
        orbits: false,
    });
    if ended.is_continue() {
        let coverage = search.states as f64 / (search.states as f64 + search.missed).max(1.0);
        board
            .open_goals()
            .for_each(|(query, _)| board.post(query, Finding::Sampled(coverage), METHOD));
    }
}
