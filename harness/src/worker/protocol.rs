//! What the harness and a worker say to each other: one JSON value a line.
//!
//! The worker may be another build (`binary=`). It speaks first, with [`Reply::Hello`], whose shape
//! never changes. Raise [`VERSION`] with any other change that an older build would misread.

use ringmark_workloads::{Error, Ready, Setting, Slice, Subject, Turn, Workload};
use serde::{Deserialize, Serialize};

use crate::result::Figures;

pub const VERSION: u32 = 2;

/// The harness's first line.
#[derive(Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub subject: Subject,
    pub workload: Workload,
    pub setting: Setting,
    pub cpu: usize,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Turn(Turn),
    /// For an echo server, whose turns the load client takes.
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
    },
    Slice(Slice),
    Calls(Option<u64>),
    Figures(Box<Figures>),
    /// May come, many times, before any other reply: the work is slow, but it is getting on.
    Working,
    /// May come in place of any other reply.
    Failed(Error),
}

pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("a message is plain data");
    line.push(b'\n');
    line
}
