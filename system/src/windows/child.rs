//! Child processes that end when we do, and not before.

use std::fs::File;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, ChildStdout, Command};
use std::sync::Once;
use std::time::Duration;
use std::{io, ptr};

use win32job::{ExtendedLimitInfo, Job, JobError};
use windows_sys::Win32::Foundation::{ERROR_IO_PENDING, ERROR_OPERATION_ABORTED, WAIT_OBJECT_0};
use windows_sys::Win32::Storage::FileSystem::ReadFile;
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CreateEventW, TerminateProcess, WaitForSingleObject,
};

use super::check;

/// Gives the child a process group of its own, so that Ctrl-C reaches the harness alone.
pub fn detach(command: &mut Command) -> &mut Command {
    static JOIN_JOB: Once = Once::new();
    // Without a job, a worker that is not hung or suspended still ends with its input.
    JOIN_JOB.call_once(|| drop(join_job_that_ends_with_us()));
    command.creation_flags(CREATE_NEW_PROCESS_GROUP)
}

/// Children are born into their parent's job. Its one handle is never closed, until this process ends.
fn join_job_that_ends_with_us() -> Result<isize, JobError> {
    let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
    job.assign_current_process().map(|()| job.into_handle())
}

/// Kills a worker, which starts no processes of its own.
pub fn kill_group(child: &Child) {
    // SAFETY: the handle is open. The call fails only when the child has ended already.
    unsafe { TerminateProcess(child.as_raw_handle(), 1) };
}

/// The parent has seen to it, in [`detach`].
pub fn die_with_parent() -> io::Result<()> {
    Ok(())
}

/// A file for what a child prints, so that it never blocks on a full pipe. It goes with its last handle.
pub fn log_file() -> io::Result<File> {
    tempfile::tempfile()
}

/// Waits until a read would not block. False after the timeout.
///
/// A pipe cannot be polled, but a read of no bytes waits for some to come, and takes none.
pub fn wait_readable(output: &ChildStdout, timeout: Duration) -> io::Result<bool> {
    let pipe = output.as_raw_handle();
    let failed_with = |result: io::Result<()>, code: u32| {
        result.is_err_and(|error| error.raw_os_error() == Some(code as i32))
    };
    // SAFETY: the event is ours alone. `overlapped` outlives the read, whose end is awaited also after a cancel.
    unsafe {
        let event = CreateEventW(ptr::null(), true.into(), false.into(), ptr::null());
        check((!event.is_null()).into())?;
        let _event = OwnedHandle::from_raw_handle(event);
        let mut overlapped = OVERLAPPED {
            hEvent: event,
            ..Default::default()
        };
        let overlapped = &raw mut overlapped;
        let mut nowhere = 0;
        let begun = check(ReadFile(pipe, &mut nowhere, 0, ptr::null_mut(), overlapped));
        // After any other failure, such as the child's end, a read does not block either.
        if !failed_with(begun, ERROR_IO_PENDING) {
            return Ok(true);
        }
        let millis = timeout.as_millis().min(i32::MAX as u128) as u32;
        if WaitForSingleObject(event, millis) != WAIT_OBJECT_0 {
            CancelIoEx(pipe, overlapped);
        }
        let ended = check(GetOverlappedResult(pipe, overlapped, &mut 0, true.into()));
        Ok(!failed_with(ended, ERROR_OPERATION_ABORTED))
    }
}
