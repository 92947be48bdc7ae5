//! An HTTP/1.1 server on the workers: `cargo run --release --example http_server -- --help`.

use std::io::{self, BufRead, Read, Write};
use std::net::TcpListener;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use ringmark_engine::worker::{self, Connection, Next, Workers, await_all, offload};
use ringmark_engine::{
    BackendKind, MixedQueue, PollQueue, Ring, Scheduler, SchedulerBuilder, Watchdog,
};

const USAGE: &str = "\
Usage: http_server [--port 8080] [--workers N] [--queue mixed|poll|ring|uring|threads]

It listens on 127.0.0.1; port 0 picks a free one. The default is a worker for every two CPUs.

  /health      answers at once
  /slow?ms=N   sleeps, while its worker serves others
  /events      server-sent events, two a second
  /parallel    two blocking jobs, offloaded and awaited together
  /counters    what the workers are doing";

const MAX_HEAD_BYTES: usize = 16 * 1024;
const MAX_BODY_BYTES: u64 = 1024 * 1024;
const MAX_SLEEP_MS: u64 = 60_000;
const JOB_TIME: Duration = Duration::from_millis(100);

const OK: &str = "200 OK";
const BAD_REQUEST: &str = "400 Bad Request";
const HEAD_TOO_LARGE: &str = "431 Request Header Fields Too Large";

struct Request {
    method: String,
    target: String,
    body_bytes: u64,
    next: Next,
}

/// The request, or the status that refuses it.
type Parsed = Result<Request, &'static str>;

fn handle(connection: &mut Connection) -> io::Result<Next> {
    let request = match read_head(connection)? {
        Ok(request) => request,
        Err(status) => return refuse(connection, status),
    };
    if request.body_bytes > 0 {
        let mut body = connection.take(request.body_bytes);
        worker::idle(|| io::copy(&mut body, &mut io::sink()))?;
    }
    let (path, query) = (request.target.split_once('?')).unwrap_or((&request.target, ""));
    let (status, body) = match (&*request.method, path) {
        ("GET", "/events") => return send_events(connection),
        ("HEAD", "/events") => (OK, String::new()),
        ("GET" | "HEAD", "/health") => (OK, "ok\n".to_owned()),
        ("GET" | "HEAD", "/slow") => slow(connection, query)?,
        ("GET" | "HEAD", "/parallel") => {
            parallel().unwrap_or_else(|error| ("503 Service Unavailable", format!("{error}\n")))
        }
        ("GET" | "HEAD", "/counters") => (
            OK,
            format!("{:#?}\n", worker::counters().unwrap_or_default()),
        ),
        ("GET" | "HEAD", _) => ("404 Not Found", "no such page\n".to_owned()),
        _ => ("501 Not Implemented", "only GET and HEAD\n".to_owned()),
    };
    let next = if worker::is_shutting_down() {
        Next::Close
    } else {
        request.next
    };
    let mut response = head(status, body.len(), next);
    if request.method != "HEAD" {
        response.push_str(&body);
    }
    connection.write_all(response.as_bytes())?;
    Ok(next)
}

fn slow(connection: &Connection, query: &str) -> io::Result<(&'static str, String)> {
    let ms = query.split('&').find_map(|pair| pair.strip_prefix("ms="));
    Ok(match ms.and_then(|ms| ms.parse().ok()) {
        Some(ms @ ..=MAX_SLEEP_MS) => {
            // Unlike a plain sleep, this keeps no slot for a client that has gone.
            connection.sleep(Duration::from_millis(ms))?;
            (OK, format!("slept for {ms} ms\n"))
        }
        _ => (
            BAD_REQUEST,
            format!("add ?ms=N, with N from 0 to {MAX_SLEEP_MS}\n"),
        ),
    })
}

fn parallel() -> io::Result<(&'static str, String)> {
    let job = |name| {
        offload(move || {
            std::thread::sleep(JOB_TIME);
            name
        })
    };
    let began = Instant::now();
    let names = await_all(
        [job("users")?, job("orders")?],
        Some(Duration::from_secs(5)),
    )?;
    let (names, elapsed) = (names.join(" and "), began.elapsed());
    Ok((
        OK,
        format!("{names} took {JOB_TIME:?} each, and {elapsed:.0?} together\n"),
    ))
}

fn send_events(connection: &mut Connection) -> io::Result<Next> {
    connection.write_all(
        b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\
          Cache-Control: no-cache\r\nConnection: close\r\n\r\n",
    )?;
    for count in (0u64..).take_while(|_| !worker::is_shutting_down()) {
        connection.write_all(format!("data: {{\"count\": {count}}}\n\n").as_bytes())?;
        // However many subscribe, they take no slots between events.
        worker::idle(|| connection.sleep(Duration::from_millis(500)))?;
    }
    Ok(Next::Close)
}

fn head(status: &str, body_bytes: usize, next: Next) -> String {
    let connection = match next {
        Next::KeepAlive => "keep-alive",
        Next::Close => "close",
    };
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\n\
         Content-Length: {body_bytes}\r\nConnection: {connection}\r\n\r\n"
    )
}

fn refuse(connection: &mut Connection, status: &str) -> io::Result<Next> {
    connection.write_all(head(status, 0, Next::Close).as_bytes())?;
    // Closing with input unread would reset the connection, and could take the response with it.
    connection.stream().shutdown(std::net::Shutdown::Write)?;
    (connection.stream()).set_read_timeout(Some(Duration::from_secs(1)));
    let _ = worker::idle(|| io::copy(&mut connection.take(MAX_BODY_BYTES), &mut io::sink()));
    Ok(Next::Close)
}

fn read_head(connection: &mut Connection) -> io::Result<Parsed> {
    if let Some((length, parsed)) = parse(connection.fill_buf()?) {
        connection.consume(length);
        return Ok(parsed);
    }
    // A client that sends its head slowly holds no slot meanwhile.
    worker::idle(|| {
        let mut bytes = Vec::new();
        while bytes.len() < MAX_HEAD_BYTES {
            let before = bytes.len();
            bytes.extend_from_slice(connection.fill_buf()?);
            if bytes.len() == before {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if let Some((length, parsed)) = parse(&bytes) {
                connection.consume(length - before);
                return Ok(parsed);
            }
            connection.consume(bytes.len() - before);
        }
        Ok(Err(HEAD_TOO_LARGE))
    })
}

/// The head's length and meaning, unless more of it is to come.
fn parse(bytes: &[u8]) -> Option<(usize, Parsed)> {
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut head = httparse::Request::new(&mut headers);
    match head.parse(bytes) {
        Ok(httparse::Status::Complete(length)) => Some((length, interpret(&head))),
        Ok(httparse::Status::Partial) => None,
        Err(httparse::Error::TooManyHeaders) => Some((bytes.len(), Err(HEAD_TOO_LARGE))),
        Err(_) => Some((bytes.len(), Err(BAD_REQUEST))),
    }
}

fn interpret(head: &httparse::Request<'_, '_>) -> Parsed {
    let values = |name: &'static str| {
        (head.headers.iter())
            .filter(move |header| header.name.eq_ignore_ascii_case(name))
            .map(|header| str::from_utf8(header.value).unwrap_or_default())
    };
    if values("Transfer-Encoding").next().is_some() {
        return Err("411 Length Required");
    }
    let mut lengths = values("Content-Length").map(str::parse::<u64>);
    let body_bytes = match (lengths.next(), lengths.next()) {
        (None, _) => 0,
        (Some(Ok(length @ ..=MAX_BODY_BYTES)), None) => length,
        (Some(Ok(_)), None) => return Err("413 Content Too Large"),
        _ => return Err(BAD_REQUEST),
    };
    let asks = |option: &str| {
        (values("Connection").flat_map(|list| list.split(',')))
            .any(|word| word.trim().eq_ignore_ascii_case(option))
    };
    let keeps = !asks("close") && (head.version == Some(1) || asks("keep-alive"));
    Ok(Request {
        method: head.method.unwrap_or_default().to_owned(),
        target: head.path.unwrap_or_default().to_owned(),
        body_bytes,
        next: if keeps { Next::KeepAlive } else { Next::Close },
    })
}

type MakeScheduler = fn() -> io::Result<SchedulerBuilder>;

fn queue_named(name: &str) -> Result<MakeScheduler, &'static str> {
    fn ring_on(backend: BackendKind) -> io::Result<SchedulerBuilder> {
        Ok(Scheduler::builder(
            Ring::options().backend(backend).build()?,
        ))
    }
    Ok(match &*name.to_lowercase() {
        "mixed" => || {
            Ok(Scheduler::builder(MixedQueue::new(
                PollQueue::new()?,
                Ring::new()?,
            )?))
        },
        "poll" => || Ok(Scheduler::builder(PollQueue::new()?)),
        "ring" => || Ok(Scheduler::builder(Ring::new()?)),
        "uring" => || ring_on(BackendKind::IoUring),
        "threads" => || ring_on(BackendKind::Threads),
        _ => return Err("--queue takes mixed, poll, ring, uring or threads"),
    })
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = pico_args::Arguments::from_env();
    if arguments.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return Ok(());
    }
    let mut options = Workers::options().watchdog(Watchdog::new(Duration::from_secs(1)));
    let port = arguments.opt_value_from_fn("--port", |port| {
        port.parse::<u16>().or(Err("--port takes 0 to 65535"))
    })?;
    if let Some(threads) = arguments.opt_value_from_fn("--workers", |count| {
        count.parse().or(Err("--workers takes a whole number"))
    })? {
        options = options.threads(threads);
    }
    if let Some(scheduler) = arguments.opt_value_from_fn("--queue", queue_named)? {
        options = options.scheduler(scheduler);
    }
    if let Some(surplus) = arguments.finish().first() {
        return Err(format!("unexpected argument {surplus:?}; see --help").into());
    }

    let port = port.unwrap_or(8080);
    let listener = TcpListener::bind(("127.0.0.1", port))
        .map_err(|error| format!("cannot listen on port {port}: {error}; try another --port"))?;
    let address = listener.local_addr()?;
    Ok(until_stopped(|| {
        let workers = options.serve(listener, |_| handle)?;
        println!("listening on http://{address}");
        Ok(workers)
    })?)
}

#[cfg(target_os = "linux")]
fn until_stopped(start: impl FnOnce() -> io::Result<Workers>) -> io::Result<()> {
    let signals = ringmark_engine::Signals::new(&[libc::SIGINT, libc::SIGTERM])?;
    let workers = start()?;
    while workers.is_running() && signals.wait(Some(Duration::from_secs(1))).is_err() {}
    eprintln!("{:?}", workers.shutdown(Duration::from_secs(5))?);
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn until_stopped(start: impl FnOnce() -> io::Result<Workers>) -> io::Result<()> {
    start()?.wait()
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

#[cfg(test)]
mod tests {
    use ringmark_engine::sleep;
    use ringmark_engine::socket2::SockRef;

    use super::*;

    /// Sends the parts one by one, and returns all that comes back.
    fn exchange(parts: &[&str]) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let _workers = Workers::options().threads(1).serve(listener, |_| handle);
        for part in parts {
            client.write_all(part.as_bytes()).unwrap();
            sleep(Duration::from_millis(5));
        }
        io::read_to_string(client).unwrap()
    }

    #[test]
    fn split_and_pipelined_requests_are_answered_in_order() {
        let answers = exchange(&[
            "GET /slow?ms=1 HT",
            "TP/1.1\r\ncontent-length: 3\r\n\r\nabcHEAD /health HTTP/1.1\r\n\r\nGET /par",
            "allel HTTP/1.1\r\n\r\nGET /health HTTP/1.0\r\n\r\n",
        ]);
        let bodies: Vec<_> = (answers.split("HTTP/1.1 200 OK\r\n").skip(1))
            .map(|answer| answer.split_once("\r\n\r\n").unwrap().1)
            .map(|body| body.split(" took").next().unwrap())
            .collect();
        assert_eq!(bodies, ["slept for 1 ms\n", "", "users and orders", "ok\n"]);
    }

    #[test]
    fn clients_that_leave_during_a_sleep_keep_no_other_waiting() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let options = Workers::options().threads(1).max_in_flight(1);
        let workers = options.serve(listener, |_| handle).unwrap();
        let ask = |target: &str| {
            let mut client = std::net::TcpStream::connect(address).unwrap();
            client
                .set_read_timeout(Some(Duration::from_secs(30)))
                .unwrap();
            (client.write_all(format!("GET {target} HTTP/1.0\r\n\r\n").as_bytes())).unwrap();
            client
        };
        for linger in [Some(Duration::ZERO), None] {
            let leaver = ask("/slow?ms=60000");
            sleep(Duration::from_millis(20));
            SockRef::from(&leaver).set_linger(linger).unwrap();
            drop(leaver);
            assert!(
                io::read_to_string(ask("/health"))
                    .unwrap()
                    .ends_with("ok\n")
            );
        }
        workers.shutdown(Duration::ZERO).unwrap();
    }

    #[test]
    fn bad_requests_are_refused() {
        let endless = format!("GET / HTTP/1.1\r\nX: {}", "x".repeat(2 * MAX_HEAD_BYTES));
        for (request, status) in [
            ("\0\r\n\r\n", "400"),
            ("GET /slow?ms=-1 HTTP/1.0\r\n\r\n", "400"),
            ("GET /slow?ms=60001 HTTP/1.0\r\n\r\n", "400"),
            (
                "GET / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
                "400",
            ),
            (
                "GET /nothing HTTP/1.1\r\nConnection: TE, Close\r\n\r\n",
                "404",
            ),
            (
                "GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n",
                "411",
            ),
            ("GET / HTTP/1.1\r\nContent-Length: 9999999\r\n\r\n", "413"),
            (&endless, "431"),
            ("PUT /health HTTP/1.0\r\n\r\n", "501"),
        ] {
            assert_eq!(&exchange(&[request])[9..12], status, "{request:.60}");
        }
    }
}
