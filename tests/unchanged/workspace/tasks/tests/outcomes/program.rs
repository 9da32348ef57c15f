//! Random programs on tokio's primitives.

use futures::FutureExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::Duration;
use tokio::sync::{Mutex, Notify, RwLock, Semaphore, broadcast, mpsc, oneshot, watch};
use Call::*;

#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Call {
    Lock, TryLock, Read, Write, TryRead,
    Acquire, TryAcquire, AddPermit, Permits, ClosePermits,
    Notified, NotifyOne, NotifyWaiters,
    Send, TrySend, Receive, TryReceive, Capacity, Close, DropChannel,
    Once, TryOnce, DropOnce,
    Publish, Changed, HasChanged, Borrow, DropWatch,
    Broadcast, Listen, TryListen, DropBroadcast,
    SelectQuietly, SelectWithPattern, SelectBiased,
    Yield, Stamp, Sleep(u64),
}

const FAMILIES: [&[Call]; 11] = [
    &[Lock, TryLock],
    &[Read, Write, TryRead],
    &[Acquire, TryAcquire, AddPermit, AddPermit, Permits, ClosePermits],
    &[Notified, NotifyOne, NotifyWaiters],
    &[Send, Send, TrySend, Receive, Receive, TryReceive, Capacity, Close, DropChannel],
    &[Once, Once, TryOnce, DropOnce],
    &[Publish, Publish, Changed, HasChanged, Borrow, DropWatch],
    &[Broadcast, Broadcast, Listen, TryListen, DropBroadcast],
    &[SelectQuietly, SelectQuietly, Send, Once, DropChannel],
    &[SelectWithPattern, SelectWithPattern, Send, Publish, DropChannel],
    &[SelectBiased, SelectQuietly, Send, Once, Publish],
];

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Await(Call),
    PollOnce(Call),
    /// Its other branch is ready at its second poll.
    Select(Call),
    Timeout(Call, u64),
}

#[derive(Clone, Debug)]
pub struct Program {
    pub tasks: Vec<Vec<Step>>,
    pub aborts_last: bool,
}

/// What each task has found, unless it was aborted.
pub type Outcome = Vec<Option<Vec<i32>>>;

impl Program {
    pub fn new(seed: u64, has_time: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let (family, tasks) = (FAMILIES[seed as usize % FAMILIES.len()], 2 + usize::from(random.u8(..4) == 0));
        let aborts_last = random.u8(..5) == 0;
        let step = |random: &mut fastrand::Rng| {
            let call = *random.choice(family).unwrap();
            match random.u8(..if has_time { 14 } else { 10 }) {
                0 => Step::Await(Stamp),
                1 => Step::Await(Yield),
                2 => Step::PollOnce(call),
                3 => Step::Select(call),
                4..10 => Step::Await(call),
                10..12 => Step::Await(Sleep(random.u64(1..4))),
                _ => Step::Timeout(call, random.u64(1..4)),
            }
        };
        let mut task = || Vec::from_iter((0..random.usize(1..=5 - tasks)).map(|_| step(&mut random)));
        Self { tasks: Vec::from_iter((0..tasks).map(|_| task())), aborts_last }
    }

    /// The first task receives from the channels that have one receiver.
    pub fn futures(&self) -> Vec<impl Future<Output = Vec<i32>> + std::marker::Send + use<>> {
        let shared = Arc::new(Shared {
            mutex: Mutex::new(0),
            rw_lock: RwLock::new(0),
            semaphore: Semaphore::new(1),
            notify: Notify::new(),
            stamps: AtomicI32::new(0),
        });
        let call = |step: &Step| match *step {
            Step::Await(it) | Step::PollOnce(it) | Step::Select(it) | Step::Timeout(it, _) => it,
        };
        let has = |calls: &[Call]| self.tasks.iter().flatten().any(|it| calls.contains(&call(it)));
        let selects = has(&[SelectQuietly, SelectWithPattern, SelectBiased]);
        let (sender, mut receiver) = (has(FAMILIES[4]) || selects).then(|| mpsc::channel(1)).unzip();
        let (mut once_sender, mut once_receiver) = (has(FAMILIES[5]) || has(&[SelectQuietly, SelectBiased])).then(oneshot::channel).unzip();
        let watch = (has(FAMILIES[6]) || has(&[SelectWithPattern])).then(|| watch::Sender::new(0));
        let broadcast = has(FAMILIES[7]).then(|| broadcast::Sender::new(1));
        let future = |(me, steps): (i32, &Vec<Step>)| {
            let ends = Ends {
                me,
                shared: shared.clone(),
                sender: sender.clone().filter(|_| me > 1),
                receiver: receiver.take(),
                once_sender: once_sender.take_if(|_| me > 1),
                once_receiver: once_receiver.take(),
                watch: watch.as_ref().map(|it| (it.clone(), it.subscribe())),
                broadcast: broadcast.as_ref().map(|it| (it.clone(), it.subscribe())),
            };
            ends.follow(steps.clone())
        };
        (1..).zip(&self.tasks).map(future).collect()
    }

    pub async fn spawn(&self) -> Outcome {
        let (tasks, mut outcome) = (Vec::from_iter(self.futures().into_iter().map(tokio::spawn)), Vec::new());
        tasks.last().filter(|_| self.aborts_last).inspect(|it| it.abort());
        for task in tasks {
            outcome.push(task.await.map_err(|error| assert!(error.is_cancelled())).ok());
        }
        outcome
    }
}

struct Shared {
    mutex: Mutex<i32>,
    rw_lock: RwLock<i32>,
    semaphore: Semaphore,
    notify: Notify,
    stamps: AtomicI32,
}

struct Ends {
    me: i32,
    shared: Arc<Shared>,
    sender: Option<mpsc::Sender<i32>>,
    receiver: Option<mpsc::Receiver<i32>>,
    once_sender: Option<oneshot::Sender<i32>>,
    once_receiver: Option<oneshot::Receiver<i32>>,
    watch: Option<(watch::Sender<i32>, watch::Receiver<i32>)>,
    broadcast: Option<(broadcast::Sender<i32>, broadcast::Receiver<i32>)>,
}

const FAILED: i32 = -1;
const CANCELLED: i32 = -2;

impl Ends {
    async fn follow(mut self, steps: Vec<Step>) -> Vec<i32> {
        let mut results = Vec::new();
        for step in steps {
            let result = match step {
                Step::Await(call) => Some(self.call(call).await),
                Step::PollOnce(call) => self.call(call).now_or_never(),
                Step::Select(call) => tokio::select! {
                    result = self.call(call) => Some(result),
                    () = tokio::task::yield_now() => None,
                },
                Step::Timeout(call, time) => tokio::time::timeout(Duration::from_millis(time), self.call(call)).await.ok(),
            };
            results.push(result.map_or(CANCELLED, |it| it.unwrap_or(FAILED)));
        }
        results
    }

    /// A call that makes no sense where it stands fails.
    async fn call(&mut self, call: Call) -> Option<i32> {
        let (Shared { mutex, rw_lock, semaphore, notify, stamps }, me) = (&*self.shared, self.me);
        let sign = |record: &mut i32| std::mem::replace(record, *record * 4 + me);
        let done = |()| 0;
        Some(match call {
            Lock => sign(&mut *mutex.lock().await),
            TryLock => sign(&mut *mutex.try_lock().ok()?),
            Read => *rw_lock.read().await,
            Write => sign(&mut *rw_lock.write().await),
            TryRead => *rw_lock.try_read().ok()?,
            Acquire => done(semaphore.acquire().await.ok()?.forget()),
            TryAcquire => done(drop(semaphore.try_acquire().ok()?)),
            AddPermit => done(semaphore.add_permits(1)),
            Permits => semaphore.available_permits() as i32,
            ClosePermits => done(semaphore.close()),
            Notified => done(notify.notified().await),
            NotifyOne => done(notify.notify_one()),
            NotifyWaiters => done(notify.notify_waiters()),
            Send | Receive if let Some(receiver) = &mut self.receiver => receiver.recv().await?,
            Send | Receive => done(self.sender.as_ref()?.send(me).await.ok()?),
            TrySend | TryReceive if let Some(receiver) = &mut self.receiver => {
                receiver.try_recv().unwrap_or_else(|it| -3 - it as i32)
            }
            TrySend | TryReceive => done(self.sender.as_ref()?.try_send(me).ok()?),
            Capacity if let Some(receiver) = &self.receiver => receiver.len() as i32,
            Capacity => self.sender.as_ref()?.capacity() as i32,
            Close if let Some(receiver) = &mut self.receiver => done(receiver.close()),
            Close => self.sender.as_ref()?.is_closed().into(),
            DropChannel => done((self.sender, self.receiver) = (None, None)),
            Once if let Some(receiver) = self.once_receiver.take() => receiver.await.ok()?,
            Once => done(self.once_sender.take()?.send(me).ok()?),
            TryOnce if let Some(mut receiver) = self.once_receiver.take() => receiver.try_recv().ok()?,
            TryOnce => self.once_sender.as_ref()?.is_closed().into(),
            DropOnce => done((self.once_sender, self.once_receiver) = (None, None)),
            Publish => self.watch.as_ref()?.0.send_replace(me),
            Changed => done(self.watch.as_mut()?.1.changed().await.ok()?),
            HasChanged => self.watch.as_ref()?.1.has_changed().ok()?.into(),
            Borrow => *self.watch.as_mut()?.1.borrow_and_update(),
            DropWatch => done(self.watch = None),
            Broadcast => self.broadcast.as_ref()?.0.send(me).ok()? as i32,
            Listen => self.broadcast.as_mut()?.1.recv().await.ok()?,
            TryListen => self.broadcast.as_mut()?.1.try_recv().ok()?,
            DropBroadcast => done(self.broadcast = None),
            SelectQuietly | SelectBiased if let (Some(many), Some(one)) = (&mut self.receiver, &mut self.once_receiver) => {
                let result = match call {
                    SelectBiased => tokio::select! { biased; it = many.recv() => Ok(it), it = one => Err(it) },
                    _ => tokio::select! { it = many.recv() => Ok(it), _ = async {}, if false => Ok(None), it = one => Err(it) },
                };
                result.inspect_err(|_| self.once_receiver = None).unwrap_or_else(|it| Some(10 + it.unwrap_or(0)))?
            }
            SelectWithPattern if let (Some(many), Some((_, latest))) = (&mut self.receiver, &mut self.watch) => tokio::select! {
                Some(2) = many.recv() => 2,
                Ok(()) = latest.changed() => 10,
                else => 20,
            },
            SelectQuietly | SelectBiased if let Some(sender) = self.once_sender.take() => done(sender.send(me).ok()?),
            SelectWithPattern => self.watch.as_ref()?.0.send_replace(me),
            SelectQuietly | SelectBiased => done(self.sender.as_ref()?.send(me).await.ok()?),
            Yield => done(tokio::task::yield_now().await),
            Stamp => stamps.fetch_add(1, SeqCst),
            Sleep(time) => done(tokio::time::sleep(Duration::from_millis(time)).await),
        })
    }
}
