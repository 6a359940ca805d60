use std::{collections::BTreeMap, sync::Arc};

use twox_hash::XxHash3_64;

/// By name, a hash of each asset's contents.
pub(crate) type AssetHashes = BTreeMap<String, u64>;

/// Read-only files that systems read by name. They are deployed together with the plugins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assets {
    files: BTreeMap<String, Arc<[u8]>>,
}

impl Assets {
    /// Adds or replaces one. By convention, `/` separates the folders in a name.
    pub fn insert(&mut self, name: impl Into<String>, contents: impl Into<Arc<[u8]>>) {
        self.files.insert(name.into(), contents.into());
    }

    /// The contents of one.
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.files.get(name).map(|contents| &contents[..])
    }

    pub(crate) fn files(&self) -> &BTreeMap<String, Arc<[u8]>> {
        &self.files
    }

    pub(crate) fn hashes(&self) -> AssetHashes {
        self.files
            .iter()
            .map(|(name, contents)| (name.clone(), XxHash3_64::oneshot(contents)))
            .collect()
    }

    pub(crate) fn total_bytes(&self) -> u64 {
        self.files.values().map(|contents| contents.len() as u64).sum()
    }
}
