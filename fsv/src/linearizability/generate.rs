//! Every scenario within some limits, smallest first, and only one of those that differ just in
//! which thread is which.

use super::scenario::{Call, Scenario};

/// The prefix, a thread, or the suffix.
pub struct Part {
    pub calls: Vec<Call>,
    pub most: usize,
    /// The nearest earlier thread that may make the same calls.
    pub twin: Option<usize>,
}

/// Says whether to go on.
type Visit<'a> = &'a mut dyn FnMut(&Scenario) -> bool;

/// Stops as soon as `visit` returns false. Scenarios are made one at a time, since there can be
/// far more than would fit in memory.
pub fn each(parts: &[Part], visit: Visit<'_>) {
    let mut scenario = Scenario(vec![Vec::new(); parts.len()]);
    let most = parts.iter().map(|part| part.most).sum();
    (2..=most).all(|size| fill(parts, &mut scenario, 0, size, visit));
}

/// Adds `left` more calls in every way, to part `index` and those after it.
fn fill(
    parts: &[Part],
    scenario: &mut Scenario,
    index: usize,
    left: usize,
    visit: Visit<'_>,
) -> bool {
    let Some(part) = parts.get(index) else {
        return scenario.threads().count() < 2 || visit(scenario);
    };
    let rank = |index: usize| (scenario.0[index].len(), &scenario.0[index]);
    let in_order = part.twin.is_none_or(|twin| rank(twin) >= rank(index));
    let room: usize = parts[index + 1..].iter().map(|part| part.most).sum();
    if in_order && left <= room && !fill(parts, scenario, index + 1, left, visit) {
        return false;
    }
    if left == 0 || scenario.0[index].len() == part.most {
        return true;
    }
    part.calls.iter().all(|&call| {
        scenario.0[index].push(call);
        let go_on = fill(parts, scenario, index, left - 1, visit);
        scenario.0[index].pop();
        go_on
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    fn generate(threads: usize, symmetric: bool) -> Vec<Scenario> {
        let part = |most, twin| Part {
            calls: (0..2).map(|method| Call { method, value: 0 }).collect(),
            most,
            twin,
        };
        let twin = |thread: usize| (symmetric && thread > 0).then_some(thread);
        let threads = (0..threads).map(|thread| part(2, twin(thread)));
        let parts: Vec<_> =
            [part(1, None)].into_iter().chain(threads).chain([part(1, None)]).collect();
        let mut all = Vec::new();
        each(&parts, &mut |scenario| {
            all.push(scenario.clone());
            true
        });
        all
    }

    #[test]
    fn each_scenario_comes_once_up_to_symmetry_and_smallest_first() {
        let canonical = |mut scenario: Scenario| {
            let suffix = scenario.suffix();
            scenario.0[1..suffix].sort();
            scenario
        };
        assert_eq!(generate(2, false).len(), 3 * 6 * 6 * 3);
        for threads in [2, 3] {
            let reduced = generate(threads, true);
            assert!(reduced.is_sorted_by_key(|it| it.0.concat().len()));
            let distinct: HashSet<_> = reduced.iter().cloned().map(canonical).collect();
            assert_eq!(distinct.len(), reduced.len());
            assert_eq!(distinct, generate(threads, false).into_iter().map(canonical).collect());
        }
    }
}
