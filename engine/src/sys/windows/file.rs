//! Regular files: a synchronous handle that has the position, and on demand an overlapped twin.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::mem::MaybeUninit;
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, OwnedHandle};
use std::sync::{OnceLock, PoisonError, RwLock};

use windows_sys::Wdk::Storage::FileSystem::{
    FILE_INFORMATION_CLASS, FILE_NO_INTERMEDIATE_BUFFERING, FILE_WRITE_THROUGH,
    FileAccessInformation, FileModeInformation, NtQueryInformationFile,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_NO_BUFFERING, FILE_FLAG_OVERLAPPED, FILE_FLAG_WRITE_THROUGH, FILE_SHARE_DELETE,
    FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_STORAGE_INFO, FileStorageInfo,
    GetFileInformationByHandleEx, ReOpenFile,
};

use crate::direct::Alignment;
use crate::sys::{RawHandle, counted};

/// A file's modes, and the flags that open it that way again.
const MODES: [(u32, u32); 2] = [
    (FILE_WRITE_THROUGH, FILE_FLAG_WRITE_THROUGH),
    (FILE_NO_INTERMEDIATE_BUFFERING, FILE_FLAG_NO_BUFFERING),
];

pub(crate) struct OpenFile {
    /// `None` only while it is being given back.
    file: Option<File>,
    /// A call at an offset moves the system's position. The true one waits here until it is needed.
    true_position: RwLock<Option<u64>>,
    overlapped: OnceLock<Option<OwnedHandle>>,
}

impl OpenFile {
    pub(super) fn new(file: File) -> Self {
        Self {
            file: Some(file),
            true_position: RwLock::new(None),
            overlapped: OnceLock::new(),
        }
    }

    #[inline]
    pub(super) fn get(&self) -> &File {
        self.file.as_ref().expect("a shared file is open")
    }

    pub(super) fn into_std(mut self) -> File {
        self.restore_position();
        self.file.take().expect("a file is given back once")
    }

    /// Makes a call that uses the position.
    pub(super) fn at_position<T>(
        &self,
        call: impl FnOnce(&File) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut position = self
            .true_position
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(offset) = *position {
            counted(self.get().seek(SeekFrom::Start(offset)))?;
            *position = None;
        }
        counted(call(self.get()))
    }

    /// Makes a call that names its offset. A run of them costs one system call each.
    #[inline]
    pub(super) fn at_offset<T>(&self, call: impl FnOnce(&File) -> io::Result<T>) -> io::Result<T> {
        let position = self
            .true_position
            .read()
            .unwrap_or_else(PoisonError::into_inner);
        if position.is_some() {
            return counted(call(self.get()));
        }
        drop(position);
        let mut position = self
            .true_position
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        if position.is_none() {
            *position = Some(counted(self.get().stream_position())?);
        }
        counted(call(self.get()))
    }

    /// For the handle's next owner, and for its clones, which share the position.
    fn restore_position(&mut self) {
        let position = self
            .true_position
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(offset) = position.take() {
            // It cannot fail: the position has been there before.
            let _ = counted(self.get().seek(SeekFrom::Start(offset)));
        }
    }

    /// The file, opened again for overlapped calls. `None` if it is not shared, or has been deleted.
    pub fn overlapped(&self) -> Option<&OwnedHandle> {
        self.overlapped
            .get_or_init(|| self.reopen(FILE_FLAG_OVERLAPPED))
            .as_ref()
    }

    pub(super) fn is_direct(&self) -> bool {
        self.query(FileModeInformation)
            .is_some_and(|mode| mode & FILE_NO_INTERMEDIATE_BUFFERING != 0)
    }

    /// Windows asks for whole sectors, in memory too.
    fn alignment(&self) -> Alignment {
        let mut storage = FILE_STORAGE_INFO::default();
        // SAFETY: the file is open, and the class answers with that structure, whose size is given.
        let succeeded = counted(unsafe {
            GetFileInformationByHandleEx(
                self.get().as_raw_handle(),
                FileStorageInfo,
                (&raw mut storage).cast(),
                size_of_val(&storage) as u32,
            )
        });
        let sector = storage.LogicalBytesPerSector;
        let reported = Alignment::reported(sector, sector).filter(|_| succeeded != 0);
        reported.unwrap_or(Alignment::ASSUMED)
    }

    fn reopen(&self, added_flags: u32) -> Option<OwnedHandle> {
        let access = self.query(FileAccessInformation)?;
        let mode = self.query(FileModeInformation)?;
        let kept = MODES.iter().filter(|(bit, _)| mode & bit != 0);
        let flags = kept.fold(added_flags, |all, (_, flag)| all | flag);
        let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
        // SAFETY: the file is open, and the result is the invalid value or a handle that is ours alone.
        let twin = unsafe {
            HandleOrInvalid::from_raw_handle(ReOpenFile(
                self.get().as_raw_handle(),
                access,
                sharing,
                flags,
            ))
        };
        counted(twin).try_into().ok()
    }

    fn query(&self, class: FILE_INFORMATION_CLASS) -> Option<u32> {
        let (mut status_block, mut answer) = (MaybeUninit::uninit(), 0u32);
        // SAFETY: both classes answer with 32 bits, and at once.
        let status = counted(unsafe {
            NtQueryInformationFile(
                self.get().as_raw_handle(),
                status_block.as_mut_ptr(),
                (&raw mut answer).cast(),
                size_of::<u32>() as u32,
                class,
            )
        });
        (status >= 0).then_some(answer)
    }
}

pub(crate) fn make_direct(mut file: File) -> io::Result<(File, Alignment)> {
    let position = counted(file.stream_position())?;
    let buffered = OpenFile::new(file);
    let mut direct = File::from(buffered.reopen(FILE_FLAG_NO_BUFFERING).ok_or_else(|| {
        let message = "the file cannot be opened again without buffering; it must be shared";
        io::Error::new(io::ErrorKind::Unsupported, message)
    })?);
    // Only a whole number of sectors can be a position without buffering.
    let alignment = buffered.alignment();
    counted(direct.seek(SeekFrom::Start(
        position - position % alignment.block() as u64,
    )))?;
    Ok((direct, alignment))
}

pub(crate) fn direct_alignment(file: RawHandle) -> io::Result<Alignment> {
    Ok(file.file()?.alignment())
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        self.restore_position();
    }
}
