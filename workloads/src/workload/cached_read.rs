//! `cached-read`: random reads of a file that is verified to be in the page cache.

use std::fs::File;
use std::io::Read;
use std::time::Instant;

use super::{Definition, FILE, Plan, size, tasks};
use crate::crew::{Crew, Done, Task};
use crate::data_file::{self, Contents, Reader};
use crate::error::{Doing, Result};
use crate::heartbeat::Heartbeat;
use crate::round::Round;
use crate::runtime::{self, Runtime};
use crate::window::Rest;
use crate::{Entry, Error, Needs, Parameter, Summary, Warning, WorkloadKind, sys};

const TASKS: Parameter = tasks("Tasks that read at once").spelled("1");
const SIZE: Parameter = size("The size of a read").spelled("4KiB");

pub const DEFINITIONS: &[Definition] = &[Definition {
    entry: Entry {
        name: "cached-read",
        summary: "A random read of a file that is in the page cache",
        parameters: &[&TASKS, &SIZE, &FILE],
    },
    title: "Cached file reads",
    kind: WorkloadKind::CachedReads,
    unit: "reads/s",
    concurrency: Some(&TASKS),
    plan: |values| {
        let plan = CachedRead {
            tasks: values.get(&TASKS),
            size: values.get(&SIZE),
            file: values.get(&FILE),
        };
        if plan.size as u64 > plan.file {
            return Err("`size` is larger than `file`: lower one or raise the other".to_owned());
        }
        Ok(Plan::CachedRead(plan))
    },
}];

#[derive(Clone, Copy, Debug)]
pub struct CachedRead {
    tasks: usize,
    size: usize,
    file: u64,
}

impl CachedRead {
    pub fn needs(&self) -> Needs {
        let mut needs = Needs::inside(self.tasks, self.tasks as u64 * self.size as u64);
        needs.shape.pool_threads = Some(1);
        needs
            .on_file(self.file, false)
            .keeping_in_flight(self.tasks)
    }

    pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
        let setting = round.setting;
        let file = data_file::open(setting)?;
        load_into_cache(&file, round.heartbeat())?;
        require_in_cache(&file)?;
        let contents = Contents::new();
        let mut random = fastrand::Rng::with_seed(setting.seed);
        let mut crew = Crew::new(runtime, &round, self.tasks, Rest::Drained);
        for _ in 0..self.tasks {
            crew.add_task(RandomReader {
                reader: Reader::new(runtime, &file, &contents, self.size)?,
                random: random.fork(),
                size: self.size as u64,
                blocks: self.file / self.size as u64,
            });
        }

        let mut summary = crew.take_turns(round).await?;
        summary.file_system = sys::file_system(&setting.dir);
        summary.warnings.extend(match sys::resident_share(&file) {
            Ok(resident) => (resident < 1.0).then_some(Warning::Evicted { resident }),
            Err(_) => Some(Warning::ResidencyUnknown),
        });
        Ok(summary)
    }
}

/// The kernel reclaims pages in the background, even with free memory, so every round checks.
pub fn load_into_cache(mut file: &File, mut heartbeat: Heartbeat) -> Result<()> {
    if sys::resident_share(file).is_ok_and(|resident| resident == 1.0) {
        return Ok(());
    }
    let mut block = vec![0; 1 << 20];
    while file.read(&mut block).doing("reading the data file")? > 0 {
        heartbeat.progress(Instant::now());
    }
    Ok(())
}

fn require_in_cache(file: &File) -> Result<()> {
    match sys::resident_share(file) {
        Ok(resident) if resident < 0.99 => Err(Error::MachineLimit(format!(
            "only {:.0}% of the file stays in the page cache: lower `file`, or point --dir elsewhere",
            resident * 100.0
        ))),
        _ => Ok(()),
    }
}

struct RandomReader<F> {
    reader: Reader<F>,
    random: fastrand::Rng,
    size: u64,
    blocks: u64,
}

impl<F: runtime::File> Task for RandomReader<F> {
    const MAY_NOT_WAIT: bool = true;

    #[inline]
    async fn step(&mut self, _: Instant) -> Result<Done> {
        self.reader
            .read(self.random.u64(..self.blocks) * self.size)
            .await?;
        Ok(Done::ONE)
    }
}
