//! The home of tasks that take turns on one thread. Any that is ready may be the next.

use super::slot::{Tenant, share};
use super::spawned::{Ending, Home, Id, Order, Signal, Task};
use crate::graph::trace::IDLE;
use crate::parts::Op;
use crate::parts::guarded::Guarded;
use crate::parts::lock::{Summary, acquiring};
use crate::runtime::{self, Operation, Role, Site};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

const PICK: Op = &Operation::new("runtime", "poll", Role::Internal);
const WAIT: Op = &acquiring("task", IDLE, Role::Internal);

pub enum Mail {
    Spawn(Arc<Task>),
    Signal(Arc<Task>, Signal),
    /// A blocking task has begun, and a paused clock must wait for it.
    Blocker(Arc<Task>),
    /// Such a task has ended.
    Nudge,
}

/// What other threads can reach.
#[derive(Default)]
struct Inbox {
    mail: Vec<Mail>,
    is_closed: bool,
    has_tenant: bool,
    /// Those who wait to be the tenant.
    applicants: Vec<Waker>,
    /// Whoever polls a `LocalSet`.
    listener: Option<Waker>,
}

#[derive(Default)]
struct Own {
    ready: VecDeque<Arc<Task>>,
    alive: BTreeMap<Id, Arc<Task>>,
    blockers: Vec<Arc<Task>>,
    is_closed: bool,
    listener: Option<Waker>,
}

pub struct Queue {
    pub site: Site,
    inbox: Guarded<Inbox>,
    tenant: Tenant,
    own: RefCell<Own>,
    seen: Cell<Summary>,
}

// SAFETY: only the tenant uses `own` and `seen`, and the inbox's lock orders one tenant after another.
unsafe impl Sync for Queue {}

impl Home for Queue {
    fn is_private(&self) -> bool {
        false
    }

    fn signal(&self, task: &Arc<Task>, signal: Signal) {
        self.send(Mail::Signal(task.clone(), signal));
    }
}

impl Queue {
    pub fn new(site: Site) -> Arc<Self> {
        share(Self {
            site,
            inbox: Guarded::default(),
            tenant: Tenant::default(),
            own: RefCell::default(),
            seen: Cell::default(),
        })
    }

    pub fn is_here(&self) -> bool {
        self.tenant.is_here()
    }

    /// Makes this thread the tenant if there is none. Otherwise the waker is woken once there is none.
    pub fn move_in(&self, waker: Option<&Waker>) -> bool {
        let is_free = self.inbox.edit(self.site, |inbox, _| {
            inbox.applicants.extend(waker.filter(|_| inbox.has_tenant).cloned());
            !std::mem::replace(&mut inbox.has_tenant, true)
        });
        is_free.then(|| self.tenant.move_in()).is_some()
    }

    pub fn move_out(&self) {
        self.tenant.move_out();
        let applicants = self.inbox.edit(self.site, |inbox, _| {
            inbox.has_tenant = false;
            std::mem::take(&mut inbox.applicants)
        });
        applicants.into_iter().for_each(Waker::wake);
    }

    /// The task is over at once if the queue is closed.
    pub fn start(self: &Arc<Self>, order: Order) -> (Arc<Task>, bool) {
        let task = Task::spawned(self.clone(), order);
        let is_open = self.send(Mail::Spawn(task.clone()));
        (task, is_open)
    }

    /// Returns false if the queue is closed.
    pub fn send(&self, mail: Mail) -> bool {
        let (is_open, listener) = if self.is_here() {
            let is_open = !self.own.borrow().is_closed;
            (is_open.then(|| self.deliver(mail)).is_some(), self.own.borrow_mut().listener.take())
        } else {
            self.inbox.edit(self.site, |inbox, summary| {
                inbox.mail.extend((!inbox.is_closed).then_some(mail));
                summary.note_change();
                (!inbox.is_closed, inbox.listener.take())
            })
        };
        listener.into_iter().for_each(Waker::wake);
        is_open
    }

    fn deliver(&self, mail: Mail) {
        let own = &mut *self.own.borrow_mut();
        let task = match mail {
            Mail::Spawn(task) => own.alive.entry(task.id).or_insert(task).clone(),
            Mail::Signal(task, signal) => {
                task.is_aborted.set(task.is_aborted.get() || signal == Signal::Abort);
                task
            }
            Mail::Blocker(task) => {
                own.blockers.retain(|it| runtime::in_model() || !it.is_finished(self.site));
                return own.blockers.push(task);
            }
            Mail::Nudge => return,
        };
        if !task.is_over.get() && !task.is_queued.replace(true) {
            own.ready.push_back(task);
        }
    }

    fn take_mail(&self, inbox: &mut Inbox, summary: &mut Summary) {
        self.seen.set(*summary);
        inbox.mail.drain(..).for_each(|mail| self.deliver(mail));
    }

    /// The rest is for the tenant. The `listener` is woken by the next mail from another thread.
    pub fn collect(&self, listener: Option<&Waker>) {
        let listener = listener.cloned();
        let _old = self.inbox.edit(self.site, |inbox, summary| {
            self.take_mail(inbox, summary);
            std::mem::replace(&mut inbox.listener, listener)
        });
    }

    /// The `listener` is woken by the next mail from this thread.
    pub fn listen(&self, listener: Option<&Waker>) {
        let listener = listener.cloned();
        let _old = std::mem::replace(&mut self.own.borrow_mut().listener, listener);
    }

    pub fn await_mail(&self, timeout: Option<Duration>) {
        self.inbox.edit_changed((WAIT, self.site), self.seen.get(), timeout, |inbox, summary| {
            self.take_mail(inbox, summary)
        });
    }

    pub fn is_idle(&self) -> bool {
        self.own.borrow().ready.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.own.borrow().alive.is_empty()
    }

    /// If so, the end of that task brings mail.
    pub fn has_blocker(&self) -> bool {
        let last = || self.own.borrow().blockers.last().cloned();
        while last().is_some_and(|task| !task.watch()) {
            self.own.borrow_mut().blockers.pop();
        }
        last().is_some()
    }

    pub fn pick(&self) -> Option<Arc<Task>> {
        let count = self.own.borrow().ready.len();
        let place = runtime::choose(PICK, count as u64, self.site);
        self.own.borrow_mut().ready.remove(place as usize).inspect(|task| task.is_queued.set(false))
    }

    /// Takes the stand-in of a future that is given to `block_on` out of the queue.
    pub fn withdraw(&self, task: &Arc<Task>) {
        if task.is_queued.replace(false) {
            self.own.borrow_mut().ready.retain(|it| !Arc::ptr_eq(it, task));
        }
    }

    /// Polls a task that was picked. Returns how it ends, if it does, for the caller to finish it.
    pub fn run(&self, task: &Arc<Task>) -> Option<Ending> {
        let ending = if task.is_aborted.get() { Ending::Cancelled } else { task.poll()? };
        task.is_over.set(true);
        self.withdraw(task);
        self.own.borrow_mut().alive.remove(&task.id);
        Some(ending)
    }

    /// Returns the tasks that are left.
    pub fn close(&self) -> impl Iterator<Item = Arc<Task>> + use<> {
        let _listener = self.inbox.edit(self.site, |inbox, summary| {
            inbox.is_closed = true;
            self.take_mail(inbox, summary);
            inbox.listener.take()
        });
        self.own.replace(Own { is_closed: true, ..Own::default() }).alive.into_values()
    }
}
