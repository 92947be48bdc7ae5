//! A durable key-value store that speaks the Redis protocol:
//! `cargo run --release --example kv_server -- --help`.
//!
//! The workers answer reads from memory. They send writes down a channel to one fiber, which appends
//! all that are waiting to the log, syncs once, applies them, and answers each through a one-shot.
//! So no client sees a write, its own or another's, that a crash could undo.

#[path = "kv_server/log.rs"]
mod log;
#[path = "kv_server/protocol.rs"]
mod protocol;
#[path = "kv_server/store.rs"]
mod store;
#[cfg(all(test, target_os = "linux"))]
#[path = "kv_server/tests.rs"]
mod tests;

use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use log::Log;
use protocol::{Reply, Words, read_words};
use ringmark_engine::stream::Selectable;
use ringmark_engine::sync::{OneshotSender, Receiver, Sender, channel, oneshot};
use ringmark_engine::worker::{self, Connection, Next, WorkerOptions, Workers};
use ringmark_engine::{Ring, Scheduler, SelectSet, spawn, timeout};
use store::{Command, Store};

const USAGE: &str = "\
Usage: kv_server [--port 6380] [--workers 2] [--log kv.log]

It listens on 127.0.0.1; port 0 picks a free one. It answers PING, ECHO, GET, SET, MSET, DEL, INCR
and DBSIZE. A command may have 1,024 words and 1 MiB, and has 30 s to arrive. A write is answered
once it is synced to the log. All data is held in memory, and the log is never compacted.";

const COMMAND_TIME: Duration = Duration::from_secs(if cfg!(test) { 2 } else { 30 });
const GRACE: Duration = Duration::from_secs(5);
const MOST_COMMITS_IN_A_GROUP: usize = 512;
/// A pipeline's replies are sent once they come to this much.
const REPLY_BYTES: usize = 64 * 1024;

/// The writes that follow each other in a pipeline, and where their replies go.
struct Commit {
    writes: Vec<Command>,
    replies: OneshotSender<Vec<u8>>,
}

/// What arrives during one sync makes the next group. A failure ends the server: after a failed
/// sync, nobody knows what the file holds.
fn commit_in_groups(mut log: Log, store: &Store, commits: Receiver<Commit>) -> io::Result<()> {
    let mut group = Vec::new();
    while (commits.recv_many(&mut group, MOST_COMMITS_IN_A_GROUP)).is_ok() {
        log.append(|record| {
            let writes = group.iter().flat_map(|commit| &commit.writes);
            writes.for_each(|write| write.encode(record));
        })?;
        for commit in group.drain(..) {
            let mut replies = Vec::new();
            (commit.writes.into_iter()).for_each(|write| store.execute(write, &mut replies));
            // The client may have gone.
            let _ = commit.replies.send(replies);
        }
    }
    Ok(())
}

/// The commands that a connection has sent so far.
struct Pipeline<'a> {
    store: &'a Store,
    commits: &'a Sender<Commit>,
    writes: Vec<Command>,
    replies: Vec<u8>,
}

impl Pipeline<'_> {
    fn answer(mut self, connection: &mut Connection) -> io::Result<Next> {
        let mut next = next_buffered(connection).unwrap_or_else(|| {
            // A client that is slow holds no slot meanwhile, and not for ever.
            worker::idle(|| timeout(COMMAND_TIME, || read_words(connection)))?
        });
        loop {
            match next {
                Ok(words) => self.push(words)?,
                Err(error) if error.kind() == ErrorKind::InvalidData => {
                    return self.refuse(connection, &error);
                }
                Err(error) => return Err(error),
            }
            if self.replies.len() >= REPLY_BYTES {
                self.flush(connection)?;
            }
            match next_buffered(connection) {
                Some(words) => next = words,
                None => return self.flush(connection).map(|()| Next::KeepAlive),
            }
        }
    }

    fn push(&mut self, words: Words) -> io::Result<()> {
        match Command::parse(words) {
            None => {}
            Some(Ok(write)) if write.is_write() => self.writes.push(write),
            Some(other) => {
                self.commit()?;
                match other {
                    Ok(read) => self.store.execute(read, &mut self.replies),
                    Err(message) => Reply::Error(&message).encode(&mut self.replies),
                }
            }
        }
        Ok(())
    }

    fn commit(&mut self) -> io::Result<()> {
        if !self.writes.is_empty() {
            let (writes, (replies, answer)) = (std::mem::take(&mut self.writes), oneshot());
            self.commits.send(Commit { writes, replies })?;
            self.replies.append(&mut answer.recv()?);
        }
        Ok(())
    }

    fn flush(&mut self, connection: &mut Connection) -> io::Result<()> {
        self.commit()?;
        connection.write_all(&std::mem::take(&mut self.replies))
    }

    fn refuse(mut self, connection: &mut Connection, error: &io::Error) -> io::Result<Next> {
        self.commit()?;
        Reply::Error(&format!("Protocol error: {error}")).encode(&mut self.replies);
        self.flush(connection)?;
        // Closing with input unread would reset the connection, and could take the reply with it.
        connection.stream().shutdown(Shutdown::Write)?;
        let mut rest = connection.take(2 * protocol::MOST_BYTES);
        let _ = worker::idle(|| timeout(GRACE, || io::copy(&mut rest, &mut io::sink())));
        Ok(Next::Close)
    }
}

/// The next command, if all of it has been read ahead.
fn next_buffered(connection: &mut Connection) -> Option<io::Result<Words>> {
    let mut rest = connection.buffer();
    match read_words(&mut rest) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => None,
        words => {
            connection.consume(connection.buffer().len() - rest.len());
            Some(words)
        }
    }
}

/// Runs until a signal comes, or the log or a worker fails.
fn serve(options: WorkerOptions, listener: TcpListener, log: Log, store: Store) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    let signals = ringmark_engine::Signals::new(&[libc::SIGINT, libc::SIGTERM])?;
    let (address, store) = (listener.local_addr()?, Arc::new(store));
    let ((commits, queue), (report, log_outcome)) = (channel(MOST_COMMITS_IN_A_GROUP), oneshot());
    let shared = Arc::clone(&store);
    spawn(move || report.send(commit_in_groups(log, &shared, queue)));
    let workers = options.serve(listener, move |_| {
        let (store, commits) = (Arc::clone(&store), commits.clone());
        move |connection: &mut Connection| {
            let pipeline = Pipeline {
                store: &store,
                commits: &commits,
                writes: Vec::new(),
                replies: Vec::new(),
            };
            pipeline.answer(connection)
        }
    })?;
    println!("listening on {address}");

    let worker_failure = workers.shutdown_event();
    let mut reasons_to_stop = SelectSet::<&dyn Selectable>::new();
    reasons_to_stop.insert(&log_outcome);
    reasons_to_stop.insert(&worker_failure);
    #[cfg(target_os = "linux")]
    reasons_to_stop.insert(&signals);
    reasons_to_stop.wait(None)?;

    // This suspends only its own fiber, so the requests under way still get their commits.
    eprintln!("{:?}", workers.shutdown(GRACE)?);
    log_outcome.recv_timeout(GRACE)?
}

fn run(mut arguments: pico_args::Arguments) -> Result<(), Box<dyn std::error::Error>> {
    if arguments.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return Ok(());
    }
    let port = arguments.opt_value_from_fn("--port", |port| {
        port.parse::<u16>().or(Err("--port takes 0 to 65535"))
    })?;
    let threads = arguments.opt_value_from_fn("--workers", |count| {
        (count.parse().ok())
            .filter(|count| (1..=1024).contains(count))
            .ok_or("--workers takes 1 to 1024")
    })?;
    let path = (arguments.opt_value_from_str("--log")?).unwrap_or_else(|| PathBuf::from("kv.log"));
    if let Some(surplus) = arguments.finish().first() {
        return Err(format!("unexpected argument {surplus:?}; see --help").into());
    }

    let port = port.unwrap_or(6380);
    let listener = TcpListener::bind(("127.0.0.1", port))
        .map_err(|error| format!("cannot listen on port {port}: {error}; try another --port"))?;
    let store = Store::default();
    let log = Log::open(&path, |record| store.replay(record))
        .map_err(|error| format!("cannot use the log {}: {error}", path.display()))?;
    let options = Workers::options().threads(threads.unwrap_or(2));
    Ok(Scheduler::new(Ring::new()?).block_on(|| serve(options, listener, log, store))??)
}

fn main() -> ExitCode {
    let Err(error) = run(pico_args::Arguments::from_env()) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
