//! Which blocks of a run have leaked, and which must outlive it.

use crate::runtime::engine::memory::Block;
use crate::runtime::engine::{Execution, Step, present};
use crate::runtime::os::{arena, machine};
use crate::runtime::{Failure, Restart, Site, Table, ThreadWords};
use std::ops::Range;

#[derive(Default)]
pub struct Leaks {
    /// The sizes of the blocks that every execution of an ordinary test has leaked so far, in order.
    usual: Option<Vec<usize>>,
    /// Words that keep what they point to beyond this run.
    kept: Vec<usize>,
    /// The blocks of earlier runs that std or fsv still point to.
    survivors: Vec<Range<usize>>,
}

/// The words of mapped memory that may point into a run's heap.
///
/// # Safety
/// The bytes stay mapped while the iterator is used.
unsafe fn pointers(bytes: Range<usize>) -> impl Iterator<Item = usize> {
    // SAFETY: by the caller's promise.
    unsafe { machine::words(bytes) }.map(|(_, word)| word).filter(|word| arena::ALL.contains(word))
}

fn reachable(run: &Execution, roots: Vec<usize>) -> Table<usize, ()> {
    let mut reached = Table::default();
    run.memory.visit_words_from(present!(run), roots, |word| _ = reached.insert(word, ()));
    reached
}

/// Takes one of each of `sizes` out of `blocks`, and returns the sizes for which there was one.
fn take_alike(blocks: &mut Vec<&Block>, sizes: &[usize]) -> Vec<usize> {
    let (mut left, mut alike) = (Table::<usize, usize>::default(), Vec::new());
    sizes.iter().for_each(|&size| *left.entry(size).or_default() += 1);
    blocks.retain(|block| match left.get_mut(&block.size).filter(|count| **count > 0) {
        Some(count) => {
            *count -= 1;
            alike.push(block.size);
            false
        }
        None => true,
    });
    alike
}

impl Leaks {
    pub fn begin_check(&mut self) {
        self.usual = None;
    }

    /// # Safety
    /// The bytes are mapped.
    pub unsafe fn keep(&mut self, bytes: Range<usize>) {
        // SAFETY: by the caller's promise.
        self.kept.extend(unsafe { pointers(bytes) });
    }

    /// The pointers in all statics and thread-locals, and in what they have kept from earlier runs.
    fn lasting_pointers(&self, thread_locals: Range<usize>) -> impl Iterator<Item = usize> {
        let ranges = ThreadWords::other_statics()
            .into_iter()
            .chain([thread_locals])
            .chain(self.survivors.iter().cloned());
        // SAFETY: these and the arena stay mapped.
        ranges.flat_map(|bytes| unsafe { pointers(bytes) })
    }

    pub fn check(
        &mut self,
        run: &mut Execution,
        thread_locals: Range<usize>,
        captured: impl Iterator<Item = usize>,
    ) -> Step {
        let mut leaked: Vec<_> = run.memory.heap().live_blocks().collect();
        if !leaked.is_empty() {
            let mut reached = Table::default();
            run.memory.visit_lasting_words(present!(run), |word| _ = reached.insert(word, ()));
            leaked.retain(|block| !reached.contains_key(&block.start));
        }
        if !leaked.is_empty() {
            let roots = self
                .lasting_pointers(thread_locals)
                .chain(captured)
                .chain(self.kept.iter().copied());
            let reached = reachable(run, roots.collect());
            leaked.retain(|block| !reached.contains_key(&block.start));
        }
        // A replay has no other execution to go by.
        if run.options.ordinary && !run.options.echo {
            let usual = self.usual.get_or_insert_with(|| leaked.iter().map(|it| it.size).collect());
            let alike = take_alike(&mut leaked, usual);
            if leaked.is_empty() && alike.len() < usual.len() {
                *usual = alike;
                return Err(Restart::Again.into());
            }
            run.remarks.leaked = usual.len();
        }
        if leaked.is_empty() {
            return Ok(());
        }
        let site = |block: &Block| {
            run.output.calls(block.born).into_iter().min_by_key(|it| !it.is_in_workspace())
        };
        let leaked =
            leaked.into_iter().map(|block| ("allocation", site(block).unwrap_or(Site::caller())));
        Err(Failure::Leak(leaked.collect()).into())
    }

    /// Comes once the user's statics have been restored, so that only std's and fsv's keep anything.
    pub fn end_run(&mut self, run: &Execution, thread_locals: Range<usize>) {
        let heap = run.memory.heap();
        if heap.live_blocks().next().is_none() {
            return self.kept.clear();
        }
        let is_live = |&word: &usize| heap.around(word).is_some_and(|block| block.freed.is_none());
        let lasting =
            reachable(run, self.lasting_pointers(thread_locals).filter(is_live).collect());
        let kept = reachable(run, std::mem::take(&mut self.kept));
        for block in heap.live_blocks() {
            let is_lasting = lasting.contains_key(&block.start);
            self.survivors.extend(is_lasting.then(|| block.bytes()));
            if is_lasting || kept.contains_key(&block.start) {
                heap.keep(block);
            }
        }
    }
}
