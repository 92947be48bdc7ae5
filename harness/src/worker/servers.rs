//! A built-in subject as a server: one runtime on each of its CPUs. Each has a port of its own, so
//! that the client can give all the same number of connections, which a shared port would not.

use std::sync::mpsc;
use std::{process, thread};

use ringmark_workloads::{Driver, Error, Ready, Slice, Turn};

use super::protocol::{Assignment, Reply, Request};
use super::{announce, pin, receive, send};
use crate::stage::obstacles::cannot_start;

/// Answers the harness while the servers run, and ends the process with them.
pub fn run(assignment: &Assignment) -> Result<(), Error> {
    let mut listening = Vec::new();
    for &cpu in &assignment.cpus {
        listening.push(start(assignment.clone(), cpu)?);
    }
    let more_ports = listening[1..]
        .iter()
        .filter_map(|ready| ready.port)
        .collect();
    announce(&assignment.workload, listening.swap_remove(0), more_ports);
    while let Request::CountCalls = receive() {
        send(&Reply::Calls(ringmark_workloads::system_calls(
            &assignment.subject,
        )));
    }
    process::exit(0)
}

fn start(assignment: Assignment, cpu: usize) -> Result<Ready, Error> {
    let (tell, heard) = mpsc::channel();
    let serve = move || {
        let Assignment {
            subject,
            workload,
            setting,
            ..
        } = &assignment;
        let mut driver = Listening(tell);
        let error = pin(&[cpu])
            .err()
            .unwrap_or_else(|| ringmark_workloads::serve(subject, workload, setting, &mut driver));
        send(&Reply::Failed(error));
        process::exit(0)
    };
    (thread::Builder::new().spawn(serve)).map_err(|error| cannot_start("a thread", &error))?;
    heard
        .recv()
        .map_err(|_| Error::Failed("a server's thread panicked".into()))
}

struct Listening(mpsc::Sender<Ready>);

impl Driver for Listening {
    fn ready(&mut self, ready: Ready) {
        self.0.send(ready).expect("its starter waits for this");
    }

    fn next_turn(&mut self) -> Option<Turn> {
        unreachable!("the load client takes a server's turns")
    }

    fn slice_begins(&mut self) {}

    fn slice_ends(&mut self, _: Slice) {}
}
