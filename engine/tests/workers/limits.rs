//! What changes the whole process, and so runs in one of its own.

use std::fs::File;
use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use ringmark_engine::socket2::{Domain, Socket, Type};
use ringmark_engine::worker::{Connection, Next, OffloadError, Workers, offload};
use ringmark_engine::{PollQueue, Scheduler};
use rustix::process::{Pid, Resource, Rlimit, WaitOptions, getrlimit, setrlimit, waitpid};

use crate::{eventually, in_own_process};

fn passes_alone(test: impl FnOnce()) {
    let outcome = in_own_process(test);
    assert!(outcome.status.success(), "{outcome:?}");
}

fn take_every_descriptor() -> Vec<File> {
    let limit = Rlimit {
        current: Some(64),
        ..getrlimit(Resource::Nofile)
    };
    setrlimit(Resource::Nofile, limit).unwrap();
    std::iter::from_fn(|| File::open("/dev/null").ok()).collect()
}

#[test]
fn an_await_works_with_no_descriptor_for_a_notifier() {
    passes_alone(|| {
        let scheduler = Scheduler::new(PollQueue::new().unwrap());
        let _taken = take_every_descriptor();
        let nap = || offload(|| std::thread::sleep(Duration::from_millis(20)));
        assert_eq!(
            scheduler.block_on(|| nap().unwrap().wait()).unwrap(),
            Ok(())
        );
    });
}

#[test]
fn accepting_resumes_once_descriptors_are_free() {
    passes_alone(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let greet = |to: &mut Connection| to.write_all(b"hi").map(|()| Next::Close);
        let options = Workers::options().threads(1).server_speaks_first(true);
        let workers = options.serve(listener, move |_| greet).unwrap();
        let client = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        let taken = take_every_descriptor();
        client.connect(&address.into()).unwrap();
        eventually(|| workers.counters().errors > 0);
        drop(taken);
        assert_eq!(io::read_to_string(TcpStream::from(client)).unwrap(), "hi");
    });
}

#[test]
fn a_pool_refuses_work_in_a_forked_child() {
    passes_alone(|| {
        offload(|| ()).unwrap().wait().unwrap();
        // SAFETY: the child only allocates, which the C library allows after a fork, and exits at once.
        let child = unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::_exit(i32::from(!matches!(
                    offload(|| ()),
                    Err(OffloadError::Forked)
                )));
            }
            child
        };
        let (_, status) = waitpid(Pid::from_raw(child), WaitOptions::empty())
            .unwrap()
            .unwrap();
        assert_eq!(status.exit_status(), Some(0));
    });
}
