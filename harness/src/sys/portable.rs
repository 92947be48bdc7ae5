//! What macOS and Windows share, where Linux has something better.

pub const NO_OUTSIDE_PROGRAMS: &str =
    "exec: subjects need Linux: elsewhere we cannot count the CPU of all of a program's processes";

pub mod file {
    use std::fs::{self, File};
    use std::io::{self, Write};
    use std::path::Path;

    /// The new contents are whole, and on storage, before they take the name.
    pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
        let draft = path.with_extension("part");
        File::create(&draft)
            .and_then(|mut file| file.write_all(contents).and_then(|()| file.sync_data()))
            .and_then(|()| fs::rename(&draft, path))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
    }
}

/// It starts nothing, so there is nothing to collect or to kill.
pub mod keeper {
    use std::io;
    use std::process::{Command, ExitStatus};

    pub fn start(_command: Command) -> io::Result<u32> {
        Err(io::Error::other(super::NO_OUTSIDE_PROGRAMS))
    }

    pub fn on_termination(_then: impl FnOnce() + Send + 'static) -> io::Result<()> {
        Ok(())
    }

    pub fn collect() -> Option<(u32, ExitStatus)> {
        None
    }

    pub fn kill_descendants() {}
}

pub mod trace {
    use std::collections::BTreeMap;
    use std::io;

    pub enum Tracer {}

    impl Tracer {
        pub fn attach(_process: u32) -> io::Result<Self> {
            Err(io::Error::other("only Linux can count calls with it"))
        }

        pub fn take(&self) -> BTreeMap<String, u64> {
            match *self {}
        }
    }
}
