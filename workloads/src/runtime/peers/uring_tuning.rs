//! The options of the hand-written io_uring loop. They bound what each feature could gain the engine.

use io_uring::IoUring;

use super::{Pool, refused};
use crate::error::Result;
use crate::spec::subject::{BUNDLES, FIXED_BUFFERS, FIXED_FILES};
use crate::{Error, Subject};

#[derive(Clone, Copy)]
pub struct Tuning {
    /// With one, receives are multishot.
    pub pool: Option<Pool>,
    pub fixed_files: bool,
    pub fixed_buffers: bool,
    pub bundles: bool,
    /// The CPU of the kernel's polling thread.
    pub sqpoll: Option<u32>,
}

impl Tuning {
    pub fn of(subject: &Subject, pool: Option<Pool>) -> Self {
        let values = &subject.values;
        Self {
            pool,
            fixed_files: values.get(&FIXED_FILES),
            fixed_buffers: values.get(&FIXED_BUFFERS),
            bundles: values.get(&BUNDLES),
            sqpoll: None,
        }
    }

    pub fn ring(&self, entries: u32) -> Result<IoUring> {
        let mut builder = IoUring::builder();
        match self.sqpoll {
            // It sleeps after a millisecond without work, which is the least that it takes.
            Some(cpu) => builder.setup_sqpoll(1).setup_sqpoll_cpu(cpu),
            None => builder
                .setup_single_issuer()
                .setup_defer_taskrun()
                .setup_taskrun_flag(),
        };
        let ring = builder
            .setup_submit_all()
            .setup_cqsize(entries * 8)
            .build(entries);
        let ring: IoUring = ring.map_err(|error| match self.sqpoll {
            Some(cpu) if error.raw_os_error() == Some(libc::EINVAL) => {
                Error::Unavailable(format!("SQPOLL cannot use CPU {cpu}"))
            }
            _ => refused("raw-uring", &error),
        })?;
        if self.bundles && !ring.params().is_feature_recvsend_bundle() {
            return Err(Error::Unavailable(
                "send bundles need Linux 6.10".to_owned(),
            ));
        }
        Ok(ring)
    }
}
