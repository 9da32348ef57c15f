//! Every atomic method gives what std's does.

use crate::{assert_outcomes, everywhere, fails, panics};
use fsv::crossbeam::AtomicCell;
use fsv::model::Kind;
use fsv::sync::Arc;
use fsv::sync::atomic::{self, AtomicPtr, AtomicU8, AtomicU32, Ordering::*};

macro_rules! agree_with_std {
    ($atomic:ident, $values:expr, $($method:ident)*) => {
        everywhere(|| {
            for (a, b) in $values.into_iter().flat_map(|a| $values.map(|b| (a, b))) {
                let pair = || (atomic::$atomic::new(a), std::sync::atomic::$atomic::new(a));
                $(
                    let (ours, theirs) = pair();
                    assert_eq!(ours.$method(b, AcqRel), theirs.$method(b, AcqRel));
                    assert_eq!(ours.into_inner(), theirs.into_inner(), stringify!($method));
                )*
                let (mut ours, theirs) = pair();
                assert_eq!(ours.compare_exchange(b, a, SeqCst, Relaxed), theirs.compare_exchange(b, a, SeqCst, Relaxed));
                assert_eq!(format!("{ours:?}"), format!("{theirs:?}"));
                *ours.get_mut() = b;
                assert_eq!(ours.compare_and_swap(b, a, Release), b);
                assert_eq!(ours.load(Relaxed), a);
            }
        })
    };
}

macro_rules! integers {
    ($($value:ident $atomic:ident)*) => {$(
        #[test]
        fn $value() {
            agree_with_std!($atomic, [0, 5, !0, $value::MIN, $value::MAX],
                swap fetch_add fetch_sub fetch_and fetch_nand fetch_or fetch_xor fetch_max fetch_min);
        }
    )*};
}

integers!(u8 AtomicU8 i8 AtomicI8 u16 AtomicU16 i16 AtomicI16 u32 AtomicU32 i32 AtomicI32);
integers!(u64 AtomicU64 i64 AtomicI64 usize AtomicUsize isize AtomicIsize);

#[test]
fn bool() {
    agree_with_std!(AtomicBool, [false, true], swap fetch_and fetch_nand fetch_or fetch_xor);
    everywhere(|| {
        let flag = atomic::AtomicBool::default();
        assert_eq!(
            [flag.fetch_not(Relaxed), flag.fetch_not(Relaxed)],
            [false, true]
        );
    });
}

#[test]
fn pointer_arithmetic() {
    everywhere(|| {
        let mut values = [1_u32, 2, 3];
        let base = values.as_mut_ptr();
        let pointer = AtomicPtr::new(base);
        pointer.fetch_ptr_add(2, Relaxed);
        pointer.fetch_byte_sub(4, Relaxed);
        pointer.fetch_or(1, Relaxed);
        assert_eq!(pointer.fetch_and(!1, Relaxed).addr(), base.addr() + 5);
        assert_eq!(pointer.fetch_ptr_sub(1, Relaxed), base.wrapping_add(1));
        assert_eq!(pointer.into_inner(), base);
    });
}

#[test]
fn raw_views_share_the_value() {
    everywhere(|| {
        let mut value = 7_u32;
        // SAFETY: the value outlives the view, and is not used meanwhile.
        assert_eq!(
            unsafe { AtomicU32::from_ptr(&raw mut value) }.fetch_add(1, Relaxed),
            7
        );
        assert_eq!(value, 8);
        let atomic = AtomicU8::new(1);
        atomic.store(2, Relaxed);
        // SAFETY: no other thread has it.
        assert_eq!(unsafe { (*atomic.as_ptr(), atomic.unsync_load()) }, (2, 2));
    });
}

#[test]
fn orderings_that_std_refuses_panic() {
    everywhere(|| {
        let atomic = AtomicU8::new(0);
        assert!(panics(|| atomic.load(Release)));
        assert!(panics(|| atomic.store(1, Acquire)));
        assert!(panics(|| atomic.compare_exchange(0, 1, SeqCst, AcqRel)));
        assert!(panics(|| atomic::fence(Relaxed)));
    });
}

#[test]
fn only_a_weak_exchange_fails_spuriously() {
    assert_outcomes([Ok(0), Err(0)], || {
        AtomicU8::new(0).compare_exchange_weak(0, 1, SeqCst, SeqCst)
    });
    assert_outcomes([Ok(0)], || {
        AtomicU8::new(0).compare_exchange(0, 1, SeqCst, SeqCst)
    });
}

#[test]
fn a_closure_that_cannot_be_retried_is_found() {
    fails(Kind::Panic, || {
        let mut token = Some(1);
        AtomicU8::new(0).update(SeqCst, SeqCst, |_| token.take().unwrap());
    });
}

#[test]
fn atomic_cell_holds_any_value() {
    everywhere(|| {
        let (narrow, wide) = (AtomicCell::new(-1_i8), AtomicCell::new((1_u64, 2_u64)));
        assert_eq!(
            (narrow.fetch_add(2), narrow.fetch_max(9), narrow.load()),
            (-1, 1, 9)
        );
        assert_eq!(narrow.compare_exchange(8, 0), Err(9));
        assert_eq!(wide.fetch_update(|(a, b)| Some((b, a))), Ok((1, 2)));
        assert_eq!(wide.into_inner(), (2, 1));
        assert_eq!(AtomicCell::new(u128::MAX).fetch_add(1), u128::MAX);

        let shared = Arc::new(());
        let owner = AtomicCell::new(Some(shared.clone()));
        owner.store(Some(shared.clone()));
        assert_eq!(Arc::strong_count(&shared), 2);
        drop(owner);
        assert_eq!(Arc::strong_count(&shared), 1);
    });
}

#[test]
fn atomic_cell_is_not_sequentially_consistent() {
    assert_outcomes([(0, 0), (0, 1), (1, 0), (1, 1)], || {
        let cells = [0_u8; 2].map(AtomicCell::new);
        let cross = |me: usize| {
            cells[me].store(1);
            cells[1 - me].load()
        };
        fsv::threads!(|| cross(0), || cross(1))
    });
}
