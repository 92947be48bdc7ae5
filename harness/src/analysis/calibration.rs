//! What `calibrate`'s trials say about a machine.

use ringmark_reports::GateVerdict;
use ringmark_workloads::Plant;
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
    /// The quick rounds alone: on unchanged code, and on a steady slowdown.
    pub unchanged: Tally,
    pub planted: Tally,
    /// Whole gates: of unchanged code, and of each fault.
    pub whole_unchanged: Tally,
    pub faults: Vec<Fault>,
    /// Twice the longest trial. Unknown while any trial ran out of time, or none was a whole gate.
    pub budget_s: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Fault {
    pub fault: Plant,
    #[serde(flatten)]
    pub tally: Tally,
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
        let own = || trials.iter().filter(|trial| trial.workload == workload);
        let tally =
            |kind: &dyn Fn(&Trial) -> bool| Tally::of(&Vec::from_iter(own().filter(|it| kind(it))));
        let fault = |fault| Fault {
            fault,
            tally: tally(&|it| it.fault == Some(fault)),
        };
        let (all, whole_unchanged) = (
            tally(&|_| true),
            tally(&|it| it.whole && it.fault.is_none()),
        );
        let longest_s =
            (all.longest_s).filter(|_| all.inconclusive == 0 && whole_unchanged.trials > 0);
        Calibration {
            workload: workload.into(),
            unchanged: tally(&|it| !it.whole && it.planted.is_none()),
            planted: tally(&|it| it.planted.is_some()),
            whole_unchanged,
            faults: Plant::ALL.map(fault).into(),
            budget_s: longest_s.map(|longest| (2.0 * longest).ceil()),
        }
    };
    workloads.into_iter().map(calibrate).collect()
}

pub fn sentences(trials: &[Trial]) -> Vec<String> {
    let planted = trials.iter().find_map(|trial| trial.planted);
    let mut sentences = Vec::new();
    let calibrations = of(trials);
    for calibration in &calibrations {
        let on = format!("On `{}`,", calibration.workload);
        let alarm = "unchanged code raised a false alarm";
        sentences.extend(
            calibration
                .unchanged
                .sentence(&format!("{on} in quick rounds, {alarm}")),
        );
        sentences.extend(planted.and_then(|planted| {
            let caught = format!("{on} in quick rounds, a planted {planted} was caught");
            calibration.planted.sentence(&caught)
        }));
        let whole = &calibration.whole_unchanged;
        sentences.extend(whole.sentence(&format!("{on} in a whole gate, {alarm}")));
        let mut untried = Vec::new();
        for Fault { fault, tally } in &calibration.faults {
            match tally.sentence(&format!("{on} {} was caught", fault.words())) {
                Some(sentence) => sentences.push(sentence),
                None => untried.push(format!("`{}`", fault.name())),
            }
        }
        if !untried.is_empty() {
            sentences.push(format!(
                "{on} these faults were not tried: {}.",
                super::list(&untried)
            ));
        }
    }
    sentences.push(match calibrations.iter().map(|it| it.budget_s).sum::<Option<f64>>() {
        Some(budget) => format!(
            "Give a gate on these workloads `--budget {budget:.0}s`, which is twice the longest trial of each."
        ),
        None => "Some trials were not run or not decided in time, so the budget that a gate needs is unknown. Calibrate \
                 with a longer `--budget` and `--trial-budget`, or a wider `--tolerance`."
            .into(),
    });
    sentences
}
