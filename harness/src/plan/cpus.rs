//! `--cpus`: where the subjects and the load client run.

use std::str::FromStr;

use anyhow::{Context, Result};

use crate::exit::wrong_call;
use crate::sys::affinity;

const HIGHEST_CPU: usize = 8191;

/// CPUs in the order given, written as taskset takes them: `2,0`, `4-7` or `0-10:2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuList(pub Vec<usize>);

impl CpuList {
    /// The subjects' CPU, then the client's if there is a second.
    pub fn choose(asked: Option<&Self>) -> Result<Vec<usize>> {
        let allowed = affinity::allowed().context("cannot tell which CPUs this process may use")?;
        let mut cpus = match asked {
            Some(Self(asked)) => asked.clone(),
            None => own_cores_first(allowed.clone()),
        };
        if let Some(cpu) = cpus.iter().find(|cpu| !allowed.contains(cpu)) {
            let allowed: Vec<String> = allowed.iter().map(usize::to_string).collect();
            return Err(wrong_call(format!(
                "--cpus names CPU {cpu}, but this process may use only {}",
                allowed.join(",")
            )));
        }
        cpus.truncate(2);
        Ok(cpus)
    }
}

/// A client on another hardware thread of the subject's core would slow the subject down.
fn own_cores_first(mut cpus: Vec<usize>) -> Vec<usize> {
    if let Some(CpuList(siblings)) = affinity::siblings(cpus[0]).and_then(|list| list.parse().ok())
    {
        cpus[1..].sort_by_key(|cpu| siblings.contains(cpu));
    }
    cpus
}

impl FromStr for CpuList {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut cpus = Vec::new();
        for item in text.split(',') {
            let range = range(item).ok_or_else(|| {
                format!(
                    "`{}` is no CPU or range; write a list such as 1 or 2,0 or 4-7",
                    item.trim()
                )
            })?;
            for cpu in range {
                if !cpus.contains(&cpu) {
                    cpus.push(cpu);
                }
            }
        }
        Ok(Self(cpus))
    }
}

fn range(item: &str) -> Option<impl Iterator<Item = usize>> {
    let number = |text: &str| {
        text.trim()
            .parse::<usize>()
            .ok()
            .filter(|cpu| *cpu <= HIGHEST_CPU)
    };
    let (span, step) = item.split_once(':').unwrap_or((item, "1"));
    let (first, last) = span.split_once('-').unwrap_or((span, span));
    let (first, last, step) = (number(first)?, number(last)?, number(step)?);
    (first <= last && step > 0).then(|| (first..=last).step_by(step))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_keep_their_order() {
        assert_eq!("3, 0-1,0-10:5".parse(), Ok(CpuList(vec![3, 0, 1, 5, 10])));
        for wrong in ["", "a", "2-1", "0-4:0", "-1", "0-99999999999"] {
            assert!(wrong.parse::<CpuList>().is_err(), "{wrong}");
        }
    }
}
