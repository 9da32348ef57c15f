//! Programs on a narrow and a wide `AtomicCell`, a `Parker` and a `WaitGroup`. Only the first thread parks.

use crate::Random;
use rand::RngExt;

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Cell { is_wide: bool, access: Access },
    Park,
    ParkBriefly,
    Leave,
    Wait,
}

#[derive(Clone, Copy, Debug)]
pub enum Access {
    Load,
    Store,
    Swap,
    Claim,
}

pub type Program = Vec<Vec<Op>>;

pub fn generate(random: &mut Random) -> Program {
    use Access::*;
    let count = random.random_range(2..=3);
    let mut op = || match random.random_range(0..16) {
        kind @ 0..12 => Op::Cell { is_wide: kind % 2 == 0, access: [Load, Load, Store, Store, Swap, Claim][kind / 2] },
        kind => [Op::Park, Op::ParkBriefly, Op::Leave, Op::Wait][kind - 12],
    };
    (0..count).map(|_| (0..5 - count).map(|_| op()).collect()).collect()
}

macro_rules! interpreter {
    ($name:ident, $($root:ident)::+) => {
        pub mod $name {
            use super::{Access, Op, Program};
            use $($root)::+::atomic::AtomicCell;
            use $($root)::+::sync::{Parker, WaitGroup};

            fn perform<T: Copy + Eq + Default>(cell: &AtomicCell<T>, access: Access, own: T) -> T {
                match access {
                    Access::Load => cell.load(),
                    Access::Store => (cell.store(own), own).1,
                    Access::Swap => cell.swap(own),
                    Access::Claim => cell.compare_exchange(T::default(), own).unwrap_or_else(|found| found),
                }
            }

            pub fn run(program: &Program) -> crate::Outcome {
                let (narrow, wide) = (AtomicCell::new(0), AtomicCell::new([0; 3]));
                let mut parker = Some(Parker::new());
                let unparker = parker.as_ref().unwrap().unparker().clone();
                let locals = vec![WaitGroup::new(); program.len()].into_iter().map(|it| (parker.take(), Some(it)));
                crate::run_threads(locals.collect(), |thread, (parker, mut group)| {
                    let own = thread as i32 + 1;
                    let results = program[thread].iter().map(|&op| match (op, &parker) {
                        (Op::Cell { is_wide: false, access }, _) => perform(&narrow, access, own),
                        (Op::Cell { is_wide: true, access }, _) => perform(&wide, access, [own; 3]).iter().sum(),
                        (Op::Park, Some(parker)) => (parker.park(), 0).1,
                        (Op::ParkBriefly, Some(parker)) => (parker.park_timeout(crate::BRIEF), 0).1,
                        (Op::Park | Op::ParkBriefly, None) => (unparker.unpark(), 0).1,
                        (Op::Leave, _) => (group = None, 0).1,
                        (Op::Wait, _) => (group.take().map(WaitGroup::wait), 0).1,
                    });
                    results.collect()
                })
            }
        }
    };
}

interpreter!(original, crossbeam_utils);
interpreter!(front, fsv::crossbeam);
