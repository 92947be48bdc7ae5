//! Forward and reverse name lookups.

use std::io;
use std::net::{IpAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use super::action::invalid_answer;
use crate::fiber::{self, with_current};
use crate::queue::Lookup;
use crate::{Operation, Output, Request, Status, sys};

/// Answers lookups, blocking for as long as it needs. On a Ring it is called on a worker thread.
///
/// That thread blocks every signal, and a child that is started from it inherits the mask.
pub trait Resolver: Send + Sync {
    /// The host's addresses, best first.
    fn addresses(&self, host: &str) -> io::Result<Vec<IpAddr>>;

    /// The address's name.
    fn name(&self, address: IpAddr) -> io::Result<String>;
}

/// The system's resolver: `getaddrinfo` and `getnameinfo`.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemResolver;

impl Resolver for SystemResolver {
    fn addresses(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        Ok((host, 0)
            .to_socket_addrs()?
            .map(|address| address.ip())
            .collect())
    }

    fn name(&self, address: IpAddr) -> io::Result<String> {
        Ok(dns_lookup::lookup_addr(&address)?)
    }
}

/// A host's addresses, from the scheduler's resolver. A numeric host needs no lookup.
///
/// A timeout is [`io::ErrorKind::TimedOut`]. Where the queue cannot look up, and outside a fiber,
/// the resolver blocks the thread and the timeout does not apply.
pub fn lookup_host(host: &str, timeout: Option<Duration>) -> io::Result<Vec<IpAddr>> {
    let unbracketed = host
        .strip_prefix('[')
        .and_then(|host| host.strip_suffix(']'))
        .unwrap_or(host);
    if let Ok(address) = unbracketed.parse() {
        return Ok(vec![address]);
    }
    match ask(Operation::GetAddrInfo(lookup(host.to_owned())), timeout)? {
        Some(Output::Addresses(addresses)) => Ok(addresses),
        Some(_) => Err(invalid_answer()),
        None => resolver().addresses(host),
    }
}

/// An address's name, in the same way as [`lookup_host`].
pub fn lookup_name(address: IpAddr, timeout: Option<Duration>) -> io::Result<String> {
    match ask(Operation::GetNameInfo(lookup(address)), timeout)? {
        Some(Output::Name(name)) => Ok(name),
        Some(_) => Err(invalid_answer()),
        None => resolver().name(address),
    }
}

fn resolver() -> Arc<dyn Resolver> {
    with_current(|current| current.map(|current| Arc::clone(&current.core.resolver)))
        .unwrap_or_else(|| Arc::new(SystemResolver))
}

fn lookup<Q>(question: Q) -> Box<Lookup<Q>> {
    Box::new(Lookup {
        question,
        resolver: resolver(),
    })
}

/// `None` if the queue leaves it to the caller.
fn ask(operation: Operation, timeout: Option<Duration>) -> io::Result<Option<Output>> {
    let deadline = sys::deadline_after(timeout);
    match fiber::perform(Request::new(operation).until(deadline))?.status {
        Status::Done(result) => result.map(Some),
        Status::Timeout => Err(io::Error::new(
            io::ErrorKind::TimedOut,
            "temporary resolver failure: the lookup timed out",
        )),
        Status::Ready | Status::Unsupported => Ok(None),
    }
}
