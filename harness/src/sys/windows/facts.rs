//! What a reader needs to know about the machine before trusting a figure elsewhere.

use std::ffi::{CStr, c_char};
use std::os::windows::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

use ringmark_reports::Fact;
use windows_sys::Wdk::System::SystemServices::RtlGetVersion;
use windows_sys::Win32::Storage::FileSystem::{GetVolumeInformationW, GetVolumePathNameW};
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::Win32::System::Registry::{HKEY_LOCAL_MACHINE, RRF_RT_REG_SZ, RegGetValueW};
use windows_sys::Win32::System::SystemInformation::{
    GlobalMemoryStatusEx, MEMORYSTATUSEX, OSVERSIONINFOW,
};
use windows_sys::{s, w};

use super::check;

const TEXT_ROOM: usize = 512;

pub fn kernel() -> String {
    let mut version = OSVERSIONINFOW {
        dwOSVersionInfoSize: size_of::<OSVERSIONINFOW>() as u32,
        ..Default::default()
    };
    // SAFETY: the structure holds its own size.
    unsafe { RtlGetVersion(&mut version) };
    let wine = wine()
        .map(|wine| format!(" (Wine {wine})"))
        .unwrap_or_default();
    format!(
        "{}.{}.{}{wine}",
        version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber
    )
}

/// Wine's version, if this is Wine.
pub(super) fn wine() -> Option<String> {
    // SAFETY: every process has ntdll. Where it has this function, that returns a static C string.
    unsafe {
        let function = GetProcAddress(GetModuleHandleW(w!("ntdll.dll")), s!("wine_get_version"))?;
        let version = std::ptr::with_exposed_provenance::<c_char>(function() as usize);
        Some(CStr::from_ptr(version).to_string_lossy().into_owned())
    }
}

pub fn cpu_model() -> Option<String> {
    let key = w!(r"HARDWARE\DESCRIPTION\System\CentralProcessor\0");
    let mut name = [0; TEXT_ROOM];
    let mut room = size_of_val(&name) as u32;
    // SAFETY: the call writes at most `room` bytes.
    let error = unsafe {
        RegGetValueW(
            HKEY_LOCAL_MACHINE,
            key,
            w!("ProcessorNameString"),
            RRF_RT_REG_SZ,
            null_mut(),
            name.as_mut_ptr().cast(),
            &mut room,
        )
    };
    (error == 0).then(|| text(&name))
}

fn memory() -> Option<MEMORYSTATUSEX> {
    let mut memory = MEMORYSTATUSEX {
        dwLength: size_of::<MEMORYSTATUSEX>() as u32,
        ..Default::default()
    };
    // SAFETY: the structure holds its own size.
    let known = check(unsafe { GlobalMemoryStatusEx(&mut memory) });
    known.ok().map(|()| memory)
}

/// In bytes.
pub fn usable_memory() -> Option<u64> {
    memory().map(|memory| memory.ullAvailPhys)
}

/// Windows has no setting for it.
pub fn backlog_limit() -> Option<u64> {
    None
}

pub fn details(_cpu: usize) -> Vec<Fact> {
    let fact =
        memory().map(|memory| Fact::new("memory", format!("{} MiB", memory.ullTotalPhys >> 20)));
    fact.into_iter().collect()
}

/// The type of the file system that holds `dir`, such as `NTFS`.
pub fn file_system(dir: &Path) -> Option<String> {
    // Wine answers NTFS, whatever it is.
    if wine().is_some() {
        return None;
    }
    let path: Vec<u16> = dir.as_os_str().encode_wide().chain([0]).collect();
    let ([mut volume, mut name], room) = ([[0; TEXT_ROOM]; 2], TEXT_ROOM as u32);
    // SAFETY: both paths end in a zero, and each call writes at most `room` letters.
    unsafe {
        check(GetVolumePathNameW(path.as_ptr(), volume.as_mut_ptr(), room)).ok()?;
        check(GetVolumeInformationW(
            volume.as_ptr(),
            null_mut(),
            0,
            null_mut(),
            null_mut(),
            null_mut(),
            name.as_mut_ptr(),
            room,
        ))
        .ok()?;
    }
    Some(text(&name))
}

fn text(letters: &[u16]) -> String {
    String::from_utf16_lossy(letters)
        .trim_end_matches('\0')
        .trim()
        .to_owned()
}

/// Threads count against none here, and a worker starts no processes.
pub fn process_limit() -> Option<crate::sys::ProcessLimit> {
    None
}
