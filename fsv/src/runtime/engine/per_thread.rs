//! State that most threads never use, and that therefore costs them nothing.

use crate::graph::ThreadId;

#[derive(Clone)]
pub struct PerThread<T>(Vec<T>);

impl<T> Default for PerThread<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Default> PerThread<T> {
    #[inline]
    pub fn get(&self, thread: ThreadId) -> Option<&T> {
        self.0.get(thread.index())
    }

    #[inline]
    pub fn get_mut(&mut self, thread: ThreadId) -> Option<&mut T> {
        self.0.get_mut(thread.index())
    }

    #[inline]
    pub fn entry(&mut self, thread: ThreadId) -> &mut T {
        if self.0.len() <= thread.index() {
            self.0.resize_with(thread.index() + 1, T::default);
        }
        &mut self.0[thread.index()]
    }

    pub fn iter(&self) -> impl Iterator<Item = (ThreadId, &T)> {
        ThreadId::first(self.0.len()).zip(&self.0)
    }

    #[inline]
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }
}
