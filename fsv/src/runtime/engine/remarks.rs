//! What runs have noticed that bears on the verdict, although none of them failed.

use crate::graph::Site;

#[derive(Clone, Default, PartialEq)]
pub struct Remarks {
    /// Loops of which some turns were not explored.
    pub long_loops: Vec<Site>,
    /// Loops that read the clock.
    pub timed_loops: Vec<Site>,
    /// Spins that sleep, whose turns a reading of the clock could count.
    pub sleeping_spins: Vec<Site>,
    pub read_clock: bool,
    /// The locks that spins take, and those that another thread has seen held without waiting.
    pub polled_locks: Vec<Site>,
    pub observed_locks: Vec<Site>,
    /// Inline assembly that ran beside other threads.
    pub assembly: Vec<Site>,
    /// Writes that race with volatile reads, and so are checked as atomics.
    pub torn: Vec<Site>,
    /// Panics of tasks whose results nothing has looked at.
    pub lost_panics: Vec<Site>,
    /// How many blocks an ordinary test leaks in every execution.
    pub leaked: usize,
    pub unexplored: bool,
    /// Whether some execution has a race that may allow load buffering.
    pub may_buffer: bool,
    /// Whether a shard has counted an execution that another may count too.
    pub may_overlap: bool,
    /// Whether one thread dropped the last of a `std::sync::Arc` that others had shared.
    pub shared_std_arc: bool,
    /// Where threads were started that are expected to share an object, and whether any did.
    pub groups: Vec<Site>,
    pub shared: bool,
    /// Whether some run ended with all its assumptions true.
    pub survived: bool,
}

/// Adds to a set that is kept in order, so that it does not matter which worker came first.
#[inline]
pub fn note(sites: &mut Vec<Site>, site: Site) {
    if !sites.iter().any(|known| known.is(site))
        && let Err(place) = sites.binary_search(&site)
    {
        sites.insert(place, site);
    }
}

impl Remarks {
    pub fn merge(&mut self, other: &Self) {
        for (ours, theirs) in [
            (&mut self.long_loops, &other.long_loops),
            (&mut self.timed_loops, &other.timed_loops),
            (&mut self.sleeping_spins, &other.sleeping_spins),
            (&mut self.polled_locks, &other.polled_locks),
            (&mut self.observed_locks, &other.observed_locks),
            (&mut self.assembly, &other.assembly),
            (&mut self.torn, &other.torn),
            (&mut self.lost_panics, &other.lost_panics),
            (&mut self.groups, &other.groups),
        ] {
            theirs.iter().for_each(|&site| note(ours, site));
        }
        self.leaked = self.leaked.max(other.leaked);
        self.read_clock |= other.read_clock;
        self.unexplored |= other.unexplored;
        self.may_buffer |= other.may_buffer;
        self.may_overlap |= other.may_overlap;
        self.shared |= other.shared;
        self.survived |= other.survived;
    }

    /// What was left out, in sentences. `turns` were explored of each long loop.
    pub fn omissions(&self, turns: u32) -> Vec<String> {
        let long = self.long_loops.iter().map(|site| format!(
            "The loop at {site} counts or writes while it waits, so fsv cannot prove that more turns change nothing. It explored the first {turns}."
        ));
        let sleeping = self.sleeping_spins.iter().filter(|_| self.read_clock);
        let timed = self.timed_loops.iter().chain(sleeping).map(|site| format!(
            "The loop at {site} lets time pass in a model that reads the clock, and not every timing was tried."
        ));
        let observed = self.polled_locks.iter().filter(|it| self.observed_locks.contains(it));
        let observed = observed.map(|site| format!(
            "The loop at {site} takes a lock in each turn, and another thread can see that it is held. Only its first turns were explored."
        ));
        let assembly = self.assembly.iter().map(|site| format!(
            "The inline assembly at {site} may use memory that threads share, and fsv cannot see what it does."
        ));
        let unexplored = "The model turned exploration off for part of its executions.";
        long.chain(timed)
            .chain(observed)
            .chain(assembly)
            .chain(self.unexplored.then(|| unexplored.into()))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_polled_lock_counts_only_if_some_run_observed_it() {
        let (site, mut total) = (Site::caller(), Remarks::default());
        total.merge(&Remarks { polled_locks: vec![site], ..Remarks::default() });
        assert!(total.omissions(2).is_empty());
        total.merge(&Remarks { observed_locks: vec![site], ..Remarks::default() });
        assert_eq!(total.omissions(2).len(), 1);
    }
}
