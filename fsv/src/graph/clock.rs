//! Vector clocks, all in one pool, in lanes of four threads so that joins vectorise.

use super::{Clock, ThreadId};

type Lane = [i32; 4];

pub struct Clocks {
    lanes: Vec<Lane>,
    /// Lanes in each clock.
    width: usize,
    count: usize,
}

impl Default for Clocks {
    fn default() -> Self {
        Self { lanes: vec![[0; 4]; 2], width: 1, count: 2 }
    }
}

impl Clone for Clocks {
    fn clone(&self) -> Self {
        Self { lanes: self.lanes[..self.count * self.width].to_vec(), ..*self }
    }
}

impl Clocks {
    /// The clock that will be allocated next.
    #[inline]
    pub fn count(&self) -> Clock {
        Clock::new(self.count)
    }

    pub fn bytes(&self) -> usize {
        self.count * self.width * size_of::<Lane>()
    }

    #[inline]
    pub fn truncate(&mut self, count: Clock) {
        self.count = count.index();
    }

    #[inline]
    pub fn row(&self, clock: Clock) -> &[i32] {
        self.lanes[clock.index() * self.width..][..self.width].as_flattened()
    }

    #[inline]
    pub fn get(&self, clock: Clock, thread: ThreadId) -> u32 {
        self.lanes.as_flattened()[clock.index() * self.width * 4 + thread.index()] as u32
    }

    #[inline]
    pub fn set(&mut self, clock: Clock, thread: ThreadId, time: u32) {
        self.lanes.as_flattened_mut()[clock.index() * self.width * 4 + thread.index()] =
            time as i32;
    }

    /// Makes room for two clocks in a row, with any contents.
    #[inline]
    pub fn allocate_pair(&mut self) -> Clock {
        self.count += 2;
        let needed = self.count * self.width;
        if needed > self.lanes.len() {
            self.lanes.resize(needed + 64, [0; 4]);
        }
        Clock::new(self.count - 2)
    }

    #[inline]
    pub fn copy_pair(&mut self, to: Clock, from: Clock) {
        // Constant lengths for the common widths spare a call to memmove.
        let (to, from) = (to.index(), from.index());
        match self.width {
            1 => self.lanes.copy_within(from..from + 2, to),
            2 => self.lanes.copy_within(from * 2..from * 2 + 4, to * 2),
            width => self.lanes.copy_within(from * width..(from + 2) * width, to * width),
        }
    }

    #[inline]
    pub fn join(&mut self, into: Clock, other: Clock) {
        let (into, other) = (into.index() * self.width, other.index() * self.width);
        for lane in 0..self.width {
            let theirs = self.lanes[other + lane];
            let ours = &mut self.lanes[into + lane];
            *ours = std::array::from_fn(|i| ours[i].max(theirs[i]));
        }
    }

    /// Makes every clock wide enough for `thread`.
    pub fn admit(&mut self, thread: ThreadId) {
        let thread = thread.index();
        if thread < self.width * 4 {
            return;
        }
        let width = (thread / 4 + 1).next_power_of_two();
        let mut lanes = vec![[0; 4]; self.count * width];
        for (wide, narrow) in lanes.chunks_mut(width).zip(self.lanes.chunks(self.width)) {
            wide[..narrow.len()].copy_from_slice(narrow);
        }
        (self.lanes, self.width) = (lanes, width);
    }
}
