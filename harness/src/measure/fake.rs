//! Scripted subjects on a clock of their own, so that whole runs are tested with no timing.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use ringmark_workloads::{Error, Histogram, Slice, Subject, Summary, Turn, Workload};

use super::{Contender, Identity, Stage};
use crate::result::Figures;

/// How a subject behaves.
#[derive(Clone)]
pub struct Script {
    pub work_ns: f64,
    /// Time in each operation that uses no CPU.
    pub sleep_ns: f64,
    pub calls: u64,
    /// The p99, as a multiple of the usual latency.
    pub tail: f64,
    /// The chance that a round has one very long operation.
    pub stall_chance: f64,
    pub samples: u64,
    /// The client needs this long for an operation.
    pub client_ns: f64,
    /// It spins whenever it is not suspended, and so halves the speed of the others.
    pub spins: bool,
    pub set_up: Duration,
    pub definition: &'static str,
    pub start_error: Option<Error>,
    /// It crashes once the clock has passed this.
    pub crash_at: Duration,
}

impl Default for Script {
    fn default() -> Self {
        Self {
            work_ns: 10_000.0,
            sleep_ns: 0.0,
            calls: 4,
            tail: 2.0,
            stall_chance: 0.0,
            samples: 2000,
            client_ns: 0.0,
            spins: false,
            set_up: Duration::from_millis(5),
            definition: "first",
            start_error: None,
            crash_at: Duration::MAX,
        }
    }
}

/// How the machine behaves.
#[derive(Clone, Default)]
pub struct Weather {
    /// The spread of a whole process's speed.
    pub process_noise: f64,
    /// How far the machine's speed swings, over seconds.
    pub drift: f64,
    /// What it costs to go second in a turn.
    pub second_place: f64,
    pub interrupt_at: Option<Duration>,
}

struct World {
    weather: Weather,
    now: Duration,
    rng: Rng,
    slices: u64,
    spinners: usize,
}

pub struct FakeStage {
    world: Rc<RefCell<World>>,
    scripts: Vec<(Subject, Script)>,
}

struct Fake {
    world: Rc<RefCell<World>>,
    script: Script,
    identity: Identity,
    luck: f64,
    total: Slice,
    cpu: Duration,
    suspended: bool,
}

impl FakeStage {
    pub fn new(scripts: Vec<(Subject, Script)>, weather: Weather, seed: u64) -> Self {
        let world = World {
            weather,
            now: Duration::ZERO,
            rng: Rng::with_seed(!seed),
            slices: 0,
            spinners: 0,
        };
        Self {
            world: Rc::new(RefCell::new(world)),
            scripts,
        }
    }
}

impl Stage for FakeStage {
    fn now(&self) -> Duration {
        self.world.borrow().now
    }

    fn interrupted(&self) -> bool {
        self.world
            .borrow()
            .weather
            .interrupt_at
            .is_some_and(|at| self.now() >= at)
    }

    fn start(
        &mut self,
        _: &Workload,
        subject: &Subject,
        _: u64,
    ) -> Result<Box<dyn Contender>, Error> {
        let (_, script) = self
            .scripts
            .iter()
            .find(|(known, _)| known == subject)
            .unwrap()
            .clone();
        script.start_error.clone().map_or(Ok(()), Err)?;
        let world = &mut *self.world.borrow_mut();
        world.now += script.set_up;
        world.spinners += usize::from(script.spins);
        let roughly_normal = (0..12).map(|_| world.rng.f64()).sum::<f64>() - 6.0;
        Ok(Box::new(Fake {
            world: Rc::clone(&self.world),
            identity: Identity {
                backend: "fake".into(),
                fallback: None,
                definition: Some(script.definition.into()),
            },
            script,
            luck: (roughly_normal * world.weather.process_noise).exp(),
            total: Slice::default(),
            cpu: Duration::ZERO,
            suspended: false,
        }))
    }
}

impl Fake {
    fn spinning(&self) -> bool {
        self.script.spins && !self.suspended
    }

    fn set_suspended(&mut self, suspended: bool) {
        self.world.borrow_mut().spinners -= usize::from(self.spinning());
        self.suspended = suspended;
        self.world.borrow_mut().spinners += usize::from(self.spinning());
    }
}

impl Contender for Fake {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn begin(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn take_turn(&mut self, turn: Turn) -> Result<Slice, Error> {
        assert!(!self.suspended, "a suspended subject cannot answer");
        let (script, world) = (&self.script, &mut *self.world.borrow_mut());
        if world.now >= script.crash_at {
            return Err(Error::Failed("it crashed".into()));
        }
        let swing = 1.0 + world.weather.drift * world.now.as_secs_f64().sin();
        let place = 1.0 + world.weather.second_place * (world.slices % 2) as f64;
        let crowd = (1 + world.spinners - usize::from(self.spinning())) as f64;
        let work_ns = script.work_ns * self.luck * swing * place;
        let time_ns = (work_ns * crowd + script.sleep_ns).max(script.client_ns);
        let operations = (turn.length.as_nanos() as f64 / time_ns).ceil();
        let elapsed = Duration::from_nanos((operations * time_ns) as u64);
        world.slices += 1;
        world.now += elapsed;
        if !turn.lead_in {
            self.total.operations += operations as u64;
            self.total.elapsed += elapsed;
            self.cpu += Duration::from_nanos((operations * work_ns) as u64);
        }
        Ok(Slice {
            operations: operations as u64,
            elapsed,
            ..Slice::default()
        })
    }

    fn cpu(&self) -> Duration {
        if self.spinning() {
            self.world.borrow().now
        } else {
            self.cpu
        }
    }

    fn memory(&mut self) -> Option<crate::sys::Memory> {
        None
    }

    fn suspend(&mut self) {
        self.set_suspended(true);
    }

    fn resume(&mut self) {
        self.set_suspended(false);
    }

    fn finish(self: Box<Self>) -> Result<Figures, Error> {
        let script = &self.script;
        let usual_ns = 1000.0 * self.luck;
        let mut latency = Histogram::new(2).unwrap();
        latency
            .record_n(usual_ns as u64, script.samples * 95 / 100)
            .unwrap();
        latency
            .record_n((usual_ns * script.tail) as u64, script.samples * 5 / 100)
            .unwrap();
        if self.world.borrow_mut().rng.f64() < script.stall_chance {
            latency.record(100_000).unwrap();
        }
        let summary = Summary {
            in_flight: None,
            total: Slice {
                system_calls: Some(script.calls * self.total.operations),
                ..self.total
            },
            latency,
            stalls: None,
            least_served: 1.0,
            client: None,
            file_system: None,
            warnings: Vec::new(),
        };
        let paced = script.client_ns > script.work_ns + script.sleep_ns;
        Ok(Figures {
            paced,
            ..Figures::new(&summary, self.cpu)?
        })
    }
}

impl Drop for Fake {
    fn drop(&mut self) {
        self.set_suspended(true);
    }
}
