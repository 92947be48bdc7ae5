//! The files that subjects run from, so that `--resume` sees a change in any of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use ringmark_workloads::{Error, Subject, Workload};

use crate::plan::Plan;
use crate::stage::Processes;
use crate::sys::{self, Access};

/// A file's name, and how it was found: its stamp, or one of the texts below.
pub type Programs = BTreeMap<String, String>;

/// Such as a log. What it holds does not matter.
const OUTPUT: &str = "written by the subject";
/// Such as a database. The gate's own rounds change it, but nobody else may.
const STATE: &str = "read and written by the subject";
/// Such as a cache. The same goes for it, but it may come and go.
const CACHE: &str = "made and read by the subject";
/// The start of the entry, under its own name, of a subject whose files could not be seen.
const UNSEEN: &str = "its files could not be seen";

/// The name of this build's entry.
const OWN: &str = "ringmark";
/// Their files tell of the kernel and of devices.
const NOT_STORAGE: [&str; 3] = ["/proc", "/sys", "/dev"];
const SYSTEM: [&str; 3] = ["/usr", "/lib", "/etc"];
const CODE: [&str; 13] = [
    "cjs", "class", "jar", "js", "lua", "mjs", "node", "php", "pl", "py", "rb", "so", "ts",
];

/// This build, other builds, and the files that outside commands name.
pub fn named(plan: &Plan) -> Programs {
    let named = plan.subjects().flat_map(|subject| {
        let words = subject
            .program()
            .into_iter()
            .flat_map(|it| &it.words)
            .map(PathBuf::from);
        words.chain(subject.binary())
    });
    let prepares = plan.contests.iter().filter_map(|it| it.workload.prepare());
    let named = named.chain(prepares.flat_map(|it| &it.words).map(PathBuf::from));
    let sent = (plan.contests.iter()).filter_map(|it| Some(it.workload.sent_file()?.to_owned()));
    let named = named
        .chain(sent)
        .filter_map(|path| std::path::absolute(path).ok());
    let own = path_of(OWN).and_then(|path| Some((OWN.to_owned(), stamp(&path)?)));
    named.filter_map(stamped).chain(own).collect()
}

/// Those, and all that the subjects load: it starts each once to see.
pub fn loaded(plan: &Plan, stage: &mut Processes) -> Programs {
    let mut programs = named(plan);
    let (mut uses, contest) = (Uses::new(), &plan.contests[0]);
    for subject in &contest.subjects {
        // A build of ringmark is one file, unless that is a wrapper.
        if let Err(error) = watch(stage, &contest.workload, subject, &mut uses)
            && subject.kind().is_outside()
        {
            let reason = error.to_string();
            let reason = reason.lines().next().unwrap_or_default();
            programs.insert(subject.to_string(), format!("{UNSEEN}: {reason}"));
            // One is enough to rule out resuming, and the next may take as long to fail.
            break;
        }
    }
    programs.extend(code_beside(&uses).filter_map(stamped));
    for (path, used) in uses {
        programs.extend(used.entry(&path).map(|entry| (name_of(&path), entry)));
    }
    programs
}

/// Why the files of a result that was last saved at this time are no longer as they were.
pub fn change(earlier: &Programs, saved: SystemTime) -> Option<String> {
    earlier.iter().find_map(|(name, entry)| {
        let path = path_of(name).unwrap_or_default();
        let same = match entry.as_str() {
            OUTPUT => true,
            STATE => changed_at(&path).is_some_and(|time| time <= saved),
            CACHE => changed_at(&path).is_none_or(|time| time <= saved),
            _ if entry.starts_with(UNSEEN) => return Some(unseen(name, entry)),
            _ => stamp(&path).as_ref() == Some(entry),
        };
        (!same).then(|| format!("{name} is not what it was"))
    })
}

/// Why the subjects now load more than they did, as with a new PATH or a new optional file.
pub fn addition(earlier: &Programs, now: &Programs) -> Option<String> {
    now.iter().find_map(|(name, entry)| match entry.as_str() {
        _ if entry.starts_with(UNSEEN) => Some(unseen(name, entry)),
        OUTPUT | CACHE => None,
        _ if earlier.contains_key(name) => None,
        _ => Some(format!("{name} was not there, or not used, before")),
    })
}

fn unseen(subject: &str, entry: &str) -> String {
    format!("`{subject}` may have changed, since {entry}")
}

type Uses = BTreeMap<PathBuf, Use>;

struct Use {
    /// When the program first named it.
    stamp: Option<String>,
    read: bool,
    written: bool,
}

impl Use {
    fn entry(self, path: &Path) -> Option<String> {
        let now = stamp(path)?;
        let changed = self.written || self.stamp.as_ref() != Some(&now);
        Some(match (changed, self.read) {
            (false, _) => now,
            (true, true) if self.stamp.is_some() => STATE.into(),
            (true, true) => CACHE.into(),
            (true, false) => OUTPUT.into(),
        })
    }
}

fn watch(
    stage: &mut Processes,
    workload: &Workload,
    subject: &Subject,
    uses: &mut Uses,
) -> Result<(), Error> {
    let shared = Arc::new(Mutex::new(std::mem::take(uses)));
    let tracers = Arc::clone(&shared);
    let outcome = stage.watch_files(workload, subject, move |path, access| {
        if NOT_STORAGE.iter().any(|root| path.starts_with(root)) && !path.starts_with("/dev/shm") {
            return;
        }
        let mut uses = tracers.lock().expect("taking does not panic");
        let used = uses.entry(path).or_insert_with_key(|path| Use {
            stamp: stamp(path),
            read: false,
            written: false,
        });
        used.read |= access == Access::Read;
        used.written |= access == Access::Write;
    });
    *uses = std::mem::take(&mut shared.lock().expect("noting does not panic"));
    outcome
}

/// What a program may import later than it was watched: the files of code in the folders that
/// its own code came from.
fn code_beside(uses: &Uses) -> impl Iterator<Item = PathBuf> + use<> {
    let is_code = |path: &PathBuf| {
        path.extension()
            .is_some_and(|it| CODE.iter().any(|code| it == *code))
    };
    let folders: BTreeSet<PathBuf> = (uses.iter())
        .filter(|(path, used)| used.stamp.is_some() && is_code(path))
        .filter(|(path, _)| !SYSTEM.iter().any(|root| path.starts_with(root)))
        .filter_map(|(path, _)| path.parent().map(Path::to_owned))
        .collect();
    let entries = folders
        .into_iter()
        .flat_map(|folder| folder.read_dir())
        .flatten()
        .flatten();
    entries.map(|entry| entry.path()).filter(is_code)
}

fn stamped(path: PathBuf) -> Option<(String, String)> {
    Some((name_of(&path), stamp(&path)?))
}

fn stamp(path: &Path) -> Option<String> {
    let file = path.metadata().ok().filter(|file| file.is_file())?;
    let changed = sys::folder::changed_at(&file)?
        .duration_since(SystemTime::UNIX_EPOCH)
        .ok()?;
    Some(format!(
        "{} bytes, changed {}",
        file.len(),
        changed.as_nanos()
    ))
}

fn changed_at(path: &Path) -> Option<SystemTime> {
    sys::folder::changed_at(&path.metadata().ok()?)
}

/// A path that is not UTF-8 is spelled in JSON, so that it can be found again.
fn name_of(path: &Path) -> String {
    let path: PathBuf = path.components().collect();
    match path.into_os_string().into_string() {
        Ok(name) => name,
        Err(raw) => serde_json::json!(raw).to_string(),
    }
}

fn path_of(name: &str) -> Option<PathBuf> {
    match name {
        OWN => std::env::current_exe().ok(),
        _ => Some(serde_json::from_str::<std::ffi::OsString>(name).map_or(name.into(), Into::into)),
    }
}
