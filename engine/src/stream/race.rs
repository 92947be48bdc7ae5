//! Connecting to whichever of a host's addresses answers first (RFC 8305).

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use super::{TcpStream, select};
use crate::{Interest, sys};

/// How long an attempt has to itself. The RFC recommends the first, and allows no less than the second.
const HEAD_START: Duration = Duration::from_millis(250);
const LEAST_HEAD_START: Duration = Duration::from_millis(10);

/// Takes the two families in turn, beginning with that of the best address.
fn alternate_families(addresses: Vec<SocketAddr>) -> VecDeque<SocketAddr> {
    let best_is_ipv6 = addresses.first().is_some_and(SocketAddr::is_ipv6);
    let (best, other): (Vec<_>, Vec<_>) = addresses
        .into_iter()
        .partition(|address| address.is_ipv6() == best_is_ipv6);
    (0..best.len().max(other.len()))
        .flat_map(|rank| [best.get(rank), other.get(rank)])
        .flatten()
        .copied()
        .collect()
}

/// How long to wait before the next attempt. A short timeout is shared out, so that each address gets its turn.
fn patience(left: Option<Duration>, untried: usize) -> Option<Duration> {
    match left {
        _ if untried == 0 => left,
        None => Some(HEAD_START),
        Some(left) => {
            let share = left / u32::try_from(untried + 1).unwrap_or(u32::MAX);
            Some(share.clamp(LEAST_HEAD_START, HEAD_START).min(left))
        }
    }
}

fn begin(address: SocketAddr) -> io::Result<TcpStream> {
    let address = address.into();
    let stream = TcpStream::unconnected(&address)?;
    let begun = sys::connect(stream.open()?.raw(), &address);
    match begun {
        Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(error),
        _ => Ok(stream),
    }
}

/// The attempts that lose are closed. If all fail, the error is the last one's, or else `failure`.
pub(super) fn connect_to_any(
    addresses: Vec<SocketAddr>,
    deadline: Option<Instant>,
    mut failure: io::Error,
) -> io::Result<TcpStream> {
    let mut untried = alternate_families(addresses);
    let mut under_way = Vec::new();
    loop {
        match untried.pop_front() {
            Some(last) if untried.is_empty() && under_way.is_empty() => {
                return TcpStream::connect_to(&last.into(), deadline);
            }
            Some(address) => match begin(address) {
                Ok(stream) => under_way.push(stream),
                Err(error) => {
                    failure = error;
                    continue;
                }
            },
            None if under_way.is_empty() => return Err(failure),
            None => {}
        }
        let sources: Vec<_> = under_way
            .iter()
            .map(|stream| (&**stream, Interest::Write))
            .collect();
        let ready = select(&sources, patience(sys::time_left(deadline), untried.len()))?;
        let mut removed = 0;
        for position in ready {
            let position = position - removed;
            let outcome = sys::connect_outcome(under_way[position].open()?.raw());
            match outcome {
                Ok(()) => {
                    let stream = under_way.swap_remove(position);
                    // What the queue has learnt of a socket that was connecting no longer holds.
                    stream.leave_home();
                    return Ok(stream);
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => {
                    failure = error;
                    under_way.remove(position);
                    removed += 1;
                }
            }
        }
        if sys::time_left(deadline) == Some(Duration::ZERO) {
            return Err(io::ErrorKind::TimedOut.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn families_take_turns_in_the_resolvers_order() {
        let parse = |all: [&str; 4]| all.map(|it| it.parse::<SocketAddr>().unwrap());
        assert_eq!(
            alternate_families(parse(["[::1]:1", "[::1]:2", "[::1]:3", "127.0.0.1:4"]).into()),
            parse(["[::1]:1", "127.0.0.1:4", "[::1]:2", "[::1]:3"])
        );
    }

    #[test]
    fn a_short_timeout_is_shared_out() {
        let ms = |millis| Some(Duration::from_millis(millis));
        assert_eq!(patience(None, 1), ms(250));
        assert_eq!(patience(ms(9000), 2), ms(250));
        assert_eq!(patience(ms(300), 2), ms(100));
        assert_eq!(patience(ms(30), 9), ms(10));
        assert_eq!(patience(ms(4), 9), ms(4));
        assert_eq!(patience(ms(9000), 0), ms(9000));
    }
}
