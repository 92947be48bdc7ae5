//! The `polling` crate as it behaves on XNU's kqueue, imitated on epoll for tests.
//!
//! - Reading and writing are two filters, each with its own events.
//! - A filter keeps the `EV_CLEAR` that it was first added with, until it is deleted.
//! - No event tells of a hang-up, an error or urgent data. A read filter at the end also counts as writable.
//! - A regular file is accepted, and is not readable at its end. Here it is never reported.
//! - A device such as `/dev/null` is refused with `EINVAL`, and the crate still counts it as added.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Mutex;
use std::time::Duration;

use polling::{Event, PollMode};
use rustix::event::Timespec;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::io::Errno;

use super::selector::EVENTS_PER_WAIT;
use crate::Interest;
use crate::sync::lock;
use crate::sys::{self, RawHandle};

const READ_FILTER: EventFlags = EventFlags::IN.union(EventFlags::RDHUP);
const AT_THE_END: EventFlags = EventFlags::RDHUP
    .union(EventFlags::HUP)
    .union(EventFlags::ERR);

pub(super) struct KqueueRules {
    /// For reading and for writing.
    filters: [OwnedFd; 2],
    /// By table index: the flags that each filter was attached with.
    sources: Mutex<HashMap<usize, [Option<EventFlags>; 2]>>,
}

impl KqueueRules {
    pub fn new() -> io::Result<Self> {
        let filter = || epoll::create(CreateFlags::CLOEXEC);
        Ok(Self {
            filters: [filter()?, filter()?],
            sources: Mutex::default(),
        })
    }

    pub fn add(&self, handle: RawHandle, interest: Event, mode: PollMode) -> io::Result<()> {
        if lock(&self.sources)
            .insert(handle.index(), [None; 2])
            .is_some()
        {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        self.modify(handle, interest, mode)
    }

    pub fn modify(&self, handle: RawHandle, interest: Event, mode: PollMode) -> io::Result<()> {
        let mut sources = lock(&self.sources);
        let attached = sources
            .get_mut(&handle.index())
            .ok_or(io::ErrorKind::NotFound)?;
        let key = EventData::new_u64(interest.key as u64);
        let wanted = [
            (interest.readable, READ_FILTER),
            (interest.writable, EventFlags::OUT),
        ];
        for ((filter, attached), (is_wanted, mut flags)) in
            self.filters.iter().zip(attached).zip(wanted)
        {
            flags.set(EventFlags::ET, mode == PollMode::Edge);
            match (*attached, is_wanted) {
                (None, false) => {}
                (None, true) if sys::is_regular(handle) => {}
                (None, true) => match epoll::add(filter, handle, key, flags) {
                    Err(Errno::PERM) => return Err(Errno::INVAL.into()),
                    added => *attached = Some(added.map(|()| flags)?),
                },
                (Some(first), true) => epoll::modify(filter, handle, key, first)?,
                (Some(_), false) => *attached = epoll::delete(filter, handle).map(|()| None)?,
            }
        }
        Ok(())
    }

    pub fn delete(&self, handle: RawHandle) -> io::Result<()> {
        self.modify(handle, Event::none(0), PollMode::Oneshot)?;
        lock(&self.sources).remove(&handle.index());
        Ok(())
    }

    pub fn wait(&self, timeout: Option<Duration>, mut report: impl FnMut(Event)) -> io::Result<()> {
        let watched = self
            .filters
            .each_ref()
            .map(|filter| (RawHandle::of(filter), Interest::Read));
        sys::poll(&watched, timeout, |_, _| {})?;
        let mut found = Vec::with_capacity(EVENTS_PER_WAIT);
        for (filter, reads) in self.filters.iter().zip([true, false]) {
            let room = rustix::buffer::spare_capacity(&mut found);
            epoll::wait(filter, room, Some(&Timespec::default()))?;
            for epoll::Event { flags, data, .. } in found.drain(..) {
                let writable = !reads || flags.intersects(AT_THE_END);
                report(Event::new(data.u64() as usize, reads, writable));
            }
        }
        Ok(())
    }
}
