//! Blocking work that ends when the case says so.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, Condvar, Mutex};

use ringmark_engine::queue::Lookup;
use ringmark_engine::stream::Resolver;
use ringmark_engine::{Operation, Request};

use super::eventually;

/// A resolver that holds every lookup until it is opened. Every host is the loopback address.
#[derive(Default)]
pub struct Gate {
    state: Mutex<State>,
    opened: Condvar,
}

#[derive(Default)]
struct State {
    is_open: bool,
    asked: usize,
}

impl Gate {
    pub const NAME: &str = "gate.test";

    pub fn closed() -> Arc<Self> {
        Arc::default()
    }

    pub fn opened() -> Arc<Self> {
        let gate = Self::closed();
        gate.open();
        gate
    }

    pub fn open(&self) {
        self.state.lock().unwrap().is_open = true;
        self.opened.notify_all();
    }

    pub fn lookup(self: &Arc<Self>, host: &str) -> Request {
        let lookup = Lookup {
            question: host.to_owned(),
            resolver: self.clone(),
        };
        Request::new(Operation::GetAddrInfo(Box::new(lookup)))
    }

    pub fn reverse_lookup(self: &Arc<Self>) -> Request {
        let lookup = Lookup {
            question: Ipv4Addr::LOCALHOST.into(),
            resolver: self.clone(),
        };
        Request::new(Operation::GetNameInfo(Box::new(lookup)))
    }

    /// How many lookups have begun.
    pub fn asked(&self) -> usize {
        self.state.lock().unwrap().asked
    }

    #[track_caller]
    pub fn until_asked(&self, count: usize) {
        eventually("the lookup starts", || self.asked() >= count);
    }

    fn pass_through(&self) {
        let mut state = self.state.lock().unwrap();
        state.asked += 1;
        drop(self.opened.wait_while(state, |state| !state.is_open));
    }
}

impl Resolver for Gate {
    fn addresses(&self, _host: &str) -> io::Result<Vec<IpAddr>> {
        self.pass_through();
        Ok(vec![Ipv4Addr::LOCALHOST.into()])
    }

    fn name(&self, _address: IpAddr) -> io::Result<String> {
        self.pass_through();
        Ok(Self::NAME.to_owned())
    }
}
