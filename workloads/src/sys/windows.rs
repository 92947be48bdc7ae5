//! Windows.

use std::arch::x86_64::_rdtsc;
use std::fs::File;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::{AsRawHandle, BorrowedHandle};
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_DELETE_ON_CLOSE, GetDiskFreeSpaceExW};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};
use windows_sys::Win32::System::WindowsProgramming::QueryProcessCycleTime;

/// Neither kind can be polled here.
pub const HAS_LOCAL_ENDPOINTS: bool = false;

/// `SOMAXCONN_HINT`: a negative number asks for that many. The largest positive one gives only some 200.
pub const LONGEST_BACKLOG: i32 = -65_535;

pub enum LocalEndpoint {}

impl LocalEndpoint {
    pub fn sockets() -> io::Result<[Self; 2]> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn pipes() -> io::Result<[Self; 2]> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// The CPU time of all threads of a process, by default this one. `None` where cycles are not counted, as under Wine.
///
/// The system's own figure advances by clock ticks of 15.6 ms, which is longer than a slice.
pub fn exact_cpu_time(process: Option<BorrowedHandle<'_>>) -> Option<Duration> {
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
    exact_cpu_time(None).unwrap_or_else(|| {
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

/// The bytes that can still be written under `dir`, if the file system says.
pub fn free_space(dir: &Path) -> Option<u64> {
    let path: Vec<u16> = dir.as_os_str().encode_wide().chain([0]).collect();
    let mut free = 0;
    // SAFETY: the path ends in a zero, and the call writes only to `free`.
    let known =
        unsafe { GetDiskFreeSpaceExW(path.as_ptr(), &mut free, ptr::null_mut(), ptr::null_mut()) };
    (known != 0).then_some(free)
}

/// A file that goes with its last handle. It is shared, as IOCP must open it again to write it
/// overlapped, and it is not marked temporary, which would ask the cache to hold its writes back.
pub fn scratch_file(dir: &Path) -> io::Result<File> {
    let mut options = File::options();
    options
        .read(true)
        .write(true)
        .create_new(true)
        .custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    let named = tempfile::Builder::new()
        .prefix("ringmark-")
        .disable_cleanup(true)
        .make_in(dir, |path| options.open(path))?;
    Ok(named.into_file())
}

/// It moves the position, which no workload uses.
pub fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(bytes, offset)
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let mut written = 0;
    while written < bytes.len() {
        match file.seek_write(&bytes[written..], offset + written as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => written += count,
        }
    }
    Ok(())
}

pub fn page_size() -> usize {
    4096
}
