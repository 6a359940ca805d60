//! Prepares deploys away from the tick thread.

use std::{collections::BTreeSet, sync::Arc};

use parking_lot::Mutex;

use super::{
    build_cache::{BuildCache, Builds},
    pending::{PendingDeploys, Staging},
};
use crate::{
    config::{Config, WasmSettings},
    simulation::{Deployed, Loaded, Rollback, StagedDeploy},
    systems::{
        api::Fault,
        executor::{Environment, FaultStates},
        release::{Artifacts, Change, Deploy, DeployOptions, History},
    },
    util::{digest::Digest, rejection::Rejection, text::printable},
};

/// What a host's first deploy must know of how the host starts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Start<'a> {
    /// The saved fault states. A system takes its own up again if its build is the saved one.
    pub faults: Option<&'a FaultStates>,
    /// Whether a recording starts here, so that what a release accepted is accepted again.
    pub is_recorded: bool,
}

/// What a deploy is for.
enum Purpose<'a> {
    First(Start<'a>),
    Change,
    Rollback(Rollback),
    Prune,
    /// One from a recording. It is not put on probation, as a recording holds its own rollbacks.
    Recorded {
        prune: bool,
        retry_faulty: bool,
    },
}

/// Prepares deploys for one host, on the calling thread. It can be cloned and sent to any thread.
///
/// What it accepts goes live before the host's next tick, whose report tells of it.
#[derive(Clone)]
pub struct Deployer {
    builds: Arc<Mutex<BuildCache>>,
    /// Its lock makes releases follow one another. Compiling is done outside it, so that a
    /// rollback does not wait for that.
    environment: Arc<Mutex<Environment>>,
    pending: PendingDeploys,
}

crate::util::text::debug_by_name!(Deployer);

impl Deployer {
    pub(crate) fn new(
        environment: Environment,
        pending: PendingDeploys,
        wasm: &WasmSettings,
    ) -> Self {
        let builds = Arc::new(Mutex::new(BuildCache::new(wasm)));
        Self { builds, environment: Arc::new(Mutex::new(environment)), pending }
    }

    pub(super) fn pending(&self) -> &PendingDeploys {
        &self.pending
    }

    /// Compiles, instantiates and checks the changes.
    pub fn stage(&self, deploy: &Deploy) -> Result<Staging, Rejection> {
        self.compile_and_stage(deploy, Purpose::Change, |_| {})
    }

    /// Takes back the latest deploy, or the latest that changed `plugin`, of the last eight. Its
    /// bytes are then loaded only by [`Deploy::force`].
    pub fn roll_back(&self, plugin: Option<&str>) -> Result<Staging, Rejection> {
        self.assemble(Purpose::Rollback(Rollback::Requested), |artifacts, history| {
            let wanted =
                |change: &&Arc<Change>| plugin.is_none_or(|name| change.plugins.contains_key(name));
            let Some(change) = history.changes().rfind(wanted).cloned() else {
                let of = plugin
                    .map(|name| format!(" of `{}`", printable(name, 200)))
                    .unwrap_or_default();
                return Err(Rejection::new(
                    [],
                    format!("there is no deploy{of} to roll back; deploy the old files instead"),
                ));
            };
            history.undo(&change, None, artifacts)
        })
    }

    /// Deletes for good the data that no running system declares, and entities that have nothing
    /// else. Earlier deploys can no longer be rolled back.
    pub fn prune(&self) -> Result<Staging, Rejection> {
        self.assemble(Purpose::Prune, |_, history| {
            history.forget_changes();
            Ok(())
        })
    }

    /// Whether these bytes were rolled back under this name.
    pub fn is_held(&self, plugin: &str, sha256: Digest) -> bool {
        self.pending.newest().history.is_held(plugin, sha256)
    }

    /// Whether these bytes run under this name.
    pub(crate) fn is_live(&self, plugin: &str, sha256: Digest) -> bool {
        let builds = &self.pending.newest().artifacts.builds;
        builds.get(plugin).is_some_and(|build| build.sha256 == Some(sha256))
    }

    /// Stages a host's first deploy: `deploy` on top of the config and native systems in `first`.
    pub(crate) fn stage_first(
        &self,
        first: Artifacts,
        deploy: &Deploy,
        start: Start<'_>,
    ) -> Result<Staging, Rejection> {
        let builds = self.builds.lock().make(deploy, &first, &first.config.limits)?;
        self.assemble(Purpose::First(start), |artifacts, history| {
            *artifacts = first;
            apply(deploy, builds, artifacts, history)
        })
    }

    /// Stages a deploy from a recording, with the migrations that count as done before it.
    pub(crate) fn stage_recorded(
        &self,
        deploy: &Deploy,
        migrations: BTreeSet<Arc<str>>,
        prune: bool,
        retry_faulty: bool,
    ) -> Result<Staging, Rejection> {
        let purpose = Purpose::Recorded { prune, retry_faulty };
        self.compile_and_stage(deploy, purpose, |history| history.migrations = migrations)
    }

    /// Takes back a deploy that has failed its probation.
    pub(super) fn roll_back_failed(
        &self,
        change: &Arc<Change>,
        fault: Fault,
    ) -> Result<Staging, Rejection> {
        let culprit = fault.plugin.clone();
        let staged = self
            .assemble(Purpose::Rollback(Rollback::Fault(fault)), |artifacts, history| {
                history.undo(change, Some(&culprit), artifacts)
            });
        staged.map_err(|why| {
            Rejection::of_plugin(
                &culprit,
                format_args!("it faulted on probation, but cannot be rolled back: {why}"),
            )
        })
    }

    fn compile_and_stage(
        &self,
        deploy: &Deploy,
        purpose: Purpose<'_>,
        edit_history: impl FnOnce(&mut History),
    ) -> Result<Staging, Rejection> {
        let mut cache = self.builds.lock();
        let base = &self.pending.newest().artifacts;
        if let Some(config) = &deploy.config {
            check_config(&base.config, config)?;
        }
        let builds =
            cache.make(deploy, base, &deploy.config.as_ref().unwrap_or(&base.config).limits)?;
        self.assemble(purpose, |artifacts, history| {
            edit_history(history);
            apply(deploy, builds, artifacts, history)
        })
    }

    /// Makes the next release from the newest, as `edit` changes it, and queues it for the tick thread.
    fn assemble(
        &self,
        purpose: Purpose<'_>,
        edit: impl FnOnce(&mut Artifacts, &mut History) -> Result<(), Rejection>,
    ) -> Result<Staging, Rejection> {
        let environment = self.environment.lock();
        self.pending.check_room()?;
        let base = self.pending.newest();
        let (mut artifacts, mut history) = (base.artifacts.clone(), base.history.clone());
        edit(&mut artifacts, &mut history)?;
        let change = Arc::new(Change::between(&base.artifacts, &artifacts));
        let mut summary = summarise(&change, &mut history);

        let mut options = DeployOptions::default();
        match &purpose {
            Purpose::First(start) => {
                if !start.is_recorded {
                    base.check_new_builds(&artifacts)?;
                }
                summary.config_changed = false;
                summary.assets_changed = artifacts.assets.total_bytes() > 0;
            }
            Purpose::Change if change.is_empty() => return Ok(Staging::UNNEEDED),
            Purpose::Change => {
                base.check_new_builds(&artifacts)?;
                history.record(change.clone());
            }
            Purpose::Rollback(cause) => {
                summary.rollback = Some(cause.clone());
                options.ignore_unmatched_config = true;
            }
            Purpose::Prune => options.prune = true,
            &Purpose::Recorded { prune, .. } => {
                options = DeployOptions { prune, ignore_unmatched_config: true }
            }
        }
        let next = base.next(artifacts, history, options)?;
        if options.prune && next.pruned.is_empty() {
            return Ok(Staging::UNNEEDED);
        }

        let mut staged = StagedDeploy::new(&environment, base.clone(), next, &change, summary)?;
        let mut probation = None;
        match purpose {
            Purpose::First(Start { faults: Some(faults), .. }) => {
                let builds = &staged.release.artifacts.builds;
                staged.graph.restore_faults(faults, |plugin| {
                    builds.get(plugin).and_then(|it| it.sha256).as_ref()
                        == base.restored_builds.get(plugin)
                });
            }
            Purpose::Change => probation = Some(change),
            // The config may have changed only in what a recording leaves out.
            Purpose::Recorded { retry_faulty, .. } => staged.retry_faulty |= retry_faulty,
            Purpose::First(_) | Purpose::Rollback(_) | Purpose::Prune => {}
        }
        Ok(self.pending.push(staged, probation))
    }
}

fn check_config(present: &Config, next: &Config) -> Result<(), Rejection> {
    next.validate().map_err(|error| Rejection::new([], error.to_string()))?;
    match present.needs_restart(next) {
        Some(setting) => Err(Rejection::new(
            [],
            format!(
                "`{setting}` cannot change in a running host; restart it, or put the old value back"
            ),
        )),
        None => Ok(()),
    }
}

/// Makes the changes that a deploy asks for, apart from those whose content is the same as before.
fn apply(
    deploy: &Deploy,
    builds: Builds,
    artifacts: &mut Artifacts,
    history: &mut History,
) -> Result<(), Rejection> {
    if let Some(config) = deploy.config.as_ref().filter(|&config| *config != *artifacts.config) {
        artifacts.config = Arc::new(config.clone());
    }
    if let Some(assets) = deploy.assets.as_ref().filter(|&assets| *assets != *artifacts.assets) {
        artifacts.assets = Arc::new(assets.clone());
    }
    for (name, build) in builds {
        let Some((sha256, build)) = build.and_then(|build| Some((build.sha256?, build))) else {
            artifacts.builds.remove(&name);
            continue;
        };
        if artifacts.builds.get(&name).is_some_and(|running| running.sha256 == Some(sha256)) {
            continue;
        }
        if history.is_held(&name, sha256) && !deploy.force {
            return Err(Rejection::of_plugin(
                &name,
                "this very build was rolled back; deploy a mended one, or force it",
            ));
        }
        history.stop_holding(&name, sha256);
        artifacts.builds.insert(name, build);
    }
    Ok(())
}

fn summarise(change: &Change, history: &mut History) -> Deployed {
    let mut summary = Deployed {
        config_changed: change.config.is_some(),
        assets_changed: change.assets.is_some(),
        ..Deployed::default()
    };
    for (plugin, swap) in &change.plugins {
        match swap.after.as_ref().map(|build| build.sha256) {
            Some(Some(sha256)) => summary.loaded.push(Loaded {
                plugin: plugin.clone(),
                generation: history.next_generation(plugin),
                sha256,
            }),
            Some(None) => {}
            None => summary.removed.push(plugin.clone()),
        }
    }
    summary
}
