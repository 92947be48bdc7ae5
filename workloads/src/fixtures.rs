//! What is made once for a whole run, and handed to each round.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::data_file::{Contents, DataFile};
use crate::error::Doing;
use crate::sys::{self, SharedFile};
use crate::{Error, Workload};

/// Where and how one round runs. It is good for as long as its [`Fixtures`] live, in any process
/// of the same user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    #[serde(with = "crate::any_path")]
    pub(crate) dir: PathBuf,
    pub(crate) data_file: Option<PathBuf>,
    pub(crate) seed: u64,
}

/// The files that a run's rounds share. On Linux no scratch file ever has a name, so none outlives
/// its process, however that ends.
pub struct Fixtures {
    dir: PathBuf,
    files: HashMap<DataFile, SharedFile>,
}

impl Fixtures {
    /// `dir` is the storage under test. Nothing is touched until a workload needs it.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self {
            dir: dir.into(),
            files: HashMap::new(),
        }
    }

    /// Makes what the workload needs, unless it is there already. Call it for every workload before
    /// the first round, to hear of a full or read-only directory at once.
    pub fn prepare(&mut self, workload: &Workload, seed: u64) -> Result<Setting, Error> {
        let mut setting = Setting {
            dir: self.dir.clone(),
            data_file: None,
            seed,
        };
        let disk = workload.needs().disk;
        if let Some(wanted) = workload.plan.data_file() {
            let file = match self.files.entry(wanted) {
                Entry::Occupied(made) => made.into_mut(),
                Entry::Vacant(slot) => {
                    let file = setting.file_with_room(workload, disk)?;
                    Contents::new()
                        .write(file.file(), wanted.length)
                        .doing("writing the data file")?;
                    slot.insert(file)
                }
            };
            setting.data_file = Some(file.path());
        } else if disk > 0 {
            setting.file_with_room(workload, disk)?;
        }
        Ok(setting)
    }
}

impl Setting {
    fn file_with_room(&self, workload: &Workload, bytes: u64) -> Result<SharedFile, Error> {
        let dir = self.dir.display();
        let file = SharedFile::create_in(&self.dir).map_err(|error: io::Error| {
            Error::MachineLimit(format!(
                "cannot create a file in {dir}: {error}; point --dir at a writable directory"
            ))
        })?;
        match sys::free_space(&self.dir) {
            Some(free) if free < bytes => Err(Error::MachineLimit(format!(
                "{workload} needs {} MiB in {dir}, which has {} MiB free; \
                 free some space, or point --dir elsewhere",
                bytes.div_ceil(1 << 20),
                free >> 20,
            ))),
            _ => Ok(file),
        }
    }
}
