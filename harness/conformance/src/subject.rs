//! The queues that the cases run on.

use std::sync::Arc;
use std::{fmt, io};

use ringmark_engine::poll::SelectorKind;
use ringmark_engine::ring::KernelLevel;
use ringmark_engine::{
    BackendKind, Capabilities, MixedQueue, OperationQueue, PollQueue, Ring, RingOptions,
};

type Opener = dyn Fn() -> io::Result<Box<dyn OperationQueue>> + Send + Sync;

/// A queue to check, with the capabilities that its streams use.
#[derive(Clone)]
pub struct Subject {
    name: String,
    design: Design,
    enabled: Capabilities,
    disabled: Capabilities,
    is_variant: bool,
}

#[derive(Clone)]
enum Design {
    Poll(SelectorKind),
    Ring(RingSettings),
    Mixed(SelectorKind, RingSettings),
    Custom(Arc<Opener>),
}

/// How a subject's Ring is made. `None` leaves a setting at the Ring's default.
#[derive(Clone, Copy, Debug, Default)]
pub struct RingSettings {
    /// See [`RingOptions::backend`].
    pub backend: Option<BackendKind>,
    /// See [`RingOptions::kernel`].
    pub kernel: KernelLevel,
    /// See [`RingOptions::depth`].
    pub depth: Option<u32>,
    /// See [`RingOptions::fixed_files`].
    pub fixed_files: bool,
}

impl RingSettings {
    /// The default settings of that backend.
    pub fn on(backend: BackendKind) -> Self {
        Self {
            backend: Some(backend),
            ..Self::default()
        }
    }

    pub(crate) fn options(self) -> RingOptions {
        let mut options = Ring::options()
            .kernel(self.kernel)
            .fixed_files(self.fixed_files);
        if let Some(backend) = self.backend {
            options = options.backend(backend);
        }
        if let Some(depth) = self.depth {
            options = options.depth(depth);
        }
        options
    }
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
    fn new(name: impl Into<String>, design: Design) -> Self {
        Self {
            name: name.into(),
            design,
            enabled: Capabilities::empty(),
            disabled: Capabilities::empty(),
            is_variant: false,
        }
    }

    /// A queue of your own. What it says of itself decides which cases apply.
    pub fn custom<Q: OperationQueue + 'static>(
        name: impl Into<String>,
        open: impl Fn() -> io::Result<Q> + Send + Sync + 'static,
    ) -> Self {
        Self::new(
            name,
            Design::Custom(Arc::new(move || Ok(Box::new(open()?)))),
        )
    }

    /// The Poll queue.
    pub fn poll(name: impl Into<String>, selector: SelectorKind) -> Self {
        Self::new(name, Design::Poll(selector))
    }

    /// The Ring.
    pub fn ring(name: impl Into<String>, settings: RingSettings) -> Self {
        Self::new(name, Design::Ring(settings))
    }

    /// The Poll queue with a Ring embedded in it.
    pub fn mixed(name: impl Into<String>, selector: SelectorKind, settings: RingSettings) -> Self {
        Self::new(name, Design::Mixed(selector, settings))
    }

    /// The engine's queues on this platform, followed by their capability variants.
    pub fn defaults() -> Vec<Self> {
        crate::sys::default_subjects()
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

    /// The same Ring with registered files, as a [`variant`](Self::variant).
    #[must_use]
    pub fn with_fixed_files(&self) -> Self {
        let mut variant = self.variant("fixed-files", Capabilities::empty(), true);
        if let Design::Ring(settings) = &mut variant.design {
            settings.fixed_files = true;
        }
        variant
    }

    /// The same queue with one switch thrown. Only the groups whose paths depend on capabilities run on it.
    #[must_use]
    pub fn variant(&self, option: &str, capability: Capabilities, on: bool) -> Self {
        let switched = if on {
            self.with(capability)
        } else {
            self.without(capability)
        };
        Self {
            name: format!("{}:{option}={}", self.name, if on { "on" } else { "off" }),
            is_variant: true,
            ..switched
        }
    }

    /// What reports call it.
    pub fn name(&self) -> &str {
        &self.name
    }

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
        Ok(match &self.design {
            Design::Poll(selector) => Box::new(PollQueue::with_selector(*selector)?),
            Design::Ring(settings) => Box::new(tune(settings.options()).build()?),
            Design::Mixed(selector, settings) => Box::new(MixedQueue::new(
                PollQueue::with_selector(*selector)?,
                tune(settings.options()).build()?,
            )?),
            Design::Custom(open) => open()?,
        })
    }

    pub(crate) fn ring_settings(&self) -> Option<RingSettings> {
        match self.design {
            Design::Ring(settings) => Some(settings),
            _ => None,
        }
    }

    pub(crate) fn is_custom(&self) -> bool {
        matches!(self.design, Design::Custom(_))
    }

    /// Whether any capability differs from the queue's default.
    pub(crate) fn is_switched(&self) -> bool {
        !(self.enabled | self.disabled).is_empty()
    }

    pub(crate) fn capabilities_on(&self, queue: &dyn OperationQueue) -> Capabilities {
        (queue.default_capabilities() | self.enabled) - self.disabled
    }

    /// For a queue that cannot be opened it is a guess, which only decides the list of skips.
    pub(crate) fn traits(&self) -> Traits {
        let ring = self.ring_settings();
        let (only_waits, supported) = match self.open() {
            Ok(queue) => (queue.only_waits(), queue.supported_capabilities()),
            Err(_) => (ring.is_none(), Capabilities::all()),
        };
        Traits {
            only_waits,
            offloads: supported.contains(Capabilities::FILES),
            usable: supported - self.disabled,
            backend: ring.and_then(|ring| {
                ring.backend
                    .or_else(|| Some(ring.options().build().ok()?.backend()))
            }),
        }
    }
}

impl fmt::Debug for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Subject").field(&self.name).finish()
    }
}
