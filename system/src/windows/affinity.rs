//! Pinning, of whole processes: new threads and children take their process's CPUs, not their maker's.
//!
//! CPUs are numbered within the process's group of at most 64.

use std::io;

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::SystemInformation::{
    GetLogicalProcessorInformation, RelationProcessorCore, SYSTEM_LOGICAL_PROCESSOR_INFORMATION,
};
use windows_sys::Win32::System::Threading::SetProcessAffinityMask;

use super::check;

pub const PINS: bool = true;

/// Room for the cores, caches, packages and nodes of one group.
const MOST_RELATIONS: usize = 512;

pub fn allowed() -> io::Result<Vec<usize>> {
    mask(own_process()).map(|mask| cpus_in(mask).collect())
}

/// Confines this process to these CPUs.
pub fn pin(cpus: &[usize]) -> io::Result<()> {
    set_mask(own_process(), cpus)
}

/// The hardware threads of the core that holds `cpu`, as a CPU list.
pub fn siblings(cpu: usize) -> Option<String> {
    let mut relations = vec![SYSTEM_LOGICAL_PROCESSOR_INFORMATION::default(); MOST_RELATIONS];
    let mut room = size_of_val(&relations[..]) as u32;
    // SAFETY: the call writes at most `room` bytes.
    check(unsafe { GetLogicalProcessorInformation(relations.as_mut_ptr(), &mut room) }).ok()?;
    let core = relations.iter().find(|relation| {
        relation.Relationship == RelationProcessorCore
            && cpus_in(relation.ProcessorMask).any(|own| own == cpu)
    })?;
    let cpus: Vec<_> = cpus_in(core.ProcessorMask)
        .map(|cpu| cpu.to_string())
        .collect();
    Some(cpus.join(","))
}

/// Pins another process, and tells whether its mask then reads back as asked.
pub(super) fn confine(process: HANDLE, cpus: &[usize]) -> bool {
    let confined = || mask(process).is_ok_and(|mask| cpus_in(mask).all(|cpu| cpus.contains(&cpu)));
    confined() || (set_mask(process, cpus).is_ok() && confined())
}

fn own_process() -> HANDLE {
    win32job::utils::get_current_process() as HANDLE
}

fn mask(process: HANDLE) -> io::Result<usize> {
    let (own, _) = win32job::utils::get_process_affinity_mask(process as isize)?;
    // A process with threads in several groups has no one mask.
    (own != 0).then_some(own).ok_or_else(|| {
        io::Error::other("it spans several processor groups; start it with `start /affinity`")
    })
}

fn set_mask(process: HANDLE, cpus: &[usize]) -> io::Result<()> {
    let bits = cpus
        .iter()
        .filter_map(|&cpu| 1usize.checked_shl(cpu as u32));
    // SAFETY: the system checks the handle and the mask, and no memory is named.
    check(unsafe { SetProcessAffinityMask(process, bits.fold(0, |mask, bit| mask | bit)) })
}

fn cpus_in(mask: usize) -> impl Iterator<Item = usize> {
    (0..usize::BITS as usize).filter(move |cpu| mask >> cpu & 1 == 1)
}
