//! What became of one of the RFC's claims.

use ringmark_reports::Claim;
use ringmark_reports::figures::estimate;

use super::figures::workload_title;
use crate::advice::claims::{Caveat, Checked, Expected};
use crate::advice::duel::Duel;
use crate::result::ClaimName;

pub fn claim(checked: Checked) -> Claim {
    let mut finding = match (&checked.caveat, &checked.duel) {
        (Some(Caveat::NoIoUring), _) => {
            "It was not measured, since io_uring cannot be used here.".into()
        }
        (_, None) => "It was not measured.".into(),
        (_, Some(duel)) => measured(duel, checked.expected),
    };
    if let Some(Caveat::SyncsInMemory(on)) = checked.caveat {
        finding += &format!(" On {on} a sync does nothing, so this is no test of it.");
    }
    if checked.name == ClaimName::ThreadsBehind && checked.duel.is_some() {
        finding += " The RFC's own pool, of another design, has 50 to 85% less throughput.";
    }
    Claim {
        claim: checked.statement.into(),
        status: checked.status,
        finding,
        evidence: Vec::from_iter(checked.duel.map(|it| it.main().evidence.clone())),
    }
}

/// With the whole spellings, since these subjects are not the ones that the advice is about.
fn measured(duel: &Duel, expected: Expected) -> String {
    let it = &duel.main().evidence;
    let needed = match expected {
        Expected(0.0, most) => format!("at most {most:.2}"),
        Expected(least, f64::INFINITY) => format!("at least {least:.2}"),
        Expected(least, most) => format!("{least:.2} to {most:.2}"),
    };
    format!(
        "{}: the {} is {} the baseline's{}, where the claim needs {needed}. That is `{}` against `{}`.",
        workload_title(duel),
        it.metric.words(),
        estimate(it.ratio, it.low, it.high),
        if it.old_way {
            ", measured the old way"
        } else {
            ""
        },
        it.subject,
        it.baseline,
    )
}
