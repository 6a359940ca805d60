use std::{collections::BTreeMap, io, sync::Arc};

use super::{Deployer, Directory, Host, Inbox, TickReport, asking::Service};
use crate::{
    clock::{Clock, SystemClock},
    config::{Config, ConfigError},
    deploy::{Build, Deploy, Lineup, NATIVE_PLUGIN, Release},
    directory::Reply,
    door::Door,
    executor::{Executor, Nursery},
    rejection::Rejection,
    snapshot::{Manifest, Snapshot},
    system::{Ask, Assets, Declared, NativeProgram, NativeSystem},
    world::World,
};

/// Why a host could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A setting makes no sense.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The plugins or systems cannot run.
    #[error(transparent)]
    Rejected(#[from] Rejection),
    /// The operating system refused a thread.
    #[error("cannot start the workers ({0}); lower `workers`")]
    Threads(io::Error),
}

/// Gathers what a [`Host`] starts with.
#[derive(Default)]
pub struct HostBuilder {
    config: Config,
    clock: Option<Arc<dyn Clock>>,
    systems: Vec<NativeSystem>,
    first: Deploy,
    services: BTreeMap<String, Service>,
    snapshot: Option<Snapshot>,
    holds_asks: bool,
    is_replay: bool,
}

crate::text::debug_by_name!(HostBuilder);

impl HostBuilder {
    /// Replaces all settings.
    #[must_use]
    pub fn config(mut self, config: Config) -> Self {
        self.config = config;
        self
    }

    /// Changes some settings.
    #[must_use]
    pub fn configure(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        self
    }

    /// Replaces the machine's clock.
    #[must_use]
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.clock = Some(Arc::new(clock));
        self
    }

    /// Adds a system of the embedder's own.
    #[must_use]
    pub fn system(mut self, system: NativeSystem) -> Self {
        self.systems.push(system);
        self
    }

    /// Adds a plugin, from the bytes of its file.
    #[must_use]
    pub fn plugin(mut self, name: impl Into<String>, wasm: impl Into<Arc<[u8]>>) -> Self {
        self.first = self.first.plugin(name, wasm);
        self
    }

    /// Sets the assets.
    #[must_use]
    pub fn assets(mut self, assets: Assets) -> Self {
        self.first = self.first.assets(assets);
        self
    }

    /// Offers a service that the config names, in place of any `url` there. It is called on the
    /// directory's threads, and may block.
    #[must_use]
    pub fn service(
        mut self,
        name: impl Into<String>,
        answer: impl Fn(&Ask) -> Result<Reply, String> + Send + Sync + 'static,
    ) -> Self {
        self.services.insert(name.into(), Arc::new(answer));
        self
    }

    /// Sends no plugin's ask anywhere. The embedder finds them in [`TickReport::mail`], and must give
    /// each to [`Inbox::answer`].
    #[must_use]
    pub fn hold_asks(mut self) -> Self {
        self.holds_asks = true;
        self
    }

    /// Goes on from a snapshot, by the rules of a reload. Its players leave with the reason `restored`,
    /// and its open asks fail. If the plugins are refused and the snapshot came with its own builds,
    /// those run, and the first report tells of the refusal.
    #[must_use]
    pub fn restore(mut self, snapshot: Snapshot) -> Self {
        self.snapshot = Some(snapshot);
        self
    }

    /// For a replay, which leaves a snapshot's players and asks as they are.
    pub(crate) fn replaying(self) -> Self {
        Self { is_replay: true, holds_asks: true, ..self }
    }

    pub(crate) fn settings(&self) -> &Config {
        &self.config
    }

    /// Compiles and checks everything, and starts the workers.
    pub fn build(mut self) -> Result<Host, StartError> {
        self.config.validate()?;
        self.check_services()?;
        let mut lineup =
            Lineup { config: Arc::new(std::mem::take(&mut self.config)), ..Lineup::default() };
        if !self.systems.is_empty() {
            let (specs, program) = NativeProgram::of(std::mem::take(&mut self.systems));
            let systems = Declared::all_of(NATIVE_PLUGIN, specs, &program)?;
            lineup.builds.insert(NATIVE_PLUGIN.to_owned(), Build::new(None, systems));
        }
        let first = std::mem::take(&mut self.first);
        match self.snapshot.take() {
            Some(Snapshot { manifest, mut world, files }) => {
                world.reindex();
                let mut host = self.start(&lineup.config, world, &manifest)?;
                host.resume(lineup, first, &manifest, &files)?;
                Ok(host)
            }
            None => {
                let manifest = Manifest { seed: lineup.config.seed, ..Manifest::default() };
                let mut host = self.start(&lineup.config, World::default(), &manifest)?;
                host.deploy_first(lineup, &first)?;
                Ok(host)
            }
        }
    }

    fn check_services(&self) -> Result<(), ConfigError> {
        let is_served = |name: &String, url: &Option<String>| {
            self.holds_asks
                || self.services.contains_key(name)
                || (url.is_some() && cfg!(feature = "net"))
        };
        if let Some((name, _)) =
            self.config.services.iter().find(|(name, it)| !is_served(name, &it.url))
        {
            let remedy = if cfg!(feature = "net") {
                "give it a `url`"
            } else {
                "offer it, or build with the feature `net`"
            };
            return Err(ConfigError::new(format!(
                "nothing answers for `services.{name}`; {remedy}"
            )));
        }
        Ok(())
    }

    /// A host with no plugins yet.
    fn start(
        self,
        config: &Arc<Config>,
        world: World,
        saved: &Manifest,
    ) -> Result<Host, StartError> {
        let clock = self.clock.unwrap_or_else(|| Arc::new(SystemClock::default()));
        let mut executor =
            Executor::new(config.worker_count(), clock.clone()).map_err(StartError::Threads)?;
        executor.recall(&saved.systems);
        let release = Arc::new(Release::restored(&saved.deploys, world.catalog().clone()));
        let inbox = Inbox::following(release.clone());
        Ok(Host {
            world: Arc::new(world),
            release,
            deployer: Deployer::new(executor.graph_maker(), inbox.clone(), config),
            door: Door::new(
                config.clone(),
                clock.clone(),
                saved.roster.last_id,
                saved.used_tickets.clone(),
            ),
            directory: Directory::new(inbox.clone(), clock.clone()),
            utc: if self.is_replay { saved.ticked_at } else { clock.utc() },
            executor,
            clock,
            inbox,
            services: self.services,
            holds_asks: self.holds_asks,
            is_replay: self.is_replay,
            roster: saved.roster.clone(),
            receipts: Default::default(),
            asks: saved.asks.clone(),
            own_ids: saved.own_ids,
            journal: None,
            revision: 0,
            detector: Default::default(),
            on_critical_overload: None,
            seed: saved.seed,
            ticks: saved.tick,
            uptime: saved.uptime,
            report: TickReport::default(),
            unreported: Default::default(),
            dropped_events: 0,
            probations: Vec::new(),
            bailiff: Nursery::start("tw-rollback").map_err(StartError::Threads)?,
        })
    }
}
