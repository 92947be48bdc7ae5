//! The new contents of a file, under a passing name.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};
use tempfile::{Builder, TempPath};

use crate::file::named_draft;

/// They have no name until they are whole, so a killed run leaves no half-written file.
pub fn draft(dir: &Path, fill: &dyn Fn(&mut File) -> io::Result<()>) -> io::Result<TempPath> {
    let nameless = || {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let mut file = File::from(open(dir, flags, Mode::from_raw_mode(0o666))?);
        fill(&mut file)?;
        let link = format!("/proc/self/fd/{}", file.as_raw_fd());
        let name = |name: &Path| Ok(linkat(CWD, &link, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        io::Result::Ok(Builder::new().make_in(dir, name)?.into_temp_path())
    };
    // NFS and some FUSE file systems have no nameless files.
    nameless().or_else(|_| named_draft(dir, fill))
}
