//! Unmodified blocking libraries, with both ends of many connections on one thread.
//!
//! If any of their calls blocked the thread, its peer could never answer.

#[path = "../common/mod.rs"]
mod common;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod tls;
mod websocket;

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use ringmark_engine::{Scheduler, TcpListener, TcpStream, sleep, spawn};

/// Both ends fit in the 256 descriptors that macOS allows by default, with two tests at once.
const CONNECTIONS: usize = 50;

/// Holds each client until all have shaken hands, so that every connection is open at once.
struct Gate(Cell<usize>);

impl Gate {
    fn pass(&self) {
        self.0.update(|missing| missing - 1);
        while self.0.get() > 0 {
            sleep(Duration::from_millis(1));
        }
    }
}

/// The first client's is too long for the socket's buffers, so its writes suspend too.
fn message(client: usize) -> Vec<u8> {
    let length = if client == 0 { 400_000 } else { 37 * client };
    (0..length).map(|at| (at % 251 + client) as u8).collect()
}

fn run_pairs(
    scheduler: &Scheduler,
    server: impl Fn(TcpStream) + Clone + 'static,
    client: impl Fn(TcpStream, &Gate, Vec<u8>) + Clone + 'static,
) {
    let run = || {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let gate = Rc::new(Gate(Cell::new(CONNECTIONS)));
        let mut fibers = Vec::new();
        for number in 0..CONNECTIONS {
            let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            let far = listener.accept().unwrap();
            for end in [&near, &far] {
                end.set_nodelay(true).unwrap();
                end.with_socket(|socket| socket.set_send_buffer_size(64 * 1024))
                    .unwrap();
            }
            let (server, client, gate) = (server.clone(), client.clone(), gate.clone());
            fibers.push(spawn(move || server(far)));
            fibers.push(spawn(move || client(near, &gate, message(number))));
        }
        fibers.into_iter().for_each(|fiber| fiber.join().unwrap());
    };
    scheduler.block_on(run).unwrap();
}
