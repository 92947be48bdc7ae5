//! The real server and the real client of `service`, with a fault between the server and its files.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::net::Ipv4Addr;
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use super::{Fault, run_with};
use crate::{
    Client, Driver, Error, Fixtures, LogFile, Placement, Ready, Server, Slice, Summary, Turn,
    Warning, Workload, sys,
};

/// The record that a fault is planted in.
const VICTIM: u64 = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LogFault {
    Loses,
    Tears,
    /// Writes the record before it in its place.
    Repeats,
    /// Writes each record into the next slot too.
    Adds,
    /// Each group is answered at once, and synced when the next comes.
    SyncsLate,
    FillsTheDisk,
}

impl LogFault {
    pub fn commit(self, log: &File, group: &[u8], size: usize, offset: u64) -> io::Result<()> {
        thread_local! {
            static WRITTEN: Cell<u64> = const { Cell::new(0) };
            static LAST: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
        }
        if self == Self::SyncsLate {
            return (log.sync_data()).and_then(|()| sys::write_all_at(log, group, offset));
        }
        for (record, offset) in group.chunks(size).zip((offset..).step_by(size)) {
            let last = LAST.replace(record.to_vec());
            let bytes = match (self, WRITTEN.replace(WRITTEN.get() + 1)) {
                (Self::Loses, VICTIM) => &[],
                (Self::Tears, VICTIM) => &record[..size / 2],
                (Self::Repeats, VICTIM) => &last,
                (Self::Adds, _) => &record.repeat(2),
                (Self::FillsTheDisk, _) => return Err(io::ErrorKind::StorageFull.into()),
                _ => record,
            };
            sys::write_all_at(log, bytes, offset)?;
        }
        log.sync_data()
    }
}

struct Listening(mpsc::Sender<Option<u16>>);

impl Driver for Listening {
    fn ready(&mut self, ready: Ready) {
        self.0.send(ready.port).unwrap();
    }

    fn next_turn(&mut self) -> Option<Turn> {
        None
    }

    fn slice_begins(&mut self) {}

    fn slice_ends(&mut self, _: Slice) {}
}

impl Server for LogFile {
    fn log(&self) -> Option<LogFile> {
        Some(self.clone())
    }

    fn pause(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn resume(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn slice_begins(&mut self) {}

    fn slice_ends(&mut self) {}
}

/// Takes turns until `requests` are answered. The server's own error comes first, if it has one.
fn drive(fault: Fault, options: &str, requests: u64) -> Result<Summary, Error> {
    let workload: Workload = format!("service:file=64k,{options}").parse().unwrap();
    // On a disk, where the system's temporary directory may be in memory.
    let mut fixtures = Fixtures::new(std::env::current_exe().unwrap().parent().unwrap());
    let mut setting = fixtures.prepare(&workload, 3).unwrap();
    let mut log = setting.add_log(&workload).unwrap().unwrap();
    let ((tell, heard), served) = (mpsc::channel(), workload.clone());
    let server = thread::spawn(move || run_with(fault, &served, &setting, &mut Listening(tell)));
    let address = (Ipv4Addr::LOCALHOST, heard.recv().unwrap().unwrap()).into();
    let placement = Placement {
        shares_a_cpu: true,
        ..Placement::default()
    };
    let outcome = Client::connect(&workload, &[address], placement, 5, &mut log);
    let outcome = outcome.and_then(|mut client| {
        let (turn, mut answered) = (Turn::sustained(Duration::from_millis(1)), 0);
        while answered < requests {
            answered += client.slice(turn, &mut log)?.operations;
        }
        client.finish()
    });
    match outcome {
        Err(Error::Failed(text)) if text.contains("closed early") => server.join().unwrap(),
        outcome => outcome,
    }
}

#[test]
fn a_service_that_damages_its_log_or_its_replies_gets_no_figure() {
    let log = |fault| Fault::InTheLog(fault, 256);
    for (fault, options, complaint) in [
        (Fault::DropsFileWrites, "", "record 0 of the log is missing"),
        (log(LogFault::Loses), "", "record 40 of the log is missing"),
        (log(LogFault::Tears), "", "record 40 of the log is damaged"),
        (log(LogFault::Repeats), "", "was due"),
        (log(LogFault::Adds), "conns=1", "more records than"),
        // This log has 32 slots, so what stands in its place is an older record.
        (
            Fault::InTheLog(LogFault::Loses, 1 << 20),
            "conns=8,size=1MiB,writes=100%",
            "record 40 of the log is missing",
        ),
        (
            Fault::ReadsTheNextBlock,
            "writes=0%",
            "did not get the block",
        ),
        (Fault::ChangesAByte, "writes=0%", "did not get the block"),
        (Fault::ChangesAByte, "writes=100%", "did not get the reply"),
        (Fault::WritesTwice, "writes=100%", "more than it asked for"),
        (Fault::ReadsElsewhere, "", "damaged request"),
    ] {
        let error = drive(fault, options, 5000).err();
        assert!(
            matches!(&error, Some(Error::WrongBytes(text)) if text.contains(complaint)),
            "{fault:?} with {options}: {error:?}"
        );
    }
}

#[test]
fn a_service_that_answers_before_its_sync_gets_no_figure() {
    match drive(
        Fault::InTheLog(LogFault::SyncsLate, 256),
        "conns=4,writes=50%",
        100,
    ) {
        Err(Error::Failed(text)) => assert!(text.contains("answered before its sync"), "{text}"),
        // Where that cannot be seen, the result must say so.
        Ok(Summary { warnings, .. }) => {
            let says_so = |it: &_| matches!(it, Warning::SyncsUnseen | Warning::HollowSync { .. });
            assert!(warnings.iter().any(says_so), "{warnings:?}");
            eprintln!("skipped: this system does not show which pages are synced");
        }
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn a_service_ends_with_the_error_of_a_failed_sync() {
    let error = drive(
        Fault::InTheLog(LogFault::FillsTheDisk, 256),
        "writes=100%",
        1,
    )
    .err();
    assert!(
        matches!(&error, Some(Error::MachineLimit(text)) if text.contains("syncing the log")),
        "{error:?}"
    );
}
