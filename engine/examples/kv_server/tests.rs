//! Each test starts the server as a process of its own: this binary, running that test again.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::path::Path;
use std::process::{self, Child, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};

use crate::log::Log;

const LOG_VARIABLE: &str = "KV_SERVER_TEST_LOG";
const PATIENCE: Duration = Duration::from_secs(60);
const CLIENTS: usize = 8;

struct Server(Child, SocketAddr);

impl Server {
    fn start(log: &Path) -> Self {
        let mut child = process::Command::new(env::current_exe().unwrap())
            .args(["--exact", "--nocapture", thread::current().name().unwrap()])
            .env(LOG_VARIABLE, log)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        let address = (lines.map_while(Result::ok))
            .find_map(|line| line.split_once("listening on ")?.1.parse().ok());
        Self(child, address.expect("the server starts"))
    }

    fn connect(&self) -> TcpStream {
        let client = TcpStream::connect(self.1).unwrap();
        client.set_read_timeout(Some(PATIENCE)).unwrap();
        client
    }

    fn ask(&self, commands: &str) -> String {
        let mut client = self.connect();
        client.write_all(commands.as_bytes()).unwrap();
        client.shutdown(Shutdown::Write).unwrap();
        io::read_to_string(client).unwrap()
    }

    /// Whether it succeeded, and what it said.
    fn wait(&mut self) -> (bool, String) {
        let said = io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        (self.0.wait().unwrap().success(), said)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and(self.0.wait());
    }
}

/// In the server's process, it serves and does not return.
fn with_log(test: impl FnOnce(&Path)) {
    let Some(log) = env::var_os(LOG_VARIABLE) else {
        return test(&tempfile::tempdir().unwrap().path().join("kv.log"));
    };
    // A write beyond the limit on a file's size then fails, and does not end the process.
    let _caught = ringmark_engine::Signals::new(&[libc::SIGXFSZ]).unwrap();
    let arguments = vec!["--port=0".into(), "--log".into(), log];
    let outcome = crate::run(pico_args::Arguments::from_vec(arguments));
    process::exit(
        outcome
            .inspect_err(|error| eprintln!("{error}"))
            .is_err()
            .into(),
    );
}

/// Has each client count up on a key of its own, calls `end` in the thick of it, and returns each
/// one's last acknowledged count.
fn under_load(server: &mut Server, end: impl FnOnce(&mut Server)) -> [u64; CLIENTS] {
    let total = &AtomicU64::new(0);
    thread::scope(|scope| {
        let clients = std::array::from_fn(|number| {
            let mut client = BufReader::new(server.connect());
            scope.spawn(move || {
                let (mut acknowledged, mut reply) = (0, String::new());
                while (client
                    .get_mut()
                    .write_all(format!("INCR {number}\r\n").as_bytes()))
                .is_ok()
                    && client.read_line(&mut reply).is_ok_and(|count| count > 0)
                {
                    acknowledged = reply[1..].trim().parse().unwrap();
                    total.fetch_add(1, SeqCst);
                    reply.clear();
                }
                acknowledged
            })
        });
        let began = Instant::now();
        while total.load(SeqCst) < 40 && began.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
        end(server);
        assert!(total.load(SeqCst) >= 40);
        clients.map(|client| client.join().unwrap())
    })
}

/// A client that got no answer to its last write may find that there too.
#[track_caller]
fn assert_holds(server: &Server, acknowledged: [u64; CLIENTS]) {
    for (number, count) in acknowledged.into_iter().enumerate() {
        let reply = server.ask(&format!("GET {number}\r\n"));
        let found: u64 = reply.lines().nth(1).map_or(0, |it| it.parse().unwrap());
        assert!(
            count == 0 || (count..=count + 1).contains(&found),
            "{found} after {count}"
        );
    }
}

#[test]
fn every_acknowledged_write_survives_twenty_kills() {
    with_log(|log| {
        let mut server = Server::start(log);
        for _ in 0..20 {
            let acknowledged = under_load(&mut server, |server| server.0.kill().unwrap());
            drop(server);
            // The kernel lets go of the lock with the dead server's io_uring, a moment later.
            fs::File::open(log).unwrap().lock().unwrap();
            server = Server::start(log);
            assert_holds(&server, acknowledged);
        }
    });
}

#[test]
fn sigterm_under_load_cuts_nothing_short() {
    with_log(|log| {
        let mut server = Server::start(log);
        let terminate =
            |it: &mut Server| kill_process(Pid::from_child(&it.0), Signal::TERM).unwrap();
        let acknowledged = under_load(&mut server, terminate);
        let clean = format!("{:?}\n", ringmark_engine::worker::Shutdown::default());
        assert_eq!(server.wait(), (true, clean));
        assert_holds(&Server::start(log), acknowledged);
    });
}

#[test]
fn a_write_that_fails_is_not_acknowledged_and_ends_the_server() {
    with_log(|log| {
        let mut server = Server::start(log);
        assert_eq!(server.ask("SET key old\r\n"), "+OK\r\n");
        let current = Some(fs::metadata(log).unwrap().len() + 20);
        let limit = Rlimit {
            current,
            maximum: current,
        };
        prlimit(Some(Pid::from_child(&server.0)), Resource::Fsize, limit).unwrap();
        assert_eq!(server.ask("SET key new\r\n"), "");
        let (has_succeeded, said) = server.wait();
        assert!(
            !has_succeeded && said.contains("cannot write the log"),
            "{said}"
        );
        assert_eq!(Server::start(log).ask("GET key\r\n"), "$3\r\nold\r\n");
    });
}

#[test]
fn a_pipeline_is_answered_in_order_and_sees_its_own_writes() {
    with_log(|log| {
        let large = "x".repeat(100_000);
        let (commands, replies): (String, String) = [
            ("ping\r\n\r\n", "+PONG\r\n"),
            ("*3\r\n$3\r\nSET\r\n$1\r\na\r\n$2\r\n\r\n\r\n", "+OK\r\n"),
            ("GET a\n", "$2\r\n\r\n\r\n"),
            (
                "INCR a\r\n",
                "-ERR value is not an integer or out of range\r\n",
            ),
            (
                "MSET a 1 b 2\r\nINCR b\r\nDEL a c\r\n",
                "+OK\r\n:3\r\n:1\r\n",
            ),
            ("SET a\r\n", "-ERR wrong number of arguments for 'SET'\r\n"),
            (
                "*1\r\n$3\r\na\r\n\r\n",
                "-ERR unknown command 'a\\r\\n'\r\n",
            ),
            (&format!("SET c {large}\r\n"), "+OK\r\n"),
            ("GET c\r\n", &format!("$100000\r\n{large}\r\n")),
            ("GET a\r\nDBSIZE\r\n", "$-1\r\n:2\r\n"),
        ]
        .into_iter()
        .unzip();
        assert_eq!(Server::start(log).ask(&commands), replies);
    });
}

#[test]
fn input_beyond_the_limits_is_refused() {
    with_log(|log| {
        let server = Server::start(log);
        for (input, reason) in [
            ("*1025\r\n", "at most 1024 words"),
            (&format!("{}\r\n", "a ".repeat(1025)), "at most 1024 words"),
            ("*1\r\n$18446744073709551615\r\n", "at most 1 MiB"),
            (&"a".repeat(1024 * 1024 + 1), "at most 1 MiB"),
            ("*-1\r\n", "expected * and a length"),
            ("*1\r\nPING\r\n", "expected $ and a length"),
            ("*1\r\n$1\r\nPING\r\n", "longer than its length"),
        ] {
            let reply = server.ask(&format!("SET a 1\r\n{input}"));
            assert!(reply.starts_with("+OK\r\n-ERR Protocol error"), "{reply}");
            assert!(reply.contains(reason), "{reply}");
        }
        let mut stalled = server.connect();
        stalled.write_all(b"*2\r\n$3\r\nGET\r\n").unwrap();
        assert_eq!(stalled.read(&mut [0]).unwrap(), 0);
    });
}

fn records(path: &Path) -> io::Result<(Vec<Vec<u8>>, Log)> {
    let mut records = Vec::new();
    let log = Log::open(path, |record| {
        records.push(record.into());
        Ok(())
    })?;
    Ok((records, log))
}

#[test]
fn a_torn_tail_is_dropped_and_other_damage_is_refused() {
    with_log(|path| {
        let (_, mut log) = records(path).unwrap();
        let ends = [b"one", b"two"].map(|body| {
            log.append(|record| record.extend(body)).unwrap();
            fs::metadata(path).unwrap().len() as usize
        });
        let refusal = |path| records(path).err().unwrap().to_string();
        assert!(refusal(path).contains("another server"));
        let whole = fs::read(path).unwrap();
        // A new file each time, since the child of another test may hold the lock of the last.
        let replace = |bytes: &[u8]| fs::remove_file(path).and(fs::write(path, bytes)).unwrap();
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            replace(&changed);
            if at < ends[0] {
                assert!(refusal(path).starts_with("it is "));
                assert_eq!(fs::read(path).unwrap(), changed);
            } else {
                assert_eq!(records(path).unwrap().0, [b"one"]);
            }
            replace(&whole[..at]);
            let (found, mut log) = records(path).unwrap();
            assert_eq!(found.len(), usize::from(at >= ends[0]));
            if at >= ends[0] {
                log.append(|record| record.extend(b"two")).unwrap();
                assert_eq!(fs::read(path).unwrap(), whole);
            }
        }
        assert!(refusal(Path::new("/dev/null")).contains("not a regular file"));
    });
}
