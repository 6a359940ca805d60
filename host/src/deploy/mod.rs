//! Checks that a set of builds, assets and settings can run together, and plans them.

mod request;
mod settings;

use std::{collections::BTreeMap, sync::Arc};

pub use request::Deploy;

use crate::{
    config::Config,
    rejection::Rejection,
    schedule::{self, Offsets, Plan},
    schema::{Catalog, DataKind, builtin},
    system::{Assets, Bindings, Declared},
    world::Digest,
};

/// The plugin that the embedder's own systems belong to.
pub(crate) const NATIVE_PLUGIN: &str = "native";
/// Planning takes memory in proportion to the square of this.
const MAX_SYSTEMS: usize = 8192;

/// The systems that one file declares.
pub(crate) struct Build {
    /// Of the file. Native systems have none.
    pub sha256: Option<Digest>,
    pub systems: Vec<Declared>,
}

/// The ingredients of a release.
#[derive(Clone, Default)]
pub(crate) struct Lineup {
    pub builds: BTreeMap<String, Arc<Build>>,
    pub config: Arc<Config>,
    pub assets: Arc<Assets>,
}

/// Everything that is swapped between two ticks, apart from instances. It never changes.
#[derive(Default)]
pub(crate) struct Release {
    pub lineup: Lineup,
    pub catalog: Arc<Catalog>,
    pub plan: Arc<Plan>,
    pub bindings: Bindings,
    offsets: Offsets,
}

impl Release {
    /// The release that follows this one, if the lineup holds together.
    pub(crate) fn succeed(&self, lineup: Lineup) -> Result<Self, Rejection> {
        let Lineup { builds, config, assets } = &lineup;
        if assets.total_bytes() > u64::from(config.limits.assets_mb) << 20 {
            let limit = config.limits.assets_mb;
            let reason = format!(
                "the assets take more than {limit} MiB; remove some, or raise `limits.assets_mb`"
            );
            return Err(Rejection::new([], reason));
        }
        let overridden = |system: &Declared| match config.systems.get(&*system.name) {
            Some(with) => system.overridden(with),
            None => Ok(system.clone()),
        };
        let systems = builds.values().flat_map(|build| &build.systems).map(overridden);
        let systems = systems.collect::<Result<Vec<_>, _>>()?;
        if systems.len() > MAX_SYSTEMS {
            let reason =
                format!("the plugins declare more than {MAX_SYSTEMS} systems in all; remove some");
            return Err(Rejection::new([], reason));
        }

        let views = systems
            .iter()
            .flat_map(|system| system.spec.uses().map(|(_, view)| (&*system.plugin, view)));
        let (builtin, views) =
            (builtin::views(), views.filter(|(_, view)| view.kind != DataKind::Settings));
        let catalog = self
            .catalog
            .with_views(builtin.iter().map(|view| ("tickwright", view)).chain(views))?;
        let mut offsets = self.offsets.clone();
        let (mut plan, ordered) = schedule::plan(systems, config, &mut offsets)?;
        plan.notes.extend(settings::check(&lineup)?);

        let mut bindings = Bindings::default();
        for system in &ordered {
            bindings.bind(system, &catalog, config, assets)?;
        }
        Ok(Self { lineup, catalog: Arc::new(catalog), plan: Arc::new(plan), bindings, offsets })
    }
}
