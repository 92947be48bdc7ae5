//! Sees which files a program uses, in any language, by the system calls that name them.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use procfs::process::{MMapPath, MemoryMaps};
use syscalls::Sysno;

use super::parse;
use super::raw::{self, SystemCall, Trace};
use super::trace::{Stop, attach};
use crate::Access;

/// Tells `seen` of each file that the descendants of a childless `keeper` will name, before the
/// call takes effect. The file may not exist.
pub fn watch_files(
    keeper: u32,
    mut seen: impl FnMut(PathBuf, Access) + Send + 'static,
) -> io::Result<()> {
    let seize = |keeper: u32| raw::trace(keeper.cast_signed(), Trace::SeizeTree);
    attach(keeper, seize, move |thread, stop| match stop {
        Stop::Entering(call) => {
            if let Some((path, access)) = named_file(thread, &call) {
                seen(path, access);
            }
        }
        // No call names a script's interpreter, or the dynamic linker.
        Stop::NewProgram => {
            let maps = parse::<MemoryMaps>(format!("/proc/{thread}/maps"));
            for map in maps.into_iter().flatten() {
                if let MMapPath::Path(path) = map.pathname {
                    seen(path, Access::Read);
                }
            }
        }
    })
}

fn named_file(thread: i32, call: &SystemCall) -> Option<(PathBuf, Access)> {
    let [first, second, third, ..] = call.arguments;
    let here = libc::AT_FDCWD;
    // By name, since the older calls do not exist on every architecture.
    let (dir, name, access) = match Sysno::new(call.number as usize)?.name() {
        "open" => (here, first, opened(second)),
        "openat" => (first as i32, second, opened(third)),
        "openat2" => {
            let flags = *peek(thread, third)?.first_chunk()?;
            (first as i32, second, opened(u64::from_ne_bytes(flags)))
        }
        "execve" => (here, first, Access::Read),
        "execveat" => (first as i32, second, Access::Read),
        "stat" | "lstat" | "stat64" | "lstat64" | "access" | "readlink" => {
            (here, first, Access::Look)
        }
        "newfstatat" | "fstatat" | "fstatat64" | "statx" | "faccessat" | "faccessat2"
        | "readlinkat" => (first as i32, second, Access::Look),
        _ => return None,
    };
    let bytes = peek(thread, name)?;
    let name = CStr::from_bytes_until_nul(&bytes).ok()?.to_bytes();
    let dir = match dir {
        _ if name.is_empty() => return None,
        _ if name.starts_with(b"/") => PathBuf::new(),
        libc::AT_FDCWD => fs::read_link(format!("/proc/{thread}/cwd")).ok()?,
        dir => fs::read_link(format!("/proc/{thread}/fd/{dir}")).ok()?,
    };
    Some((dir.join(OsStr::from_bytes(name)), access))
}

fn opened(flags: u64) -> Access {
    let flags = flags as i32;
    match flags & (libc::O_WRONLY | libc::O_APPEND | libc::O_TRUNC) {
        0 => Access::Read,
        _ => Access::Write,
    }
}

/// As much of a thread's memory as a path may take, or less where the mapping ends.
fn peek(thread: i32, address: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; libc::PATH_MAX as usize];
    let memory = File::open(format!("/proc/{thread}/mem")).ok()?;
    let count = memory.read_at(&mut bytes, address).ok()?;
    bytes.truncate(count);
    Some(bytes)
}
