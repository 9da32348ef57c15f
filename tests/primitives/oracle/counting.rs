//! The reductions for `Arc` and `fetch_update`, against plain counters.

use super::*;
use ArcOp::*;
use fsv::sync::atomic::AtomicI32;
use fsv::sync::{Arc, Weak};

#[derive(Clone, Copy, Debug)]
enum ArcOp {
    Duplicate,
    /// Returns whether this handle was the last.
    Release,
    Count,
    GetMut,
    TryUnwrap,
    Downgrade,
    Upgrade,
    ReleaseWeak,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Handles {
    strong: Vec<i32>,
    weak: [bool; MAX_THREADS],
}

impl Spec for Handles {
    type Op = ArcOp;
    const EPILOGUE: &[ArcOp] = &[Release, Release, Release, Release, ReleaseWeak];

    fn for_threads(&self, count: usize) -> Self {
        Self {
            strong: vec![1; count],
            ..self.clone()
        }
    }

    fn step(&self, thread: usize, op: ArcOp) -> Vec<(Self, Option<i32>)> {
        let mut next = self.clone();
        let total: i32 = self.strong.iter().sum();
        let (change, result) = match op {
            ReleaseWeak => (0, std::mem::take(&mut next.weak[thread]).into()),
            Upgrade => [i32::from(self.weak[thread] && total > 0); 2].into(),
            _ if self.strong[thread] == 0 => (0, SKIPPED),
            Duplicate => (1, 0),
            Release => (-1, (total == 1).into()),
            Count => (0, total),
            GetMut => (0, (total == 1 && !self.weak.contains(&true)).into()),
            TryUnwrap => (-i32::from(total == 1), (total == 1).into()),
            Downgrade => (0, std::mem::replace(&mut next.weak[thread], true).into()),
        };
        next.strong[thread] += change;
        done(next, result)
    }

    fn run(&self, script: &Script<'_, ArcOp>) -> Outcome {
        script.start(vec![Arc::new(()); script.threads()], |thread, arc| {
            let (mut strong, mut weak) = (vec![arc], None::<Weak<()>>);
            script.follow(thread, |op| match op {
                ReleaseWeak => weak.take().is_some().into(),
                Upgrade => weak
                    .as_ref()
                    .and_then(Weak::upgrade)
                    .map(|arc| strong.push(arc))
                    .is_some()
                    .into(),
                _ if strong.is_empty() => SKIPPED,
                Duplicate => (strong.push(strong[0].clone()), 0).1,
                Release => Arc::into_inner(strong.remove(0)).is_some().into(),
                Count => Arc::strong_count(&strong[0]) as i32,
                GetMut => Arc::get_mut(&mut strong[0]).is_some().into(),
                TryUnwrap => Arc::try_unwrap(strong.remove(0))
                    .map_err(|arc| strong.push(arc))
                    .is_ok()
                    .into(),
                Downgrade if weak.is_some() => 1,
                Downgrade => weak.replace(Arc::downgrade(&strong[0])).is_some().into(),
            })
        })
    }
}

#[test]
fn arc_whose_count_is_not_observed() {
    compare(&[Handles::default()], &[&[Duplicate], &[Release]], 3);
}

#[test]
fn arc_whose_count_is_observed() {
    compare(
        &[Handles::default()],
        &[&[Duplicate], &[Release], &[Count], &[GetMut], &[TryUnwrap]],
        3,
    );
}

#[test]
fn weak() {
    compare(
        &[Handles::default()],
        &[
            &[Downgrade, Release, Upgrade],
            &[Downgrade],
            &[Release],
            &[GetMut],
            &[TryUnwrap],
        ],
        2,
    );
}

#[derive(Clone, Copy, Debug)]
enum UpdateOp {
    Double,
    /// Its closure has state, so it may be retried spuriously.
    AddBelow(i32),
    Load,
    Store(i32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Counter(i32);

impl Spec for Counter {
    type Op = UpdateOp;

    fn step(&self, _: usize, op: UpdateOp) -> Vec<(Self, Option<i32>)> {
        match op {
            UpdateOp::Double => done(Self(self.0 * 2), self.0),
            UpdateOp::AddBelow(limit) if self.0 < limit => done(Self(self.0 + 1), self.0),
            UpdateOp::AddBelow(_) => done(Self(self.0), -self.0),
            UpdateOp::Load => done(Self(self.0), self.0),
            UpdateOp::Store(value) => done(Self(value), 0),
        }
    }

    fn run(&self, script: &Script<'_, UpdateOp>) -> Outcome {
        let counter = AtomicI32::new(self.0);
        let perform = |op| match op {
            UpdateOp::Double => counter.update(SeqCst, SeqCst, |value| value * 2),
            UpdateOp::AddBelow(limit) => counter
                .fetch_update(SeqCst, SeqCst, |value| (value < limit).then_some(value + 1))
                .unwrap_or_else(|value| -value),
            UpdateOp::Load => counter.load(SeqCst),
            UpdateOp::Store(value) => (counter.store(value, SeqCst), 0).1,
        };
        script.start(0.., |thread, _| script.follow(thread, perform))
    }

    fn spurious(&self) -> u32 {
        1
    }
}

#[test]
fn fetch_update() {
    use UpdateOp::*;
    compare(
        &[Counter(1)],
        &[
            &[Double],
            &[AddBelow(3)],
            &[AddBelow(6)],
            &[Load],
            &[Store(1)],
        ],
        2,
    );
}
