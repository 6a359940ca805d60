//! What a host tells of its deploys.

use std::time::Duration;

use crate::{
    systems::api::Fault,
    util::{digest::Digest, rejection::Rejection},
};

/// A build of a plugin that went live.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loaded {
    /// The plugin's name.
    pub plugin: String,
    /// Counts the builds that have run under this name, from 1.
    pub generation: u64,
    /// The hash of the plugin's file.
    pub sha256: Digest,
    /// The version in its manifest, if it has one.
    pub version: Option<String>,
}

/// A deploy that went live.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Deployed {
    /// The first tick that runs with it.
    pub tick: u64,
    /// Plugins that it added or replaced.
    pub loaded: Vec<Loaded>,
    /// Plugins that it removed.
    pub removed: Vec<String>,
    /// Limited plugins that stopped running, or never began, as they do not fit. Each keeps its data,
    /// and is loaded by the first deploy that it fits.
    pub set_aside: Vec<Rejection>,
    /// Limited plugins' builds that were left out of it. Their old builds, if any, stay.
    pub refused: Vec<Rejection>,
    /// A sentence for each name or field that passed between a limited plugin and a trusted one.
    pub reassigned: Vec<String>,
    /// Whether it changed the config.
    pub config_changed: bool,
    /// Whether it changed the assets.
    pub assets_changed: bool,
    /// The full names of the migrations that it ran.
    pub migrations: Vec<String>,
    /// What it pruned: names, and fields as `name:field`.
    pub pruned: Vec<String>,
    /// Why it took an earlier deploy back, if it did.
    pub rollback: Option<Rollback>,
    /// How long the swap held the tick thread.
    pub pause: Duration,
}

/// Why a deploy was taken back.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rollback {
    /// This happened while it was on probation.
    Fault(Fault),
    /// The operator asked.
    Requested,
}

impl std::fmt::Display for Rollback {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Fault(fault) => write!(f, "`{}` faulted on probation", fault.system),
            Self::Requested => f.write_str("the operator asked"),
        }
    }
}

/// What became of deploys while no tick ran.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Changes {
    /// Deploys that went live.
    pub deploys: Vec<Deployed>,
    /// Deploys that failed late, with nobody waiting to hear.
    pub rejections: Vec<Rejection>,
}
