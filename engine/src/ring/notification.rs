//! The notification handle, and the thread that raises it at deadlines.

use std::io;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Instant;

use crate::sync::{Bell, lock};
use crate::sys::{self, Notifier};

pub(super) struct Notification {
    shared: Arc<Shared>,
    alarm_thread: Option<JoinHandle<()>>,
}

struct Shared {
    notifier: Arc<Notifier>,
    alarm: Mutex<Alarm>,
    bell: Bell,
}

#[derive(Default)]
struct Alarm {
    due: Option<Instant>,
    /// When the thread looks again by itself.
    next_look: Option<Instant>,
    closing: bool,
}

impl Notification {
    pub fn new() -> io::Result<Self> {
        let notifier = Arc::new(Notifier::new()?);
        let shared = Arc::new(Shared {
            notifier,
            alarm: Mutex::default(),
            bell: Bell::default(),
        });
        let for_thread = Arc::clone(&shared);
        let thread = sys::spawn_quiet_thread("ringmark-alarm", move || for_thread.keep_time())?;
        Ok(Self {
            shared,
            alarm_thread: Some(thread),
        })
    }

    pub fn notifier(&self) -> &Arc<Notifier> {
        &self.shared.notifier
    }

    /// Raises the handle at `due`, and no longer at the time that was set before.
    pub fn set_alarm(&self, due: Option<Instant>) {
        let mut alarm = lock(&self.shared.alarm);
        alarm.due = due;
        if due.is_some_and(|due| alarm.next_look.is_none_or(|next_look| due < next_look)) {
            alarm.next_look = due;
            drop(alarm);
            self.shared.bell.ring_one();
        }
    }

    /// Also stops the alarm, whose deadline the caller has dealt with.
    pub fn clear(&self) {
        self.set_alarm(None);
        self.shared.notifier.clear();
    }
}

impl Shared {
    fn keep_time(&self) {
        let mut alarm = lock(&self.alarm);
        while !alarm.closing {
            if alarm.due.take_if(|due| *due <= Instant::now()).is_some() {
                self.notifier.raise();
            }
            alarm.next_look = alarm.due;
            let timeout = sys::time_left(alarm.due);
            alarm = self.bell.wait(alarm, timeout);
        }
    }
}

impl Drop for Notification {
    fn drop(&mut self) {
        lock(&self.shared.alarm).closing = true;
        self.shared.bell.ring_one();
        drop(self.alarm_thread.take().map(JoinHandle::join));
    }
}
