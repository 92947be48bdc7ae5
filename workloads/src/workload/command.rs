//! `command`: one whole run of a `cmd:` subject.

use super::{Definition, Plan};
use crate::error::Result;
use crate::round::Round;
use crate::runtime::Runtime;
use crate::{Accepts, Entry, Error, Load, Needs, Parameter, Program, Summary, WorkloadKind};

const PREPARE: Parameter = Parameter::new(
    "prepare",
    Accepts::Text,
    "An untimed command before each run",
)
.words("each after {}");

pub const DEFINITIONS: &[Definition] = &[Definition {
    entry: Entry {
        name: "command",
        summary: "One whole run of a cmd: subject",
        parameters: &[&PREPARE],
    },
    title: "Whole command",
    kind: WorkloadKind::Mixed,
    unit: "runs/s",
    concurrency: None,
    plan: |values| {
        let prepare = values.optional::<String>(&PREPARE).map(|it| it.parse());
        let prepare = prepare.transpose();
        let prepare = prepare.map_err(|why| format!("`prepare`: {why}"))?;
        Ok(Plan::Command(Command { prepare }))
    },
}];

#[derive(Clone, Debug)]
pub struct Command {
    pub prepare: Option<Program>,
}

impl Command {
    pub fn needs(&self) -> Needs {
        Needs {
            load: Load::Command,
            ..Needs::inside(0, 0)
        }
    }

    pub async fn run<R: Runtime>(&self, _: &R, _: Round<'_>) -> Result<Summary> {
        Err(Error::Unsupported("a command runs on no runtime".into()))
    }
}
