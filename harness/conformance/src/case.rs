//! What a case is, and the macros that declare them.

use ringmark_engine::{BackendKind, Capabilities};

use crate::Subject;
use crate::cases::GROUPS;
use crate::subject::Traits;

/// The queues that a case is about.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Who {
    Every,
    /// Those that answer Ready for sockets and pipes.
    Readiness,
    /// Those that answer Ready, and have no Ring behind them for files and lookups.
    ReadinessAlone,
    /// Those that perform operations on sockets and pipes.
    Performing,
    /// Those that perform file work and lookups.
    Offloading,
    /// The Ring itself, whose settings and notification handle the case uses.
    AnyRing,
    Uring,
    Threads,
}

impl Who {
    fn includes(self, traits: Traits) -> bool {
        let offloads = traits.usable.contains(Capabilities::FILES);
        match self {
            Self::Every => true,
            Self::Readiness => traits.only_waits,
            Self::ReadinessAlone => traits.only_waits && !traits.offloads,
            Self::Performing => !traits.only_waits,
            Self::Offloading => offloads,
            Self::AnyRing => traits.backend.is_some(),
            Self::Uring => traits.backend == Some(BackendKind::IoUring),
            Self::Threads => traits.backend == Some(BackendKind::Threads),
        }
    }
}

/// A case as its file declares it.
#[derive(Debug)]
pub(crate) struct Declaration {
    pub function: &'static str,
    pub rule: &'static str,
    pub who: Who,
    /// Switched on for the case, which does not apply to a queue that lacks them.
    pub capabilities: Capabilities,
    /// The error is what this platform lacks.
    pub body: Result<fn(&Subject), &'static str>,
}

/// One row of the matrix.
#[derive(Debug)]
pub(crate) struct Group {
    pub name: &'static str,
    pub files: &'static [&'static [Declaration]],
    /// Capabilities change the paths that its cases take.
    pub runs_on_variants: bool,
}

/// One rule of the contract, with the code that checks it.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    group: &'static Group,
    pub(crate) declaration: &'static Declaration,
}

impl Case {
    /// Every case, group by group.
    pub fn all() -> impl Iterator<Item = Self> {
        GROUPS.iter().flat_map(|group| {
            let declarations = group.files.iter().copied().flatten();
            declarations.map(move |declaration| Self { group, declaration })
        })
    }

    /// The case with exactly this name, or else those whose names contain it.
    pub fn matching(filter: &str) -> Vec<Self> {
        let filter = filter.trim().to_lowercase().replace(['_', ' '], "-");
        match Self::all().find(|case| case.id() == filter) {
            Some(case) => vec![case],
            None => Self::all()
                .filter(|case| case.id().contains(&filter))
                .collect(),
        }
    }

    /// Its name, such as `cancel/read-keeps-its-bytes`.
    pub fn id(&self) -> String {
        format!(
            "{}/{}",
            self.group.name,
            self.declaration.function.replace('_', "-")
        )
    }

    /// The first part of its name.
    pub fn group(&self) -> &'static str {
        self.group.name
    }

    /// The rule that it checks.
    pub fn rule(&self) -> &'static str {
        self.declaration.rule.trim()
    }

    pub(crate) fn applies_to(&self, subject: &Subject, traits: Traits) -> bool {
        self.declaration.who.includes(traits)
            && traits.usable.contains(self.declaration.capabilities)
            && (self.group.runs_on_variants || !subject.is_variant())
    }
}

/// Declares a file's `CASES`. Each function's name is the case's, and its doc comment is the rule.
///
/// `#[case(Who)]` says which queues it is about; capabilities may follow, as in `#[case(Every, FILES)]`.
macro_rules! cases {
    ($($functions:tt)*) => {
        declare_cases!(all(), "", $($functions)*);
    };
}

/// Like `cases!`. Elsewhere the bodies are not compiled, and each case is a skip that names `NEEDS`.
macro_rules! linux_cases {
    (const NEEDS: &str = $needs:literal; $($functions:tt)*) => {
        declare_cases!(target_os = "linux", $needs, $($functions)*);
    };
}

macro_rules! declare_cases {
    ($platform:meta, $needs:literal, $(
        $(#[doc = $rule:literal])+
        #[case($who:ident $(, $capability:ident)*)]
        fn $function:ident($subject:ident: &Subject) $body:block
    )*) => {
        $(
            #[cfg($platform)]
            fn $function($subject: &Subject) $body
        )*

        pub(super) const CASES: &[Declaration] = &[$(Declaration {
            function: stringify!($function),
            rule: concat!($($rule),+),
            who: Who::$who,
            capabilities: Capabilities::empty()$(.union(Capabilities::$capability))*,
            #[cfg($platform)]
            body: Ok($function),
            #[cfg(not($platform))]
            body: Err($needs),
        }),*];
    };
}

/// Fails unless the value fits the pattern.
macro_rules! expect {
    ($value:expr, $pattern:pat $(if $guard:expr)?) => {
        match &$value {
            $pattern $(if $guard)? => {}
            seen => $crate::support::fail(
                stringify!($pattern $(if $guard)?),
                format_args!("{seen:?}"),
            ),
        }
    };
}
