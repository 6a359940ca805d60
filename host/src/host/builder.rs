//! Puts a simulation and its adapters together.

use std::{io, path::PathBuf, sync::Arc};

use super::{Directory, Host, Inbox, restore};
use crate::{
    config::{Config, ConfigError},
    persistence::{
        snapshot::{InitialState, Snapshot},
        storage::Storage,
    },
    players::door::Door,
    plugins::{Deployer, PendingDeploys, Start, Supervisor},
    services::{Reply, Services},
    simulation::{InputQueue, Simulation, TickReport},
    systems::{
        api::{Ask, Assets, Declared, NativeProgram, NativeSystem},
        executor::{Environment, Executor},
        release::{Artifacts, Build, Deploy, NATIVE_PLUGIN},
    },
    timing::{
        clock::{Clock, SystemClock},
        overload::Detector,
    },
    util::{background::Threads, rejection::Rejection},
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
    services: Services,
    snapshot: Option<Snapshot>,
    compiler: Option<PathBuf>,
    threads: Threads,
    verifies: bool,
}

crate::util::text::debug_by_name!(HostBuilder);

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

    /// Adds a limited plugin whose file cannot be read. It is refused as a damaged one is, and so keeps its data.
    pub(crate) fn unreadable_plugin(mut self, name: &str, why: &str) -> Self {
        self.first.unreadable.insert(name.to_owned(), why.to_owned());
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
        self.services.offered.insert(name.into(), Arc::new(answer));
        self
    }

    /// Sends no plugin's ask anywhere. The embedder finds them in [`TickReport::mail`], and must give
    /// each to [`Inbox::answer`].
    #[must_use]
    pub fn hold_asks(mut self) -> Self {
        self.services.hold_asks = true;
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

    /// Compiles each plugin in a child process, which is held to `limits.compile_mb` and
    /// `limits.compile_seconds`. `program` must be the `tickwright` binary of this very version: the
    /// host runs whatever code it gives back. Without one, a file is only checked for shapes that
    /// are known to be costly.
    #[must_use]
    pub fn compiler(mut self, program: impl Into<PathBuf>) -> Self {
        self.compiler = Some(program.into());
        self
    }

    /// Does each run again on fresh instances, and makes it a fault if they give anything else. That
    /// finds a system whose result depends on its own memory. It is slow, and calls native systems twice.
    #[must_use]
    pub fn verify(mut self, verifies: bool) -> Self {
        self.verifies = verifies;
        self
    }

    /// Makes instances and stages rollbacks on the thread that ticks, so that a simulation repeats exactly.
    #[doc(hidden)]
    #[must_use]
    pub fn without_background_threads(mut self) -> Self {
        self.threads = Threads::Callers;
        self
    }

    /// Describes a plugin's file without running its systems, as `tickwright inspect --json` does. It
    /// is compiled as a limited plugin, under this builder's config.
    #[doc(hidden)]
    pub fn inspect(
        &self,
        name: &str,
        wasm: impl Into<Arc<[u8]>>,
    ) -> Result<serde_json::Value, Rejection> {
        crate::plugins::inspect(name, wasm.into(), self.config.clone(), self.compiler.clone())
    }

    pub(super) fn settings(&self) -> &Config {
        &self.config
    }

    /// Compiles and checks everything, and starts the workers.
    pub fn build(mut self) -> Result<Host, StartError> {
        let (artifacts, first) = (self.take_artifacts()?, std::mem::take(&mut self.first));
        let clock = self.take_clock();
        let (mut initial, saved) = match self.snapshot.take().map(Snapshot::unpack) {
            Some((initial, saved)) => (initial, Some(saved)),
            None => (InitialState::new(artifacts.config.seed), None),
        };
        initial.state.utc = clock.utc();
        let mut host =
            self.assemble(initial, &artifacts.config, clock).map_err(StartError::Threads)?;
        match saved {
            Some(saved) => restore::resume(&mut host, artifacts, first, &saved)?,
            None => host.deploy_first(artifacts, &first, Start::default())?,
        }
        Ok(host)
    }

    /// Builds a host that is just as the snapshot's was, with its players, its open asks and its
    /// time. The recording has all that became of them.
    pub(super) fn build_for_replay(mut self, snapshot: Snapshot) -> Result<Host, StartError> {
        self.services.hold_asks = true;
        let (artifacts, first) = (self.take_artifacts()?, std::mem::take(&mut self.first).force());
        let (clock, (initial, saved)) = (self.take_clock(), snapshot.unpack());
        let mut host =
            self.assemble(initial, &artifacts.config, clock).map_err(StartError::Threads)?;
        host.deploy_first(
            artifacts,
            &first,
            Start { faults: Some(&saved.faults), is_recorded: true, last_good: None },
        )?;
        Ok(host)
    }

    /// The config, checked, and the native systems.
    fn take_artifacts(&mut self) -> Result<Artifacts, StartError> {
        self.config.validate()?;
        self.services.check(&self.config)?;
        let mut artifacts = Artifacts {
            config: Arc::new(std::mem::take(&mut self.config)),
            ..Artifacts::default()
        };
        if !self.systems.is_empty() {
            let (specs, program) = NativeProgram::of(std::mem::take(&mut self.systems));
            let systems = Declared::all_of(NATIVE_PLUGIN, specs, &program)?;
            artifacts.builds.insert(NATIVE_PLUGIN.to_owned(), Build::native(systems));
        }
        Ok(artifacts)
    }

    fn take_clock(&mut self) -> Arc<dyn Clock> {
        self.clock.take().unwrap_or_else(|| Arc::new(SystemClock::default()))
    }

    /// A host with no plugins yet.
    fn assemble(
        self,
        initial: InitialState,
        config: &Arc<Config>,
        clock: Arc<dyn Clock>,
    ) -> io::Result<Host> {
        let Self { services, compiler, threads, verifies, .. } = self;
        let InitialState { state, world, release, systems, used_tickets } = initial;
        let environment = Environment {
            verifies,
            ..Environment::start(config.worker_count(), clock.clone(), threads)?
        };
        let (release, queue) = (Arc::new(release), InputQueue::default());
        let pending = PendingDeploys::new(release.clone(), queue.clone());
        let deployer = Deployer::new(environment.clone(), pending.clone(), &config.wasm, compiler);
        Ok(Host {
            storage: Storage::new(queue.clone()),
            inbox: Inbox::new(queue, pending.clone()),
            deploys: Supervisor::start(deployer, environment.background.clone(), threads)?,
            door: Door::new(config.clone(), clock.clone(), state.roster.last_id, used_tickets),
            services,
            directory: Directory::new(pending, clock),
            recorder: None,
            detector: Detector::default(),
            simulation: Simulation::new(
                world,
                release,
                Executor::new(environment, systems)?,
                state,
            ),
            report: TickReport::default(),
            on_critical_overload: None,
            revision: 0,
            shown_at: None,
        })
    }
}

impl Host {
    pub(super) fn deploy_first(
        &mut self,
        artifacts: Artifacts,
        deploy: &Deploy,
        start: Start<'_>,
    ) -> Result<(), Rejection> {
        let staging = self.deploys.deployer().stage_first(artifacts, deploy, start)?;
        self.apply_waiting();
        staging.wait().map(drop)
    }
}
