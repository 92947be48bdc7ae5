//! The options that every measuring command takes.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use ringmark_workloads::Workload;

use super::sustain;
use crate::plan::{CpuOptions, Plan, Swept};
use crate::result::Setup;

const LONGEST_TIME: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(clap::Args, Clone, Debug)]
pub struct Options {
    /// A workload, such as `socket:conns=1000`, or a sweep, `socket:conns=1/10/100`; repeat it for more. `ringmark list` shows them
    #[arg(short, long = "workload", value_name = "WORKLOAD")]
    workloads: Vec<Swept<Workload>>,
    /// The longest that measuring may take
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = time)]
    pub budget: Duration,
    /// The folder for result.json and report.html [default: a new one in ringmark-results]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// A directory on the storage under test [default: the current one]
    #[arg(long, value_name = "PATH")]
    pub dir: Option<PathBuf>,
    #[command(flatten)]
    pub cpus: CpuOptions,
    /// Fixes the payloads and the order of turns [default: random]
    #[arg(long, value_name = "NUMBER")]
    pub seed: Option<u64>,
    /// A name for the run, shown in its reports
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,
    /// How long a subject may take to start or to answer before it counts as hung
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = time)]
    pub timeout: Duration,
    /// Untimed load for each subject in each round, beyond its set-up [default: for exec:, until it stops getting faster]
    #[arg(long, value_name = "TIME", value_parser = time_or_zero)]
    pub warm_up: Option<Duration>,
    /// The load that each subject gets in the sustained round, which finds pauses, leaks and late slowdowns [default: 10s in a gate and for exec:, else none]
    #[arg(long, value_name = "TIME", value_parser = time_or_zero)]
    pub sustain: Option<Duration>,
    /// Make slices this many times longer, to check that their length changes no verdict
    #[arg(long, value_name = "FACTOR", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub stretch: Option<u32>,
    /// Print every metric, and every check of a gate, in place of the short table
    #[arg(long)]
    pub details: bool,
}

impl Options {
    /// The workloads given with `-w`, each once.
    pub fn workloads(&self) -> Option<Vec<Workload>> {
        let mut distinct: Vec<Workload> = Vec::new();
        for workload in self.workloads.iter().flat_map(|swept| &swept.specs) {
            if !distinct.contains(workload) {
                distinct.push(workload.clone());
            }
        }
        (!distinct.is_empty()).then_some(distinct)
    }

    pub fn setup(&self, plan: &Plan) -> Result<Setup> {
        let seed = self.seed.unwrap_or_else(|| fastrand::u64(..1_000_000_000));
        let arguments = std::env::args_os()
            .skip(1)
            .map(|word| word.to_string_lossy().into_owned());
        let mut command = repeatable(arguments);
        if self.seed.is_none() {
            command.extend(["--seed".into(), seed.to_string()]);
        }
        Ok(Setup {
            command,
            label: self.label.clone(),
            started: SystemTime::UNIX_EPOCH
                .elapsed()
                .unwrap_or_default()
                .as_secs(),
            seed,
            placement: self.cpus.choose()?,
            dir: std::path::absolute(self.dir.clone().unwrap_or(".".into()))?,
            stretch: self.stretch.unwrap_or(1),
            warm_up_s: self.warm_up.map(|time| time.as_secs_f64()),
            programs: super::programs::named(plan),
            sustain_s: sustain::choose(plan, self.sustain, self.budget).map(|it| it.as_secs_f64()),
            swept: self
                .workloads
                .iter()
                .flat_map(|swept| swept.keys.clone())
                .collect(),
        })
    }
}

/// The call without `--out`, since a second run never writes over the first.
fn repeatable(mut arguments: impl Iterator<Item = String>) -> Vec<String> {
    let mut words = vec!["ringmark".to_owned()];
    while let Some(word) = arguments.next() {
        if word == "--out" {
            arguments.next();
        } else if !word.starts_with("--out=") {
            words.push(word);
        }
    }
    words
}

fn time_or_zero(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(&text.trim().to_lowercase()) {
        Ok(time) if time <= LONGEST_TIME => Ok(time),
        Ok(_) => Err("the limit is 24h".into()),
        Err(_) => Err("write a time with its unit, such as 500ms, 30s or 2m".into()),
    }
}

pub fn time(text: &str) -> Result<Duration, String> {
    Some(time_or_zero(text)?)
        .filter(|time| !time.is_zero())
        .ok_or("it must be more than zero".into())
}
