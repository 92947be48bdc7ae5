//! The page cache, file system types and nameless files on Linux.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::ptr;

use rustix::fs::{Advice, fadvise};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

/// It has no name, so not even SIGKILL leaves it behind. Others open it through `/proc`.
pub struct SharedFile(File);

impl SharedFile {
    pub fn create_in(dir: &Path) -> io::Result<Self> {
        tempfile::tempfile_in(dir).map(Self)
    }

    pub fn file(&self) -> &File {
        &self.0
    }

    pub fn path(&self) -> PathBuf {
        // The mounted /proc may number this process differently from getpid.
        let process = fs::canonicalize("/proc/self").unwrap_or_else(|_| "/proc/self".into());
        process.join(format!("fd/{}", self.0.as_raw_fd()))
    }
}

/// The type of the file system that holds `dir`, as `mount` names it.
pub fn file_system(dir: &Path) -> Option<String> {
    let dir = File::open(dir).ok()?;
    let about = fs::read_to_string(format!("/proc/self/fdinfo/{}", dir.as_raw_fd())).ok()?;
    let mount = about
        .lines()
        .find_map(|line| line.strip_prefix("mnt_id:"))?
        .trim();
    let mounts = fs::read_to_string("/proc/self/mountinfo").ok()?;
    let line = mounts
        .lines()
        .find(|line| line.split(' ').next() == Some(mount))?;
    line.split_once(" - ")?
        .1
        .split(' ')
        .next()
        .map(str::to_owned)
}

/// The share of the file's pages that are in the page cache, from 0 to 1.
pub fn resident_share(file: &File) -> io::Result<f64> {
    let length = usize::try_from(file.metadata()?.len()).map_err(io::Error::other)?;
    let mut pages = vec![0_u8; length.div_ceil(super::page_size())];
    // SAFETY: a new mapping at an address of the kernel's choice aliases nothing, and it is never read.
    let mapping = unsafe {
        mmap(
            ptr::null_mut(),
            length,
            ProtFlags::READ,
            MapFlags::SHARED,
            file,
            0,
        )
    }?;
    // SAFETY: the mapping is `length` long, and `pages` has a byte for each of its pages.
    let outcome = match unsafe { libc::mincore(mapping, length, pages.as_mut_ptr()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    };
    // SAFETY: nothing else refers to the mapping.
    unsafe { munmap(mapping, length) }?;
    outcome?;
    Ok(pages.iter().filter(|page| *page & 1 == 1).count() as f64 / pages.len() as f64)
}

/// Asks the kernel to drop the file's clean pages.
pub fn evict(file: &File) -> io::Result<()> {
    Ok(fadvise(file, 0, None, Advice::DontNeed)?)
}

/// Makes a read through this handle, or a clone of it, fetch only the pages that it names.
pub fn no_readahead(file: &File) -> io::Result<()> {
    Ok(fadvise(file, 0, None, Advice::Random)?)
}
