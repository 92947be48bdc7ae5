//! Sockets and files that every platform has.

use std::io::{self, ErrorKind, Read, Seek, Write};
use std::mem::MaybeUninit;
use std::net::{self, Ipv4Addr, SocketAddr};
use std::time::Duration;

use ringmark_engine::queue::Handle;
use ringmark_engine::socket2::{Domain, Socket, Type};
use ringmark_engine::stream::Source;
use ringmark_engine::{
    BackendKind, Descriptor, DescriptorKind, File, Interest, TcpListener, TcpStream, select,
};

use super::{check, eventually, patience, same, same_bytes};
use crate::sys;

pub const ANY_PORT: SocketAddr = SocketAddr::new(net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

/// Small enough that a socket fills quickly.
const SOCKET_BUFFER_BYTES: usize = 128 * 1024;

/// The far end of a connection, outside the engine. Its calls block the thread.
#[derive(Debug)]
pub struct Peer(pub Socket);

impl Peer {
    pub fn new(socket: impl Into<Socket>) -> Self {
        let socket = socket.into();
        socket.set_read_timeout(Some(patience())).unwrap();
        socket.set_write_timeout(Some(patience())).unwrap();
        Self(socket)
    }

    #[track_caller]
    pub fn connect(address: SocketAddr) -> Self {
        let socket = net::TcpStream::connect(address).unwrap();
        socket.set_nodelay(true).unwrap();
        Self::new(socket)
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap().as_socket().unwrap()
    }

    /// Fails unless the connection is this peer's other end.
    #[track_caller]
    pub fn expect_accepted_as(&self, connection: &TcpStream) {
        let seen = connection.peer_addr().unwrap();
        same("the client", seen, self.address());
    }

    #[track_caller]
    pub fn send(&self, bytes: impl AsRef<[u8]>) {
        (&self.0).write_all(bytes.as_ref()).unwrap();
    }

    /// Sends from a thread, after a moment, while the case's own thread is blocked.
    pub fn send_later(self, bytes: &'static str) -> std::thread::JoinHandle<Self> {
        std::thread::spawn(move || {
            std::thread::sleep(super::MOMENT);
            self.send(bytes);
            self
        })
    }

    #[track_caller]
    pub fn expect(&self, bytes: impl AsRef<[u8]>) {
        let mut seen = Vec::new();
        let read = (&self.0)
            .take(bytes.as_ref().len() as u64)
            .read_to_end(&mut seen);
        check(read.is_ok(), "the peer gets the bytes", read);
        same_bytes(seen, bytes);
    }

    /// Everything up to the end of the connection.
    #[track_caller]
    pub fn rest(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let read = (&self.0)
            .read_to_end(&mut bytes)
            .map_err(|error| error.kind());
        let has_ended = matches!(
            read,
            Ok(_) | Err(ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted)
        );
        check(has_ended, "the peer sees the connection end", read);
        bytes
    }

    #[track_caller]
    pub fn expect_end(&self) {
        same_bytes(self.rest(), "");
    }

    /// What has arrived so far.
    pub fn available(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.0.set_nonblocking(true).unwrap();
        // It ends with would-block, and keeps what it has read.
        let _ = (&self.0).read_to_end(&mut bytes);
        self.0.set_nonblocking(false).unwrap();
        bytes
    }

    /// Closes with a reset in place of end-of-file.
    pub fn reset(self) {
        self.0.set_linger(Some(Duration::ZERO)).unwrap();
    }
}

/// Skips the case if the subject polls before it reads, on a system where that loses a reset.
pub fn need_resets(subject: &crate::Subject) {
    if sys::poll_forgets_resets() && subject.traits().backend != Some(BackendKind::Iocp) {
        super::skip("Wine lacks the memory of a reset once the socket has been polled");
    }
}

/// Two ends of a loopback connection.
pub fn tcp_sockets() -> (Socket, Socket) {
    let listener = net::TcpListener::bind(ANY_PORT).unwrap();
    let one = net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let [one, other] = [one, listener.accept().unwrap().0].map(Socket::from);
    for socket in [&one, &other] {
        socket.set_tcp_nodelay(true).unwrap();
        socket.set_send_buffer_size(SOCKET_BUFFER_BYTES).unwrap();
    }
    (one, other)
}

/// A socket for operations. Cases make thousands, so it is the platform's cheapest kind.
pub fn descriptor_pair() -> (Descriptor, Peer) {
    let (ours, theirs) = sys::cheap_socket_pair();
    (adopt(ours, DescriptorKind::Socket), Peer::new(theirs))
}

/// Non-blocking, since cases make calls of their own on it.
pub fn adopt(socket: Socket, kind: DescriptorKind) -> Descriptor {
    socket.set_nonblocking(true).unwrap();
    Descriptor::adopt(socket, kind).unwrap()
}

pub fn stream() -> (TcpStream, Peer) {
    let (ours, theirs) = tcp_sockets();
    (TcpStream::from_std(ours.into()).unwrap(), Peer::new(theirs))
}

/// Like [`stream`], for two fibers.
pub fn shared_stream() -> (std::rc::Rc<TcpStream>, Peer) {
    let (stream, peer) = stream();
    (stream.into(), peer)
}

pub fn streams() -> (TcpStream, TcpStream) {
    let (one, Peer(other)) = stream();
    (one, TcpStream::from_std(other.into()).unwrap())
}

pub fn listener() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind(ANY_PORT).unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// A listener for operations.
pub fn listening_descriptor() -> (Descriptor, SocketAddr) {
    let (listener, address) = listener();
    (listener.descriptor().unwrap(), address)
}

/// A socket that holds its port and does not listen, so that connections to it are refused.
pub fn closed_port() -> (Socket, SocketAddr) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&ANY_PORT.into()).unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap();
    (socket, address)
}

/// The address of an accepted connection's client.
pub fn peer_of(connection: Handle) -> SocketAddr {
    let connection = Descriptor::adopt(connection, DescriptorKind::Socket).unwrap();
    sys::socket(&connection)
        .peer_addr()
        .unwrap()
        .as_socket()
        .unwrap()
}

/// Accepts behind the queue's back, as a sibling process would.
pub fn take_from_backlog(listener: &Descriptor) -> Option<SocketAddr> {
    sys::socket(listener).set_nonblocking(true).unwrap();
    sys::socket(listener).accept().ok()?.1.as_socket()
}

fn peek(socket: &Descriptor) -> io::Result<usize> {
    sys::socket(socket).peek(&mut [MaybeUninit::uninit()])
}

/// Whether the system holds bytes for the socket.
pub fn has_bytes(socket: &Descriptor) -> bool {
    peek(socket).is_ok_and(|count| count > 0)
}

pub fn would_block(socket: &Descriptor) -> bool {
    peek(socket).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

/// Blocks the thread until bytes, or their end, have arrived. Nothing may be reading.
#[track_caller]
pub fn until_readable(source: &Source) {
    let socket = source.descriptor().unwrap();
    eventually("the socket becomes readable", || !would_block(&socket));
}

/// The positions of the sources that a select finds readable.
#[track_caller]
pub fn readable<const N: usize>(sources: [&Source; N], timeout: Option<Duration>) -> Vec<usize> {
    select(&sources.map(|source| (source, Interest::Read)), timeout).unwrap()
}

/// Sends until the socket takes no more, and returns how many bytes that was. They are zeros.
pub fn fill(socket: &Descriptor) -> usize {
    sys::socket(socket).set_nonblocking(true).unwrap();
    let round = || std::iter::from_fn(|| sys::socket(socket).send(&[0; 16 * 1024]).ok()).sum();
    let mut total: usize = round();
    // There every socket is TCP, on which a late acknowledgement makes room again.
    if cfg!(windows) {
        let later = std::iter::repeat_with(|| {
            std::thread::sleep(super::ms(60));
            round()
        });
        total += later.take_while(|more| *more > 0).sum::<usize>();
    }
    total
}

/// One read of at most 4 KiB.
pub fn read_some(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut into = vec![0; 4096];
    let count = reader.read(&mut into)?;
    into.truncate(count);
    Ok(into)
}

/// Reads as many bytes as are expected, and compares them.
#[track_caller]
pub fn reads(reader: impl Read, expected: impl AsRef<[u8]>) {
    let mut seen = Vec::new();
    reader
        .take(expected.as_ref().len() as u64)
        .read_to_end(&mut seen)
        .unwrap();
    same_bytes(seen, expected);
}

#[track_caller]
pub fn reads_to_end(mut reader: impl Read, expected: impl AsRef<[u8]>) {
    let mut seen = Vec::new();
    reader.read_to_end(&mut seen).unwrap();
    same_bytes(seen, expected);
}

/// A nameless file, positioned at its start.
pub fn file_holding(bytes: impl AsRef<[u8]>) -> File {
    let mut file = sys::nameless_file();
    file.write_all(bytes.as_ref()).unwrap();
    file.rewind().unwrap();
    File::from_std(file).unwrap()
}

/// Like [`file_holding`], for operations.
pub fn file_descriptor(bytes: impl AsRef<[u8]>) -> Descriptor {
    file_holding(bytes).descriptor().unwrap()
}
