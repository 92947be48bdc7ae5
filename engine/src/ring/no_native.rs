//! A system with no completion interface of its own: the thread backend is its best, not a fallback.

use super::backend::Backend;
use super::{BackendKind, Refusal, RingOptions};

pub(super) const KIND: BackendKind = BackendKind::Threads;

pub(super) fn open(_options: &mut RingOptions) -> Result<Box<dyn Backend>, Refusal> {
    Err(Refusal::OtherSystem(BackendKind::IoUring))
}
