//! The pending deadlines. Each is found by its slot, so a cancel leaves nothing behind.
//!
//! Timeouts of one length come in order. Those go in a list, where everything takes constant time; the rest go in a heap.

use std::time::Instant;

const NO_SLOT: u32 = u32::MAX;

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

#[derive(Clone, Copy)]
enum Location {
    Absent,
    Heap { position: u32 },
    List,
}

/// What is known of one slot. The fields after `place` hold while it is in the list.
#[derive(Clone, Copy)]
struct Node {
    place: Location,
    entry: Entry,
    earlier: u32,
    later: u32,
}

pub(super) struct Deadlines {
    nodes: Vec<Node>,
    heap: Vec<Entry>,
    first: u32,
    last: u32,
    inserted: u64,
    len: usize,
}

impl Default for Deadlines {
    fn default() -> Self {
        Self {
            nodes: Vec::new(),
            heap: Vec::new(),
            first: NO_SLOT,
            last: NO_SLOT,
            inserted: 0,
            len: 0,
        }
    }
}

impl Deadlines {
    #[inline]
    pub fn earliest(&self) -> Option<Instant> {
        (self.len > 0)
            .then(|| self.next_due())?
            .map(|entry| entry.deadline)
    }

    fn next_due(&self) -> Option<&Entry> {
        let listed = self.nodes.get(self.first as usize).map(|node| &node.entry);
        match (listed, self.heap.first()) {
            (Some(listed), Some(heaped)) if heaped.precedes(listed) => Some(heaped),
            (listed, heaped) => listed.or(heaped),
        }
    }

    /// The slot must have no deadline yet.
    #[inline]
    pub fn insert(&mut self, slot: u32, deadline: Instant) {
        self.inserted += 1;
        self.len += 1;
        let entry = Entry {
            deadline,
            sequence: self.inserted,
            slot,
        };
        let node = |place, earlier| Node {
            place,
            entry,
            earlier,
            later: NO_SLOT,
        };
        if self.nodes.len() <= slot as usize {
            self.nodes
                .resize(slot as usize + 1, node(Location::Absent, NO_SLOT));
        }
        match self.nodes.get_mut(self.last as usize) {
            Some(last) if deadline < last.entry.deadline => {
                self.heap.push(entry);
                return self.sift_up(self.heap.len() - 1, entry);
            }
            Some(last) => last.later = slot,
            None => self.first = slot,
        }
        self.nodes[slot as usize] = node(Location::List, self.last);
        self.last = slot;
    }

    #[inline]
    pub fn remove(&mut self, slot: u32) {
        if self.len > 0 {
            self.take_out(slot);
        }
    }

    #[inline]
    fn take_out(&mut self, slot: u32) {
        let Some(node) = self.nodes.get_mut(slot as usize) else {
            return;
        };
        let Node { earlier, later, .. } = *node;
        match std::mem::replace(&mut node.place, Location::Absent) {
            Location::Absent => return,
            Location::List => {
                match self.nodes.get_mut(earlier as usize) {
                    Some(node) => node.later = later,
                    None => self.first = later,
                }
                match self.nodes.get_mut(later as usize) {
                    Some(node) => node.earlier = earlier,
                    None => self.last = earlier,
                }
            }
            Location::Heap { position } => {
                if let Some(last) = self.heap.pop().filter(|last| last.slot != slot) {
                    self.refill(position as usize, last);
                }
            }
        }
        self.len -= 1;
    }

    fn refill(&mut self, hole: usize, entry: Entry) {
        let hole = self.sift_down(hole, &entry);
        self.sift_up(hole, entry);
    }

    pub fn pop_due(&mut self, now: Instant) -> Option<u32> {
        let slot = self.next_due().filter(|entry| entry.deadline <= now)?.slot;
        self.remove(slot);
        Some(slot)
    }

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
        self.nodes[entry.slot as usize].place = Location::Heap {
            position: position as u32,
        };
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
            prop_assert_eq!(deadlines.earliest(), model.first().map(|entry| start + Duration::from_millis(entry.1)));
            let expected: Vec<u32> = model.iter().filter(|entry| entry.1 <= 15).map(|entry| entry.0).collect();
            let due: Vec<u32> = std::iter::from_fn(|| deadlines.pop_due(start + Duration::from_millis(15))).collect();
            prop_assert_eq!(due, expected);
        }
    }
}
