//! Registered descriptors, which spare each call the lookup of its file.

use rustix::process::{Resource, getrlimit};

use super::kernel::Kernel;
use crate::sys::{RawHandle, counted};
use crate::{Events, Interest};

/// Descriptors with higher numbers are used in the plain way.
const MAX_SLOTS: u64 = 1 << 16;
const EMPTY_SLOT: i32 = -1;

/// A descriptor's slot is its own number, for as long as it has a registration.
pub(super) struct FixedFiles {
    registered: Vec<Events>,
}

impl FixedFiles {
    pub fn new(kernel: &Kernel) -> std::io::Result<Self> {
        // The kernel refuses a table larger than the limit on descriptors.
        let limit = counted(getrlimit(Resource::Nofile)).current;
        let slots = limit.unwrap_or(MAX_SLOTS).min(MAX_SLOTS);
        counted(kernel.ring.submitter().register_files_sparse(slots as u32))?;
        Ok(Self {
            registered: vec![Events::empty(); slots as usize],
        })
    }

    #[inline]
    pub fn holds(&self, handle: RawHandle) -> bool {
        self.registered
            .get(handle.index())
            .is_some_and(|interests| !interests.is_empty())
    }

    /// After a failure the descriptor is used in the plain way.
    pub fn add(&mut self, kernel: &Kernel, handle: RawHandle, interest: Interest) {
        if let Some(interests) = self.registered.get_mut(handle.index())
            && (!interests.is_empty() || set_slot(kernel, handle, handle.number()))
        {
            interests.insert(interest.event());
        }
    }

    pub fn remove(&mut self, kernel: &mut Kernel, handle: RawHandle, interest: Interest) {
        let Some(interests) = self.registered.get_mut(handle.index()) else {
            return;
        };
        let was_last = *interests == interest.event();
        interests.remove(interest.event());
        if was_last {
            // An entry that names the slot must reach the kernel before the slot is emptied.
            kernel.submit_everything();
            set_slot(kernel, handle, EMPTY_SLOT);
        }
    }
}

fn set_slot(kernel: &Kernel, handle: RawHandle, content: i32) -> bool {
    let submitter = kernel.ring.submitter();
    counted(submitter.register_files_update(handle.index() as u32, &[content])).is_ok()
}
