//! `cold-read`: reads that miss the page cache, beside the ticker.
//!
//! The file is evicted before every slice, read-ahead is off, and no block is read twice in a slice.
//! Direct reads need none of that, and must instead leave the cache empty.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::rc::Rc;
use std::time::Instant;

use super::{Definition, FILE, Plan, size, tasks};
use crate::crew::{Crew, Done, Task};
use crate::data_file::{self, Contents, Reader};
use crate::direct::{DIRECT, Route};
use crate::error::{Doing, Result};
use crate::round::Round;
use crate::runtime::{self, Runtime};
use crate::window::Rest;
use crate::{Entry, Error, Needs, Parameter, Summary, WorkloadKind, sys};

const TASKS: Parameter = tasks("Tasks that read at once").spelled("16");
const SIZE: Parameter = size("The size of a read").spelled("4KiB");

/// A prime above any count of blocks, so that stepping by it visits each block once.
const STRIDE: u64 = 2_654_435_761;

pub const DEFINITIONS: &[Definition] = &[Definition {
    entry: Entry {
        name: "cold-read",
        summary: "A read that misses the page cache, beside the ticker",
        parameters: &[&TASKS, &SIZE, &FILE, &DIRECT],
    },
    title: "Uncached file reads",
    kind: WorkloadKind::Storage,
    unit: "reads/s",
    concurrency: Some(&TASKS),
    plan: |values| {
        let plan = ColdRead {
            tasks: values.get(&TASKS),
            size: values.get(&SIZE),
            file: values.get(&FILE),
            is_direct: values.get(&DIRECT),
        };
        if plan.blocks() < 2 * plan.tasks as u64 {
            return Err(
                "`file` must hold two reads for each task, in whole pages: raise it".to_owned(),
            );
        }
        Ok(Plan::ColdRead(plan))
    },
}];

#[derive(Clone, Copy, Debug)]
pub struct ColdRead {
    tasks: usize,
    size: usize,
    file: u64,
    is_direct: bool,
}

impl ColdRead {
    /// No two blocks share a page.
    fn spacing(&self) -> u64 {
        self.size.next_multiple_of(sys::page_size()) as u64
    }

    fn blocks(&self) -> u64 {
        self.file / self.spacing()
    }

    pub fn needs(&self) -> Needs {
        Needs::inside(self.tasks, self.tasks as u64 * self.size as u64)
            .on_file(self.file, true)
            .direct_if(self.is_direct, self.size)
            .with_ticker()
            .keeping_in_flight(self.tasks)
    }

    pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
        let setting = round.setting;
        let (file, route) = Route::open(
            setting,
            data_file::open(setting)?,
            self.is_direct,
            self.size,
        )?;
        let file = Rc::new(file);
        match sys::no_readahead(&file) {
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                return Err(Error::Unsupported(
                    "this system cannot empty its page cache".to_owned(),
                ));
            }
            outcome => outcome.doing("turning read-ahead off")?,
        }
        let order = Rc::new(Order {
            plan: *self,
            block: Cell::new(setting.seed % self.blocks()),
            unread: Cell::new(u64::MAX),
        });
        let contents = Contents::new();
        let mut crew = Crew::new(runtime, &round, self.tasks, Rest::Drained);
        for _ in 0..self.tasks {
            let reader = Reader::new(runtime, &file, &contents, self.size)?.on_route(route);
            crew.add_task(ColdReader {
                reader,
                order: order.clone(),
            });
        }
        crew.add_ticker();
        if self.is_direct {
            empty_cache(&file)?;
        } else {
            let file = file.clone();
            crew.before_each_slice(move || {
                order.unread.set(order.plan.blocks());
                empty_cache(&file)
            });
        }

        let summary = crew.take_turns(round).await?;
        route.confirm(setting, &file)?;
        Ok(Summary {
            file_system: sys::file_system(&setting.dir),
            ..summary
        })
    }
}

fn empty_cache(file: &File) -> Result<()> {
    let resident = sys::evict(file)
        .and_then(|()| sys::resident_share(file))
        .doing("evicting the data file")?;
    if resident > 0.01 {
        return Err(Error::MachineLimit(format!(
            "{:.0}% of the file stays in memory, so reads would not be cold: point --dir at a disk",
            resident * 100.0
        )));
    }
    Ok(())
}

/// The order in which the tasks, together, read the blocks.
struct Order {
    plan: ColdRead,
    block: Cell<u64>,
    /// Blocks that are still cold. Direct reads never run out.
    unread: Cell<u64>,
}

struct ColdReader<F> {
    reader: Reader<F>,
    order: Rc<Order>,
}

impl<F: runtime::File> Task for ColdReader<F> {
    const MAY_NOT_WAIT: bool = true;

    async fn step(&mut self, _: Instant) -> Result<Done> {
        let Order {
            plan,
            block,
            unread,
        } = &*self.order;
        block.update(|block| (block + STRIDE) % plan.blocks());
        unread.update(|unread| unread - 1);
        self.reader.read(block.get() * plan.spacing()).await?;
        // Every other task may still need a block for its first read.
        Ok(Done {
            exhausted: unread.get() <= plan.tasks as u64,
            ..Done::ONE
        })
    }
}
