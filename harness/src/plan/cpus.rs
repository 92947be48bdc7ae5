//! `--cpus`, `--subject-cpus` and `--client-cpus`: where the subjects and the load client run.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};

use crate::exit::wrong_call;
use crate::result::Placement;
use crate::sys::affinity;

const HIGHEST_CPU: usize = 8191;

/// CPUs in the order given, written as taskset takes them: `2,0`, `4-7` or `0-10:2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuList(pub Vec<usize>);

/// The CPUs as the user asked for them.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct CpuOptions {
    /// CPUs, as taskset takes them: the subjects get the first, the load client the second
    #[arg(long, value_name = "LIST")]
    pub cpus: Option<CpuList>,
    /// Several CPUs for the subjects; a built-in server runs a worker on each
    #[arg(long, value_name = "LIST")]
    pub subject_cpus: Option<CpuList>,
    /// Several CPUs for the load client, which runs a thread on each; they may be the subjects' too
    #[arg(long, value_name = "LIST")]
    pub client_cpus: Option<CpuList>,
}

impl CpuOptions {
    pub fn choose(&self) -> Result<Placement> {
        let allowed = affinity::allowed().context("cannot tell which CPUs this process may use")?;
        self.choose_among(&allowed, affinity::siblings)
    }

    /// A side without a list gets the first CPU that the other side leaves.
    fn choose_among(
        &self,
        allowed: &[usize],
        siblings: fn(usize) -> Option<String>,
    ) -> Result<Placement> {
        let checked = |flag, list: &Option<CpuList>| {
            let cpus = list.clone().map_or(Vec::new(), |list| list.0);
            match cpus.iter().find(|cpu| !allowed.contains(cpu)) {
                None => Ok(cpus),
                Some(cpu) => Err(wrong_call(format!(
                    "{flag} names CPU {cpu}, but this process may use only {}",
                    CpuList(allowed.to_vec())
                ))),
            }
        };
        let named = checked("--cpus", &self.cpus)?;
        let subject_cpus = checked("--subject-cpus", &self.subject_cpus)?;
        let client_cpus = checked("--client-cpus", &self.client_cpus)?;
        let pool = if named.is_empty() { allowed } else { &named };
        // On another hardware thread of the same core, each side would slow the other down.
        let beside = |taken: &[usize]| {
            let cores = taken.iter().filter_map(|&cpu| siblings(cpu)?.parse().ok());
            let near: Vec<usize> = cores.flat_map(|CpuList(core)| core).collect();
            let free = pool.iter().filter(|cpu| !taken.contains(cpu));
            free.min_by_key(|cpu| named.is_empty() && near.contains(cpu))
                .copied()
        };
        let subject = match subject_cpus.is_empty() {
            true => vec![beside(&client_cpus).unwrap_or(pool[0])],
            false => subject_cpus.clone(),
        };
        let client = client_cpus.first().copied().or_else(|| beside(&subject));
        Ok(Placement {
            cpus: [subject[0]].into_iter().chain(client).collect(),
            subject_cpus,
            client_cpus,
        })
    }

    /// Whether these options would place a run as an earlier one was. What they leave out is taken from it.
    pub fn agree_with(&self, earlier: &Placement) -> Result<bool> {
        let or = |given: &Option<CpuList>, earlier: &[usize]| {
            let earlier = (!earlier.is_empty()).then(|| CpuList(earlier.to_vec()));
            given.clone().or(earlier)
        };
        let whole = Self {
            cpus: or(&self.cpus, &earlier.cpus),
            subject_cpus: or(&self.subject_cpus, &earlier.subject_cpus),
            client_cpus: or(&self.client_cpus, &earlier.client_cpus),
        };
        let now = whole.choose()?;
        Ok((now.subject(), now.client()) == (earlier.subject(), earlier.client()))
    }
}

impl fmt::Display for CpuList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(usize::to_string)).join(","))
    }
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
    fn a_side_without_a_list_gets_a_core_that_the_other_leaves() {
        let siblings = |cpu| Some(format!("{}-{}", cpu & !1, cpu | 1));
        for (lists, subject, client) in [
            (["", "", ""], "0", "2"),
            (["1,0,3", "", ""], "1", "0"),
            (["3", "", ""], "3", ""),
            (["", "1,2", ""], "1,2", "4"),
            (["", "0-4", ""], "0,1,2,3,4", ""),
            (["", "", "0,2"], "4", "0,2"),
            (["", "", "0-4"], "0", "0,1,2,3,4"),
            (["0,3", "0,1", ""], "0,1", "3"),
            (["", "0,1", "1,0"], "0,1", "1,0"),
        ] {
            let [cpus, subject_cpus, client_cpus] = lists.map(|list| list.parse().ok());
            let options = CpuOptions {
                cpus,
                subject_cpus,
                client_cpus,
            };
            let chosen = options.choose_among(&[0, 1, 2, 3, 4], siblings).unwrap();
            let sides =
                [chosen.subject(), chosen.client()].map(|it| CpuList(it.into()).to_string());
            assert_eq!(sides, [subject, client], "{lists:?}");
        }
    }

    #[test]
    fn lists_keep_their_order() {
        assert_eq!("3, 0-1,0-10:5".parse(), Ok(CpuList(vec![3, 0, 1, 5, 10])));
        for wrong in ["", "a", "2-1", "0-4:0", "-1", "0-99999999999"] {
            assert!(wrong.parse::<CpuList>().is_err(), "{wrong}");
        }
    }
}
