//! Connections, made in the same way for every subject and then handed to its runtime.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use socket2::{Domain, SockRef, Socket, Type};

use crate::error::{Doing, Result};
use crate::runtime::Runtime;
use crate::sys;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Tcp,
    Unix,
    Pipes,
}

/// One end of a two-way connection, still in blocking mode.
pub enum Endpoint {
    Tcp(TcpStream),
    Local(sys::LocalEndpoint),
}

/// Listens on a free loopback port, with the longest backlog that the system allows.
pub fn listen() -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    // Accepted sockets inherit this, so no subject pays a call for it.
    socket.set_tcp_nodelay(true)?;
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())?;
    socket.listen(sys::LONGEST_BACKLOG)?;
    Ok(socket.into())
}

/// Such a listener as a runtime's own, and its port.
pub fn listen_as<L>(adopt: impl FnOnce(TcpListener) -> io::Result<L>) -> io::Result<(L, u16)> {
    let listener = listen()?;
    let port = listener.local_addr()?.port();
    Ok((adopt(listener)?, port))
}

/// Both ends of `count` connections, as the runtime's streams.
pub fn streams<R: Runtime>(
    runtime: &R,
    transport: Transport,
    count: usize,
    timeout: Option<Duration>,
) -> Result<Vec<[R::Stream; 2]>> {
    let own: io::Result<Vec<_>> = (0..count)
        .map_while(|_| runtime.own_pair(transport, timeout))
        .collect();
    let own = own.doing("opening the connections")?;
    if !own.is_empty() {
        return Ok(own);
    }
    let adopt = |end| runtime.stream(end, timeout).doing("adopting a connection");
    pairs(transport, count)?
        .into_iter()
        .map(|[near, far]| Ok([adopt(near)?, adopt(far)?]))
        .collect()
}

/// Both ends of `count` connections.
pub fn pairs(transport: Transport, count: usize) -> Result<Vec<[Endpoint; 2]>> {
    let local = |pair: fn() -> io::Result<[sys::LocalEndpoint; 2]>| {
        (0..count)
            .map(|_| Ok(pair()?.map(Endpoint::Local)))
            .collect()
    };
    match transport {
        Transport::Tcp => listen().and_then(|listener| {
            let pair = |_| Ok(tcp_pair(&listener)?.map(Endpoint::Tcp));
            (0..count).map(pair).collect()
        }),
        Transport::Unix => local(sys::LocalEndpoint::sockets),
        Transport::Pipes => local(sys::LocalEndpoint::pipes),
    }
    .doing("opening the connections")
}

/// A connection with one end for any thread, and one in the runtime.
pub fn into_runtime<R: Runtime>(runtime: &R) -> io::Result<(TcpStream, R::Stream)> {
    let [near, far] = tcp_pair(&listen()?)?;
    Ok((near, runtime.stream(Endpoint::Tcp(far), None)?))
}

fn tcp_pair(listener: &TcpListener) -> io::Result<[TcpStream; 2]> {
    let near = TcpStream::connect(listener.local_addr()?)?;
    near.set_nodelay(true)?;
    // Closing sends a reset, which leaves no port in TIME_WAIT.
    SockRef::from(&near).set_linger(Some(Duration::ZERO))?;
    let ours = near.local_addr()?;
    loop {
        // Any local process may connect to the port.
        let (far, peer) = listener.accept()?;
        if peer == ours {
            return Ok([near, far]);
        }
    }
}
