//! The real stage: pinned processes.

mod command;
mod inside;
mod loads;
pub mod obstacles;
mod process;
mod served;
mod server;

use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use ringmark_workloads::{Error, Fixtures, Load, Ready, Subject, Turn, Workload};
use serde::Serialize;

use crate::measure::{Control, Identity, Stage};
use crate::plan::budget::GRACE;
use crate::result::{Figures, Note, Setup, Trace};
use crate::sys::affinity;
use crate::sys::trace::Tracer;
use crate::sys::tree::Census;
use crate::worker::protocol::{self, Assignment, Reply};
use command::{Command, Patience};
use inside::Inside;
use process::Process;
use served::Served;
use server::ServerProcess;

/// Long enough that the calls of the hand-over vanish beside those of the operations.
const TRACED_SLICE: Duration = Duration::from_millis(200);

/// Pins the thread that uses it, until it is dropped.
pub struct Processes {
    born: Instant,
    cpus: Cpus,
    allowed_cpus: Vec<usize>,
    timeout: Duration,
    cut_off: Option<Instant>,
    fixtures: Fixtures,
    patience: Patience,
    /// The longest that a command is watched for the files that it uses.
    pub longest_watch: Duration,
}

/// Neither list is empty, and they may overlap.
#[derive(Clone)]
struct Cpus {
    subject: Vec<usize>,
    /// Where the load client runs.
    client: Vec<usize>,
}

impl Cpus {
    /// Where we wait for a subject. Waiting on its CPU would hold that for a whole round, and a
    /// busy neighbour would then break into the slices.
    fn harness(&self) -> &[usize] {
        &self.client[..1]
    }
}

impl Processes {
    /// A subject that takes longer than `timeout` to answer has hung.
    pub fn new(setup: &Setup, timeout: Duration) -> std::io::Result<Self> {
        let (subject, allowed_cpus) = (setup.placement.subject().to_vec(), affinity::allowed()?);
        let spare = allowed_cpus.iter().find(|cpu| !subject.contains(cpu));
        let client = match setup.placement.client() {
            [] => vec![*spare.unwrap_or(&subject[0])],
            chosen => chosen.to_vec(),
        };
        Ok(Self {
            born: Instant::now(),
            cpus: Cpus { subject, client },
            allowed_cpus,
            timeout,
            cut_off: None,
            fixtures: Fixtures::new(&setup.dir),
            patience: Patience {
                timeout,
                budget_ends: None,
                longest: Default::default(),
            },
            longest_watch: timeout,
        })
    }

    /// Makes the files that a workload needs, so that a full or read-only directory shows at once.
    pub fn prepare(&mut self, workload: &Workload) -> Result<(), Error> {
        self.fixtures.prepare(workload, 0).map(drop)
    }

    /// Counts a built-in subject's system calls from outside, over one untimed slice.
    pub fn trace(&mut self, workload: &Workload, subject: &Subject) -> Trace {
        let mut count = || {
            let (mut control, process) = self.launch(workload, subject, 0)?;
            // The tracer wakes at every call, which is much cheaper on the same CPU.
            pin(&self.cpus.subject)?;
            let tracer = Tracer::attach(process)
                .map_err(|error| Error::Failed(format!("ptrace was refused ({error})")))?;
            pin(self.cpus.harness())?;
            // The first slice lets the tracer catch up with every thread.
            control.take_turn(Turn::lead_in(Duration::ZERO))?;
            tracer.take();
            let slice = control.take_turn(Turn::lead_in(TRACED_SLICE))?;
            let operations = NonZeroU64::new(slice.operations).unwrap_or(NonZeroU64::MIN);
            Ok(Trace::Counted {
                operations,
                calls: tracer.take(),
            })
        };
        count().unwrap_or_else(|error: Error| Trace::Refused {
            reason: error.to_string(),
        })
    }

    fn launch(
        &mut self,
        workload: &Workload,
        subject: &Subject,
        seed: u64,
    ) -> Result<(Box<dyn Control>, u32), Error> {
        let mut setting = self.fixtures.prepare(workload, seed)?;
        let log = setting.add_log(workload)?;
        // Children inherit this, so they are pinned from their first instruction.
        pin(&self.cpus.subject)?;
        if let Some(program) = subject.program() {
            if workload.needs().load == Load::Command {
                let command = Command::new(workload, program, self.patience.clone())?;
                let id = command.id();
                pin(self.cpus.harness())?;
                return Ok((Box::new(command), id));
            }
            let server = ServerProcess::outside(program, self.cpus.clone(), self.timeout)?;
            let id = server.id();
            return Ok((Box::new(Served::connect(workload, server, &[], seed)?), id));
        }
        let mut process = Process::worker(subject.binary(), self.timeout)?;
        process.cut_off = self.cut_off;
        pin(self.cpus.harness())?;
        match process.receive()? {
            Reply::Hello {
                protocol: protocol::VERSION,
            } => {}
            Reply::Hello { protocol } => {
                return Err(Error::Failed(format!(
                    "that build speaks version {protocol} of the worker protocol and this one version {}, \
                     so they are not comparable",
                    protocol::VERSION
                )));
            }
            other => return Err(process.unexpected(&other)),
        }
        let assignment = Assignment {
            subject: subject.without_binary(),
            workload: workload.clone(),
            setting,
            cpus: self.cpus.subject.clone(),
        };
        let (
            definition,
            Ready {
                backend,
                fallback,
                port,
            },
            more_ports,
        ) = match ask_patiently(&mut process, &assignment)? {
            Reply::Ready {
                definition,
                ready,
                more_ports,
            } => (Some(definition), ready, more_ports),
            other => return Err(process.unexpected(&other)),
        };
        let (identity, id) = (
            Identity {
                backend,
                fallback,
                definition,
            },
            process.id(),
        );
        let control: Box<dyn Control> = match (workload.needs().load, port) {
            (Load::Inside | Load::Command, _) => {
                Box::new(Inside::new(process, identity, self.cpus.subject.clone()))
            }
            (Load::Client, Some(port)) => {
                let mut server =
                    ServerProcess::built_in(process, identity, port, self.cpus.clone());
                server.log = log;
                Box::new(Served::connect(workload, server, &more_ports, seed)?)
            }
            (Load::Client, None) => return Err(process.failure("it named no port")),
        };
        Ok((control, id))
    }
}

impl Stage for Processes {
    fn now(&self) -> Duration {
        self.born.elapsed()
    }

    fn interrupted(&self) -> bool {
        crate::exit::interrupted()
    }

    fn cut_off_at(&mut self, time: Option<Duration>) {
        self.cut_off = time.map(|time| self.born + time);
        // A command gets the grace only where the whole budget is shorter than that.
        let end = |time: Duration| self.born + time.saturating_sub(GRACE).max(self.now() + GRACE);
        self.patience.budget_ends = time.map(end);
    }

    fn start(
        &mut self,
        workload: &Workload,
        subject: &Subject,
        seed: u64,
    ) -> Result<Box<dyn Control>, Error> {
        Ok(self.launch(workload, subject, seed)?.0)
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        // Staying pinned would only slow the report down.
        let _ = affinity::pin(&self.allowed_cpus);
    }
}

/// Waits for as long as the worker shows progress, as only silence is a hang.
fn ask_patiently(process: &mut Process, message: &impl Serialize) -> Result<Reply, Error> {
    let mut reply = process.ask(message)?;
    while matches!(reply, Reply::Working) {
        if crate::exit::interrupted() {
            return Err(process.failure("it was interrupted"));
        }
        if process.cut_off.is_some_and(|time| Instant::now() >= time) {
            return Err(Error::OutOfTime);
        }
        reply = process.receive()?;
    }
    Ok(reply)
}

fn pin(cpus: &[usize]) -> Result<(), Error> {
    affinity::pin(cpus).map_err(|error| {
        let cpus = crate::plan::CpuList(cpus.into());
        Error::MachineLimit(format!(
            "cannot run on CPU {cpus} ({error}); choose another with --cpus"
        ))
    })
}

/// Adds what was seen of a subject's threads before and after its turns.
fn note_threads(figures: &mut Figures, before: Census, after: Census) {
    figures.threads = before.threads.max(after.threads);
    let strays = before.strays + after.strays;
    if strays > 0 {
        let text =
            format!("{strays} of its threads could run on another CPU, which may flatter its time");
        figures.notes.push(Note {
            kind: "unpinned".into(),
            text,
        });
    }
}
