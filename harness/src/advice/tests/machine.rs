//! A scripted machine on a clock of its own, on which the whole of `advise` runs with no timing.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use ringmark_reports::Metric;
use ringmark_workloads::{Error, Histogram, Slice, Subject, Summary, Turn, Workload};

use crate::advice::course::Measurer;
use crate::measure::{self, Control, Identity, Stage};
use crate::plan::Plan;
use crate::result::{Figures, RunResult};
use crate::sys::Memory;

/// Multiplies a metric wherever its texts occur in the names of the workload and of the subject.
/// Time carries CPU and latency with it.
pub type Rule = (&'static str, &'static str, Metric, f64);

/// In a rule, the subjects whose files go to a Ring, and the others.
pub const OFFLOADS: &str = "offloads";
pub const BLOCKS: &str = "blocks";

const USUAL_NS: f64 = 10_000.0;

pub struct Machine {
    pub rules: Vec<Rule>,
    /// The spread of a whole process's speed.
    pub noise: f64,
    /// The load client needs this long for a request.
    pub client_ns: f64,
    pub budget: Duration,
    pub now: Rc<Cell<Duration>>,
}

impl Measurer for Machine {
    fn time_left(&self) -> Duration {
        self.budget.saturating_sub(self.now.get())
    }

    fn measure(&mut self, plan: &Plan, result: &mut RunResult) {
        let budget = self.time_left();
        measure::measure(plan, result, self, budget, &mut |_| Ok(()));
    }
}

impl Stage for Machine {
    fn now(&self) -> Duration {
        self.now.get()
    }

    fn interrupted(&self) -> bool {
        false
    }

    fn start(
        &mut self,
        workload: &Workload,
        subject: &Subject,
        seed: u64,
    ) -> Result<Box<dyn Control>, Error> {
        let rate = workload.axes().find(|it| it.key == "rate");
        let rate = rate
            .filter(|_| workload.share_of_capacity().is_none())
            .map(|it| it.magnitude);
        let load = match rate {
            Some(rate) if rate * USUAL_NS < 0.25e9 => "light",
            Some(_) => "half",
            None => "full",
        };
        let files = if subject.blocks_on_files() {
            BLOCKS
        } else {
            OFFLOADS
        };
        let (place, name) = (format!("{load} {workload}"), format!("{subject} {files}"));
        let mut rng = fastrand::Rng::with_seed(seed ^ self.now.get().as_nanos() as u64);
        let luck = (((0..12).map(|_| rng.f64()).sum::<f64>() - 6.0) * self.noise).exp();
        let factor = |metric: Metric| -> f64 {
            let applies =
                |it: &&Rule| place.contains(it.0) && name.contains(it.1) && it.2 == metric;
            self.rules.iter().filter(applies).map(|it| it.3).product()
        };
        let work_ns = USUAL_NS * luck * factor(Metric::TimePerOp);
        let has_client = workload.needs().cpus() > 1;
        let pace_ns = rate.map_or(if has_client { self.client_ns } else { 0.0 }, |rate| {
            1e9 / rate
        });
        self.now.set(self.now.get() + Duration::from_millis(5));
        Ok(Box::new(Process {
            identity: Identity {
                backend: if subject.name() == "poll" {
                    "epoll"
                } else {
                    "fake"
                }
                .into(),
                ..Identity::default()
            },
            now: Rc::clone(&self.now),
            time_ns: work_ns.max(pace_ns),
            paced: pace_ns > work_ns,
            cpu_ns: work_ns * factor(Metric::CpuPerOp),
            latency_ns: work_ns * factor(Metric::P50),
            stall_ns: (workload.needs().ticker)
                .then(|| 5.0 * USUAL_NS * luck * factor(Metric::StallP99)),
            total: Slice::default(),
        }))
    }
}

struct Process {
    identity: Identity,
    now: Rc<Cell<Duration>>,
    time_ns: f64,
    paced: bool,
    cpu_ns: f64,
    latency_ns: f64,
    stall_ns: Option<f64>,
    total: Slice,
}

impl Control for Process {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn begin(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn take_turn(&mut self, turn: Turn) -> Result<Slice, Error> {
        let length = turn.length.max(Duration::from_millis(3));
        let operations = (length.as_nanos() as f64 / self.time_ns).ceil();
        let slice = Slice {
            operations: operations as u64,
            elapsed: Duration::from_nanos((operations * self.time_ns) as u64),
            ..Slice::default()
        };
        self.now.set(self.now.get() + slice.elapsed);
        if !turn.lead_in {
            self.total.operations += slice.operations;
            self.total.elapsed += slice.elapsed;
        }
        Ok(slice)
    }

    fn cpu(&self) -> Duration {
        Duration::from_nanos((self.total.operations as f64 * self.cpu_ns) as u64)
    }

    fn memory(&mut self) -> Option<Memory> {
        None
    }

    fn suspend(&mut self) {}

    fn resume(&mut self) {}

    fn finish(self: Box<Self>) -> Result<Figures, Error> {
        let samples = |nanoseconds: f64, count| {
            let mut histogram = Histogram::new(2).unwrap();
            histogram.record_n(nanoseconds as u64, count).unwrap();
            histogram
        };
        let summary = Summary {
            in_flight: None,
            total: self.total,
            latency: samples(self.latency_ns, 2000),
            // As in a real round, too few for a p99 of its own.
            stalls: self.stall_ns.map(|stall| samples(stall, 160)),
            least_served: 1.0,
            client: None,
            file_system: None,
            warnings: Vec::new(),
        };
        Ok(Figures {
            paced: self.paced,
            ..Figures::new(&summary, self.cpu())?
        })
    }
}
