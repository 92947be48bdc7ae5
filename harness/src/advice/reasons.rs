//! The sentences that say why, for each piece of advice. Nothing is decided here.

use ringmark_engine::spec::Capability;
use ringmark_reports::figures::{duration, estimate};
use ringmark_reports::{CapabilityAdvice, Claim, Metric, Recommendation, shortened};
use ringmark_workloads::{Subject, Workload};

use super::answers::{Finding, Lean};
use super::capabilities::Judged;
use super::claims::{Caveat, Checked};
use super::queues::{Pick, Reason, Standing};
use crate::analysis::list;
use crate::result::{ClaimName, Stored};

const UNMEASURED: &str = "It was not measured.";

pub fn recommendation((work, pick): (&str, Pick)) -> Recommendation {
    Recommendation {
        work: work.into(),
        subject: pick.queue.map(|queue| queue.to_string()),
        reason: Vec::from_iter(pick.reasons.iter().map(reason)).join(" "),
        evidence: pick.evidence,
    }
}

#[rustfmt::skip]
fn reason(reason: &Reason) -> String {
    let against = |finding| comparison(finding, Stored::to_string);
    match reason {
        Reason::Ring(it, finding) => format!("{} {}", standing(*it), against(finding)),
        Reason::GainsInPart(finding) => format!(
            "`{}` gains too little, or only in part: it {}.", finding.evidence[0].subject, costs(finding)),
        Reason::ThreadsAreFaster(finding) => format!("Its thread backend is faster still: it {}.", costs(finding)),
        Reason::FilesInMemory(on) => format!("These files were in memory, on {on}: name real storage with `--dir`."),
        Reason::Stalls(it) => format!(
            "On `{}` the loop's p99 stall is {} with `poll` and {} with files on the Ring.",
            brief(it.workload), duration(it.poll), duration(it.ring)),
        Reason::OthersUndecided => "This follows from the other two answers, which are not both decided.".into(),
        Reason::OffloadingGainsNothing => "Offloading gains nothing here, so the choice for sockets stands.".into(),
        Reason::RingWinsBoth => "Files go to the Ring, which is also the faster on sockets, so one queue does both.".into(),
        Reason::RingTakesBoth(finding) => format!("Files go to the Ring, and so do sockets. {}", against(finding)),
        Reason::EmbedTheRing(finding) => format!(
            "Keep sockets on the Poll queue, and give files to an embedded Ring. {}", against(finding)),
        Reason::NoneConforms => "No backend passed conformance.".into(),
        Reason::NoRingConforms => "No backend of the Ring passed conformance.".into(),
        Reason::PollDoesNotConform => "The Poll queue did not pass conformance.".into(),
        Reason::FastestDoesNotConform(queue) => format!("`{queue}` was fastest, but did not pass conformance."),
    }
}

#[rustfmt::skip]
fn standing(standing: Standing) -> &'static str {
    match standing {
        Standing::Wins => "The Ring is faster.",
        Standing::GainsTooLittle => "The Ring's gain was not proved to reach 5%, and the Poll queue is simpler.",
        Standing::Same => "The two are the same, and the Poll queue is simpler.",
        Standing::Slower => "The Ring is slower.",
        Standing::Split => "Each wins somewhere, so measure your own work with `-w`.",
        Standing::PartlySlower => "The Ring is slower on some of it.",
        Standing::NotFaster => "The Ring was not proved faster, and the Poll queue is simpler.",
        Standing::Undecided => "This is undecided; a longer `--budget` gives it more rounds.",
    }
}

pub fn capability(judged: Judged) -> CapabilityAdvice {
    let (reason, evidence) = match judged.trial {
        None => ("The thread backend does not have it.".into(), Vec::new()),
        Some((on, finding)) => (switched(on, &finding), finding.evidence),
    };
    CapabilityAdvice {
        capability: judged.name.into(),
        setting: judged.setting,
        reason,
        evidence,
    }
}

fn switched(on: bool, finding: &Finding) -> String {
    let Some(question) = finding.first else {
        return UNMEASURED.into();
    };
    let ring = question
        .baseline
        .spec()
        .map_or(question.baseline.as_str(), |it| it.name());
    let advice = match finding.lean() {
        Lean::Split => " It depends on the work, so measure your own with `-w`.",
        _ => "",
    };
    let state = if on { "on" } else { "off" };
    format!("With it {state}, `{ring}` {}.{advice}", costs(finding))
}

pub fn claim(checked: Checked) -> Claim {
    // The evidence has the full spellings.
    let without_our_extra =
        |subject: &Stored<Subject>| match subject.spec().ok().and_then(Subject::queue) {
            Some(queue) => queue.with(Capability::SkipDrained, None).to_string(),
            None => subject.to_string(),
        };
    let mut finding = comparison(&checked.finding, without_our_extra);
    match checked.caveat {
        Some(Caveat::NoIoUring) => {
            finding = "Not measured, since io_uring cannot be used here.".into()
        }
        Some(Caveat::SyncsInMemory(on)) => {
            finding += &format!(" On {on} a sync does nothing, so this is no test of it.")
        }
        None => {}
    }
    if let (ClaimName::ThreadsBehind, [first, ..]) = (checked.name, &*checked.finding.evidence) {
        let lost = 100.0 * (1.0 - 1.0 / first.ratio);
        let direction = if lost < 0.0 { "more" } else { "less" };
        finding += &format!(
            " That is {:.0}% {direction} throughput; the RFC's own pool, of another design, has 50 to 85% less.",
            lost.abs()
        );
    }
    Claim {
        claim: checked.statement.into(),
        status: checked.status,
        finding,
        evidence: checked.finding.evidence,
    }
}

/// The subject's costs against the baseline's, as a sentence.
fn comparison(finding: &Finding, name: impl Fn(&Stored<Subject>) -> String) -> String {
    finding.first.map_or(UNMEASURED.into(), |question| {
        let (baseline, subject) = (name(&question.baseline), name(&question.subject));
        format!("Against `{baseline}`, `{subject}` {}.", costs(finding))
    })
}

/// Such as "takes 0.94× (0.93 to 0.95) the time on `pipe:pairs=64`".
pub fn costs(finding: &Finding) -> String {
    let costs = finding.evidence.iter().enumerate().map(|(index, it)| {
        let (verb, cost) = match it.metric {
            Metric::TimePerOp => ("takes", "time"),
            Metric::CpuPerOp => ("uses", "CPU"),
            _ if it.old_way => ("has", "latency, measured the old way,"),
            other => ("has", other.name()),
        };
        let (ratio, workload) = (estimate(it.ratio, it.low, it.high), brief(&it.workload));
        if index > 0 && finding.evidence[index - 1].metric == it.metric {
            format!("{ratio} on `{workload}`")
        } else {
            format!("{verb} {ratio} the {cost} on `{workload}`")
        }
    });
    list(&costs.collect::<Vec<_>>())
}

/// A workload's spelling with its first parameter, and those that are not at their defaults.
pub fn brief(workload: &str) -> String {
    let usual = workload
        .parse::<Workload>()
        .and_then(|it| it.name().parse::<Workload>());
    let usual = usual.map(|it| it.to_string());
    shortened(&[workload, &usual.unwrap_or_default()], 1).swap_remove(0)
}
