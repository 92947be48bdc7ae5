//! A client's connection, as a handler sees it.

use std::io::{self, BufRead, Read, Write};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::thread::{Worker, idle};
use crate::queue::Released;
use crate::stream::kind::Tcp;
use crate::{BufStream, Events, Interest, TcpStream, select, sys};

/// Every idle connection holds one.
const BUFFER_BYTES: usize = 4096;

/// A socket with unread bytes, or at its end, is always ready. Then no wait announces a reset.
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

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

    /// What has been read ahead, such as the rest of a pipeline. Unlike `fill_buf`, it never waits.
    pub fn buffer(&self) -> &[u8] {
        self.stream.buffer()
    }

    /// Closes it now, so that the client is not kept waiting while the handler goes on working.
    pub fn finish(&mut self) {
        self.stream().close();
    }

    /// Suspends for that long, but fails as soon as the client has reset the connection.
    ///
    /// A client that has closed the connection looks the same as one that has only ended its side
    /// and awaits the response. For those the sleep goes on, but [`idle`], holding no slot.
    pub fn sleep(&self, duration: Duration) -> io::Result<()> {
        let deadline = Instant::now().checked_add(duration);
        if self.wait_until_end(deadline)? {
            idle(|| {
                while pause_before(deadline)? {
                    self.look()?;
                }
                io::Result::Ok(())
            })?;
        }
        Ok(())
    }

    /// Suspends until the client has ended its side of the connection, or for `timeout`, and says
    /// whether it has. A reset is an error. Bytes that come meanwhile stay to be read.
    ///
    /// It is for protocols whose clients never end their side while they want more. With a timeout
    /// of zero, a long job can ask between its steps.
    pub fn wait_for_end(&self, timeout: Option<Duration>) -> io::Result<bool> {
        self.wait_until_end(sys::deadline_after(timeout))
    }

    fn wait_until_end(&self, deadline: Option<Instant>) -> io::Result<bool> {
        let readable = [(&**self.stream(), Interest::Read)];
        if select(&readable, sys::time_left(deadline))?.is_empty() {
            return Ok(false);
        }
        while !self.look()? {
            if !pause_before(deadline)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the client has ended its side.
    fn look(&self) -> io::Result<bool> {
        let descriptor = self.stream().descriptor()?;
        let events = sys::poll_now(descriptor.raw(), Interest::Read)?.unwrap_or_default();
        // The error itself is reported only once, perhaps to a read that ran ahead.
        if events.contains(Events::ERROR)
            || (events.contains(Events::HANG_UP) && self.stream().peer_addr().is_err())
        {
            return Err(io::Error::new(
                io::ErrorKind::ConnectionReset,
                "the client has gone",
            ));
        }
        Ok(events.intersects(Events::HANG_UP | Events::READ_HANG_UP))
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

/// Suspends until it is time for the next look. False if the deadline has passed.
fn pause_before(deadline: Option<Instant>) -> io::Result<bool> {
    let pause = sys::time_left(deadline).map_or(LOOK_INTERVAL, |left| left.min(LOOK_INTERVAL));
    // Unlike a sleep, this fails in a fiber that is unwinding.
    select(&[], Some(pause)).map(|_| !pause.is_zero())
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
