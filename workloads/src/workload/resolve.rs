//! `resolve`: name lookups on a slow resolver, beside the ticker. Nothing leaves the process.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::time::{Duration, Instant};

use super::{Definition, Plan, tasks};
use crate::crew::{Crew, Done, Task};
use crate::error::{Doing, Result};
use crate::round::Round;
use crate::runtime::Runtime;
use crate::window::Rest;
use crate::{Accepts, Entry, Error, Needs, Parameter, Summary, WorkloadKind};

const TASKS: Parameter = tasks("Tasks that look names up at once").spelled("16");
const DELAY: Parameter = Parameter::new(
    "delay",
    Accepts::Time(Duration::from_millis(100)),
    "How long the resolver blocks",
)
.spelled("2ms")
.words("{} each");

pub const DEFINITIONS: &[Definition] = &[Definition {
    entry: Entry {
        name: "resolve",
        summary: "A lookup on an injected slow resolver, beside the ticker",
        parameters: &[&TASKS, &DELAY],
    },
    title: "Slow name lookups",
    kind: WorkloadKind::Lookups,
    unit: "lookups/s",
    concurrency: Some(&TASKS),
    plan: |values| {
        let resolver = SlowResolver {
            delay: values.get(&DELAY),
        };
        Ok(Plan::Resolve(Resolve {
            tasks: values.get(&TASKS),
            resolver,
        }))
    },
}];

/// Blocks as `getaddrinfo` does, then gives `N.invalid` the Nth loopback address.
#[derive(Clone, Copy, Debug)]
pub struct SlowResolver {
    delay: Duration,
}

impl SlowResolver {
    pub fn look_up(&self, host: &str) -> io::Result<IpAddr> {
        std::thread::sleep(self.delay);
        let number = host
            .strip_suffix(".invalid")
            .and_then(|number| number.parse().ok());
        number
            .map(address)
            .ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

fn address(number: u32) -> IpAddr {
    Ipv4Addr::from_bits(127 << 24 | number).into()
}

#[derive(Clone, Copy, Debug)]
pub struct Resolve {
    tasks: usize,
    resolver: SlowResolver,
}

impl Resolve {
    pub fn needs(&self) -> Needs {
        let mut needs = Needs::inside(0, 0).with_ticker();
        needs.least_lap = self.resolver.delay;
        needs.least_blocking_lap = self.resolver.delay * self.tasks as u32;
        needs.thread_pool = true;
        needs.shape.resolver = Some(self.resolver);
        needs.keeping_in_flight(self.tasks)
    }

    pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
        let mut random = fastrand::Rng::with_seed(round.setting.seed);
        let mut crew = Crew::new(runtime, &round, self.tasks, Rest::Drained);
        for _ in 0..self.tasks {
            crew.add_task(Asker {
                runtime: runtime.clone(),
                resolver: self.resolver,
                random: random.fork(),
            });
        }
        crew.add_ticker();
        crew.take_turns(round).await
    }
}

struct Asker<R> {
    runtime: R,
    resolver: SlowResolver,
    random: fastrand::Rng,
}

impl<R: Runtime> Task for Asker<R> {
    const MAY_NOT_WAIT: bool = true;

    async fn step(&mut self, _: Instant) -> Result<Done> {
        let number = self.random.u32(..1 << 24);
        let lookup = self
            .runtime
            .resolve(self.resolver, format!("{number}.invalid"));
        let (found, expected) = (lookup.await.doing("looking a name up")?, address(number));
        if found != expected {
            return Err(Error::WrongBytes(format!(
                "{number}.invalid resolved to {found}, not {expected}"
            )));
        }
        Ok(Done::ONE)
    }
}
