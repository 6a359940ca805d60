//! The public face of a simulation and its adapters. `tick.rs` is where they meet.

mod builder;
mod directory;
mod edit;
mod inbox;
mod replay;
mod restore;
mod saving;
mod tick;

use std::{path::PathBuf, sync::Arc, time::Duration};

pub use builder::{HostBuilder, StartError};
pub use directory::Directory;
pub use inbox::{Inbox, InjectError};
pub use replay::{Divergence, Replay, Replayed};

use crate::{
    config::{Config, Priority},
    data::world::World,
    persistence::{files::StoreError, recording::Recorder, snapshot::Snapshot, storage::Storage},
    players::door::Door,
    plugins::{Deployer, Supervisor},
    services::Services,
    simulation::{Account, Loaded, Simulation, TickReport},
    systems::{release::BuildFile, schedule::Plan},
    timing::{
        clock::Clock,
        overload::{Detector, LoadState},
    },
};

type Callback = Box<dyn FnMut(&mut Host) + Send>;

/// A world and the systems that run on it. It does nothing until [`tick`](Self::tick) is called.
pub struct Host {
    simulation: Simulation,
    report: TickReport,

    inbox: Inbox,
    deploys: Supervisor,
    door: Door,
    services: Services,
    directory: Directory,
    recorder: Option<Recorder>,
    storage: Storage,
    detector: Detector,

    on_critical_overload: Option<Callback>,
    /// Counts deploys and switches, after which the state is worth saving soon.
    revision: u64,
    /// When the last tick began, or players were last sent a frame without one.
    shown_at: Option<Duration>,
}

crate::util::text::debug_by_name!(Host);

impl Host {
    /// Starts with the default config, the machine's clock and no systems.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }

    /// The world, as the last tick left it.
    pub fn world(&self) -> &World {
        self.simulation.world()
    }

    /// Ticks that have run, which is also the number of the next.
    pub fn ticks(&self) -> u64 {
        self.simulation.state().tick
    }

    /// The report of the last tick.
    pub fn report(&self) -> &TickReport {
        &self.report
    }

    /// The settings in force.
    pub fn config(&self) -> &Config {
        self.simulation.config()
    }

    /// The order that systems run in, with its reasons.
    pub fn plan(&self) -> &Plan {
        self.shared_plan()
    }

    /// Where the host gets the time.
    pub fn clock(&self) -> &Arc<dyn Clock> {
        self.simulation.clock()
    }

    /// A handle for sending events in from any thread.
    pub fn inbox(&self) -> Inbox {
        self.inbox.clone()
    }

    /// A handle for admitting players, from any thread.
    pub fn door(&self) -> Door {
        self.door.clone()
    }

    /// A handle for asking the world outside, from any thread.
    pub fn directory(&self) -> Directory {
        self.directory.clone()
    }

    /// A handle for preparing deploys on another thread, while this one ticks.
    pub fn deployer(&self) -> Deployer {
        self.deploys.deployer().clone()
    }

    /// The builds that run, by name.
    pub fn plugins(&self) -> Vec<Loaded> {
        let release = self.simulation.release();
        let loaded = |file: BuildFile<'_>| Loaded {
            plugin: file.plugin.to_owned(),
            generation: release.history.generation(file.plugin),
            sha256: file.sha256,
            version: release.artifacts.builds[file.plugin].version(),
        };
        release.artifacts.files().map(loaded).collect()
    }

    /// The fields, commands and messages that clients are told of, as JSON.
    #[doc(hidden)]
    pub fn client_schema(&self) -> serde_json::Value {
        self.simulation.release().replication.to_json()
    }

    /// What each plugin holds, against its limits, by name.
    pub fn accounts(&self) -> Vec<Account> {
        self.simulation.accounts()
    }

    /// False while a Critical system is failing, as of the last tick.
    pub fn is_ready(&self) -> bool {
        let mut systems = self.plan().systems.iter().zip(&self.report.systems);
        !systems.any(|(planned, report)| report.failing && planned.priority == Priority::Critical)
    }

    /// The overload state that the next tick will run in.
    pub fn load_state(&self) -> LoadState {
        self.detector.state()
    }

    /// Calls `callback` after each tick that enters [`Level::PlayerShedding`](crate::Level::PlayerShedding), in place of any
    /// earlier one. Plugins get the event `tickwright.critical-overload` at the same time.
    pub fn on_critical_overload(&mut self, callback: impl FnMut(&mut Host) + Send + 'static) {
        self.on_critical_overload = Some(Box::new(callback));
    }

    /// The state as of now. It shares its rows with the world, so it is quick however large that is.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(&self.simulation).with_used_tickets(self.door.used_tickets())
    }
}

/// For the driver.
impl Host {
    pub(crate) fn shared_plan(&self) -> &Arc<Plan> {
        &self.simulation.release().plan
    }

    /// The systems that run, in plan order.
    #[cfg(feature = "net")]
    pub(crate) fn declared(&self) -> impl Iterator<Item = &crate::systems::api::Declared> {
        self.simulation.release().bindings.systems.iter().map(|it| &it.declared)
    }

    /// What limited plugins cost outside their own runs in the last tick.
    #[cfg(feature = "net")]
    pub(crate) fn upkeep(&self) -> &[crate::systems::executor::Upkeep] {
        self.simulation.executor().upkeep()
    }

    /// Whether it goes on from a snapshot, and has yet to run.
    #[cfg(feature = "net")]
    pub(crate) fn is_just_restored(&self) -> bool {
        self.shown_at.is_none() && self.ticks() > 0
    }

    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    /// Whether nobody is left, and the systems have consumed every leave and every answer.
    pub(crate) fn is_drained(&self) -> bool {
        self.door.is_empty() && self.directory.embedder_asks() == 0 && self.simulation.is_drained()
    }

    /// Records from now on into this folder, in place of any earlier one.
    pub(crate) fn start_recording(&mut self, dir: PathBuf) -> Result<(), StoreError> {
        self.finish_recording();
        self.recorder = Some(Recorder::start(dir, &self.simulation)?);
        Ok(())
    }

    /// Hands what has happened so far to the thread that writes the recording, if there is one.
    pub(crate) fn flush_recording(&mut self, is_sprinting: bool) {
        if let Some(recorder) = &mut self.recorder {
            recorder.flush(&self.simulation, is_sprinting);
        }
    }

    /// Ends any recording, and waits until all of it is on disk.
    pub(crate) fn finish_recording(&mut self) {
        if let Some(recorder) = self.recorder.take() {
            recorder.finish(&self.simulation);
        }
    }
}

/// Players are disconnected, and whoever waits for a deploy hears that it will not happen.
impl Drop for Host {
    fn drop(&mut self) {
        self.door.close();
        self.directory.close();
    }
}
