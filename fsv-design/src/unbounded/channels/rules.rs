//! What one case of an action, or of a goal, does with the channels that have no capacity.

use std::collections::BTreeMap;

use crate::lang::model::{Queue, Traffic};
use crate::unbounded::cases::{Cases, Exit};
use crate::unbounded::controls::{Controls, Rule};
use crate::unbounded::search::Halt;

/// Messages by their positions in [`Queue::messages`].
pub type Word = Vec<u32>;

#[derive(Clone)]
pub struct Use {
    pub queue: usize,
    /// What must be at its head, once any messages have been lost.
    pub seen: Word,
    /// Whether that must be all.
    pub is_whole: bool,
    /// How many are dropped from the head, after `sent` has been appended.
    pub taken: usize,
    pub sent: Word,
}

pub type Uses = Vec<Use>;

impl Use {
    /// What is then left of the messages that it has seen, and of those that it has sent.
    pub fn left(&self) -> [&[u32]; 2] {
        let own = self.taken.min(self.seen.len());
        [&self.seen[own..], &self.sent[self.taken - own..]]
    }

    /// The most of `word` that can be there when it is used.
    pub fn before(&self, word: &[u32]) -> Option<Word> {
        let mut rest = word.iter();
        let is_there = self.seen.iter().all(|message| rest.any(|other| other == message));
        is_there.then(|| self.seen.iter().chain(rest.filter(|_| !self.is_whole)).copied().collect())
    }

    /// The least that must be there for at least `wanted` to be there afterwards.
    pub fn needs(&self, mut wanted: &[u32]) -> Option<Word> {
        let [kept, sent] = self.left();
        for message in kept {
            wanted = wanted.strip_prefix(&[*message]).unwrap_or(wanted);
        }
        for message in sent.iter().rev() {
            wanted = wanted.strip_suffix(&[*message]).unwrap_or(wanted);
        }
        (wanted.is_empty() || !self.is_whole).then(|| [&self.seen, wanted].concat())
    }
}

/// Each head that agrees with what a case has seen of a queue's first `depth` positions, and
/// whether the queue ends after it.
fn heads(queue: &Queue, seen: &[(usize, i64)], depth: usize) -> Vec<(Word, bool)> {
    let agrees = |position: usize, values: &[i64], is_there: bool| {
        let flag = queue.window[position];
        let slots = (flag..).zip([i64::from(is_there)].into_iter().chain(values.iter().copied()));
        slots.into_iter().all(|(slot, value)| seen.iter().all(|it| it.0 != slot || it.1 == value))
    };
    let vacant = queue.vacant();
    let (mut open, mut ended) = (vec![Word::new()], Vec::new());
    for position in 0..depth {
        if (position..depth).all(|later| agrees(later, &vacant, false)) {
            ended.extend(open.iter().map(|word| (word.clone(), true)));
        }
        let messages = (0..).zip(queue.messages.iter()).filter(|it| agrees(position, it.1, true));
        open = messages
            .flat_map(|(message, _)| open.iter().map(move |word| [&word[..], &[message]].concat()))
            .collect();
    }
    ended.into_iter().chain(open.into_iter().map(|word| (word, false))).collect()
}

/// The ways for a case to happen. There are several if it has not read all of a message.
pub fn uses(case: &mut Cases, traffic: &BTreeMap<usize, Traffic>) -> Result<Vec<Uses>, Exit> {
    let (queues, mut moved) = (&case.model.queues, BTreeMap::new());
    for (&queue, Traffic { taken, sent }) in traffic {
        let mut word = Word::new();
        for (happens, scalars) in sent {
            if case.holds(*happens)? {
                let message =
                    scalars.iter().map(|&it| case.number(it)).collect::<Result<Vec<_>, _>>()?;
                word.push(queues[queue].messages.partition_point(|other| *other < message) as u32);
            }
        }
        moved.insert(queue, (case.number(*taken)? as usize, word));
    }
    let mut ways = vec![Uses::new()];
    for (index, queue) in queues.iter().enumerate() {
        let (taken, sent) = moved.remove(&index).unwrap_or_default();
        let is_read = |&flag: &usize| {
            case.seen.iter().any(|it| (flag..=flag + queue.message.slots()).contains(&it.0))
        };
        let depth = queue.window.iter().rposition(is_read).map_or(0, |last| last + 1).max(taken);
        if depth > 0 || !sent.is_empty() {
            let heads = heads(queue, &case.seen, depth)
                .into_iter()
                .filter(|it| it.0.len() + sent.len() >= taken);
            let own = heads.map(|(seen, is_whole)| Use {
                queue: index,
                seen,
                is_whole,
                taken,
                sent: sent.clone(),
            });
            ways = own
                .flat_map(|own| {
                    ways.iter().map(move |way| [&way[..], std::slice::from_ref(&own)].concat())
                })
                .collect();
        }
    }
    Ok(ways)
}

pub fn rules(controls: &mut Controls, control: u32) -> Result<Vec<Rule<Uses>>, Halt> {
    let cases = controls.steps(control, |case, action| uses(case, &action.traffic))?;
    let each = |Rule { from, to, action, effect }: Rule<Vec<Uses>>| {
        effect.into_iter().map(move |effect| Rule { from, to, action, effect })
    };
    Ok(cases.into_iter().flat_map(each).collect())
}
