//! Those who wait for one thing, longest waiter first. There is mostly one, who needs no heap.

use std::collections::VecDeque;
use std::hint::cold_path;

pub(crate) struct Line<T> {
    /// `None` only if there is nobody behind.
    first: Option<T>,
    #[expect(clippy::box_collection, reason = "it keeps a watch small")]
    behind: Option<Box<VecDeque<T>>>,
}

impl<T> Default for Line<T> {
    fn default() -> Self {
        Self {
            first: None,
            behind: None,
        }
    }
}

impl<T: Copy> Line<T> {
    pub fn is_empty(&self) -> bool {
        self.first.is_none()
    }

    pub fn front(&self) -> Option<T> {
        self.first
    }

    /// The one who waits, if there is exactly one.
    #[inline]
    pub fn only(&self) -> Option<T> {
        let is_alone = self.behind.as_ref().is_none_or(|behind| behind.is_empty());
        self.first.filter(|_| is_alone)
    }

    /// The waiter is built in place: a copy of fields that were just written stalls the processor.
    #[inline(always)]
    pub fn push(&mut self, waiter: impl FnOnce() -> T) {
        match self.first {
            None => self.first = Some(waiter()),
            Some(_) => {
                cold_path();
                self.behind.get_or_insert_default().push_back(waiter());
            }
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let first = self.first.take();
        if let Some(behind) = &mut self.behind {
            self.first = behind.pop_front();
        }
        first
    }

    /// Asks about each in order.
    pub fn retain(&mut self, mut keep: impl FnMut(T) -> bool) {
        let keeps_first = self.first.is_some_and(&mut keep);
        if let Some(behind) = &mut self.behind {
            behind.retain(|waiter| keep(*waiter));
        }
        if !keeps_first {
            self.pop();
        }
    }

    /// Says whether it was there.
    #[inline]
    pub fn remove(&mut self, waiter: T) -> bool
    where
        T: PartialEq,
    {
        if self.first == Some(waiter) {
            return self.pop().is_some();
        }
        self.behind.as_mut().is_some_and(|behind| {
            let position = behind.iter().position(|other| *other == waiter);
            position.and_then(|at| behind.remove(at)).is_some()
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = T> {
        let behind = self.behind.iter().flat_map(|behind| behind.iter().copied());
        self.first.into_iter().chain(behind)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn keeps_order_like_a_plain_queue(steps in prop::collection::vec((0..5u8, 0..6u8), 0..60)) {
            let (mut line, mut model) = (Line::default(), VecDeque::new());
            for (step, value) in steps {
                match step {
                    0 => prop_assert_eq!(line.pop(), model.pop_front()),
                    1 => {
                        line.retain(|waiter| waiter % 3 != value);
                        model.retain(|waiter| waiter % 3 != value);
                    }
                    2 => {
                        let position = model.iter().position(|waiter| *waiter == value);
                        prop_assert_eq!(line.remove(value), position.and_then(|at| model.remove(at)).is_some());
                    }
                    _ => {
                        line.push(|| value);
                        model.push_back(value);
                    }
                }
                prop_assert!(line.iter().eq(model.iter().copied()));
                prop_assert_eq!(line.only(), model.front().copied().filter(|_| model.len() == 1));
                prop_assert_eq!(line.is_empty(), model.is_empty());
            }
        }
    }
}
