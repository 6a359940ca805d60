//! Runs a plan's systems on a pool of workers, each run as a transaction.

mod account;
mod chunking;
mod fault_policy;
mod graph;
mod node;
mod player_keys;
mod pool;
mod report;
mod results;
mod share;
mod state;
mod timing;
mod upkeep;

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::Arc,
    time::Duration,
};

pub(crate) use fault_policy::{Bisection, FaultState, Offender};
pub(crate) use graph::{Environment, Graph};
pub(crate) use player_keys::PlayerKeys;
pub use report::{Outcome, Skip, Span, SystemReport};
pub(crate) use results::{Cause, Diagnosis, Results};
pub(crate) use state::{Backlog, FaultStates, SystemState, SystemStates, Waiting};
pub(crate) use timing::{Timing, TimingOutcome};
pub(crate) use upkeep::Upkeep;

use self::{node::Node, pool::Pool, results::Settlement, share::Share, upkeep::SharedWork};
use crate::{
    data::world::{CommandCounts, World},
    systems::api::{Fault, Moment},
    util::text::plugin_of,
};

/// How many removed systems are remembered in case they come back. Limited ones get only the first half.
const MAX_ABSENT_SYSTEMS: usize = 16_384;

/// One tick's work, as each worker holds it.
#[derive(Clone)]
struct Job {
    graph: Arc<Graph>,
    world: Arc<World>,
    players: Arc<PlayerKeys>,
    moment: Moment,
    /// The ×1 interval.
    interval: Duration,
    timing: Timing,
}

pub(crate) struct Executor {
    graph: Arc<Graph>,
    pool: Pool,
    /// The state of systems that are not in the present graph.
    absent: BTreeMap<Arc<str>, SystemState>,
    /// Plugins whose start-up systems had all committed by the last deploy.
    joined: BTreeSet<Arc<str>>,
    /// Plugins that were switched off whole, which holds for the systems of their later builds too.
    disabled: BTreeSet<Arc<str>>,
    /// The last tick's outcomes. The buffer is kept so that the next one need not allocate.
    timing_outcomes: Vec<(Arc<str>, TimingOutcome)>,
    upkeep: Vec<Upkeep>,
}

impl Executor {
    /// Starts with no systems. Each takes up its part of `saved` when a graph brings it.
    pub(crate) fn new(environment: Environment, saved: SystemStates) -> io::Result<Self> {
        let SystemStates { systems, joined, disabled } = saved;
        Ok(Self {
            pool: Pool::start(environment.workers)?,
            graph: Arc::new(Graph::empty(environment)),
            absent: systems,
            joined,
            disabled,
            timing_outcomes: Vec::new(),
            upkeep: Vec::new(),
        })
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.graph.environment
    }

    /// Drops a value off the tick thread.
    pub(crate) fn free(&self, garbage: impl Send + 'static) {
        self.environment().background.free(garbage);
    }

    /// Swaps graphs between ticks. A system's state carries over by name.
    pub(crate) fn install(&mut self, mut graph: Graph, world: &mut World) {
        self.joined = self.joined_by_now();
        let mut old: BTreeMap<&str, &Node> =
            self.graph.nodes.iter().map(|node| (&**node.name(), node)).collect();
        for node in &mut graph.nodes {
            if let Some(predecessor) = old.remove(&**node.name()) {
                node.inherit(predecessor);
            } else {
                let disabled = self.disabled.contains(node.plugin());
                let fresh = SystemState { disabled, ..SystemState::default() };
                node.set_state(self.absent.remove(node.name()).unwrap_or(fresh));
            }
            if self.joined.contains(node.plugin()) {
                node.cancel_startup();
            }
            node.provide_ids(world);
        }
        for removed in old.into_values() {
            let parts = if removed.account().share.is_some() { 2 } else { 1 };
            if self.absent.len() < MAX_ABSENT_SYSTEMS / parts {
                self.absent.insert(removed.name().clone(), removed.state());
            }
        }
        world.rewire_ledgers(graph.nodes.iter().map(|node| (node.name(), node.watched())));
        for node in &graph.nodes {
            node.measure_memory(world);
        }
        let replaced = std::mem::replace(&mut self.graph, Arc::new(graph));
        self.free(replaced);
    }

    /// Makes a removed plugin new to the world, so that its start-up systems run if it comes back.
    pub(crate) fn forget_startup(&mut self, plugin: &str) {
        self.joined.remove(plugin);
        for (_, state) in self.absent.iter_mut().filter(|(name, _)| plugin_of(name) == plugin) {
            (state.started, state.runs) = (false, 0);
        }
    }

    fn joined_by_now(&self) -> BTreeSet<Arc<str>> {
        let nodes = || self.graph.nodes.iter();
        let unstarted: BTreeSet<&Arc<str>> =
            nodes().filter(|node| node.awaits_startup()).map(Node::plugin).collect();
        let started = nodes().map(Node::plugin).filter(|plugin| !unstarted.contains(plugin));
        started.chain(&self.joined).cloned().collect()
    }

    /// The state of every system that is remembered, running or not.
    pub(crate) fn states(&self) -> SystemStates {
        let mut systems = self.absent.clone();
        systems.extend(self.graph.nodes.iter().map(|node| (node.name().clone(), node.state())));
        SystemStates { systems, joined: self.joined_by_now(), disabled: self.disabled.clone() }
    }

    /// The fault states of the running systems that have anything to remember.
    pub(crate) fn fault_states(&self) -> FaultStates {
        let all = self.graph.nodes.iter().map(|node| (node.name().clone(), node.faults()));
        all.filter(|(_, faults)| *faults != FaultState::default()).collect()
    }

    /// Runs every system. When it returns, no worker holds the world any more.
    pub(crate) fn run(
        &mut self,
        world: &Arc<World>,
        players: &Arc<PlayerKeys>,
        moment: Moment,
        interval: Duration,
        timing: Timing,
    ) {
        for account in &self.graph.accounts {
            account.begin_tick(world, self.graph.environment.workers);
        }
        for &feeder in &self.graph.feeders {
            self.graph.nodes[feeder].check_backpressure(world);
        }
        let (graph, world, players) = (self.graph.clone(), world.clone(), players.clone());
        self.pool.run(Job { graph, world, players, moment, interval, timing });
    }

    /// Ends the tick that [`Self::run`] began. It applies the commands of the runs that committed, in
    /// plan order, and overwrites `reports` with one for each system.
    pub(crate) fn settle(
        &mut self,
        world: &mut World,
        tick: u64,
        interval: Duration,
        reports: &mut Vec<SystemReport>,
    ) -> Results {
        self.timing_outcomes.clear();
        world.settle_families();
        reports.resize_with(self.graph.nodes.len(), SystemReport::default);
        let mut settlement = Settlement {
            upkeep: SharedWork {
                is_possible: world.has_limited_plugins(),
                ..SharedWork::default()
            },
            tick,
            world,
            environment: &self.graph.environment,
            interval,
            results: Results::default(),
            timing_outcomes: &mut self.timing_outcomes,
        };
        for (node, report) in self.graph.nodes.iter().zip(reports) {
            node.settle(&mut settlement, report);
        }
        let Settlement { mut results, upkeep, .. } = settlement;
        world.clear_dead_realms();
        self.upkeep.clear();
        if upkeep.is_possible {
            self.charge_upkeep(world, &upkeep, interval, &mut results);
            self.free_excess_buffers(world);
        }
        results
    }

    /// Frees the buffers of each limited plugin whose memory would be past its total with them.
    fn free_excess_buffers(&self, world: &World) {
        for (account, _) in self.graph.shares() {
            if account.buffer_bytes.get() > 0 && account.memory(world) > account.memory_limit() {
                for &system in &account.systems {
                    self.graph.nodes[system].free_buffers(self.environment());
                }
            }
        }
    }

    /// All memory that a plugin holds now, in its instances and in the host, apart from the world's.
    pub(crate) fn memory_of(&self, plugin: &str, world: &World) -> u64 {
        let Some(account) = self.graph.accounts.iter().find(|it| **it.plugin() == *plugin) else {
            return 0;
        };
        // A limited plugin is measured after each run anyway.
        for &system in account.systems.iter().filter(|_| account.share.is_none()) {
            self.graph.nodes[system].measure_memory(world);
        }
        account.memory(world)
    }

    /// What the machine's speed decided in the last tick, for the systems where it decided anything.
    pub(crate) fn timing_outcomes(&self) -> &[(Arc<str>, TimingOutcome)] {
        &self.timing_outcomes
    }

    /// Runs a graph of one system outside the plan. `review` sees its writes before its commands apply.
    pub(crate) fn run_alone<E: From<Fault>>(
        &mut self,
        graph: Graph,
        world: &mut Arc<World>,
        moment: Moment,
        review: impl FnOnce(&World) -> Result<(), E>,
    ) -> Result<CommandCounts, E> {
        let planned = std::mem::replace(&mut self.graph, Arc::new(graph));
        let interval = Duration::from_secs_f64(moment.fixed_dt);
        exclusive(world).lend_first_ledger();
        self.run(world, &Arc::default(), moment, interval, Timing::Measured);
        let reviewed = review(world);
        let mut results = self.settle(exclusive(world), moment.tick, interval, &mut Vec::new());
        let used = std::mem::replace(&mut self.graph, planned);
        self.free(used);
        if let Some(fault) = results.faults.pop() {
            return Err(fault.into());
        }
        reviewed.map(|()| results.commands)
    }

    /// Deals out the part of the next tick that limited plugins can have between them.
    pub(crate) fn refill_shares(&self, spare: f64) {
        Share::refill_all(self.graph.shares().map(|it| it.1), spare);
    }

    /// Switches a system, or all of a plugin's, off or on.
    pub(crate) fn switch(&mut self, name: &str, on: bool) {
        if on {
            self.disabled.remove(name);
        } else if !name.contains('/') {
            self.disabled.insert(name.into());
        }
        for node in &self.graph.nodes {
            if **node.name() == *name || **node.plugin() == *name {
                node.switch(on);
            }
        }
    }

    /// Gives every system that is backing off or quarantined one more try, in the next tick.
    pub(crate) fn retry_faulty(&self) {
        for node in &self.graph.nodes {
            node.allow_retry();
        }
    }

    /// Whether the system at this place in the plan committed in the last tick, or only waited for
    /// its divisor.
    pub(crate) fn is_working(&self, system: usize) -> bool {
        self.graph.nodes[system].is_working()
    }
}

/// The world, between runs of a graph.
pub(crate) fn exclusive(world: &mut Arc<World>) -> &mut World {
    Arc::get_mut(world).expect("workers let go of the world before the graph ends")
}
