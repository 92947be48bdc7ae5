//! What the kernel says of this process and machine. Where it says nothing, nothing is concluded.

use std::collections::BTreeMap;

/// Reads the kernel's files, or in tests a scripted set of them.
pub enum Host {
    Real,
    #[cfg_attr(not(test), expect(dead_code))]
    Scripted(BTreeMap<&'static str, &'static str>),
}

impl Host {
    pub fn read(&self, path: &str) -> Option<String> {
        let text = match self {
            Self::Real => std::fs::read_to_string(path).ok()?,
            Self::Scripted(files) => (*files.get(path)?).to_owned(),
        };
        Some(text.trim().to_owned())
    }

    /// The rest of the line that starts with `name`.
    pub fn line(&self, path: &str, name: &str) -> Option<String> {
        self.read(path)?
            .lines()
            .find_map(|line| Some(line.strip_prefix(name)?.trim().to_owned()))
    }

    pub fn status(&self, field: &str) -> Option<String> {
        self.line("/proc/self/status", &format!("{field}:"))
    }

    pub fn has_seccomp_filter(&self) -> bool {
        self.status("Seccomp").as_deref() == Some("2")
    }

    /// The soft and the hard limit; `None` for one that is unlimited or unknown.
    pub fn limit(&self, name: &str) -> [Option<u64>; 2] {
        let line = self.line("/proc/self/limits", name).unwrap_or_default();
        let mut limits = line.split_whitespace().map(|limit| limit.parse().ok());
        [limits.next().flatten(), limits.next().flatten()]
    }
}
