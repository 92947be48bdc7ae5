//! The file of a service's log. It is written in full beforehand and then reused in a circle, as a
//! database reuses its log's segments. So it never grows, and a process's first sync costs what its
//! millionth does.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::error::{Doing, Result};
use crate::sys::{self, SharedFile};
use crate::workload::Tail;
use crate::{Error, Setting, Workload};

/// More than most turns fill, so that the client can check them between turns.
const USUAL_SLOTS: u64 = 16_384;
const USUAL_LENGTH: Range<u64> = 1 << 20..32 << 20;
/// Larger writes would make larger pages in the cache, and each sync would pay for a whole one.
const PAGE: [u8; 4096] = [0; 4096];

/// Where a log's records go.
#[derive(Clone, Copy, Debug)]
pub struct Slots {
    pub size: usize,
    pub count: u64,
}

impl Slots {
    /// With room for each connection's write that is under way, and for as many again.
    pub fn new(size: usize, connections: usize) -> Self {
        let length = (USUAL_SLOTS * size as u64).clamp(USUAL_LENGTH.start, USUAL_LENGTH.end);
        let count = (length / size as u64).max(2 * connections as u64);
        Self { size, count }
    }

    pub fn length(self) -> u64 {
        self.count * self.size as u64
    }

    pub fn offset(self, record: u64) -> u64 {
        record % self.count * self.size as u64
    }

    /// The first of these records, up to the end of the file.
    pub fn adjoining(self, records: Range<u64>) -> Range<u64> {
        let lap_ends = (records.start / self.count + 1) * self.count;
        records.start..records.end.min(lap_ends)
    }
}

/// One server's log, held by whoever starts that server. Dropping the last clone removes it.
#[derive(Clone)]
pub struct LogFile {
    backing: Arc<Backing>,
    pub(crate) file_system: Option<String>,
    /// Whether the kernel was seen to tell its synced pages from the others.
    pub(crate) shows_syncs: bool,
}

enum Backing {
    Shared(SharedFile),
    Named(NamedTempFile),
}

/// How a server finds its log. The workers of one server have clones of the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogAddress {
    #[serde(with = "crate::any_path")]
    path: PathBuf,
    #[serde(skip)]
    tail: Arc<Tail>,
}

impl PartialEq for LogAddress {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl Setting {
    /// Makes a new log for one server, if the workload keeps one. The server gets this setting,
    /// and its client gets the log from [`Server::log`](crate::Server::log).
    pub fn add_log(&mut self, workload: &Workload) -> Result<Option<LogFile>> {
        let Some(slots) = workload.needs().log else {
            return Ok(None);
        };
        let backing = match &self.named_in {
            Some(folder) => NamedTempFile::new_in(folder).map(Backing::Named),
            None => SharedFile::create_in(&self.dir).map(Backing::Shared),
        };
        let backing = backing.doing("creating the log")?;
        let shows_syncs = fill(backing.file(), slots.length()).doing("filling the log")?;
        self.log = Some(LogAddress {
            path: backing.path(),
            tail: Arc::default(),
        });
        Ok(Some(LogFile {
            backing: Arc::new(backing),
            file_system: sys::file_system(&self.dir),
            shows_syncs,
        }))
    }

    pub(crate) fn open_log(&self) -> Result<(File, Arc<Tail>)> {
        let missing = || Error::Failed("the setting has no log".to_owned());
        let LogAddress { path, tail } = self.log.as_ref().ok_or_else(missing)?;
        let file = File::options().write(true).open(path);
        Ok((file.doing("opening the log")?, tail.clone()))
    }
}

/// Says whether one more write then shows as unsynced, and only until it is synced.
fn fill(file: &File, length: u64) -> io::Result<bool> {
    for offset in (0..length).step_by(PAGE.len()) {
        sys::write_all_at(file, &PAGE, offset)?;
    }
    file.sync_all()?;
    sys::write_all_at(file, &PAGE, 0)?;
    let before = sys::unsynced_pages(file);
    file.sync_data()?;
    Ok(matches!(before, Ok(1..)) && matches!(sys::unsynced_pages(file), Ok(0)))
}

impl Backing {
    fn file(&self) -> &File {
        match self {
            Self::Shared(shared) => shared.file(),
            Self::Named(named) => named.as_file(),
        }
    }

    fn path(&self) -> PathBuf {
        match self {
            Self::Shared(shared) => shared.path(),
            Self::Named(named) => named.path().to_owned(),
        }
    }
}

impl LogFile {
    pub(crate) fn file(&self) -> &File {
        self.backing.file()
    }
}
