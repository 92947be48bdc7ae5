//! Waking a fiber from another thread, on any queue.
//!
//! The other thread posts the fiber's tag to its scheduler's inbox. A scheduler reads its inbox
//! only while a fiber waits for it, and has its queue poll a notifier only when it is about to
//! sleep. So a busy scheduler costs the sender no system call, a sleeping one costs one for a
//! whole batch, and with nobody waiting nothing is pending to hide a deadlock.

use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::sync::atomic::{AtomicU8, Ordering::AcqRel, Ordering::Acquire};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::core::owner;
use super::task::Task;
use super::{Core, with_current};
use crate::sync::lock;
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

const AWAKE: u8 = 0;
const ASLEEP: u8 = 1;
const HAS_MAIL: u8 = 2;

/// Ends a [`wait_for_waker`] of the fiber, or else the thread, that made it.
#[derive(Clone)]
pub(crate) enum Waker {
    Fiber(Arc<Inbox>, u64),
    Thread(Thread),
}

impl Waker {
    pub fn current() -> Self {
        with_current(|current| match current {
            Some(current) => {
                Self::Fiber(Arc::clone(current.core.remote.inbox()), current.task.tag())
            }
            None => Self::Thread(thread::current()),
        })
    }

    pub fn wake(&self) {
        match self {
            Self::Fiber(inbox, tag) => inbox.post(*tag),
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

/// Waits until `is_met`, which is asked again after every wake, and once more at the deadline.
///
/// `is_met` must not suspend: a wake that finds the fiber elsewhere is not kept.
pub(crate) fn wait_for_waker(
    deadline: Option<Instant>,
    mut is_met: impl FnMut() -> bool,
) -> Result<(), GaveUp> {
    while !is_met() {
        let left = sys::time_left(deadline);
        if left == Some(Duration::ZERO) {
            return Err(GaveUp::TimedOut);
        }
        with_current(|current| {
            match (current, left) {
                (Some(current), _) if current.is_unwinding() => return Err(GaveUp::Unwinding),
                (Some(current), _) => {
                    let _waiting = Waiting::begin(&current.core, &current.task);
                    current.pause(deadline);
                }
                (None, Some(left)) => thread::park_timeout(left),
                (None, None) => thread::park(),
            }
            Ok(())
        })?;
    }
    Ok(())
}

pub(crate) struct Inbox {
    state: AtomicU8,
    tags: Mutex<Vec<u64>>,
    notifier: OnceLock<Notifier>,
    birthplace: Birthplace,
}

impl Inbox {
    fn post(&self, tag: u64) {
        lock(&self.tags).push(tag);
        if self.state.swap(HAS_MAIL, AcqRel) == ASLEEP
            && let Some(notifier) = self.notifier.get()
        {
            notifier.raise();
        }
    }
}

impl Drop for Inbox {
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
    inbox: OnceCell<Arc<Inbox>>,
    /// The notifier, as the queue knows it.
    descriptor: OnceCell<Descriptor>,
    poll: Cell<Option<Token>>,
    /// The last poll failed, so the next sleep is a blind one.
    poll_failed: Cell<bool>,
    tags: RefCell<Vec<u64>>,
}

impl Remote {
    pub fn is_awaited(&self) -> bool {
        self.waiting.get() > 0
    }

    fn inbox(&self) -> &Arc<Inbox> {
        self.inbox.get_or_init(|| {
            Arc::new(Inbox {
                state: AtomicU8::new(AWAKE),
                tags: Mutex::default(),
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
        if let Some(notifier) = self.inbox().notifier.get() {
            notifier.clear();
        }
    }
}

struct Waiting<'a>(&'a Core, &'a Task);

impl<'a> Waiting<'a> {
    fn begin(core: &'a Core, task: &'a Task) -> Self {
        core.remote.waiting.update(|waiting| waiting + 1);
        task.awaits_waker.set(true);
        Self(core, task)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let Self(core, task) = self;
        core.stop_awaiting_waker(task);
    }
}

impl Core {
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
        let inbox = self.remote.inbox();
        let mut timeout = timeout;
        if self.is_idle() && timeout != Some(Duration::ZERO) {
            if inbox.state.load(Acquire) == AWAKE && !self.watch_notifier() {
                timeout = timeout.into_iter().chain([BLIND_INTERVAL]).min();
            }
            if (inbox.state)
                .compare_exchange(AWAKE, ASLEEP, AcqRel, Acquire)
                .is_err()
            {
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
        let inbox = self.remote.inbox();
        if inbox.state.load(Acquire) == AWAKE || inbox.state.swap(AWAKE, AcqRel) != HAS_MAIL {
            return;
        }
        let mut tags = self.remote.tags.borrow_mut();
        std::mem::swap(&mut *tags, &mut lock(&inbox.tags));
        let all = self.fibers.all.borrow();
        for task in tags.drain(..).filter_map(|tag| owner(&all, tag)) {
            if task.awaits_waker.get() && task.state.get().is_parked() {
                self.interrupt(task);
            }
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
        self.remote.inbox().notifier.get_or_init(|| notifier);
        Ok(self.remote.descriptor.get_or_init(|| descriptor).clone())
    }
}
