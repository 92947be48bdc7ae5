//! Two subjects on several workloads and loads: whether one should take the other's place.

use super::duel::{Duel, Lead};

/// For each workload its duels, the heaviest load first. One that was not measured has none.
#[derive(Default)]
pub struct Finding<'a>(pub Vec<Vec<Duel<'a>>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Ahead on some workload, and known to be behind on none.
    Wins,
    /// Ahead on one workload, and behind on another.
    Split,
    /// Behind on some workload, and ahead on none.
    Loses,
    /// It is ahead nowhere, or is not known to be.
    Level,
    Open,
}

impl<'a> Finding<'a> {
    pub fn duels(&self) -> impl Iterator<Item = &Duel<'a>> {
        self.0.iter().flatten()
    }

    /// For each workload, the heaviest load at which the two differ: a server is sized for its
    /// busiest hour. Where they differ at none, the heaviest of all.
    pub fn deciding(&self) -> impl Iterator<Item = &Duel<'a>> {
        self.0.iter().filter_map(|loads| {
            let differs = |it: &&Duel| matches!(it.lead(), Lead::Ahead | Lead::Behind);
            let heaviest = loads.first()?;
            match heaviest.lead() {
                Lead::Level => loads.iter().find(differs).or(Some(heaviest)),
                // Whether it is level there or ahead, a gain at the next load decides alike.
                Lead::Open if !heaviest.may_trail_unproved() => {
                    let gain = loads
                        .iter()
                        .find(differs)
                        .filter(|it| it.lead() == Lead::Ahead);
                    gain.or(Some(heaviest))
                }
                _ => Some(heaviest),
            }
        })
    }

    /// The first deciding duel with that lead.
    pub fn with(&self, lead: Lead) -> Option<&Duel<'a>> {
        self.deciding().find(|it| it.lead() == lead)
    }

    pub fn standing(&self) -> Standing {
        let is_whole = !self.0.is_empty() && self.0.iter().all(|loads| !loads.is_empty());
        let [ahead, behind, open] =
            [Lead::Ahead, Lead::Behind, Lead::Open].map(|lead| self.with(lead).is_some());
        match (ahead, behind) {
            (true, true) => Standing::Split,
            (false, true) => Standing::Loses,
            _ if !is_whole => Standing::Open,
            (true, false) if !self.deciding().any(Duel::may_trail_unproved) => Standing::Wins,
            (false, false) if !open || !self.deciding().any(Duel::may_lead) => Standing::Level,
            _ => Standing::Open,
        }
    }

    /// The duels whose further rounds could change whether the subject wins.
    pub fn doubts(&self) -> Vec<&Duel<'a>> {
        let weighed = self.0.iter().map(|loads| {
            let is_settled = |it: &Duel| it.doubt().is_none() && it.lead() != Lead::Level;
            let end = loads.iter().position(is_settled);
            &loads[..end.map_or(loads.len(), |end| end + 1)]
        });
        let is_beaten = |loads: &[Duel]| {
            let is_behind = loads.last().is_some_and(|it| it.lead() == Lead::Behind);
            is_behind && loads.iter().all(|it| it.doubt().is_none())
        };
        if weighed.clone().any(is_beaten) || !weighed.clone().flatten().any(Duel::may_lead) {
            return Vec::new();
        }
        Vec::from_iter(weighed.flatten().filter(|it| it.doubt().is_some()))
    }
}
