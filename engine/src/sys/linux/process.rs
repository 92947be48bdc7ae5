//! Children as descriptors.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{io, mem};

use rustix::process::{Pid, PidfdFlags};

pub(crate) use super::signals::{SignalSet, restore_signal, take_signal};
use crate::queue::ChildExit;
use crate::sys::{Handle, counted};

/// A descriptor that is readable once the process has ended.
pub(crate) fn open_process(pid: u32) -> io::Result<Handle> {
    let pid = i32::try_from(pid)
        .ok()
        .and_then(Pid::from_raw)
        .ok_or(rustix::io::Errno::CHILD)?;
    Ok(counted(rustix::process::pidfd_open(
        pid,
        PidfdFlags::empty(),
    ))?)
}

/// Whether an ended child is collected, or left for a later wait.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reap {
    Now,
    Later,
}

/// The exit of that child, or of any; would-block while none has ended.
pub(crate) fn child_exit(pid: Option<u32>, reap: Reap) -> io::Result<ChildExit> {
    let (kind, id) = pid.map_or((libc::P_ALL, 0), |pid| (libc::P_PID, pid));
    let keep = if reap == Reap::Later {
        libc::WNOWAIT
    } else {
        0
    };
    // SAFETY: all zeroes is a valid `siginfo_t`; `waitid` fills in the child's fields or leaves them zero.
    let (pid, code, status) = unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        if counted(libc::waitid(
            kind,
            id,
            &mut info,
            libc::WEXITED | libc::WNOHANG | keep,
        )) < 0
        {
            return Err(io::Error::last_os_error());
        }
        (info.si_pid(), info.si_code, info.si_status())
    };
    if pid == 0 {
        return Err(io::ErrorKind::WouldBlock.into());
    }
    let status = ExitStatus::from_raw(match code {
        libc::CLD_EXITED => status << 8,
        libc::CLD_DUMPED => status | 0x80,
        _ => status,
    });
    Ok(ChildExit {
        pid: pid as u32,
        status,
    })
}
