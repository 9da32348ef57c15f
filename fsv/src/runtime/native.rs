//! Objects that are used outside a model.

use super::engine::memory::{Identity, statics};
use super::integer::Integer;
use super::{Op, Site, Table, beacon};
use std::sync::{LazyLock, Mutex};

/// Comes before each use of an object outside a model.
///
/// # Safety
/// `data` is the `size` bytes that go with `identity`.
#[inline]
pub unsafe fn admit(identity: &Identity, data: *const u8, size: usize, op: Op, site: Site) {
    if identity.get() != Identity::USED_OUTSIDE {
        // SAFETY: by the caller's promise.
        unsafe { first_use(identity, data, size, op, site) };
    }
}

/// Turns the thread away if the object is a running model's. A static's declared value is kept, so
/// that models still start from it.
#[cold]
unsafe fn first_use(identity: &Identity, data: *const u8, size: usize, op: Op, site: Site) {
    if statics::is_static(identity.address()) {
        // SAFETY: `admit` was promised as much.
        unsafe { statics::declared(identity.address(), data, size) };
    } else if beacon::is_own(identity) {
        return;
    } else if beacon::report_intrusion(identity, op, site) {
        beacon::stop_intruder();
    }
    identity.set(Identity::USED_OUTSIDE);
}

/// Laid out as a word, whose value is then the address of the integer that it stands for.
#[repr(C)]
pub struct Alias {
    identity: Identity,
    pub integer: Integer,
}

/// The alias of an integer. It is never freed, since nothing says when its borrow ends.
pub fn alias(integer: Integer) -> &'static Alias {
    static ALIASES: LazyLock<Mutex<Table<Integer, &'static Alias>>> = LazyLock::new(Mutex::default);
    let make =
        || &*Box::leak(Box::new(Alias { identity: Identity::new(Identity::ALIAS), integer }));
    ALIASES.lock().unwrap().entry(integer).or_insert_with(make)
}
