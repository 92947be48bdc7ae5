//! Accepting at the descriptor limit, and beside another process.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "Linux's descriptor numbers, limits and fork";

    /// A sibling process gets the connections of a shared listener that this one has not asked for.
    #[case(Every)]
    fn sibling_process_gets_its_share(subject: &Subject) {
        let (listener, address) = listener();
        listener.set_shared(true);
        let (go, wait_for_go) = descriptor_pair();
        let serve = |name: &str| {
            listener
                .accept()
                .unwrap()
                .write_all(name.as_bytes())
                .unwrap()
        };
        let sibling = sys::Forked::run(|| {
            wait_for_go.expect("go");
            subject.run(|| (0..5).for_each(|_| serve("sibling")));
        });
        subject.run(|| {
            let first = spawn(move || Peer::connect(address));
            serve("parent");
            first.join().unwrap().expect("parent");
            let clients = [(); 5].map(|()| Peer::connect(address));
            // Time enough for this process to take them, if it would.
            sleep(MOMENT);
            sys::socket(&go).send(b"go").unwrap();
            clients.iter().for_each(|client| client.expect("sibling"));
        });
        sibling.join();
    }

    /// Closing one copy of a listener leaves the others non-blocking, so that their accepts do not hang.
    #[case(Every)]
    fn closing_a_copy_spares_the_others(subject: &Subject) {
        let (listener, _) = listener();
        let copy = listener.with_socket(|socket| socket.try_clone()).unwrap();
        let copy = TcpListener::from_std(copy.into()).unwrap();
        drop(listener);
        copy.set_read_timeout(Some(ms(1)));
        subject.run(|| fails_with(copy.accept(), ErrorKind::TimedOut));
    }

    /// At the descriptor limit a waiting accept gets the error; retries do not spin, and the backlog is served later.
    #[case(Every)]
    fn descriptor_limit_is_reported(subject: &Subject) {
        sys::limit_descriptors(64);
        subject.run(|| {
            let (listener, address) = listener();
            let listener = Rc::new(listener);
            let client = sys::unconnected_socket();
            let hoard = sys::take_every_descriptor();
            let acceptor = spawn_on(&listener, Listener::accept);
            client.connect(&address.into()).unwrap();
            expect!(acceptor.join().unwrap(), Err(error) if error.raw_os_error() == Some(libc::EMFILE));
            let retrier = spawn_on(&listener, |listener| std::iter::repeat_with(|| listener.accept()).find_map(Result::ok));
            stays_idle(|| sleep(ms(100)));
            drop(hoard);
            Peer(client).expect_accepted_as(&retrier.join().unwrap().unwrap());
        });
    }

    /// Connections that were accepted ahead are still handed out once the descriptor limit is hit.
    #[case(AnyRing, DIRECT_ACCEPT, MULTISHOT_ACCEPT)]
    fn descriptor_limit_spares_the_buffer(subject: &Subject) {
        sys::limit_descriptors(64);
        subject.run(|| {
            let (listener, address) = listener();
            let clients = [(); 5].map(|()| Peer::connect(address));
            let mut hoard = sys::take_every_descriptor();
            hoard.truncate(hoard.len() - 3);
            let accept = |client: &Peer| {
                let connection = listener.accept().unwrap();
                client.expect_accepted_as(&connection);
                connection
            };
            let _first = accept(&clients[0]);
            sleep(MOMENT);
            let _buffered = [accept(&clients[1]), accept(&clients[2])];
            expect!(listener.accept(), Err(error) if error.raw_os_error() == Some(libc::EMFILE));
            drop(hoard);
            clients[3..].iter().for_each(|client| drop(accept(client)));
        });
    }

    /// An accepted descriptor with the number 0 is valid and usable.
    #[case(Every)]
    fn descriptor_zero_is_valid(subject: &Subject) {
        subject.run(|| {
            let (listener, address) = listener();
            let client = Peer::connect(address);
            sys::close_standard_input();
            let mut connection = listener.accept().unwrap();
            same(
                "its number",
                std::os::fd::AsRawFd::as_raw_fd(&connection.descriptor().unwrap()),
                0,
            );
            connection.write_all(b"zero").unwrap();
            client.expect("zero");
        });
        // It takes the free number, and stands in for the standard input that was there.
        std::mem::forget(std::fs::File::open("/dev/null").unwrap());
    }

    /// An accepted descriptor is non-blocking and close-on-exec.
    #[case(Every)]
    fn accepted_descriptor_has_its_flags(subject: &Subject) {
        for is_shared in [false, true] {
            subject.run(|| {
                let (listener, address) = listener();
                listener.set_shared(is_shared);
                let acceptor = spawn_parked(move || listener.accept().unwrap());
                let _client = Peer::connect(address);
                let connection = acceptor.join().unwrap().descriptor().unwrap();
                let status = rustix::fs::fcntl_getfl(&connection).unwrap();
                check(
                    status.contains(rustix::fs::OFlags::NONBLOCK),
                    "non-blocking",
                    status,
                );
                same(
                    "its flags",
                    rustix::io::fcntl_getfd(&connection).unwrap(),
                    rustix::io::FdFlags::CLOEXEC,
                );
            });
        }
    }
);
