//! The load client, against the built-in echo servers and against servers that misbehave.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use ringmark_workloads::{
    Client, Driver, Error, Fixtures, LogFile, Placement, Ready, Server, Setting, Slice, Subject,
    Summary, Turn, Warning, Workload,
};

use crate::steady::assert_steady;
use crate::support::{SHORT, subjects, workload};

const FREEZE: Duration = Duration::from_millis(200);

/// Notes what it is told. A server on a thread cannot really be paused.
#[derive(Default)]
pub struct Log(Vec<&'static str>, Option<LogFile>);

impl Log {
    pub fn keeping(file: Option<LogFile>) -> Self {
        Self(Vec::new(), file)
    }
}

impl Server for Log {
    fn log(&self) -> Option<LogFile> {
        self.1.clone()
    }

    fn pause(&mut self) -> io::Result<()> {
        self.0.push("pause");
        Ok(())
    }

    fn resume(&mut self) -> io::Result<()> {
        self.0.push("resume");
        Ok(())
    }

    fn slice_begins(&mut self) {
        self.0.push("begin");
    }

    fn slice_ends(&mut self) {
        self.0.push("end");
    }
}

/// Passes a built-in server's port on.
struct Listening(mpsc::Sender<Option<u16>>);

impl Driver for Listening {
    fn ready(&mut self, ready: Ready) {
        self.0.send(ready.port).unwrap();
    }

    fn next_turn(&mut self) -> Option<Turn> {
        unreachable!("the client takes the turns")
    }

    fn slice_begins(&mut self) {}

    fn slice_ends(&mut self, _: Slice) {}
}

/// One worker of a built-in server, on a thread that is never ended. Gives its port.
pub fn start_server(subject: &Subject, workload: &Workload, setting: &Setting) -> u16 {
    let (sender, listening) = mpsc::channel();
    let (subject, workload, setting) = (subject.clone(), workload.clone(), setting.clone());
    thread::spawn(move || {
        ringmark_workloads::serve(&subject, &workload, &setting, &mut Listening(sender))
    });
    listening.recv().unwrap().unwrap()
}

pub fn at(port: u16) -> std::net::SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

/// On io_uring, where that works.
pub fn placement() -> Placement<'static> {
    Placement {
        io_uring: ringmark_workloads::probe(&crate::support::subject("uring")).is_ok(),
        ..Placement::default()
    }
}

pub fn drive(spec: &str, port: u16, turns: &[Turn]) -> Result<(Summary, Log), Error> {
    drive_from(placement(), spec, &[port], turns)
}

pub fn drive_from(
    placement: Placement,
    spec: &str,
    ports: &[u16],
    turns: &[Turn],
) -> Result<(Summary, Log), Error> {
    let (mut log, addresses) = (
        Log::default(),
        Vec::from_iter(ports.iter().copied().map(at)),
    );
    let mut client = Client::connect(&workload(spec), &addresses, placement, 5, &mut log)?;
    for &turn in turns {
        assert!(client.slice(turn, &mut log)?.operations > 0);
    }
    Ok((client.finish()?, log))
}

/// A server that answers each read with `answer`, on a thread for each connection.
pub fn outside(
    answer: impl Fn(&mut TcpStream, &mut [u8]) -> io::Result<()> + Send + Sync + 'static,
) -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let (port, answer) = (listener.local_addr().unwrap().port(), Arc::new(answer));
    thread::spawn(move || {
        for mut socket in listener.incoming().map(Result::unwrap) {
            let answer = answer.clone();
            socket.set_nodelay(true).unwrap();
            thread::spawn(move || {
                let mut buffer = [0; 4096];
                while let Ok(count @ 1..) = socket.read(&mut buffer) {
                    if answer(&mut socket, &mut buffer[..count]).is_err() {
                        break;
                    }
                }
            });
        }
    });
    port
}

fn slow_server() -> u16 {
    outside(|socket, bytes| {
        thread::sleep(Duration::from_millis(1));
        socket.write_all(bytes)
    })
}

#[test]
fn every_subject_serves_every_kind_of_traffic() {
    for subject in subjects() {
        let serve = workload("serve:size=64k");
        if serve.check_subject(&subject).is_err() {
            continue;
        }
        let setting = Fixtures::new(".").prepare(&serve, 0).unwrap();
        let port = start_server(&subject, &serve, &setting);
        for spec in [
            "serve:conns=8",
            "serve:conns=1,size=8MiB",
            "serve:conns=4,rate=5k",
            "accept-burst:conns=40",
            "accept-burst:conns=40,busy=off",
        ] {
            let outcome = drive(spec, port, &[Turn::lead_in(SHORT), Turn::measured(SHORT)]);
            let (summary, _) =
                outcome.unwrap_or_else(|error| panic!("{spec} on {subject}: {error}"));
            assert_eq!(summary.latency.len(), summary.total.operations);
            assert!((0.0..=1.0).contains(&summary.client.unwrap().busy));
        }
    }
}

#[test]
fn a_burst_is_queued_while_the_server_is_paused() {
    let port = outside(|socket, bytes| socket.write_all(bytes));
    let (summary, log) = drive("accept-burst:conns=10", port, &[Turn::measured(SHORT)]).unwrap();
    assert_eq!(
        log.0,
        [
            "pause", "resume", "pause", "resume", "pause", "begin", "resume", "end", "pause",
            "resume"
        ]
    );
    assert_eq!(summary.total.operations, 10);
}

#[cfg(target_os = "linux")]
#[test]
fn a_burst_that_overflows_the_backlog_is_refused() {
    use std::net::SocketAddr;

    use socket2::{Domain, Socket, Type};

    let listener = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    listener
        .bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())
        .unwrap();
    listener.listen(4).unwrap();
    let port = listener.local_addr().unwrap().as_socket().unwrap().port();
    let mut log = Log::default();
    let outcome = Client::connect(
        &workload("accept-burst:conns=20"),
        &[at(port)],
        placement(),
        0,
        &mut log,
    );
    assert!(matches!(outcome, Err(Error::MachineLimit(text)) if text.contains("backlog holds 5")));
    assert_eq!(log.0, ["pause", "resume"]);
}

#[test]
fn a_request_may_outgrow_the_sockets_without_io_uring() {
    let port = outside(|socket, bytes| socket.write_all(bytes));
    drive_from(
        Placement::default(),
        "serve:conns=1,size=8MiB",
        &[port],
        &[],
    )
    .unwrap();
}

#[test]
fn split_replies_are_accepted() {
    let port = outside(|socket, bytes| {
        bytes
            .chunks(7)
            .try_for_each(|piece| socket.write_all(piece))
    });
    drive("serve:conns=2", port, &[Turn::measured(SHORT)]).unwrap();
}

#[test]
fn wrong_and_surplus_replies_are_refused() {
    let wrong = outside(|socket, bytes| {
        bytes[bytes.len() - 1] ^= 1;
        socket.write_all(bytes)
    });
    let doubled = outside(|socket, bytes| socket.write_all(&bytes.repeat(2)));
    for port in [wrong, doubled] {
        for spec in ["serve:conns=2", "accept-burst:conns=2"] {
            assert!(
                matches!(drive(spec, port, &[]), Err(Error::WrongBytes(_))),
                "{spec}"
            );
        }
    }
}

#[test]
fn a_server_that_hangs_up_gives_no_figure() {
    let port = outside(|_, _| Err(io::ErrorKind::Other.into()));
    assert!(matches!(drive("serve", port, &[]), Err(Error::Failed(_))));
}

#[test]
fn an_unreachable_rate_reads_overloaded() {
    let port = slow_server();
    let turns = [Turn::measured(Duration::from_millis(50)); 3];
    let (summary, _) = drive("serve:conns=1,rate=2000", port, &turns).unwrap();
    let overloaded = |warning: &Warning| matches!(*warning, Warning::Overloaded { offered: 2000.0, achieved } if achieved < 1000.0);
    assert!(
        summary.warnings.iter().any(overloaded),
        "{:?}",
        summary.warnings
    );
}

/// One slice, in which the server freezes at its first request.
fn slice_with_a_freeze(spec: &str, turn: Turn, freeze: Duration) -> (Slice, Summary) {
    let stall = Arc::new(AtomicBool::new(false));
    let armed = stall.clone();
    let port = outside(move |socket, bytes| {
        if armed.swap(false, Ordering::Relaxed) {
            thread::sleep(freeze);
        }
        socket.write_all(bytes)
    });
    let mut log = Log::default();
    let mut client =
        Client::connect(&workload(spec), &[at(port)], placement(), 0, &mut log).unwrap();
    stall.store(true, Ordering::Relaxed);
    let slice = client.slice(turn, &mut log).unwrap();
    (slice, client.finish().unwrap())
}

#[test]
fn a_stall_counts_against_every_request_that_it_holds_up() {
    let turn = Turn::measured(Duration::from_millis(100));
    let (_, Summary { latency, .. }) = slice_with_a_freeze("serve:conns=1,rate=200", turn, FREEZE);
    // Timed from its send, only the first request would have been slow.
    assert!(
        latency.len() > 1 && latency.min() >= 100_000_000,
        "{} of {}",
        latency.min(),
        latency.len()
    );
}

#[test]
fn a_sustained_turn_goes_on_through_a_freeze() {
    let turn = Turn::sustained(SHORT);
    let (closed, _) = slice_with_a_freeze("serve:conns=1", turn, FREEZE);
    let (open, summary) = slice_with_a_freeze("serve:conns=1,rate=500", turn, FREEZE);
    for slice in [closed, open] {
        assert!(slice.elapsed.min(slice.slowest).min(slice.longest_silence) >= FREEZE);
        assert_eq!(slice.uncounted, 0);
    }
    // A hundred requests fell due in the freeze, and half of them waited for half of it.
    assert!(summary.latency.count_between(100_000_000, u64::MAX) >= 50);
}

#[test]
fn a_sustained_turn_ends_though_the_server_never_catches_up() {
    let turns = [Turn::sustained(Duration::from_millis(20))];
    let (summary, _) = drive("serve:conns=1,rate=5000", slow_server(), &turns).unwrap();
    assert!(matches!(summary.warnings[..], [Warning::Overloaded { .. }]));
}

#[test]
fn a_closed_loop_keeps_littles_law() {
    let port = slow_server();
    for turn in [Turn::measured(SHORT), Turn::sustained(SHORT)] {
        assert_steady("serve", || {
            drive("serve:conns=8", port, &[turn; 4]).unwrap().0
        });
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_burst_ends_its_streams_in_order_and_leaves_no_port_waiting() {
    /// Serves only between a resume and the next pause, as a server that is really stopped does.
    struct Stepped(TcpListener, Vec<TcpStream>);

    impl Server for Stepped {
        fn pause(&mut self) -> io::Result<()> {
            Ok(())
        }

        fn resume(&mut self) -> io::Result<()> {
            for mut socket in self.1.drain(..) {
                assert_eq!(socket.read(&mut [0])?, 0);
            }
            while let Ok((mut socket, _)) = self.0.accept() {
                let mut request = [0; 64];
                socket.read_exact(&mut request)?;
                socket.write_all(&request)?;
                self.1.push(socket);
            }
            Ok(())
        }

        fn slice_begins(&mut self) {}

        fn slice_ends(&mut self) {}
    }

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let sockets = || {
        let table = std::fs::read_to_string("/proc/net/tcp").unwrap();
        table.matches(&format!(" 0100007F:{port:04X} 06 ")).count()
    };
    let (before, mut server) = (sockets(), Stepped(listener, Vec::new()));
    Client::connect(
        &workload("accept-burst:conns=40"),
        &[at(port)],
        placement(),
        0,
        &mut server,
    )
    .unwrap();
    assert!(sockets() < before + 10);
}
