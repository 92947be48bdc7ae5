//! The portable selector, on the `polling` crate.

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use polling::{Event, PollMode, Poller};

use super::selector::{EVENTS_PER_WAIT, Selector, Watching};
use crate::sys::{self, RawHandle, counted};
use crate::{Events, Trigger};

struct Portable {
    poller: Poller,
    /// Kept on Windows only. There `polling` can miss a change that is made just as a wait begins.
    is_waiting: AtomicBool,
}

impl Portable {
    #[inline]
    fn set_waiting(&self, is_waiting: bool) {
        if cfg!(windows) {
            self.is_waiting.store(is_waiting, SeqCst);
        }
    }

    /// Has a wait on another thread begin again, with the change.
    #[inline]
    fn publish_change(&self) -> io::Result<()> {
        if cfg!(windows) && self.is_waiting.swap(false, SeqCst) {
            counted(self.poller.notify())?;
        }
        Ok(())
    }
}

pub(super) fn open() -> io::Result<(Arc<dyn Selector>, Harvester)> {
    let selector = Arc::new(Portable {
        poller: Poller::new()?,
        is_waiting: AtomicBool::new(false),
    });
    let capacity = NonZeroUsize::new(EVENTS_PER_WAIT).expect("a wait takes some events");
    let events = polling::Events::with_capacity(capacity);
    Ok((selector.clone(), Harvester { selector, events }))
}

fn interest(watching: Watching) -> io::Result<Event> {
    let wants = |event| watching.wanted.contains(event);
    if wants(Events::PRIORITY) && !sys::POLLING_SEES_PRIORITY {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let mut interest = Event::new(
        watching.key as usize,
        wants(Events::READ),
        wants(Events::WRITE),
    )
    .with_interrupt();
    if wants(Events::PRIORITY) {
        interest.set_priority(true);
    }
    Ok(interest)
}

fn mode(watching: Watching) -> PollMode {
    match watching.trigger {
        Trigger::Level => PollMode::Level,
        Trigger::Edge => PollMode::Edge,
    }
}

impl Selector for Portable {
    fn add(&self, handle: RawHandle, watching: Watching) -> io::Result<()> {
        let (source, interest) = (handle.pollable()?.number(), interest(watching)?);
        // SAFETY: the trait's callers delete a handle before they close it.
        match counted(unsafe { self.poller.add_with_mode(source, interest, mode(watching)) }) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Err(io::ErrorKind::Unsupported.into())
            }
            result => result.and_then(|()| self.publish_change()),
        }
    }

    fn modify(&self, handle: RawHandle, watching: Watching) -> io::Result<()> {
        counted(
            self.poller
                .modify_with_mode(handle, interest(watching)?, mode(watching)),
        )?;
        self.publish_change()
    }

    fn delete(&self, handle: RawHandle) -> io::Result<()> {
        counted(self.poller.delete(handle))
    }

    fn supports_edges(&self) -> bool {
        self.poller.supports_edge()
    }

    fn reports_read_hang_up(&self) -> bool {
        false
    }

    fn handle(&self) -> Option<RawHandle> {
        None
    }
}

pub(crate) struct Harvester {
    selector: Arc<Portable>,
    events: polling::Events,
}

impl Harvester {
    pub fn wait(
        &mut self,
        timeout: Option<Duration>,
        ready: &mut Vec<(u64, Events)>,
    ) -> io::Result<()> {
        self.events.clear();
        self.selector.set_waiting(true);
        let waited = self.selector.poller.wait(&mut self.events, timeout);
        self.selector.set_waiting(false);
        let event_count = waited?;
        sys::count(sys::calls_per_polling_wait(timeout.is_some(), event_count));
        ready.extend(self.events.iter().map(|event| {
            let mut events = Events::empty();
            events.set(Events::READ, event.readable);
            events.set(Events::WRITE, event.writable);
            events.set(Events::PRIORITY, event.is_priority());
            events.set(Events::HANG_UP, event.is_interrupt());
            events.set(Events::ERROR, event.is_err() == Some(true));
            (event.key as u64, events)
        }));
        Ok(())
    }
}
