//! A worker that runs both ends of its workload.

use std::time::Duration;

use ringmark_workloads::{Error, Slice, Turn};

use super::process::Process;
use super::{ask_patiently, note_threads};
use crate::measure::{Control, Identity};
use crate::result::Figures;
use crate::sys::tree::{Census, Memory, Tree};
use crate::worker::protocol::{Reply, Request};

pub struct Inside {
    process: Process,
    identity: Identity,
    tree: Tree,
    cpus: Vec<usize>,
    before: Census,
}

impl Inside {
    pub fn new(process: Process, identity: Identity, cpus: Vec<usize>) -> Self {
        Self {
            tree: Tree::of(process.id()),
            process,
            identity,
            cpus,
            before: Census::default(),
        }
    }
}

impl Control for Inside {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn begin(&mut self) -> Result<(), Error> {
        self.before = self.tree.census(&self.cpus);
        Ok(())
    }

    fn take_turn(&mut self, turn: Turn) -> Result<Slice, Error> {
        match ask_patiently(&mut self.process, &Request::Turn(turn))? {
            Reply::Slice(slice) => Ok(slice),
            other => Err(self.process.unexpected(&other)),
        }
    }

    fn cpu(&self) -> Duration {
        self.tree.cpu()
    }

    fn memory(&mut self) -> Option<Memory> {
        self.tree.memory()
    }

    fn suspend(&mut self) {
        self.tree.suspend();
    }

    fn resume(&mut self) {
        self.tree.resume();
    }

    fn finish(mut self: Box<Self>) -> Result<Figures, Error> {
        let after = self.tree.census(&self.cpus);
        match ask_patiently(&mut self.process, &Request::Finish)? {
            Reply::Figures(mut figures) => {
                note_threads(&mut figures, self.before, after);
                Ok(*figures)
            }
            other => Err(self.process.unexpected(&other)),
        }
    }
}
