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

/// When a capability is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Never.
    Off,
    /// Where it pays, which the Ring finds out for each stream as it goes.
    Auto,
    /// Always.
    On,
}

impl Mode {
    /// As a subject's option spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Auto => "auto",
            Self::On => "on",
        }
    }
}

struct Row {
    name: &'static str,
    title: &'static str,
    meaning: &'static str,
    flag: Capabilities,
    affects: Affects,
    in_io_uring: &'static str,
    default: Mode,
    /// What `Auto` becomes on a queue that makes no choices.
    otherwise: Mode,
    queues: &'static [QueueKind],
}

/// Gives each row its [`Capability`], and its flag if a scheduler can switch it.
macro_rules! table {
    ($($variant:ident $(/ $flag:ident)?: $name:literal, $affects:ident, default $default:ident $(or $otherwise:ident)?,
        [$($queue:ident),+], $title:literal, $meaning:literal, $in_io_uring:literal;)+) => {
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
            in_io_uring: $in_io_uring,
            default: Mode::$default,
            otherwise: [$(Mode::$otherwise,)? Mode::Off][0],
            queues: &[$(QueueKind::$queue),+],
        }),+];
    };
}

// Those that are off by default lose on some common work. Only io_uring has the mode `Auto`.
table! {
    Files / FILES: "files", Files, default On, [Uring, Threads, Iocp, Mixed],
        "offloaded files", "File reads, writes and syncs become operations; off, they block the loop",
        "`IORING_OP_READ`, `IORING_OP_WRITE` and `IORING_OP_FSYNC` for files";
    DirectData / DIRECT_DATA: "direct-data", Data, default Auto, [Uring, Iocp],
        "ring-first I/O", "On sockets and pipes the operation goes first, not the system call",
        "`IORING_OP_RECV` and `IORING_OP_SEND`, in place of a poll and a system call";
    DirectAccept / DIRECT_ACCEPT: "direct-accept", Accepts, default On, [Uring, Threads, Iocp],
        "ring-first accept", "An accept goes to the queue first",
        "`IORING_OP_ACCEPT`";
    MultishotAccept / MULTISHOT_ACCEPT: "multishot-accept", Accepts, default On, [Uring, Threads, Iocp],
        "multishot accept", "With direct-accept, one submission accepts many connections",
        "`IORING_ACCEPT_MULTISHOT`";
    MultishotRecv / MULTISHOT_RECV: "multishot-recv", Data, default Auto, [Uring],
        "multishot receive", "One submission serves many reads; only `on` reads ahead, into a bounded buffer",
        "`IORING_RECV_MULTISHOT`, with a buffer ring";
    Edge / EDGE_REGISTRATIONS: "edge", Waits, default On, [Poll, Uring, Threads, Mixed],
        "edge triggering", "Repeated waits need no new submission",
        "`IORING_POLL_ADD_MULTI`";
    SkipDrained / SKIP_DRAINED: "skip-drained", Data, default On, [Poll, Uring, Mixed],
        "drain tracking", "After a short read or a quiet select, wait without trying the call first",
        "";
    FixedFiles: "fixed-files", Waits, default Auto, [Uring],
        "registered descriptors", "Sockets and pipes are registered with io_uring",
        "`IOSQE_FIXED_FILE`";
    Nowait / NOWAIT_READS: "nowait", Files, default Auto or On, [Uring, Threads, Mixed],
        "inline cached reads", "With files, a read that the page cache can serve is made at once",
        "`preadv2` with `RWF_NOWAIT`, before a file read goes to the ring";
    InlineWrite / INLINE_WRITES: "inline-write", Files, default Off, [Uring, Threads, Iocp, Mixed],
        "inline writes", "With files, a write is made at once, and can block the loop",
        "";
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

    /// What it is with `on`, in io_uring's own names. Empty if it is no feature of the kernel's.
    pub fn in_io_uring(self) -> &'static str {
        self.row().in_io_uring
    }

    /// Whether a queue that has it uses it unasked, where it makes no other choice.
    pub fn is_default(self) -> bool {
        self.row().default == Mode::On || self.row().otherwise == Mode::On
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

    /// When it uses the capability unasked.
    pub fn default_mode(self, capability: Capability) -> Mode {
        let may_be_io_uring = self == Self::Uring || self == Self::Ring;
        match capability.row().default {
            _ if !self.has(capability) => Mode::Off,
            Mode::Auto if !may_be_io_uring => capability.row().otherwise,
            mode => mode,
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
