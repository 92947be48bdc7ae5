//! The page cache, file system types and nameless files on Linux.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use procfs::process::MountInfos;
use rustix::fs::{Advice, fadvise};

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
    let about = format!("/proc/self/fdinfo/{}", dir.as_raw_fd());
    let id: i32 = super::facts::field(&about, "mnt_id")?.parse().ok()?;
    let mounts = super::parse::<MountInfos>("/proc/self/mountinfo")?;
    Some(mounts.into_iter().find(|it| it.mnt_id == id)?.fs_type)
}

/// The share of the file's pages that are in the page cache, from 0 to 1.
pub fn resident_share(file: &File) -> io::Result<f64> {
    let mapping = memmap2::MmapOptions::new().map_raw_read_only(file)?;
    let (start, length) = (mapping.as_mut_ptr().cast(), mapping.len());
    let mut pages = vec![0_u8; length.div_ceil(crate::page_size())];
    // SAFETY: the mapping is `length` long, and `pages` has a byte for each of its pages.
    if unsafe { libc::mincore(start, length, pages.as_mut_ptr()) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(pages.iter().filter(|page| *page & 1 == 1).count() as f64 / pages.len() as f64)
}

/// The file's pages that are dirty or being written back. It needs Linux 6.5.
pub fn unsynced_pages(file: &File) -> io::Result<u64> {
    // `libc` lacks `cachestat` on most targets. New calls have one order on all of them.
    const CACHESTAT: libc::c_long = libc::SYS_set_mempolicy_home_node + 1;
    let (whole_file, mut counts) = ([0_u64; 2], [0_u64; 5]);
    // SAFETY: the arrays have the layouts of `cachestat_range` and `cachestat`.
    if unsafe {
        libc::syscall(
            CACHESTAT,
            file.as_raw_fd(),
            &raw const whole_file,
            &raw mut counts,
            0,
        )
    } != 0
    {
        return Err(io::Error::last_os_error());
    }
    let [_cached, dirty, being_written, ..] = counts;
    Ok(dirty + being_written)
}

/// Asks the kernel to drop the file's clean pages.
pub fn evict(file: &File) -> io::Result<()> {
    Ok(fadvise(file, 0, None, Advice::DontNeed)?)
}

/// Makes a read through this handle, or a clone of it, fetch only the pages that it names.
pub fn no_readahead(file: &File) -> io::Result<()> {
    Ok(fadvise(file, 0, None, Advice::Random)?)
}
