//! Rounds of transfers whose fibers time out and are killed at random.

use std::net::SocketAddr;

use fastrand::Rng;

use super::SoakFigures;
use crate::support::*;

const MAX_TRANSFER_BYTES: usize = 400_000;
const MAX_CALL_BYTES: usize = 40_000;
const MAX_PAUSE_MICROS: u64 = 300;

/// One scheduler, listener and file that last through every round.
pub(crate) struct Churn {
    shared: Rc<Shared>,
    scheduler: Scheduler,
}

struct Shared {
    random: RefCell<Rng>,
    figures: RefCell<SoakFigures>,
    /// Every transfer sends the start of these, and the file holds them.
    bytes: Vec<u8>,
    file: Rc<File>,
    /// The fibers that may be killed at any moment.
    victims: RefCell<Vec<Fiber>>,
    listener: TcpListener,
    address: SocketAddr,
}

impl Churn {
    pub fn new(subject: &Subject, seed: u64) -> Self {
        let queue = subject.tuned_queue(|options| options.workers(2));
        let builder = subject.without(FILE_SHORTCUTS).builder_on(queue);
        let ((listener, address), bytes) = (listener(), pattern(MAX_TRANSFER_BYTES));
        let shared = Shared {
            random: Rng::with_seed(seed).into(),
            figures: RefCell::default(),
            victims: RefCell::default(),
            file: file_holding(&bytes).into(),
            bytes,
            listener,
            address,
        };
        Self {
            shared: shared.into(),
            scheduler: builder.resolver(Gate::opened()).build().unwrap(),
        }
    }

    pub fn figures(&self) -> SoakFigures {
        *self.shared.figures.borrow()
    }

    pub fn round(&mut self) {
        let jobs: &[fn(&Rc<Shared>)] = &[
            Shared::over_tcp,
            Shared::through_the_file,
            Shared::look_up,
            #[cfg(unix)]
            |shared| {
                UnixStream::pair()
                    .map(|(one, other)| shared.transfer(one, other))
                    .unwrap()
            },
            #[cfg(unix)]
            |shared| {
                pipe()
                    .map(|(reader, writer)| shared.transfer(reader, writer))
                    .unwrap()
            },
        ];
        for &job in jobs {
            let shared = self.shared.clone();
            self.scheduler.spawn(move || job(&shared));
        }
        // What a Ring opens for its first job is then there from the first round on.
        self.scheduler
            .spawn(|| lookup_host("localhost", None).unwrap());
        let give_up = after(patience() * 2);
        while self.scheduler.live_fibers() > 0 {
            check(Instant::now() < give_up, "a round ends", "it hangs");
            self.scheduler.run_pass(ms(1)).unwrap();
            // Only between passes does a fiber hold a completion that it has not seen yet.
            let mut victims = self.shared.victims.borrow_mut();
            victims.retain(|victim| !victim.is_finished());
            victims
                .iter()
                .filter(|_| self.shared.up_to(8) == 1)
                .for_each(Fiber::kill);
        }
        self.shared.figures.borrow_mut().rounds += 1;
    }
}

impl Shared {
    fn up_to(&self, most: usize) -> usize {
        self.random.borrow_mut().usize(1..=most)
    }

    fn pause(&self) -> Duration {
        Duration::from_micros(self.random.borrow_mut().u64(..MAX_PAUSE_MICROS))
    }

    /// Half of the time there is none.
    fn timeout(&self) -> Option<Duration> {
        (self.up_to(2) == 1).then(|| self.pause())
    }

    /// `None` after a timeout.
    #[track_caller]
    fn unless_timed_out<T>(&self, result: io::Result<T>) -> Option<T> {
        if result
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::TimedOut)
        {
            self.figures.borrow_mut().timeouts += 1;
            return None;
        }
        Some(result.unwrap())
    }

    /// Runs `step` in a fiber until it has a result. The fiber is killed at random, and another goes on.
    fn despite_kills<T: 'static>(
        self: &Rc<Self>,
        step: impl Fn(&Self) -> Option<T> + 'static,
    ) -> T {
        let step = Rc::new(step);
        loop {
            let (shared, step) = (self.clone(), step.clone());
            let fiber = spawn(move || std::iter::repeat_with(|| step(&shared)).flatten().next());
            self.victims.borrow_mut().push(fiber.fiber());
            match self.up_to(3) {
                1 => (0..self.up_to(4)).for_each(|_| yield_now()),
                _ => sleep(self.pause()),
            }
            fiber.kill();
            match fiber.join() {
                Err(JoinError::Killed) => self.figures.borrow_mut().kills += 1,
                joined => return joined.unwrap().unwrap(),
            }
        }
    }

    fn over_tcp(self: &Rc<Self>) {
        let shared = self.clone();
        let client = spawn(move || {
            sleep(shared.pause());
            TcpStream::connect(shared.address).unwrap()
        });
        let server = self.despite_kills(|shared| {
            shared.listener.set_read_timeout(shared.timeout());
            shared.unless_timed_out(shared.listener.accept())
        });
        let client = client.join().unwrap();
        client.set_nodelay(true).unwrap();
        self.transfer(server, client);
    }

    fn look_up(self: &Rc<Self>) {
        let addresses = self.despite_kills(|shared| {
            shared.unless_timed_out(lookup_host("localhost", shared.timeout()))
        });
        same("the addresses", addresses, [Ipv4Addr::LOCALHOST]);
    }

    fn through_the_file(self: &Rc<Self>) {
        (&*self.file).rewind().unwrap();
        same(
            "bytes read",
            self.read_and_verify(self.file.clone()),
            self.bytes.len(),
        );
        self.file.set_read_timeout(None);
    }

    fn transfer<R: kind::Readable + 'static, W: kind::Writable + 'static>(
        self: &Rc<Self>,
        reader: Stream<R>,
        mut writer: Stream<W>,
    ) {
        let (len, written) = (self.up_to(MAX_TRANSFER_BYTES), Rc::new(Cell::new(0)));
        let (shared, count) = (self.clone(), written.clone());
        let sender = spawn(move || {
            while count.get() < len {
                let end = len.min(count.get() + shared.up_to(MAX_CALL_BYTES));
                writer.set_write_timeout(shared.timeout());
                let moved = shared.unless_timed_out(writer.write(&shared.bytes[count.get()..end]));
                count.update(|count| count + moved.unwrap_or(0));
                if shared.up_to(3) == 1 {
                    sleep(shared.pause());
                }
            }
        });
        // A killed writer cannot know whether its last write went out, so that one may or may not arrive.
        let unsure_bytes = if self.up_to(4) == 1 {
            MAX_CALL_BYTES
        } else {
            0
        };
        let (victim, pause) = (sender.fiber(), self.pause() * 4);
        let killer = (unsure_bytes > 0).then(|| {
            spawn(move || {
                sleep(pause);
                victim.kill();
            })
        });
        let read = self.read_and_verify(reader.into());
        let allowed = written.get()..=written.get() + unsure_bytes;
        check(
            allowed.contains(&read),
            "every byte that was written is read",
            (read, allowed),
        );
        self.figures.borrow_mut().kills += u64::from(sender.join().is_err());
        join_all(killer);
    }

    /// Reads to the end, and returns how many bytes there were.
    fn read_and_verify<K: kind::Readable + 'static>(
        self: &Rc<Self>,
        stream: Rc<Stream<K>>,
    ) -> usize {
        let position = Cell::new(0);
        self.despite_kills(move |shared| {
            stream.set_read_timeout(shared.timeout());
            let mut into = vec![0; shared.up_to(MAX_CALL_BYTES)];
            let result = if into.len() % 2 == 0 {
                (&*stream).read(&mut into)
            } else {
                let result;
                (result, into) = stream.read_owned(into);
                result
            };
            let count = shared.unless_timed_out(result)?;
            let start = position.replace(position.get() + count);
            same_bytes(
                &into[..count],
                &shared.bytes[start..shared.bytes.len().min(start + count)],
            );
            shared.figures.borrow_mut().bytes += count as u64;
            (count == 0).then_some(start)
        })
    }
}
