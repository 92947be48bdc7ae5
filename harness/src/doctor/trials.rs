//! Real operations on each backend, and on each part of io_uring.

use std::io::{self, Read, Write};
use std::time::Duration;

use anyhow::{Result, ensure};
use ringmark_engine::ring::{KernelLevel, RingError, UringFeatures};
use ringmark_engine::spec::{QueueKind, QueueSpec};
use ringmark_engine::{Capabilities, File, TcpListener, TcpStream, sleep, spawn};

use super::probe::Outcome;

pub const IO_URING: &str = "io_uring";
pub const DEFERRED_TASK_WORK: &str = "deferred task work";
const MESSAGES: [&[u8]; 3] = [b"one", b"two", b"three"];

pub struct Trial {
    pub name: &'static str,
    pub about: &'static str,
    queue: QueueSpec,
    /// For a part of io_uring: what the kernel must have, and the only capabilities to use.
    feature: Option<(UringFeatures, Capabilities)>,
    exercise: fn() -> Result<()>,
}

const fn backend(name: &'static str, about: &'static str, kind: QueueKind) -> Trial {
    Trial {
        name,
        about,
        queue: QueueSpec::new(kind),
        feature: None,
        exercise: sockets,
    }
}

const fn feature(
    name: &'static str,
    about: &'static str,
    feature: (UringFeatures, Capabilities),
    exercise: fn() -> Result<()>,
) -> Trial {
    Trial {
        feature: Some(feature),
        exercise,
        ..backend(name, about, QueueKind::Uring)
    }
}

const ALWAYS: UringFeatures = UringFeatures::empty();
const DIRECT: Capabilities = Capabilities::DIRECT_DATA;
const AHEAD: Capabilities = DIRECT.union(Capabilities::MULTISHOT_RECV);

#[rustfmt::skip]
pub const TRIALS: &[Trial] = &[
    backend("poll", "The Poll queue", QueueKind::Poll),
    backend(IO_URING, "The Ring, on the kernel's own completion queue", QueueKind::Uring),
    #[cfg(windows)]
    backend("iocp", "The Ring, on a completion port", QueueKind::Iocp),
    backend("threads", "The Ring, on a thread pool", QueueKind::Threads),
    feature("direct data", "Linux 5.19: sends and receives as operations", (ALWAYS, DIRECT), sockets),
    feature("files", "Linux 5.19: file reads as operations", (ALWAYS, Capabilities::FILES), file),
    feature("multishot accept", "Linux 5.19: one submission accepts many connections",
        (ALWAYS, Capabilities::DIRECT_ACCEPT.union(Capabilities::MULTISHOT_ACCEPT)), sockets),
    feature("multishot poll", "Linux 5.19: repeated waits need no new submission", (ALWAYS, Capabilities::EDGE_REGISTRATIONS), pipes),
    Trial {
        queue: QueueSpec { kernel: Some(KernelLevel::V5_19), ..QueueSpec::new(QueueKind::Uring) },
        ..feature("cooperative task work", "Linux 5.19: completions do not interrupt the thread", (UringFeatures::COOP_TASKRUN, DIRECT), pipes)
    },
    feature("multishot receive", "Linux 6.0: sockets are read ahead, into a buffer ring", (UringFeatures::MULTISHOT_RECV, AHEAD), sockets),
    feature(DEFERRED_TASK_WORK, "Linux 6.1: completions are made in a batch, during a wait", (UringFeatures::DEFER_TASKRUN, DIRECT), pipes),
    feature("multishot read", "Linux 6.7: pipes are read ahead, into a buffer ring", (UringFeatures::MULTISHOT_READ, AHEAD), pipes),
    feature("no iowait", "Linux 6.15: an idle wait does not count as iowait", (UringFeatures::NO_IOWAIT, DIRECT), pipes),
];

impl Trial {
    pub fn is_feature(&self) -> bool {
        self.feature.is_some()
    }

    pub fn make(&self) -> Outcome {
        self.attempt().unwrap_or_else(|error| Outcome::Failed {
            error: format!("{error:#}"),
        })
    }

    fn attempt(&self) -> Result<Outcome> {
        let open = match self.queue.open().map_err(io::Error::downcast) {
            Ok(open) => open,
            Err(Ok(RingError::Refused(refusal))) => return Ok(refusal.into()),
            Err(error) => return Err(error?.into()),
        };
        let queue = open.queue;
        let (needs, used) = self
            .feature
            .unwrap_or((ALWAYS, queue.default_capabilities()));
        if !open.features.contains(needs) || !queue.supported_capabilities().contains(used) {
            return Ok(Outcome::Absent);
        }
        let scheduler = self.queue.builder(queue).capabilities(used).build()?;
        scheduler.block_on(self.exercise)??;
        Ok(Outcome::Works)
    }
}

/// Pauses before each message, so that the reader really waits for it.
fn write_slowly(mut writer: impl Write) -> io::Result<()> {
    MESSAGES.iter().try_for_each(|message| {
        sleep(Duration::from_millis(1));
        writer.write_all(message)
    })
}

fn read_and_check(mut reader: impl Read) -> Result<()> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    ensure!(
        bytes == MESSAGES.concat(),
        "the bytes that were read are not those written"
    );
    Ok(())
}

fn sockets() -> Result<()> {
    const CONNECTIONS: usize = 3;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let server = spawn(move || (0..CONNECTIONS).try_for_each(|_| write_slowly(listener.accept()?)));
    for _ in 0..CONNECTIONS {
        read_and_check(TcpStream::connect(address)?)?;
    }
    Ok(server
        .join()
        .map_err(|_| io::Error::other("the server's fiber ended early"))??)
}

#[cfg(windows)]
fn pipes() -> Result<()> {
    anyhow::bail!("Windows cannot poll a pipe")
}

#[cfg(unix)]
fn pipes() -> Result<()> {
    let (reader, writer) = ringmark_engine::pipe()?;
    spawn(move || write_slowly(writer));
    read_and_check(reader)
}

/// Reads this program, since a container may have nowhere to write.
fn file() -> Result<()> {
    let path = std::env::current_exe()?;
    let (mut expected, mut found) = ([0; 64], [0; 64]);
    std::fs::File::open(&path)?.read_exact(&mut expected)?;
    File::open(&path)?.read_at(&mut found, 0)?;
    ensure!(
        found == expected,
        "the bytes that were read are not the file's"
    );
    Ok(())
}
