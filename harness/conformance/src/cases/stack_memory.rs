//! The memory of spare stacks.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "Linux's count of resident memory in /proc";

    /// After a burst of deep recursion, idle stacks beyond `spare_stacks` give their memory back.
    #[case(Every)]
    fn spare_stacks_give_memory_back(subject: &Subject) {
        const FIBERS: usize = 32;
        const SPARES: usize = 4;
        const DEPTH_BYTES: usize = 512 * 1024;
        if crate::sys::is_under_valgrind() {
            skip("valgrind's own memory counts as resident");
        }
        let resident_bytes = || {
            let status = procfs::process::Process::myself().unwrap().status();
            status.unwrap().rssanon.unwrap() as usize * 1024
        };
        let builder = subject.builder().stack_size(2 * DEPTH_BYTES);
        run_on(builder.spare_stacks(SPARES), || {
            let before = resident_bytes();
            let stacks_held = || resident_bytes().saturating_sub(before) / DEPTH_BYTES;
            let burst = [(); FIBERS].map(|()| spawn_parked(|| use_stack(DEPTH_BYTES, &park)));
            let at_peak = stacks_held();
            check(
                at_peak >= FIBERS - SPARES,
                "the burst takes memory",
                at_peak,
            );
            for deep in burst {
                deep.fiber().unpark();
                deep.join().unwrap();
            }
            let give_up = after(patience());
            while stacks_held() > 2 * SPARES && Instant::now() < give_up {
                sleep(ms(50));
            }
            let kept = stacks_held();
            check(kept <= 2 * SPARES, "about 4 stacks' worth is kept", kept);
        });
    }
);
