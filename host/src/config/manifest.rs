//! `plugin.toml`: what a plugin says of itself. It travels in the plugin's file, and grants nothing.

use std::collections::BTreeMap;

use semver::{Version, VersionReq};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Config, parse::settings_table};
use crate::util::text::{check_name, printable};

const MAX_MANIFEST_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Manifest {
    pub version: Option<Version>,
    pub description: String,
    /// What it asks for in `[sandbox.limited.NAME]`, with `may_despawn`.
    pub grants: Vec<String>,
    pub may_despawn: bool,
    /// By plugin, the versions that it works with.
    pub needs: BTreeMap<String, VersionReq>,
    /// Defaults for `[plugins.NAME]`.
    #[serde(deserialize_with = "settings_table")]
    pub settings: Map<String, Value>,
}

impl Manifest {
    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() > MAX_MANIFEST_BYTES {
            let most = MAX_MANIFEST_BYTES >> 10;
            return Err(format!("it is over {most} KiB; keep large tables in assets"));
        }
        let manifest: Self = Config::parse_like(bytes).map_err(|error| error.to_string())?;
        for plugin in manifest.needs.keys() {
            check_name("needed plugin", plugin)?;
        }
        for grant in manifest.grants.iter().filter(|it| *it != "*") {
            check_name("grant", grant.strip_suffix('*').unwrap_or(grant))?;
        }
        Ok(Self { description: printable(&manifest.description, 1024).into_owned(), ..manifest })
    }

    /// `*` also takes a plugin that has no version, and a pre-release.
    pub(crate) fn is_within(&self, range: &VersionReq) -> bool {
        *range == VersionReq::STAR || self.version.as_ref().is_some_and(|it| range.matches(it))
    }
}
