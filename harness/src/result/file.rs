//! Reading and writing `result.json`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Ending, Goal, RunResult, limits};
use crate::exit::wrong_call;
use crate::sys;

const FORMAT: &str = "ringmark-result";
const VERSION: u64 = 2;
const MOST_BYTES: u64 = 2 << 30;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u64,
}

/// Replaces the file in one step, so that a reader never sees half of it.
pub fn save(result: &RunResult, path: &Path) -> Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        #[serde(flatten)]
        header: Header,
        complete: bool,
        #[serde(flatten)]
        result: &'a RunResult,
    }
    let document = Document {
        header: Header {
            format: FORMAT.into(),
            version: VERSION,
        },
        complete: result.ending == Ending::Finished,
        result,
    };
    sys::file::replace(path, &serde_json::to_vec(&document)?).with_context(|| {
        format!(
            "cannot write {}; choose another place with --out",
            path.display()
        )
    })
}

/// Reads a result file, or the `result.json` in a folder.
pub fn load(path: &Path) -> Result<RunResult> {
    let path = if path.is_dir() {
        &path.join("result.json")
    } else {
        path
    };
    let parsed = read(path)
        .map_err(|error| format!("cannot be read: {error}"))
        .and_then(|text| parse(&text));
    parsed.map_err(|problem| wrong_call(format!("{} {problem}", path.display())))
}

fn read(path: &Path) -> std::io::Result<String> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    if length > MOST_BYTES {
        return Err(std::io::Error::other(
            "it is larger than the limit of 2 GiB",
        ));
    }
    let mut text = String::with_capacity(length as usize);
    // A shell on Windows may have added a byte order mark, or turned the file into UTF-16.
    encoding_rs_io::DecodeReaderBytes::new(file.take(MOST_BYTES)).read_to_string(&mut text)?;
    Ok(text)
}

fn parse(text: &str) -> Result<RunResult, String> {
    let text = text.trim_start_matches('\u{feff}');
    let damaged = |problem| format!("is damaged ({problem}); restore it, or measure again");
    match serde_json::from_str::<Header>(text) {
        Err(error) if !error.is_data() => return Err(damaged(error.to_string())),
        Ok(Header { format, version }) if format == FORMAT && version > VERSION => {
            return Err(format!(
                "is in format version {version}, and this ringmark reads up to version {VERSION}; \
                 install a newer ringmark"
            ));
        }
        Ok(Header {
            format,
            version: 1..,
        }) if format == FORMAT => {}
        _ => {
            return Err(
                "is not a ringmark result; give the result.json that a run saved, \
                        not what --json printed"
                    .into(),
            );
        }
    }
    let too_large =
        |what| format!("is past a limit ({what}); restore it, or measure less in one run");
    limits::check_text(text).map_err(too_large)?;
    let result: RunResult =
        serde_json::from_str(text).map_err(|error| damaged(error.to_string()))?;
    check(&result).map_err(damaged)?;
    limits::check(&result, text.len()).map_err(too_large)?;
    Ok(result)
}

/// What the types alone do not ensure.
fn check(result: &RunResult) -> Result<(), String> {
    let is_gate = matches!(result.goal, Goal::Gate { .. });
    if result.groups.is_empty() || result.setup.placement.cpus.is_empty() {
        return Err("it lists no workload or no CPU".into());
    }
    for group in &result.groups {
        let subjects = group.subjects.len();
        let rounds_fit = group
            .rounds
            .iter()
            .chain(&group.starts)
            .all(|round| round.figures.len() == subjects);
        if subjects == 0 || (is_gate && subjects != 2) || !rounds_fit {
            return Err(format!(
                "the subjects of {} do not match its rounds",
                group.workload
            ));
        }
    }
    Ok(())
}
