//! epoll, called directly.

use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;
use std::{io, ptr};

use rustix::event::Timespec;
use rustix::event::epoll::{self, CreateFlags, Event, EventData, EventFlags};
use rustix::io::Errno;

use super::selector::{EVENTS_PER_WAIT, Selector, Watching};
use crate::queue::Trigger;
use crate::sys::{self, RawHandle, counted};
use crate::{Events, Interest};

struct Epoll(OwnedFd);

pub(super) fn open() -> io::Result<(Arc<dyn Selector>, Harvester)> {
    let epoll = Arc::new(Epoll(counted(epoll::create(CreateFlags::CLOEXEC))?));
    let slack = counted(rustix::thread::current_timer_slack());
    let harvester = Harvester {
        epoll: epoll.clone(),
        events: Vec::with_capacity(EVENTS_PER_WAIT),
        has_pwait2: true,
        slack: slack.map_or(Duration::ZERO, Duration::from_nanos),
    };
    Ok((epoll, harvester))
}

fn flags(watching: Watching) -> EventFlags {
    let mut flags = EventFlags::from_bits_retain(sys::poll_bits(watching.wanted).bits().into());
    if watching.trigger == Trigger::Edge {
        // Urgent data cuts reads short, so it must be seen even if nobody waits for it.
        flags |= EventFlags::ET | EventFlags::PRI;
    }
    flags
}

impl Selector for Epoll {
    fn add(&self, handle: RawHandle, watching: Watching) -> io::Result<()> {
        let key = EventData::new_u64(watching.key);
        match counted(epoll::add(&self.0, handle, key, flags(watching))) {
            Err(Errno::PERM) => Err(io::ErrorKind::Unsupported.into()),
            result => Ok(result?),
        }
    }

    fn modify(&self, handle: RawHandle, watching: Watching) -> io::Result<()> {
        let (key, flags) = (EventData::new_u64(watching.key), flags(watching));
        Ok(counted(epoll::modify(&self.0, handle, key, flags))?)
    }

    fn delete(&self, handle: RawHandle) -> io::Result<()> {
        Ok(counted(epoll::delete(&self.0, handle))?)
    }

    fn supports_edges(&self) -> bool {
        true
    }

    fn reports_read_hang_up(&self) -> bool {
        true
    }

    fn handle(&self) -> Option<RawHandle> {
        Some(RawHandle::of(&self.0))
    }
}

pub(crate) struct Harvester {
    epoll: Arc<Epoll>,
    events: Vec<Event>,
    has_pwait2: bool,
    /// What the kernel adds to this thread's timeouts, unless another timer wakes it sooner.
    slack: Duration,
}

// SAFETY: an event's data could be a pointer, but ours are plain numbers.
unsafe impl Send for Harvester {}

impl Harvester {
    #[inline(always)]
    fn wait_whole_millis(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        let millis = timeout.map(|timeout| timeout.as_millis().min(i32::MAX as u128) as i64);
        let timeout = millis.map(|millis| Timespec {
            tv_sec: millis / 1000,
            tv_nsec: millis % 1000 * 1_000_000,
        });
        let room = rustix::buffer::spare_capacity(&mut self.events);
        sys::count(1);
        epoll::wait(&self.epoll.0, room, timeout.as_ref())?;
        Ok(())
    }

    fn wait_precisely(&mut self, timeout: Duration) -> io::Result<()> {
        // If that ends the wait early, the caller waits again. A wait cut to nearly nothing would spin.
        let timeout = if timeout > self.slack.saturating_mul(2) {
            timeout - self.slack
        } else {
            timeout
        };
        if self.has_pwait2 {
            let timeout = Timespec {
                tv_sec: 0,
                tv_nsec: timeout.subsec_nanos().into(),
            };
            // SAFETY: the kernel writes at most `capacity` events and returns how many; `Timespec` has its layout.
            unsafe {
                let (epoll, room) = (self.epoll.0.as_raw_fd(), self.events.capacity());
                let (events, timeout) = (self.events.as_mut_ptr(), &raw const timeout);
                let (call, mask) = (libc::SYS_epoll_pwait2, ptr::null::<u8>());
                let found = libc::syscall(call, epoll, events, room, timeout, mask, 0usize);
                sys::count(1);
                if found >= 0 {
                    self.events.set_len(found as usize);
                    return Ok(());
                }
            }
            let error = io::Error::last_os_error();
            // Kernels before 5.11 lack the call, and older seccomp profiles refuse it.
            if !matches!(error.raw_os_error(), Some(libc::ENOSYS | libc::EPERM)) {
                return Err(error);
            }
            self.has_pwait2 = false;
        }
        let readable = (RawHandle::of(&self.epoll.0), Interest::Read);
        sys::poll(&[readable], Some(timeout), |_, _| {})?;
        self.wait_whole_millis(Some(Duration::ZERO))
    }

    #[inline(always)]
    pub fn wait(
        &mut self,
        timeout: Option<Duration>,
        ready: &mut Vec<(u64, Events)>,
    ) -> io::Result<()> {
        self.events.clear();
        // The precise call costs more, so a long wait rounds down and leaves the rest to the next.
        let waited = match timeout {
            Some(timeout) if !timeout.is_zero() && timeout < Duration::from_millis(2) => {
                self.wait_precisely(timeout)
            }
            _ => self.wait_whole_millis(timeout),
        };
        let seen = |event: &Event| {
            (
                event.data.u64(),
                sys::events_from_bits({ event.flags }.bits()),
            )
        };
        ready.extend(self.events.iter().map(seen));
        match waited {
            Err(error) if error.kind() != io::ErrorKind::Interrupted => Err(error),
            _ => Ok(()),
        }
    }
}
