//! Where the Ring's threads leave their answers.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::backend::Answer;
use crate::sync::lock;
use crate::sys::{Notifier, zero_unless};

type Waker = Box<dyn Fn() + Send + Sync>;

#[derive(Default)]
pub(super) struct Mailbox {
    contents: Mutex<Contents>,
    /// Unset while no thread can post, and then nothing here takes the lock.
    waker: OnceLock<Waker>,
}

#[derive(Default)]
struct Contents {
    answers: Vec<Answer>,
    owner_asleep: bool,
    notifier: Option<Arc<Notifier>>,
}

impl Mailbox {
    pub fn has_waker(&self) -> bool {
        self.waker.get().is_some()
    }

    pub fn set_waker(&self, waker: impl Fn() + Send + Sync + 'static) {
        self.waker.get_or_init(|| Box::new(waker));
    }

    pub fn announce_on(&self, notifier: Arc<Notifier>) {
        lock(&self.contents).notifier = Some(notifier);
    }

    /// Leaves the answers, and returns the call that wakes the owner if it sleeps.
    pub fn deliver<I: IntoIterator<Item = Answer>>(
        &self,
        answers: I,
    ) -> impl FnOnce() + use<'_, I> {
        let mut contents = lock(&self.contents);
        contents.answers.extend(answers);
        if let Some(notifier) = &contents.notifier {
            // Under the lock, so that an answer is never announced after it was taken.
            notifier.raise();
        }
        let waker = self
            .waker
            .get()
            .filter(|_| std::mem::take(&mut contents.owner_asleep));
        move || waker.into_iter().for_each(|wake| wake())
    }

    /// Runs the backend's own wait, with no timeout left if answers are here already, and takes them.
    #[inline(always)]
    pub fn sleep<T>(
        &self,
        mut timeout: Option<Duration>,
        answers: &mut Vec<Answer>,
        wait: impl FnOnce(Option<Duration>) -> T,
    ) -> T {
        if !self.has_waker() {
            return wait(timeout);
        }
        if timeout != Some(Duration::ZERO) {
            let mut contents = lock(&self.contents);
            contents.owner_asleep = contents.answers.is_empty();
            timeout = zero_unless(contents.owner_asleep, timeout);
        }
        let waited = wait(timeout);
        let mut contents = lock(&self.contents);
        contents.owner_asleep = false;
        answers.append(&mut contents.answers);
        waited
    }

    pub fn has_answers(&self) -> bool {
        self.has_waker() && !lock(&self.contents).answers.is_empty()
    }
}
