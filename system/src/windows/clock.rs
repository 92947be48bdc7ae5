//! CPU clocks.

use std::arch::x86_64::_rdtsc;
use std::os::windows::io::{AsRawHandle, BorrowedHandle};
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};
use windows_sys::Win32::System::WindowsProgramming::QueryProcessCycleTime;

/// The CPU time of all threads of a process, by default this one. `None` where cycles are not counted, as under Wine.
///
/// The system's own figure advances by clock ticks of 15.6 ms, which is longer than a slice.
pub(super) fn cycles_time(process: Option<BorrowedHandle<'_>>) -> Option<Duration> {
    static CYCLES_PER_SECOND: LazyLock<f64> = LazyLock::new(|| {
        let (began, first) = clock_and_cycles();
        thread::sleep(Duration::from_millis(5));
        let (ended, last) = clock_and_cycles();
        (last - first) as f64 / (ended - began).as_secs_f64()
    });
    let mut cycles = 0;
    // SAFETY: the handle is open, and the call writes only to `cycles`.
    let counted = unsafe {
        let process = process.map_or(GetCurrentProcess(), |process| process.as_raw_handle());
        QueryProcessCycleTime(process, &mut cycles) != 0
    };
    (counted && cycles > 0).then(|| Duration::from_secs_f64(cycles as f64 / *CYCLES_PER_SECOND))
}

/// Both at one moment: of several tries, the one that was least interrupted.
fn clock_and_cycles() -> (Instant, u64) {
    let tries = (0..8).map(|_| {
        let before = Instant::now();
        // SAFETY: every x86-64 processor has the instruction.
        let cycles = unsafe { _rdtsc() };
        (before.elapsed(), before, cycles)
    });
    let (_, clock, cycles) = tries.min().expect("there are tries");
    (clock, cycles)
}

/// The CPU time of all this process's threads.
pub fn cpu_time() -> Duration {
    cycles_time(None).unwrap_or_else(|| {
        let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
        // SAFETY: the call writes only to those four.
        unsafe {
            GetProcessTimes(
                GetCurrentProcess(),
                &mut created,
                &mut exited,
                &mut kernel,
                &mut user,
            )
        };
        let units =
            |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
        Duration::from_nanos(100 * (units(kernel) + units(user)))
    })
}

/// Zero where the system counts no cycles.
pub fn exact_cpu_time() -> Duration {
    cycles_time(None).unwrap_or_default()
}
