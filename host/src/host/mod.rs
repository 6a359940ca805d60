//! One tick, from its inputs to a report.

mod asking;
mod builder;
mod changes;
mod deployer;
mod inbox;
mod inputs;
mod load;
mod players;
mod probation;
mod report;
mod resume;
mod saving;
mod swap;
mod tick;
mod workshop;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub use asking::Directory;
pub use builder::{HostBuilder, StartError};
pub use changes::{Changes, Deployed, Loaded, Rollback};
pub use deployer::{Deployer, Staging};
pub use inbox::{Inbox, InjectError};
pub use report::{LevelChange, TickReport, Track};
pub(crate) use saving::{Note, Shipment};

use crate::{
    clock::Clock,
    config::{Config, Priority},
    deploy::{Deploy, Release},
    door::Door,
    executor::{Executor, Nursery},
    overload::Detector,
    rejection::Rejection,
    schedule::Plan,
    snapshot::{OpenAsk, Roster},
    world::{Digest, IdLane, World},
};

/// A world and the systems that run on it. It does nothing until [`tick`](Self::tick) is called.
pub struct Host {
    /// Shared with the workers only while the graph runs.
    world: Arc<World>,
    release: Arc<Release>,
    executor: Executor,
    clock: Arc<dyn Clock>,
    inbox: Inbox,
    deployer: Deployer,
    /// One for each deploy that can be rolled back, oldest first.
    probations: Vec<probation::Probation>,
    /// Prepares their rollbacks.
    bailiff: Nursery,
    door: Door,
    roster: Roster,
    receipts: players::Receipts,
    directory: Directory,
    services: BTreeMap<String, asking::Service>,
    asks: BTreeMap<u64, OpenAsk>,
    holds_asks: bool,
    /// For entities that are spawned from outside.
    own_ids: Option<IdLane>,
    /// There while it is being recorded.
    journal: Option<Vec<Note>>,
    is_replay: bool,
    revision: u64,
    seed: u64,
    /// When the last tick began.
    utc: Duration,
    detector: Detector,
    on_critical_overload: Option<load::Callback>,
    ticks: u64,
    uptime: Duration,
    report: TickReport,
    /// Since the last tick began.
    unreported: Changes,
    dropped_events: u64,
}

crate::text::debug_by_name!(Host);

impl Host {
    /// Starts with the default config, the machine's clock and no systems.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }

    /// The world, as the last tick left it.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// Ticks that have run, which is also the number of the next.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    /// The report of the last tick.
    pub fn report(&self) -> &TickReport {
        &self.report
    }

    /// The settings in force.
    pub fn config(&self) -> &Config {
        &self.release.lineup.config
    }

    /// The order that systems run in, with its reasons.
    pub fn plan(&self) -> &Plan {
        &self.release.plan
    }

    #[cfg(feature = "net")]
    pub(crate) fn shared_plan(&self) -> Arc<Plan> {
        self.release.plan.clone()
    }

    /// Where the host gets the time.
    pub fn clock(&self) -> &Arc<dyn Clock> {
        &self.clock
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

    /// The builds that run, by name.
    pub fn plugins(&self) -> Vec<Loaded> {
        let loaded = |(plugin, sha256, _): (&str, Digest, _)| Loaded {
            plugin: plugin.to_owned(),
            generation: self.release.history.generation(plugin),
            sha256,
        };
        self.release.lineup.files().map(loaded).collect()
    }

    /// A handle for preparing deploys on another thread, while this one ticks.
    pub fn deployer(&self) -> Deployer {
        self.deployer.clone()
    }

    /// Compiles and swaps on this thread. While ticks are due, use [`Self::deployer`] instead.
    pub fn deploy(&mut self, deploy: &Deploy) -> Result<(), Rejection> {
        self.take_inputs();
        let staging = self.deployer.stage(deploy)?;
        self.take_inputs();
        staging.wait().map(drop)
    }

    /// Lets staged deploys go live without a tick, as a frozen server needs. Gives what no
    /// report has told of yet.
    pub fn idle(&mut self) -> Changes {
        self.take_inputs();
        std::mem::take(&mut self.unreported)
    }

    /// False while a Critical system is failing, as of the last tick.
    pub fn is_ready(&self) -> bool {
        let mut systems = self.plan().systems.iter().zip(&self.report.systems);
        !systems.any(|(planned, report)| report.failing && planned.priority == Priority::Critical)
    }
}
