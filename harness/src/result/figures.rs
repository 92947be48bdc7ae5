//! One subject's totals for one round.

use std::num::NonZeroU64;
use std::time::Duration;

use ringmark_schema::Metric;
use ringmark_workloads::{Error, Summary, Warning};
use serde::{Deserialize, Serialize};

use super::Distribution;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Figures {
    pub operations: NonZeroU64,
    pub elapsed_ns: NonZeroU64,
    /// Of all the subject's threads and processes, during its slices. Zero if the system cannot tell.
    pub cpu_ns: u64,
    /// From the engine's own counter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system_calls: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latency: Option<Distribution>,
    /// Its latencies are those of steady load. In format 1 they were not.
    #[serde(default)]
    pub steady: bool,
    /// The operations that a closed loop keeps in flight.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_flight: Option<f64>,
    /// The most resident memory of the subject's processes, in bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_memory: Option<u64>,
    /// How late the ticker woke.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stalls: Option<Distribution>,
    /// The least-served connection's share of the operations, where 1 is fair.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub least_served: Option<f64>,
    /// The share of the time that the load client spent working.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_busy: Option<f64>,
    /// The load client's CPU time for the operations, apart from spinning while it waited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_cpu_ns: Option<u64>,
    /// The mean size of a reply's body, where the server chooses it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body_bytes: Option<f64>,
    /// How late an open loop sent its requests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_lateness: Option<Distribution>,
    /// The client or a clock set the pace, so the time says little about the subject.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paced: bool,
    /// The most threads seen at once.
    #[serde(default)]
    pub threads: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
}

/// Something that changes how a round should be read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    /// The same in every round with this trouble, although the text's numbers differ.
    pub kind: String,
    pub text: String,
}

impl Figures {
    /// `cpu` is that of the whole turns, of which the counted operations get their share.
    pub fn new(summary: &Summary, cpu: Duration) -> Result<Self, Error> {
        let positive =
            |total| NonZeroU64::new(total).ok_or(Error::Failed("it measured nothing".into()));
        let warned = |kind: fn(&Warning) -> bool| summary.warnings.iter().any(kind);
        let lateness = summary
            .client
            .as_ref()
            .and_then(|client| client.lateness.as_ref());
        let keeps_rate =
            lateness.is_some() && !warned(|warning| matches!(warning, Warning::Overloaded { .. }));
        let counted = |whole: u64| (whole as f64 * summary.total.counted_share()).round() as u64;
        Ok(Self {
            operations: positive(summary.total.operations)?,
            elapsed_ns: positive(summary.total.elapsed.as_nanos() as u64)?,
            cpu_ns: counted(cpu.as_nanos() as u64),
            system_calls: summary.total.system_calls.map(counted),
            latency: Distribution::of(&summary.latency),
            steady: true,
            in_flight: summary.in_flight.map(|operations| operations as f64),
            peak_memory: None,
            stalls: summary.stalls.as_ref().and_then(Distribution::of),
            least_served: Some(summary.least_served),
            client_busy: summary.client.as_ref().map(|client| client.busy),
            client_cpu_ns: (summary.client.as_ref())
                .map(|client| counted(client.cpu.as_nanos() as u64)),
            body_bytes: summary.client.as_ref().and_then(|client| client.body_bytes),
            client_lateness: lateness.and_then(Distribution::of),
            paced: keeps_rate || warned(|warning| matches!(warning, Warning::ClientBound { .. })),
            threads: 0,
            notes: summary.warnings.iter().map(Note::from).collect(),
        })
    }

    pub fn value(&self, metric: Metric) -> Option<f64> {
        let per_operation = |total: u64| total as f64 / self.operations.get() as f64;
        match metric {
            Metric::TimePerOp => Some(per_operation(self.elapsed_ns.get())),
            Metric::CpuPerOp => (self.cpu_ns > 0).then(|| per_operation(self.cpu_ns)),
            Metric::SyscallsPerOp => self.system_calls.map(per_operation),
            Metric::Mean => self.latency.as_ref()?.mean,
            Metric::PeakMemory => self.peak_memory.map(|bytes| bytes as f64),
            Metric::P50 => Some(self.latency.as_ref()?.p50 as f64),
            Metric::P99 => Some(self.latency.as_ref()?.p99 as f64),
            Metric::P999 => Some(self.latency.as_ref()?.p999 as f64),
            Metric::StallP99 => Some(self.stalls.as_ref()?.p99 as f64),
        }
    }
}

impl From<&Warning> for Note {
    fn from(warning: &Warning) -> Self {
        let tagged = serde_json::to_value(warning).unwrap_or_default();
        Self {
            kind: tagged["kind"].as_str().unwrap_or_default().into(),
            text: warning.to_string(),
        }
    }
}
