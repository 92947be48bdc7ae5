//! Workloads that differ in one parameter.

use serde::Serialize;

#[derive(Debug, Clone, Serialize)]
pub struct Sweep {
    /// The workload with every value of the parameter, such as `socket:conns=1/10/100,size=64`.
    pub name: String,
    /// Its plain name, such as `TCP, by connections`.
    pub title: String,
    pub parameter: String,
    /// What the parameter counts, for the axis: `connections`, `requests per second`.
    pub unit: String,
    /// In rising order.
    pub points: Vec<SweepPoint>,
    pub crossovers: Vec<Crossover>,
    /// Sentences that name each crossover, or say that there is none.
    pub findings: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct SweepPoint {
    pub value: f64,
    /// The value as the workload spells it, such as `16KiB`.
    pub label: String,
    /// The name of the report's workload that holds this point's figures.
    pub workload: String,
}

/// A subject is proved faster than the baseline on one side of this range, and slower on the other.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Crossover {
    pub subject: String,
    pub from: f64,
    pub to: f64,
    /// Whether it is the faster one at the higher end.
    pub overtakes: bool,
}
