//! `fsync`: a write and a sync, beside a ticker that shows what they do to the loop.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Instant;

use super::{Definition, Plan, size};
use crate::buffer::Buffer;
use crate::crew::{Crew, Done, Task};
use crate::direct::{DIRECT, Route};
use crate::error::{Doing, Result};
use crate::heartbeat::Heartbeat;
use crate::payload::Pattern;
use crate::round::Round;
use crate::runtime::{File, Runtime, SyncScope};
use crate::window::Rest;
use crate::{Accepts, Entry, Error, Needs, Parameter, Summary, Warning, WorkloadKind, sys};

const FILES: Parameter = Parameter::new("files", Accepts::Count(1024), "Files, each with a task")
    .spelled("16")
    .words("{} file{s}");
const SIZE: Parameter = size("The size of a write").spelled("4KiB");
const APPEND: Parameter = Parameter::new(
    "append",
    Accepts::Switch,
    "Grow the file, so that each sync commits metadata too",
)
.spelled("off")
.choices(&[("on", "appending")]);
const SYNC: Parameter = Parameter::new(
    "sync",
    Accepts::Word(&["all", "data"]),
    "What a sync covers: `data` leaves out metadata that no read needs, as fdatasync does",
)
.implied("all")
.choices(&[("data", "data-only syncs")]);

/// Overwrites cycle through this much of a file.
const OVERWRITTEN: u64 = 32 << 10;
/// Appends fill this much, over all files, before the files are checked and emptied.
const APPENDED: u64 = 32 << 20;

pub const DEFINITIONS: &[Definition] = &[Definition {
    entry: Entry {
        name: "fsync",
        summary: "A write and a sync, beside a 1 ms ticker whose lateness shows loop stalls",
        parameters: &[&FILES, &SIZE, &APPEND, &SYNC, &DIRECT],
    },
    title: "Synced writes",
    kind: WorkloadKind::Storage,
    unit: "syncs/s",
    concurrency: Some(&FILES),
    plan: |values| {
        Ok(Plan::Fsync(Fsync {
            files: values.get(&FILES),
            size: values.get(&SIZE),
            append: values.get(&APPEND),
            is_direct: values.get(&DIRECT),
            scope: match values.get(&SYNC) {
                "data" => SyncScope::Data,
                _ => SyncScope::All,
            },
        }))
    },
}];

#[derive(Clone, Copy, Debug)]
pub struct Fsync {
    files: usize,
    size: usize,
    append: bool,
    is_direct: bool,
    scope: SyncScope,
}

impl Fsync {
    fn blocks_per_file(&self) -> u64 {
        let bytes = if self.append {
            APPENDED / self.files as u64
        } else {
            OVERWRITTEN
        };
        (bytes / self.size as u64).clamp(2, 4096)
    }

    pub fn needs(&self) -> Needs {
        let one_block_each = self.files as u64 * self.size as u64;
        let disk = one_block_each * self.blocks_per_file();
        Needs {
            disk,
            ..Needs::inside(self.files * 2, one_block_each)
                .direct_if(self.is_direct, self.size)
                .with_ticker()
                .keeping_in_flight(self.files)
        }
    }

    pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
        let setting = round.setting;
        let pattern = Pattern::new(self.size, setting.seed);
        let mut crew = Crew::new(runtime, &round, self.files, Rest::Drained);
        let (mut names, mut heartbeat) = (Vec::new(), round.heartbeat());
        let mut logs = Vec::with_capacity(self.files);
        for index in 0..self.files {
            let (file, name) = setting.file_to_sync().doing("creating a file")?;
            names.extend(name);
            heartbeat.progress(Instant::now());
            let (file, route) = Route::open(setting, file, self.is_direct, self.size)?;
            let log = Rc::new(Log::new(*self, file, route, pattern.clone(), index)?);
            let file = log
                .file
                .try_clone()
                .and_then(|file| runtime.file(file))
                .doing("opening a file")?;
            crew.add_task(Writer {
                file,
                log: log.clone(),
                buffer: route.buffer(self.size),
            });
            logs.push(log);
        }
        crew.add_ticker();
        if self.append {
            let logs = logs.clone();
            crew.before_each_slice(move || each(&logs, heartbeat, Log::make_room));
        }

        let mut summary = crew.take_turns(round).await?;
        each(&logs, heartbeat, |log| {
            log.route.confirm(setting, &log.file)
        })?;
        each(&logs, heartbeat, Log::verify)?;
        summary.file_system = sys::file_system(&setting.dir);
        summary
            .warnings
            .extend(summary.file_system.as_deref().and_then(hollow_sync));
        Ok(summary)
    }
}

fn each(
    logs: &[Rc<Log>],
    mut heartbeat: Heartbeat,
    chore: impl Fn(&Log) -> Result<()>,
) -> Result<()> {
    heartbeat.postpone(Instant::now());
    logs.iter().try_for_each(|log| {
        heartbeat.progress(Instant::now());
        chore(log)
    })
}

/// These have no storage behind them.
pub fn hollow_sync(file_system: &str) -> Option<Warning> {
    matches!(file_system, "tmpfs" | "ramfs").then(|| Warning::HollowSync {
        file_system: file_system.to_owned(),
    })
}

/// One file, and the writes that it must hold. Write `n` goes to block `(n - first) % blocks`.
struct Log {
    plan: Fsync,
    file: std::fs::File,
    route: Route,
    pattern: Pattern,
    index: usize,
    blocks: u64,
    first: Cell<u64>,
    next: Cell<u64>,
}

impl Log {
    fn new(
        plan: Fsync,
        file: std::fs::File,
        route: Route,
        pattern: Pattern,
        index: usize,
    ) -> Result<Self> {
        let blocks = plan.blocks_per_file();
        let log = Self {
            plan,
            file,
            route,
            pattern,
            index,
            blocks,
            first: Cell::new(0),
            next: Cell::new(0),
        };
        if !plan.append {
            // Allocates the blocks. The warm-up's syncs flush them.
            let whole: Vec<_> = (0..blocks).map(|write| log.contents(write)).collect();
            let mut buffer = route.buffer(whole.len() * plan.size);
            buffer.set(&whole.concat());
            sys::write_all_at(&log.file, &buffer, 0).doing("filling a file")?;
            log.next.set(blocks);
        }
        Ok(log)
    }

    fn contents(&self, write: u64) -> &[u8] {
        self.pattern
            .window((write * 40_503 + self.index as u64 * 61) as u16)
    }

    fn offset(&self, write: u64) -> u64 {
        (write - self.first.get()) % self.blocks * self.plan.size as u64
    }

    fn written(&self) -> u64 {
        self.next.get() - self.first.get()
    }

    /// Reads back every write that has not been overwritten.
    fn verify(&self) -> Result<()> {
        let mut buffer = self.route.buffer(self.plan.size);
        let block = buffer.space();
        for write in self.next.get() - self.written().min(self.blocks)..self.next.get() {
            let offset = self.offset(write);
            let count = sys::read_at(&self.file, block, offset).doing("reading a file back")?;
            if block[..count] != *self.contents(write) {
                let file = self.index;
                return Err(Error::WrongBytes(format!(
                    "file {file} does not hold what was written at offset {offset}"
                )));
            }
        }
        Ok(())
    }

    fn make_room(&self) -> Result<()> {
        if self.written() >= self.blocks / 2 {
            self.verify()?;
            self.file
                .set_len(0)
                .and_then(|()| self.file.sync_all())
                .doing("emptying a file")?;
            self.first.set(self.next.get());
        }
        Ok(())
    }
}

struct Writer<F> {
    file: F,
    log: Rc<Log>,
    buffer: Buffer,
}

impl<F: File> Task for Writer<F> {
    const MAY_NOT_WAIT: bool = true;

    async fn step(&mut self, _: Instant) -> Result<Done> {
        let log = &self.log;
        let write = log.next.replace(log.next.get() + 1);
        self.buffer.set(log.contents(write));
        self.file
            .write_and_sync(&mut self.buffer, log.offset(write), log.plan.scope)
            .await
            .doing("writing and syncing")?;
        Ok(Done {
            exhausted: log.plan.append && log.written() == log.blocks,
            ..Done::ONE
        })
    }
}
