//! Starting, killing and hearing a child, as every Unix does it.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Signal, kill_process_group};

/// Gives the child a process group of its own, so that Ctrl-C reaches the harness alone.
pub fn detach(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Kills a detached child that has not been waited for, with everything in its group.
pub fn kill_group(child: &Child) {
    // It fails only when all of them have ended already.
    let _ = kill_process_group(super::pid(child.id()), Signal::KILL);
}

/// Has Linux kill this process when its parent ends, even if it is hung or stopped then. Elsewhere
/// a worker ends when its input does, and a stopped one gets SIGHUP.
pub fn die_with_parent() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(())
}

/// A nameless file for what a child prints, so that it never blocks on a full pipe.
pub fn log_file() -> io::Result<File> {
    let log: File = cfg_select! {
        target_os = "linux" => {
            rustix::fs::memfd_create("ringmark-log", rustix::fs::MemfdFlags::CLOEXEC)?.into()
        }
        _ => tempfile::tempfile()?,
    };
    // Without it, processes that print at the same time would overwrite each other.
    rustix::fs::fcntl_setfl(&log, rustix::fs::OFlags::APPEND)?;
    Ok(log)
}

/// Waits until a read would not block. False after the timeout or a signal.
pub fn wait_readable(output: &impl AsFd, timeout: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    match poll(&mut [PollFd::new(output, PollFlags::IN)], Some(&timeout)) {
        Err(Errno::INTR) => Ok(false),
        ready => Ok(ready? > 0),
    }
}
