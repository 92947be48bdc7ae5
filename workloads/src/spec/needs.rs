//! What a workload declares of itself, so that nothing else need know it by name.

use std::time::Duration;

use crate::Subject;
use crate::client::demand::Demand;
use crate::data_file::DataFile;
use crate::log_file::Slots;
use crate::runtime::Shape;

/// The sort of work, which decides what is worth comparing on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkloadKind {
    /// Requests and replies on sockets, where the kernel does most of the work.
    Sockets,
    Pipes,
    /// One-way transfers.
    Bulk,
    Accepts,
    /// File calls that wait for a device.
    Storage,
    CachedReads,
    Lookups,
    Timers,
    /// Waits of several sorts, or on many sources at once.
    Mixed,
}

/// Where a workload's requests come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Load {
    /// From tasks in the subject: use [`run`](crate::run).
    #[default]
    Inside,
    /// From a [`Client`](crate::Client) on another CPU; the subject is a server.
    Client,
    /// From nowhere: the subject is a command, and one whole run of it is an operation.
    Command,
}

/// How a round may be cut into slices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SliceShape {
    /// As short as the caller likes: the workload lengthens a slice as far as steady load needs.
    #[default]
    Short,
    /// Shorter slices would distort a ticker, a timer or an open loop.
    AtLeast(Duration),
    /// One slice is one burst, however long it takes; one is enough for a round.
    Burst,
}

/// What one subject needs in order to run a workload.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    pub load: Load,
    pub slices: SliceShape,
    /// Open descriptors in the subject's process, with room for its runtime.
    pub descriptors: u64,
    /// Open descriptors in the client's process, for each subject that it drives.
    pub client_descriptors: u64,
    /// Bytes under `--dir`: zero if the workload does not touch storage.
    pub disk: u64,
    /// Bytes of buffers, for each subject.
    pub memory: u64,
    /// Whether a ticker runs beside the work and reports stalls.
    pub ticker: bool,
    /// Whether a clock sets the pace, so that time per operation says nothing of the subject.
    pub paced: bool,
    /// The scored operations that are always in flight, where the workload's definition fixes that.
    pub in_flight: Option<u64>,
    /// The least time in which every task can end an operation, where the parameters tell it.
    pub(crate) least_lap: Duration,
    /// The same on a subject that does file calls and lookups on its loop.
    pub(crate) least_blocking_lap: Duration,
    pub(crate) data_file: Option<DataFile>,
    /// The size of its transfers, if they pass the page cache by.
    pub(crate) direct_size: Option<usize>,
    /// That of a server, which its client checks.
    pub(crate) log: Option<Slots>,
    pub(crate) shape: Shape,
    pub(crate) demand: Option<Demand>,
    /// No built-in subject speaks its protocol.
    pub(crate) outside_only: bool,
    /// What only some subjects or systems have.
    pub(crate) select: bool,
    pub(crate) thread_pool: bool,
    pub(crate) local_endpoints: bool,
}

impl Needs {
    /// Work in short slices inside the subject, on this many descriptors of its own.
    pub(crate) fn inside(descriptors: usize, memory: u64) -> Self {
        Self {
            descriptors: descriptors as u64 + 64,
            memory,
            ..Self::default()
        }
    }

    pub(crate) fn keeping_in_flight(mut self, operations: usize) -> Self {
        self.in_flight = Some(operations as u64);
        self
    }

    pub(crate) fn reading(mut self, streams: usize, read_size: usize) -> Self {
        (self.shape.streams, self.shape.read_size) = (streams, read_size);
        self
    }

    pub(crate) fn on_file(mut self, length: u64, cold: bool) -> Self {
        (self.disk, self.data_file) = (length, Some(DataFile { length, cold }));
        self
    }

    pub(crate) fn direct_if(mut self, is_direct: bool, size: usize) -> Self {
        self.direct_size = is_direct.then_some(size);
        self
    }

    pub(crate) fn in_long_slices(mut self) -> Self {
        self.slices = SliceShape::AtLeast(Duration::from_millis(20));
        self
    }

    pub(crate) fn with_timers(mut self) -> Self {
        self.shape.timers = true;
        self.in_long_slices()
    }

    pub(crate) fn with_ticker(mut self) -> Self {
        self.ticker = true;
        self.with_timers()
    }

    /// The least time that a measured turn can take on this subject, as far as the parameters tell.
    /// Starting the subject takes at least half as long again.
    pub fn least_turn(&self, subject: &Subject) -> Duration {
        let lap = match subject.blocks_on_files() {
            true => self.least_lap.max(self.least_blocking_lap),
            false => self.least_lap,
        };
        // One lap leads in, and one counts.
        match self.slices {
            SliceShape::AtLeast(length) => lap + lap.max(length),
            SliceShape::Short | SliceShape::Burst => lap * 2,
        }
    }

    /// The subject's CPU, and the client's if there is one.
    pub fn cpus(&self) -> usize {
        match self.load {
            Load::Inside | Load::Command => 1,
            Load::Client => 2,
        }
    }
}
