//! A flag that any thread can raise and any poller can watch.

use std::io;

use rustix::event::EventfdFlags;

use crate::sys::fork::KeptFromChildren;
use crate::sys::{Handle, RawHandle, counted};

#[derive(Debug)]
pub(crate) struct Notifier {
    _private: KeptFromChildren,
    event: Handle,
}

impl Notifier {
    pub fn new() -> io::Result<Self> {
        let flags = EventfdFlags::NONBLOCK | EventfdFlags::CLOEXEC;
        let event = counted(rustix::event::eventfd(0, flags))?;
        Ok(Self {
            _private: KeptFromChildren::new(RawHandle::of(&event)),
            event,
        })
    }

    /// Makes the handle readable. Every call is a new edge, cleared or not.
    pub fn raise(&self) {
        // It fails only when the counter is full, and then it is readable.
        let _ = counted(rustix::io::write(&self.event, &1u64.to_ne_bytes()));
    }

    pub fn clear(&self) {
        // It fails only when it is clear already.
        let _ = counted(rustix::io::read(&self.event, &mut [0; 8]));
    }

    pub fn handle(&self) -> &Handle {
        &self.event
    }
}
