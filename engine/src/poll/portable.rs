//! The portable selector, on the `polling` crate.

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use polling::{Event, PollMode, Poller};

#[cfg(target_os = "linux")]
use super::kqueue_rules::KqueueRules;
use super::selector::{EVENTS_PER_WAIT, Selector, Watching};
use crate::Events;
use crate::queue::Trigger;
use crate::sys::{self, RawHandle, counted};

enum System {
    Real(Poller),
    #[cfg(target_os = "linux")]
    Imitated(KqueueRules),
}

impl System {
    fn is_kqueue(&self) -> bool {
        cfg!(target_os = "macos") || !matches!(self, Self::Real(_))
    }

    fn add(&self, handle: RawHandle, interest: Event, mode: PollMode) -> io::Result<()> {
        counted(match self {
            // SAFETY: the selector's callers delete a handle before they close it.
            Self::Real(poller) => unsafe { poller.add_with_mode(handle.number(), interest, mode) },
            #[cfg(target_os = "linux")]
            Self::Imitated(kqueue) => kqueue.add(handle, interest, mode),
        })
    }

    fn modify(&self, handle: RawHandle, interest: Event, mode: PollMode) -> io::Result<()> {
        counted(match self {
            Self::Real(poller) => poller.modify_with_mode(handle, interest, mode),
            #[cfg(target_os = "linux")]
            Self::Imitated(kqueue) => kqueue.modify(handle, interest, mode),
        })
    }

    fn delete(&self, handle: RawHandle) -> io::Result<()> {
        counted(match self {
            Self::Real(poller) => poller.delete(handle),
            #[cfg(target_os = "linux")]
            Self::Imitated(kqueue) => kqueue.delete(handle),
        })
    }

    fn real(&self) -> Option<&Poller> {
        match self {
            Self::Real(poller) => Some(poller),
            #[cfg(target_os = "linux")]
            Self::Imitated(_) => None,
        }
    }
}

struct Portable {
    system: System,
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
            counted(self.system.real().map_or(Ok(()), Poller::notify))?;
        }
        Ok(())
    }

    fn interest(&self, watching: Watching) -> io::Result<Event> {
        let wants = |event| watching.wanted.contains(event);
        if wants(Events::PRIORITY) && self.system.is_kqueue() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let key = watching.key as usize;
        let mut interest =
            Event::new(key, wants(Events::READ), wants(Events::WRITE)).with_interrupt();
        if wants(Events::PRIORITY) {
            interest.set_priority(true);
        }
        Ok(interest)
    }

    #[cfg(unix)]
    fn add_to_kqueue(&self, handle: RawHandle, interest: Event, mode: PollMode) -> io::Result<()> {
        // kqueue would take it, and never call it readable at its end.
        if sys::is_regular(handle) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        self.system.add(handle, interest, mode).map_err(|error| {
            // The crate would refuse the next descriptor with this number.
            let _ = self.system.delete(handle);
            match error.raw_os_error() {
                Some(libc::EINVAL | libc::ENODEV | libc::ENOTSUP) => {
                    io::ErrorKind::Unsupported.into()
                }
                _ => error,
            }
        })
    }
}

pub(super) fn open() -> io::Result<(Arc<dyn Selector>, Harvester)> {
    Ok(open_on(System::Real(Poller::new()?)))
}

#[cfg(target_os = "linux")]
pub(super) fn open_with_kqueue_rules() -> io::Result<(Arc<dyn Selector>, Harvester)> {
    Ok(open_on(System::Imitated(KqueueRules::new()?)))
}

fn open_on(system: System) -> (Arc<dyn Selector>, Harvester) {
    let selector = Arc::new(Portable {
        system,
        is_waiting: AtomicBool::new(false),
    });
    let capacity = NonZeroUsize::new(EVENTS_PER_WAIT).expect("a wait takes some events");
    let events = polling::Events::with_capacity(capacity);
    (selector.clone(), Harvester { selector, events })
}

fn mode(watching: Watching) -> PollMode {
    match watching.trigger {
        Trigger::Level => PollMode::Level,
        Trigger::Edge => PollMode::Edge,
    }
}

impl Selector for Portable {
    fn add(&self, handle: RawHandle, watching: Watching) -> io::Result<()> {
        let (handle, interest) = (handle.pollable()?, self.interest(watching)?);
        #[cfg(unix)]
        if self.system.is_kqueue() {
            return self.add_to_kqueue(handle, interest, mode(watching));
        }
        match self.system.add(handle, interest, mode(watching)) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Err(io::ErrorKind::Unsupported.into())
            }
            result => result.and_then(|()| self.publish_change()),
        }
    }

    fn modify(&self, handle: RawHandle, watching: Watching) -> io::Result<()> {
        self.system
            .modify(handle, self.interest(watching)?, mode(watching))?;
        self.publish_change()
    }

    /// XNU keeps the trigger that a watch was first added with.
    fn change_trigger(&self, handle: RawHandle, from: Watching, to: Watching) -> io::Result<()> {
        self.delete(handle)?;
        self.add(handle, to)
            .inspect_err(|_| _ = self.add(handle, from))
    }

    fn delete(&self, handle: RawHandle) -> io::Result<()> {
        self.system.delete(handle)
    }

    fn supports_edges(&self) -> bool {
        self.system.real().is_none_or(Poller::supports_edge)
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
        let is_kqueue = self.selector.system.is_kqueue();
        let key_and_events = |event: Event| (event.key as u64, events_of(event, is_kqueue));
        match &self.selector.system {
            System::Real(poller) => {
                self.events.clear();
                self.selector.set_waiting(true);
                let waited = poller.wait(&mut self.events, timeout);
                self.selector.set_waiting(false);
                sys::count(sys::calls_per_polling_wait(timeout.is_some(), waited?));
                ready.extend(self.events.iter().map(key_and_events));
                Ok(())
            }
            #[cfg(target_os = "linux")]
            System::Imitated(kqueue) => {
                kqueue.wait(timeout, |event| ready.push(key_and_events(event)))
            }
        }
    }
}

#[inline]
fn events_of(event: Event, is_kqueue: bool) -> Events {
    let mut events = Events::empty();
    events.set(Events::READ, event.readable);
    events.set(Events::WRITE, event.writable);
    events.set(Events::PRIORITY, event.is_priority());
    events.set(Events::HANG_UP, event.is_interrupt());
    events.set(Events::ERROR, event.is_err() == Some(true));
    // Each filter has its own events there, and the crate calls a read filter writable only at the end.
    events.set(
        Events::READ_HANG_UP,
        is_kqueue && event.readable && event.writable,
    );
    events
}
