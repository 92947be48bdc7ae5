//! The io_uring backend.

#[allow(unsafe_code)]
mod buffers;
#[allow(unsafe_code)]
mod entry;
mod fixed;
#[allow(unsafe_code)]
mod kernel;
mod position;
mod setup;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use buffers::BufferRing;
use entry::{Purpose, Submission};
use fixed::FixedFiles;
use kernel::Kernel;
use position::Positions;

use super::backend::{Answer, Backend, Chunk, Key, Reply};
use super::mailbox::Mailbox;
use super::syscall::{Opcode, Syscall};
use super::{BackendKind, Refusal, RingOptions, UringFeatures};
use crate::poll::watcher::Target;
use crate::queue::Trigger;
use crate::spec::{Mode, QueueKind};
use crate::sys::{self, Notifier, RawHandle};
use crate::{Attempt, Capabilities, DescriptorKind, Interest};

pub(super) const KIND: BackendKind = BackendKind::IoUring;

struct Uring {
    // Closed before the buffers that are registered with it are freed.
    kernel: Kernel,
    buffers: Option<BufferRing>,
    fixed: Option<FixedFiles>,
    /// Raised by worker threads, and watched by a multishot poll. It is never read.
    waker: Option<Arc<Notifier>>,
    /// Answers that did not come from the kernel.
    injected: Vec<Answer>,
    positions: Positions,
}

pub(super) fn open(options: &mut RingOptions) -> Result<Box<dyn Backend>, Refusal> {
    let kernel = setup::open(options)?;
    let fixed = match options.fixed_files {
        _ if !kernel.features.contains(UringFeatures::FIXED_FILES) => None,
        Mode::Off => None,
        Mode::Auto => Some(FixedFiles::by_age()),
        Mode::On => Some(FixedFiles::for_all(&kernel).map_err(Refusal::Setup)?),
    };
    Ok(Box::new(Uring {
        kernel,
        fixed,
        buffers: None,
        waker: None,
        injected: Vec::new(),
        positions: Positions::default(),
    }))
}

impl Uring {
    fn watch_waker(&mut self) {
        if let Some(waker) = &self.waker {
            self.kernel
                .push(Submission::waker(RawHandle::of(waker.handle())));
        }
    }
}

impl Backend for Uring {
    fn kind(&self) -> BackendKind {
        KIND
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = QueueKind::Uring.capabilities();
        capabilities.set(
            Capabilities::MULTISHOT_RECV,
            self.features().contains(UringFeatures::MULTISHOT_RECV),
        );
        capabilities
    }

    /// Before Linux 6.1, which brought deferred task work, a multishot poll could lose events.
    fn automatic_capabilities(&self) -> Capabilities {
        let is_auto = |it| QueueKind::Uring.default_mode(it) == Mode::Auto;
        let is_sound = self.features().contains(UringFeatures::DEFER_TASKRUN);
        Capabilities::all_that(|it| is_sound && is_auto(it))
    }

    fn features(&self) -> UringFeatures {
        self.kernel.features
    }

    fn needs_worker(&self, _call: &Syscall) -> bool {
        false
    }

    fn can_receive_ahead(&mut self, kind: DescriptorKind) -> bool {
        let needed = match kind {
            DescriptorKind::Socket => UringFeatures::MULTISHOT_RECV,
            DescriptorKind::Pipe => UringFeatures::MULTISHOT_READ,
            _ => return false,
        };
        if self.features().contains(needed) && self.buffers.is_none() {
            self.buffers = BufferRing::register(&self.kernel.ring.submitter()).ok();
        }
        self.features().contains(needed) && self.buffers.is_some()
    }

    #[inline]
    fn start(&mut self, key: Key, call: Syscall, attempt: Attempt) {
        if let Some(faults) = &mut self.kernel.faults
            && !matches!(
                call.opcode,
                Opcode::Poll { .. } | Opcode::Connect(_) | Opcode::Sync(_)
            )
            && faults.would_block()
        {
            let again = Reply::Done(Err(rustix::io::Errno::AGAIN.into()));
            return self.injected.push(Answer::last(key, again));
        }
        self.positions.note(key, &call);
        let is_fixed = (self.fixed.as_mut())
            .is_some_and(|fixed| fixed.note_call(&self.kernel, call.target.handle));
        self.kernel
            .push(Submission::call(key, &call, attempt).on_fixed_file(is_fixed));
    }

    fn cancel(&mut self, key: Key, _handle: RawHandle) {
        self.kernel.push(Submission::cancel(key));
    }

    fn register(&mut self, target: Target, interest: Interest, _: Trigger) -> io::Result<()> {
        if let Some(fixed) = &mut self.fixed {
            fixed.add(target.handle, interest);
        }
        Ok(())
    }

    fn unregister(&mut self, handle: RawHandle, interest: Interest) {
        if let Some(fixed) = &mut self.fixed {
            fixed.remove(&mut self.kernel, handle, interest);
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.kernel.submit()
    }

    fn wait(
        &mut self,
        timeout: Option<Duration>,
        mailbox: &Mailbox,
        answers: &mut Vec<Answer>,
    ) -> io::Result<()> {
        let timeout = sys::zero_unless(self.injected.is_empty(), timeout);
        let entered = mailbox.sleep(
            timeout,
            answers,
            #[inline(always)]
            |timeout| self.kernel.submit_and_wait(timeout),
        );
        answers.append(&mut self.injected);
        let mut waker_ended = false;
        let completions = self.kernel.ring.completion();
        let was_in_vain = completions.is_empty();
        for completion in completions {
            match entry::purpose(&completion) {
                Purpose::Answer(key) => answers.push(entry::answer(key, &completion)),
                Purpose::Waker { ended } => waker_ended |= ended,
                Purpose::Nothing => {}
            }
        }
        if was_in_vain {
            self.kernel.lower_stale_flag();
        }
        self.positions.mend(answers);
        if waker_ended {
            self.watch_waker();
        }
        entered
    }

    #[inline]
    fn has_work(&mut self) -> bool {
        !self.injected.is_empty() || self.kernel.has_work()
    }

    fn bytes_of(&self, chunk: Chunk) -> &[u8] {
        (self.buffers.as_ref()).map_or(&[], |buffers| buffers.bytes_of(chunk))
    }

    fn give_back(&mut self, chunk: Chunk) {
        if let Some(buffers) = &mut self.buffers {
            buffers.provide(chunk.id);
        }
    }

    fn listen_to(&mut self, mailbox: &Mailbox) -> io::Result<()> {
        let waker = Arc::new(Notifier::new()?);
        self.waker = Some(Arc::clone(&waker));
        mailbox.set_waker(move || waker.raise());
        self.watch_waker();
        Ok(())
    }

    /// Newer kernels announce deferred work for a socket only after an RCU grace period, some 16 ms late.
    fn prepare_for_embedding(&mut self) -> io::Result<()> {
        if !self.features().contains(UringFeatures::DEFER_TASKRUN) {
            return Ok(());
        }
        let mut kernel = setup::without_deferring(&self.kernel)?;
        self.fixed.iter_mut().for_each(FixedFiles::forget_table);
        kernel.faults = self.kernel.faults.take();
        self.kernel = kernel;
        self.buffers = None;
        self.watch_waker();
        Ok(())
    }

    fn announce_on(&mut self, notifier: &Arc<Notifier>) -> io::Result<()> {
        let event = RawHandle::of(notifier.handle()).number();
        sys::counted(self.kernel.ring.submitter().register_eventfd(event))
    }

    /// Some kernels, such as 6.12.117, announce deferred work for a ready descriptor once for each registration.
    fn announce_again(&mut self, notifier: &Arc<Notifier>) -> io::Result<()> {
        if !self.features().contains(UringFeatures::DEFER_TASKRUN) {
            return Ok(());
        }
        // It fails if the last registration did.
        let _ = sys::counted(self.kernel.ring.submitter().unregister_eventfd());
        self.announce_on(notifier)
    }
}
