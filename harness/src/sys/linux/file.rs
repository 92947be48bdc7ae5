//! Replacing a file in one step.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

/// The new contents have no name until they are whole, so a killed run leaves no half-written
/// file. They are also on storage by then, so that writing them back disturbs no later round.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let dir = path
        .parent()
        .filter(|dir| !dir.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let draft = path.with_extension("part");
    let fill = |file: &mut File| file.write_all(contents).and_then(|()| file.sync_data());
    let nameless = || {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let mut file = File::from(open(dir, flags, Mode::from_raw_mode(0o666))?);
        fill(&mut file)?;
        let link = format!("/proc/self/fd/{}", file.as_raw_fd());
        io::Result::Ok(linkat(CWD, link, CWD, &draft, AtFlags::SYMLINK_FOLLOW)?)
    };
    nameless()
        // NFS and some FUSE file systems have no nameless files.
        .or_else(|_| fill(&mut File::create(&draft)?))
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}
