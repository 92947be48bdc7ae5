//! A client's connection, as a handler sees it.

use std::io::{self, BufRead, Read, Write};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use super::thread::Worker;
use crate::stream::kind::Tcp;
use crate::{BufStream, Released, TcpStream};

/// Every idle connection holds one.
const BUFFER_BYTES: usize = 4096;

/// What becomes of a connection when its handler returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// The handler is called again when more bytes have come, perhaps on another worker.
    KeepAlive,
    /// It is closed.
    Close,
}

/// A connection, with the bytes that were read ahead. Writes are not buffered.
#[derive(Debug)]
pub struct Connection {
    stream: BufStream<Tcp>,
    _counted: Counted,
}

impl Connection {
    pub(super) fn new(stream: TcpStream, worker: &Rc<Worker>) -> Box<Self> {
        worker.gauges().connections.fetch_add(1, Relaxed);
        Box::new(Self {
            stream: BufStream::with_capacity(BUFFER_BYTES, stream),
            _counted: Counted(Rc::clone(worker)),
        })
    }

    /// The socket, for its addresses, options and timeouts. A read on it passes over what was read ahead.
    pub fn stream(&self) -> &TcpStream {
        self.stream.get_ref()
    }

    /// Closes it now, so that the client is not kept waiting while the handler goes on working.
    pub fn finish(&mut self) {
        self.stream().close();
    }

    /// Takes it off this thread.
    pub(super) fn release(self) -> io::Result<Released> {
        let (stream, mut unread) = self.stream.into_parts();
        let mut released = stream.release()?;
        unread.append(&mut released.unread);
        released.unread = unread;
        Ok(released)
    }

    pub(super) fn adopt(released: Released, worker: &Rc<Worker>) -> io::Result<Box<Self>> {
        let stream = TcpStream::adopt_socket(released.handle)?;
        if !released.unread.is_empty() {
            stream.descriptor()?.unread(&released.unread);
        }
        Ok(Self::new(stream, worker))
    }
}

struct Counted(Rc<Worker>);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.gauges().connections.fetch_sub(1, Relaxed);
    }
}

impl std::fmt::Debug for Counted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Worker({})", self.0.number)
    }
}

impl Read for Connection {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.stream.read(into)
    }
}

impl BufRead for Connection {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.stream.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.stream.consume(count);
    }
}

impl Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
