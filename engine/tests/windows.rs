//! What only Windows can get wrong. The contract itself is checked by the conformance suite.
#![cfg(windows)]

mod common;

use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::net::{self, Shutdown};
use std::os::windows::fs::OpenOptionsExt;
use std::rc::Rc;
use std::time::Duration;

use common::on_every_queue;
use ringmark_engine::{ring::*, stream::*, *};

const PATIENCE: Duration = Duration::from_secs(20);

fn iocp() -> Scheduler {
    let ring = Ring::options().backend(BackendKind::Iocp).build().unwrap();
    let direct = Capabilities::DIRECT_DATA | Capabilities::FILES;
    Scheduler::builder(ring).enable(direct).build().unwrap()
}

/// Connects from another fiber, once this one is waiting in its accept.
fn connect_through(listener: &TcpListener) -> (TcpStream, TcpStream) {
    let address = listener.local_addr().unwrap();
    let near = spawn(move || TcpStream::connect(address).unwrap());
    let far = listener.accept().unwrap();
    (near.join().unwrap(), far)
}

fn pair() -> (TcpStream, TcpStream) {
    connect_through(&TcpListener::bind("127.0.0.1:0").unwrap())
}

fn say_hello(from: &Rc<TcpStream>, mut to: &TcpStream) {
    let from = Rc::clone(from);
    spawn(move || (&*from).write_all(b"hello").unwrap());
    let mut heard = [0; 5];
    to.set_read_timeout(Some(PATIENCE));
    to.read_exact(&mut heard).unwrap();
    assert_eq!(&heard, b"hello");
}

#[test]
fn the_ring_picks_iocp_and_offers_no_edges() {
    let ring = Ring::new().unwrap();
    assert_eq!(ring.backend(), BackendKind::Iocp);
    assert!(ring.fallback_reason().is_none());
    let lacking = Capabilities::EDGE_REGISTRATIONS | Capabilities::NOWAIT_READS;
    assert!(!ring.supported_capabilities().intersects(lacking));
    let refused = Ring::options().backend(BackendKind::IoUring).build();
    assert!(matches!(
        refused,
        Err(RingError::Refused(Refusal::OtherSystem(_)))
    ));
}

#[test]
fn both_ends_know_their_addresses_and_shut_down() {
    on_every_queue(|scheduler| {
        let test = || {
            let (near, far) = pair();
            assert_eq!(near.peer_addr().unwrap(), far.local_addr().unwrap());
            assert_eq!(far.peer_addr().unwrap(), near.local_addr().unwrap());
            for (from, mut to) in [(&near, &far), (&far, &near)] {
                from.shutdown(Shutdown::Write).unwrap();
                assert_eq!(to.read(&mut [0]).unwrap(), 0);
            }
        };
        scheduler.block_on(test).unwrap();
    });
}

#[test]
fn a_refusal_has_its_usual_kind() {
    on_every_queue(|scheduler| {
        let test = || {
            let closed = TcpListener::bind("127.0.0.1:0")
                .unwrap()
                .local_addr()
                .unwrap();
            let refusal = TcpStream::connect(closed).unwrap_err();
            assert_eq!(refusal.kind(), ErrorKind::ConnectionRefused);
        };
        scheduler.block_on(test).unwrap();
    });
}

#[test]
fn sockets_and_files_that_belong_to_one_port_work_on_another() {
    let folder = tempfile::tempdir().unwrap();
    let file = File::create(folder.path().join("data")).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (first, second) = (iocp(), iocp());
    let (near, far) = first.block_on(|| connect_through(&listener)).unwrap();
    let near = Rc::new(near);
    let use_all = |mark: u8| {
        say_hello(&near, &far);
        connect_through(&listener);
        file.write_at(&[mark], 3).unwrap();
        let mut contents = [9; 8];
        assert_eq!(file.read_at(&mut contents, 0).unwrap(), 4);
        assert_eq!(contents[..4], [0, 0, 0, mark]);
    };
    first.block_on(|| use_all(1)).unwrap();
    second.block_on(|| use_all(2)).unwrap();
    first.block_on(|| use_all(3)).unwrap();
    drop(first);
    second.block_on(|| use_all(4)).unwrap();
}

#[test]
fn calls_at_an_offset_leave_the_position_alone_however_the_file_is_shared() {
    on_every_queue(|scheduler| {
        for sharing in [0, 7] {
            let folder = tempfile::tempdir().unwrap();
            let mut options = std::fs::File::options();
            options
                .read(true)
                .write(true)
                .create(true)
                .share_mode(sharing);
            let mut file =
                File::from_std(options.open(folder.path().join("data")).unwrap()).unwrap();
            let test = || {
                file.write_all(b"hello ").unwrap();
                file.write_at(b"J", 0).unwrap();
                file.write_all(b"world").unwrap();
                file.seek(SeekFrom::Start(2)).unwrap();
                let mut contents = [0; 16];
                assert_eq!(file.read_at(&mut contents, 0).unwrap(), 11);
                assert_eq!(&contents[..11], b"Jello world");
                assert_eq!(file.read_at(&mut contents, 100).unwrap(), 0);
            };
            scheduler.block_on(test).unwrap();
            let mut file = std::fs::File::try_from(file.release().unwrap().handle).unwrap();
            assert_eq!(file.stream_position().unwrap(), 2);
        }
    });
}

#[test]
fn a_read_at_an_offset_needs_no_worker() {
    struct Stuck(std::sync::Mutex<std::sync::mpsc::Receiver<()>>);
    impl Resolver for Stuck {
        fn addresses(&self, _: &str) -> std::io::Result<Vec<net::IpAddr>> {
            let _ = self.0.lock().unwrap().recv();
            Ok(Vec::new())
        }
        fn name(&self, _: net::IpAddr) -> std::io::Result<String> {
            unreachable!()
        }
    }
    let (release, stuck) = std::sync::mpsc::channel();
    let scheduler = Scheduler::builder(Ring::options().workers(1).build().unwrap())
        .enable(Capabilities::FILES)
        .resolver(std::sync::Arc::new(Stuck(stuck.into())))
        .build()
        .unwrap();
    let mut source = tempfile::NamedTempFile::new().unwrap();
    source.write_all(b"hello").unwrap();
    let file = File::open(source.path()).unwrap();
    file.set_read_timeout(Some(PATIENCE));
    scheduler.spawn(|| lookup_host("localhost", None));
    let read = scheduler.block_on(|| {
        sleep(Duration::from_millis(1));
        file.read_at(&mut [0; 8], 1)
    });
    drop(release);
    assert_eq!(read.unwrap().unwrap(), 4);
}

#[test]
fn only_sockets_can_be_adopted_for_polling() {
    let (reader, _writer) = std::io::pipe().unwrap();
    let refusal = Source::adopt(std::os::windows::io::OwnedHandle::from(reader)).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Unsupported);
}

#[test]
fn a_datagram_that_does_not_fit_is_cut_without_an_error() {
    on_every_queue(|scheduler| {
        let test = || {
            let socket = Rc::new(UdpSocket::bind("127.0.0.1:0").unwrap());
            let (address, sender) = (socket.local_addr().unwrap(), Rc::clone(&socket));
            spawn(move || {
                [b"first", b"other"].map(|bytes| sender.send_to(bytes, address).unwrap())
            });
            let mut start = [0; 2];
            assert_eq!((socket.recv(&mut start).unwrap(), &start), (2, b"fi"));
            assert_eq!(
                (socket.recv_from(&mut start).unwrap(), &start),
                ((2, address), b"ot")
            );
        };
        scheduler.block_on(test).unwrap();
    });
}
