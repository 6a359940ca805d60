//! Prepares deploys away from the tick thread.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        mpsc::{self, Receiver, SyncSender},
    },
};

use parking_lot::Mutex;

use super::{
    Deployed, Inbox, Loaded, Rollback,
    workshop::{Builds, Workshop},
};
use crate::{
    config::Config,
    deploy::{Change, Deploy, History, Lineup, Migration, Release, Succession, Terms},
    executor::{Graph, GraphMaker},
    rejection::Rejection,
    system::Fault,
    text::printable,
    world::Digest,
};

type Verdict = Result<Deployed, Rejection>;

/// A deploy that is ready to be swapped in.
pub(super) struct Staged {
    /// The release that it follows from. The first deploy has none.
    pub base: Option<Arc<Release>>,
    pub release: Arc<Release>,
    pub graph: Graph,
    pub migrations: Vec<(Migration, Graph)>,
    /// There if it goes on probation.
    pub change: Option<Arc<Change>>,
    pub summary: Deployed,
    pub verdict: SyncSender<Verdict>,
}

/// A deploy that waits for the tick thread. If this is dropped, a failure goes to the tick's report.
#[derive(Debug)]
pub struct Staging(Option<Receiver<Verdict>>);

impl Staging {
    /// Waits until the host has tried the deploy, which can still fail in a migration. Gives
    /// `None` if it had nothing to change. On the thread that ticks, call
    /// [`Host::idle`](super::Host::idle) first.
    pub fn wait(self) -> Result<Option<Deployed>, Rejection> {
        let gone =
            || Err(Rejection::new([], "the host stopped before the deploy went live".to_owned()));
        self.0.map(|verdict| verdict.recv().unwrap_or_else(|_| gone())).transpose()
    }
}

/// What a deploy is for.
enum Purpose {
    First {
        is_replay: bool,
    },
    Change,
    Rollback(Rollback),
    Prune,
    /// It is not put on probation, as a recording holds its own rollbacks.
    Replay {
        prune: bool,
    },
}

/// Prepares deploys for one host, on the calling thread. It can be cloned and sent to any thread.
///
/// What it accepts goes live before the host's next tick, whose report tells of it.
#[derive(Clone)]
pub struct Deployer {
    workshop: Arc<Mutex<Workshop>>,
    /// Its lock makes releases follow one another. Compiling is done outside it, so that a
    /// rollback does not wait for that.
    graphs: Arc<Mutex<GraphMaker>>,
    inbox: Inbox,
}

crate::text::debug_by_name!(Deployer);

impl Deployer {
    pub(super) fn new(graphs: GraphMaker, inbox: Inbox, config: &Config) -> Self {
        let workshop = Arc::new(Mutex::new(Workshop::new(&config.wasm)));
        Self { workshop, graphs: Arc::new(Mutex::new(graphs)), inbox }
    }

    /// Compiles, instantiates and checks the changes.
    pub fn stage(&self, deploy: &Deploy) -> Result<Staging, Rejection> {
        let mut workshop = self.workshop.lock();
        let base = self.inbox.newest();
        if let Some(config) = &deploy.config {
            check_config(&base.lineup.config, config)?;
        }
        let builds = workshop.make(
            deploy,
            &base,
            &deploy.config.as_ref().unwrap_or(&base.lineup.config).limits,
        )?;
        self.assemble(Purpose::Change, |lineup, history| apply(deploy, builds, lineup, history))
    }

    /// Takes back the latest deploy, or the latest that changed `plugin`, of the last eight. Its
    /// bytes are then loaded only by [`Deploy::force`].
    pub fn roll_back(&self, plugin: Option<&str>) -> Result<Staging, Rejection> {
        self.assemble(Purpose::Rollback(Rollback::Requested), |lineup, history| {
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
            history.undo(&change, None, lineup)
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
        self.inbox.newest().history.is_held(plugin, sha256)
    }

    pub(super) fn stage_first(
        &self,
        first: Lineup,
        deploy: &Deploy,
        is_replay: bool,
    ) -> Result<Staging, Rejection> {
        let builds =
            self.workshop.lock().make(deploy, &Release::default(), &first.config.limits)?;
        let edit = |lineup: &mut Lineup, history: &mut History| {
            *lineup = first;
            apply(deploy, builds, lineup, history)
        };
        self.assemble(Purpose::First { is_replay }, edit)
    }

    pub(super) fn stage_replayed(
        &self,
        deploy: &Deploy,
        migrations: BTreeSet<Arc<str>>,
        prune: bool,
    ) -> Result<Staging, Rejection> {
        let base = self.inbox.newest();
        let config = deploy.config.as_ref().unwrap_or(&base.lineup.config);
        check_config(&base.lineup.config, config)?;
        let builds = self.workshop.lock().make(deploy, &base, &config.limits)?;
        self.assemble(Purpose::Replay { prune }, |lineup, history| {
            history.migrations = migrations;
            apply(deploy, builds, lineup, history)
        })
    }

    /// Whether these bytes run under this name.
    pub(crate) fn is_live(&self, plugin: &str, sha256: Digest) -> bool {
        self.inbox
            .newest()
            .lineup
            .builds
            .get(plugin)
            .is_some_and(|build| build.sha256 == Some(sha256))
    }

    /// Takes back a deploy that has failed its probation.
    pub(super) fn revoke(&self, change: &Arc<Change>, fault: Fault) {
        let culprit = fault.plugin.clone();
        let edit = |lineup: &mut Lineup, history: &mut History| {
            history.undo(change, Some(&culprit), lineup)
        };
        if let Err(why) = self.assemble(Purpose::Rollback(Rollback::Fault(fault)), edit) {
            self.inbox.report(Rejection::of_plugin(
                &culprit,
                format_args!("it faulted on probation, but cannot be rolled back: {why}"),
            ));
        }
    }

    fn assemble(
        &self,
        purpose: Purpose,
        edit: impl FnOnce(&mut Lineup, &mut History) -> Result<(), Rejection>,
    ) -> Result<Staging, Rejection> {
        let graphs = self.graphs.lock();
        self.inbox.check_room_for_a_deploy()?;
        let base = self.inbox.newest();
        let (mut lineup, mut history) = (base.lineup.clone(), base.history.clone());
        edit(&mut lineup, &mut history)?;
        let change = Arc::new(Change::between(&base.lineup, &lineup));
        let mut summary = summarise(&change, &mut history);
        if matches!(purpose, Purpose::Change | Purpose::First { is_replay: false }) {
            base.check_new_builds(&lineup)?;
        }
        let is_first = matches!(purpose, Purpose::First { .. });
        let terms = Terms {
            prune: matches!(purpose, Purpose::Prune | Purpose::Replay { prune: true }),
            may_go_back: matches!(purpose, Purpose::Rollback(_) | Purpose::Replay { .. }),
        };
        let on_probation = matches!(purpose, Purpose::Change).then(|| change.clone());
        match purpose {
            Purpose::First { .. } => {
                (summary.config_changed, summary.assets_changed) =
                    (false, lineup.assets.total_bytes() > 0)
            }
            Purpose::Change if change.is_empty() => return Ok(Staging(None)),
            Purpose::Change => history.record(change.clone()),
            Purpose::Rollback(cause) => summary.rollback = Some(cause),
            Purpose::Prune | Purpose::Replay { .. } => {}
        }
        let Succession { release, migrations, pruned } = base.succeed(lineup, history, terms)?;
        if terms.prune && pruned.is_empty() {
            return Ok(Staging(None));
        }
        summary.pruned = pruned;
        summary.migrations = migrations.iter().map(|it| it.declared.name.to_string()).collect();
        let is_new = |plugin: &str| change.assets.is_some() || change.plugins.contains_key(plugin);
        let graph = graphs
            .make(&release.plan, &release.bindings, |system| is_new(&system.declared.plugin))?;
        let with_graph =
            |it: Migration| graphs.make(&it.plan, &it.bindings, |_| true).map(|graph| (it, graph));
        let migrations = migrations.into_iter().map(with_graph).collect::<Result<_, _>>()?;
        let (verdict, heard) = mpsc::sync_channel(1);
        let (base, release) = ((!is_first).then_some(base), Arc::new(release));
        self.inbox.stage(Staged {
            base,
            release,
            graph,
            migrations,
            change: on_probation,
            summary,
            verdict,
        });
        Ok(Staging(Some(heard)))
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

/// Leaves alone whatever has the same content as before.
fn apply(
    deploy: &Deploy,
    builds: Builds,
    lineup: &mut Lineup,
    history: &mut History,
) -> Result<(), Rejection> {
    if let Some(config) = deploy.config.as_ref().filter(|&config| *config != *lineup.config) {
        lineup.config = Arc::new(config.clone());
    }
    if let Some(assets) = deploy.assets.as_ref().filter(|&assets| *assets != *lineup.assets) {
        lineup.assets = Arc::new(assets.clone());
    }
    for (name, build) in builds {
        let Some((sha256, build)) = build.and_then(|build| Some((build.sha256?, build))) else {
            lineup.builds.remove(&name);
            continue;
        };
        if lineup.builds.get(&name).is_some_and(|running| running.sha256 == Some(sha256)) {
            continue;
        }
        if history.is_held(&name, sha256) && !deploy.force {
            return Err(Rejection::of_plugin(
                &name,
                "this very build was rolled back; deploy a mended one, or force it",
            ));
        }
        history.release(&name, sha256);
        lineup.builds.insert(name, build);
    }
    Ok(())
}

fn summarise(change: &Change, history: &mut History) -> Deployed {
    let mut summary = Deployed {
        config_changed: change.config.is_some(),
        assets_changed: change.assets.is_some(),
        ..Deployed::default()
    };
    for (plugin, (_, build)) in &change.plugins {
        match build.as_ref().map(|build| build.sha256) {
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
