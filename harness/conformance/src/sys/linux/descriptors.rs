//! Descriptors of the kinds that only Linux has.

use std::io::IoSlice;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use ringmark_engine::socket2::{Domain, Socket, Type};
use ringmark_engine::{Descriptor, DescriptorKind, File};
use rustix::event::EventfdFlags;
use rustix::fs::{CWD, MemfdFlags, Mode, OFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios;

use crate::support::{check, skip};

/// The program's end of a pseudo-terminal, and the user's.
pub fn terminal() -> (OwnedFd, OwnedFd) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
    let keyboard = pty::openpt(flags)
        .unwrap_or_else(|error| skip(format_args!("cannot open a terminal: {error}")));
    pty::unlockpt(&keyboard).unwrap();
    let name = pty::ptsname(&keyboard, Vec::new()).unwrap();
    let terminal = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY, Mode::empty()).unwrap();
    (terminal, keyboard)
}

/// Like [`readable_things`], for those that pass any bytes unchanged. The terminals come last.
pub fn byte_channels() -> [(&'static str, OwnedFd, OwnedFd); 5] {
    let [socket, pipe, fifo, ..] = readable_things();
    let [input, output] = [(); 2].map(|()| {
        let (terminal, keyboard) = terminal();
        let mut settings = termios::tcgetattr(&terminal).unwrap();
        settings.make_raw();
        termios::tcsetattr(&terminal, termios::OptionalActions::Now, &settings).unwrap();
        (terminal, keyboard)
    });
    let input = ("a terminal's input", input.0, input.1);
    [
        socket,
        pipe,
        fifo,
        input,
        ("a terminal's output", output.1, output.0),
    ]
}

/// What other code holds of a descriptor that the engine is given.
pub struct BlockingCopy(&'static str, OwnedFd);

impl BlockingCopy {
    pub fn of(what: &'static str, original: impl AsFd) -> Self {
        Self(what, original.as_fd().try_clone_to_owned().unwrap())
    }

    #[track_caller]
    pub fn still_blocks(&self) {
        let flags = rustix::fs::fcntl_getfl(&self.1).unwrap();
        check(
            !flags.contains(OFlags::NONBLOCK),
            "a copy that blocks",
            (self.0, flags),
        );
    }
}

/// An empty file with `O_DIRECT`.
pub fn direct_file() -> File {
    let file = crate::sys::nameless_file();
    if let Err(error) = rustix::fs::fcntl_setfl(&file, OFlags::DIRECT) {
        skip(format_args!(
            "the temporary folder has no direct I/O ({error}); set TMPDIR"
        ));
    }
    File::from_std(file).unwrap()
}

/// One of each, blocking: its name, the end to read and the end to write.
pub fn readable_things() -> [(&'static str, OwnedFd, OwnedFd); 5] {
    let socket = UnixStream::pair().unwrap();
    let pipe = rustix::pipe::pipe().unwrap();

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fifo");
    rustix::fs::mkfifoat(CWD, &path, Mode::RWXU).unwrap();
    let open = |flags| rustix::fs::open(&path, flags, Mode::empty()).unwrap();
    let fifo = (
        open(OFlags::RDONLY | OFlags::NONBLOCK),
        open(OFlags::WRONLY),
    );

    let event = rustix::event::eventfd(0, EventfdFlags::empty()).unwrap();

    let (terminal, keyboard) = terminal();
    rustix::io::ioctl_fionbio(&fifo.0, false).unwrap();
    [
        ("a socket", socket.0.into(), socket.1.into()),
        ("a pipe", pipe.0, pipe.1),
        ("a FIFO", fifo.0, fifo.1),
        ("an eventfd", event.try_clone().unwrap(), event),
        ("a terminal", terminal, keyboard),
    ]
}

pub fn send_with_descriptor(socket: &UnixStream, bytes: &[u8]) {
    let passed = std::fs::File::open("/dev/null").unwrap();
    let passed = [passed.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&passed));
    rustix::net::sendmsg(
        socket,
        &[IoSlice::new(bytes)],
        &mut control,
        SendFlags::empty(),
    )
    .unwrap();
}

pub fn unconnected_socket() -> Socket {
    Socket::new(Domain::IPV4, Type::STREAM, None).unwrap()
}

/// A file whose syncs do not wait for storage.
pub fn memory_file() -> Descriptor {
    let file = rustix::fs::memfd_create("ringmark", MemfdFlags::CLOEXEC).unwrap();
    Descriptor::adopt(file, DescriptorKind::File).unwrap()
}
