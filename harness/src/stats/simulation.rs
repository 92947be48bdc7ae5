//! The rule's error rates, on noise measured between identical programs.

use ringmark_reports::Verdict;

use super::*;

const TRIALS: usize = 300;
const MOST_ROUNDS: usize = 150;

/// Log ratios of rounds with slices of this length, centred so that the true ratio is exactly 1.
fn noise(machine: &str, slice_us: u32) -> Vec<f64> {
    let prefix = format!("{machine},{slice_us},");
    let measured: Vec<f64> = include_str!("../../tests/data/paired-noise.csv")
        .lines()
        .filter_map(|line| Some(line.strip_prefix(&prefix)?.parse().unwrap()))
        .collect();
    let centre = median(measured.iter().copied()).unwrap();
    measured.iter().map(|d| d - centre).collect()
}

/// Draws rounds until `decide` answers, for many seeds. Gives each answer and its rounds.
fn replay<T>(noise: &[f64], ratio: f64, decide: impl Fn(&Paired) -> Option<T>) -> Vec<(T, usize)> {
    let trial = |seed| {
        let mut rng = fastrand::Rng::with_seed(seed as u64);
        let mut costs = Vec::new();
        (1..=MOST_ROUNDS).find_map(|rounds| {
            costs.push((1.0, ratio * rng.choice(noise).unwrap().exp()));
            Some((decide(&Paired::new(costs.iter().copied()))?, rounds))
        })
    };
    (0..TRIALS).filter_map(trial).collect()
}

fn gate(paired: &Paired) -> Option<Finding> {
    let rule = GateRule {
        tolerance: Tolerance::DEFAULT,
        alarm_alpha: GateRule::JOB_ALPHA,
    };
    Some(rule.finding(rule.interval(paired))).filter(|&finding| finding != Finding::Open)
}

fn run(paired: &Paired) -> Option<Verdict> {
    Some(compare(paired.interval(0.025), Tolerance::DEFAULT)).filter(|&v| v != Verdict::Undecided)
}

fn count<T: PartialEq>(answers: &[(T, usize)], wanted: T) -> usize {
    answers
        .iter()
        .filter(|(answer, _)| *answer == wanted)
        .count()
}

fn median_rounds<T>(answers: &[(T, usize)]) -> f64 {
    median(answers.iter().map(|&(_, rounds)| rounds as f64)).unwrap()
}

#[test]
fn unchanged_code_passes_in_seven_rounds() {
    for machine in ["quiet", "noisy"] {
        let answers = replay(&noise(machine, 1000), 1.0, gate);
        assert_eq!(count(&answers, Finding::Pass), TRIALS);
        assert_eq!(median_rounds(&answers), 7.0);
    }
}

#[test]
fn three_percent_is_caught_95_times_in_100() {
    for machine in ["quiet", "noisy"] {
        let answers = replay(&noise(machine, 1000), 1.03, gate);
        assert!(count(&answers, Finding::Regression) >= TRIALS * 95 / 100);
        assert!(median_rounds(&answers) <= 15.0);
    }
}

/// The worst case for each error: the true ratio on the threshold, and the noise of long slices.
#[test]
fn error_rates_hold_on_the_thresholds() {
    let noise = noise("noisy", 40_000);
    assert!(count(&replay(&noise, 1.01, gate), Finding::Regression) <= TRIALS / 100);
    assert!(count(&replay(&noise, 1.03, gate), Finding::Pass) <= TRIALS * 5 / 100);
}

#[test]
fn run_tells_same_from_different() {
    let noise = noise("quiet", 1000);
    assert_eq!(count(&replay(&noise, 1.0, run), Verdict::Same), TRIALS);
    assert_eq!(count(&replay(&noise, 1.06, run), Verdict::Slower), TRIALS);
    assert_eq!(count(&replay(&noise, 0.94, run), Verdict::Faster), TRIALS);
}

/// The trials in which some look gives an interval without the true ratio.
fn misses(noise: &[f64]) -> usize {
    let missed = replay(noise, 1.0, |paired| {
        let Interval { low, high } = paired.interval(0.025);
        (low > 1.0 || high < 1.0).then_some(())
    });
    missed.len()
}

#[test]
fn intervals_hold_the_truth_at_every_look() {
    assert!(misses(&noise("quiet", 40_000)) <= TRIALS * 5 / 100);
}

/// A rule that weighs the sizes of the ratios misses the median of such noise far more often.
#[test]
fn intervals_hold_the_truth_under_skewed_and_heavy_tailed_noise() {
    let quantiles = || (0..1000).map(|step| (f64::from(step) + 0.5) / 1000.0);
    let skewed = quantiles().map(|q| -0.03 * (2.0 * q).ln());
    let heavy = quantiles().map(|q| 0.01 * (std::f64::consts::PI * (q - 0.5)).tan());
    for noise in [Vec::from_iter(skewed), Vec::from_iter(heavy)] {
        assert!(misses(&noise) <= TRIALS * 5 / 100);
    }
}
