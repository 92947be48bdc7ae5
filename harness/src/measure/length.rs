//! How many turns a quick round has.

use std::ops::Range;
use std::time::Duration;

use ringmark_reports::Metric;
use ringmark_workloads::{SliceShape, SubjectKind};

use super::instance::Instance;
use super::{Purpose, RoundPlan};
use crate::analysis::Rule;
use crate::result::{Figures, Goal, Group};
use crate::stats::Paired;

/// The measured time that a subject should get in a round of short slices.
const COMPARISON_SHARE: Duration = Duration::from_millis(40);
/// A gate's two subjects are cheap to set up, so it takes more and shorter rounds: a busy neighbour
/// then spoils fewer of them.
const GATE_SHARE: Duration = Duration::from_millis(16);
/// Even where one pass is long, many turns matter more than a short round.
const FEWEST_SHORT_TURNS: u32 = 16;
const LONG_TURNS: u32 = 8;
const BURST_TURNS: u32 = 4;
/// A ratio beyond this is proved even by short rounds.
const FAR: f64 = 1.1;
/// Operations that are too few for a p99, with a margin, but would be enough if doubled.
const NEARLY_A_P99: Range<u64> = 500..1100;
/// Turns are cut back when they would take one subject longer than this.
const LONGEST_SHARE: Duration = Duration::from_millis(500);

pub struct Length {
    shape: SliceShape,
    /// Each run of a command is a fresh start, and so evidence of its own.
    one_turn: bool,
    /// The usual length is multiplied by this.
    scale: f64,
    share: Duration,
    /// The round ends once one subject has had this, if all have the samples for a p99.
    ample_share: Duration,
    fewest_operations: u64,
}

impl Length {
    pub fn new(plan: &RoundPlan, group: &Group) -> Self {
        let scale = scale(plan, group);
        let (share, ample_share) = match plan.goal {
            Goal::Compare { .. } => (COMPARISON_SHARE, LONGEST_SHARE.mul_f64(scale / 2.0)),
            Goal::Gate { .. } => (GATE_SHARE, LONGEST_SHARE),
        };
        Self {
            shape: plan.contest.workload.needs().slices,
            one_turn: group.whole_runs,
            scale,
            share,
            ample_share,
            fewest_operations: match plan.purpose {
                Purpose::Quick { operations } => operations,
                Purpose::Start | Purpose::Sustained(_) => 0,
            },
        }
    }

    pub fn is_reached(&self, turns: u32, instances: &[Instance]) -> bool {
        if self.one_turn {
            return true;
        }
        let operations = || instances.iter().map(|instance| instance.operations);
        let times = || instances.iter().map(|instance| instance.on_turn);
        if operations().any(|count| count < self.fewest_operations) {
            return false;
        }
        // Halving must not cost a subject the samples for its p99.
        let scale = match operations().any(|count| NEARLY_A_P99.contains(&count)) {
            true => self.scale.max(1.0),
            false => self.scale,
        };
        let has_had = |usual: u32| f64::from(turns) >= f64::from(usual) * scale;
        let has_its_turns = match self.shape {
            SliceShape::Burst => has_had(BURST_TURNS),
            SliceShape::AtLeast(_) => has_had(LONG_TURNS),
            SliceShape::Short => {
                has_had(FEWEST_SHORT_TURNS) && times().all(|time| time >= self.share.mul_f64(scale))
            }
        };
        let longest = match operations().all(|count| count >= NEARLY_A_P99.end) {
            true => self.ample_share,
            false => LONGEST_SHARE,
        };
        has_its_turns || times().any(|time| time >= longest)
    }
}

/// Subjects that are far apart only need many rounds, and near-ties need precise ones. An outside
/// program's round is mostly warm-up, so its length is left alone.
fn scale(plan: &RoundPlan, group: &Group) -> f64 {
    let outside = (plan.contest.subjects.iter()).any(|it| it.kind() == SubjectKind::Exec);
    let rivals = || plan.subjects.iter().skip(1);
    if outside || matches!(plan.goal, Goal::Gate { .. }) || rivals().next().is_none() {
        return 1.0;
    }
    let is_far = |&subject: &usize| {
        let time = |figures: &Figures| figures.value(Metric::TimePerOp);
        let times = (group.pairs(0, subject)).filter_map(|(base, own)| time(base).zip(time(own)));
        (Paired::new(times).ratio()).is_some_and(|ratio| ratio.max(1.0 / ratio) > FAR)
    };
    let fewest = Rule::fewest_rounds(group.present().count());
    if rivals().all(|&subject| group.pairs(0, subject).count() >= fewest) {
        2.0
    } else if rivals().all(is_far) {
        0.5
    } else {
        1.0
    }
}
