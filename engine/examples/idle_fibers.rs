//! Keeps many fibers asleep on one thread, and prints what each costs in memory.
//!
//! `cargo run --release -p ringmark-engine --example idle_fibers -- 100000` (Linux only)

use std::error::Error;
use std::time::Duration;

use ringmark_engine::{PollQueue, Scheduler, sleep};

fn status_kib(field: &str) -> Result<f64, Box<dyn Error>> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field));
    Ok(line
        .ok_or("no such field")?
        .trim_end_matches("kB")
        .trim()
        .parse()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let count: usize = std::env::args()
        .nth(1)
        .map_or(Ok(100_000), |count| count.parse())?;
    let scheduler = Scheduler::new(PollQueue::new()?);
    let before = (status_kib("VmRSS:")?, status_kib("VmPTE:")?);
    for _ in 0..count {
        scheduler.try_spawn(|| sleep(Duration::from_secs(3600)))?;
    }
    scheduler.run_pass(Duration::ZERO)?;
    println!(
        "{} fibers asleep in {} mappings: each {:.2} KiB resident, and {:.2} KiB of page tables",
        scheduler.count_pending(),
        std::fs::read_to_string("/proc/self/maps")?.lines().count(),
        (status_kib("VmRSS:")? - before.0) / count as f64,
        (status_kib("VmPTE:")? - before.1) / count as f64,
    );
    Ok(())
}
