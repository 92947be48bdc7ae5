//! Which protocol a server speaks, asked only after it has failed its first request.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use super::Protocol;
use crate::Error;

const PATIENCE: Duration = Duration::from_millis(500);
/// Redis takes an HTTP request for an attack, so it is asked first.
const QUESTIONS: [&[u8]; 2] = [
    b"*1\r\n$4\r\nPING\r\n",
    b"OPTIONS * HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
];

#[derive(Clone, Copy, PartialEq)]
enum Tongue {
    Echo,
    Http,
    Redis,
}

/// The error to give if the server speaks another protocol than this one.
pub fn mismatch(protocol: &Protocol, address: SocketAddr) -> Option<Error> {
    let spoken = match protocol {
        Protocol::Echo(..) => Tongue::Echo,
        Protocol::Http(_) => Tongue::Http,
        Protocol::Redis(_) => Tongue::Redis,
        // Its servers are all built in.
        Protocol::Service(_) => return None,
    };
    let heard = QUESTIONS
        .iter()
        .find_map(|question| ask(question, address))?;
    let advice = match heard {
        Tongue::Echo => "the server echoes what it is sent: measure it with `-w serve`",
        Tongue::Http => "the server answers in HTTP: measure it with `-w http`",
        Tongue::Redis => "the server answers in the Redis protocol: measure it with `-w redis`",
    };
    (heard != spoken).then(|| Error::Failed(advice.into()))
}

fn ask(question: &[u8], address: SocketAddr) -> Option<Tongue> {
    let mut socket = TcpStream::connect_timeout(&address, PATIENCE).ok()?;
    socket.set_read_timeout(Some(PATIENCE)).ok()?;
    socket.write_all(question).ok()?;
    let mut start = [0; 5];
    socket.read_exact(&mut start).ok()?;
    match &start {
        b"HTTP/" => Some(Tongue::Http),
        b"+PONG" | b"-NOAU" | b"-LOAD" | b"-ERR " => Some(Tongue::Redis),
        _ => question.starts_with(&start).then_some(Tongue::Echo),
    }
}
