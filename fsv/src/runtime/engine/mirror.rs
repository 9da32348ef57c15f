//! Words whose value is also an integer in memory, for `as_ptr` and `from_ptr`.

use super::objects::Use;
use super::{Act, Execution};
use crate::graph::NONE;
use crate::graph::operation::Site;
use crate::runtime::memory::{Identity, Subject};
use crate::runtime::native::Integer;
use crate::runtime::{Op, Operation, Role};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const RAW: Op = &Operation::new("atomic", "as_ptr", Role::Primitive);

/// Laid out as a word.
#[repr(C)]
struct Stand {
    identity: Identity,
    value: AtomicU64,
}

pub struct Mirror {
    pub object: u32,
    /// Where the word was when it was exposed.
    word: usize,
    integer: Integer,
    /// What fsv last left in the integer.
    value: u64,
    /// The word of a bare integer, or the integer of a static word.
    _storage: Option<Box<Stand>>,
}

impl Execution {
    fn add_mirror(
        &mut self,
        object: u32,
        word: usize,
        integer: Integer,
        storage: Option<Box<Stand>>,
    ) {
        self.mirrors.retain(|mirror| mirror.object != object);
        self.mirrors.push(Mirror { object, word, integer, value: 0, _storage: storage });
        (self.unusual, self.objects[object].cleared) = (true, 0);
        self.write_through(object);
    }

    pub fn expose(&mut self, subject: Subject<'_>, size: usize, site: Site) -> Option<Integer> {
        let object = self.access_word(subject, Use(Act::Attempt, RAW, site))?;
        if let Some(mirror) = self.mirrors.iter().find(|mirror| mirror.object == object) {
            return Some(mirror.integer);
        }
        let stand = || {
            Box::new(Stand { identity: Identity::new(Identity::UNUSED), value: AtomicU64::new(0) })
        };
        let storage = self.objects[object].is_static.then(stand);
        let value = storage.as_ref().map_or(subject.value, |stand| &stand.value);
        // SAFETY: the mirror is used only while the word is used at this address.
        let integer = unsafe { Integer::new(Integer::low_bytes(value, size), size) };
        self.add_mirror(object, subject.identity.address(), integer, storage);
        Some(integer)
    }

    /// The address of the word that stands for `integer`.
    pub fn word_for(&mut self, integer: Integer) -> Option<usize> {
        let alive = |mirror: &&Mirror| self.objects[mirror.object].address == mirror.word;
        if let Some(mirror) =
            self.mirrors.iter().filter(alive).find(|mirror| mirror.integer == integer)
        {
            return Some(mirror.word);
        }
        let value = integer.load(Relaxed);
        let stand = Box::new(Stand {
            identity: Identity::new(Identity::UNUSED),
            value: AtomicU64::new(value),
        });
        let word = stand.identity.address();
        let object = self.add_object(word, None);
        stand.identity.set(self.first_id + u64::from(object));
        self.objects[object].initial = value;
        self.add_mirror(object, word, integer, Some(stand));
        Some(word)
    }

    pub(super) fn write_through(&mut self, object: u32) {
        if let Some(index) = self.mirrors.iter().position(|mirror| mirror.object == object) {
            let value = self.value_so_far(object);
            self.mirrors[index].value = value;
            self.mirrors[index].integer.set(value, Relaxed);
        }
    }

    /// Takes a change to the integer as a plain write by the current thread.
    pub(super) fn read_through(
        &mut self,
        object: u32,
        subject: Subject<'_>,
        Use(_, _, site): Use,
    ) -> Option<()> {
        self.mirrors
            .retain(|mirror| mirror.object != object || mirror.word == subject.identity.address());
        let Some(mirror) = self.mirrors.iter_mut().find(|mirror| mirror.object == object) else {
            return Some(());
        };
        let value = mirror.integer.load(Relaxed);
        if std::mem::replace(&mut mirror.value, value) != value {
            self.check_all_accesses(self.point(Use(Act::Write, RAW, site), object))?;
            (self.objects[object].location, self.objects[object].initial) = (NONE, value);
        }
        Some(())
    }
}
