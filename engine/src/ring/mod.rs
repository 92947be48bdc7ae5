//! The Ring: the queue that performs operations itself.

// Parts of the seam serve one system's backend only.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod backend;
mod feed;
#[allow(unsafe_code)]
mod lanes;
#[allow(unsafe_code)]
mod lifecycle;
mod mailbox;
#[cfg(target_os = "linux")]
#[path = "uring/mod.rs"]
mod native;
#[cfg(windows)]
#[path = "iocp/mod.rs"]
mod native;
#[cfg(target_os = "macos")]
#[path = "no_native.rs"]
mod native;
mod notification;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod options;
mod orphans;
mod standing;
mod state;
#[allow(unsafe_code)]
#[cfg_attr(target_os = "macos", allow(dead_code))]
mod syscall;
mod threads;
mod watch;

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use backend::Backend;
use lifecycle::{Admission, Place};
use mailbox::Mailbox;
pub use options::{
    BackendKind, FORBID_IO_URING_VARIABLE, KernelLevel, Refusal, RingError, RingOptions,
    UringFeatures,
};
use state::State;

use crate::queue::BorrowedHandle;
use crate::queue::bare::{Bare, Woken, is_bare};
use crate::queue::wait::Driver;
use crate::sys::fork::Birthplace;
use crate::{
    Attempt, Capabilities, Completion, Descriptor, Interest, Operation, OperationQueue, QueueError,
    Registration, Request, Submitted, Token, sys,
};

/// The completion queue: io_uring or IOCP, or a pool of threads where the system offers neither.
///
/// Operations are handed to the backend in a batch, at the next wait. Dropping the Ring cancels
/// everything and waits for each answer. It stays on the thread that made it, because the kernel
/// ties requests to the thread that submitted them:
///
/// ```compile_fail,E0277
/// fn needs_send<T: Send>() {}
/// needs_send::<ringmark_engine::Ring>();
/// ```
pub struct Ring {
    birthplace: Birthplace,
    /// `None` only while it is being dropped.
    state: Option<Box<State>>,
    backend: BackendKind,
    supported: Capabilities,
    automatic: Capabilities,
    refusal: Option<Refusal>,
}

impl Ring {
    /// A Ring on the best backend that works here.
    pub fn new() -> Result<Self, RingError> {
        Self::options().build()
    }

    /// Settings to make one from.
    pub fn options() -> RingOptions {
        RingOptions::default()
    }

    fn assemble(
        backend: Box<dyn Backend>,
        mailbox: Arc<Mailbox>,
        refusal: Option<Refusal>,
        options: &RingOptions,
    ) -> Self {
        let mut supported = backend.capabilities();
        if !sys::CAN_READ_CACHED {
            supported -= Capabilities::NOWAIT_READS;
        }
        Self {
            birthplace: Birthplace::here(),
            backend: backend.kind(),
            supported,
            automatic: backend.automatic_capabilities(),
            refusal,
            state: Some(Box::new(State::new(backend, mailbox, options))),
        }
    }

    /// The backend that it runs on.
    pub fn backend(&self) -> BackendKind {
        self.backend
    }

    /// Why it fell back to threads, if it did.
    pub fn fallback_reason(&self) -> Option<&Refusal> {
        self.refusal.as_ref()
    }

    /// The optional parts of io_uring that it uses; none on other backends.
    pub fn uring_features(&self) -> UringFeatures {
        (self.state.as_ref()).map_or(UringFeatures::empty(), |state| state.backend.features())
    }

    /// A handle that becomes readable for every completion and due deadline, to embed the Ring in another loop.
    ///
    /// When it fires, wait with a zero timeout until nothing is returned. Every wait clears it, and
    /// what a wait leaves unreaped is not announced again. Once it has been asked for, each
    /// operation reaches the backend within `submit`, and one thread keeps time for deadlines.
    ///
    /// Ask for it while nothing is pending or registered: only then can io_uring give up
    /// [deferred task work](UringFeatures::DEFER_TASKRUN), under which it can fire milliseconds late.
    pub fn notification_handle(&mut self) -> Result<BorrowedHandle<'_>, QueueError> {
        Ok(sys::borrow_handle(self.state()?.notifier()?.handle()))
    }

    /// Holds back submissions until [`flush`](Self::flush), although the notification handle is in use.
    pub(crate) fn batch_until_flush(&mut self) -> Result<(), QueueError> {
        self.state()?.embedder_flushes = true;
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> Result<(), QueueError> {
        self.state()?.catch_up();
        Ok(())
    }

    #[inline]
    fn state(&mut self) -> Result<&mut State, QueueError> {
        match &mut self.state {
            Some(state) if !self.birthplace.is_elsewhere() => Ok(state),
            _ => Err(QueueError::Forked),
        }
    }

    /// Changes the state outside a wait, and tells an embedding loop what came of it.
    #[inline]
    fn change<T>(
        &mut self,
        change: impl FnOnce(&mut State) -> io::Result<T>,
    ) -> Result<T, QueueError> {
        let state = self.state()?;
        let changed = change(state);
        state.after_change();
        Ok(changed?)
    }
}

impl OperationQueue for Ring {
    fn submit(&mut self, mut request: Request) -> Submitted {
        let Ok(state) = self.state() else {
            return request.refuse_after_fork();
        };
        let token = match request.operation {
            Operation::Timer => state.ledger.insert_timer(request, Place::Parked),
            Operation::Any { .. } => state.submit_any(request, Place::Parked),
            _ => match state.admit(&mut request) {
                // Held for a batch, it would leave the device idle while the other fibers run.
                Admission::At(Place::Staged) if request.operation.is_direct_transfer() => {
                    let token = state.ledger.vacancy(Place::Staged).fill(request);
                    state.launch_staged();
                    // The next wait reports a failure.
                    let _ = state.backend.flush();
                    token
                }
                Admission::At(place) => state.ledger.vacancy(place).fill(request),
                Admission::Unserved(watch) => {
                    let token = state.ledger.vacancy(Place::Queued).fill(request);
                    state.reconcile(watch);
                    token
                }
                Admission::Ended(status) => {
                    state.after_change();
                    return request.complete_inline(status);
                }
            },
        };
        state.after_change();
        Submitted::Pending(token)
    }

    fn submit_bare(
        &mut self,
        it: &Descriptor,
        interest: Interest,
        after: Attempt,
        tag: u32,
    ) -> Bare {
        let takes_it = interest == Interest::Read && !self.automatic.is_empty();
        let Some(state) = self.state().ok().filter(|_| takes_it) else {
            return Bare::Declined;
        };
        let bare = state.begin_bare(it, tag, |state, waiter| state.park_bare(it, after, waiter));
        state.after_change();
        bare
    }

    fn take_woken(&mut self, woken: &mut Vec<Woken>) {
        if let Ok(state) = self.state() {
            state.take_woken(woken);
        }
    }

    fn cancel(&mut self, token: Token) -> Result<(), QueueError> {
        self.change(|state| {
            if is_bare(token) {
                state.cancel_bare(token);
            } else if !state.ledger.discard_timer(token) {
                state.cancel(token);
            }
            Ok(())
        })
    }

    fn add(&mut self, registration: &Registration) -> Result<(), QueueError> {
        self.change(|state| state.register(registration))
    }

    fn remove(&mut self, descriptor: &Descriptor, interest: Interest) -> Result<(), QueueError> {
        self.change(|state| {
            state.unregister(descriptor, interest);
            Ok(())
        })
    }

    fn wait_completions(
        &mut self,
        timeout: Option<Duration>,
        max: usize,
        completions: &mut Vec<Completion>,
    ) -> Result<(), QueueError> {
        let state = self.state()?;
        if max == 0 {
            return Err(QueueError::ZeroMax);
        }
        state.wait_for_any_to_finish(timeout)?;
        state.ledger.deliver(max, completions);
        state.after_wait();
        Ok(())
    }

    #[inline]
    fn count_pending(&self) -> usize {
        self.state.as_ref().map_or(0, |state| state.ledger.len())
    }

    fn supported_capabilities(&self) -> Capabilities {
        self.supported
    }

    fn automatic_capabilities(&self) -> Capabilities {
        self.automatic
    }

    fn settle(&mut self, descriptor: &Descriptor) -> Result<(), QueueError> {
        self.change(|state| state.settle(descriptor))
    }

    fn restore(&mut self, completion: Completion) {
        // In a forked child there is nobody to give it back to.
        let _ = self.change(|state| {
            state.restore(completion);
            Ok(())
        });
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        let Some(state) = self.state.take() else {
            return;
        };
        if self.birthplace.is_elsewhere() {
            return state.abandon();
        }
        // Closing a ring is no barrier: until every call is answered, buffers are leaked rather than freed.
        let mut state = ManuallyDrop::new(state);
        if state.drain().is_ok() {
            drop(ManuallyDrop::into_inner(state));
        }
    }
}

impl fmt::Debug for Ring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ring")
            .field("backend", &self.backend)
            .field("pending", &self.count_pending())
            .finish_non_exhaustive()
    }
}
