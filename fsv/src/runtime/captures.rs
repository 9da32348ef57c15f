//! The memory that a model's closure has captured: part of its caller's stack, and older blocks.

use super::extents::Pins;
use super::os::{image, machine};
use std::ops::Range;

#[derive(Debug)]
pub struct Captures {
    ranges: Vec<Range<usize>>,
    _pins: Pins,
}

impl Captures {
    /// Follows every word that may be a pointer. This is called on the OS thread that asked for the
    /// check, whose frames begin at `caller` and outlive the result.
    pub fn of(model: &(dyn Fn() + Sync), caller: usize) -> Self {
        let (pins, stack) = (Pins::new(), caller..image::stack_top().max(caller));
        let start = std::ptr::from_ref(model).expose_provenance();
        let closure = start..start + size_of_val(model);
        // A local has no known size, so all of the stack above the lowest one counts.
        let (mut ranges, mut lowest) = (vec![closure.clone()], stack.end);
        let (mut pending, mut reached) = (vec![closure], super::Table::default());
        pending.extend(super::host().into_iter().flat_map(|host| host.statics()).cloned());
        while let Some(bytes) = pending.pop() {
            // SAFETY: they are the closure, its caller's stack, statics, or a pinned block.
            for (_, word) in unsafe { machine::words(bytes) } {
                let found = if (stack.start..lowest).contains(&word) {
                    Some(word..std::mem::replace(&mut lowest, word))
                } else {
                    let block = pins.block_around(word);
                    let block = block.filter(|it| reached.insert(it.start, ()).is_none());
                    block.inspect(|block| ranges.push(block.clone()))
                };
                pending.extend(found);
            }
        }
        ranges.push(lowest..stack.end);
        ranges.retain(|range| !range.is_empty());
        Self { ranges, _pins: pins }
    }

    /// They can be read for as long as this lives.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.ranges.iter().cloned()
    }
}
