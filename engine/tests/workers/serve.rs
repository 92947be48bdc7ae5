use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use ringmark_engine::worker::{self, Connection, Next, Shutdown, WorkerOptions, Workers};
use ringmark_engine::{BackendKind, Capabilities, FiberLocal, OperationQueue, Ring, Scheduler};

use crate::{Gate, PATIENCE, eventually};

static SEEN: FiberLocal<Cell<bool>> = FiberLocal::new(Cell::default);

/// Obeys a line, and answers with that line and its worker's number.
struct Server {
    workers: Workers,
    address: SocketAddr,
    gate: Gate,
}

fn obey(connection: &mut Connection, number: usize, gate: &Gate) -> io::Result<Next> {
    assert!(!SEEN.with(|seen| seen.replace(true)));
    let mut line = String::new();
    connection.read_line(&mut line)?;
    match line.trim() {
        "hold" => gate.pass(),
        "idle" => worker::idle(|| gate.pass()),
        "sleep" => connection.sleep(PATIENCE * 2)?,
        "nap" => connection.sleep(Duration::from_millis(120))?,
        "end" => assert!(connection.wait_for_end(None)?),
        "glance" => assert!(!connection.wait_for_end(Some(Duration::ZERO))?),
        "panic" => panic!("as asked"),
        "finish" => {
            connection.finish();
            gate.pass();
            return Ok(Next::KeepAlive);
        }
        _ => {}
    }
    connection.write_all(format!("{} {number}\n", line.trim()).as_bytes())?;
    Ok(Next::KeepAlive)
}

fn on_each_queue(options: WorkerOptions, test: impl Fn(Server)) {
    let threads = || Ring::options().backend(BackendKind::Threads).build();
    let reading_ahead = || {
        let ring = Ring::new()?;
        let extra = ring.supported_capabilities() & Capabilities::MULTISHOT_RECV;
        Ok(Scheduler::builder(ring).enable(extra))
    };
    for options in [
        options.clone(),
        (options.clone()).scheduler(|| Ok(Scheduler::builder(Ring::new()?))),
        (options.clone()).scheduler(reading_ahead),
        options.scheduler(move || Ok(Scheduler::builder(threads()?))),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, gate) = (listener.local_addr().unwrap(), Gate::default());
        let shared = gate.clone();
        let workers = options.serve(listener, move |number| {
            let gate = shared.clone();
            move |connection: &mut Connection| obey(connection, number, &gate)
        });
        test(Server {
            workers: workers.unwrap(),
            address,
            gate,
        });
    }
}

fn capped(threads: usize, max_in_flight: usize) -> WorkerOptions {
    (Workers::options().threads(threads)).max_in_flight(max_in_flight)
}

struct Client(BufReader<TcpStream>);

impl Server {
    fn client(&self, text: &str) -> Client {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut client = Client(BufReader::new(stream));
        client.send(text);
        client
    }

    fn wait_for(&self, in_flight: usize, queued: usize) {
        eventually(|| {
            let counters = self.workers.counters();
            (counters.in_flight, counters.queued) == (in_flight, queued)
        });
    }
}

impl Client {
    fn send(&mut self, text: &str) {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
    }

    fn end(&mut self) {
        (self.0.get_ref().shutdown(std::net::Shutdown::Write)).unwrap();
    }

    /// Empty once the server has closed.
    fn answer(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line.trim().to_owned()
    }
}

#[test]
fn idle_connections_and_idle_requests_hold_no_slot() {
    on_each_queue(capped(1, 1), |server| {
        let _silent: Vec<_> = (0..5).map(|_| server.client("")).collect();
        let mut idlers: Vec<_> = (0..5).map(|_| server.client("idle\n")).collect();
        let mut client = server.client("a\nb\n");
        assert_eq!([client.answer(), client.answer()], ["a 0", "b 0"]);
        eventually(|| server.workers.counters().live_fibers == 11);
        assert_eq!(server.workers.counters().connections, 11);
        server.gate.open();
        (idlers.iter_mut()).for_each(|idler| assert_eq!(idler.answer(), "idle 0"));
    });
}

#[test]
fn requests_beyond_the_cap_wait_and_none_is_dropped() {
    on_each_queue(capped(1, 2), |server| {
        let mut clients: Vec<_> = (0..6).map(|_| server.client("")).collect();
        eventually(|| server.workers.counters().connections == 6);
        clients.iter_mut().for_each(|it| it.send("hold\nnext\n"));
        server.wait_for(2, 4);
        clients.extend((0..4).map(|_| server.client("hold\nnext\n")));
        server.gate.open();
        for mut client in clients {
            assert_eq!([client.answer(), client.answer()], ["hold 0", "next 0"]);
        }
    });
}

#[test]
fn a_full_worker_gives_its_connections_to_an_idle_one() {
    on_each_queue(capped(2, 1), |server| {
        let mut by_worker = [Vec::new(), Vec::new()];
        while by_worker.iter().all(|clients| clients.len() < 2) {
            let mut client = server.client("\n");
            by_worker[client.answer().parse::<usize>().unwrap()].push(client);
        }
        let full = usize::from(by_worker[1].len() == 2);
        server.wait_for(0, 0);
        by_worker[full][0].send("hold\n");
        server.wait_for(1, 0);
        by_worker[full][1].send("kept\nbytes\n");
        assert_eq!(server.client("new\n").answer(), format!("new {}", 1 - full));
        assert_eq!(by_worker[full][1].answer(), format!("kept {}", 1 - full));
        assert_eq!(by_worker[full][1].answer(), format!("bytes {}", 1 - full));
        server.gate.open();
    });
}

#[test]
fn a_panic_closes_one_connection_and_frees_its_slot() {
    on_each_queue(capped(1, 1), |server| {
        let mut other = server.client("");
        assert_eq!(server.client("panic\n").answer(), "");
        other.send("a\n");
        assert_eq!(other.answer(), "a 0");
        assert_eq!(server.workers.counters().panicked, 1);
    });
}

#[test]
fn a_handler_can_finish_its_response_and_go_on() {
    on_each_queue(capped(1, 1), |server| {
        assert_eq!(server.client("finish\n").answer(), "");
        assert_eq!(server.workers.counters().completed, 0);
        server.gate.open();
        eventually(|| server.workers.counters().completed == 1);
    });
}

#[test]
fn silent_and_stalled_clients_are_closed() {
    let soon = Some(Duration::from_millis(20));
    on_each_queue(capped(1, 1).keep_alive(soon), |server| {
        assert_eq!(server.client("").answer(), "");
    });
    on_each_queue(capped(1, 1).io_timeout(soon), |server| {
        assert_eq!(server.client("no end of line").answer(), "");
        assert_eq!(server.workers.counters().errors, 1);
    });
}

#[test]
fn a_server_can_speak_first() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let greet = |connection: &mut Connection| connection.write_all(b"hi").map(|()| Next::Close);
    let options = capped(1, 1).server_speaks_first(true);
    let _workers = options.serve(listener, move |_| greet).unwrap();
    assert_eq!(io::read_to_string(client).unwrap(), "hi");
}

#[test]
fn a_shutdown_closes_the_port_and_the_idle_and_answers_the_rest() {
    on_each_queue(capped(1, 1), |server| {
        let [mut silent, mut running, mut queued] = ["", "", ""].map(|text| server.client(text));
        eventually(|| server.workers.counters().connections == 3);
        running.send("hold\n");
        server.wait_for(1, 0);
        queued.send("a\n");
        server.wait_for(1, 1);
        let shutdown = std::thread::spawn(|| server.workers.shutdown(PATIENCE).unwrap());
        assert_eq!(silent.answer(), "");
        eventually(|| TcpStream::connect(server.address).is_err());
        server.gate.open();
        assert_eq!([running.answer(), running.answer()], ["hold 0", ""]);
        assert_eq!([queued.answer(), queued.answer()], ["a 0", ""]);
        assert_eq!(shutdown.join().unwrap(), Shutdown::default());
    });
}

#[test]
fn a_reset_ends_a_handlers_wait_also_behind_unread_bytes_or_an_end() {
    if cfg!(windows) && std::env::var_os("WINEPREFIX").is_some() {
        return crate::common::skip::skip("a reset during a wait", &"Wine's poll forgets resets");
    }
    on_each_queue(capped(1, 1), |server| {
        type Prepare = fn(&mut Client);
        let before_the_reset: [(&str, Prepare); 4] = [
            ("end\n", |_| {}),
            ("sleep\n", |_| {}),
            ("sleep\n", |client| client.send("more\n")),
            ("sleep\n", Client::end),
        ];
        for (errors, (request, prepare)) in (1..).zip(before_the_reset) {
            let mut client = server.client(request);
            server.wait_for(1, 0);
            prepare(&mut client);
            let socket = ringmark_engine::socket2::SockRef::from(client.0.get_ref());
            socket.set_linger(Some(Duration::ZERO)).unwrap();
            drop(client);
            eventually(|| server.workers.counters().connections == 0);
            server.wait_for(0, 0);
            if cfg!(target_os = "linux") {
                assert_eq!(server.workers.counters().errors, errors);
            }
        }
    });
}

#[test]
fn a_client_that_has_only_ended_its_side_gets_its_answers() {
    on_each_queue(capped(1, 1), |server| {
        let mut client = server.client("glance\n");
        assert_eq!(client.answer(), "glance 0");
        let began = std::time::Instant::now();
        client.send("nap\nend\nlast\n");
        client.end();
        let answers = [(); 3].map(|()| client.answer());
        assert_eq!(answers, ["nap 0", "end 0", "last 0"]);
        assert!(began.elapsed() >= Duration::from_millis(120));
    });
}
