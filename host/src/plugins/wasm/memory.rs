//! An instance's memory, held to its own limit and to its plugin's.
//!
//! A guest's cache of look-ups lies in its memory, and so counts towards both. Wasm memory never
//! shrinks, so a cache could leave too little for a plugin that would have fitted without one. To
//! prevent that, a cache grows only while less than half of a limit is used, and memory that may have
//! gone to one is lent for the rest of the run. The system then gets new instances, which cache nothing.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use parking_lot::Mutex;

use crate::systems::api::{Failure, FaultKind, Quota};

/// The memory of all instances of one build.
#[derive(Default)]
pub(super) struct PluginMemory {
    used: AtomicU64,
    /// How many of them have a cache.
    caches: AtomicU64,
    /// The systems that went past a limit with a cache.
    uncached_systems: Mutex<Vec<u32>>,
}

pub(super) struct InstanceMemory {
    plugin: Arc<PluginMemory>,
    /// `None` for an instance that may have no cache.
    caching_system: Option<u32>,
    has_cache: bool,
    /// Bytes over all memories and tables, which wasmtime's own limits would count one by one.
    used: u64,
    limit: u64,
    plugin_limit: u64,
}

impl InstanceMemory {
    /// `system` is `None` for an instance that only declares.
    pub(super) fn new(plugin: &Arc<PluginMemory>, system: Option<u32>) -> Self {
        let caching_system = system.filter(|it| !plugin.uncached_systems.lock().contains(it));
        Self {
            plugin: plugin.clone(),
            caching_system,
            has_cache: false,
            used: 0,
            limit: 0,
            plugin_limit: 0,
        }
    }

    #[inline]
    pub(super) fn set_limits(&mut self, quota: &Quota) {
        (self.limit, self.plugin_limit) = (quota.memory_bytes, quota.totals.memory_bytes);
    }

    pub(super) fn used(&self) -> u64 {
        self.used
    }

    /// The bytes by which its cache may grow.
    pub(super) fn room_for_cache(&self) -> u64 {
        let own = (self.limit / 2).saturating_sub(self.used);
        let shared = (self.plugin_limit / 2).saturating_sub(self.plugin.used.load(Relaxed));
        if self.caching_system.is_some() { own.min(shared) } else { 0 }
    }

    pub(super) fn note_cache(&mut self) {
        if !std::mem::replace(&mut self.has_cache, true) {
            self.plugin.caches.fetch_add(1, Relaxed);
        }
    }

    #[inline]
    pub(super) fn is_over_limit(&self) -> bool {
        self.has_cache
            && (self.used > self.limit || self.plugin.used.load(Relaxed) > self.plugin_limit)
    }

    pub(super) fn grow(&mut self, bytes: u64) -> Result<(), Failure> {
        let with_loan = |limit: u64, has_cache: bool| limit + if has_cache { limit / 2 } else { 0 };
        if self.used.saturating_add(bytes) > with_loan(self.limit, self.has_cache) {
            let what = format_args!("it asked for more than {} MiB of memory", self.limit >> 20);
            return Err(Failure::over_limit(FaultKind::Memory, what, "memory_mb"));
        }
        self.used += bytes;
        let limit = with_loan(self.plugin_limit, self.plugin.caches.load(Relaxed) > 0);
        if self.plugin.used.fetch_add(bytes, Relaxed) + bytes > limit {
            let what = format_args!(
                "its plugin's instances asked for more than {} MiB between them",
                self.plugin_limit >> 20
            );
            return Err(Failure::over_total(FaultKind::Memory, what, "memory_mb_per_plugin"));
        }
        Ok(())
    }
}

impl Drop for InstanceMemory {
    fn drop(&mut self) {
        if let Some(system) = self.caching_system.filter(|_| self.is_over_limit()) {
            self.plugin.uncached_systems.lock().push(system);
        }
        self.plugin.caches.fetch_sub(self.has_cache.into(), Relaxed);
        self.plugin.used.fetch_sub(self.used, Relaxed);
    }
}
