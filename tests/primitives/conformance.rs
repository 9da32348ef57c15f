//! The sequential contracts of std's types, and their traits.

use crate::{everywhere, give_up, panics};
use fsv::cell::Cell;
use fsv::sync::*;
use std::any::Any;
use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};

#[test]
fn auto_traits_are_those_of_std() {
    fn has_all<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + Debug>() {}
    fn moves<T: Send + UnwindSafe + RefUnwindSafe>() {}
    has_all::<(
        Arc<u8>,
        Weak<u8>,
        Mutex<u8>,
        RwLock<u8>,
        Condvar,
        Barrier,
        Once,
        OnceLock<u8>,
        LazyLock<u8>,
    )>();
    has_all::<(
        atomic::AtomicPtr<u8>,
        atomic::AtomicBool,
        mpsc::Sender<u8>,
        mpsc::SyncSender<u8>,
    )>();
    has_all::<(
        fsv::thread::Thread,
        fsv::thread::ThreadId,
        fsv::time::Instant,
        Notify,
    )>();
    moves::<mpsc::Receiver<u8>>();
    assert_eq!(size_of::<Option<Arc<u8>>>(), size_of::<usize>());
}

#[test]
fn debug_output_is_that_of_std() {
    macro_rules! same {
        ($($type:ident::$new:ident($($value:expr)?)),*) => {$(
            assert_eq!(format!("{:?}", $type::$new($($value)?)), format!("{:?}", std::sync::$type::$new($($value)?)));
        )*};
    }
    everywhere(|| {
        same!(
            Mutex::new(1),
            RwLock::new(1),
            Arc::new(1),
            OnceLock::from(1),
            LazyLock::new(|| 1)
        );
        same!(Condvar::new(), Barrier::new(1), Once::new());
    });
}

#[test]
fn a_panic_poisons_a_mutex_until_it_is_cleared() {
    everywhere(|| {
        let mut mutex = Mutex::new(0);
        assert!(panics(|| {
            let _guard = mutex.lock();
            give_up()
        }));
        assert!(mutex.is_poisoned() && mutex.get_mut().is_err());
        assert!(matches!(mutex.try_lock(), Err(TryLockError::Poisoned(_))));
        let guard = mutex.lock().unwrap_err().into_inner();
        assert!(matches!(mutex.try_lock(), Err(TryLockError::WouldBlock)));
        mutex.clear_poison();
        drop(guard);
        assert_eq!(mutex.into_inner().unwrap(), 0);
    });
}

#[test]
fn only_a_writer_poisons_an_rwlock() {
    everywhere(|| {
        let lock = RwLock::new(0);
        assert!(panics(|| (lock.read(), give_up as fn() -> !).1()) && !lock.is_poisoned());
        assert!(panics(|| {
            let _guard = lock.write();
            give_up()
        }));
        assert!(lock.read().is_err() && lock.write().is_err() && lock.into_inner().is_err());
    });
}

#[test]
fn locks_hold_unsized_data() {
    everywhere(|| {
        let (mutex, rwlock): (&Mutex<[u8]>, &RwLock<dyn Debug>) =
            (&Mutex::new([1, 2]), &RwLock::new(3));
        mutex.lock().unwrap().reverse();
        assert_eq!(
            format!("{:?} {:?}", mutex.lock().unwrap(), rwlock.read().unwrap()),
            "[2, 1] 3"
        );
    });
}

#[test]
fn cells_initialise_once() {
    everywhere(|| {
        let mut cell = OnceLock::new();
        assert!(panics(|| cell.get_or_init(|| give_up())) && cell.get().is_none());
        assert_eq!(
            (cell.set(1), cell.set(2), *cell.wait()),
            (Ok(()), Err(2), 1)
        );
        assert_eq!(cell.clone(), cell);
        assert_eq!((cell.take(), cell.get_or_init(|| 3)), (Some(1), &3));

        let mut lazy = LazyLock::new(|| vec![1]);
        assert_eq!(LazyLock::get(&lazy), None);
        lazy.push(2);
        assert_eq!(*lazy, [1, 2]);
        let broken: LazyLock<u8> = LazyLock::new(|| give_up());
        assert!(panics(|| *broken) && panics(|| *broken));
    });
}

#[test]
fn arc_clones_on_write() {
    everywhere(|| {
        let mut first = Arc::new(String::from("a"));
        let second = first.clone();
        Arc::make_mut(&mut first).push('b');
        let weak = Arc::downgrade(&first);
        assert!(Arc::get_mut(&mut first).is_none());
        assert_eq!((Arc::weak_count(&first), weak.strong_count()), (1, 1));
        Arc::make_mut(&mut first).push('c');
        assert!(weak.upgrade().is_none() && weak.weak_count() == 0);
        assert_eq!([first, second].map(Arc::unwrap_or_clone), ["abc", "a"]);
    });
}

#[test]
fn arc_holds_unsized_values() {
    #[repr(align(64))]
    struct Aligned(String);
    everywhere(|| {
        let any = Arc::<dyn Any + Send + Sync>::from_std(std::sync::Arc::new(Aligned("a".into())));
        // SAFETY: the pointer comes from `into_raw`.
        let any = unsafe { Arc::from_raw(Arc::into_raw(any)) };
        assert!(Arc::as_ptr(&any).addr().is_multiple_of(64));
        assert_eq!(
            any.downcast::<u8>()
                .unwrap_err()
                .downcast::<Aligned>()
                .unwrap()
                .0,
            "a"
        );

        let mut slice: Arc<[u8]> = Arc::<str>::from("ab").into();
        let copy = slice.clone();
        Arc::make_mut(&mut slice).reverse();
        assert_eq!(
            (&*slice, *Arc::<[u8; 2]>::try_from(copy).unwrap()),
            (&b"ba"[..], *b"ab")
        );
        // SAFETY: zero is a `u32`.
        assert_eq!(
            *unsafe { Arc::<[u32]>::new_zeroed_slice(2).assume_init() },
            [0, 0]
        );
    });
}

#[test]
fn weak_handles() {
    struct Node(Weak<Node>);
    everywhere(|| {
        let node = Arc::new_cyclic(|me| {
            assert!(me.upgrade().is_none());
            Node(me.clone())
        });
        // SAFETY: the pointers come from `into_raw`.
        let [me, none] =
            [node.0.clone(), Weak::new()].map(|weak| unsafe { Weak::from_raw(weak.into_raw()) });
        assert!(Arc::ptr_eq(&me.upgrade().unwrap(), &node) && none.upgrade().is_none());
        assert!(panics(|| Arc::<u8>::new_cyclic(|_| give_up())));
    });
}

#[test]
fn value_cells() {
    everywhere(|| {
        let (mut a, b) = (Cell::new(1), Cell::from(2));
        a.swap(&b);
        a.swap(&a);
        b.update(|value| value + 10);
        *a.get_mut() += 1;
        assert!(a < b);
        assert_eq!((a.take(), a.into_inner(), b.replace(0)), (3, 0, 11));
    });
}
