//! The kinds of work that get a recommendation, and the workloads that stand for each.

use ringmark_engine::spec::{Affects, Capability};
use ringmark_workloads::{Load, SliceShape, Workload, WorkloadKind};

use super::claims::DATA_IS_THERE;
use crate::result::Topic;

/// A server is also measured at these shares of what the Poll queue can serve, in per cent.
pub const HALF_LOAD: f64 = 50.0;
pub const LIGHT_LOAD: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    Sockets,
    Files,
    /// Requests that use files.
    Service,
}

impl Work {
    /// In the order of the JSON.
    pub const ALL: [Self; 3] = [Self::Sockets, Self::Files, Self::Service];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sockets => "socket-bound",
            Self::Files => "file-bound",
            Self::Service => "mixed",
        }
    }

    pub fn topic(self) -> Topic {
        match self {
            Self::Sockets => Topic::Sockets,
            Self::Files => Topic::Files,
            Self::Service => Topic::Service,
        }
    }

    /// A burst is none of them: it only shows the capabilities of accepts.
    fn of(workload: &Workload) -> Option<Self> {
        let needs = workload.needs();
        let blocks = needs.disk > 0 || workload.kind() == WorkloadKind::Lookups;
        match (blocks, needs.load) {
            _ if needs.slices == SliceShape::Burst => None,
            (true, Load::Client) => Some(Self::Service),
            (true, _) => Some(Self::Files),
            (false, _) => Some(Self::Sockets),
        }
    }

    pub fn uses(self, capability: Capability) -> bool {
        match capability.affects() {
            Affects::Files => self != Self::Sockets,
            Affects::Data | Affects::Waits | Affects::Accepts => self != Self::Files,
        }
    }
}

/// The user's workloads replace the defaults of their own kind.
pub struct Workloads<'a> {
    pub own: &'a [Workload],
    pub files_in_memory: bool,
    /// There is a CPU for the load client.
    pub has_client: bool,
}

impl Workloads<'_> {
    /// The user's own work first, since a short budget may reach no other.
    pub fn works(&self) -> [Work; 3] {
        let mut works = [Work::Service, Work::Sockets, Work::Files];
        works.sort_by_key(|&work| self.own_of(Some(work)).is_empty());
        works
    }

    fn own_of(&self, work: Option<Work>) -> Vec<Workload> {
        Vec::from_iter(self.own.iter().filter(|it| Work::of(it) == work).cloned())
    }

    pub fn of(&self, work: Work) -> Vec<Workload> {
        let defaults: &[&str] = match work {
            Work::Service => &["service"],
            Work::Sockets if self.has_client => &["serve"],
            Work::Sockets => &["socket"],
            Work::Files if self.files_in_memory => &["fsync"],
            Work::Files => &["fsync", "cold-read"],
        };
        or_known(self.own_of(Some(work)), defaults)
    }

    /// The workloads on which a capability is forced.
    pub fn showing(&self, capability: Capability) -> Vec<Workload> {
        let service = self.own_of(Some(Work::Service));
        let sockets = [service.clone(), self.own_of(Some(Work::Sockets))].concat();
        let files = |shows: fn(&Workload) -> bool| {
            Vec::from_iter(self.of(Work::Files).into_iter().filter(shows))
        };
        // Small round trips alone would flatter these two: one copies every byte, and the other
        // submits an operation for data that is already there.
        let hardest = match capability {
            Capability::MultishotRecv if self.has_client => &["serve:conns=8,size=128KiB"][..],
            Capability::MultishotRecv => &["socket:conns=8,size=128KiB"],
            Capability::DirectData => &[DATA_IS_THERE],
            _ => &[],
        };
        match (capability, capability.affects()) {
            (Capability::Nowait, _) => {
                let cached = files(|it| it.kind() == WorkloadKind::CachedReads);
                [service, or_known(cached, &["cached-read"])].concat()
            }
            // It buys time with stalls, so only work that shows its stalls can judge it.
            (Capability::InlineWrite, _) => {
                files(|it| it.needs().disk > 0 && it.file_size().is_none())
            }
            // Lookups are offloaded whatever is switched.
            (_, Affects::Files) => [service, files(|it| it.needs().disk > 0)].concat(),
            (_, Affects::Accepts) => or_known(self.own_of(None), &["accept-burst"]),
            _ if sockets.is_empty() => [self.of(Work::Sockets), known(hardest)].concat(),
            _ => sockets,
        }
    }
}

/// The workload, and after it the lighter loads of one that saturates a server.
pub fn loads(workload: &Workload) -> impl Iterator<Item = Workload> {
    let lighter = [HALF_LOAD, LIGHT_LOAD].map(|percent| workload.at_share(percent));
    [workload.clone()]
        .into_iter()
        .chain(lighter.into_iter().flatten())
}

fn or_known(own: Vec<Workload>, defaults: &[&str]) -> Vec<Workload> {
    if own.is_empty() { known(defaults) } else { own }
}

pub fn known(specs: &[&str]) -> Vec<Workload> {
    let parse = |spec: &&str| spec.parse().expect("advise spells its own workloads");
    specs.iter().map(parse).collect()
}
