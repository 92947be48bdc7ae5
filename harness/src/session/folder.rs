//! The folder that gets `result.json` and `report.html`.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use ringmark_reports::Report;

use crate::exit::wrong_call;
use crate::result::{self, RunResult};
use crate::sys;

const DEFAULT_PARENT: &str = "ringmark-results";

#[derive(Clone, Debug)]
pub struct Folder {
    pub result: PathBuf,
    pub page: PathBuf,
    /// Held for as long as rounds may be saved here.
    _claim: Option<Arc<File>>,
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
            return Self::at(&fresh_folder(parent).with_context(|| cannot(parent))?).claimed();
        };
        if dir.exists() && !dir.is_dir() {
            return Err(wrong_call(format!(
                "--out {} is a file; give a folder",
                dir.display()
            )));
        }
        fs::create_dir_all(dir).with_context(|| cannot(dir))?;
        let folder = Self::at(dir).claimed()?;
        if let Some(earlier) = [&folder.result, &folder.page]
            .into_iter()
            .find(|file| file.exists())
        {
            return Err(wrong_call(format!(
                "{} exists already and is never overwritten; give --out a new folder",
                earlier.display()
            )));
        }
        Ok(folder)
    }

    /// Keeps every other ringmark from measuring into it, since each would save over the other.
    pub fn claimed(self) -> Result<Self> {
        let dir = self
            .result
            .parent()
            .filter(|dir| !dir.as_os_str().is_empty());
        let dir = dir.unwrap_or(Path::new("."));
        let claim = match sys::folder::claim(dir) {
            Ok(claim) => Some(Arc::new(claim)),
            Err(TryLockError::WouldBlock) => {
                return Err(wrong_call(format!(
                    "another ringmark is measuring into {}; wait until it has ended",
                    dir.display()
                )));
            }
            // Some file systems have no locks. Reading or saving tells of any other trouble.
            Err(TryLockError::Error(_)) => None,
        };
        Ok(Self {
            _claim: claim,
            ..self
        })
    }

    pub fn save(&self, result: &RunResult, report: &Report) -> Result<()> {
        result::save(result, &self.result)?;
        sys::file::replace(&self.page, ringmark_reports::html(report).as_bytes())
            .with_context(|| format!("cannot write {}", self.page.display()))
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
                _claim: None,
            }
        }
    }

    fn at(dir: &Path) -> Self {
        Self {
            result: dir.join("result.json"),
            page: dir.join("report.html"),
            _claim: None,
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
