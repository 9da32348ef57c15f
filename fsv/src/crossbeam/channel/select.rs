//! Waiting for any of several operations.

use super::receiver::Flavor;
use super::timer::{self, Timer};
use super::*;
use crate::parts::Op;
use crate::parts::channel::{Claim, Patience, Port, SELECT, find_ready, pick, reserve};
use crate::parts::flag::Flag;
use crate::runtime::{self, Operation, Role, Word};
use crate::thread;
use crate::time::{Duration, Instant};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::{fmt, ptr};

#[derive(Clone, Copy)]
enum Source<'a> {
    Port(Port<'a>),
    Timer(&'a Timer),
    Never,
}

/// What a selection has secured.
#[derive(Clone, Copy)]
enum Prize {
    Claim(Claim),
    Tick(Instant),
}

/// A list of operations, of which one that is ready is chosen. A model tries each that is.
#[derive(Clone, Default)]
pub struct Select<'a> {
    /// Each operation's source and the address of its handle, by index, unless it was removed.
    operations: Vec<Option<(Source<'a>, usize)>>,
    biased: bool,
}

impl<'a> Select<'a> {
    /// Creates an empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates an empty list that prefers earlier operations.
    pub fn new_biased() -> Self {
        Self { biased: true, ..Self::default() }
    }

    fn add<H>(&mut self, source: Source<'a>, handle: &H) -> usize {
        self.operations.push(Some((source, ptr::from_ref(handle).addr())));
        self.operations.len() - 1
    }

    /// Adds a send, and returns its index.
    pub fn send<T>(&mut self, sender: &'a Sender<T>) -> usize {
        self.add(Source::Port(sender.channel().port(Side::Send)), sender)
    }

    /// Adds a receive, and returns its index.
    pub fn recv<T>(&mut self, receiver: &'a Receiver<T>) -> usize {
        let source = match &receiver.0 {
            Flavor::Channel(end) => Source::Port(end.0.channel.port(Side::Recv)),
            Flavor::Timer(timer, _) => Source::Timer(timer),
            Flavor::Never => Source::Never,
        };
        self.add(source, receiver)
    }

    /// Removes an operation.
    ///
    /// # Panics
    /// If there is none with this index.
    #[track_caller]
    pub fn remove(&mut self, index: usize) {
        let removed = self.operations.get_mut(index).and_then(Option::take);
        assert!(removed.is_some(), "there is no operation with index {index}");
    }

    fn sources(&self) -> impl Iterator<Item = (usize, Source<'a>)> {
        self.operations
            .iter()
            .enumerate()
            .filter_map(|(index, operation)| Some((index, (*operation)?.0)))
    }

    /// Waits for the timer that is due first, or for a port until then.
    #[track_caller]
    fn wait<R>(
        &self,
        mut patience: Patience,
        on_ports: impl Fn(&[Port<'a>], Patience) -> Option<(usize, R)>,
        on_timer: impl Fn(&Timer) -> Option<R>,
    ) -> Option<(usize, R)> {
        assert!(
            self.sources().next().is_some() || !matches!(patience, Patience::Forever),
            "no operations have been added to `Select`"
        );
        let site = Site::caller();
        let ports = self.sources().filter_map(|(index, source)| match source {
            Source::Port(port) => Some((index, port)),
            _ => None,
        });
        let (indices, ports): (Vec<usize>, Vec<Port<'a>>) = ports.unzip();
        if ports.len() > 1 && !runtime::is_precise(SELECT) {
            runtime::need_precise(SELECT);
        }
        let try_ports = |count: usize, patience| {
            if count == 0 {
                return idle(patience, site);
            }
            let found = patience.parking(site, || on_ports(&ports[..count], patience).ok_or(()));
            found.ok().map(|(place, result)| (indices[place], result))
        };
        // A lone timer that is waited for ends the wait in any case.
        let mut may_pass = self.sources().count() > 1 || !matches!(patience, Patience::Forever);
        loop {
            let timers = Vec::from_iter(self.timers(site));
            if std::mem::take(&mut may_pass) {
                timer::may_pass(&Vec::from_iter(timers.iter().map(|&(.., due)| due)), site);
            }
            let earliest = timers.iter().min_by_key(|&&(.., due)| due);
            let earliest = earliest.map(|&(index, _, due)| (index, due - Instant::now()));
            let Some((index, left)) = earliest.filter(|&(_, left)| patience.lasts(left)) else {
                return try_ports(ports.len(), patience);
            };
            let rivals = match left.is_zero() && !ports.is_empty() {
                true if self.biased => indices.partition_point(|&port| port < index),
                true if pick(2, site) == 0 => 0,
                _ => ports.len(),
            };
            let result = try_ports(rivals, Patience::For(left)).or_else(|| {
                let (index, timer) = self.due_timer(&timers, site)?;
                Some((index, on_timer(timer)?))
            });
            if result.is_some() {
                return result;
            }
            if let Patience::For(timeout) = &mut patience {
                *timeout -= left;
            }
        }
    }

    /// The timers that will still fire, and when.
    fn timers(&self, site: Site) -> impl Iterator<Item = (usize, &'a Timer, Instant)> {
        self.sources().filter_map(move |(index, source)| match source {
            Source::Timer(timer) => Some((index, timer, timer.due(site)?)),
            _ => None,
        })
    }

    /// Any timer whose time has come.
    fn due_timer(
        &self,
        timers: &[(usize, &'a Timer, Instant)],
        site: Site,
    ) -> Option<(usize, &'a Timer)> {
        let now = Instant::now();
        let due = Vec::from_iter(timers.iter().copied().filter(|&(.., due)| due <= now));
        let choice = if self.biased { 0 } else { pick(due.len().max(1), site) };
        due.get(choice).map(|&(index, timer, _)| (index, timer))
    }

    #[track_caller]
    pub(super) fn claim(&self, patience: Patience) -> Option<SelectedOperation<'a>> {
        let site = Site::caller();
        let (index, prize) = self.wait(
            patience,
            |ports, patience| {
                reserve(ports, patience, self.biased, site)
                    .map(|(place, claim, _)| (place, Prize::Claim(claim)))
            },
            |timer| timer.fire(site).map(Prize::Tick),
        )?;
        Some(SelectedOperation {
            index,
            handle: self.operations[index]?.1,
            prize,
            borrows: PhantomData,
        })
    }

    #[track_caller]
    fn find(&self, patience: Patience) -> Option<usize> {
        const READY: Op = &Operation::new("Select", "ready", Role::Primitive);
        let (site, count) = (Site::caller(), self.sources().count());
        if count > 0 && runtime::spurious(READY, site) {
            return self.sources().nth(pick(count, site)).map(|(index, _)| index);
        }
        let found = self.wait(
            patience,
            |ports, patience| {
                find_ready(ports, patience, self.biased, site).map(|place| (place, ()))
            },
            |_| Some(()),
        );
        found.map(|(index, ())| index)
    }

    /// Selects an operation if one is ready.
    #[track_caller]
    pub fn try_select(&mut self) -> Result<SelectedOperation<'a>, TrySelectError> {
        self.claim(Patience::None).ok_or(TrySelectError)
    }

    /// Waits until an operation is ready, and selects it.
    #[track_caller]
    pub fn select(&mut self) -> SelectedOperation<'a> {
        self.claim(Patience::Forever).expect(ENDLESS)
    }

    /// As [`select`](Self::select). In a model the timeout may expire whenever nothing is ready.
    #[track_caller]
    pub fn select_timeout(
        &mut self,
        timeout: Duration,
    ) -> Result<SelectedOperation<'a>, SelectTimeoutError> {
        self.claim(Patience::of(timeout)).ok_or(SelectTimeoutError)
    }

    /// As [`select_timeout`](Self::select_timeout), until a deadline.
    #[track_caller]
    pub fn select_deadline(
        &mut self,
        deadline: Instant,
    ) -> Result<SelectedOperation<'a>, SelectTimeoutError> {
        self.select_timeout(deadline - Instant::now())
    }

    /// The index of an operation that is ready, if any. It may not stay so, and may be spurious.
    #[track_caller]
    pub fn try_ready(&mut self) -> Result<usize, TryReadyError> {
        self.find(Patience::None).ok_or(TryReadyError)
    }

    /// Waits until an operation is ready, and returns its index. It may not stay so.
    #[track_caller]
    pub fn ready(&mut self) -> usize {
        self.find(Patience::Forever).expect(ENDLESS)
    }

    /// As [`ready`](Self::ready), for a limited time.
    #[track_caller]
    pub fn ready_timeout(&mut self, timeout: Duration) -> Result<usize, ReadyTimeoutError> {
        self.find(Patience::of(timeout)).ok_or(ReadyTimeoutError)
    }

    /// As [`ready`](Self::ready), until a deadline.
    #[track_caller]
    pub fn ready_deadline(&mut self, deadline: Instant) -> Result<usize, ReadyTimeoutError> {
        self.ready_timeout(deadline - Instant::now())
    }
}

const ENDLESS: &str = "a wait without a timeout ends only when something is ready";

/// Waits for nothing.
fn idle<R>(patience: Patience, site: Site) -> Option<R> {
    static NOTHING: Flag = Flag::new("channel", "never", "recv");
    match patience {
        Patience::None => {}
        Patience::For(time) => runtime::sleep(time, site),
        Patience::Forever => NOTHING.take(&Word::new(0), site),
    }
    None
}

/// A selected operation, which must be completed with the handle that was added for it.
#[must_use]
pub struct SelectedOperation<'a> {
    index: usize,
    handle: usize,
    prize: Prize,
    borrows: PhantomData<&'a ()>,
}

impl SelectedOperation<'_> {
    /// The index of the operation.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Ends the borrows early, so that an arm of `select!` may assign to its channel.
    #[doc(hidden)]
    pub fn unbind(self) -> SelectedOperation<'static> {
        let Self { index, handle, prize, .. } = *ManuallyDrop::new(self);
        SelectedOperation { index, handle, prize, borrows: PhantomData }
    }

    #[track_caller]
    fn redeem<H>(self, handle: &H) -> Prize {
        let this = ManuallyDrop::new(self);
        assert!(
            this.handle == ptr::from_ref(handle).addr(),
            "passed a handle that wasn't selected"
        );
        this.prize
    }

    /// Completes a send.
    #[track_caller]
    pub fn send<T>(self, sender: &Sender<T>, message: T) -> Result<(), SendError<T>> {
        let (channel, site) = (sender.channel(), Site::caller());
        let Prize::Claim(claim) = self.redeem(sender) else { unreachable!("a sender is no timer") };
        channel
            .complete_send(message, claim, channel.port(Side::Send).enter(false, site), site)
            .map_err(SendError)
    }

    /// Completes a receive.
    #[track_caller]
    pub fn recv<T>(self, receiver: &Receiver<T>) -> Result<T, RecvError> {
        match (self.redeem(receiver), &receiver.0) {
            (Prize::Claim(claim), Flavor::Channel(end)) => {
                let (channel, site) = (&end.0.channel, Site::caller());
                channel
                    .complete_recv(claim, channel.port(Side::Recv).enter(false, site), site)
                    .ok_or(RecvError)
            }
            (Prize::Tick(instant), Flavor::Timer(_, deliver)) => Ok(deliver(instant)),
            _ => unreachable!("the prize came from this receiver"),
        }
    }
}

impl Drop for SelectedOperation<'_> {
    fn drop(&mut self) {
        assert!(
            thread::panicking(),
            "dropped `SelectedOperation` without completing the operation"
        );
    }
}

impl fmt::Debug for Select<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Select").finish_non_exhaustive()
    }
}

impl fmt::Debug for SelectedOperation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SelectedOperation").finish_non_exhaustive()
    }
}
