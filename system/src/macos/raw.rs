//! The few calls that have no safe wrapper in our dependencies.

use std::mem;
use std::time::Duration;

unsafe extern "C" {
    /// Writes the numerator and the denominator.
    fn mach_timebase_info(ratio: *mut [u32; 2]) -> libc::c_int;
}

/// `None` for a process that has ended.
pub fn process(id: u32) -> Option<libc::proc_taskallinfo> {
    let size = size_of::<libc::proc_taskallinfo>() as libc::c_int;
    // SAFETY: zeroes are a valid value, and the call writes at most `size` bytes of plain numbers.
    unsafe {
        let mut info: libc::proc_taskallinfo = mem::zeroed();
        let written = libc::proc_pidinfo(
            id.cast_signed(),
            libc::PROC_PIDTASKALLINFO,
            0,
            (&raw mut info).cast(),
            size,
        );
        (written == size).then_some(info)
    }
}

pub fn usage(id: u32) -> Option<libc::rusage_info_v4> {
    // SAFETY: zeroes are a valid value, and the call writes the version of the record that it is asked for.
    unsafe {
        let mut usage: libc::rusage_info_v4 = mem::zeroed();
        let record = (&raw mut usage).cast();
        (libc::proc_pid_rusage(id.cast_signed(), libc::RUSAGE_INFO_V4, record) == 0)
            .then_some(usage)
    }
}

/// Mach's unit of time is a nanosecond on Intel only.
pub fn mach_duration(units: u64) -> Duration {
    let mut ratio = [1, 1];
    // SAFETY: the call writes only those two numbers.
    unsafe { mach_timebase_info(&mut ratio) };
    Duration::from_nanos(units) * ratio[0] / ratio[1]
}
