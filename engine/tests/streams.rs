//! End-to-end use of the public API. The contract itself is checked by the conformance suite.

mod common;

use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::rc::Rc;
use std::time::Duration;

use common::on_every_queue;
use ringmark_engine::*;

#[cfg(unix)]
fn pair() -> (UnixStream, UnixStream) {
    UnixStream::pair().unwrap()
}

#[cfg(windows)]
fn pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    near.set_nodelay(true).unwrap();
    (near, listener.accept().unwrap())
}

#[test]
fn many_connections_echo_more_than_their_buffers_hold() {
    let payload: Rc<Vec<u8>> = Rc::new((0..3_000_000u32).map(|at| (at % 251) as u8).collect());
    on_every_queue(|scheduler| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        scheduler.spawn(move || {
            for _ in 0..4 {
                let stream = listener.accept().unwrap();
                spawn(move || std::io::copy(&mut &stream, &mut &stream).unwrap());
            }
        });
        let client = move |payload: Rc<Vec<u8>>| {
            let stream = Rc::new(TcpStream::connect(address).unwrap());
            let (writer, sent) = (Rc::clone(&stream), payload.to_vec());
            spawn(move || {
                writer.write_all_owned(sent).0.unwrap();
                writer.shutdown(std::net::Shutdown::Write).unwrap();
            });
            let mut echoed = Vec::new();
            (&*stream).read_to_end(&mut echoed).unwrap();
            echoed == *payload
        };
        let clients: Vec<_> = (0..4)
            .map(|_| Rc::clone(&payload))
            .map(|payload| scheduler.spawn(move || client(payload)))
            .collect();
        assert!(clients.into_iter().all(|client| client.join().unwrap()));
    });
}

#[test]
fn killed_and_timed_out_readers_lose_no_byte() {
    on_every_queue(|scheduler| {
        let (mut near, far) = pair();
        let far = Rc::new(far);
        let test = || {
            for round in 0..200u8 {
                let reader = Rc::clone(&far);
                let reader = spawn(move || (&*reader).read(&mut [0; 8]).is_ok());
                (0..=round % 3).for_each(|_| yield_now());
                near.write_all(&[round]).unwrap();
                (0..round % 2).for_each(|_| yield_now());
                reader.kill();
                let mut byte = [0; 8];
                if reader.join().is_err() {
                    assert_eq!((&*far).read(&mut byte).unwrap(), 1);
                    assert_eq!(byte[0], round);
                }
                far.set_read_timeout(Some(Duration::from_micros(20)));
                assert_eq!(
                    (&*far).read(&mut byte).unwrap_err().kind(),
                    ErrorKind::TimedOut
                );
                far.set_read_timeout(None);
            }
        };
        scheduler.block_on(test).unwrap();
    });
}

#[test]
fn a_file_reads_back_what_was_written() {
    on_every_queue(|scheduler| {
        let test = || {
            let mut file = File::from_std(tempfile::tempfile().unwrap()).unwrap();
            file.write_all(b"hello world").unwrap();
            file.sync_data().unwrap();
            file.write_at(b"W", 6).unwrap();
            file.seek(SeekFrom::Start(0)).unwrap();
            std::io::read_to_string(file).unwrap()
        };
        assert_eq!(scheduler.block_on(test).unwrap(), "hello World");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn select_lookups_and_children_work_together() {
    on_every_queue(|scheduler| {
        let test = || {
            let (silent, _held) = pipe().unwrap();
            let (reader, mut writer) = pipe().unwrap();
            let watched = [(&*silent, Interest::Read), (&*reader, Interest::Read)];
            assert_eq!(
                select(&watched, Some(Duration::from_millis(1))).unwrap(),
                []
            );
            spawn(move || writer.write_all(b"x").unwrap());
            assert_eq!(select(&watched, None).unwrap(), [1]);
            assert!(lookup_host("localhost", None).unwrap()[0].is_loopback());
            let child = std::process::Command::new("sh")
                .args(["-c", "sleep 0.02; exit 7"])
                .spawn()
                .unwrap()
                .id();
            assert_eq!(
                wait_child(Some(child), None).unwrap().status.code(),
                Some(7)
            );
        };
        scheduler.block_on(test).unwrap();
    });
}

#[test]
fn a_deadlock_is_an_error_and_unwinds_the_fiber() {
    on_every_queue(|scheduler| {
        let witness = Rc::new(());
        let held = Rc::clone(&witness);
        let result = scheduler.block_on(move || {
            let _held = held;
            park();
        });
        assert!(matches!(result, Err(QueueError::Deadlock)));
        assert_eq!(Rc::strong_count(&witness), 1);
    });
}
