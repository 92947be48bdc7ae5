//! Two servers that send different bodies do different work, and the reader must know.

use super::Comparison;
use crate::stats::median;

/// Bodies whose size varies from reply to reply differ only if they did so in every round.
pub fn different_bodies(comparison: Comparison) -> Option<String> {
    let sizes = |side: Comparison| Vec::from_iter(side.figures().filter_map(|it| it.body_bytes));
    let (own, base) = (sizes(comparison), sizes(comparison.baseline()));
    let range = |sizes: &[f64]| {
        let all = || sizes.iter().copied();
        Some((all().reduce(f64::min)?, all().reduce(f64::max)?))
    };
    let ((own_least, own_most), (base_least, base_most)) = (range(&own)?, range(&base)?);
    let (own, base) = (median(own)?.round(), median(base)?.round());
    (own != base && (own_least > base_most || own_most < base_least)).then(|| {
        format!("its replies have bodies of {own} bytes and the baseline's of {base}, so the two may not do the same work")
    })
}
