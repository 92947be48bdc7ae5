//! Waking a fiber from another thread, on any queue.
//!
//! A fiber of the same scheduler is simply made ready. Another thread posts
//! the fiber's tag to its scheduler's inbox. A scheduler reads its inbox
//! only while a fiber waits for it, and has its queue poll a notifier only when it is about to
//! sleep. So a busy scheduler costs the sender no system call, a sleeping one costs one for a
//! whole batch, and with nobody waiting nothing is pending to hide a deadlock.

use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::core::owner;
use super::task::Task;
use super::{Core, with_current};
use crate::sync::Inbox;
use crate::sys::fork::Birthplace;
use crate::sys::{self, Notifier};
use crate::{
    Attempt, Descriptor, DescriptorKind, Interest, Operation, QueueError, Request, Status,
    Submitted, Token,
};

/// No fiber has this index.
pub(super) const NOTIFIER_TAG: u64 = u64::MAX;

/// How often the inbox is read while no notifier can be polled, for lack of descriptors, say.
const BLIND_INTERVAL: Duration = Duration::from_millis(1);

/// Ends a [`wait_for_waker`] of the fiber, or else the thread, that made it.
#[derive(Clone)]
pub(crate) enum Waker {
    Fiber(Arc<Address>, u64),
    Thread(Thread),
}

impl Waker {
    #[inline]
    pub fn current() -> Self {
        with_current(|current| match current {
            Some(current) => Self::Fiber(
                Arc::clone(current.core.remote.address()),
                current.task.tag(),
            ),
            None => Self::Thread(thread::current()),
        })
    }

    #[inline]
    pub fn wake(&self) {
        with_current(|current| match (current, self) {
            // A fiber that wakes itself has yet to suspend, so its wake must be kept.
            (Some(current), Self::Fiber(_, tag)) if *tag != current.task.tag() => {
                self.wake_from(&current.core);
            }
            _ => self.post(),
        });
    }

    /// For a caller on that scheduler's thread, other than the fiber itself.
    #[inline]
    pub(super) fn wake_from(&self, core: &Core) {
        match (self, core.remote.address.get()) {
            (Self::Fiber(address, tag), Some(own)) if Arc::ptr_eq(address, own) => {
                core.end_wait_for_waker(*tag);
            }
            _ => self.post(),
        }
    }

    fn post(&self) {
        match self {
            Self::Fiber(address, tag) => {
                if address.inbox.post(*tag) {
                    address.notifier.get().inspect(|notifier| notifier.raise());
                }
            }
            Self::Thread(thread) => thread.unpark(),
        }
    }
}

/// Why a wait ended before its condition held.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum GaveUp {
    TimedOut,
    Unwinding,
}

/// Waits until `attempt` has a result. It is made again after every wake, and once more at the deadline.
///
/// `attempt` must not suspend: a wake that finds the fiber elsewhere is not kept.
#[inline(always)]
pub(crate) fn wait_for_waker<T>(
    deadline: Option<Instant>,
    mut attempt: impl FnMut() -> Option<T>,
) -> Result<T, GaveUp> {
    loop {
        if let Some(result) = attempt() {
            return Ok(result);
        }
        if sys::has_passed(deadline) {
            return Err(GaveUp::TimedOut);
        }
        with_current(
            #[inline(always)]
            |current| {
                match current {
                    Some(current) if current.is_unwinding() => return Err(GaveUp::Unwinding),
                    Some(current) => {
                        let _waiting = Waiting::begin(&current.core, &current.task);
                        current.pause(deadline);
                    }
                    None => park_thread(deadline),
                }
                Ok(())
            },
        )?;
    }
}

fn park_thread(deadline: Option<Instant>) {
    sys::time_left(deadline).map_or_else(thread::park, thread::park_timeout);
}

/// How other threads reach a scheduler.
pub(crate) struct Address {
    inbox: Inbox,
    notifier: OnceLock<Notifier>,
    birthplace: Birthplace,
}

impl Drop for Address {
    fn drop(&mut self) {
        if self.birthplace.is_elsewhere() {
            // The fork has closed it.
            std::mem::forget(self.notifier.take());
        }
    }
}

/// The scheduler's side.
#[derive(Default)]
pub(super) struct Remote {
    waiting: Cell<usize>,
    address: OnceCell<Arc<Address>>,
    /// The notifier, as the queue knows it.
    descriptor: OnceCell<Descriptor>,
    poll: Cell<Option<Token>>,
    /// The last poll failed, so the next sleep is a blind one.
    poll_failed: Cell<bool>,
    tags: RefCell<Vec<u64>>,
}

impl Remote {
    #[inline]
    pub fn is_awaited(&self) -> bool {
        self.waiting.get() > 0
    }

    #[inline]
    fn address(&self) -> &Arc<Address> {
        self.address.get_or_init(|| {
            Arc::new(Address {
                inbox: Inbox::default(),
                notifier: OnceLock::new(),
                birthplace: Birthplace::here(),
            })
        })
    }

    /// The queue has answered the poll of the notifier.
    #[cold]
    pub fn end_poll(&self, status: &Status) {
        self.poll.set(None);
        self.poll_failed
            .set(!matches!(status, Status::Done(Ok(_)) | Status::Ready));
        if let Some(notifier) = self.address().notifier.get() {
            notifier.clear();
        }
    }
}

struct Waiting<'a>(&'a Core, &'a Task);

impl<'a> Waiting<'a> {
    #[inline]
    fn begin(core: &'a Core, task: &'a Task) -> Self {
        core.remote.waiting.update(|waiting| waiting + 1);
        task.awaits_waker.set(true);
        Self(core, task)
    }
}

impl Drop for Waiting<'_> {
    #[inline]
    fn drop(&mut self) {
        let Self(core, task) = self;
        core.stop_awaiting_waker(task);
    }
}

impl Core {
    #[inline]
    pub(super) fn stop_awaiting_waker(&self, task: &Task) {
        if !task.awaits_waker.take() {
            return;
        }
        self.remote.waiting.update(|waiting| waiting - 1);
        if !self.remote.is_awaited()
            && let Some(token) = self.remote.poll.take()
        {
            self.cancel(token);
        }
    }

    /// A poll of the queue that a waker can end.
    #[inline(never)]
    pub(super) fn poll_with_inbox(&self, timeout: Option<Duration>) -> Result<(), QueueError> {
        let inbox = &self.remote.address().inbox;
        let mut timeout = timeout;
        if self.is_idle() && timeout != Some(Duration::ZERO) {
            if !inbox.has_mail() && !self.watch_notifier() {
                timeout = timeout.into_iter().chain([BLIND_INTERVAL]).min();
            }
            if !inbox.fall_asleep() {
                self.read_inbox();
                // The mail may have been stale, and nothing would end a sleep.
                timeout = Some(Duration::ZERO);
            }
        }
        let polled = self.poll_queue(timeout);
        self.read_inbox();
        polled
    }

    fn read_inbox(&self) {
        let mut tags = self.remote.tags.borrow_mut();
        self.remote.address().inbox.collect(&mut tags);
        tags.drain(..).for_each(|tag| self.end_wait_for_waker(tag));
    }

    #[inline]
    fn end_wait_for_waker(&self, tag: u64) {
        if let Some(task) = owner(&self.fibers.all.borrow(), tag)
            && task.awaits_waker.get()
            && task.state.get().is_parked()
        {
            self.interrupt(task);
        }
    }

    /// Says whether a raise will end the queue's next wait.
    fn watch_notifier(&self) -> bool {
        let remote = &self.remote;
        if remote.poll_failed.take() {
            return false;
        }
        // A raise that came after its mail was read answers the first poll at once.
        for _ in 0..2 {
            if remote.poll.get().is_some() {
                break;
            }
            let Ok(descriptor) = self.notifier_descriptor() else {
                break;
            };
            let poll = Request::new(Operation::Poll {
                descriptor,
                interest: Interest::Read,
            });
            match self.submit(poll.tagged(NOTIFIER_TAG).after(Attempt::WouldBlock)) {
                Submitted::Pending(token) => remote.poll.set(Some(token)),
                Submitted::Completed(completion) => remote.end_poll(&completion.status),
            }
        }
        remote.poll.get().is_some()
    }

    fn notifier_descriptor(&self) -> io::Result<Descriptor> {
        if let Some(descriptor) = self.remote.descriptor.get() {
            return Ok(descriptor.clone());
        }
        let notifier = Notifier::new()?;
        let copy = sys::duplicate(sys::borrow_handle(notifier.handle()))?;
        let descriptor = Descriptor::new(copy, DescriptorKind::Pipe);
        self.register(&descriptor, Interest::Read, false);
        self.remote.address().notifier.get_or_init(|| notifier);
        Ok(self.remote.descriptor.get_or_init(|| descriptor).clone())
    }
}
