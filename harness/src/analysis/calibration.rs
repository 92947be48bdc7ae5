//! What `calibrate`'s trials say about a machine.

use ringmark_reports::GateVerdict;
use serde::Serialize;

use crate::result::Trial;
use crate::stats::median;

/// The trials of one kind on one workload.
#[derive(Debug, Default, Serialize)]
pub struct Tally {
    pub trials: usize,
    pub pass: usize,
    pub regression: usize,
    pub inconclusive: usize,
    pub median_s: Option<f64>,
    pub longest_s: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Calibration {
    pub workload: String,
    pub unchanged: Tally,
    pub planted: Tally,
    /// Twice the longest trial. Unknown while any trial ran out of time.
    pub budget_s: Option<f64>,
}

impl Tally {
    fn of(trials: &[&Trial]) -> Self {
        let count = |verdict| {
            trials
                .iter()
                .filter(|trial| trial.verdict == verdict)
                .count()
        };
        let times = || trials.iter().map(|trial| trial.took_s);
        Self {
            trials: trials.len(),
            pass: count(GateVerdict::Pass),
            regression: count(GateVerdict::Regression),
            inconclusive: count(GateVerdict::Inconclusive),
            median_s: median(times()),
            longest_s: times().reduce(f64::max),
        }
    }

    fn sentence(&self, what: &str) -> Option<String> {
        let Self {
            trials,
            regression,
            inconclusive,
            ..
        } = self;
        Some(format!(
            "{what} in {regression} of {trials} trials ({inconclusive} inconclusive), in a median of {:.1} s.",
            self.median_s?
        ))
    }
}

pub fn of(trials: &[Trial]) -> Vec<Calibration> {
    let mut workloads: Vec<&str> = trials.iter().map(|trial| trial.workload.as_str()).collect();
    workloads.sort_unstable();
    workloads.dedup();
    let calibrate = |workload: &str| {
        let own = trials.iter().filter(|trial| trial.workload == workload);
        let (planted, unchanged): (Vec<_>, Vec<_>) = own.partition(|trial| trial.planted.is_some());
        let (unchanged, planted) = (Tally::of(&unchanged), Tally::of(&planted));
        let longest = unchanged
            .longest_s
            .zip(planted.longest_s)
            .map(|(a, b)| a.max(b));
        let all_decided = unchanged.inconclusive + planted.inconclusive == 0;
        let budget_s = longest
            .filter(|_| all_decided)
            .map(|longest| (2.0 * longest).ceil());
        Calibration {
            workload: workload.into(),
            unchanged,
            planted,
            budget_s,
        }
    };
    workloads.into_iter().map(calibrate).collect()
}

pub fn sentences(trials: &[Trial]) -> Vec<String> {
    let planted = trials.iter().find_map(|trial| trial.planted);
    let mut sentences = Vec::new();
    let calibrations = of(trials);
    for Calibration {
        workload,
        unchanged,
        planted: caught,
        ..
    } in &calibrations
    {
        sentences.extend(unchanged.sentence(&format!(
            "On `{workload}`, unchanged code raised a false alarm"
        )));
        sentences.extend(planted.and_then(|planted| {
            caught.sentence(&format!("On `{workload}`, a planted {planted} was caught"))
        }));
    }
    sentences.push(match calibrations.iter().map(|it| it.budget_s).sum::<Option<f64>>() {
        Some(budget) => format!(
            "Give a gate on these workloads `--budget {budget:.0}s`, which is twice the longest trial of each."
        ),
        None => "Some trials were not decided in time, so the budget that a gate needs is unknown. Calibrate \
                 with a longer `--budget` and `--trial-budget`, or a wider `--tolerance`."
            .into(),
    });
    sentences
}
