//! A hand-written epoll loop: edge-triggered, registered once, `recv` and `send` on sockets, and no
//! read that could only say EAGAIN. A small round trip is four calls and a share of a wait.

use std::os::fd::OwnedFd;

use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, CreateFlags, Event, EventData, EventFlags};
use rustix::io::{Errno, ioctl_fionbio};
use rustix::net::{RecvFlags, SendFlags};

use super::party::{self, HandLoop, Next, Party, Score};
use crate::error::{Doing, Result};
use crate::runtime::{Job, Outcome, ready_on};

pub fn launch(job: Job<'_>) -> Result<Outcome> {
    let epoll = epoll::create(CreateFlags::CLOEXEC).doing("creating an epoll set")?;
    party::run(
        EpollLoop {
            epoll,
            events: Vec::with_capacity(1024),
            ends: Vec::new(),
        },
        ready_on("epoll"),
        job,
    )
}

struct EpollLoop {
    epoll: OwnedFd,
    events: Vec<Event>,
    ends: Vec<End>,
}

struct End {
    party: Party,
    readable: bool,
    /// Room to write is watched only once a write has blocked, as the events cost time.
    watches_room: bool,
}

impl HandLoop for EpollLoop {
    fn adopt(&mut self, parties: Vec<Party>) -> Result<()> {
        for (index, party) in parties.into_iter().enumerate() {
            ioctl_fionbio(party.reader(), true)
                .and_then(|()| ioctl_fionbio(party.writer(), true))
                .and_then(|()| {
                    epoll::add(
                        &self.epoll,
                        party.reader(),
                        key(index),
                        EventFlags::IN | EventFlags::ET,
                    )
                })
                .doing("watching a connection")?;
            self.ends.push(End {
                party,
                readable: false,
                watches_room: false,
            });
        }
        Ok(())
    }

    fn start(&mut self, score: &mut Score) -> Result<()> {
        for (index, end) in self.ends.iter_mut().enumerate().step_by(2) {
            end.party.call();
            end.advance(&self.epoll, index, score)?;
        }
        Ok(())
    }

    fn turn(&mut self, score: &mut Score) -> Result<()> {
        while score.goes_on() {
            self.events.clear();
            score.system_calls += 1;
            match epoll::wait(&self.epoll, spare_capacity(&mut self.events), None) {
                Err(Errno::INTR) => continue,
                outcome => outcome.doing("waiting")?,
            };
            for &Event { flags, data, .. } in &self.events {
                let index = data.u64() as usize;
                let end = &mut self.ends[index];
                end.readable |= flags != EventFlags::OUT;
                end.advance(&self.epoll, index, score)?;
            }
        }
        Ok(())
    }
}

fn key(index: usize) -> EventData {
    EventData::new_u64(index as u64)
}

impl End {
    /// Goes on until it would block.
    #[inline]
    fn advance(&mut self, epoll: &OwnedFd, index: usize, score: &mut Score) -> Result<()> {
        let socket = self.party.is_socket();
        loop {
            match self.party.next {
                Next::Write => {
                    let (writer, bytes) = (self.party.writer(), self.party.unwritten());
                    score.system_calls += 1;
                    let outcome = if socket {
                        rustix::net::send(writer, bytes, SendFlags::NOSIGNAL)
                    } else {
                        rustix::io::write(writer, bytes)
                    };
                    let wanted = bytes.len();
                    let count = match outcome {
                        Err(Errno::AGAIN) => 0,
                        outcome => outcome.doing("writing")?,
                    };
                    self.party.wrote(count);
                    if count < wanted {
                        return self.watch_room(epoll, index, score);
                    }
                }
                Next::Read if self.readable => {
                    let (reader, space) = self.party.inlet();
                    let wanted = space.len();
                    score.system_calls += 1;
                    let outcome = if socket {
                        rustix::net::recv(reader, space, RecvFlags::empty()).map(|(count, _)| count)
                    } else {
                        rustix::io::read(reader, space)
                    };
                    self.readable = outcome == Ok(wanted);
                    if outcome != Err(Errno::AGAIN) {
                        self.party.read(outcome.doing("reading")?, score)?;
                    }
                }
                Next::Read | Next::Rest => return Ok(()),
            }
        }
    }

    #[cold]
    fn watch_room(&mut self, epoll: &OwnedFd, index: usize, score: &mut Score) -> Result<()> {
        if std::mem::replace(&mut self.watches_room, true) {
            return Ok(());
        }
        score.system_calls += 1;
        let (writer, room) = (self.party.writer(), EventFlags::OUT | EventFlags::ET);
        if self.party.is_socket() {
            epoll::modify(epoll, writer, key(index), room | EventFlags::IN)
        } else {
            epoll::add(epoll, writer, key(index), room)
        }
        .doing("watching a connection")
    }
}
