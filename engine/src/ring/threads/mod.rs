//! The thread backend: sockets and pipes wait on one poller thread, and files go to the workers.

mod poller;

use std::io;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use poller::Poller;
use smallvec::SmallVec;

use super::BackendKind;
use super::backend::{Answer, Backend, Key, Reply};
use super::call::{Action, Call};
use super::mailbox::Mailbox;
use crate::poll::watcher::Target;
use crate::sys::{self, Notifier, RawHandle};
use crate::{Attempt, Capabilities, DescriptorKind, Interest, Output, Trigger};

struct Threads {
    poller: Arc<Poller>,
    poller_thread: Option<JoinHandle<()>>,
    /// Ends the owner's sleep.
    waker: Arc<Notifier>,
    /// Not yet handed over.
    batch: Vec<(Key, Call, Attempt)>,
    /// The owner polls these itself: the poller thread would not see signals aimed at the owner's.
    signal_polls: Vec<(Key, RawHandle)>,
    stopped: Vec<Key>,
}

pub(super) fn open(mailbox: &Arc<Mailbox>) -> io::Result<Box<dyn Backend>> {
    let waker = Arc::new(Notifier::new()?);
    let for_mailbox = Arc::clone(&waker);
    mailbox.set_waker(move || for_mailbox.raise());
    let (poller, thread) = Poller::spawn(Arc::clone(mailbox))?;
    let (batch, signal_polls, stopped) = Default::default();
    Ok(Box::new(Threads {
        poller,
        poller_thread: Some(thread),
        waker,
        batch,
        signal_polls,
        stopped,
    }))
}

impl Threads {
    fn sleep(&mut self, timeout: Option<Duration>, ready: &mut Vec<Answer>) -> io::Result<()> {
        if timeout == Some(Duration::ZERO) && self.signal_polls.is_empty() {
            return Ok(());
        }
        let handles = self
            .signal_polls
            .iter()
            .map(|(_, handle)| *handle)
            .chain([RawHandle::of(self.waker.handle())]);
        let watched: SmallVec<[_; 4]> = handles.map(|handle| (handle, Interest::Read)).collect();
        sys::poll(&watched, timeout, |position, events| {
            match self.signal_polls.get(position) {
                Some(&(key, _)) => {
                    ready.push(Answer::last(key, Reply::Done(Ok(Output::Events(events)))))
                }
                None => self.waker.clear(),
            }
        })?;
        self.signal_polls
            .retain(|(key, _)| ready.iter().all(|answer| answer.key != *key));
        Ok(())
    }
}

impl Backend for Threads {
    fn kind(&self) -> BackendKind {
        BackendKind::Threads
    }

    fn capabilities(&self) -> Capabilities {
        if self.poller.supports_edges {
            Capabilities::EDGE_REGISTRATIONS
        } else {
            Capabilities::empty()
        }
    }

    fn needs_worker(&self, call: &Call) -> bool {
        call.target.kind == DescriptorKind::File || matches!(call.action, Action::Sync(_))
    }

    fn start(&mut self, key: Key, call: Call, attempt: Attempt) {
        match call.action {
            Action::PollSignals => self.signal_polls.push((key, call.target.handle)),
            _ => self.batch.push((key, call, attempt)),
        }
    }

    fn cancel(&mut self, key: Key, _handle: RawHandle) {
        let signal_poll = self
            .signal_polls
            .iter()
            .position(|(polled, _)| *polled == key);
        if signal_poll
            .map(|position| self.signal_polls.remove(position))
            .is_some()
            || self.poller.withdraw(&mut self.batch, key)
        {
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
        let timeout = if self.stopped.is_empty() {
            timeout
        } else {
            Some(Duration::ZERO)
        };
        let mut signals = Vec::new();
        let slept = mailbox.sleep(timeout, answers, |timeout| {
            self.sleep(timeout, &mut signals)
        });
        // After the mailbox, which may hold earlier answers of a multishot that was stopped.
        answers.extend(
            self.stopped
                .drain(..)
                .map(|key| Answer::last(key, Reply::Stopped)),
        );
        answers.append(&mut signals);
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
