//! The supply of stacks.

use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::Core;
use super::runner::Runner;
use crate::sys::{Stack, StackArena};

/// How long a spare stack beyond the bound keeps its memory. Any shorter, and steady churn would fault it in again.
const SPARE_LIFETIME: Duration = Duration::from_secs(1);

pub(super) struct Stacks {
    arena: StackArena,
    /// One for every fiber that has been alive at once, so that starting one cannot fail.
    reserved: usize,
    /// Of those, the ones that abandoned fibers have kept.
    leaked: usize,
    /// Address space only.
    cold: Vec<Stack>,
    /// Idle, with their memory. The most recently used is last.
    #[expect(
        clippy::vec_box,
        reason = "a runner moves between here and its fiber as one pointer"
    )]
    warm: Vec<Box<Runner>>,
    warm_bound: usize,
    /// How many warm ones have not been needed since `next_trim` was set.
    unneeded: usize,
    next_trim: Option<Instant>,
}

impl Stacks {
    pub fn new(stack_bytes: usize, warm_bound: usize) -> Self {
        Self {
            arena: StackArena::new(stack_bytes),
            reserved: 0,
            leaked: 0,
            cold: Vec::new(),
            warm: Vec::new(),
            warm_bound,
            unneeded: 0,
            next_trim: None,
        }
    }

    pub fn reserve_one(&mut self) -> io::Result<()> {
        let stack = self.arena.allocate().map_err(|error| {
            let remedy = "lower `stack_size`, or raise vm.max_map_count or the address space limit";
            let number = self.reserved + 1;
            let message = format!("no stack for fiber number {number}: {error}; {remedy}");
            io::Error::new(error.kind(), message)
        })?;
        self.cold.push(stack);
        self.reserved += 1;
        Ok(())
    }

    #[inline]
    pub fn take(&mut self, core: &Rc<Core>) -> Box<Runner> {
        let runner = self.warm.pop();
        self.unneeded = self.unneeded.min(self.warm.len());
        runner.unwrap_or_else(|| {
            let stack = self.cold.pop().expect("every live fiber has one reserved");
            Runner::new(Rc::clone(core), stack)
        })
    }

    #[inline]
    pub fn put(&mut self, runner: Box<Runner>) {
        self.warm.push(runner);
    }

    /// Whether some fiber has started and not ended.
    #[inline]
    pub fn any_in_use(&self) -> bool {
        self.cold.len() + self.warm.len() + self.leaked < self.reserved
    }

    pub fn note_leak(&mut self) {
        self.leaked += 1;
    }

    /// Gives back the memory of spare stacks that have long been unused, and says when to call again.
    #[inline]
    pub fn trim(&mut self) -> Option<Duration> {
        if self.warm.len() <= self.warm_bound {
            self.next_trim = None;
            return None;
        }
        self.trim_surplus()
    }

    fn trim_surplus(&mut self) -> Option<Duration> {
        let now = Instant::now();
        if self.next_trim.take_if(|due| *due <= now).is_some() {
            let surplus = self.unneeded.saturating_sub(self.warm_bound);
            for runner in self.warm.drain(..surplus) {
                let mut stack = runner.retire();
                stack.release_memory();
                self.cold.push(stack);
            }
        }
        let due = *self.next_trim.get_or_insert_with(|| {
            self.unneeded = self.warm.len();
            now + SPARE_LIFETIME
        });
        Some(due - now).filter(|_| self.warm.len() > self.warm_bound)
    }

    /// Ends the idle runners, which hold their scheduler alive.
    pub fn retire_all(&mut self) {
        self.cold
            .extend(self.warm.drain(..).map(|runner| runner.retire()));
        // A leaked stack keeps its neighbours mapped.
        if self.leaked > 0 {
            self.cold.iter_mut().for_each(Stack::release_memory);
        }
    }
}
