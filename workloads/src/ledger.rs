//! The operations of a slice and of its round, as they are entered one by one. Times are nanoseconds.

use std::time::Duration;

use crate::figures::{self, Histogram};
use crate::{Slice, Summary};

pub struct Ledger {
    /// Whether this slice goes into the round's figures.
    measured: bool,
    page: Page,
    latency: Histogram,
    stalls: Option<Histogram>,
    served: Vec<u64>,
}

/// The slice in progress.
#[derive(Default)]
struct Page {
    operations: u64,
    uncounted: u64,
    waited: u128,
    slowest: u64,
    longest_silence: u64,
}

impl Ledger {
    pub fn new(tasks: usize) -> Self {
        Self {
            measured: false,
            page: Page::default(),
            latency: touched_histogram(),
            stalls: None,
            served: vec![0; tasks],
        }
    }

    pub fn begin(&mut self, measured: bool) {
        (self.measured, self.page) = (measured, Page::default());
    }

    #[inline]
    pub fn count(&mut self, task: usize, operations: u64, latency: u64) {
        self.page.operations += operations;
        self.page.waited += u128::from(latency) * u128::from(operations);
        self.page.slowest = self.page.slowest.max(latency);
        if self.measured {
            self.served[task] += operations;
            figures::record(&mut self.latency, latency, operations);
        }
    }

    #[inline]
    pub fn leave_out(&mut self, operations: u64) {
        self.page.uncounted += operations;
    }

    /// Counts operations that were left out.
    pub fn count_after_all(&mut self, task: usize, operations: u64, latency: u64) {
        self.page.uncounted -= operations;
        self.count(task, operations, latency);
    }

    #[inline]
    pub fn note_silence(&mut self, silence: u64) {
        self.page.longest_silence = self.page.longest_silence.max(silence);
    }

    pub fn longest_silence(&self) -> Duration {
        Duration::from_nanos(self.page.longest_silence)
    }

    pub fn expect_stalls(&mut self) {
        self.stalls = Some(touched_histogram());
    }

    pub fn note_stall(&mut self, lateness: Duration) {
        if let Some(stalls) = self.stalls.as_mut().filter(|_| self.measured) {
            figures::record(stalls, figures::nanoseconds(lateness), 1);
        }
    }

    /// Nothing more counts until the next slice begins.
    pub fn end(&mut self, elapsed: Duration) -> Slice {
        self.measured = false;
        let page = &self.page;
        let mean = page.waited / u128::from(page.operations.max(1));
        Slice {
            operations: page.operations,
            uncounted: page.uncounted,
            elapsed,
            system_calls: None,
            mean_latency: Duration::from_nanos(mean as u64),
            slowest: Duration::from_nanos(page.slowest),
            longest_silence: self.longest_silence(),
        }
    }

    pub fn summary(&self, total: Slice) -> Summary {
        Summary {
            stalls: self.stalls.clone(),
            ..Summary::new(total, self.latency.clone(), &self.served)
        }
    }
}

/// Takes the page faults now, not in a slice.
fn touched_histogram() -> Histogram {
    let mut histogram = figures::histogram();
    std::hint::black_box(&mut histogram).reset();
    histogram
}
