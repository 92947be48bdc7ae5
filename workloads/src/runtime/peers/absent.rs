//! Stands in for the peers in a build that lacks them.

use super::{Job, Outcome};
use crate::error::Result;
use crate::{Error, Subject};

pub fn launch(subject: &Subject, _job: Job<'_>) -> Result<Outcome> {
    let name = subject.name();
    Err(Error::Unavailable(format!(
        "{name} is not in this build: it needs Linux and `--features peers`"
    )))
}
