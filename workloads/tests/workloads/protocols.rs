//! The load client against HTTP servers that close, and on several threads.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use ringmark_workloads::{Client, Error, Placement, Summary, Turn, Warning};

use crate::client::{Log, at, drive, drive_from, outside, placement};
use crate::steady::assert_steady;
use crate::support::{SHORT, subject, workload};

const HELLO: &str = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";
const GOODBYE: &str = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 5\r\n\r\nhello";
const TURNS: [Turn; 3] = [Turn {
    length: SHORT,
    lead_in: false,
    sustained: false,
}; 3];

#[derive(Default)]
struct Counts {
    connections: AtomicU64,
    replies: AtomicU64,
}

/// Answers a connection's requests with the script's replies, and closes it after the last.
fn http_server<S>(script: fn() -> S) -> (u16, Arc<Counts>)
where
    S: IntoIterator<Item = &'static str> + 'static,
{
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let (port, counts) = (
        listener.local_addr().unwrap().port(),
        Arc::<Counts>::default(),
    );
    let shared = counts.clone();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let counts = shared.clone();
            counts.connections.fetch_add(1, Ordering::Relaxed);
            thread::spawn(move || {
                socket.set_nodelay(true)?;
                let lines = BufReader::new(&socket).lines().map_while(Result::ok);
                for (reply, _) in script().into_iter().zip(lines.filter(String::is_empty)) {
                    counts.replies.fetch_add(1, Ordering::Relaxed);
                    (&socket).write_all(reply.as_bytes())?;
                }
                socket.shutdown(Shutdown::Write)?;
                io::copy(&mut &socket, &mut io::sink())
            });
        }
    });
    (port, counts)
}

fn on_each_queue<T: Copy>(
    cases: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = (T, Placement<'static>)> {
    cases
        .into_iter()
        .flat_map(|case| [(case, placement()), (case, Placement::default())])
}

fn was_resent(summary: &Summary) -> bool {
    (summary.warnings.iter()).any(|warning| matches!(warning, Warning::Resent { .. }))
}

#[test]
fn connections_are_kept_or_not_as_asked() {
    let cases = [
        ("http:conns=3", true),
        ("http:conns=3,pipeline=5,expect=ell", true),
        ("http:conns=3,pipeline=2,rate=4k", true),
        ("http:conns=3,keep-alive=off", false),
        ("http:conns=3,keep-alive=off,rate=1k", false),
    ];
    for ((spec, kept), placement) in on_each_queue(cases) {
        let (port, counts) = http_server(|| std::iter::repeat(HELLO));
        let (summary, _) = drive_from(placement, spec, &[port], &TURNS).unwrap();
        let replies = counts.replies.load(Ordering::Relaxed);
        assert!(replies > summary.total.operations + summary.total.uncounted);
        let connections = counts.connections.load(Ordering::Relaxed);
        assert_eq!(connections, if kept { 3 } else { replies }, "{spec}");
        assert_eq!(summary.latency.len(), summary.total.operations);
        let client = summary.client.unwrap();
        assert_eq!(client.body_bytes, Some(5.0));
        assert!(!client.cpu.is_zero());
    }
}

#[test]
fn a_server_may_close_after_some_requests_and_is_told_on_if_it_does_not_say_so() {
    let (announcing, _) = http_server(|| [HELLO, HELLO, GOODBYE]);
    let (unframed, _) = http_server(|| ["HTTP/1.0 200 OK\r\n\r\nhello"]);
    for port in [announcing, unframed] {
        for (spec, placement) in on_each_queue(["http:conns=2", "http:conns=2,pipeline=4"]) {
            assert!(!was_resent(
                &drive_from(placement, spec, &[port], &TURNS).unwrap().0
            ));
        }
    }
    let (silent, _) = http_server(|| [HELLO; 3]);
    assert!(was_resent(
        &drive("http:conns=2,pipeline=4", silent, &TURNS).unwrap().0
    ));
}

#[test]
fn a_server_may_close_a_connection_that_is_idle() {
    let (closed, heard) = std::sync::mpsc::channel();
    let port = outside(move |socket, _| {
        socket.set_read_timeout(Some(Duration::from_millis(20)))?;
        socket.write_all(HELLO.as_bytes())?;
        socket.peek(&mut [0]).map(drop).inspect_err(|_| {
            let _ = (socket.shutdown(Shutdown::Both), closed.send(()));
        })
    });
    let (work, mut log) = (workload("http:conns=1"), Log::default());
    let mut client = Client::connect(&work, &[at(port)], placement(), 0, &mut log).unwrap();
    heard.recv().unwrap();
    assert!(client.slice(TURNS[0], &mut log).unwrap().operations > 0);
    client.finish().unwrap();
}

#[test]
fn a_failure_after_good_replies_gives_no_figure() {
    let cut = http_server(|| [HELLO, HELLO, &HELLO[..40]]).0;
    let failing = http_server(|| [HELLO, HELLO, "HTTP/1.1 503 Busy\r\n\r\n"]).0;
    let doubling = http_server(|| [HELLO, "HTTP/1.1 204 None\r\n\r\nHTTP/1.1 204 None\r\n\r\n"]).0;
    for (port, expected) in [
        (cut, "middle of a reply"),
        (failing, "status 503"),
        (doubling, "more than it asked for"),
        (http_server(|| []).0, "closed early"),
    ] {
        let error = drive("http:conns=1", port, &TURNS)
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_server_of_another_protocol_is_told_its_workload() {
    let echo = outside(|socket, bytes| socket.write_all(bytes));
    let http = outside(|socket, _| socket.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n"));
    let redis = outside(|socket, bytes| match bytes.ends_with(b"PING\r\n") {
        true => socket.write_all(b"+PONG\r\n"),
        false => socket.write_all(b"-ERR unknown command\r\n"),
    });
    for (port, right) in [(echo, "serve"), (http, "http"), (redis, "redis")] {
        for spec in ["serve", "http", "redis"] {
            let error = drive(spec, port, &[]).err().map(|error| error.to_string());
            let advised = error.is_some_and(|error| error.contains(&format!("`-w {right}`")));
            assert_eq!(advised, spec != right, "{spec} on {right}");
        }
    }
}

#[test]
fn a_redis_server_that_is_still_loading_is_waited_for() {
    let asked = AtomicU64::new(0);
    let port = outside(
        move |socket, _| match asked.fetch_add(1, Ordering::Relaxed) {
            ..3 => socket.write_all(b"-LOADING Redis is loading the dataset in memory\r\n"),
            _ => socket.write_all(b"+OK\r\n"),
        },
    );
    drive("redis:conns=1,keys=1,sets=100%", port, &TURNS).unwrap();
}

#[test]
fn what_cannot_be_sent_or_served_is_refused_beforehand() {
    let large = tempfile::NamedTempFile::new().unwrap();
    for (length, spec, expected) in [
        (0, "http:body=no/such/file".to_owned(), "no/such/file"),
        (0, "http:body=.".to_owned(), "not a regular file"),
        (
            17 << 20,
            format!("http:body={}", large.path().display()),
            "limit of 16MiB",
        ),
        (
            1 << 20,
            format!("http:conns=2k,body={}", large.path().display()),
            "limit is 1GiB",
        ),
    ] {
        large.as_file().set_len(length).unwrap();
        let error = Client::check(&workload(&spec)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let refusal = workload("redis").check_subject(&subject("poll"));
    assert!(refusal.unwrap_err().to_string().contains("exec:"));
}

/// Three threads that sleep, on two addresses.
fn drive_from_threads(spec: &str, ports: [u16; 2], turns: &[Turn]) -> Result<Summary, Error> {
    let cpu = ringmark_system::affinity::allowed().unwrap()[0];
    let placement = Placement {
        more_cpus: &[cpu, cpu],
        shares_a_cpu: true,
        ..placement()
    };
    Ok(drive_from(placement, spec, &ports, turns)?.0)
}

#[test]
fn several_threads_share_the_connections_and_keep_one_score() {
    let servers = [(); 2].map(|()| {
        http_server(|| {
            std::iter::repeat(HELLO).inspect(|_| thread::sleep(Duration::from_millis(1)))
        })
    });
    let ports = [servers[0].0, servers[1].0];
    let open = drive_from_threads("http:conns=8,rate=2k", ports, &TURNS).unwrap();
    assert_eq!(open.latency.len(), open.total.operations);
    assert!((servers.iter()).all(|(_, counts)| counts.connections.load(Ordering::Relaxed) == 4));
    for turn in [Turn::measured(SHORT), Turn::sustained(SHORT)] {
        assert_steady("http", || {
            drive_from_threads("http:conns=8,pipeline=2", ports, &[turn; 4]).unwrap()
        });
    }
}

#[test]
fn a_failure_on_any_thread_ends_the_turn() {
    let sound = http_server(|| std::iter::repeat(HELLO)).0;
    let failing = http_server(|| [HELLO; 50].into_iter().chain(["HTTP/1.1 500 Oops\r\n\r\n"])).0;
    for spec in ["http:conns=3", "http:conns=3,rate=100k"] {
        let endless = Turn::sustained(Duration::from_secs(3600));
        let error = drive_from_threads(spec, [sound, failing], &[endless]).unwrap_err();
        assert!(error.to_string().contains("status 500"), "{error}");
    }
}
