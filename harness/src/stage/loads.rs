//! One untimed start of a subject, which shows the files that it runs from.

use std::path::PathBuf;
use std::time::Duration;

use ringmark_workloads::{Error, Load, Program, Subject, Turn, Workload};

use super::command::{Command, Patience};
use super::process::Process;
use super::served::Served;
use super::server::ServerProcess;
use super::{Processes, pin};
use crate::measure::Control;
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
        if let (Some(program), Load::Command) = (subject.program(), workload.needs().load) {
            let timeout = self.longest_watch.min(self.timeout);
            let patience = Patience {
                timeout,
                ..self.patience.clone()
            };
            Command::new(workload, program, patience)?.run_after(watch)?;
        } else if let Some(program) = subject.program() {
            let server =
                ServerProcess::outside_after(watch, program, self.cpus.clone(), self.timeout)?;
            Served::connect(workload, server, &[], 0)?.take_turn(Turn::lead_in(SERVING))?;
        } else if let Some(binary) = subject.binary() {
            // A worker that has no input says hello and ends. A bare name is a file here.
            let binary = PathBuf::from(".").join(binary).display().to_string();
            let mut keeper = Process::keeper(false, self.timeout)?;
            watch(keeper.id())?;
            keeper.tell(&Program {
                variables: Vec::new(),
                words: vec![binary, "worker".into()],
            });
            keeper.stirs(self.timeout);
        }
        Ok(())
    }
}
