//! What a subject's options ask of the engine.

use ringmark_engine::Capabilities;
use ringmark_engine::poll::SelectorKind;
use ringmark_engine::ring::KernelLevel;

use super::subject as option;
use super::{Parameter, Subject};

const CAPABILITIES: [(&Parameter, Capabilities); 9] = [
    (&option::FILES, Capabilities::FILES),
    (&option::DIRECT_DATA, Capabilities::DIRECT_DATA),
    (&option::DIRECT_ACCEPT, Capabilities::DIRECT_ACCEPT),
    (&option::MULTISHOT_ACCEPT, Capabilities::MULTISHOT_ACCEPT),
    (&option::MULTISHOT_RECV, Capabilities::MULTISHOT_RECV),
    (&option::EDGE, Capabilities::EDGE_REGISTRATIONS),
    (&option::SKIP_DRAINED, Capabilities::SKIP_DRAINED),
    (&option::NOWAIT, Capabilities::NOWAIT_READS),
    (&option::INLINE_WRITE, Capabilities::INLINE_WRITES),
];

/// These are for [our own subjects](super::SubjectKind::is_ours). What is not given is left to the engine.
impl Subject {
    /// The capabilities that it switches on, or off.
    pub fn capabilities_switched(&self, on: bool) -> Capabilities {
        let is_switched =
            |parameter| self.values.given(parameter) && self.values.get::<bool>(parameter) == on;
        let switched = CAPABILITIES
            .into_iter()
            .filter(|(parameter, _)| is_switched(parameter));
        switched.map(|(_, capability)| capability).collect()
    }

    /// The selector of its Poll queue.
    pub fn selector(&self) -> SelectorKind {
        match self.values.optional(&option::SELECTOR) {
            Some("portable") => SelectorKind::Portable,
            Some("kqueue-rules") => SelectorKind::KqueueRules,
            _ => SelectorKind::Native,
        }
    }

    /// The kernel whose features its Ring may use.
    pub fn kernel(&self) -> KernelLevel {
        match self.values.optional(&option::KERNEL) {
            Some("5.19") => KernelLevel::V5_19,
            Some(_) => KernelLevel::V6_1,
            None => KernelLevel::Latest,
        }
    }

    /// Whether its Ring registers descriptors.
    pub fn fixed_files(&self) -> bool {
        self.values.given(&option::RING_FIXED_FILES) && self.values.get(&option::RING_FIXED_FILES)
    }

    /// The depth of its Ring.
    pub fn depth(&self) -> Option<u32> {
        let is_given = self.values.given(&option::DEPTH);
        is_given.then(|| self.values.get::<u64>(&option::DEPTH) as u32)
    }

    /// An option that it was given and that only a measurement can honour.
    pub fn measuring_option(&self) -> Option<&'static str> {
        let options = [
            &option::CALLS,
            &option::OP_COST,
            &option::SLOW,
            &option::PLANT,
            &option::BINARY,
        ];
        let given = options.into_iter().find(|option| self.values.given(option));
        given.map(|option| option.key)
    }
}
