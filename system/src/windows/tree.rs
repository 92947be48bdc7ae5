//! A worker, seen from outside. It starts no processes of its own.

use std::cell::Cell;
use std::os::windows::io::{AsHandle, AsRawHandle, HandleOrInvalid, HandleOrNull, OwnedHandle};
use std::time::Duration;
use std::{io, thread};

use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_QUERY_INFORMATION, PROCESS_SET_INFORMATION, PROCESS_SUSPEND_RESUME,
};

use super::affinity;
use super::clock::cycles_time;
pub use crate::{Census, Memory};

// Undocumented, and the only way to stop all threads without a race with their creation.
#[link(name = "ntdll")]
unsafe extern "system" {
    safe fn NtSuspendProcess(process: HANDLE) -> NTSTATUS;
    safe fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
}

/// Long enough for a running thread to take an interrupt.
const GLANCE: Duration = Duration::from_millis(1);

pub struct Tree {
    id: u32,
    /// `None` if it could not be opened.
    process: Option<OwnedHandle>,
    /// Suspensions nest here, and the harness's do not.
    suspended: Cell<bool>,
}

impl Tree {
    pub fn of(id: u32) -> Self {
        let rights = PROCESS_QUERY_INFORMATION | PROCESS_SET_INFORMATION | PROCESS_SUSPEND_RESUME;
        // SAFETY: the result is null or a handle that is ours alone.
        let process =
            unsafe { HandleOrNull::from_raw_handle(OpenProcess(rights, false.into(), id)) };
        Self {
            id,
            process: process.try_into().ok(),
            suspended: Cell::new(false),
        }
    }

    /// Calls on a null handle fail.
    fn handle(&self) -> HANDLE {
        self.process
            .as_ref()
            .map_or(HANDLE::default(), AsRawHandle::as_raw_handle)
    }

    /// Counts its threads, and pins it again if it has left `cpus`.
    pub fn census(&mut self, cpus: &[usize]) -> Census {
        let threads = count_threads(self.id).unwrap_or(1);
        let confined = affinity::confine(self.handle(), cpus);
        Census {
            threads,
            strays: if confined { 0 } else { threads },
            ..Census::default()
        }
    }

    /// Zero where the system counts no cycles.
    pub fn cpu(&self) -> Duration {
        let process = self.process.as_ref();
        process
            .and_then(|process| cycles_time(Some(process.as_handle())))
            .unwrap_or_default()
    }

    pub fn memory(&self) -> Option<Memory> {
        let counters = win32job::utils::get_process_memory_info(self.handle() as isize).ok()?;
        Some(Memory {
            resident: counters.working_set_size as u64,
            peak: counters.peak_working_set_size as u64,
        })
    }

    pub fn suspend(&mut self) {
        if !self.suspended.get() {
            self.suspended.set(NtSuspendProcess(self.handle()) >= 0);
        }
    }

    pub fn wait_until_stopped(&self) -> io::Result<()> {
        thread::sleep(GLANCE);
        self.suspended
            .get()
            .then_some(())
            .ok_or_else(|| io::Error::other("it does not stop"))
    }

    pub fn is_running(&self) -> bool {
        let before = self.cpu();
        thread::sleep(GLANCE);
        self.cpu() > before
    }

    pub fn resume(&self) {
        if self.suspended.take() {
            NtResumeProcess(self.handle());
        }
    }
}

fn count_threads(process: u32) -> Option<usize> {
    let mut entry = PROCESSENTRY32W {
        dwSize: size_of::<PROCESSENTRY32W>() as u32,
        ..Default::default()
    };
    // SAFETY: the snapshot is the invalid value or a handle that is ours alone; the entry holds its own size.
    unsafe {
        let snapshot =
            HandleOrInvalid::from_raw_handle(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
        let snapshot = OwnedHandle::try_from(snapshot).ok()?;
        let mut found = Process32FirstW(snapshot.as_raw_handle(), &mut entry);
        while found != 0 && entry.th32ProcessID != process {
            found = Process32NextW(snapshot.as_raw_handle(), &mut entry);
        }
        (found != 0).then_some(entry.cntThreads as usize)
    }
}
