//! Channels and a mutex, on our fibers and on tokio.

use std::future::{poll_fn, ready};
use std::ops::DerefMut;
use std::task::Poll;

use ringmark_engine::sync as ours;
use tokio::sync as theirs;

use crate::contenders::{Contender, Fibers, Tokio};

pub trait Message: Send + 'static {}

impl<T: Send + 'static> Message for T {}

/// A call on a closed channel panics.
pub trait Coordinator: Contender {
    type Sender<T: Message>: Clone + Message;
    type Receiver<T: Message>: Message;
    type Reply: Message;
    type Answer;
    type Mutex: Default + Message + Sync;

    fn channel<T: Message>(capacity: usize) -> (Self::Sender<T>, Self::Receiver<T>);

    async fn send<T: Message>(sender: &Self::Sender<T>, message: T);

    fn send_from_thread<T: Message>(sender: &Self::Sender<T>, message: T);

    async fn recv<T: Message>(receiver: &mut Self::Receiver<T>) -> T;

    fn oneshot() -> (Self::Reply, Self::Answer);

    fn reply(reply: Self::Reply);

    async fn answer(answer: Self::Answer);

    async fn lock(mutex: &Self::Mutex) -> impl DerefMut<Target = u64>;

    /// The cheapest way to let other tasks run.
    async fn give_way();
}

impl Coordinator for Fibers {
    type Sender<T: Message> = ours::Sender<T>;
    type Receiver<T: Message> = ours::Receiver<T>;
    type Reply = ours::OneshotSender<()>;
    type Answer = ours::OneshotReceiver<()>;
    type Mutex = ours::Mutex<u64>;

    fn channel<T: Message>(capacity: usize) -> (Self::Sender<T>, Self::Receiver<T>) {
        ours::channel(capacity)
    }

    async fn send<T: Message>(sender: &Self::Sender<T>, message: T) {
        sender.send(message).unwrap();
    }

    fn send_from_thread<T: Message>(sender: &Self::Sender<T>, message: T) {
        sender.send(message).unwrap();
    }

    fn recv<T: Message>(receiver: &mut Self::Receiver<T>) -> impl Future<Output = T> {
        ready(receiver.recv().unwrap())
    }

    fn oneshot() -> (Self::Reply, Self::Answer) {
        ours::oneshot()
    }

    fn reply(reply: Self::Reply) {
        reply.send(()).unwrap();
    }

    async fn answer(answer: Self::Answer) {
        answer.recv().unwrap();
    }

    async fn lock(mutex: &Self::Mutex) -> impl DerefMut<Target = u64> {
        mutex.lock().unwrap()
    }

    async fn give_way() {
        ringmark_engine::yield_now();
    }
}

impl Coordinator for Tokio {
    type Sender<T: Message> = theirs::mpsc::Sender<T>;
    type Receiver<T: Message> = theirs::mpsc::Receiver<T>;
    type Reply = theirs::oneshot::Sender<()>;
    type Answer = theirs::oneshot::Receiver<()>;
    type Mutex = theirs::Mutex<u64>;

    fn channel<T: Message>(capacity: usize) -> (Self::Sender<T>, Self::Receiver<T>) {
        theirs::mpsc::channel(capacity)
    }

    async fn send<T: Message>(sender: &Self::Sender<T>, message: T) {
        sender.send(message).await.unwrap();
    }

    fn send_from_thread<T: Message>(sender: &Self::Sender<T>, message: T) {
        sender.blocking_send(message).unwrap();
    }

    async fn recv<T: Message>(receiver: &mut Self::Receiver<T>) -> T {
        receiver.recv().await.unwrap()
    }

    fn oneshot() -> (Self::Reply, Self::Answer) {
        theirs::oneshot::channel()
    }

    fn reply(reply: Self::Reply) {
        reply.send(()).unwrap();
    }

    async fn answer(answer: Self::Answer) {
        answer.await.unwrap();
    }

    fn lock(mutex: &Self::Mutex) -> impl Future<Output = impl DerefMut<Target = u64>> {
        mutex.lock()
    }

    /// Its own `yield_now` polls the I/O driver, which takes a system call.
    async fn give_way() {
        let mut has_yielded = false;
        poll_fn(|context| {
            if std::mem::replace(&mut has_yielded, true) {
                return Poll::Ready(());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        })
        .await;
    }
}
