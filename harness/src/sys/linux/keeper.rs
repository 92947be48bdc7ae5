//! Keeps another program's processes, including those that leave its group or lose their parent.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use rustix::io::Errno;
use rustix::process::{Signal, WaitOptions, getpid, set_child_subreaper, wait};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{child, raw, tree};

/// Starts the program, and makes this process the heir of every orphan that it leaves.
pub fn start(mut command: Command) -> io::Result<u32> {
    set_child_subreaper(Some(getpid()))?;
    raw::tie_to_parent(&mut command);
    Ok(child::detach(&mut command).spawn()?.id())
}

/// Calls `then` when this process is asked to end, in place of ending at once.
pub fn on_termination(then: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    std::thread::spawn(move || signals.forever().next().map(|_| then()));
    Ok(())
}

/// Collects one process that has ended, or gives `None` once there are no more.
pub fn collect() -> Option<(u32, ExitStatus)> {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((ended, status))) => {
                let id = ended.as_raw_nonzero().get().cast_unsigned();
                return Some((id, ExitStatus::from_raw(status.as_raw())));
            }
            Ok(None) | Err(Errno::INTR) => {}
            Err(_) => return None,
        }
    }
}

/// Kills every descendant that exists now.
pub fn kill_descendants() {
    tree::signal(&tree::descendants(std::process::id()), Signal::KILL);
}
