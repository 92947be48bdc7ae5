//! The progress bar, on standard error.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const REDRAW: Duration = Duration::from_millis(250);
/// A log gets a plain line this often in place of the bar.
const LOG_EVERY: Duration = Duration::from_secs(20);

/// It has no thread of its own, which would wake during a slice: it moves between rounds.
pub struct Progress {
    bar: ProgressBar,
    shown: Instant,
}

impl Progress {
    pub fn new(budget: Duration) -> Self {
        let template = format!(
            "{{bar:30}} {{elapsed}} of at most {}  {{wide_msg}}",
            humantime::format_duration(budget)
        );
        let bar = ProgressBar::new(budget.as_millis() as u64)
            .with_style(ProgressStyle::with_template(&template).expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        bar.tick();
        Self {
            bar,
            shown: Instant::now(),
        }
    }

    pub fn show(&mut self, message: impl FnOnce() -> String) {
        if self.shown.elapsed()
            < if self.bar.is_hidden() {
                LOG_EVERY
            } else {
                REDRAW
            }
        {
            return;
        }
        self.shown = Instant::now();
        if self.bar.is_hidden() {
            super::complain(&format!("{} s", self.bar.elapsed().as_secs()), &message());
        } else {
            self.bar.set_message(message());
            self.bar.set_position(self.bar.elapsed().as_millis() as u64);
        }
    }
}
