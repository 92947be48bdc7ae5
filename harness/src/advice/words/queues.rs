//! The recommendation for one kind of work.

use ringmark_reports::figures::rate;
use ringmark_reports::{Recommendation, Situation};
use ringmark_workloads::{Load, WorkloadKind};

use super::figures::{self, comparison, gaps, load, names, operations, place, workload_title};
use crate::advice::answers::Answers;
use crate::advice::capabilities::Judged;
use crate::advice::duel::{Duel, Lead};
use crate::advice::finding::{Finding, Standing};
use crate::advice::queues::{self, AtLoad, Ladder, POLL, Pick};
use crate::advice::steps;
use crate::advice::work::Work;
use crate::analysis::list;

pub fn recommendation(answers: &Answers, work: Work, capabilities: &[Judged]) -> Recommendation {
    let asked = &answers.inquiry.questions;
    let mut advice = Recommendation {
        work: work.name().into(),
        title: title(work).into(),
        rank: (asked.iter().position(|it| it.topic == work.topic())).unwrap_or(usize::MAX),
        ..Recommendation::default()
    };
    let (queue, reason) = match queues::pick(answers, work) {
        Pick::Measured(ladder) => (ladder.queue(), explain(answers, work, &ladder, &mut advice)),
        Pick::OnlyPollConforms => {
            advice.name = Some(figures::name(&POLL.into(), ""));
            (
                Some(POLL),
                "No backend of the Ring passed the conformance cases.".into(),
            )
        }
        Pick::NoneConforms => (None, "No queue passed the conformance cases.".into()),
        Pick::NotMeasured if answers.questions(work.topic()).next().is_some() => (
            None,
            "It was not measured: the run ended first, or a warning says why.".into(),
        ),
        Pick::NotMeasured => (
            None,
            "It was not measured, and nothing is inferred from other work.".into(),
        ),
    };
    Recommendation {
        subject: queue.map(|it| it.to_string()),
        rust: queue.map(steps::rust),
        own_loop: queue.map_or(Vec::new(), |it| {
            steps::own_loop(it, work, answers.inquiry, capabilities)
        }),
        reason,
        ..advice
    }
}

fn title(work: Work) -> &'static str {
    match work {
        Work::Service => "a service that uses sockets and files",
        Work::Sockets => "sockets alone",
        Work::Files => "files alone",
    }
}

/// Fills in what was measured, and gives the reason.
fn explain(answers: &Answers, work: Work, ladder: &Ladder, advice: &mut Recommendation) -> String {
    let (finding, loads) = (ladder.against_poll(answers), ladder.loads(answers));
    let Some(first) = finding.duels().next() else {
        return String::new();
    };
    let [poll, ring] = names(first);
    let chosen = if ladder.winner().is_some() {
        ring
    } else {
        poll
    };
    advice.name = ladder.queue().map(|_| chosen);
    advice.evidence = finding.duels().flat_map(figures::evidence).collect();
    advice.loads = Vec::from_iter(loads.iter().map(|it| situation(it, advice)));
    advice.notes = changes(&loads);
    advice
        .notes
        .extend(loads.iter().filter_map(|it| limit(&it.duel)));
    advice.notes.extend(others(ladder));
    advice
        .notes
        .extend(close_call(ladder).filter(|_| advice.name.is_some()));
    advice
        .notes
        .extend(caveats(answers, work, ladder, &finding));
    reason(ladder, &finding, first)
}

fn reason(ladder: &Ladder, finding: &Finding, first: &Duel) -> String {
    let [poll, ring] = names(first);
    let does = |duel: &Duel| match (finding.0.len(), load(duel)) {
        (1, Some(load)) => format!("{} at {load}", gaps(duel)),
        _ => format!("{} {}", gaps(duel), place(duel)),
    };
    let with = |lead| does(finding.with(lead).unwrap_or(first));
    let (gain, loss) = (with(Lead::Ahead), with(Lead::Behind));
    match (ladder.winner(), ladder.rungs[0].finding.standing()) {
        _ if ladder.is_forced => "The Poll queue did not pass the conformance cases.".into(),
        (Some(_), _) => format!("Against {poll}, it {gain}."),
        (None, Standing::Loses) => format!("Against it, {ring} {loss}."),
        (None, Standing::Split) => {
            format!("It is the simpler, and each wins somewhere: {ring} {gain}, but {loss}.")
        }
        (None, Standing::Open) => format!(
            "Too little is known, and a longer `--budget` gives it more rounds. Against {poll}, {ring} {}.",
            with(Lead::Open)
        ),
        (None, Standing::Level) if finding.deciding().all(|it| it.lead() == Lead::Level) => {
            format!(
                "Either will do, and it is the simpler: the gap is under the {} that is worth a change. Against it, {ring} {}.",
                figures::margin(first.main()),
                does(first)
            )
        }
        (None, Standing::Level | Standing::Wins) => format!(
            "It is the simpler, and {ring} does not gain the {} that is worth a change: it {}.",
            figures::margin(first.main()),
            does(first)
        ),
    }
}

fn situation(at: &AtLoad, advice: &Recommendation) -> Situation {
    let (duel, exception) = (&at.duel, at.exception());
    let chosen = at
        .rivals
        .first()
        .map(|it| it.main().evidence.baseline.clone());
    let is_open = duel.lead() == Lead::Open && exception.is_none();
    let (subject, name) = match exception {
        Some(rival) => (
            Some(rival.main().evidence.subject.clone()),
            Some(names(rival)[1].clone()),
        ),
        None => (chosen, advice.name.clone()),
    };
    let is_decided = !is_open && advice.name.is_some();
    Situation {
        workload: duel.group.workload.clone(),
        title: workload_title(duel),
        load: load(duel).map(Into::into),
        per_second: duel.group.rate.map(|it| it as f64).or(duel.throughput),
        unit: operations(duel).into(),
        subject: subject.filter(|_| is_decided),
        name: name.filter(|_| is_decided),
        finding: format!("{}.", comparison(duel)),
    }
}

/// Where another queue is the better one.
fn changes(loads: &[AtLoad]) -> Vec<String> {
    let change = |rival: &Duel| {
        let [chosen, better] = names(rival);
        let speed = (rival.group.rate).map(|it| {
            format!(
                ", which is {} {} a second",
                rate(it as f64),
                operations(rival)
            )
        });
        let at = match load(rival) {
            Some(load) => format!("at {load}{}", speed.unwrap_or_default()),
            None => place(rival),
        };
        format!(
            "The choice changes {at}: there, use {better}. Against {chosen}, it {}.",
            gaps(rival)
        )
    };
    let changes = Vec::from_iter(loads.iter().filter_map(AtLoad::exception).map(change));
    if changes.is_empty() && loads.iter().any(|it| it.duel.question.lighter) {
        return vec!["The choice does not change with the load: no other queue was proved clearly better at any.".into()];
    }
    changes
}

/// How far an answer holds that the load client could not take to saturation.
fn limit(duel: &Duel) -> Option<String> {
    let most = duel.throughput.filter(|_| duel.is_client_bound())?;
    Some(format!(
        "The load client could not saturate the server, so this answer holds up to {} {} a second. \
         More CPUs in `--client-cpus` would take it further.",
        rate(most),
        operations(duel),
    ))
}

/// What became of the candidates that the loads do not show.
fn others(ladder: &Ladder) -> Vec<String> {
    let (mut sentences, mut beaten) = (Vec::new(), Vec::new());
    for rung in &ladder.rungs {
        let Some(duel) = (rung.finding.with(Lead::Ahead)).or(rung.finding.duels().next()) else {
            continue;
        };
        if !std::ptr::eq(rung, ladder.leading()) {
            beaten.push(names(duel)[1].clone());
        } else if rung.holder != POLL.kind.name() {
            sentences.push(format!("{} {}.", comparison(duel), place(duel)));
        }
    }
    if !beaten.is_empty() && ladder.queue().is_some() {
        sentences.push(format!(
            "Also measured, with no clear gain over it: {}.",
            list(&beaten)
        ));
    }
    sentences
}

/// A doubt that is left when the budget ends, about the duel that decides.
fn close_call(ladder: &Ladder) -> Option<String> {
    ladder.rungs.iter().find_map(|rung| {
        let duel = *rung.finding.doubts().first()?;
        let [other, subject] = names(duel);
        if duel.lead() == Lead::Open {
            return Some(format!(
                "The budget ended with too little known of {subject} against {other} {}, so a longer one may choose otherwise.",
                place(duel),
            ));
        }
        Some(format!(
            "This is a close call: the gap between {subject} and {other} lies near the margin of {} {}, \
             so another run may choose otherwise.",
            figures::margin(duel.doubt()?),
            place(duel),
        ))
    })
}

fn caveats(answers: &Answers, work: Work, ladder: &Ladder, finding: &Finding) -> Vec<String> {
    let has_own_client = finding.duels().any(|duel| {
        (duel.question.workload.spec())
            .is_ok_and(|it| it.needs().load == Load::Inside && it.kind() == WorkloadKind::Sockets)
    });
    let uses_files = work != Work::Sockets;
    let in_memory = answers.inquiry.memory_file_system.as_ref();
    let caveats = [
        has_own_client.then(|| {
            "Here the subject runs both ends of each connection, which widens every gap. \
             With two CPUs, `-w serve` measures it as a server."
                .into()
        }),
        (uses_files && ladder.queue() == Some(POLL)).then(|| {
            "This queue blocks its loop on every file call, so slower storage would stall it."
                .into()
        }),
        (in_memory.filter(|_| uses_files)).map(|on| {
            format!("These files were in memory, on {on}: name real storage with `--dir`.")
        }),
    ];
    caveats.into_iter().flatten().collect()
}
