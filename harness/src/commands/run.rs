//! `ringmark run`

use anyhow::Result;
use ringmark_workloads::{Subject, Workload};

use crate::analysis;
use crate::exit::Exit;
use crate::plan::{Contest, CpuList, Plan, Swept, defaults, preflight};
use crate::result::Goal;
use crate::session::{Options, Session};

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
    let mut left_out = Vec::new();
    let workloads = match options.workloads() {
        Some(named) => named,
        None => runnable_defaults(&subjects, &options, &mut left_out)?,
    };
    let contest = |workload| {
        let subjects = if subjects.is_empty() {
            defaults::subjects(&workload)
        } else {
            subjects.clone()
        };
        Contest::new(workload, subjects)
    };
    let plan = Plan {
        goal: Goal::Compare { narrow: true },
        contests: workloads.into_iter().map(contest).collect(),
        subjects_named: !subjects.is_empty(),
    };
    let (mut session, mut result) = Session::open(&plan, &options)?;
    result.warnings.extend(left_out);
    session.measure(&plan, &mut result);
    session.publish(&result, &analysis::report(&result), json)
}

/// The default workloads, without those that want a second CPU where there is none, or that the
/// baseline cannot express. If that leaves nothing, all stay, for the checks to refuse.
fn runnable_defaults(
    subjects: &[Subject],
    options: &Options,
    left_out: &mut Vec<String>,
) -> Result<Vec<Workload>> {
    let cpus = CpuList::choose(options.cpus.as_ref())?;
    let all = defaults::run_workloads(subjects);
    let mut runnable = all.clone();
    runnable.retain(|workload| {
        let expressible = subjects
            .first()
            .map_or(Ok(()), |baseline| workload.check_subject(baseline));
        let obstacle = preflight::cpus(workload, &cpus)
            .and_then(|()| Ok(expressible?))
            .err();
        left_out.extend(
            obstacle
                .as_ref()
                .map(|obstacle| format!("left out: {obstacle}")),
        );
        obstacle.is_none()
    });
    Ok(if runnable.is_empty() { all } else { runnable })
}
