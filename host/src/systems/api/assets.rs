use std::{collections::BTreeMap, ops::Bound, sync::Arc};

use bytes::Bytes;
use twox_hash::XxHash3_64;

use crate::config::Manifest;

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

/// What a plugin's file carries beside its code.
#[derive(Default)]
pub(crate) struct Package {
    pub manifest: Manifest,
    pub assets: BTreeMap<String, Bytes>,
}

/// The assets that one plugin sees. Its own hide the shared ones of the same name.
#[derive(Clone, Copy)]
pub(crate) struct VisibleAssets<'a> {
    pub own: Option<&'a BTreeMap<String, Bytes>>,
    pub shared: &'a Assets,
}

impl<'a> VisibleAssets<'a> {
    pub(crate) fn get(self, name: &str) -> Option<&'a [u8]> {
        self.own.and_then(|own| own.get(name)).map(|it| &it[..]).or_else(|| self.shared.get(name))
    }

    /// As `get`, for a file that may stay open after the call.
    pub(crate) fn share(self, name: &str) -> Option<Bytes> {
        let shared = || self.shared.files.get(name).cloned().map(Bytes::from_owner);
        self.own.and_then(|own| own.get(name)).cloned().or_else(shared)
    }

    /// The first name that does not sort before `start`.
    pub(crate) fn first_from(self, start: &str) -> Option<&'a str> {
        let range = (Bound::Included(start), Bound::Unbounded);
        let own = self.own.and_then(|own| own.range::<str, _>(range).next()).map(|it| it.0);
        let shared = self.shared.files.range::<str, _>(range).next().map(|it| it.0);
        own.into_iter().chain(shared).min().map(String::as_str)
    }
}
