//! What an unsound access comes to: a failure with its places, or a restart if a reduction was at fault.

use super::code::{Code, Place, Statics};
use super::shadow::{Access, Kind, Trouble};
use crate::runtime::engine::memory::statics::is_among;
use crate::runtime::engine::{BacktraceId, Ended, Execution, key_of};
use crate::runtime::os::arena;
use crate::runtime::{Act, Failure, ObjectId, Operation, Point, Restart, Role, When};
use std::cell::RefCell;
use std::ops::Range;

/// Among the keys of reductions that are off, this says that some volatile read races.
pub const TEARING: &str = "volatile";
/// This says that some volatile read polls, so that all of them are atomic.
pub const POLLING: &str = "polling";
/// The address of code of an access that fsv makes for the user.
pub const IN_FSV: usize = 1;

/// An access that the running thread makes.
#[derive(Clone)]
pub struct Touch {
    pub bytes: Range<usize>,
    pub kind: Kind,
    pub address_of_code: usize,
    pub when: When,
}

pub struct Blame {
    pub code: &'static RefCell<Code>,
    pub statics: &'static Statics,
}

impl Blame {
    #[inline]
    pub fn place(&self, address_of_code: usize) -> &'static Place {
        self.code.borrow_mut().place(address_of_code)
    }

    #[cold]
    pub fn failure(&self, run: &Execution, touch: &Touch, trouble: Trouble) -> Ended {
        let backtrace = if run.options.record { run.output.latest() } else { BacktraceId::NONE };
        let here = match touch.address_of_code {
            IN_FSV => users_return(run, self.code, backtrace),
            address_of_code => address_of_code,
        };
        let now = self.point(touch.bytes.start, touch.kind, touch.when, here, backtrace);
        let old = match trouble {
            Trouble::Freed(address) => return run.memory.use_of_dead_memory(now, address).into(),
            Trouble::Race(old) => old,
        };
        let (address_of_code, backtrace) = origin(run, self.code, &old);
        let sides = [(old.kind, address_of_code), (touch.kind, touch.address_of_code)];
        if let Some(key) = self.missing_key(run, touch, sides) {
            return Restart::Precise(key).into();
        }
        let earlier =
            self.point(touch.bytes.start, old.kind, old.when(), address_of_code, backtrace);
        Failure::Race([earlier, now]).into()
    }

    /// The reduction to turn off, if these two accesses conflict only because it is on.
    fn missing_key(
        &self,
        run: &Execution,
        touch: &Touch,
        sides: [(Kind, usize); 2],
    ) -> Option<u16> {
        if sides.iter().all(|side| matches!(side.0, Kind::Tally | Kind::Peek)) {
            return tally_key(run, touch.bytes.start);
        }
        let is_plain_write = |side: (Kind, usize)| matches!(side.0, Kind::Write | Kind::TornWrite);
        let [read, other] = if matches!(sides[0].0, Kind::Read | Kind::TornRead) {
            sides
        } else {
            [sides[1], sides[0]]
        };
        if !matches!(read.0, Kind::Read | Kind::TornRead)
            || other.1 == 0
            || !self.place(read.1).is_volatile
        {
            return None;
        }
        let places = [read].into_iter().chain(Some(other).filter(|&it| is_plain_write(it)));
        let keys = places.map(|side| tearing_key(self.place(side.1)));
        [key_of(TEARING)]
            .into_iter()
            .chain(keys)
            .find(|key| !run.options.knowledge.precise.contains(key))
    }

    fn point(
        &self,
        address: usize,
        kind: Kind,
        when: When,
        address_of_code: usize,
        backtrace: BacktraceId,
    ) -> Point {
        let noun = match arena::slot_of(address) {
            Some(slot) if address >= arena::stack(slot).start => "stack memory",
            Some(_) => "heap memory",
            None if is_among(&self.statics.users, address) => {
                let names = &self.statics.names;
                let (_, name) = &names[names.partition_point(|it| it.0 <= address) - 1];
                name.rsplit("::").next().unwrap_or(name)
            }
            None => "foreign memory",
        };
        // Only a run that fails comes here, and few do.
        let operation = Box::leak(Box::new(Operation::new(noun, "", Role::Primitive)));
        if address_of_code == 0 {
            return Point { operation, ..Point::drop(when, ObjectId::NONE, backtrace) };
        }
        let act = match kind {
            Kind::Read | Kind::TornRead | Kind::Peek => Act::Read,
            Kind::Load | Kind::Store => Act::Event,
            _ => Act::Write,
        };
        let site = Some(self.place(address_of_code).site);
        Point { backtrace, ..Point::new(when, act, operation, site, ObjectId::NONE) }
    }
}

/// The key with which the accesses at a place are made relaxed atomics.
pub fn tearing_key(place: &Place) -> u16 {
    key_of(&place.site.to_string())
}

/// If an `Arc` could begin at this address, the key of the reduction for those of its size.
pub fn tally_key(run: &Execution, address: usize) -> Option<u16> {
    let block = run.memory.heap().around(address).filter(|block| block.start == address)?;
    Some(key_of("Arc").wrapping_add(block.size as u16))
}

/// The return address of an access, and its backtrace if that was kept.
fn origin(run: &Execution, code: &RefCell<Code>, access: &Access) -> (usize, BacktraceId) {
    if !run.options.record {
        return (access.origin as usize, BacktraceId::NONE);
    }
    let backtrace = BacktraceId::new(access.origin as usize);
    (users_return(run, code, backtrace), backtrace)
}

fn users_return(run: &Execution, code: &RefCell<Code>, backtrace: BacktraceId) -> usize {
    let mut returns = run.output.returns(backtrace).iter().copied();
    returns.find(|&it| !code.borrow_mut().place(it).is_in_fsv).unwrap_or(IN_FSV)
}
