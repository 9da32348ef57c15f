//! Whether some sequential order explains what a set of calls returned.

/// Calls are numbered from 0.
pub trait History {
    /// A sequential reference, part way through an order.
    type State;

    fn len(&self) -> usize;
    /// Whether every order must have `first` before `second`.
    fn precedes(&self, first: usize, second: usize) -> bool;
    fn start(&self) -> Self::State;
    /// Makes `call` on the reference, and says whether it returned what it did in the history.
    fn agrees(&self, state: &mut Self::State, call: usize) -> bool;
}

/// A depth-first search of the orders. References need not be `Clone`, so going back starts a new
/// one and repeats the calls so far.
pub fn is_linearizable<H: History>(history: &H) -> bool {
    let calls = history.len();
    let followers = |first| {
        (0..calls).filter(move |&second| first != second && history.precedes(first, second))
    };
    let followers: Vec<Vec<_>> = (0..calls).map(|first| followers(first).collect()).collect();
    // How many of the calls that must precede each one are still to be placed.
    let mut waiting = vec![0; calls];
    followers.iter().flatten().for_each(|&call| waiting[call] += 1);
    let mut placed = vec![false; calls];
    let mut order: Vec<usize> = Vec::with_capacity(calls);
    let mut state = None;
    let mut from = 0;

    while order.len() < calls {
        if let Some(call) = (from..calls).find(|&call| !placed[call] && waiting[call] == 0) {
            let mut current = state.take().unwrap_or_else(|| {
                let mut fresh = history.start();
                order.iter().for_each(|&earlier| _ = history.agrees(&mut fresh, earlier));
                fresh
            });
            from = call + 1;
            if history.agrees(&mut current, call) {
                followers[call].iter().for_each(|&later| waiting[later] -= 1);
                order.push(call);
                (placed[call], state, from) = (true, Some(current), 0);
            }
        } else if let Some(call) = order.pop() {
            followers[call].iter().for_each(|&later| waiting[later] += 1);
            (placed[call], state, from) = (false, None, call + 1);
        } else {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use std::collections::VecDeque;

    #[derive(Clone, Copy, Debug)]
    enum Call {
        Push(u8),
        Pop(Option<u8>),
    }

    /// Calls on a queue, with any relation at all between them.
    struct Queue(Vec<Call>, Vec<(usize, usize)>);

    impl History for Queue {
        type State = VecDeque<u8>;

        fn len(&self) -> usize {
            self.0.len()
        }

        fn precedes(&self, first: usize, second: usize) -> bool {
            self.1.contains(&(first, second))
        }

        fn start(&self) -> Self::State {
            VecDeque::new()
        }

        fn agrees(&self, queue: &mut Self::State, call: usize) -> bool {
            match self.0[call] {
                Call::Push(value) => queue.push_back(value),
                Call::Pop(result) => return queue.pop_front() == result,
            }
            true
        }
    }

    fn some_permutation_fits(queue: &Queue, order: &mut [usize], fixed: usize) -> bool {
        if fixed == order.len() {
            let mut state = queue.start();
            let reversed = |at: usize| order[..at].iter().any(|&it| queue.precedes(order[at], it));
            return !(0..fixed).any(reversed)
                && order.iter().all(|&it| queue.agrees(&mut state, it));
        }
        (fixed..order.len()).any(|other| {
            order.swap(fixed, other);
            let fits = some_permutation_fits(queue, order, fixed + 1);
            order.swap(fixed, other);
            fits
        })
    }

    fn call() -> impl Strategy<Value = Call> {
        prop_oneof![
            3 => (0..2u8).prop_map(Call::Push),
            2 => proptest::option::of(0..2u8).prop_map(Call::Pop),
        ]
    }

    proptest! {
        #![proptest_config(Config {
            cases: 3000,
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn agrees_with_trying_every_permutation(
            calls in proptest::collection::vec(call(), 0..7),
            edges in proptest::collection::vec((0..6usize, 0..6usize), 0..8),
        ) {
            let mut order: Vec<_> = (0..calls.len()).collect();
            let queue = Queue(calls, edges);
            prop_assert_eq!(is_linearizable(&queue), some_permutation_fits(&queue, &mut order, 0));
        }
    }
}
