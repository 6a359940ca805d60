//! The code behind a system. It is all that the executor knows of wasm or native.

use std::{fmt, sync::Arc};

use super::{Call, Failure, Package, Profile, Quota, SandboxLimits, SystemSpec, Usage};
use crate::{
    config::Config,
    data::schema::builtin,
    util::{rejection::Rejection, text::printable},
};

/// The most stack that a guest may use.
pub(crate) const GUEST_STACK_BYTES: usize = 512 << 10;

/// Guests run on the caller's stack, and overflowing that would abort the process. So a caller
/// with too little left gets a new one.
pub(crate) fn with_room_for_guests<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(2 * GUEST_STACK_BYTES, 4 * GUEST_STACK_BYTES, work)
}

/// One instance of one system. After a failure it is never called again.
pub(crate) trait Runner: Send {
    /// Runs one batch, and hands the call back whatever happens. The number is the system's answer,
    /// where the entry point is a question.
    fn run(&mut self, call: Call) -> (Call, Result<u32, Box<Failure>>);

    /// Bytes of guest memory.
    fn memory(&self) -> u64 {
        0
    }

    /// Whether its cache has taken it past a limit on memory. It must be replaced after the run.
    fn is_over_memory_limit(&self) -> bool {
        false
    }
}

/// The code of a plugin, native or wasm.
pub(crate) trait Program: Send + Sync {
    /// Makes an instance of one system. That may be slow, so it is kept off the tick thread.
    fn instantiate(&self, system: u32, quota: &Quota) -> Result<Box<dyn Runner>, Failure>;

    /// What its file carries. Native systems have no file.
    fn package(&self) -> Option<&Arc<Package>> {
        None
    }

    /// Has a system's calls sampled into `profile`, or with `None` no longer.
    #[cfg_attr(
        not(feature = "net"),
        allow(dead_code, reason = "only the admin API takes profiles")
    )]
    fn set_profile(&self, _system: u32, _profile: Option<Arc<Profile>>) {}
}

/// A valid system of a named plugin.
#[derive(Clone)]
pub(crate) struct Declared {
    /// `plugin/system`.
    pub name: Arc<str>,
    pub plugin: Arc<str>,
    pub spec: Arc<SystemSpec>,
    pub program: Arc<dyn Program>,
    /// The system's number within its program.
    pub index: u32,
    /// `None` unless its plugin is limited.
    pub sandbox: Option<SandboxLimits>,
}

impl Declared {
    pub(crate) fn all_of(
        plugin: &str,
        specs: Vec<SystemSpec>,
        program: &Arc<dyn Program>,
    ) -> Result<Vec<Self>, Rejection> {
        let plugin: Arc<str> = plugin.into();
        let declare = |(index, mut spec): (u32, SystemSpec)| {
            let name: Arc<str> = format!("{plugin}/{}", printable(&spec.name, 128)).into();
            let checked = spec.validate();
            for access in &mut spec.accesses {
                if let (Usage::Resource { private: true, .. }, [view]) =
                    (access.usage, &mut access.views[..])
                {
                    // No declared name can hold `/` or `:`, so nobody else can reach this one.
                    Arc::make_mut(view).name = format!("{name}:{}", view.name);
                }
                if let (Usage::Consume { .. }, [view]) = (access.usage, &mut access.views[..])
                    && view.name == builtin::ANSWER
                {
                    Arc::make_mut(view).name = builtin::answers_of(&plugin);
                }
            }
            let declared = Self {
                name,
                plugin: plugin.clone(),
                spec: spec.into(),
                program: program.clone(),
                index,
                sandbox: None,
            };
            checked.map_err(|why| declared.refuse(why))?;
            Ok(declared)
        };
        (0..).zip(specs).map(declare).collect()
    }

    pub(crate) fn refuse(&self, why: impl fmt::Display) -> Rejection {
        Rejection::new([&*self.plugin], format!("system {self}: {why}"))
    }

    pub(crate) fn instantiate(
        &self,
        count: usize,
        config: &Config,
    ) -> Result<Vec<Box<dyn Runner>>, Failure> {
        let quota = Quota::new(&config.limits, config.rules, self.sandbox);
        with_room_for_guests(|| {
            (0..count).map(|_| self.program.instantiate(self.index, &quota)).collect()
        })
    }
}

/// The name and source line, as errors show them.
impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.name)?;
        if let Some(source) = &self.spec.source {
            write!(f, " ({source})")?;
        }
        Ok(())
    }
}
