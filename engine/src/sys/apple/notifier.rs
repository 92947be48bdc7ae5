//! A flag that any thread can raise and any poller can watch: a pipe.

use std::io;

use rustix::io::Errno;

use crate::sys::fork::KeptFromChildren;
use crate::sys::{Handle, RawHandle, counted, pipe};

#[derive(Debug)]
pub(crate) struct Notifier {
    _private: [KeptFromChildren; 2],
    reader: Handle,
    writer: Handle,
}

impl Notifier {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = pipe()?;
        Ok(Self {
            _private: [&reader, &writer].map(|end| KeptFromChildren::new(RawHandle::of(end))),
            reader,
            writer,
        })
    }

    /// Makes the handle readable. Every call is a new edge, cleared or not.
    pub fn raise(&self) {
        while counted(rustix::io::write(&self.writer, &[1])) == Err(Errno::AGAIN) {
            self.clear();
        }
    }

    pub fn clear(&self) {
        let mut bytes = [0; 512];
        while counted(rustix::io::read(&self.reader, &mut bytes)) == Ok(bytes.len()) {}
    }

    pub fn handle(&self) -> &Handle {
        &self.reader
    }
}
