pub mod affinity;
pub mod child;
pub mod facts;
pub mod folder;
pub mod tree;

use std::io;

use super::Shortcoming;

pub fn shortcomings() -> Vec<Shortcoming> {
    let wine = facts::wine().map(|_| Shortcoming {
        name: "Wine",
        effect: "this is Wine, which imitates Windows on another kernel: its figures say nothing about Windows",
    });
    let no_cpu_clock = ringmark_workloads::exact_cpu_time(None).is_none().then_some(Shortcoming {
        name: "no CPU clock",
        effect: "the system counts no cycles for a process, so CPU per operation is left out, and a subject that works during another's turn goes unnoticed",
    });
    let coarse_timers = Shortcoming {
        name: "coarse timers",
        effect: "on Windows a timed wait ends on a clock tick, by default every 15.6 ms, which is part of every stall and every timer's lateness",
    };
    [wine, no_cpu_clock, Some(coarse_timers)]
        .into_iter()
        .flatten()
        .collect()
}

pub mod limits {
    /// A process may have some 16 million handles.
    pub fn allow_descriptors(_needed: u64) -> Result<(), u64> {
        Ok(())
    }

    pub fn most_descriptors() -> Option<u64> {
        None
    }

    pub fn largest_file() -> Option<u64> {
        None
    }

    pub fn make_room_for_descriptors(_count: u64) {}
}

/// The result of a call that answers zero for a failure.
fn check(answer: i32) -> io::Result<()> {
    (answer != 0)
        .then_some(())
        .ok_or_else(io::Error::last_os_error)
}
