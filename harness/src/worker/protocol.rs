//! What the harness and a worker say to each other: one JSON value a line.
//!
//! The worker may be another build (`binary=`). It speaks first, with [`Reply::Hello`], whose shape
//! never changes. Raise [`VERSION`] with any other change that an older build would misread.

use std::time::Duration;

use ringmark_workloads::{Error, Ready, Setting, Slice, Subject, Turn, Workload};
use serde::{Deserialize, Serialize};

use crate::result::Figures;

pub const VERSION: u32 = 2;

/// The harness's first line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub subject: Subject,
    pub workload: Workload,
    pub setting: Setting,
    #[serde(rename = "cpu", with = "one_or_several")]
    pub cpus: Vec<usize>,
}

/// One CPU is a plain number, so a build that knows only one refuses several, and nothing else.
mod one_or_several {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(cpus: &[usize], out: S) -> Result<S::Ok, S::Error> {
        match cpus {
            [one] => one.serialize(out),
            several => several.serialize(out),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<usize>, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Cpus {
            One(usize),
            Several(Vec<usize>),
        }
        Ok(match Cpus::deserialize(input)? {
            Cpus::One(cpu) => vec![cpu],
            Cpus::Several(cpus) => cpus,
        })
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Turn(Turn),
    /// For a server, whose turns the load client takes.
    CountCalls,
    Finish,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Hello {
        protocol: u32,
    },
    Ready {
        definition: String,
        #[serde(flatten)]
        ready: Ready,
        /// Those of a server's other threads.
        #[serde(default)]
        more_ports: Vec<u16>,
    },
    Slice(Slice),
    Calls(Option<u64>),
    Figures(Box<Figures>),
    /// From a keeper, once a program and all that it started have ended.
    Ran(Run),
    /// May come, many times, before any other reply: the work is slow, but it is getting on.
    Working,
    /// May come in place of any other reply.
    Failed(Error),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub elapsed: Duration,
    /// Of all its processes.
    pub cpu: Duration,
    /// The peak memory of its largest process, in bytes.
    pub largest: u64,
    /// How it ended, unless that was with 0.
    pub failure: Option<String>,
}

pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("a message is plain data");
    line.push(b'\n');
    line
}
