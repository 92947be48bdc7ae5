//! What is made once for a whole run, and handed to each round.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir, TempPath};

use crate::data_file::{Contents, DataFile};
use crate::error::Doing;
use crate::log_file::LogAddress;
use crate::sys::{self, SharedFile};
use crate::{Error, Needs, Workload, direct};

/// Where and how one round runs. It is good for as long as its [`Fixtures`] live, in any process
/// of the same user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    #[serde(with = "crate::any_path")]
    pub(crate) dir: PathBuf,
    pub(crate) data_file: Option<PathBuf>,
    /// Where files to be synced must have names: a folder that goes with the fixtures.
    #[serde(default)]
    pub(crate) named_in: Option<PathBuf>,
    #[serde(default)]
    pub(crate) log: Option<LogAddress>,
    pub(crate) seed: u64,
}

/// These commit nothing when a file without a name is synced.
const SYNC_ONLY_NAMED_FILES: [&str; 2] = ["btrfs", "zfs"];

/// The files that a run's rounds share. On Linux no scratch file has a name unless its syncs need
/// one, so none outlives its process, however that ends.
pub struct Fixtures {
    dir: PathBuf,
    files: HashMap<DataFile, SharedFile>,
    folder: Option<TempDir>,
    /// Data files and sizes of direct transfers, whose use of the page cache has been seen to be right.
    checked: HashSet<(Option<DataFile>, Option<usize>)>,
}

impl Fixtures {
    /// `dir` is the storage under test. Nothing is touched until a workload needs it.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self {
            dir: dir.into(),
            files: HashMap::new(),
            folder: None,
            checked: HashSet::new(),
        }
    }

    /// Makes what the workload needs, unless it is there already. Call it for every workload before
    /// the first round, to hear of a full or read-only directory at once.
    pub fn prepare(&mut self, workload: &Workload, seed: u64) -> Result<Setting, Error> {
        let mut setting = Setting {
            dir: self.dir.clone(),
            data_file: None,
            named_in: None,
            log: None,
            seed,
        };
        let Needs {
            disk,
            data_file,
            direct_size,
            log,
            ..
        } = workload.needs();
        // A service makes no claim about the page cache, so any file system will do.
        let is_new = log.is_none() && !self.checked.contains(&(data_file, direct_size));
        if is_new && let Some(size) = direct_size {
            workload.check_system()?;
            setting.file_with_room(workload, size as u64)?;
            direct::try_out(&setting, size)?;
        }
        if let Some(wanted) = data_file {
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
            if is_new && direct_size.is_none() {
                setting.check_page_cache(workload, file.file())?;
            }
            setting.data_file = Some(file.path());
        } else if disk > 0 {
            setting.file_with_room(workload, disk)?;
        }
        if log.is_some() || (disk > 0 && data_file.is_none()) {
            setting.named_in = self.folder_for(sys::file_system(&self.dir).as_deref())?;
        }
        if is_new {
            self.checked.insert((data_file, direct_size));
        }
        Ok(setting)
    }

    fn folder_for(&mut self, file_system: Option<&str>) -> Result<Option<PathBuf>, Error> {
        let needed = file_system.is_some_and(|kind| SYNC_ONLY_NAMED_FILES.contains(&kind));
        if needed && self.folder.is_none() {
            let folder = TempDir::with_prefix_in("ringmark-", &self.dir);
            self.folder = Some(folder.doing("creating a folder")?);
        }
        Ok(self.folder.as_ref().map(|folder| folder.path().to_owned()))
    }
}

impl Setting {
    /// A new file whose syncs reach the storage, and its name if it needs one. Dropping that removes it.
    pub(crate) fn file_to_sync(&self) -> io::Result<(File, Option<TempPath>)> {
        Ok(match &self.named_in {
            Some(folder) => {
                let (file, name) = NamedTempFile::new_in(folder)?.into_parts();
                (file, Some(name))
            }
            None => (sys::scratch_file(&self.dir)?, None),
        })
    }

    /// Where reads pass the page cache by, neither its contents nor its eviction say what they cost.
    fn check_page_cache(&self, workload: &Workload, file: &File) -> Result<(), Error> {
        if direct::fills_page_cache(file)? {
            return Ok(());
        }
        Err(Error::MachineLimit(format!(
            "{} cannot tell cached reads from cold ones in {}, as its file system ({}) does not use \
             the page cache; point --dir at another file system",
            workload.name(),
            self.dir.display(),
            sys::file_system(&self.dir).as_deref().unwrap_or("unknown"),
        )))
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn synced_files_have_names_where_they_need_them_and_leave_none() {
        let dir = tempfile::tempdir().unwrap();
        let mut fixtures = Fixtures::new(dir.path());
        let mut setting = fixtures.prepare(&"socket".parse().unwrap(), 0).unwrap();
        assert_eq!(fixtures.folder_for(Some("ext4")), Ok(None));
        setting.named_in = fixtures.folder_for(Some("zfs")).unwrap();
        let (file, name) = setting.file_to_sync().unwrap();
        // As a worker that is killed would leave it.
        assert!(name.unwrap().keep().unwrap().exists());
        drop((file, fixtures));
        assert_eq!(dir.path().read_dir().unwrap().count(), 0);
    }

    /// A file in memory that is all a hole can be read without filling a page, as any file on ZFS can.
    #[cfg(target_os = "linux")]
    #[test]
    fn reads_that_fill_no_page_cache_are_refused() {
        let flags = rustix::fs::MemfdFlags::CLOEXEC;
        let file = File::from(rustix::fs::memfd_create("hole", flags).unwrap());
        file.set_len(1 << 20).unwrap();
        let setting = Fixtures::new(".")
            .prepare(&"socket".parse().unwrap(), 0)
            .unwrap();
        let check = || setting.check_page_cache(&"cold-read".parse().unwrap(), &file);
        assert!(matches!(check(), Err(Error::MachineLimit(text)) if text.contains("page cache")));
        sys::write_all_at(&file, b"data", 0).unwrap();
        assert_eq!(check(), Ok(()));
    }
}
