//! The queues that the cases run on.

use std::sync::Arc;
use std::{fmt, io};

use ringmark_engine::poll::SelectorKind;
use ringmark_engine::ring::KernelLevel;
use ringmark_engine::spec::{Affects, Capability, Mode, QueueKind, QueueSpec};
use ringmark_engine::testing::Lean;
use ringmark_engine::{BackendKind, Capabilities, OperationQueue, RingOptions, SchedulerBuilder};

use crate::support::FILE_SHORTCUTS;

type Opener = dyn Fn() -> io::Result<Box<dyn OperationQueue>> + Send + Sync;

/// A queue to check, with the capabilities that its streams use.
#[derive(Clone)]
pub struct Subject {
    name: String,
    design: Design,
    enabled: Capabilities,
    disabled: Capabilities,
    lean: Option<Lean>,
    is_variant: bool,
}

#[derive(Clone)]
enum Design {
    Ours(QueueSpec),
    Custom(Arc<Opener>),
}

/// What decides which cases apply.
#[derive(Clone, Copy)]
pub(crate) struct Traits {
    pub only_waits: bool,
    /// It could perform file work, whether or not that is switched off.
    pub offloads: bool,
    /// Supported, and not switched off.
    pub usable: Capabilities,
    /// Set for the Ring itself.
    pub backend: Option<BackendKind>,
}

impl Subject {
    fn new(name: String, design: Design) -> Self {
        Self {
            name,
            design,
            enabled: Capabilities::empty(),
            disabled: Capabilities::empty(),
            lean: None,
            is_variant: false,
        }
    }

    /// One of the engine's queues, under its spelling.
    pub fn of(spec: QueueSpec) -> Self {
        Self::new(spec.to_string(), Design::Ours(spec))
            .with(spec.switched(true))
            .without(spec.switched(false))
    }

    /// A queue of your own. What it says of itself decides which cases apply.
    pub fn custom<Q: OperationQueue + 'static>(
        name: impl Into<String>,
        open: impl Fn() -> io::Result<Q> + Send + Sync + 'static,
    ) -> Self {
        let open: Arc<Opener> = Arc::new(move || Ok(Box::new(open()?)));
        Self::new(name.into(), Design::Custom(open))
    }

    /// The engine's queues on this platform, followed by their capability variants.
    pub fn defaults() -> Vec<Self> {
        let mut plain = Vec::new();
        let mut variants = Vec::new();
        for &kind in QueueKind::HERE {
            let spec = QueueSpec::new(kind);
            plain.push(spec);
            plain.extend(imitations(spec));
            let switches = kind.all_it_has().filter(|&it| has_variant(it));
            let switched = switches.map(|it| spec.with(it, !it.is_default()));
            variants.extend(switched.chain(leanings(spec)).map(|spec| Self {
                is_variant: true,
                ..Self::of(spec)
            }));
        }
        plain.push(QueueSpec::new(QueueKind::Mixed));
        plain.into_iter().map(Self::of).chain(variants).collect()
    }

    /// Adds capabilities to the queue's defaults.
    #[must_use]
    pub fn with(&self, capabilities: Capabilities) -> Self {
        Self {
            enabled: self.enabled | capabilities,
            disabled: self.disabled - capabilities,
            ..self.clone()
        }
    }

    /// Takes capabilities from the queue's defaults.
    #[must_use]
    pub fn without(&self, capabilities: Capabilities) -> Self {
        Self {
            enabled: self.enabled - capabilities,
            disabled: self.disabled | capabilities,
            ..self.clone()
        }
    }

    /// What reports call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `None` for a queue of your own.
    pub fn spec(&self) -> Option<QueueSpec> {
        match self.design {
            Design::Ours(spec) => Some(spec),
            Design::Custom(_) => None,
        }
    }

    /// It has one switch thrown, so only the groups whose paths depend on capabilities run on it.
    pub(crate) fn is_variant(&self) -> bool {
        self.is_variant
    }

    /// Opens the queue once, to see that it works on this machine with the capabilities asked for.
    pub fn probe(&self) -> io::Result<()> {
        let missing = self.enabled - self.open()?.supported_capabilities();
        match missing.iter_names().next() {
            Some((name, _)) => Err(io::Error::other(format!("the queue lacks {name} here"))),
            None => Ok(()),
        }
    }

    pub(crate) fn open(&self) -> io::Result<Box<dyn OperationQueue>> {
        self.open_tuned(|options| options)
    }

    /// `tune` changes the settings of the Ring, if the subject has one.
    pub(crate) fn open_tuned(
        &self,
        tune: impl FnOnce(RingOptions) -> RingOptions,
    ) -> io::Result<Box<dyn OperationQueue>> {
        match &self.design {
            Design::Ours(spec) => Ok(spec.open_with(tune(spec.ring_options()))?.queue),
            Design::Custom(open) => open(),
        }
    }

    /// Its description, if it is the Ring itself.
    pub(crate) fn ring(&self) -> Option<QueueSpec> {
        self.spec()
            .filter(|spec| !matches!(spec.kind, QueueKind::Poll | QueueKind::Mixed))
    }

    /// Whether any capability differs from the queue's default.
    pub(crate) fn is_switched(&self) -> bool {
        !(self.enabled | self.disabled).is_empty()
    }

    pub(crate) fn capabilities_on(&self, queue: &dyn OperationQueue) -> Capabilities {
        (queue.default_capabilities() | self.enabled) - self.disabled
    }

    pub(crate) fn switch(&self, builder: SchedulerBuilder) -> SchedulerBuilder {
        let lean = self.lean.or_else(|| self.spec()?.lean);
        (builder.enable(self.enabled).disable(self.disabled)).lean(lean)
    }

    /// Its streams take that path, where the queue lets them choose.
    pub(crate) fn leaning(&self, lean: Lean) -> Self {
        Self {
            lean: Some(lean),
            ..self.clone()
        }
    }

    /// For a queue that cannot be opened it is a guess, which only decides the list of skips.
    pub(crate) fn traits(&self) -> Traits {
        let ring = self.ring();
        let (only_waits, supported) = match self.open() {
            Ok(queue) => (queue.only_waits(), queue.supported_capabilities()),
            Err(_) => (ring.is_none(), Capabilities::all()),
        };
        Traits {
            only_waits,
            offloads: supported.contains(Capabilities::FILES),
            usable: supported - self.disabled,
            backend: ring
                .and_then(|ring| ring.kind.backend().or_else(|| ring.open().ok()?.backend)),
        }
    }
}

/// The same queue as other systems and older kernels have it, which only Linux can imitate.
fn imitations(spec: QueueSpec) -> Vec<QueueSpec> {
    let on = |selector| QueueSpec {
        selector: Some(selector),
        ..spec
    };
    let at = |kernel| QueueSpec {
        kernel: Some(kernel),
        ..spec
    };
    match spec.kind {
        QueueKind::Poll if cfg!(target_os = "linux") => {
            vec![on(SelectorKind::Portable), on(SelectorKind::KqueueRules)]
        }
        QueueKind::Uring => vec![at(KernelLevel::V6_1), at(KernelLevel::V5_19)],
        _ => Vec::new(),
    }
}

/// Most cases end before a stream is old enough to choose, so these have it choose from the start.
fn leanings(spec: QueueSpec) -> impl Iterator<Item = QueueSpec> {
    let chooses = spec.mode(Capability::DirectData) == Mode::Auto;
    let leans = QueueSpec::LEANS.into_iter().filter(move |_| chooses);
    leans.map(move |(_, lean)| QueueSpec {
        lean: Some(lean),
        ..spec
    })
}

/// The cases on accepts and on files throw their own switches. Windows has no edges to vary.
fn has_variant(capability: Capability) -> bool {
    capability.affects() != Affects::Accepts
        && !FILE_SHORTCUTS.intersects(capability.flag())
        && (cfg!(unix) || !QueueKind::Poll.has(capability))
}

impl fmt::Debug for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Subject").field(&self.name).finish()
    }
}
