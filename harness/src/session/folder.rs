//! The folder that gets `result.json` and `report.html`.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::exit::wrong_call;

const DEFAULT_PARENT: &str = "ringmark-results";

#[derive(Clone, Debug)]
pub struct Folder {
    pub result: PathBuf,
    pub page: PathBuf,
}

impl Folder {
    /// The given folder or a new one, and never one that holds an earlier result.
    pub fn create(asked: Option<&Path>) -> Result<Self> {
        let cannot = |dir: &Path| {
            format!(
                "cannot create {}; choose another place with --out",
                dir.display()
            )
        };
        let Some(dir) = asked else {
            let parent = Path::new(DEFAULT_PARENT);
            return Ok(Self::at(
                &fresh_folder(parent).with_context(|| cannot(parent))?,
            ));
        };
        if dir.exists() && !dir.is_dir() {
            return Err(wrong_call(format!(
                "--out {} is a file; give a folder",
                dir.display()
            )));
        }
        let folder = Self::at(dir);
        if let Some(earlier) = [&folder.result, &folder.page]
            .into_iter()
            .find(|file| file.exists())
        {
            return Err(wrong_call(format!(
                "{} exists already and is never overwritten; give --out a new folder",
                earlier.display()
            )));
        }
        fs::create_dir_all(dir).with_context(|| cannot(dir))?;
        Ok(folder)
    }

    /// The place of an earlier result, given as its folder or its file.
    pub fn of_result(path: &Path) -> Self {
        if path.is_dir() {
            Self::at(path)
        } else if path.ends_with("result.json") {
            Self::at(path.parent().unwrap_or(path))
        } else {
            Self {
                result: path.into(),
                page: path.with_extension("html"),
            }
        }
    }

    fn at(dir: &Path) -> Self {
        Self {
            result: dir.join("result.json"),
            page: dir.join("report.html"),
        }
    }
}

/// Named for the time in UTC.
fn fresh_folder(parent: &Path) -> std::io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let time = humantime::format_rfc3339_seconds(SystemTime::now())
        .to_string()
        .replace(':', "");
    let (mut dir, mut attempt) = (parent.join(&time), 1);
    loop {
        match fs::create_dir(&dir) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                attempt += 1;
                dir = parent.join(format!("{time}-{attempt}"));
            }
            outcome => return outcome.map(|()| dir),
        }
    }
}
