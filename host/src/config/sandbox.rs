use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The `[sandbox]` table: which plugins are limited, and what they are granted.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SandboxSettings {
    /// Limits every plugin that is not `trusted`. Off by default.
    pub limit_unnamed: bool,
    /// The plugins that `limit_unnamed` leaves alone.
    pub trusted: Vec<String>,
    /// A limited plugin's part of a tick and of each total for a plugin, 0.25 by default.
    pub share: f64,
    /// The plugins that are limited by name.
    pub limited: BTreeMap<String, LimitedPlugin>,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self { limit_unnamed: false, trusted: Vec::new(), share: 0.25, limited: BTreeMap::new() }
    }
}

impl SandboxSettings {
    /// The terms of a plugin, if it is limited.
    pub(crate) fn terms_of(&self, plugin: &str) -> Option<&LimitedPlugin> {
        static NO_GRANTS: LimitedPlugin =
            LimitedPlugin { share: None, grants: Vec::new(), may_despawn: false };
        let is_unnamed = || self.limit_unnamed && !self.trusted.iter().any(|name| name == plugin);
        self.limited.get(plugin).or_else(|| is_unnamed().then_some(&NO_GRANTS))
    }
}

/// A `[sandbox.limited.NAME]` table. Even an empty one limits the plugin.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LimitedPlugin {
    /// Replaces `sandbox.share`.
    pub share: Option<f64>,
    /// Components, resources and events of others that it may write, extend or send. A name that
    /// ends in `*` stands for all that begin with the rest.
    pub grants: Vec<String>,
    /// Whether it may despawn entities that other plugins spawned.
    pub may_despawn: bool,
}

impl LimitedPlugin {
    pub(crate) fn is_granted(&self, name: &str) -> bool {
        self.grants.iter().any(|grant| match grant.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => grant == name,
        })
    }
}
