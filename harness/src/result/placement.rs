//! The CPUs of the subjects and of the load client.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Placement {
    /// The subjects' first CPU, then the load client's if there is one for it.
    pub cpus: Vec<usize>,
    /// Empty unless the user listed them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subject_cpus: Vec<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub client_cpus: Vec<usize>,
}

impl Placement {
    pub fn subject(&self) -> &[usize] {
        match self.subject_cpus.is_empty() {
            true => &self.cpus[..1],
            false => &self.subject_cpus,
        }
    }

    /// Empty if no CPU is left for it.
    pub fn client(&self) -> &[usize] {
        match self.client_cpus.is_empty() {
            true => &self.cpus[1..],
            false => &self.client_cpus,
        }
    }
}
