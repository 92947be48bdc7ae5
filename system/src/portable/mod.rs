//! What macOS and Windows share, where Linux has something better.

pub mod facts;
mod storage;

pub use storage::*;

pub(crate) use crate::file::named_draft as draft;

const NO_OUTSIDE_PROGRAMS: &str = "exec: and cmd: subjects need Linux: elsewhere we cannot count the CPU of all of a program's processes";

impl crate::tree::Tree {
    pub fn below(_root: u32) -> Self {
        unreachable!("no outside program starts here")
    }

    /// It is asked only of an outside program.
    pub fn was_suspended(&self) -> bool {
        false
    }

    pub fn obstacle() -> Option<&'static str> {
        Some(NO_OUTSIDE_PROGRAMS)
    }
}

pub fn listener_on(_port: u16) -> Option<std::net::SocketAddr> {
    None
}

/// It starts nothing, so there is nothing to collect or to kill.
pub mod keeper {
    use std::io;
    use std::process::Command;
    use std::time::Duration;

    use crate::Collected;

    pub const ENDINGS: &[i32] = &[];

    pub fn start(_command: Command) -> io::Result<u32> {
        Err(io::Error::other(super::NO_OUTSIDE_PROGRAMS))
    }

    pub fn collect() -> Collected {
        Collected::NoneLeft
    }

    pub fn end_descendants() {}

    pub struct Bell(());

    impl Bell {
        pub fn new() -> io::Result<Self> {
            Ok(Self(()))
        }
    }

    pub fn input_closes(_within: Duration, _bell: Option<&Bell>) -> bool {
        true
    }

    pub fn trim_log<Log>(_log: Log) {}
}

pub mod trace {
    use std::collections::BTreeMap;
    use std::io;
    use std::path::PathBuf;

    use crate::Access;

    pub fn watch_files(_keeper: u32, _seen: impl FnMut(PathBuf, Access)) -> io::Result<()> {
        Err(io::Error::other("only Linux has it"))
    }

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
