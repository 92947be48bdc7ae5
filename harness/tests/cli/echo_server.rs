//! An outside program for the tests: this test binary, started again as an echo server.

use std::io::{Read, Write};
use std::mem::MaybeUninit;
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, thread};

/// The shell words that start the server with a habit.
pub fn command(habit: &str) -> String {
    let program = env::current_exe().unwrap();
    format!(
        "env HABIT={habit} {} --exact echo_server::serve --nocapture --include-ignored",
        program.display()
    )
}

#[test]
#[ignore = "not a test: other tests start it as their subject"]
fn serve() {
    let Ok(habit) = env::var("HABIT") else { return };
    match habit.as_str() {
        "late" => thread::sleep(Duration::from_millis(300)),
        "spinning" => drop(thread::spawn(|| {
            loop {
                std::hint::spin_loop();
            }
        })),
        "unstoppable" => drop(thread::spawn(|| {
            use rustix::event::epoll;
            let set = epoll::create(epoll::CreateFlags::empty()).unwrap();
            let error = epoll::wait(&set, &mut [const { MaybeUninit::uninit() }; 1], None).err();
            eprintln!("epoll_wait: {error:?}");
            std::process::exit(6);
        })),
        _ => {}
    }
    let address = |ip: &str| format!("{ip}:{}", env::var("PORT").unwrap());
    let listener = match habit.as_str() {
        "v6" => TcpListener::bind(address("[::1]")).unwrap(),
        "worker" => {
            let mut everywhere = rustix::thread::CpuSet::new();
            (0..rustix::thread::CpuSet::MAX_CPU).for_each(|cpu| everywhere.set(cpu));
            rustix::thread::sched_setaffinity(None, &everywhere).unwrap();
            std::io::stdin()
                .as_fd()
                .try_clone_to_owned()
                .unwrap()
                .into()
        }
        _ => TcpListener::bind(address("127.0.0.1")).unwrap(),
    };
    if habit == "master" {
        let mut worker = Command::new("sh");
        worker
            .args(["-c", &command("worker")])
            .stdin(OwnedFd::from(listener));
        return drop(worker.status());
    }
    for stream in listener.incoming() {
        let habit = habit.clone();
        thread::spawn(move || echo(stream?, &habit));
    }
}

fn echo(mut stream: TcpStream, habit: &str) -> std::io::Result<()> {
    static REQUESTS: AtomicUsize = AtomicUsize::new(0);
    stream.set_nodelay(true)?;
    let mut buffer = [0; 64];
    if habit == "fragile" && stream.peek(&mut buffer)? == 0 {
        std::process::exit(5);
    }
    loop {
        stream.read_exact(&mut buffer)?;
        match (habit, REQUESTS.fetch_add(1, Ordering::Relaxed)) {
            ("wrong", 20) => buffer[9] ^= 1,
            ("crashing", 20) => {
                eprintln!("out of cheese");
                std::process::exit(7);
            }
            ("worker", _) => {
                let cpus = crate::support::cpus().len();
                std::fs::write(format!("on-{cpus}"), "")?;
            }
            ("lazy", 0) => drop(std::fs::read("first-request")),
            ("chatty", _) => println!("{}", "chatter ".repeat(10_000)),
            ("sluggish", _) => thread::sleep(Duration::from_millis(2)),
            // Slow at first, so that the client's 5 ms of warm-up cannot reach the stall.
            ("stalling", ..8) => thread::sleep(Duration::from_millis(1)),
            ("stalling", 8) => thread::sleep(Duration::from_millis(200)),
            _ => {}
        }
        let (first, rest) = buffer.split_at(if habit == "splitting" { 5 } else { 64 });
        stream.write_all(first)?;
        stream.write_all(rest)?;
    }
}
