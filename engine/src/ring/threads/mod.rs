//! The thread backend: sockets and pipes wait on one poller thread, and files go to the workers.

#[allow(unsafe_code)]
mod poller;

use std::io;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use poller::Poller;

use super::BackendKind;
use super::backend::{Answer, Backend, Key, Reply};
use super::mailbox::Mailbox;
use super::syscall::{Opcode, Syscall};
use crate::poll::watcher::Target;
use crate::queue::Trigger;
use crate::spec::QueueKind;
use crate::sys::{self, Notifier, RawHandle};
use crate::{Attempt, Capabilities, Interest};

struct Threads {
    poller: Arc<Poller>,
    poller_thread: Option<JoinHandle<()>>,
    /// Ends the owner's sleep.
    waker: Arc<Notifier>,
    /// Not yet handed over.
    batch: Vec<(Key, Syscall, Attempt)>,
    stopped: Vec<Key>,
}

pub(super) fn open(mailbox: &Arc<Mailbox>) -> io::Result<Box<dyn Backend>> {
    let waker = Arc::new(Notifier::new()?);
    let for_mailbox = Arc::clone(&waker);
    mailbox.set_waker(move || for_mailbox.raise());
    let (poller, thread) = Poller::spawn(Arc::clone(mailbox))?;
    let (batch, stopped) = Default::default();
    Ok(Box::new(Threads {
        poller,
        poller_thread: Some(thread),
        waker,
        batch,
        stopped,
    }))
}

impl Threads {
    fn sleep(&self, timeout: Option<Duration>) -> io::Result<()> {
        if timeout == Some(Duration::ZERO) {
            return Ok(());
        }
        let waker = (RawHandle::of(self.waker.handle()), Interest::Read);
        sys::poll(&[waker], timeout, |_, _| self.waker.clear())
    }
}

impl Backend for Threads {
    fn kind(&self) -> BackendKind {
        BackendKind::Threads
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = QueueKind::Threads.capabilities();
        capabilities.set(Capabilities::EDGE_REGISTRATIONS, self.poller.supports_edges);
        capabilities
    }

    fn needs_worker(&self, call: &Syscall) -> bool {
        call.is_on_file() || matches!(call.opcode, Opcode::Sync(_))
    }

    fn start(&mut self, key: Key, call: Syscall, attempt: Attempt) {
        self.batch.push((key, call, attempt));
    }

    fn cancel(&mut self, key: Key, _handle: RawHandle) {
        if self.poller.withdraw(&mut self.batch, key) {
            self.stopped.push(key);
        }
    }

    fn register(&mut self, target: Target, interest: Interest, trigger: Trigger) -> io::Result<()> {
        self.poller.register(target, interest, trigger)
    }

    fn unregister(&mut self, handle: RawHandle, interest: Interest) {
        self.poller.unregister(handle, interest);
    }

    fn flush(&mut self) -> io::Result<()> {
        self.poller.hand_over(&mut self.batch);
        Ok(())
    }

    fn wait(
        &mut self,
        timeout: Option<Duration>,
        mailbox: &Mailbox,
        answers: &mut Vec<Answer>,
    ) -> io::Result<()> {
        self.flush()?;
        let timeout = sys::zero_unless(self.stopped.is_empty(), timeout);
        let slept = mailbox.sleep(timeout, answers, |timeout| self.sleep(timeout));
        // After the mailbox, which may hold earlier answers of a multishot that was stopped.
        let stopped = |key| Answer::last(key, Reply::Stopped);
        answers.extend(self.stopped.drain(..).map(stopped));
        slept
    }

    fn has_work(&mut self) -> bool {
        !self.stopped.is_empty()
    }

    fn listen_to(&mut self, _mailbox: &Mailbox) -> io::Result<()> {
        Ok(())
    }

    fn announce_on(&mut self, _notifier: &Arc<Notifier>) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.poller.close();
        drop(self.poller_thread.take().map(JoinHandle::join));
    }
}
