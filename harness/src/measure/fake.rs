//! Scripted subjects on a clock of their own, so that whole runs are tested with no timing.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use ringmark_workloads::{Error, Histogram, Slice, Subject, Summary, Turn, Workload};

use super::{Control, Identity, Stage};
use crate::result::Figures;
use crate::sys::Memory;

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
    /// The most latencies that a round records.
    pub samples: u64,
    /// The client needs this long for an operation.
    pub client_ns: f64,
    /// It spins whenever it is not suspended, and so halves the speed of the others.
    pub spins: bool,
    pub set_up: Duration,
    pub definition: &'static str,
    pub start_error: Option<Error>,
    /// The workload on which it meets a limit of the machine.
    pub limited_on: Option<&'static str>,
    /// It crashes once the clock has passed this.
    pub crash_at: Duration,
    /// Every reply is this much later, at no cost in time or CPU.
    pub held_ns: f64,
    pub pause: Option<Pause>,
    /// Its work is multiplied by this function of its age in seconds and of the operations so far.
    pub ageing: Rc<dyn Fn(f64, f64) -> f64>,
    /// The chance that a process is slow for its whole life, and how many times.
    pub bad_start: (f64, f64),
    pub memory: u64,
    pub leaked_per_operation: u64,
}

#[derive(Clone, Copy)]
pub enum Pause {
    /// On the clock, from its start.
    Timed { every: Duration, length: Duration },
    /// After every so many operations.
    Counted { every: u64, length: Duration },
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
            limited_on: None,
            crash_at: Duration::MAX,
            held_ns: 0.0,
            pause: None,
            ageing: Rc::new(|_, _| 1.0),
            bad_start: (0.0, 1.0),
            memory: 10 << 20,
            leaked_per_operation: 0,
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
    /// How often in a second the machine stalls, and the longest that it does.
    pub hiccups: (f64, Duration),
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
    born: Duration,
    /// Since its start, warm-up included.
    operations: u64,
    pauses: u64,
    /// Of its measured turns: each one's usual latency, and its pauses.
    latencies: Vec<f64>,
    silences: Vec<Duration>,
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
        workload: &Workload,
        subject: &Subject,
        _: u64,
    ) -> Result<Box<dyn Control>, Error> {
        let (_, script) = self
            .scripts
            .iter()
            .find(|(known, _)| known == subject)
            .unwrap()
            .clone();
        script.start_error.clone().map_or(Ok(()), Err)?;
        if script.limited_on == Some(workload.name()) {
            return Err(Error::MachineLimit("the disk is full".into()));
        }
        let world = &mut *self.world.borrow_mut();
        world.now += script.set_up;
        world.spinners += usize::from(script.spins);
        let roughly_normal = (0..12).map(|_| world.rng.f64()).sum::<f64>() - 6.0;
        let (chance, factor) = script.bad_start;
        let start = if chance > 0.0 && world.rng.f64() < chance {
            factor
        } else {
            1.0
        };
        Ok(Box::new(Fake {
            world: Rc::clone(&self.world),
            identity: Identity {
                backend: "fake".into(),
                fallback: None,
                definition: Some(script.definition.into()),
            },
            script,
            born: world.now,
            operations: 0,
            pauses: 0,
            latencies: Vec::new(),
            silences: Vec::new(),
            luck: start * (roughly_normal * world.weather.process_noise).exp(),
            total: Slice::default(),
            cpu: Duration::ZERO,
            suspended: false,
        }))
    }
}

impl World {
    fn hiccup(&mut self, during: Duration) -> Duration {
        let (rate, longest) = self.weather.hiccups;
        match rate > 0.0 && self.rng.f64() < rate * during.as_secs_f64() {
            // Short ones are far more common.
            true => longest.mul_f64(self.rng.f64().powi(4)),
            false => Duration::ZERO,
        }
    }
}

impl Fake {
    /// The pause that has come due, if one has.
    fn pause(&mut self, age: Duration) -> Duration {
        let (due, length) = match self.script.pause {
            Some(Pause::Timed { every, length }) => (age.div_duration_f64(every) as u64, length),
            Some(Pause::Counted { every, length }) => (self.operations / every, length),
            None => return Duration::ZERO,
        };
        length * u32::from(due > std::mem::replace(&mut self.pauses, due))
    }

    fn spinning(&self) -> bool {
        self.script.spins && !self.suspended
    }

    fn set_suspended(&mut self, suspended: bool) {
        self.world.borrow_mut().spinners -= usize::from(self.spinning());
        self.suspended = suspended;
        self.world.borrow_mut().spinners += usize::from(self.spinning());
    }
}

impl Control for Fake {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn begin(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn take_turn(&mut self, turn: Turn) -> Result<Slice, Error> {
        assert!(!self.suspended, "a suspended subject cannot answer");
        let world = Rc::clone(&self.world);
        let (script, world) = (&self.script, &mut *world.borrow_mut());
        if world.now >= script.crash_at {
            return Err(Error::Failed("it crashed".into()));
        }
        let age = world.now - self.born;
        let swing = 1.0 + world.weather.drift * world.now.as_secs_f64().sin();
        let place = 1.0 + world.weather.second_place * (world.slices % 2) as f64;
        let crowd = (1 + world.spinners - usize::from(self.spinning())) as f64;
        let ageing = (script.ageing)(age.as_secs_f64(), self.operations as f64);
        let work_ns = script.work_ns * self.luck * swing * place * ageing;
        let time_ns = (work_ns * crowd + script.sleep_ns).max(script.client_ns);
        let latency_ns = time_ns + script.held_ns;
        let operations = (turn.length.as_nanos() as f64 / time_ns).ceil();
        self.operations += operations as u64;
        let silence = self.pause(age).max(world.hiccup(turn.length));
        let elapsed = Duration::from_nanos((operations * time_ns) as u64) + silence;
        world.slices += 1;
        world.now += elapsed;
        if !turn.lead_in {
            self.total.operations += operations as u64;
            self.total.elapsed += elapsed;
            self.cpu += Duration::from_nanos((operations * work_ns) as u64);
            self.latencies.push(latency_ns);
            self.silences
                .extend(Some(silence).filter(|it| !it.is_zero()));
        }
        let latency = Duration::from_nanos(latency_ns as u64);
        Ok(Slice {
            operations: operations as u64,
            elapsed,
            system_calls: None,
            uncounted: 0,
            mean_latency: latency + silence.div_f64(operations),
            slowest: latency + silence,
            longest_silence: Duration::from_nanos(time_ns as u64) + silence,
        })
    }

    fn cpu(&self) -> Duration {
        if self.spinning() {
            self.world.borrow().now
        } else {
            self.cpu
        }
    }

    fn memory(&mut self) -> Option<Memory> {
        let resident = self.script.memory + self.script.leaked_per_operation * self.operations;
        Some(Memory {
            resident,
            peak: resident,
        })
    }

    fn suspend(&mut self) {
        self.set_suspended(true);
    }

    fn resume(&mut self) {
        self.set_suspended(false);
    }

    fn finish(self: Box<Self>) -> Result<Figures, Error> {
        let script = &self.script;
        let usual_ns = self.latencies.iter().sum::<f64>() / self.latencies.len() as f64;
        let samples = script.samples.min(self.total.operations);
        let mut latency = Histogram::new(2).unwrap();
        let mut record =
            |nanoseconds: f64, count| latency.record_n(nanoseconds as u64, count).unwrap();
        record(usual_ns, samples - samples / 20);
        record(usual_ns * script.tail, samples / 20);
        if self.world.borrow_mut().rng.f64() < script.stall_chance {
            record(usual_ns * 100.0, 1);
        }
        let share = samples as f64 / self.total.operations as f64;
        let sampled = (self.silences.len() as f64 * share).round() as usize;
        for silence in &self.silences[..sampled] {
            record(usual_ns + silence.as_nanos() as f64, 1);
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
