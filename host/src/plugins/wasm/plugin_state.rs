//! What all instances of one build share.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use parking_lot::Mutex;

use super::{memory::PluginMemory, stacks::SourceMap, timer::Ticker};
use crate::systems::api::{Call, Profile, Severity};

pub(super) struct PluginState {
    pub plugin: String,
    pub memory: Arc<PluginMemory>,
    pub source_map: SourceMap,
    pub ticker: Arc<Ticker>,
    /// Lines logged while no system ran, of which there is one allowance for the build.
    early_lines: AtomicU64,
    /// The system that is being sampled. `is_profiled` spares every other call the lock.
    profiled: Mutex<Option<(u32, Arc<Profile>)>>,
    is_profiled: AtomicBool,
}

impl PluginState {
    pub(super) fn new(plugin: &str, source_map: SourceMap, ticker: Arc<Ticker>) -> Self {
        let (memory, early_lines, profiled, is_profiled) = Default::default();
        let plugin = plugin.to_owned();
        Self { plugin, memory, source_map, ticker, early_lines, profiled, is_profiled }
    }

    /// Logs a line as part of a call, or if there is none, while fewer than `max_early_lines` have been.
    pub(super) fn log(
        &self,
        call: Option<&Call>,
        max_early_lines: u32,
        severity: Severity,
        message: &str,
    ) {
        if let Some(call) = call {
            call.log(severity, message);
        } else if self.early_lines.fetch_add(1, Relaxed) < max_early_lines.into() {
            severity.log(&self.plugin, message);
        }
    }

    pub(super) fn set_profile(&self, system: u32, profile: Option<Arc<Profile>>) {
        let mut profiled = self.profiled.lock();
        match (&*profiled, &profile) {
            (None, Some(_)) => self.ticker.begin_sampling(),
            (Some(_), None) => self.ticker.end_sampling(),
            _ => {}
        }
        self.is_profiled.store(profile.is_some(), Relaxed);
        *profiled = profile.map(|it| (system, it));
    }

    #[inline]
    pub(super) fn is_profiled(&self) -> bool {
        self.is_profiled.load(Relaxed)
    }

    pub(super) fn profile_of(&self, system: u32) -> Option<Arc<Profile>> {
        self.profiled.lock().as_ref().filter(|it| it.0 == system).map(|it| it.1.clone())
    }
}
