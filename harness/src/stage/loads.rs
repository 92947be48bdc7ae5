//! One untimed start of a subject, which shows the files that it runs from.

use std::path::PathBuf;
use std::time::Duration;

use ringmark_workloads::{Error, Subject, Turn, Workload};

use super::process::Process;
use super::served::Served;
use super::server::EchoServer;
use super::{Processes, pin};
use crate::measure::Contender;
use crate::sys::{Access, trace};

/// For what a server loads only at its first request.
const SERVING: Duration = Duration::from_millis(20);

impl Processes {
    /// Tells `seen` of each file that an outside program or another build names, before the call
    /// takes effect. Returns once the subject has ended.
    pub fn watch_files(
        &mut self,
        workload: &Workload,
        subject: &Subject,
        seen: impl FnMut(PathBuf, Access) + Send + 'static,
    ) -> Result<(), Error> {
        // The tracer wakes at every call, which is much cheaper on the same CPU.
        pin(&self.cpus.subject)?;
        let watch = |keeper| {
            trace::watch_files(keeper, seen)
                .map_err(|error| Error::Failed(format!("ptrace was refused ({error})")))
        };
        if let Some(command) = subject.command() {
            let server =
                EchoServer::outside_after(watch, &command, self.cpus.clone(), self.timeout)?;
            Served::connect(workload, server, 0)?.take_turn(Turn::lead_in(SERVING))?;
        } else if let Some(binary) = subject.binary() {
            // A worker that has no input says hello and ends. A bare name is a file here.
            let binary = PathBuf::from(".").join(binary).display().to_string();
            let mut keeper = Process::keeper(&[binary, "worker".into()], 0, self.timeout)?;
            watch(keeper.id())?;
            keeper.release();
            keeper.stirs(self.timeout);
        }
        Ok(())
    }
}
