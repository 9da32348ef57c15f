//! A modelled location: every atomic, and the state of every primitive, is made of these.

use super::context::{self, in_model};
use super::data::Tracked;
use super::engine::memory::{Access, Identity, Subject};
use super::engine::{Act, Touch, present};
use super::integer::Integer;
use super::native::{self, Alias};
use super::{Effect, Op, Operation, Role, Site, Style};
use crate::graph::{Flags, Kind, Request};
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

const WAIT: Op = &Operation::new("lock", "wait", Role::Internal);
const AS_PTR: Op = &Operation::new("atomic", "as_ptr", Role::Primitive);

/// A pointer cannot become an integer in a constant, so it is laid over one.
#[repr(C, align(8))]
union Bits {
    integer: u64,
    pointers: [*mut (); 8 / size_of::<usize>()],
}

/// 64 bits, with narrower values zero-extended. All zero bytes make a valid word. In a model the
/// field keeps the initial value, and the graph has the rest.
#[repr(C)]
pub struct Word {
    tracked: Tracked,
    bits: UnsafeCell<Bits>,
}

// SAFETY: shared access to the bits is atomic.
unsafe impl Sync for Word {}
// SAFETY: the pointers are only data.
unsafe impl Send for Word {}
impl std::panic::RefUnwindSafe for Word {}

impl Word {
    #[inline]
    pub const fn new(value: u64) -> Self {
        Self { tracked: Tracked::new(), bits: UnsafeCell::new(Bits { integer: value }) }
    }

    #[inline]
    pub const fn from_pointer(value: *mut ()) -> Self {
        let mut pointers = [std::ptr::null_mut(); _];
        pointers[if cfg!(target_endian = "big") { 8 / size_of::<usize>() - 1 } else { 0 }] = value;
        Self { tracked: Tracked::new(), bits: UnsafeCell::new(Bits { pointers }) }
    }

    #[inline]
    fn subject(&self) -> Subject<'_> {
        // SAFETY: the bits are aligned and initialised, and shared access to them is atomic.
        let value = unsafe { AtomicU64::from_ptr(self.bits.get().cast()) };
        Subject { identity: &self.tracked.0, value }
    }

    fn native(&self, size: usize, op: Op, site: Site) -> Integer {
        let Subject { identity, value } = self.subject();
        // SAFETY: an alias is marked as one, and the bits go with the identity.
        unsafe {
            match identity.get() {
                Identity::ALIAS => {
                    return (*std::ptr::with_exposed_provenance::<Alias>(identity.address()))
                        .integer;
                }
                _ => native::admit(identity, value.as_ptr().cast(), 8, op, site),
            }
            Integer::new(Integer::low_bytes(value, size), size)
        }
    }

    #[inline(always)]
    fn perform(
        &self,
        kind: Kind,
        op: Op,
        operands: [u64; 2],
        orders: [Ordering; 2],
        site: Site,
    ) -> Result<u64, u64> {
        if self.tracked.0.get() == Identity::UNUSED && self.is_set_up_in_place(op) {
            let value = self.subject().value;
            let old = value.load(Ordering::Relaxed);
            let effect = match kind {
                Kind::Update => (op.apply)(old, operands[0], operands[1]),
                Kind::Store => Effect::Write(operands[0]),
                _ => Effect::Read,
            };
            let Effect::Write(new) = effect else { return Err(old) };
            value.store(new, Ordering::Relaxed);
            return Ok(old);
        }
        context::perform(
            Some(self.subject()),
            Request { operands, orders, ..Request::new(kind, op, site) },
        )
    }

    #[inline(always)]
    fn is_set_up_in_place(&self, op: Op) -> bool {
        (op.role, op.style) == (Role::Atomic, Style::Plain)
            && super::host().is_none()
            && context::glance(|run| {
                run.scheduler.is_setting_up() && run.memory.skips_event(self.tracked.0.address())
            })
    }

    #[inline(never)]
    pub fn load(&self, op: Op, order: Ordering, site: Site) -> u64 {
        if !in_model() {
            return self.native(8, op, site).load(order);
        }
        let (Ok(value) | Err(value)) = self.perform(Kind::Load, op, [0; 2], [order; 2], site);
        value
    }

    #[inline(never)]
    pub fn store(&self, op: Op, value: u64, order: Ordering, site: Site) {
        if !in_model() {
            return self.native(8, op, site).store(op, value, order);
        }
        let _ = self.perform(Kind::Store, op, [value, 0], [order; 2], site);
    }

    /// Applies `op`, waiting while it says to. Gives the old value: `Ok` if it wrote, with the
    /// first ordering, and `Err` if it only read, with the second. Like any load, the latter may be
    /// stale.
    #[inline(never)]
    pub fn update(
        &self,
        op: Op,
        operands: [u64; 2],
        orders: [Ordering; 2],
        site: Site,
    ) -> Result<u64, u64> {
        if !in_model() {
            return self.native(8, op, site).update(op, operands, orders);
        }
        self.perform(Kind::Update, op, operands, orders, site)
    }

    /// In a model, an update that has its place among SeqCst operations, and orders nothing else.
    pub(super) fn update_unsynchronized(&self, op: Op, operand: u64, site: Site) -> u64 {
        self.unsynchronized(Request {
            operands: [operand, 0],
            ..Request::new(Kind::Update, op, site)
        })
    }

    /// As `update_unsynchronized`.
    pub fn load_unsynchronized(&self, op: Op, site: Site) -> u64 {
        self.unsynchronized(Request::new(Kind::Load, op, site))
    }

    fn unsynchronized(&self, request: Request) -> u64 {
        let request =
            Request { orders: [Ordering::SeqCst; 2], flags: Flags::UNSYNCHRONIZED, ..request };
        let (Ok(old) | Err(old)) = context::perform(Some(self.subject()), request);
        old
    }

    /// Blocks until the value is `ready` or the time is up. In a model the time is always up.
    pub fn wait_natively(&self, ready: &dyn Fn(u64) -> bool, timeout: Duration) {
        if !in_model() {
            self.native(8, WAIT, Site::caller()).wait(ready, timeout);
        }
    }

    fn access(&self, how: Access) -> Option<u64> {
        context::checked(|run| {
            run.loops.note(&run.scheduler, how.2.id(), how.0 == Act::Write);
            let address = self.tracked.0.address();
            run.loops.touch(&run.scheduler, Touch::new(address, how.0 == Act::Write));
            run.memory.access_word(present!(run), &mut run.output, self.subject(), how)
        })
    }

    /// The latest value in a model, with no event and no check. Only what runs once every thread
    /// has ended can rely on it.
    pub fn last_value(&self) -> u64 {
        self.access(Access(Act::Attempt, WAIT, Site::caller())).expect("this is in a model")
    }

    /// A non-atomic write access to the latest value.
    pub fn exclusive(&mut self, op: Op, site: Site) -> &mut u64 {
        if self.access(Access(Act::Write, op, site)).is_none() {
            self.native(8, op, site);
        }
        // SAFETY: both fields of the union are eight initialised bytes.
        unsafe { &mut self.bits.get_mut().integer }
    }

    /// A non-atomic read of the latest value.
    pub fn unsync_load(&self, op: Op, site: Site) -> u64 {
        self.access(Access(Act::Read, op, site))
            .unwrap_or_else(|| self.native(8, op, site).load(Ordering::Relaxed))
    }

    /// The value as an integer of `size` bytes, which from now on follows the word.
    pub fn as_ptr(&self, size: usize, site: Site) -> *mut u8 {
        context::checked(|run| run.memory.expose(present!(run), self.subject(), size, site))
            .unwrap_or_else(|| self.native(size, AS_PTR, site))
            .pointer()
    }

    /// # Safety
    /// For `'a`, `target` is valid as an atomic of `size` bytes.
    pub unsafe fn from_ptr<'a>(target: *mut u8, size: usize) -> &'a Word {
        // SAFETY: by the caller's promise.
        let integer = unsafe { Integer::new(target, size) };
        let address = context::try_with(|run| run.memory.word_for(present!(run), integer))
            .unwrap_or_else(|| std::ptr::from_ref(native::alias(integer)).expose_provenance());
        // SAFETY: either is laid out as a word, and lasts as long as the run or the process.
        unsafe { &*std::ptr::with_exposed_provenance(address) }
    }
}

pub fn fence(op: Op, order: Ordering, site: Site) {
    if !in_model() {
        return std::sync::atomic::fence(order);
    }
    let _ = context::perform(
        None,
        Request { orders: [order; 2], ..Request::new(Kind::Fence, op, site) },
    );
}
