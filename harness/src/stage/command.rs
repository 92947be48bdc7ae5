//! A command, of which each turn is one whole run.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use humantime::format_duration;
use ringmark_reports::figures::duration;
use ringmark_workloads::{Error, Program, Slice, Summary, Turn, Workload};

use super::obstacles;
use super::process::Process;
use crate::exit::interrupted;
use crate::measure::{Control, Identity};
use crate::result::Figures;
use crate::sys::tree::{Memory, Tree};
use crate::worker::protocol::{Reply, Run};

/// How often we look, from our own CPU, at the memory of a command's processes and at its log.
const GLANCE: Duration = Duration::from_millis(10);
/// A run that the budget cuts is stuck if it has had this, beyond many times the longest so far.
const SURELY_LATE: Duration = Duration::from_secs(1);
const MANY_TIMES: u32 = 10;

/// How long a run is waited for.
#[derive(Clone)]
pub struct Patience {
    pub timeout: Duration,
    pub budget_ends: Option<Instant>,
    /// Of every run so far, whichever the subject.
    pub longest: Rc<Cell<Duration>>,
}

pub struct Command {
    keeper: Process,
    identity: Identity,
    program: Program,
    prepare: Option<Program>,
    patience: Patience,
    /// Of the measured runs.
    total: Slice,
    cpu: Duration,
    peak_memory: u64,
}

impl Command {
    /// It runs on the CPUs of the calling thread.
    pub fn new(workload: &Workload, program: &Program, patience: Patience) -> Result<Self, Error> {
        let (mut program, mut prepare) = (program.clone(), workload.prepare().cloned());
        if prepare.iter().chain([&program]).any(Program::names_a_port) {
            let port = obstacles::free_port()?;
            (program, prepare) = (program.on_port(port), prepare.map(|it| it.on_port(port)));
        }
        let (total, cpu, peak_memory) = Default::default();
        Ok(Self {
            keeper: Process::keeper(true, patience.timeout.max(SURELY_LATE * MANY_TIMES))?,
            identity: Identity::outside(),
            program,
            prepare,
            patience,
            total,
            cpu,
            peak_memory,
        })
    }

    pub fn id(&self) -> u32 {
        self.keeper.id()
    }

    /// `before` gets the id of the keeper, just before that starts the command itself.
    pub fn run_after(
        &mut self,
        before: impl FnOnce(u32) -> Result<(), Error>,
    ) -> Result<Run, Error> {
        if let Some(prepare) = self.prepare.clone() {
            self.run(&prepare, "its `prepare`")?;
        }
        before(self.id())?;
        self.run(&self.program.clone(), "it")
    }

    fn run(&mut self, program: &Program, what: &str) -> Result<Run, Error> {
        self.keeper.clear_log();
        self.keeper.tell(program);
        let together = self.wait(what)?;
        match self.keeper.receive()? {
            Reply::Ran(Run {
                failure: Some(ending),
                ..
            }) => Err(self
                .keeper
                .failure(&format!("{what} ended with an error ({ending})"))),
            Reply::Ran(run) => {
                self.patience.longest.update(|it| it.max(run.elapsed));
                Ok(Run {
                    largest: run.largest.max(together),
                    ..run
                })
            }
            other => Err(self.keeper.unexpected(&other)),
        }
    }

    /// Gives the most memory that its processes held together. The kernel keeps only each one's peak.
    fn wait(&mut self, what: &str) -> Result<u64, Error> {
        let (began, tree) = (Instant::now(), Tree::below(self.keeper.id()));
        let (mut last, mut most) = (0, 0);
        while !self.keeper.stirs(GLANCE) {
            // Only what two looks agree on counts: a new child has its parent's memory for a moment.
            let now = tree.memory().map_or(0, |memory| memory.resident);
            (most, last) = (most.max(now.min(last)), now);
            self.keeper.trim_log();
            if let Some(why) = self.patience.why_it_ends(began)? {
                return Err(self.keeper.failure(&format!("{what} {why}")));
            }
        }
        Ok(most)
    }
}

impl Patience {
    fn why_it_ends(&self, began: Instant) -> Result<Option<String>, Error> {
        let ran = began.elapsed();
        let is_over = self.budget_ends.is_some_and(|end| Instant::now() >= end);
        Ok(if interrupted() {
            Some("was interrupted".into())
        } else if ran > self.timeout {
            Some(format!(
                "was still running after {}, and was stopped (if it is only slow, raise --timeout; \
                 a server is written `exec:COMMAND`)",
                format_duration(self.timeout)
            ))
        } else if !is_over {
            None
        } else if ran > SURELY_LATE + self.longest.get() * MANY_TIMES {
            Some(format!(
                "was still running after {} when the budget ended, and was stopped (if it is only \
                 slow, raise --budget; a server is written `exec:COMMAND`)",
                duration(ran.as_nanos() as f64)
            ))
        } else {
            return Err(Error::OutOfTime);
        })
    }
}

impl Control for Command {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn begin(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn take_turn(&mut self, turn: Turn) -> Result<Slice, Error> {
        let run = self.run_after(|_| Ok(()))?;
        if !turn.lead_in {
            self.total.operations += 1;
            self.total.elapsed += run.elapsed;
            self.cpu += run.cpu;
            self.peak_memory = self.peak_memory.max(run.largest);
        }
        Ok(Slice {
            operations: 1,
            elapsed: run.elapsed,
            ..Slice::default()
        })
    }

    fn cpu(&self) -> Duration {
        self.cpu
    }

    fn memory(&mut self) -> Option<Memory> {
        Some(Memory {
            resident: 0,
            peak: self.peak_memory,
        })
    }

    /// Between its turns nothing of it is left.
    fn suspend(&mut self) {}

    fn resume(&mut self) {}

    fn finish(self: Box<Self>) -> Result<Figures, Error> {
        Figures::new(&Summary::of_totals(self.total), self.cpu)
    }
}
