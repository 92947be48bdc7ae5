//! Registered descriptors, which spare each call the lookup of its file.

use std::io;

use rustix::process::{Resource, getrlimit};

use super::kernel::Kernel;
use crate::sys::{RawHandle, counted};
use crate::{Events, Interest};

/// Descriptors with higher numbers are used in the plain way.
const MAX_SLOTS: u64 = 1 << 16;
const EMPTY_SLOT: i32 = -1;

/// By then the calls that follow are likely to repay the two system calls that a slot costs.
const CALLS_TO_EARN_A_SLOT: u8 = 64;

/// A descriptor's slot is its own number, for at most as long as it has a registration.
pub(super) struct FixedFiles {
    descriptors: Vec<Usage>,
    calls_needed: u8,
    /// The size of the kernel's table, which is made when it is first needed.
    slots: Option<usize>,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    registered: Events,
    calls: u8,
    has_slot: bool,
}

impl FixedFiles {
    /// Gives slots to descriptors that have had many calls.
    pub fn by_age() -> Self {
        Self {
            descriptors: Vec::new(),
            calls_needed: CALLS_TO_EARN_A_SLOT,
            slots: None,
        }
    }

    /// Gives every registered descriptor a slot at its first call.
    pub fn for_all(kernel: &Kernel) -> io::Result<Self> {
        Ok(Self {
            calls_needed: 1,
            slots: Some(make_table(kernel)?),
            ..Self::by_age()
        })
    }

    /// The ring has been replaced while nothing was registered.
    pub fn forget_table(&mut self) {
        self.slots = None;
    }

    /// Counts a call, and says whether it can name a slot.
    #[inline]
    pub fn note_call(&mut self, kernel: &Kernel, handle: RawHandle) -> bool {
        match self.descriptors.get_mut(handle.index()) {
            Some(it) if it.registered.is_empty() || it.calls == self.calls_needed => it.has_slot,
            Some(it) => {
                it.calls += 1;
                it.calls == self.calls_needed && self.give_slot(kernel, handle)
            }
            None => false,
        }
    }

    /// After a failure the descriptor is used in the plain way.
    #[cold]
    fn give_slot(&mut self, kernel: &Kernel, handle: RawHandle) -> bool {
        let slots = *(self.slots).get_or_insert_with(|| make_table(kernel).unwrap_or(0));
        let has_slot = handle.index() < slots && set_slot(kernel, handle, handle.number());
        self.descriptors[handle.index()].has_slot = has_slot;
        has_slot
    }

    pub fn add(&mut self, handle: RawHandle, interest: Interest) {
        if self.descriptors.len() <= handle.index() {
            (self.descriptors).resize(handle.index() + 1, Usage::default());
        }
        self.descriptors[handle.index()].registered |= interest.event();
    }

    pub fn remove(&mut self, kernel: &mut Kernel, handle: RawHandle, interest: Interest) {
        let Some(it) = self.descriptors.get_mut(handle.index()) else {
            return;
        };
        it.registered.remove(interest.event());
        if it.registered.is_empty() && std::mem::take(it).has_slot {
            // An entry that names the slot must reach the kernel before the slot is emptied.
            kernel.submit_everything();
            set_slot(kernel, handle, EMPTY_SLOT);
        }
    }
}

fn make_table(kernel: &Kernel) -> io::Result<usize> {
    // The kernel refuses a table larger than the limit on descriptors.
    let limit = counted(getrlimit(Resource::Nofile)).current;
    let slots = limit.unwrap_or(MAX_SLOTS).min(MAX_SLOTS);
    counted(kernel.ring.submitter().register_files_sparse(slots as u32))?;
    Ok(slots as usize)
}

fn set_slot(kernel: &Kernel, handle: RawHandle, content: i32) -> bool {
    let submitter = kernel.ring.submitter();
    counted(submitter.register_files_update(handle.index() as u32, &[content])).is_ok()
}
