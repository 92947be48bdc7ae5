use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::Value;
use tempfile::TempDir;

pub const RINGMARK: &str = env!("CARGO_BIN_EXE_ringmark");
pub const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data");

/// An empty folder to run in.
pub struct Sandbox(TempDir);

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs `before` in a shell, which then becomes ringmark with these arguments.
    pub fn command(&self, before: &str, arguments: &str) -> Command {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            &format!("{before}\nexec \"$0\" {arguments}"),
            RINGMARK,
        ]);
        command
            .current_dir(&self.0)
            .env_remove("GITHUB_STEP_SUMMARY")
            .env_remove("GITHUB_OUTPUT");
        command
    }

    pub fn run_after(&self, before: &str, arguments: &str) -> Ran {
        self.command(before, arguments).output().unwrap().into()
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.run_after("", arguments)
    }

    /// Runs under a seccomp filter that refuses one system call, as a container's may.
    pub fn run_refusing(&self, call: i64, arguments: &str) -> Ran {
        self.run_filtered(call, SeccompAction::Errno(libc::EPERM as u32), arguments)
    }

    pub fn run_filtered(&self, call: i64, refuse: SeccompAction, arguments: &str) -> Ran {
        let arch = env::consts::ARCH.try_into().unwrap();
        let filter =
            SeccompFilter::new([(call, vec![])].into(), SeccompAction::Allow, refuse, arch);
        let filtered = || {
            seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
            self.run(arguments)
        };
        thread::scope(|scope| scope.spawn(filtered).join().unwrap())
    }

    /// A subject that `fake-worker.sh` plays.
    pub fn fake(&self, behaviour: &str) -> String {
        if !self.path(behaviour).exists() {
            std::os::unix::fs::symlink(format!("{DATA}/fake-worker.sh"), self.path(behaviour))
                .unwrap();
        }
        format!("poll:binary={behaviour}")
    }

    /// The arguments that gate a fake head against the steady fake base.
    pub fn fake_gate(&self, head: &str) -> String {
        format!(
            "gate -w pipe --base {} --head {}",
            self.fake("steady"),
            self.fake(head)
        )
    }

    /// The live processes that were started in here.
    pub fn processes(&self) -> Vec<PathBuf> {
        let here = self.0.path().canonicalize().unwrap();
        let all = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .map(|entry| entry.path());
        all.filter(|process| fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd == here))
            .collect()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    /// On either stream, however the lines are wrapped.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let both = format!("{}{}", self.stdout, self.stderr);
        let flat = both.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(flat.contains(words), "no {words:?} in:\n{both}");
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The cells of one metric, baseline first.
    pub fn cells(&self, metric: &str) -> Vec<Value> {
        let cells = self.json()["cells"].as_array().unwrap().clone();
        cells
            .into_iter()
            .filter(|cell| cell["metric"] == metric)
            .collect()
    }
}

pub fn json_file(path: impl AsRef<Path>) -> Option<Value> {
    Some(serde_json::from_slice(&fs::read(path).ok()?).expect("a result is never half written"))
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(
            began.elapsed() < Duration::from_secs(60),
            "it never happened"
        );
        thread::sleep(Duration::from_millis(10));
    }
}

/// True, after saying so, if the test must be skipped. Where skips are forbidden it fails.
pub fn skipped(lacking: bool, why: &str) -> bool {
    if lacking {
        assert!(
            env::var_os("RINGMARK_NO_SKIPS").is_none(),
            "cannot run: {why}"
        );
        std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped: {why}\n").as_bytes(),
        )
        .unwrap();
    }
    lacking
}

pub fn cpus() -> Vec<usize> {
    let allowed = rustix::thread::sched_getaffinity(None).unwrap();
    (0..rustix::thread::CpuSet::MAX_CPU)
        .filter(|&cpu| allowed.is_set(cpu))
        .collect()
}

pub fn skipped_for_one_cpu() -> bool {
    skipped(cpus().len() < 2, "the load client needs a second CPU")
}
