//! How a stream chooses between a system call and an operation, where nobody has forced either.
//!
//! An operation shares its entry into the kernel with the rest of its pass, but costs more than a
//! call before and after that entry. So it wins only in a crowd, and where system calls are dear.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::testing::Lean;
use crate::{Capabilities, sys};

/// A standing poll costs a cancel at the close, which about four waits repay.
const WAITS_BEFORE_STANDING_POLL: u8 = 4;

/// With fewer fibers in a pass, a batch saves too few system calls.
const CROWD: u32 = 4;

/// Beyond this a batch gains little, a borrowed slice must be copied, and the bytes leave the cache.
const LARGEST_BATCHED_BYTES: usize = 32 * 1024;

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

/// The counts at which a scheduler's streams change their paths.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    /// How many of a stream's reads wait as operations before one waits bare.
    pub bare_after: Option<u8>,
    /// How many fibers a pass must have for their operations to go first.
    pub batch_from: Option<u32>,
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
        let may_batch = automatic.contains(Capabilities::DIRECT_DATA);
        let (bare_after, batch_from) = match lean {
            None if may_batch && *CALLS_ARE_DEAR => (WAITS_BEFORE_STANDING_POLL, Some(CROWD)),
            None => (WAITS_BEFORE_STANDING_POLL, None),
            Some(Lean::Calls) => (0, None),
            Some(Lean::Batches) => (0, Some(0)),
            Some(Lean::Restless) => (1, Some(2)),
        };
        Self {
            bare_after: may_stand.then_some(bare_after).or(only_waits.then_some(0)),
            batch_from: batch_from.filter(|_| may_batch),
        }
    }
}

impl super::Current<'_> {
    /// Whether a transfer of that size had better be an operation now.
    #[inline]
    pub fn batches(&self, bytes: usize) -> bool {
        self.settings.choice.batch_from.is_some_and(|crowd| {
            bytes <= LARGEST_BATCHED_BYTES && self.core.fibers.crowd.get() >= crowd as usize
        })
    }
}
