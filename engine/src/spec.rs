//! A plain description of one of the engine's queues, for programs that choose theirs at run time.
//!
//! ```
//! use ringmark_engine::spec::{Capability, QueueKind, QueueSpec};
//!
//! let spec = QueueSpec::new(QueueKind::Threads).with(Capability::Files, false);
//! assert_eq!(spec.to_string(), "threads:files=off");
//! let scheduler = spec.builder(spec.open()?.queue).build()?;
//! # Ok::<(), std::io::Error>(())
//! ```

use std::{fmt, io};

use crate::poll::SelectorKind;
pub use crate::queue::capability::{Affects, Capability, Mode};
use crate::ring::{KernelLevel, UringFeatures};
use crate::testing::Lean;
use crate::{
    BackendKind, Capabilities, MixedQueue, OperationQueue, PollQueue, Ring, RingOptions,
    SchedulerBuilder,
};

/// A queue, without its settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QueueKind {
    /// The [`PollQueue`].
    Poll,
    /// The [`Ring`] on io_uring, with no fallback.
    Uring,
    /// The Ring on threads.
    Threads,
    /// The Ring on IOCP, with no fallback.
    Iocp,
    /// The Ring on the backend that it picks.
    Ring,
    /// The [`MixedQueue`].
    Mixed,
}

impl QueueKind {
    /// The Ring on each of its backends, the system's own first.
    pub const RINGS: [Self; 3] = [Self::Uring, Self::Iocp, Self::Threads];

    /// The Poll queue, and the Ring on each backend that this operating system has.
    pub const HERE: &[Self] = &[
        Self::Poll,
        #[cfg(target_os = "linux")]
        Self::Uring,
        #[cfg(windows)]
        Self::Iocp,
        Self::Threads,
    ];

    /// Its name as a subject.
    pub fn name(self) -> &'static str {
        match self {
            Self::Poll => "poll",
            Self::Uring => "uring",
            Self::Threads => "threads",
            Self::Iocp => "iocp",
            Self::Ring => "ring",
            Self::Mixed => "mixed",
        }
    }

    /// The backend that it insists on.
    pub fn backend(self) -> Option<BackendKind> {
        match self {
            Self::Uring => Some(BackendKind::IoUring),
            Self::Threads => Some(BackendKind::Threads),
            Self::Iocp => Some(BackendKind::Iocp),
            Self::Poll | Self::Ring | Self::Mixed => None,
        }
    }
}

/// A queue with its settings. What is not given is left to the engine, and out of the spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct QueueSpec {
    /// Which queue it is.
    pub kind: QueueKind,
    /// See [`PollQueue::with_selector`].
    pub selector: Option<SelectorKind>,
    /// See [`RingOptions::depth`].
    pub depth: Option<u32>,
    /// See [`RingOptions::kernel`].
    pub kernel: Option<KernelLevel>,
    /// For tests: see [`SchedulerBuilder::lean`].
    pub lean: Option<Lean>,
    /// See [`with`](Self::with).
    pub switches: Switches,
}

/// The capabilities that a [`QueueSpec`] switches on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switches([Option<bool>; Capability::ALL.len()]);

/// A queue, and what it turned out to run on.
pub struct OpenQueue {
    /// The queue itself.
    pub queue: Box<dyn OperationQueue>,
    /// The backend of its Ring, if it has one.
    pub backend: Option<BackendKind>,
    /// See [`Ring::fallback_reason`].
    pub fallback: Option<String>,
    /// See [`Ring::uring_features`].
    pub features: UringFeatures,
}

impl QueueSpec {
    /// The selectors, as a subject spells them.
    pub const SELECTORS: [(&str, SelectorKind); 3] = [
        ("native", SelectorKind::Native),
        ("portable", SelectorKind::Portable),
        ("kqueue-rules", SelectorKind::KqueueRules),
    ];
    /// The older kernels, as a subject spells them.
    pub const KERNELS: [(&str, KernelLevel); 2] =
        [("5.19", KernelLevel::V5_19), ("6.1", KernelLevel::V6_1)];
    /// The leans, as a subject spells them.
    pub const LEANS: [(&str, Lean); 3] = [
        ("calls", Lean::Calls),
        ("batches", Lean::Batches),
        ("restless", Lean::Restless),
    ];

    /// The queue as it comes.
    pub const fn new(kind: QueueKind) -> Self {
        Self {
            kind,
            selector: None,
            depth: None,
            kernel: None,
            lean: None,
            switches: Switches([None; Capability::ALL.len()]),
        }
    }

    /// Switches a capability on or off, or with `None` leaves it at its default. One that the queue
    /// lacks is off already.
    pub fn with(mut self, capability: Capability, on: impl Into<Option<bool>>) -> Self {
        self.switches.0[capability as usize] =
            on.into().filter(|&on| on || self.kind.has(capability));
        self
    }

    /// How the capability was switched, if it was.
    pub fn given(&self, capability: Capability) -> Option<bool> {
        self.switches.0[capability as usize]
    }

    /// When the capability is used, by choice or by default.
    pub fn mode(&self, capability: Capability) -> Mode {
        match self.given(capability) {
            None => self.kind.default_mode(capability),
            Some(true) if self.kind.has(capability) => Mode::On,
            Some(_) => Mode::Off,
        }
    }

    /// Whether the capability is always on.
    pub fn uses(&self, capability: Capability) -> bool {
        self.mode(capability) == Mode::On
    }

    /// The flags of the capabilities that were switched on, or off.
    pub fn switched(&self, on: bool) -> Capabilities {
        Capabilities::all_that(|capability| self.given(capability) == Some(on))
    }

    /// The settings of its Ring.
    pub fn ring_options(&self) -> RingOptions {
        let mut options = Ring::options()
            .depth(self.depth.unwrap_or(RingOptions::DEFAULT_DEPTH))
            .kernel(self.kernel.unwrap_or_default());
        if let Some(on) = self.given(Capability::FixedFiles) {
            options = options.fixed_files(on);
        }
        match self.kind.backend() {
            Some(backend) => options.backend(backend),
            None => options,
        }
    }

    /// Makes the queue. If its Ring cannot be made, the error holds the [`RingError`](crate::ring::RingError).
    pub fn open(&self) -> io::Result<OpenQueue> {
        self.open_with(self.ring_options())
    }

    /// Like [`open`](Self::open), with other settings for its Ring, if it has one.
    pub fn open_with(&self, ring: RingOptions) -> io::Result<OpenQueue> {
        let poll = || PollQueue::with_selector(self.selector.unwrap_or_default());
        let ring = (self.kind != QueueKind::Poll).then(|| ring.build());
        let ring = ring.transpose()?;
        Ok(OpenQueue {
            backend: ring.as_ref().map(Ring::backend),
            fallback: (ring.as_ref().and_then(Ring::fallback_reason)).map(ToString::to_string),
            features: (ring.as_ref()).map_or(UringFeatures::empty(), Ring::uring_features),
            queue: match (self.kind, ring) {
                (_, None) => Box::new(poll()?),
                (QueueKind::Mixed, Some(ring)) => Box::new(MixedQueue::new(poll()?, ring)?),
                (_, Some(ring)) => Box::new(ring),
            },
        })
    }

    /// A scheduler's settings for the queue that it opened, with its capabilities switched.
    pub fn builder(&self, queue: Box<dyn OperationQueue>) -> SchedulerBuilder {
        SchedulerBuilder::from(queue)
            .enable(self.switched(true))
            .disable(self.switched(false))
            .lean(self.lean)
    }
}

/// Its spelling as a subject, such as `uring:direct-data=on,depth=4`.
impl fmt::Display for QueueSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn word<T: PartialEq>(words: &[(&str, T)], given: Option<T>) -> Option<String> {
            let found = words.iter().find(|(_, it)| Some(it) == given.as_ref());
            found.map(|(word, _)| (*word).to_owned())
        }
        let on_or_off = [("on", true), ("off", false)];
        let switch = |&it: &Capability| (it.name(), word(&on_or_off, self.given(it)));
        let options = [("selector", word(&Self::SELECTORS, self.selector))]
            .into_iter()
            .chain(Capability::ALL.iter().map(switch))
            .chain([("depth", self.depth.map(|depth| depth.to_string()))])
            .chain([("kernel", word(&Self::KERNELS, self.kernel))])
            .chain([("lean", word(&Self::LEANS, self.lean))])
            .filter_map(|(key, value)| Some((key, value?)));
        f.write_str(self.kind.name())?;
        for (index, (key, value)) in options.enumerate() {
            write!(f, "{}{key}={value}", if index == 0 { ':' } else { ',' })?;
        }
        Ok(())
    }
}
