//! Faults of the machine that would otherwise be put down to a subject.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use ringmark_workloads::Error;

use crate::sys::{ProcessLimit, facts};

/// A runtime may want a thread for each CPU, and a pool besides.
const FEW_PROCESSES: u64 = 64;

pub const LOOPBACK_REMEDY: &str =
    "Bring it up with `ip link set lo up`, and let no firewall drop it.";

/// Makes one connection to ourselves.
pub fn try_loopback() -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    TcpStream::connect_timeout(&listener.local_addr()?, Duration::from_secs(5)).map(drop)
}

pub fn require_loopback() -> Result<(), Error> {
    try_loopback().map_err(|error| {
        Error::MachineLimit(format!(
            "the loopback interface does not work here ({error}). {LOOPBACK_REMEDY}"
        ))
    })
}

pub fn free_port() -> Result<u16, Error> {
    let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.local_addr());
    let no_port = |error| Error::MachineLimit(format!("cannot find a free port: {error}"));
    Ok(bound.map_err(no_port)?.port())
}

pub fn cannot_start(program: impl Display, error: &io::Error) -> Error {
    let failure = format!("cannot start {program}: {error}");
    let cause = match error.kind() {
        ErrorKind::WouldBlock => match facts::process_limit() {
            Some(limit) => format!("{limit} is reached; raise it"),
            None => "a limit on processes is reached; raise it".into(),
        },
        ErrorKind::OutOfMemory => "the machine is out of memory".into(),
        _ => return Error::Unavailable(failure),
    };
    Error::MachineLimit(format!("{failure}; {cause}"))
}

/// The limit on processes, if it leaves so few that a subject may meet it.
pub fn tight_process_limit() -> Option<ProcessLimit> {
    facts::process_limit().filter(|limit| limit.left() < FEW_PROCESSES)
}
