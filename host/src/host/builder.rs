use std::{io, sync::Arc, time::Duration};

use super::{Deployer, Host, Inbox, TickReport};
use crate::{
    clock::{Clock, SystemClock},
    config::{Config, ConfigError},
    deploy::{Build, Deploy, Lineup, NATIVE_PLUGIN},
    executor::{Executor, Nursery},
    rejection::Rejection,
    system::{Assets, Declared, NativeProgram, NativeSystem},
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
}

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

    /// Compiles and checks everything, and starts the workers.
    pub fn build(self) -> Result<Host, StartError> {
        self.config.validate()?;
        let clock = self.clock.unwrap_or_else(|| Arc::new(SystemClock::default()));
        let executor = Executor::new(self.config.worker_count(), clock.clone())
            .map_err(StartError::Threads)?;

        let mut lineup = Lineup { config: Arc::new(self.config), ..Lineup::default() };
        if !self.systems.is_empty() {
            let (specs, program) = NativeProgram::of(self.systems);
            let systems = Declared::all_of(NATIVE_PLUGIN, specs, &program)?;
            lineup.builds.insert(NATIVE_PLUGIN.to_owned(), Build::new(None, systems));
        }
        let inbox = Inbox::default();
        let deployer = Deployer::new(executor.graph_maker(), inbox.clone(), &lineup.config);
        deployer.stage_first(lineup, &self.first)?;

        let mut host = Host {
            world: Arc::default(),
            release: Arc::default(),
            executor,
            clock,
            inbox,
            deployer,
            detector: Default::default(),
            on_critical_overload: None,
            ticks: 0,
            uptime: Duration::ZERO,
            report: TickReport::default(),
            unreported: Default::default(),
            probations: Vec::new(),
            bailiff: Nursery::start("tw-rollback").map_err(StartError::Threads)?,
        };
        host.take_inputs();
        Ok(host)
    }
}
