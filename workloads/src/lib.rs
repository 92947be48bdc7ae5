//! The workloads that ringmark measures, and an adapter for each runtime.
