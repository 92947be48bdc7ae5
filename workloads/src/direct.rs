//! Direct I/O for the file workloads, and the checks that it is not buffered after all.

use std::fs::File;
use std::io::ErrorKind;

use ringmark_engine::direct::{self, Alignment};

use crate::buffer::Buffer;
use crate::error::{Doing, Result};
use crate::{Accepts, Error, Parameter, Setting, sys};

pub const DIRECT: Parameter = Parameter::new(
    "direct",
    Accepts::Switch,
    "Pass the page cache by, as a database does with O_DIRECT",
)
.implied("off")
.choices(&[("on", "direct I/O")]);

const REMEDY: &str = "point --dir at a disk with ext4 or XFS, or leave `direct` off";
/// Other programs may look at a page or two.
const MOST_RESIDENT: f64 = 0.01;

/// How a file's bytes travel.
#[derive(Clone, Copy)]
pub enum Route {
    PageCache,
    Direct(Alignment),
}

impl Route {
    /// Sets the file up for transfers of `size` bytes. Its clones take the same route.
    pub fn open(
        setting: &Setting,
        file: File,
        is_direct: bool,
        size: usize,
    ) -> Result<(File, Self)> {
        if !is_direct {
            return Ok((file, Self::PageCache));
        }
        let (file, alignment) = match direct::enable(file) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                return Err(refusal(setting, &error.to_string(), REMEDY));
            }
            outcome => outcome.doing("turning direct I/O on")?,
        };
        let block = alignment.block();
        if !size.is_multiple_of(block) {
            let cause = format!("its transfers are multiples of {block} bytes, and {size} is none");
            let remedy = format!("use size={}", size.next_multiple_of(block));
            return Err(refusal(setting, &cause, &remedy));
        }
        Ok((file, Self::Direct(alignment)))
    }

    pub fn buffer(self, capacity: usize) -> Buffer {
        match self {
            Self::PageCache => Buffer::new(capacity),
            Self::Direct(alignment) => Buffer::aligned(capacity, alignment.best_memory()),
        }
    }

    /// Direct transfers leave no page in the cache. The file must have had none before them.
    pub fn confirm(self, setting: &Setting, file: &File) -> Result<()> {
        if matches!(self, Self::PageCache) || file.metadata().is_ok_and(|about| about.len() == 0) {
            return Ok(());
        }
        if sys::resident_share(file).doing("looking at the page cache")? > MOST_RESIDENT {
            let cause = "the flag was accepted, but the data went through the page cache";
            return Err(refusal(setting, cause, REMEDY));
        }
        Ok(())
    }
}

/// Tries one transfer each way, so that a directory which will not do is refused before any round.
pub fn try_out(setting: &Setting, size: usize) -> Result<()> {
    const DOING: &str = "trying direct I/O";
    let file = sys::scratch_file(&setting.dir).doing(DOING)?;
    let (file, route) = Route::open(setting, file, true, size)?;
    let mut block = route.buffer(size);
    sys::write_all_at(&file, block.space(), 0).doing(DOING)?;
    sys::read_at(&file, block.space(), 0).doing(DOING)?;
    route.confirm(setting, &file)?;
    match route {
        Route::Direct(alignment) if alignment.is_reported() => Ok(()),
        _ => {
            let plain = sys::scratch_file(&setting.dir).doing(DOING)?;
            sys::write_all_at(&plain, &[1], 0).doing(DOING)?;
            rule_out_own_cache(setting, &plain)
        }
    }
}

/// ZFS has a cache of its own, which cannot be inspected, and ignored the flag before version 2.3.
/// Such a file system is believed only if it reports an alignment.
fn rule_out_own_cache(setting: &Setting, plain: &File) -> Result<()> {
    if fills_page_cache(plain)? {
        return Ok(());
    }
    let cause = "it has no page cache to check, and does not say that it has direct I/O";
    Err(refusal(setting, cause, REMEDY))
}

/// Whether a plain read leaves a page in the cache, or the system cannot tell.
pub fn fills_page_cache(file: &File) -> Result<bool> {
    sys::read_at(file, &mut [0], 0).doing("reading a file")?;
    Ok(!sys::resident_share(file).is_ok_and(|resident| resident == 0.0))
}

fn refusal(setting: &Setting, cause: &str, remedy: &str) -> Error {
    Error::MachineLimit(format!(
        "direct=on cannot be measured on {} in {}: {cause}; {remedy}",
        sys::file_system(&setting.dir)
            .as_deref()
            .unwrap_or("the file system"),
        setting.dir.display(),
    ))
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use super::*;
    use crate::Fixtures;

    fn setting(dir: &str) -> Setting {
        let idle = "socket".parse().unwrap();
        Fixtures::new(dir).prepare(&idle, 0).unwrap()
    }

    #[test]
    fn a_file_system_that_refuses_the_flag_is_named() {
        let file = File::open("/proc/version").unwrap();
        let error = Route::open(&setting("/proc"), file, true, 4096).err();
        let text = error.unwrap().to_string();
        assert!(text.contains("on proc in /proc: the file system refuses O_DIRECT; point --dir"));
    }

    /// A file in memory that is all a hole can be read without filling a page, as any file on ZFS can.
    #[test]
    fn a_cache_that_cannot_be_inspected_is_not_believed() {
        let flags = rustix::fs::MemfdFlags::CLOEXEC;
        let file = File::from(rustix::fs::memfd_create("hole", flags).unwrap());
        file.set_len(1 << 20).unwrap();
        assert!(rule_out_own_cache(&setting("."), &file).is_err());
        sys::write_all_at(&file, b"data", 0).unwrap();
        assert_eq!(rule_out_own_cache(&setting("."), &file), Ok(()));
    }
}
