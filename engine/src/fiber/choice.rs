//! How a stream chooses between a system call and an operation, where nobody has forced either.
//!
//! An operation shares its entry into the kernel with the rest of its pass, but costs more than a
//! call before and after that entry. So it wins only in a crowd, and where system calls are dear.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::testing::Lean;
use crate::{Capabilities, DescriptorKind, Interest, sys};

/// A standing poll costs a cancel at the close, which about four waits repay.
const WAITS_BEFORE_STANDING_POLL: u8 = 4;

/// With fewer fibers in a pass, a batch saves too few system calls.
const CROWD: Crowd = Crowd {
    on_sockets: 2,
    otherwise: 3,
};

/// Beyond this, copying a caller's slice for an operation costs more than a batch saves.
const LARGEST_BATCHED_COPY: usize = 8 * 1024;

/// What a system call that does nothing must take for batches to pay.
const DEAR_CALL: Duration = Duration::from_nanos(340);

/// The one thing here that is timed, and not counted. The best of several tries hardly varies.
static CALLS_ARE_DEAR: LazyLock<bool> = LazyLock::new(|| {
    const CALLS: u32 = 16;
    let try_once = |_| {
        let start = Instant::now();
        (0..CALLS).for_each(|_| _ = std::hint::black_box(sys::counted(std::process::id())));
        start.elapsed()
    };
    (0..16).map(try_once).all(|took| took > DEAR_CALL * CALLS)
});

/// How many fibers a pass must have for their operations to go first.
#[derive(Clone, Copy)]
struct Crowd {
    on_sockets: u8,
    /// An operation on a pipe or a file costs more.
    otherwise: u8,
}

impl Crowd {
    const fn of(fibers: u8) -> Self {
        Self {
            on_sockets: fibers,
            otherwise: fibers,
        }
    }
}

/// The counts at which a scheduler's streams change their paths.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    /// How many of a stream's reads wait as operations before one waits bare.
    pub bare_after: Option<u8>,
    streams_batch_from: Option<Crowd>,
    files_batch_from: Option<Crowd>,
}

impl Choice {
    pub fn new(
        forced: Capabilities,
        automatic: Capabilities,
        only_waits: bool,
        lean: Option<Lean>,
    ) -> Self {
        let may_stand = automatic.contains(Capabilities::MULTISHOT_RECV)
            && forced.contains(Capabilities::EDGE_REGISTRATIONS)
            && !forced.contains(Capabilities::DIRECT_DATA);
        let streams_may_batch = automatic.contains(Capabilities::DIRECT_DATA);
        let files_may_batch =
            automatic.contains(Capabilities::NOWAIT_READS) && forced.contains(Capabilities::FILES);
        let (bare_after, batch_from) = match lean {
            None if (streams_may_batch || files_may_batch) && *CALLS_ARE_DEAR => {
                (WAITS_BEFORE_STANDING_POLL, Some(CROWD))
            }
            None => (WAITS_BEFORE_STANDING_POLL, None),
            Some(Lean::Calls) => (0, None),
            Some(Lean::Batches) => (0, Some(Crowd::of(0))),
            Some(Lean::Restless) => (1, Some(Crowd::of(2))),
        };
        Self {
            bare_after: may_stand.then_some(bare_after).or(only_waits.then_some(0)),
            streams_batch_from: batch_from.filter(|_| streams_may_batch),
            files_batch_from: batch_from.filter(|_| files_may_batch),
        }
    }
}

impl super::Current<'_> {
    /// Whether a transfer had better be an operation now, although that copies `copied` bytes.
    #[inline]
    pub fn batches(&self, kind: DescriptorKind, copied: usize) -> bool {
        let choice = &self.settings.choice;
        let crowd = match kind {
            DescriptorKind::File => choice.files_batch_from.map(|it| it.otherwise),
            DescriptorKind::Socket => choice.streams_batch_from.map(|it| it.on_sockets),
            _ => choice.streams_batch_from.map(|it| it.otherwise),
        };
        crowd.is_some_and(|crowd| {
            copied <= LARGEST_BATCHED_COPY && self.core.fibers.crowd.get() >= crowd.into()
        })
    }

    /// Notes a call on a socket or a pipe, and says whether the fiber's last such call was a read.
    #[inline]
    pub fn follows_a_read(&self, interest: Interest) -> bool {
        self.has_just_read.replace(interest == Interest::Read)
    }
}
