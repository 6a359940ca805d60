use std::{collections::BTreeMap, sync::Arc};

use crate::{config::Config, systems::api::Assets};

/// Changes that go live together, between two ticks, or not at all.
#[derive(Clone, Debug, Default)]
pub struct Deploy {
    /// `None` removes the plugin.
    pub(crate) plugins: BTreeMap<String, Option<Arc<[u8]>>>,
    /// For a host's first deploy, the limited plugins whose files could not be read, and why.
    pub(crate) unreadable: BTreeMap<String, String>,
    pub(crate) assets: Option<Assets>,
    pub(crate) config: Option<Config>,
    pub(crate) force: bool,
}

impl Deploy {
    /// Changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds or replaces a plugin, from the bytes of its file. The bytes that already run under
    /// that name reload nothing.
    #[must_use]
    pub fn plugin(mut self, name: impl Into<String>, wasm: impl Into<Arc<[u8]>>) -> Self {
        self.plugins.insert(name.into(), Some(wasm.into()));
        self
    }

    /// Loads bytes even if they were rolled back before.
    #[must_use]
    pub fn force(mut self) -> Self {
        self.force = true;
        self
    }

    /// Removes a plugin. Its data stays in the world.
    #[must_use]
    pub fn remove(mut self, name: impl Into<String>) -> Self {
        self.plugins.insert(name.into(), None);
        self
    }

    /// Replaces all assets. Every system gets new instances, so that none keeps a stale copy.
    #[must_use]
    pub fn assets(mut self, assets: Assets) -> Self {
        self.assets = Some(assets);
        self
    }

    /// Replaces the config. A change to a setting that needs a restart is refused by name.
    #[must_use]
    pub fn config(mut self, config: Config) -> Self {
        self.config = Some(config);
        self
    }
}
