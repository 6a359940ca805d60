//! Prepares deploys away from the tick thread.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;

use super::{
    build_cache::{BuildCache, Compilations, check_plugin_name},
    fitting::{Fitted, Fitting},
    pending::{FollowUp, PendingDeploys, Staging},
};
use crate::{
    config::{Config, WasmSettings},
    simulation::{Deployed, Rollback},
    systems::{
        api::Fault,
        executor::{Environment, FaultStates},
        release::{Artifacts, Build, Change, Deploy, DeployOptions, History, IdleBuild},
    },
    util::{digest::Digest, rejection::Rejection, text::printable},
};

/// A deploy's builds by plugin, as they came from the compiler.
type Builds = BTreeMap<String, Result<Arc<Build>, Rejection>>;

/// What a host's first deploy must know of how the host starts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Start<'a> {
    /// The saved fault states. A system takes its own up again if its build is the saved one.
    pub faults: Option<&'a FaultStates>,
    /// Whether a recording starts here, so that what a release accepted is accepted again.
    pub is_recorded: bool,
    /// The limited plugins that a restored world's host was started with. Each has the file that it
    /// last ran, if that is another one and was saved.
    pub last_good: Option<&'a Deploy>,
}

/// What a recording says of a deploy, besides what it runs.
pub(crate) struct Recorded {
    /// The migrations that count as done before it.
    pub migrations: BTreeSet<Arc<str>>,
    pub prune: bool,
    pub retry_faulty: bool,
    pub set_aside: BTreeSet<String>,
}

/// What a deploy is for.
enum Purpose<'a> {
    /// With the builds of [`Start::last_good`].
    First(Start<'a>, BTreeMap<String, Arc<Build>>),
    Change,
    Rollback,
    /// The rollback of a deploy that failed its probation.
    FailedProbation(Arc<Change>, Fault),
    Prune,
    /// Sets limited plugins aside for this reason, until their builds or the config change.
    SetAside(&'a [String], &'a str),
    /// One from a recording. It is not put on probation, as a recording holds its own rollbacks.
    Recorded(Recorded),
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
    /// Whether the host has begun to tick. Until then, compiling has nothing to yield to.
    is_ticking: Arc<AtomicBool>,
}

crate::util::text::debug_by_name!(Deployer);

impl Deployer {
    pub(crate) fn new(
        environment: Environment,
        pending: PendingDeploys,
        wasm: &WasmSettings,
        compiler: Option<PathBuf>,
    ) -> Self {
        let builds = Arc::new(Mutex::new(BuildCache::new(wasm, compiler)));
        Self {
            builds,
            environment: Arc::new(Mutex::new(environment)),
            pending,
            is_ticking: Arc::default(),
        }
    }

    pub(super) fn pending(&self) -> &PendingDeploys {
        &self.pending
    }

    pub(super) fn note_tick(&self) {
        self.is_ticking.store(true, Relaxed);
    }

    /// Compiles, instantiates and checks the changes. A limited plugin cannot fail the rest of them:
    /// see [`Deployed::refused`] and [`Deployed::set_aside`].
    pub fn stage(&self, deploy: &Deploy) -> Result<Staging, Rejection> {
        self.compile_and_stage(deploy, Purpose::Change, self.is_ticking.load(Relaxed))
    }

    /// Like [`Self::stage`], for the thread that ticks, which has no tick to yield to meanwhile.
    pub(crate) fn stage_between_ticks(&self, deploy: &Deploy) -> Result<Staging, Rejection> {
        self.compile_and_stage(deploy, Purpose::Change, false)
    }

    /// Starts compiling a deploy's files. While these are held, staging it finds their results.
    pub(crate) fn compile(&self, deploy: &Deploy) -> Result<Compilations, Rejection> {
        self.start_compiling(deploy, self.is_ticking.load(Relaxed))
    }

    /// Takes back the latest deploy, or the latest that changed `plugin`, of the last eight. Its
    /// bytes are then loaded only by [`Deploy::force`].
    pub fn roll_back(&self, plugin: Option<&str>) -> Result<Staging, Rejection> {
        self.assemble(Purpose::Rollback, |artifacts, history| {
            let wanted =
                |change: &&Arc<Change>| plugin.is_none_or(|name| change.is_live(name, artifacts));
            let Some(change) = history.changes().rfind(wanted).cloned() else {
                let of = plugin
                    .map(|name| format!(" of `{}`", printable(name, 200)))
                    .unwrap_or_default();
                return Err(Rejection::new(
                    [],
                    format!("there is no deploy{of} to roll back; deploy the old files instead"),
                ));
            };
            history.undo(&change, None, artifacts).map(|()| Vec::new())
        })
    }

    /// Deletes for good the data that no running system declares, and entities that have nothing
    /// else. Earlier deploys can no longer be rolled back.
    pub fn prune(&self) -> Result<Staging, Rejection> {
        self.assemble(Purpose::Prune, |_, history| {
            history.forget_changes();
            Ok(Vec::new())
        })
    }

    /// Whether these bytes were rolled back under this name.
    pub fn is_held(&self, plugin: &str, sha256: Digest) -> bool {
        self.pending.newest().history.is_held(plugin, sha256)
    }

    /// All that is deployed, or will be if the deploys that wait for a tick succeed.
    pub(crate) fn deployed(&self) -> Artifacts {
        self.pending.newest().deployed()
    }

    /// The deploys that can be rolled back, oldest first.
    #[cfg(feature = "net")]
    pub(crate) fn changes(&self) -> Vec<Arc<Change>> {
        self.pending.newest().history.changes().cloned().collect()
    }

    /// Stages a host's first deploy: `deploy` on top of the config and native systems in `first`.
    pub(crate) fn stage_first(
        &self,
        first: Artifacts,
        deploy: &Deploy,
        start: Start<'_>,
    ) -> Result<Staging, Rejection> {
        let compile = |deploy: &Deploy| {
            let compilations = self.builds.lock().start(deploy, &first, false);
            self.await_builds(compilations)
        };
        let last_good = start.last_good.map(compile).unwrap_or_default().into_iter();
        let last_good = last_good.filter_map(|(name, it)| Some((name, it.ok()?))).collect();
        let mut builds = compile(deploy);
        for (name, why) in &deploy.unreadable {
            builds.insert(name.clone(), Err(Rejection::new([name.as_str()], why.clone())));
        }
        self.assemble(Purpose::First(start, last_good), |artifacts, history| {
            *artifacts = first;
            apply(deploy, builds, artifacts, history)
        })
    }

    pub(crate) fn stage_recorded(
        &self,
        deploy: &Deploy,
        recorded: Recorded,
    ) -> Result<Staging, Rejection> {
        self.compile_and_stage(deploy, Purpose::Recorded(recorded), false)
    }

    /// Takes back a deploy that has failed its probation.
    pub(super) fn roll_back_failed(
        &self,
        change: &Arc<Change>,
        fault: Fault,
    ) -> Result<Staging, Rejection> {
        let culprit = fault.plugin.clone();
        let staged =
            self.assemble(Purpose::FailedProbation(change.clone(), fault), |artifacts, history| {
                history.undo(change, Some(&culprit), artifacts).map(|()| Vec::new())
            });
        staged.map_err(|why| {
            Rejection::of_plugin(
                &culprit,
                format_args!("it faulted on probation, but cannot be rolled back: {why}"),
            )
        })
    }

    /// Stops limited plugins from running until their builds or the config change.
    pub(super) fn set_aside(&self, plugins: &[String], reason: &str) -> Result<Staging, Rejection> {
        self.assemble(Purpose::SetAside(plugins, reason), |_, _| Ok(Vec::new()))
    }

    fn start_compiling(&self, deploy: &Deploy, yields: bool) -> Result<Compilations, Rejection> {
        let deployed = self.deployed();
        if let Some(config) = &deploy.config {
            check_config(&deployed.config, config)?;
        }
        Ok(self.builds.lock().start(deploy, &deployed, yields))
    }

    /// It waits with no lock held, so that a slow file holds up no other deploy.
    fn await_builds(&self, compilations: Compilations) -> Builds {
        let builds: Builds = compilations.into_iter().map(|(name, it)| (name, it.wait())).collect();
        for (name, build) in builds.iter().filter_map(|(name, it)| Some((name, it.as_ref().ok()?)))
        {
            self.builds.lock().remember(name, build);
        }
        builds
    }

    fn compile_and_stage(
        &self,
        deploy: &Deploy,
        purpose: Purpose<'_>,
        yields: bool,
    ) -> Result<Staging, Rejection> {
        let builds = self.await_builds(self.start_compiling(deploy, yields)?);
        self.assemble(purpose, |artifacts, history| apply(deploy, builds, artifacts, history))
    }

    /// Makes the next release from the newest, as `edit` changes it, and queues it for the tick
    /// thread. `edit` gives the limited plugins' builds that it has refused.
    fn assemble(
        &self,
        purpose: Purpose<'_>,
        edit: impl FnOnce(&mut Artifacts, &mut History) -> Result<Vec<Rejection>, Rejection>,
    ) -> Result<Staging, Rejection> {
        let environment = self.environment.lock();
        // The host's own deploys are few, and nobody would try them again.
        if !matches!(purpose, Purpose::FailedProbation(..) | Purpose::SetAside(..)) {
            self.pending.check_room()?;
        }
        let base = self.pending.newest();
        let before = base.deployed();
        let (mut wanted, mut history) = (before.clone(), base.history.clone());
        let refused = edit(&mut wanted, &mut history)?;
        let mut last_good = BTreeMap::new();
        if let Purpose::First(_, builds) = &purpose {
            last_good.clone_from(builds);
            wanted
                .builds
                .extend(last_good.extract_if(.., |it, _| refusal_of(it, &refused).is_some()));
        }
        let change = Change::between(&before, &wanted);
        let dropped = purpose.left_without_build(&before, &refused);
        history.without_build.extend(dropped);
        history.without_build.retain(|plugin, _| !wanted.builds.contains_key(plugin));

        let mut set_aside = base.set_aside.clone();
        set_aside.retain(|plugin, it| {
            it.is_held && change.config.is_none() && !change.plugins.contains_key(plugin)
        });
        let (config_changed, assets_changed) = (change.config.is_some(), change.assets.is_some());
        let mut fitting = Fitting {
            environment: &environment,
            base: &base,
            wanted,
            set_aside,
            last_good,
            history,
            options: DeployOptions::default(),
            summary: Deployed { config_changed, assets_changed, refused, ..Deployed::default() },
            is_requested: false,
            is_undoable: false,
            is_recorded: false,
        };
        purpose.shape(&mut fitting);
        let has_nothing_else = change.is_empty()
            || fitting.wanted.builds.is_empty() && matches!(purpose, Purpose::First(..));
        if (fitting.is_recorded || has_nothing_else) && !fitting.summary.refused.is_empty() {
            return Err(fitting.summary.refused.swap_remove(0));
        }
        if change.is_empty() && matches!(purpose, Purpose::Change) {
            if fitting.history.without_build == base.history.without_build {
                return Ok(Staging::UNNEEDED);
            }
            fitting.is_undoable = false;
            fitting.is_requested = false;
        }

        let Fitted { mut staged, change } = fitting.fit()?;
        let mut follow_up = FollowUp::Nothing;
        match purpose {
            Purpose::First(Start { faults: Some(faults), .. }, _) => staged.restore_faults(faults),
            Purpose::Change => follow_up = FollowUp::Probation(change),
            Purpose::FailedProbation(change, fault) => {
                follow_up = FollowUp::RollBackAgain(change, Box::new(fault))
            }
            Purpose::Prune if staged.summary.pruned.is_empty() => return Ok(Staging::UNNEEDED),
            // The config may have changed only in what a recording leaves out.
            Purpose::Recorded(recorded) => staged.retry_faulty |= recorded.retry_faulty,
            _ => {}
        }
        Ok(self.pending.push(staged, follow_up))
    }
}

/// The reason, if this plugin's build is among the `refused`.
fn refusal_of<'a>(plugin: &str, refused: &'a [Rejection]) -> Option<&'a str> {
    refused.iter().find(|it| it.blames(plugin)).map(|it| &*it.reason)
}

impl Purpose<'_> {
    /// The limited plugins that are still wanted if this deploy leaves them no build, each with the
    /// reason that it would.
    fn left_without_build(
        &self,
        before: &Artifacts,
        refused: &[Rejection],
    ) -> Vec<(String, String)> {
        let plugins: Vec<&String> = match self {
            Self::First(Start { last_good: Some(offered), .. }, _) => {
                offered.plugins.keys().collect()
            }
            Self::Rollback | Self::FailedProbation(..) => {
                before.builds.keys().filter(|it| before.is_limited(it)).collect()
            }
            _ => Vec::new(),
        };
        let otherwise = "the deploy that brought it was rolled back or refused; deploy it again by force, or remove it";
        let explained =
            |it: &String| (it.clone(), refusal_of(it, refused).unwrap_or(otherwise).to_owned());
        plugins.into_iter().map(explained).collect()
    }

    fn shape(&self, fitting: &mut Fitting<'_>) {
        let Fitting { summary, options, wanted, .. } = fitting;
        match self {
            Self::First(start, _) => {
                summary.config_changed = false;
                summary.assets_changed = wanted.assets.total_bytes() > 0;
                fitting.is_recorded = start.is_recorded;
                fitting.is_requested = fitting.base.restored_builds.is_empty();
            }
            Self::Change => (fitting.is_requested, fitting.is_undoable) = (true, true),
            Self::Rollback => {
                summary.rollback = Some(Rollback::Requested);
                options.ignore_unmatched_config = true;
            }
            Self::FailedProbation(_, fault) => {
                summary.rollback = Some(Rollback::Fault(fault.clone()));
                options.ignore_unmatched_config = true;
            }
            Self::Prune => options.prune = true,
            Self::SetAside(plugins, reason) => {
                for plugin in plugins.iter().filter(|it| wanted.is_limited(it)) {
                    let Some(build) = wanted.builds.get(plugin).cloned() else { continue };
                    let idle = IdleBuild { build, reason: (*reason).to_owned(), is_held: true };
                    fitting.set_aside.insert(plugin.clone(), idle);
                }
            }
            Self::Recorded(Recorded { migrations, prune, set_aside, .. }) => {
                *options = DeployOptions {
                    set_aside: set_aside.clone(),
                    prune: *prune,
                    ignore_unmatched_config: true,
                };
                fitting.history.migrations.clone_from(migrations);
                fitting.is_recorded = true;
            }
        }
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
/// A limited plugin's build that cannot be used is left out, and its rejection given.
fn apply(
    deploy: &Deploy,
    builds: Builds,
    artifacts: &mut Artifacts,
    history: &mut History,
) -> Result<Vec<Rejection>, Rejection> {
    if let Some(config) = deploy.config.as_ref().filter(|&config| *config != *artifacts.config) {
        artifacts.config = Arc::new(config.clone());
    }
    if let Some(assets) = deploy.assets.as_ref().filter(|&assets| *assets != *artifacts.assets) {
        artifacts.assets = Arc::new(assets.clone());
    }
    for (name, _) in deploy.plugins.iter().filter(|(_, wasm)| wasm.is_none()) {
        check_plugin_name(name)?;
        artifacts.builds.remove(name);
        history.without_build.remove(name);
    }
    let mut refused = Vec::new();
    for (name, build) in builds {
        match build.and_then(|build| add_build(&name, build, deploy.force, artifacts, history)) {
            Err(rejection) if artifacts.is_limited(&name) => refused.push(rejection),
            other => other?,
        }
    }
    Ok(refused)
}

fn add_build(
    name: &str,
    build: Arc<Build>,
    force: bool,
    artifacts: &mut Artifacts,
    history: &mut History,
) -> Result<(), Rejection> {
    let is_new =
        |sha256: &Digest| artifacts.builds.get(name).is_none_or(|it| it.sha256 != Some(*sha256));
    let Some(sha256) = build.sha256.filter(is_new) else { return Ok(()) };
    if history.is_held(name, sha256) && !force {
        let why = "this very build was rolled back; deploy a mended one, or force it";
        return Err(Rejection::of_plugin(name, why));
    }
    history.stop_holding(name, sha256);
    artifacts.builds.insert(name.to_owned(), build);
    Ok(())
}
