//! The thread behind the notification handle.
//!
//! A port cannot be polled, nor looked at without taking its packets. Once the handle is in use,
//! this thread takes them all, raises the handle, and the owner collects them from here.

use std::io;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use super::overlapped::Packet;
use super::port::Port;
use crate::sync::{Bell, lock};
use crate::sys::{self, Notifier};

pub(super) struct Pump {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    port: Arc<Port>,
    tray: Mutex<Tray>,
    bell: Bell,
}

#[derive(Default)]
struct Tray {
    packets: Vec<Packet>,
    /// Why the thread has ended.
    failure: Option<io::Error>,
    closing: bool,
}

impl Pump {
    pub fn start(port: &Arc<Port>, depth: usize, notifier: &Arc<Notifier>) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            port: Arc::clone(port),
            tray: Mutex::default(),
            bell: Bell::default(),
        });
        let (for_thread, notifier) = (Arc::clone(&shared), Arc::clone(notifier));
        let thread =
            sys::spawn_quiet_thread("ringmark-pump", move || for_thread.run(depth, &notifier))?;
        Ok(Self {
            shared,
            thread: Some(thread),
        })
    }

    /// As [`Port::take`], but with no limit.
    pub fn take(&self, timeout: Option<Duration>, packets: &mut Vec<Packet>) -> io::Result<()> {
        let mut tray = lock(&self.shared.tray);
        if tray.packets.is_empty() && tray.failure.is_none() && timeout != Some(Duration::ZERO) {
            tray = self.shared.bell.wait(tray, timeout);
        }
        packets.append(&mut tray.packets);
        match &tray.failure {
            Some(error) => Err(io::Error::new(error.kind(), error.to_string())),
            None => Ok(()),
        }
    }

    pub fn has_packets(&self) -> bool {
        any_answers(&lock(&self.shared.tray).packets)
    }
}

/// The mailbox announces its own answers, so its wake-ups are no news.
fn any_answers(packets: &[Packet]) -> bool {
    packets.iter().any(|packet| *packet != Packet::WAKE_UP)
}

impl Shared {
    fn run(&self, depth: usize, notifier: &Notifier) {
        let mut packets = Vec::new();
        loop {
            let failure = self.port.take(None, depth, &mut packets).err();
            let mut tray = lock(&self.tray);
            if failure.is_some() || any_answers(&packets) {
                // Under the lock, so that a packet is never announced after it was taken.
                notifier.raise();
            }
            tray.packets.append(&mut packets);
            tray.failure = failure;
            let is_over = tray.closing || tray.failure.is_some();
            drop(tray);
            self.bell.ring_one();
            if is_over {
                return;
            }
        }
    }
}

impl Drop for Pump {
    fn drop(&mut self) {
        lock(&self.shared.tray).closing = true;
        self.shared.port.wake();
        drop(self.thread.take().map(JoinHandle::join));
    }
}
