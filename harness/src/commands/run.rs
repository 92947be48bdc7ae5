//! `ringmark run`

use anyhow::Result;
use ringmark_workloads::Subject;

use crate::analysis;
use crate::exit::Exit;
use crate::plan::{Limits, Swept, comparison};
use crate::session::{Options, Session};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A subject, such as `uring:direct-data=on`; repeat it for more. The first is the baseline
    /// [default: poll, then the Ring's backends and tokio]
    #[arg(short, long = "subject", value_name = "SUBJECT")]
    subjects: Vec<Swept<Subject>>,
    #[command(flatten)]
    options: Options,
}

pub fn run(Args { subjects, options }: Args, json: bool) -> Result<Exit> {
    let subjects: Vec<Subject> = subjects.into_iter().flat_map(|swept| swept.specs).collect();
    let limits = Limits::here(&options.cpus.choose()?.cpus);
    let (plan, notices) = comparison::plan(options.workloads(), &subjects, &limits, options.budget);
    let (mut session, mut result) = Session::open(&plan, &options)?;
    for notice in &notices {
        terminal::complain("warning", notice);
    }
    result.warnings.extend(notices);
    session.measure(&plan, &mut result);
    session.publish(&result, &analysis::report(&result), json)
}
