//! The IOCP backend.
//!
//! A handle is tied to the first port that uses it, for life. A socket that belongs to another
//! port is therefore polled and then called without blocking, and such a file goes to the workers.

mod accepts;
#[allow(unsafe_code)]
mod afd;
#[allow(unsafe_code)]
mod overlapped;
#[allow(unsafe_code)]
mod port;
mod pump;
#[allow(unsafe_code)]
mod winsock;

use std::collections::HashMap;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::sync::Arc;
use std::time::Duration;

use accepts::AcceptSet;
use overlapped::{InFlight, Packet};
use port::Port;
use pump::Pump;

use super::backend::{Answer, Backend, Key, Reply};
use super::mailbox::Mailbox;
use super::syscall::{Opcode, Syscall};
use super::{BackendKind, Refusal, RingOptions};
use crate::spec::QueueKind;
use crate::sys::{self, Notifier, RawHandle};
use crate::{Attempt, Capabilities, DescriptorKind};

pub(super) const KIND: BackendKind = BackendKind::Iocp;

struct Iocp {
    pump: Option<Pump>,
    port: Arc<Port>,
    in_flight: InFlight,
    /// What was taken from the port in this wait.
    packets: Vec<Packet>,
    depth: usize,
    /// The packet that each call, other than an accept, waits for.
    expected: HashMap<Key, Packet>,
    accepts: HashMap<Key, AcceptSet>,
    /// Answers that did not come from the port.
    immediate: Vec<Answer>,
    /// The last wait filled its batch, or replaced an accept, whose successor may be done already.
    may_have_more: bool,
}

pub(super) fn open(options: &mut RingOptions) -> Result<Box<dyn Backend>, Refusal> {
    let port = Port::new().map_err(Refusal::Port)?;
    Ok(Box::new(Iocp {
        pump: None,
        in_flight: InFlight::new(afd::Driver::open(&port).map_err(Refusal::Port)?),
        port: Arc::new(port),
        packets: Vec::new(),
        depth: port::MAX_PACKETS_PER_CALL.min(options.depth as usize),
        expected: HashMap::new(),
        accepts: HashMap::new(),
        immediate: Vec::new(),
        may_have_more: false,
    }))
}

impl Iocp {
    /// Whether it is made as an overlapped call. The first that is ties its handle to the port.
    fn overlaps(&self, call: &Syscall) -> bool {
        let handle = call.target.handle;
        let owns_socket = || {
            handle.is_socket()
                && call.target.kind != DescriptorKind::Datagram
                && handle.belongs_to(self.port.id(), || {
                    self.port.tie(handle.number() as _).is_ok()
                })
        };
        let owns_file = || {
            let twin = handle.file().ok().and_then(|file| file.overlapped());
            twin.is_some_and(|twin| {
                handle.belongs_to(self.port.id(), || {
                    self.port.tie(twin.as_raw_handle()).is_ok()
                })
            })
        };
        match call.opcode {
            // Winsock peeks in plain calls only.
            Opcode::Recv(_, peek) => !peek && owns_socket(),
            Opcode::Send(..) | Opcode::Accept { .. } => owns_socket(),
            Opcode::Connect(address) => address.get().as_socket().is_some() && owns_socket(),
            // An overlapped handle has no position.
            Opcode::Read(_, offset) | Opcode::Write(_, offset) => offset.is_some() && owns_file(),
            _ => false,
        }
    }

    fn answer_now(&mut self, key: Key, reply: Reply) {
        self.immediate.push(Answer::last(key, reply));
    }

    fn expect(&mut self, key: Key, begun: Result<Packet, Reply>) {
        match begun {
            Ok(packet) => drop(self.expected.insert(key, packet)),
            Err(reply) => self.answer_now(key, reply),
        }
    }

    fn take_packets(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        match &self.pump {
            Some(pump) => pump.take(timeout, &mut self.packets),
            None => self.port.take(timeout, self.depth, &mut self.packets),
        }
    }

    fn arrived(&mut self, packet: Packet, answers: &mut Vec<Answer>) {
        let Some((key, reply)) = self.in_flight.end(packet) else {
            return;
        };
        let Some(set) = self.accepts.get_mut(&key) else {
            self.expected.remove(&key);
            return answers.push(Answer::last(key, reply));
        };
        set.ended(packet, reply, &mut self.in_flight, answers);
        if set.is_over() {
            self.accepts.remove(&key);
        } else {
            self.may_have_more = true;
        }
    }
}

impl Backend for Iocp {
    fn kind(&self) -> BackendKind {
        KIND
    }

    fn capabilities(&self) -> Capabilities {
        QueueKind::Iocp.capabilities()
    }

    fn needs_worker(&self, call: &Syscall) -> bool {
        !call.target.handle.is_socket() && !self.overlaps(call)
    }

    #[allow(unsafe_code)]
    fn start(&mut self, key: Key, call: Syscall, attempt: Attempt) {
        let would_block = || Reply::Done(Err(io::ErrorKind::WouldBlock.into()));
        match call.opcode {
            Opcode::Poll { .. } => {
                let begun = self.in_flight.begin(key, &call);
                self.expect(key, begun);
            }
            // Cancelling a send that waits for room can cost the connection; cancelling a poll cannot.
            Opcode::Send(..) if attempt == Attempt::WouldBlock => {
                self.answer_now(key, would_block());
            }
            _ if !self.overlaps(&call) => {
                // SAFETY: this is the only copy, and it is answered after this.
                let result = unsafe { call.make() };
                self.answer_now(key, Reply::Done(result));
            }
            Opcode::Accept { multishot } => {
                match AcceptSet::start(key, call, multishot, &mut self.in_flight) {
                    Ok(set) => drop(self.accepts.insert(key, set)),
                    Err(reply) => self.answer_now(key, reply),
                }
            }
            _ => {
                let begun = self.in_flight.begin(key, &call);
                self.expect(key, begun);
            }
        }
    }

    fn cancel(&mut self, key: Key, _handle: RawHandle) {
        if let Some(packet) = self.expected.get(&key) {
            self.in_flight.cancel(*packet);
        } else if let Some(set) = self.accepts.get_mut(&key) {
            set.stop(&self.in_flight);
        }
    }

    /// A port has no batches of calls: each reaches the system in `start`.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn wait(
        &mut self,
        timeout: Option<Duration>,
        mailbox: &Mailbox,
        answers: &mut Vec<Answer>,
    ) -> io::Result<()> {
        let timeout = sys::zero_unless(self.immediate.is_empty(), timeout);
        let taken = mailbox.sleep(timeout, answers, |timeout| self.take_packets(timeout));
        answers.append(&mut self.immediate);
        self.may_have_more = self.packets.len() >= self.depth;
        let mut packets = std::mem::take(&mut self.packets);
        for packet in packets.drain(..) {
            self.arrived(packet, answers);
        }
        self.packets = packets;
        taken
    }

    fn has_work(&mut self) -> bool {
        !self.immediate.is_empty()
            || self
                .pump
                .as_ref()
                .map_or(self.may_have_more, Pump::has_packets)
    }

    fn listen_to(&mut self, mailbox: &Mailbox) -> io::Result<()> {
        let port = Arc::clone(&self.port);
        mailbox.set_waker(move || port.wake());
        Ok(())
    }

    fn announce_on(&mut self, notifier: &Arc<Notifier>) -> io::Result<()> {
        self.pump = Some(Pump::start(&self.port, self.depth, notifier)?);
        Ok(())
    }
}
