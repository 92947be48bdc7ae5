//! What TCP and Unix streams share.

use std::io;
use std::net::{Shutdown, SocketAddr};
use std::time::{Duration, Instant};

use socket2::{SockAddr, Socket, Type};

use super::action::{Action, Ended, First, Repeat};
use super::{Source, Stream, kind};
use crate::sys::{self, Handle};
use crate::{Capabilities, Descriptor, DescriptorKind, Interest, Operation, Output};

/// Nothing announces room in a Unix listener's backlog.
const FULL_BACKLOG_RETRY: Duration = Duration::from_millis(1);

impl<K: kind::Socket> Stream<K> {
    fn from_socket(descriptor: Descriptor) -> Self {
        if !K::PASSES_DESCRIPTORS {
            descriptor.trust_short_reads();
        }
        Self::new(descriptor)
    }

    /// For a socket that the engine made.
    pub(super) fn from_handle(handle: Handle) -> Self {
        Self::from_socket(Descriptor::new(handle, DescriptorKind::Socket))
    }

    pub(crate) fn adopt_socket(handle: impl Into<Handle>) -> io::Result<Self> {
        Descriptor::adopt(handle, DescriptorKind::Socket).map(Self::from_socket)
    }

    /// A socket of the address's family.
    pub(super) fn unconnected(address: &SockAddr) -> io::Result<Self> {
        sys::socket(address.domain(), Type::STREAM).map(Self::from_handle)
    }

    pub(super) fn connect_to(address: &SockAddr, deadline: Option<Instant>) -> io::Result<Self> {
        let stream = Self::unconnected(address)?;
        loop {
            let left = sys::time_left(deadline);
            stream.set_write_timeout(left);
            match stream.perform(&mut Connecting {
                address,
                under_way: false,
            }) {
                Err(error) if error.kind() != io::ErrorKind::ResourceBusy => return Err(error),
                Err(_) if left == Some(Duration::ZERO) => {
                    return Err(io::ErrorKind::TimedOut.into());
                }
                Err(error) if std::thread::panicking() => return Err(error),
                Err(_) => crate::sleep(FULL_BACKLOG_RETRY),
                Ok(()) => break,
            }
        }
        stream.set_write_timeout(None);
        Ok(stream)
    }

    /// Reads without taking the bytes out of the stream.
    pub fn peek(&self, into: &mut [u8]) -> io::Result<usize> {
        self.read_into(self.borrowed(Interest::Read, into), None, true)
    }

    /// Ends one direction, or both.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.with_socket(|socket| socket.shutdown(how))
    }
}

impl Source {
    /// Makes one call on the socket, such as setting an option.
    pub fn with_socket<T>(&self, call: impl FnOnce(&Socket) -> io::Result<T>) -> io::Result<T> {
        let descriptor = self.descriptor()?;
        sys::with_socket(descriptor.raw(), call)
    }

    pub(super) fn internet_address(
        &self,
        get: fn(&Socket) -> io::Result<SockAddr>,
    ) -> io::Result<SocketAddr> {
        self.with_socket(get)?
            .as_socket()
            .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, "not an internet socket"))
    }
}

struct Connecting<'a> {
    address: &'a SockAddr,
    under_way: bool,
}

impl Action for Connecting<'_> {
    type Value = ();

    fn interest(&self) -> Interest {
        Interest::Write
    }

    fn first(&mut self, capabilities: Capabilities) -> First {
        First::operation_if(capabilities.contains(Capabilities::DIRECT_DATA))
    }

    /// An unconnected socket reports a hang-up, which a registration would remember.
    fn repeat(&self, _capabilities: Capabilities) -> Repeat {
        Repeat::Never
    }

    fn attempt(&mut self, descriptor: &Descriptor, _may_block: bool) -> io::Result<()> {
        if std::mem::replace(&mut self.under_way, true) {
            sys::connect_outcome(descriptor.raw())
        } else {
            sys::connect(descriptor.raw(), self.address)
        }
    }

    fn operation(&mut self, descriptor: Descriptor, _only_waits: bool) -> Operation {
        Operation::Connect {
            descriptor,
            address: Box::new(self.address.clone()),
        }
    }

    fn complete(&mut self, _: &mut Operation, output: Option<&mut Output>) -> Ended<()> {
        output.map(|_| Ok(()))
    }
}
