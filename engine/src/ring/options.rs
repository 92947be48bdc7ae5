//! How a Ring is set up, and how it picks its backend.

use std::sync::Arc;
use std::{fmt, io};

use super::backend::Backend;
use super::mailbox::Mailbox;
use super::{Ring, native, threads};
use crate::spec::Mode;
use crate::testing::Faults;

/// Set this variable to anything but `0` and no Ring in the process makes any io_uring call.
///
/// It is for seccomp filters that kill the caller instead of returning an error.
pub const FORBID_IO_URING_VARIABLE: &str = "RINGMARK_NO_IO_URING";

/// The mechanism that a [`Ring`] runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BackendKind {
    /// Linux 5.19 and later.
    IoUring,
    /// An I/O completion port, on Windows.
    Iocp,
    /// One poller thread for sockets and pipes, and workers for the rest.
    Threads,
}

impl fmt::Display for BackendKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::IoUring => "io_uring",
            Self::Iocp => "iocp",
            Self::Threads => "threads",
        })
    }
}

/// Limits io_uring to the features of an older kernel. That kernel's bugs do not come with them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum KernelLevel {
    /// The oldest that the Ring runs on.
    V5_19,
    /// Adds deferred task work and multishot receive.
    V6_1,
    /// Whatever this kernel has.
    #[default]
    Latest,
}

bitflags::bitflags! {
    /// The optional parts of io_uring that a Ring found and uses.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct UringFeatures: u8 {
        /// Completions do not interrupt the thread (Linux 5.19).
        const COOP_TASKRUN = 1;
        /// Completions are made in a batch, during a wait (6.1). Without it, sockets are 10 to 25% slower.
        const DEFER_TASKRUN = 1 << 1;
        /// Multishot receive on sockets, with a buffer ring (6.0).
        const MULTISHOT_RECV = 1 << 2;
        /// Multishot read on pipes (6.7).
        const MULTISHOT_READ = 1 << 3;
        /// An idle wait does not count as iowait (6.15).
        const NO_IOWAIT = 1 << 4;
        /// Registered files are let go of at once, so [`RingOptions::fixed_files`] takes effect (6.13).
        const FIXED_FILES = 1 << 5;
    }
}

/// Why the system's own backend cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// By [`RingOptions::forbid_io_uring`] or [`FORBID_IO_URING_VARIABLE`].
    #[error(
        "io_uring is forbidden here ({FORBID_IO_URING_VARIABLE}, or the program's own setting)"
    )]
    Forbidden,
    /// The ring could not be created.
    #[error("io_uring_setup failed: {0}{hint}", hint = likely_cause(.0))]
    Setup(io::Error),
    /// The ring was created, but a first operation failed.
    #[error("io_uring_enter failed: {0}{hint}", hint = likely_cause(.0))]
    Enter(io::Error),
    /// The kernel is older than 5.19.
    #[error("this kernel's io_uring is too old; the Ring needs Linux 5.19 or later")]
    OldKernel,
    /// The completion port, or the socket driver that polls for it, could not be opened.
    #[error("cannot open a completion port: {0}")]
    Port(io::Error),
    /// The backend belongs to another operating system.
    #[error("this operating system has no {0}")]
    OtherSystem(BackendKind),
}

fn likely_cause(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::PermissionDenied => {
            "; a seccomp filter or the sysctl kernel.io_uring_disabled refuses it"
        }
        io::ErrorKind::Unsupported => "; the kernel lacks io_uring, or a seccomp filter hides it",
        io::ErrorKind::OutOfMemory => "; the memory lock limit (ulimit -l) may be too low",
        _ => "",
    }
}

/// Why a [`Ring`] could not be made.
#[derive(Debug, thiserror::Error)]
pub enum RingError {
    /// The backend that was asked for by name cannot be used.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The depth is out of range.
    #[error("a depth of {0} is out of range; use 1 to {max}", max = RingOptions::MAX_DEPTH)]
    Depth(u32),
    /// No worker was allowed.
    #[error("a Ring needs at least one worker; raise `workers`")]
    NoWorkers,
    /// The thread backend could not start.
    #[error("cannot start the thread backend: {0}")]
    Threads(io::Error),
}

impl From<RingError> for io::Error {
    fn from(error: RingError) -> Self {
        Self::other(error)
    }
}

/// The settings of a [`Ring`].
#[must_use]
pub struct RingOptions {
    backend: Option<BackendKind>,
    forbid_io_uring: bool,
    pub(super) depth: u32,
    pub(super) workers: usize,
    pub(super) kernel: KernelLevel,
    pub(super) fixed_files: Mode,
    pub(super) faults: Option<Box<dyn Faults>>,
}

impl Default for RingOptions {
    fn default() -> Self {
        Self {
            backend: None,
            forbid_io_uring: false,
            depth: Self::DEFAULT_DEPTH,
            workers: 64,
            kernel: KernelLevel::Latest,
            fixed_files: Mode::Auto,
            faults: None,
        }
    }
}

impl RingOptions {
    /// The depth that a Ring has unless it is given one.
    pub const DEFAULT_DEPTH: u32 = 256;
    /// The largest depth that io_uring takes.
    pub const MAX_DEPTH: u32 = 32_768;

    /// Uses this backend or fails. By default the Ring tries the system's own, and falls back to threads.
    pub fn backend(mut self, backend: BackendKind) -> Self {
        self.backend = Some(backend);
        self
    }

    /// How many calls one entry into the kernel submits; 256 by default. It does not bound what is in flight.
    ///
    /// The completion queue holds 16 times as many.
    pub fn depth(self, depth: u32) -> Self {
        Self { depth, ..self }
    }

    /// The most threads for each kind of blocking work, such as files or lookups, ours or the kernel's; 64 by default.
    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// Uses only that kernel's features.
    pub fn kernel(self, kernel: KernelLevel) -> Self {
        Self { kernel, ..self }
    }

    /// Registers every socket and pipe with io_uring, or none. By default one is registered once it
    /// has had 64 operations. It is nothing to other backends.
    ///
    /// Each operation gets a little cheaper, and each stream costs two more system calls. It needs
    /// [`UringFeatures::FIXED_FILES`], and does nothing without: an older kernel keeps a registered
    /// socket open after its close, for a second or for as long as an earlier operation lasts.
    pub fn fixed_files(mut self, fixed_files: bool) -> Self {
        self.fixed_files = if fixed_files { Mode::On } else { Mode::Off };
        self
    }

    /// Makes no io_uring call at all. See [`FORBID_IO_URING_VARIABLE`].
    pub fn forbid_io_uring(mut self) -> Self {
        self.forbid_io_uring = true;
        self
    }

    /// Injects faults into the io_uring backend.
    pub fn faults(mut self, faults: impl Faults + 'static) -> Self {
        self.faults = Some(Box::new(faults));
        self
    }

    /// Makes the Ring.
    pub fn build(mut self) -> Result<Ring, RingError> {
        if !(1..=Self::MAX_DEPTH).contains(&self.depth) {
            return Err(RingError::Depth(self.depth));
        }
        if self.workers == 0 {
            return Err(RingError::NoWorkers);
        }
        let mailbox = Arc::new(Mailbox::default());
        let open_threads = || threads::open(&mailbox).map_err(RingError::Threads);
        let (backend, refusal) = match self.backend {
            Some(BackendKind::Threads) => (open_threads()?, None),
            Some(kind) => (self.open_native(kind)?, None),
            None if native::KIND == BackendKind::Threads => (open_threads()?, None),
            None => match self.open_native(native::KIND) {
                Ok(backend) => (backend, None),
                Err(refusal) => (open_threads()?, Some(refusal)),
            },
        };
        Ok(Ring::assemble(backend, mailbox, refusal, &self))
    }

    fn open_native(&mut self, kind: BackendKind) -> Result<Box<dyn Backend>, Refusal> {
        let by_variable = std::env::var_os(FORBID_IO_URING_VARIABLE)
            .is_some_and(|value| !value.is_empty() && value != "0");
        if kind != native::KIND {
            Err(Refusal::OtherSystem(kind))
        } else if kind == BackendKind::IoUring && (self.forbid_io_uring || by_variable) {
            Err(Refusal::Forbidden)
        } else {
            native::open(self)
        }
    }
}

impl fmt::Debug for RingOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RingOptions")
            .field("backend", &self.backend)
            .field("depth", &self.depth)
            .finish_non_exhaustive()
    }
}
