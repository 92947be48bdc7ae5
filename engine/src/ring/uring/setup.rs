//! Creating a ring, and finding out what it can do.

use std::io;

use io_uring::{IoUring, Probe, opcode};

use super::kernel::Kernel;
use crate::RingOptions;
use crate::ring::{KernelLevel, Refusal, UringFeatures};
use crate::sys::counted;

/// Multishots post without a submission, so the completion queue is the larger by far.
const COMPLETIONS_PER_SUBMISSION: u32 = 16;

pub(super) fn open(options: &mut RingOptions) -> Result<Kernel, Refusal> {
    let mut faults = options.faults.take();
    if let Some(error) = faults.as_mut().and_then(|faults| faults.setup()) {
        return Err(Refusal::Setup(error));
    }
    let allowed = match options.kernel {
        KernelLevel::V5_19 => UringFeatures::COOP_TASKRUN,
        KernelLevel::V6_1 => {
            UringFeatures::COOP_TASKRUN
                | UringFeatures::DEFER_TASKRUN
                | UringFeatures::MULTISHOT_RECV
        }
        KernelLevel::Latest => UringFeatures::all(),
    };
    let (ring, mut features) = create(options.depth, allowed).map_err(Refusal::Setup)?;
    let mut probe = Probe::new();
    counted(ring.submitter().register_probe(&mut probe)).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidInput => Refusal::OldKernel,
        _ => Refusal::Setup(error),
    })?;
    // A multishot shares its opcode with the one-shot, so an opcode of the same release stands for it.
    if !probe.is_supported(opcode::Socket::CODE) {
        return Err(Refusal::OldKernel);
    }
    let (has, system) = (
        |code| probe.is_supported(code),
        counted(rustix::system::uname()),
    );
    features.set(UringFeatures::MULTISHOT_RECV, has(opcode::SendZc::CODE));
    features.set(UringFeatures::MULTISHOT_READ, has(opcode::ReadMulti::CODE));
    let no_iowait = ring.params().is_feature_no_iowait();
    features.set(UringFeatures::NO_IOWAIT, no_iowait);
    let lets_files_go = is_at_least(&system.release().to_string_lossy(), [6, 13]);
    features.set(UringFeatures::FIXED_FILES, lets_files_go);

    let mut kernel = Kernel::new(ring, features & allowed);
    // A filter may allow the creation and refuse the rest.
    kernel.try_nop().map_err(Refusal::Enter)?;
    kernel.confine_workers(options.workers);
    kernel.faults = faults;
    Ok(kernel)
}

/// A new ring like that one, whose task work runs as soon as it can.
pub(super) fn without_deferring(old: &Kernel) -> io::Result<Kernel> {
    let features = old.features - UringFeatures::DEFER_TASKRUN;
    let (ring, _) = create_with(old.ring.params().sq_entries(), features)?;
    let mut kernel = Kernel::new(ring, features);
    kernel.confine_workers(old.worker_limit);
    Ok(kernel)
}

/// For a change in behaviour that no flag or opcode came with.
fn is_at_least(release: &str, wanted: [u32; 2]) -> bool {
    let numbers = release.split(|character: char| !character.is_ascii_digit());
    numbers
        .map_while(|number| number.parse::<u32>().ok())
        .ge(wanted)
}

/// Steps down through the ways of running task work until the kernel takes one.
fn create(depth: u32, allowed: UringFeatures) -> io::Result<(IoUring, UringFeatures)> {
    let deferred = UringFeatures::COOP_TASKRUN | UringFeatures::DEFER_TASKRUN;
    for features in [deferred, UringFeatures::COOP_TASKRUN]
        .into_iter()
        .filter(|features| allowed.contains(*features))
    {
        match create_with(depth, features) {
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {}
            created => return created,
        }
    }
    create_with(depth, UringFeatures::empty())
}

fn create_with(depth: u32, features: UringFeatures) -> io::Result<(IoUring, UringFeatures)> {
    let mut builder = IoUring::builder();
    builder
        .dontfork()
        .setup_clamp()
        .setup_cqsize(depth * COMPLETIONS_PER_SUBMISSION);
    if features.contains(UringFeatures::COOP_TASKRUN) {
        // Without the flag, nothing would show that completions wait for an entry into the kernel.
        builder
            .setup_submit_all()
            .setup_coop_taskrun()
            .setup_taskrun_flag();
    }
    if features.contains(UringFeatures::DEFER_TASKRUN) {
        builder.setup_single_issuer().setup_defer_taskrun();
    }
    Ok((counted(builder.build(depth))?, features))
}

#[cfg(test)]
mod tests {
    use super::is_at_least;

    #[test]
    fn releases_are_compared_by_number() {
        for newer in ["6.13", "6.13.0-rc1", "6.14.0-27-generic", "7.0.1"] {
            assert!(is_at_least(newer, [6, 13]), "{newer}");
        }
        for older in ["6.12.57+deb13", "6.2.16", "5.19.0", ""] {
            assert!(!is_at_least(older, [6, 13]), "{older}");
        }
    }
}
