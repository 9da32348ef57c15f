//! A thread's park token. std and crossbeam park a thread while it waits for a channel or a scope, so such
//! a wait may use up a token that was meant for the program's own `park`.

use super::Op;
use super::flag::Flag;
use crate::runtime::{self, Operation, Role, Site, ThreadWords, Word};

pub static TOKEN: Flag = Flag::new("Thread", "unpark", "park");
const LOSE: Op = &Operation::new("Thread", "park", Role::Internal);

/// The reduction by which waits leave the token alone, as long as no thread parks after one.
const UNTOUCHED: &str = "park token";
/// Its address is the key under which a thread notes that it has waited.
static HAS_WAITED: u8 = 0;

fn key() -> usize {
    (&raw const HAS_WAITED).addr()
}

/// The token of a model's thread that is about to park.
pub fn own_token() -> &'static Word {
    if !runtime::thread_value(key()).is_null() {
        runtime::need_precise(UNTOUCHED);
    }
    &ThreadWords::of(runtime::current()).park
}

/// What the thread knew when it began to wait.
pub struct Wait(Option<[u64; 2]>);

impl Wait {
    #[inline]
    pub fn begin() -> Self {
        Self(runtime::knowledge())
    }

    /// It has not if what it waited for was there already. That holds even if it knew so only by `Relaxed`
    /// reads: a waker sees all that the waiter did before, so those would have read from their own future.
    fn may_have_blocked(&self) -> bool {
        let knowledge = self.0.zip(runtime::knowledge());
        knowledge.is_some_and(|(before, after)| before[0] != after[0] && before[1] != after[1])
    }

    pub fn end(self, timed_out: bool, site: Site) {
        if self.0.is_none() || !(timed_out || self.may_have_blocked()) {
            return;
        }
        if !runtime::is_precise(UNTOUCHED) {
            runtime::set_thread_value(key(), std::ptr::dangling_mut());
        } else if runtime::choose(LOSE, 2, site) == 1 {
            TOKEN.try_take(&ThreadWords::of(runtime::current()).park, site);
        }
    }
}
