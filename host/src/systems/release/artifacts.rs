//! What a release is made from: builds, a config and assets.

use std::{collections::BTreeMap, sync::Arc};

use super::ownership;
use crate::{
    config::Config,
    data::schema::ViewField,
    systems::api::{Assets, Declared, Package, Usage},
    util::{digest::Digest, rejection::Rejection},
};

/// The plugin that the embedder's own systems belong to.
pub(crate) const NATIVE_PLUGIN: &str = "native";
/// Planning takes memory in proportion to the square of this.
const MAX_SYSTEMS: usize = 8192;

/// What one file declares.
pub(crate) struct Build {
    /// The file's hash. Native systems have none.
    pub sha256: Option<Digest>,
    /// The file, for snapshots and recordings.
    pub wasm: Arc<[u8]>,
    pub package: Arc<Package>,
    pub systems: Vec<Declared>,
    /// In the order that they run.
    pub(super) migrations: Vec<Declared>,
    pub(super) validators: Vec<Declared>,
}

impl Build {
    pub(crate) fn from_file(
        sha256: Digest,
        wasm: Arc<[u8]>,
        package: Arc<Package>,
        declared: Vec<Declared>,
    ) -> Arc<Self> {
        Self::new(Some(sha256), wasm, package, declared)
    }

    /// The embedder's own systems, which have no file and cannot be migrations.
    pub(crate) fn native(systems: Vec<Declared>) -> Arc<Self> {
        Self::new(None, Arc::default(), Arc::default(), systems)
    }

    fn new(
        sha256: Option<Digest>,
        wasm: Arc<[u8]>,
        package: Arc<Package>,
        mut systems: Vec<Declared>,
    ) -> Arc<Self> {
        let migrations = systems.extract_if(.., |it| it.spec.migration).collect();
        let validators = systems.extract_if(.., |it| it.spec.validator).collect();
        Arc::new(Self { sha256, wasm, package, systems, migrations, validators })
    }

    /// Its systems, migrations and validators.
    pub(crate) fn declared(&self) -> impl Iterator<Item = &Declared> + Clone {
        self.systems.iter().chain(&self.migrations).chain(&self.validators)
    }

    /// The version in its manifest.
    pub(crate) fn version(&self) -> Option<String> {
        self.package.manifest.version.as_ref().map(ToString::to_string)
    }

    pub(crate) fn settings(&self) -> impl Iterator<Item = &ViewField> {
        let views = self.declared().flat_map(|it| it.spec.uses());
        views.filter(|&(usage, _)| usage == Usage::Settings).flat_map(|(_, view)| &view.fields)
    }
}

/// The build of a limited plugin that is set aside.
#[derive(Clone)]
pub(crate) struct IdleBuild {
    pub build: Arc<Build>,
    pub reason: String,
    /// Whether it waits for a new build or config. If not, every deploy tries it again.
    pub is_held: bool,
}

/// By plugin.
pub(crate) type IdleBuilds = BTreeMap<String, IdleBuild>;

pub(crate) struct BuildFile<'a> {
    pub plugin: &'a str,
    pub sha256: Digest,
    pub wasm: &'a Arc<[u8]>,
}

#[derive(Clone, Default)]
pub(crate) struct Artifacts {
    pub builds: BTreeMap<String, Arc<Build>>,
    pub config: Arc<Config>,
    pub assets: Arc<Assets>,
}

impl Artifacts {
    /// The builds that came from files, by name.
    pub(crate) fn files(&self) -> impl Iterator<Item = BuildFile<'_>> {
        self.builds.iter().filter_map(|(plugin, build)| {
            Some(BuildFile { plugin, sha256: build.sha256?, wasm: &build.wasm })
        })
    }

    pub(crate) fn is_limited(&self, plugin: &str) -> bool {
        ownership::sandbox_limits(plugin, &self.config).is_some()
    }

    /// Every system, with the operator's overrides and sandbox applied.
    pub(super) fn systems(&self) -> Result<Vec<Declared>, Rejection> {
        let adjusted = |system: &Declared| {
            let system = match self.config.systems.get(&*system.name) {
                Some(with) => system.overridden(with)?,
                None => system.clone(),
            };
            Ok(ownership::apply_sandbox(system, &self.config))
        };
        let systems = self.builds.values().flat_map(|build| &build.systems);
        if systems.clone().count() > MAX_SYSTEMS {
            let reason =
                format!("the plugins declare more than {MAX_SYSTEMS} systems in all; remove some");
            return Err(Rejection::new([], reason));
        }
        systems.map(adjusted).collect()
    }

    /// A plugin's validators, with its sandbox applied.
    pub(crate) fn validators_of(&self, plugin: &str) -> impl Iterator<Item = Declared> {
        let all = self.builds.get(plugin).into_iter().flat_map(|it| &it.validators);
        all.map(|it| ownership::apply_sandbox(it.clone(), &self.config))
    }

    pub(super) fn check_assets(&self) -> Result<(), Rejection> {
        let limit = self.config.limits.assets_mb;
        if self.assets.total_bytes() > u64::from(limit) << 20 {
            let reason = format!(
                "the assets take more than {limit} MiB; remove some, or raise `limits.assets_mb`"
            );
            return Err(Rejection::new([], reason));
        }
        Ok(())
    }
}
