//! The deadline heap. It knows where each entry is, so a cancel leaves nothing behind.

use std::time::Instant;

const ABSENT: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Entry {
    deadline: Instant,
    /// Equal deadlines expire in the order in which they were set.
    sequence: u64,
    slot: u32,
}

impl Entry {
    #[inline]
    fn precedes(&self, other: &Self) -> bool {
        (self.deadline, self.sequence) < (other.deadline, other.sequence)
    }
}

#[derive(Default)]
pub(super) struct Deadlines {
    heap: Vec<Entry>,
    position_of_slot: Vec<u32>,
    inserted: u64,
}

impl Deadlines {
    #[inline]
    pub fn earliest(&self) -> Option<Instant> {
        self.heap.first().map(|entry| entry.deadline)
    }

    /// The slot must have no deadline yet.
    #[inline]
    pub fn insert(&mut self, slot: u32, deadline: Instant) {
        if self.position_of_slot.len() <= slot as usize {
            self.position_of_slot.resize(slot as usize + 1, ABSENT);
        }
        self.inserted += 1;
        let entry = Entry {
            deadline,
            sequence: self.inserted,
            slot,
        };
        self.heap.push(entry);
        self.sift_up(self.heap.len() - 1, entry);
    }

    #[inline(always)]
    pub fn remove(&mut self, slot: u32) {
        if !self.heap.is_empty()
            && let Some(position) = self
                .position_of_slot
                .get_mut(slot as usize)
                .filter(|at| **at != ABSENT)
        {
            let hole = std::mem::replace(position, ABSENT) as usize;
            if let Some(last) = self.heap.pop().filter(|last| last.slot != slot) {
                self.refill(hole, last);
            }
        }
    }

    fn refill(&mut self, hole: usize, entry: Entry) {
        let hole = self.sift_down(hole, &entry);
        self.sift_up(hole, entry);
    }

    pub fn pop_due(&mut self, now: Instant) -> Option<u32> {
        let slot = self
            .heap
            .first()
            .filter(|entry| entry.deadline <= now)?
            .slot;
        self.remove(slot);
        Some(slot)
    }

    #[inline]
    fn sift_up(&mut self, mut hole: usize, entry: Entry) {
        while hole > 0 && entry.precedes(&self.heap[(hole - 1) / 2]) {
            self.place(hole, self.heap[(hole - 1) / 2]);
            hole = (hole - 1) / 2;
        }
        self.place(hole, entry);
    }

    /// Moves the hole down past everything that precedes `entry`.
    fn sift_down(&mut self, mut hole: usize, entry: &Entry) -> usize {
        while let Some(left) = self.heap.get(2 * hole + 1) {
            let right_first = self
                .heap
                .get(2 * hole + 2)
                .is_some_and(|right| right.precedes(left));
            let child = 2 * hole + 1 + usize::from(right_first);
            if !self.heap[child].precedes(entry) {
                break;
            }
            self.place(hole, self.heap[child]);
            hole = child;
        }
        hole
    }

    #[inline]
    fn place(&mut self, position: usize, entry: Entry) {
        self.heap[position] = entry;
        self.position_of_slot[entry.slot as usize] = position as u32;
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn expires_like_a_stable_sort(steps in prop::collection::vec((0..40u32, prop::option::of(0..20u64)), 0..200)) {
            let start = Instant::now();
            let mut deadlines = Deadlines::default();
            let mut model: Vec<(u32, u64)> = Vec::new();
            for (slot, millis) in steps {
                deadlines.remove(slot);
                model.retain(|entry| entry.0 != slot);
                if let Some(millis) = millis {
                    deadlines.insert(slot, start + Duration::from_millis(millis));
                    model.push((slot, millis));
                }
            }
            model.sort_by_key(|entry| entry.1);
            let expected: Vec<u32> = model.iter().filter(|entry| entry.1 <= 15).map(|entry| entry.0).collect();
            let due: Vec<u32> = std::iter::from_fn(|| deadlines.pop_due(start + Duration::from_millis(15))).collect();
            prop_assert_eq!(due, expected);
        }
    }
}
