//! Fiber stacks: reuse, and overflow.

use std::process::Command;

use crate::support::*;

/// Set in the process that is to overflow.
const VICTIM_VARIABLE: &str = "RINGMARK_CONFORM_OVERFLOW";

fn park_and_tell() -> usize {
    park();
    stack_address()
}

fn finish(handle: JoinHandle<usize>) -> usize {
    handle.fiber().unpark();
    handle.join().unwrap()
}

cases!(
    /// Requests that follow each other use one stack. Of several free ones, the last freed goes first.
    #[case(Every)]
    fn last_freed_stack_is_reused(subject: &Subject) {
        subject.run(|| {
            let request = || spawn_parked(park_and_tell);
            let serial = [(); 20].map(|()| finish(request()));
            same("the stacks", serial, [serial[0]; 20]);

            let [a, b, c] = [(); 3].map(|()| request());
            let [b, c, a] = [b, c, a].map(finish);
            check(a != b && b != c && c != a, "three stacks", [a, b, c]);
            same(
                "the stacks",
                [(); 3].map(|()| request()).map(finish),
                [a, c, b],
            );
        });
    }

    /// Recursion beyond the stack ends the process, with a message that names the fiber and the setting.
    #[case(Every)]
    fn overflow_names_the_fiber_and_the_setting(subject: &Subject) {
        if std::env::var_os(VICTIM_VARIABLE).is_some() {
            return run_on(subject.builder().stack_size(128 * 1024), || {
                fiber::set_name("bottomless");
                sleep(Duration::ZERO);
                use_stack(usize::MAX, &|| {});
            });
        }
        let victim = Command::new(std::env::current_exe().unwrap())
            .args(std::env::args_os().skip(1))
            .env(VICTIM_VARIABLE, "1")
            .output()
            .unwrap();
        check(!victim.status.success(), "the process dies", victim.status);
        let message = String::from_utf8_lossy(&victim.stderr);
        for words in ["fiber \"bottomless\"", "128 KiB", "`stack_size`"] {
            check(
                message.contains(words),
                &format!("a message with {words}"),
                &message,
            );
        }
    }
);
