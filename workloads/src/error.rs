//! Why a subject could not be measured.

use std::io;

use serde::{Deserialize, Serialize};

/// A failure to measure. Each message names the cause and, where there is one, the remedy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "kind", content = "message", rename_all = "snake_case")]
pub enum Error {
    /// This machine or this build lacks the subject.
    #[error("{0}")]
    Unavailable(String),
    /// The subject cannot express the workload.
    #[error("{0}")]
    Unsupported(String),
    /// A reply or a read was not what was sent or written.
    #[error("wrong bytes: {0}")]
    WrongBytes(String),
    /// A limit of the machine is in the way.
    #[error("{0}")]
    MachineLimit(String),
    /// The subject was still at work when the caller could wait no longer.
    #[error("the budget ran out")]
    OutOfTime,
    /// A call failed, or the subject stopped answering.
    #[error("{0}")]
    Failed(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Turns a failed call into an [`Error`] that says what was being done.
pub(crate) trait Doing<T> {
    fn doing(self, action: &str) -> Result<T>;
}

impl<T, E: Into<io::Error>> Doing<T> for std::result::Result<T, E> {
    #[inline]
    fn doing(self, action: &str) -> Result<T> {
        self.map_err(|error| explain(&error.into(), action))
    }
}

#[cold]
fn explain(error: &io::Error, action: &str) -> Error {
    let message = format!("{action}: {error}");
    let remedy = match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "free some space, or point --dir elsewhere"
        }
        io::ErrorKind::ReadOnlyFilesystem => "point --dir at a writable directory",
        io::ErrorKind::NetworkUnreachable | io::ErrorKind::NetworkDown => {
            "the loopback interface is down; bring it up with `ip link set lo up`"
        }
        io::ErrorKind::AddrNotAvailable => {
            "use fewer connections, widen net.ipv4.ip_local_port_range, or give loopback its address"
        }
        io::ErrorKind::OutOfMemory => "use fewer connections or tasks, or a smaller size",
        _ if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => {
            "raise the limit with `ulimit -n`, or use fewer connections"
        }
        _ => return Error::Failed(message),
    };
    Error::MachineLimit(format!("{message}; {remedy}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_of_the_machine_come_with_a_remedy() {
        let explained = |error| explain(&error, "opening");
        let descriptors = explained(io::Error::from_raw_os_error(libc::EMFILE));
        assert!(matches!(descriptors, Error::MachineLimit(text) if text.contains("ulimit -n")));
        let full = explained(io::ErrorKind::StorageFull.into());
        assert!(matches!(full, Error::MachineLimit(text) if text.contains("--dir")));
        assert!(matches!(
            explained(io::ErrorKind::BrokenPipe.into()),
            Error::Failed(_)
        ));
    }
}
