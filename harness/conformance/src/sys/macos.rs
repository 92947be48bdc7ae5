//! macOS.

pub fn open_descriptors() -> Option<usize> {
    Some(std::fs::read_dir("/dev/fd").ok()?.count())
}

pub fn own_threads() -> Option<usize> {
    None
}
