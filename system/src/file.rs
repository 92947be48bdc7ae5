//! Writing a user's file, so that a failure leaves the old one as it was.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

/// Names of files that are open already, whatever they lead to.
const STREAMS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];

/// The new contents are whole before they take the name. They are also on storage by then, so
/// that writing them back disturbs no later round. Links and permissions stay as they are.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let Some(target) = replaceable(path)? else {
        return File::options().append(true).open(path)?.write_all(contents);
    };
    let fill = |file: &mut File| {
        if let Ok(old) = fs::metadata(&target) {
            // Some file systems have no permissions to set.
            let _ = file.set_permissions(old.permissions());
        }
        file.write_all(contents).and_then(|()| file.sync_data())
    };
    Ok(super::draft(folder_of(&target), &fill)?.persist(&target)?)
}

/// Fails now if `replace` is sure to fail later.
pub fn check(path: &Path) -> io::Result<()> {
    match replaceable(path)? {
        Some(target) => tempfile::tempfile_in(folder_of(&target)).map(drop),
        None => Ok(()),
    }
}

/// The file at the end of any links. `None` for a pipe or a device, which has no contents to keep.
fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    if STREAMS.iter().any(|stream| path.starts_with(stream)) {
        return Ok(None);
    }
    match fs::metadata(path) {
        Ok(found) if !found.is_file() && !found.is_dir() => return Ok(None),
        // A rename would pass over a file's protection.
        Ok(_) => drop(File::options().write(true).open(path)?),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error),
    }
    match fs::read_link(path) {
        Ok(next) => replaceable(&folder_of(path).join(next)),
        Err(_) => Ok(Some(path.into())),
    }
}

fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|dir| !dir.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// Writes a file that has its name from the start.
pub(crate) fn named_draft(
    dir: &Path,
    fill: &dyn Fn(&mut File) -> io::Result<()>,
) -> io::Result<TempPath> {
    let mut draft = Builder::new().make_in(dir, |name| File::create_new(name))?;
    fill(draft.as_file_mut())?;
    Ok(draft.into_temp_path())
}
