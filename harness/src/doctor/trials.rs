//! Real operations on each backend, and on each part of io_uring.

use std::io::{self, Read, Write};
use std::time::Duration;

use anyhow::{Result, ensure};
use ringmark_engine::ring::{KernelLevel, RingError, UringFeatures};
use ringmark_engine::{
    BackendKind, Capabilities, File, OperationQueue, PollQueue, Ring, Scheduler, TcpListener,
    TcpStream, sleep, spawn,
};

use super::probe::Outcome;

pub const IO_URING: &str = "io_uring";
const MESSAGES: [&[u8]; 3] = [b"one", b"two", b"three"];

pub struct Trial {
    pub name: &'static str,
    pub about: &'static str,
    setting: Setting,
    exercise: fn() -> Result<()>,
}

enum Setting {
    Poll,
    Backend(BackendKind),
    /// io_uring at this level, if the kernel has the feature, with only these capabilities.
    Feature(KernelLevel, UringFeatures, Capabilities),
}

const fn feature(needs: UringFeatures, capabilities: Capabilities) -> Setting {
    Setting::Feature(KernelLevel::Latest, needs, capabilities)
}

const fn trial(
    name: &'static str,
    about: &'static str,
    setting: Setting,
    exercise: fn() -> Result<()>,
) -> Trial {
    Trial {
        name,
        about,
        setting,
        exercise,
    }
}

const ALWAYS: UringFeatures = UringFeatures::empty();
const DIRECT: Capabilities = Capabilities::DIRECT_DATA;
const AHEAD: Capabilities = DIRECT.union(Capabilities::MULTISHOT_RECV);

#[rustfmt::skip]
pub const TRIALS: &[Trial] = &[
    trial("poll", "The Poll queue", Setting::Poll, sockets),
    trial(IO_URING, "The Ring, on the kernel's own completion queue", Setting::Backend(BackendKind::IoUring), sockets),
    #[cfg(windows)]
    trial("iocp", "The Ring, on a completion port", Setting::Backend(BackendKind::Iocp), sockets),
    trial("threads", "The Ring, on a thread pool", Setting::Backend(BackendKind::Threads), sockets),
    trial("direct data", "Linux 5.19: sends and receives as operations", feature(ALWAYS, DIRECT), sockets),
    trial("files", "Linux 5.19: file reads as operations", feature(ALWAYS, Capabilities::FILES), file),
    trial("multishot accept", "Linux 5.19: one submission accepts many connections",
        feature(ALWAYS, Capabilities::DIRECT_ACCEPT.union(Capabilities::MULTISHOT_ACCEPT)), sockets),
    trial("multishot poll", "Linux 5.19: repeated waits need no new submission", feature(ALWAYS, Capabilities::EDGE_REGISTRATIONS), pipes),
    trial("cooperative task work", "Linux 5.19: completions do not interrupt the thread",
        Setting::Feature(KernelLevel::V5_19, UringFeatures::COOP_TASKRUN, DIRECT), pipes),
    trial("multishot receive", "Linux 6.0: sockets are read ahead, into a buffer ring", feature(UringFeatures::MULTISHOT_RECV, AHEAD), sockets),
    trial("deferred task work", "Linux 6.1: completions are made in a batch, during a wait", feature(UringFeatures::DEFER_TASKRUN, DIRECT), pipes),
    trial("multishot read", "Linux 6.7: pipes are read ahead, into a buffer ring", feature(UringFeatures::MULTISHOT_READ, AHEAD), pipes),
    trial("no iowait", "Linux 6.15: an idle wait does not count as iowait", feature(UringFeatures::NO_IOWAIT, DIRECT), pipes),
];

impl Trial {
    pub fn is_feature(&self) -> bool {
        matches!(self.setting, Setting::Feature(..))
    }

    pub fn make(&self) -> Outcome {
        self.attempt()
            .unwrap_or_else(|error| match error.downcast() {
                Ok(RingError::Refused(refusal)) => refusal.into(),
                Ok(other) => Outcome::Failed {
                    error: other.to_string(),
                },
                Err(error) => Outcome::Failed {
                    error: format!("{error:#}"),
                },
            })
    }

    fn attempt(&self) -> Result<Outcome> {
        let scheduler = match self.setting {
            Setting::Poll => Scheduler::new(PollQueue::new()?),
            Setting::Backend(backend) => Scheduler::new(Ring::options().backend(backend).build()?),
            Setting::Feature(level, needs, capabilities) => {
                let ring = Ring::options()
                    .backend(BackendKind::IoUring)
                    .kernel(level)
                    .build()?;
                if !ring.uring_features().contains(needs)
                    || !ring.supported_capabilities().contains(capabilities)
                {
                    return Ok(Outcome::Absent);
                }
                Scheduler::builder(ring)
                    .capabilities(capabilities)
                    .build()?
            }
        };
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
