//! Connecting to a host that has several addresses.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "Linux's many loopback addresses, and its silence at a full backlog";

    /// Silent and refusing addresses do not keep a later one from being tried, with or without a timeout.
    #[case(Every)]
    fn later_address_is_tried_meanwhile(subject: &Subject) {
        for timeout in [None, Some(patience())] {
            let host = Host::with(&[Silent, Refusing, Listening, Silent]);
            run_on(subject.builder().resolver(host.clone()), || {
                let mut stream = TcpStream::connect_host("host", host.port, timeout).unwrap();
                same(
                    "the peer",
                    stream.peer_addr().unwrap().ip(),
                    host.addresses[2],
                );
                let (accepted, _) = host.sockets[2].accept().unwrap();
                stream.write_all(b"hello").unwrap();
                reads(&accepted, "hello");
                let reader = spawn_parked(move || read_some(&stream).unwrap());
                accepted.send(b"back").unwrap();
                same_bytes(reader.join().unwrap(), "back");
            });
        }
    }

    /// The first address is the only one that is tried if it answers.
    #[case(Every)]
    fn best_address_wins(subject: &Subject) {
        let host = Host::with(&[Listening, Listening]);
        run_on(subject.builder().resolver(host.clone()), || {
            let stream = TcpStream::connect_host("host", host.port, None).unwrap();
            same(
                "the peer",
                stream.peer_addr().unwrap().ip(),
                host.addresses[0],
            );
            same(
                "the second was tried",
                sys::is_readable(&host.sockets[1], ms(0)),
                false,
            );
        });
    }

    /// If no address answers, the error is a refusal when all refuse, and otherwise the timeout, not early.
    #[case(Every)]
    fn no_address_answers(subject: &Subject) {
        let connect = |kinds: &[Behaviour], timeout| {
            let host = Host::with(kinds);
            let builder = subject.builder().resolver(host.clone());
            run_on(builder, || {
                TcpStream::connect_host("host", host.port, timeout)
            })
        };
        fails_with(connect(&[Refusing; 3], None), ErrorKind::ConnectionRefused);
        fails_with(connect(&[], None), ErrorKind::NotFound);
        times_out_after(ms(50), || {
            connect(&[Silent, Silent, Refusing], Some(ms(50)))
        });
    }
);

#[cfg(target_os = "linux")]
use host::{Behaviour, Behaviour::*, Host};

#[cfg(target_os = "linux")]
mod host {
    use std::net::SocketAddr;

    use crate::support::*;

    #[derive(Clone, Copy, PartialEq)]
    pub enum Behaviour {
        Listening,
        Refusing,
        /// Its backlog is full, so it drops every attempt.
        Silent,
    }

    /// One port on several loopback addresses, and the resolver that gives them.
    #[derive(Default)]
    pub struct Host {
        pub port: u16,
        pub addresses: Vec<IpAddr>,
        pub sockets: Vec<socket2::Socket>,
        backlog: Vec<std::net::TcpStream>,
    }

    impl Host {
        pub fn with(behaviours: &[Behaviour]) -> Arc<Self> {
            let mut host = Self::default();
            // Addresses of this process's own, so that no other case has the port on one of them.
            let [_, high, middle, low] = (std::process::id() << 2).to_be_bytes();
            for (&behaviour, rank) in behaviours.iter().zip(0..4) {
                let address = IpAddr::from([127, high, middle, low | rank]);
                let socket = sys::unconnected_socket();
                socket
                    .bind(&SocketAddr::new(address, host.port).into())
                    .unwrap();
                host.port = socket.local_addr().unwrap().as_socket().unwrap().port();
                if behaviour != Behaviour::Refusing {
                    socket.listen(0).unwrap();
                }
                if behaviour == Behaviour::Silent {
                    host.backlog
                        .push(std::net::TcpStream::connect((address, host.port)).unwrap());
                    same(
                        "the backlog is full",
                        sys::is_readable(&socket, patience()),
                        true,
                    );
                }
                host.addresses.push(address);
                host.sockets.push(socket);
            }
            host.into()
        }
    }

    impl Resolver for Host {
        fn addresses(&self, _host: &str) -> io::Result<Vec<IpAddr>> {
            Ok(self.addresses.clone())
        }

        fn name(&self, _address: IpAddr) -> io::Result<String> {
            Err(ErrorKind::Unsupported.into())
        }
    }
}
