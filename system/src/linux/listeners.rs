//! Finds a server in the kernel's tables, since a connection that sends nothing breaks some.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use procfs::net::TcpNetEntries;
use procfs::{FromBufReadSI, current_system_info};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketType, bind, socket, sockopt};

/// The address on loopback at which something listens on this port, in IPv4 if it can be.
pub fn listener_on(port: u16) -> Option<SocketAddr> {
    let reach = |ip: IpAddr| match ip.to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Some(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) if is_taken_in_v4(port) => {
            Some(Ipv4Addr::LOCALHOST.into())
        }
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Some(Ipv6Addr::LOCALHOST.into()),
        ip => ip.is_loopback().then_some(ip),
    };
    let all = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter();
    let on_port = all
        .filter_map(listeners)
        .flatten()
        .filter(|it| it.port() == port);
    let ip: IpAddr = on_port.filter_map(|it| reach(it.ip())).min()?;
    Some((ip, port).into())
}

/// They come first in their table. The rest, which may be many thousands of rows, is not read.
fn listeners(table: &str) -> Option<Vec<SocketAddr>> {
    let rows = BufReader::new(File::open(table).ok()?).lines();
    let is_wanted = |row: &String| matches!(row.split_whitespace().nth(3), Some("st" | "0A"));
    let rows = Vec::from_iter(rows.map_while(Result::ok).take_while(is_wanted)).join("\n");
    let entries = TcpNetEntries::from_buf_read(rows.as_bytes(), current_system_info()).ok()?;
    Some(entries.0.iter().map(|it| it.local_address).collect())
}

/// The tables do not say whether a listener on every IPv6 address takes IPv4 too.
fn is_taken_in_v4(port: u16) -> bool {
    let attempt = socket(AddressFamily::INET, SocketType::STREAM, None).and_then(|probe| {
        // With it, and without listening, we are in no server's way.
        sockopt::set_socket_reuseaddr(&probe, true)?;
        bind(&probe, &SocketAddr::from((Ipv4Addr::LOCALHOST, port)))
    });
    attempt == Err(Errno::ADDRINUSE)
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind;
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_listener_is_found_and_hears_nothing_of_it() {
        for (bound, found) in [
            ("127.0.0.1", "127.0.0.1"),
            ("0.0.0.0", "127.0.0.1"),
            ("127.0.0.2", "127.0.0.2"),
        ] {
            let listener = TcpListener::bind((bound, 0)).unwrap();
            let port = listener.local_addr().unwrap().port();
            assert_eq!(
                listener_on(port),
                Some(SocketAddr::new(found.parse().unwrap(), port))
            );
            listener.set_nonblocking(true).unwrap();
            assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
        }
    }
}
