//! The one table of what a queue can do beyond waiting for readiness.
//!
//! The queues, the subjects' options, the advice and the conformance suite all read it, and a test
//! keeps the table in docs/engine.md equal to it.

use crate::spec::QueueKind;

/// The calls whose path a [`Capability`] changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Affects {
    /// Reads, writes and syncs of files.
    Files,
    /// Accepts on a listener.
    Accepts,
    /// Reads and writes on sockets and pipes.
    Data,
    /// Every wait on a descriptor.
    Waits,
}

struct Row {
    name: &'static str,
    title: &'static str,
    meaning: &'static str,
    flag: Capabilities,
    affects: Affects,
    is_default: bool,
    queues: &'static [QueueKind],
}

/// Gives each row its [`Capability`], and its flag if a scheduler can switch it.
macro_rules! table {
    ($($variant:ident $(/ $flag:ident)?: $name:literal, $affects:ident, default $is_default:literal,
        [$($queue:ident),+], $title:literal, $meaning:literal;)+) => {
        /// One thing that a queue can do beyond waiting for readiness.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Capability {
            $(#[doc = $meaning] $variant,)+
        }

        bitflags::bitflags! {
            /// The capabilities that a scheduler uses, or that a queue offers it.
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub struct Capabilities: u16 {
                $($(#[doc = $meaning] const $flag = 1 << Capability::$variant as u16;)?)+
            }
        }

        impl Capability {
            /// Every one, in the order in which a subject spells them.
            pub const ALL: [Self; TABLE.len()] = [$(Self::$variant),+];
        }

        const TABLE: &[Row] = &[$(Row {
            name: $name,
            title: $title,
            meaning: $meaning,
            flag: Capabilities::empty()$(.union(Capabilities::$flag))?,
            affects: Affects::$affects,
            is_default: $is_default,
            queues: &[$(QueueKind::$queue),+],
        }),+];
    };
}

// Those that are off by default lose on some common work.
table! {
    Files / FILES: "files", Files, default true, [Uring, Threads, Iocp, Mixed],
        "offloaded files", "File reads, writes and syncs become operations; off, they block the loop";
    DirectData / DIRECT_DATA: "direct-data", Data, default false, [Uring, Iocp],
        "ring-first I/O", "On sockets and pipes the operation goes first, not the system call";
    DirectAccept / DIRECT_ACCEPT: "direct-accept", Accepts, default true, [Uring, Threads, Iocp],
        "ring-first accept", "An accept goes to the queue first";
    MultishotAccept / MULTISHOT_ACCEPT: "multishot-accept", Accepts, default true, [Uring, Threads, Iocp],
        "multishot accept", "With direct-accept, one submission accepts many connections";
    MultishotRecv / MULTISHOT_RECV: "multishot-recv", Data, default false, [Uring],
        "multishot receive", "One submission receives many times, into a bounded buffer";
    Edge / EDGE_REGISTRATIONS: "edge", Waits, default true, [Poll, Uring, Threads, Mixed],
        "edge triggering", "Repeated waits need no new submission";
    SkipDrained / SKIP_DRAINED: "skip-drained", Data, default true, [Poll, Uring, Mixed],
        "drain tracking", "After a short read or a quiet select, wait without trying the call first";
    FixedFiles: "fixed-files", Waits, default false, [Uring],
        "registered descriptors", "Sockets and pipes are registered with io_uring";
    Nowait / NOWAIT_READS: "nowait", Files, default true, [Uring, Threads, Mixed],
        "inline cached reads", "With files, a read that the page cache can serve is made at once";
    InlineWrite / INLINE_WRITES: "inline-write", Files, default false, [Uring, Threads, Iocp, Mixed],
        "inline writes", "With files, a write is made at once, and can block the loop";
}

impl Capability {
    fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    /// Its name as a subject's option, such as `direct-data`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Its plain name, which fits after "with" and "without".
    pub fn title(self) -> &'static str {
        self.row().title
    }

    /// What it does, in plain words.
    pub fn meaning(self) -> &'static str {
        self.row().meaning
    }

    /// Its flag for a scheduler. Empty for one that is fixed when the queue is made.
    pub fn flag(self) -> Capabilities {
        self.row().flag
    }

    /// The calls whose path it changes.
    pub fn affects(self) -> Affects {
        self.row().affects
    }

    /// Whether a queue that has it uses it unasked.
    pub fn is_default(self) -> bool {
        self.row().is_default
    }
}

impl QueueKind {
    /// Whether it has the capability, given a system that is new enough.
    pub fn has(self, capability: Capability) -> bool {
        match self {
            Self::Ring => Self::RINGS.iter().any(|ring| ring.has(capability)),
            _ => capability.row().queues.contains(&self),
        }
    }

    /// Each capability that it [`has`](Self::has).
    pub fn all_it_has(self) -> impl Iterator<Item = Capability> {
        Capability::ALL.into_iter().filter(move |&it| self.has(it))
    }

    pub(crate) fn capabilities(self) -> Capabilities {
        Capabilities::all_that(|capability| self.has(capability))
    }
}

impl Capabilities {
    pub(crate) fn all_that(holds: impl Fn(Capability) -> bool) -> Self {
        let chosen = Capability::ALL.iter().filter(|&&it| holds(it));
        chosen.map(|it| it.flag()).collect()
    }

    /// Those among them that are used unasked.
    pub(crate) fn defaults(self) -> Self {
        self & Self::all_that(Capability::is_default)
    }
}
