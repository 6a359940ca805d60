//! Runs a plan's systems on a pool of workers, each run as a transaction.

mod chunking;
mod node;
mod nursery;
mod pool;
mod report;
mod share;

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::Arc,
    time::Duration,
};

pub(crate) use nursery::Nursery;
pub use report::{Outcome, Skip, Span, SystemReport};

use self::{node::Node, pool::Pool, share::Share};
use crate::{
    clock::Clock,
    journal::Chance,
    rejection::Rejection,
    schedule::Plan,
    snapshot::{Health, Memory, Systems},
    system::{Bindings, Declared, Fault, Mail, Moment, System},
    world::{CommandCounts, World},
};

/// How many removed systems are remembered in case they come back.
const MAX_ABSENT_SYSTEMS: usize = 16_384;
/// Each takes several memory mappings, of which Linux allows a process 65,530 by default.
const MAX_INSTANCES: usize = 8192;

/// A plan with the state and instances of its systems.
pub(crate) struct Graph {
    plan: Arc<Plan>,
    nodes: Vec<Node>,
    /// One for each limited plugin.
    shares: Vec<Arc<Share>>,
    workers: usize,
    clock: Arc<dyn Clock>,
    nursery: Nursery,
    /// For limited plugins, so that no trusted system waits behind their instances.
    annex: Nursery,
}

/// Makes graphs for one executor, on any thread.
#[derive(Clone)]
pub(crate) struct GraphMaker {
    workers: usize,
    clock: Arc<dyn Clock>,
    nursery: Nursery,
    annex: Nursery,
}

impl GraphMaker {
    /// Instantiates the systems that `is_new` picks. The others will take over the instances of
    /// their namesakes in the graph that this one replaces.
    pub(crate) fn make(
        &self,
        plan: &Arc<Plan>,
        bindings: &Bindings,
        is_new: impl Fn(&System) -> bool,
    ) -> Result<Graph, Rejection> {
        let count = |system: &Arc<System>| Node::instance_count(system, self.workers);
        if bindings.systems.iter().map(count).sum::<usize>() > MAX_INSTANCES {
            let reason = format!(
                "the plugins need more than {MAX_INSTANCES} instances, counting one for each worker of a parallel system; remove some, or lower `workers`"
            );
            return Err(Rejection::new([], reason));
        }
        let mut shares = BTreeMap::new();
        let node = |(index, system): (usize, &Arc<System>)| {
            let Declared { plugin, restraint, .. } = &system.declared;
            let share = restraint.map(|it| {
                shares
                    .entry(plugin.clone())
                    .or_insert_with(|| Arc::new(Share::new(it.share)))
                    .clone()
            });
            Node::new((index, system), self.workers, is_new(system), share)
        };
        let nodes = bindings.systems.iter().enumerate().map(node).collect::<Result<_, _>>()?;
        let Self { workers, clock, nursery, annex } = self.clone();
        Ok(Graph {
            plan: plan.clone(),
            nodes,
            shares: shares.into_values().collect(),
            workers,
            clock,
            nursery,
            annex,
        })
    }
}

/// In a replay, what chance decided for each system.
pub(crate) type Script = Arc<BTreeMap<String, Chance>>;

/// One tick's work, as each worker holds it.
#[derive(Clone)]
struct Job {
    graph: Arc<Graph>,
    world: Arc<World>,
    moment: Moment,
    /// The ×1 interval.
    interval: Duration,
    script: Option<Script>,
}

pub(crate) struct Executor {
    graph: Arc<Graph>,
    pool: Pool,
    absent: BTreeMap<Arc<str>, Memory>,
    /// Plugins whose start-up systems have all committed.
    joined: BTreeSet<Arc<str>>,
    /// Plugins that were switched off whole, which holds for the systems of their later builds too.
    disabled: BTreeSet<Arc<str>>,
}

impl Executor {
    pub(crate) fn new(workers: usize, clock: Arc<dyn Clock>) -> io::Result<Self> {
        let graph = Graph {
            plan: Arc::default(),
            nodes: Vec::new(),
            shares: Vec::new(),
            workers,
            clock,
            nursery: Nursery::start("tw-nursery")?,
            annex: Nursery::start("tw-annex")?,
        };
        let (absent, joined, disabled) = Default::default();
        Ok(Self { graph: Arc::new(graph), pool: Pool::start(workers)?, absent, joined, disabled })
    }

    pub(crate) fn graph_maker(&self) -> GraphMaker {
        let Graph { workers, clock, nursery, annex, .. } = &*self.graph;
        GraphMaker {
            workers: *workers,
            clock: clock.clone(),
            nursery: nursery.clone(),
            annex: annex.clone(),
        }
    }

    /// Frees something on a background thread.
    pub(crate) fn retire(&self, garbage: impl Send + 'static) {
        self.graph.nursery.retire(garbage);
    }

    /// Swaps graphs between ticks. What is known about a system carries over by name.
    /// With `reprieve`, faulty systems get another try at once.
    pub(crate) fn install(&mut self, mut graph: Graph, world: &mut World, reprieve: bool) {
        self.joined = self.joined_by_now();
        let old_nodes = &self.graph.nodes;

        let mut old: BTreeMap<&str, &Node> =
            old_nodes.iter().map(|node| (&**node.name(), node)).collect();
        for node in &mut graph.nodes {
            match old.remove(&**node.name()) {
                Some(namesake) => node.inherit(namesake),
                None => node.recall(self.absent.remove(node.name()).unwrap_or(Memory {
                    disabled: self.disabled.contains(node.plugin()),
                    ..Memory::default()
                })),
            }
            if self.joined.contains(node.plugin()) {
                node.cancel_startup();
            }
            if reprieve {
                node.reprieve();
            }
            node.provide_ids(world);
        }
        let room = MAX_ABSENT_SYSTEMS.saturating_sub(self.absent.len());
        self.absent
            .extend(old.into_values().take(room).map(|node| (node.name().clone(), node.memory())));

        world.rewire_ledgers(graph.nodes.iter().map(|node| (node.name(), node.watched())));
        let replaced = std::mem::replace(&mut self.graph, Arc::new(graph));
        self.retire(replaced);
    }

    fn joined_by_now(&self) -> BTreeSet<Arc<str>> {
        let nodes = || self.graph.nodes.iter();
        let unstarted: BTreeSet<&Arc<str>> =
            nodes().filter(|node| node.awaits_startup()).map(Node::plugin).collect();
        nodes()
            .map(Node::plugin)
            .filter(|plugin| !unstarted.contains(plugin))
            .chain(&self.joined)
            .cloned()
            .collect()
    }

    pub(crate) fn save(&self) -> Systems {
        let nodes = || self.graph.nodes.iter();
        let mut memories = self.absent.clone();
        memories.extend(nodes().map(|node| (node.name().clone(), node.memory())));
        let healths = nodes()
            .map(|node| (node.name().clone(), node.health()))
            .filter(|(_, it)| *it != Health::default());
        Systems {
            memories,
            healths: healths.collect(),
            joined: self.joined_by_now(),
            disabled: self.disabled.clone(),
        }
    }

    /// Comes before the first graph.
    pub(crate) fn recall(&mut self, saved: &Systems) {
        (self.absent, self.joined, self.disabled) =
            (saved.memories.clone(), saved.joined.clone(), saved.disabled.clone());
    }

    /// Comes after the first graph, for the plugins whose builds and settings are as they were.
    pub(crate) fn recall_healths(&self, saved: &Systems, is_unchanged: impl Fn(&str) -> bool) {
        for node in self.graph.nodes.iter().filter(|node| is_unchanged(node.plugin())) {
            node.recall_health(saved.healths.get(node.name()).cloned().unwrap_or_default());
        }
    }

    /// Runs every system. When it returns, no worker holds the world any more.
    pub(crate) fn run(
        &mut self,
        world: &Arc<World>,
        moment: Moment,
        interval: Duration,
        script: Option<Script>,
    ) {
        self.pool.run(Job {
            graph: self.graph.clone(),
            world: world.clone(),
            moment,
            interval,
            script,
        });
    }

    /// Runs a graph of one system outside the plan. `review` sees its writes before its commands apply.
    pub(crate) fn run_aside<E: From<Fault>>(
        &mut self,
        graph: Graph,
        world: &mut Arc<World>,
        moment: Moment,
        review: impl FnOnce(&World) -> Result<(), E>,
    ) -> Result<CommandCounts, E> {
        let (planned, interval) = (
            std::mem::replace(&mut self.graph, Arc::new(graph)),
            Duration::from_secs_f64(moment.fixed_dt),
        );
        exclusive(world).lend_first_ledger();
        self.run(world, moment, interval, None);
        let (reviewed, mut faults) = (review(world), Vec::new());
        let counts = self.settle(
            exclusive(world),
            interval,
            &mut [SystemReport::default()],
            (&mut faults, &mut Vec::new()),
        );
        let used = std::mem::replace(&mut self.graph, planned);
        self.retire(used);
        faults.pop().map_or(reviewed, |fault| Err(fault.into())).map(|()| counts)
    }

    /// Deals out the part of the next tick that limited plugins can have between them.
    pub(crate) fn refill_shares(&self, spare: f64) {
        Share::refill_all(&self.graph.shares, spare);
    }

    /// Switches a system, or all of a plugin's, off or on.
    pub(crate) fn switch(&mut self, name: &str, on: bool) {
        if on {
            self.disabled.remove(name);
        } else if !name.contains('/') {
            self.disabled.insert(name.into());
        }
        let named = |node: &&Node| **node.name() == *name || **node.plugin() == *name;
        self.graph.nodes.iter().filter(named).for_each(|node| node.switch(on));
    }

    pub(crate) fn reprieve(&self) {
        self.graph.nodes.iter().for_each(Node::reprieve);
    }

    /// Whether the system at this place in the plan has faulted lately.
    pub(crate) fn has_strikes(&self, system: usize) -> bool {
        self.graph.nodes[system].has_strikes()
    }

    /// Applies the commands of the runs that committed, in plan order, and reports on each system.
    pub(crate) fn settle(
        &mut self,
        world: &mut World,
        interval: Duration,
        reports: &mut [SystemReport],
        (faults, mail): (&mut Vec<Fault>, &mut Vec<Mail>),
    ) -> CommandCounts {
        let mut counts = CommandCounts::default();
        world.begin_commands();
        for (node, report) in self.graph.nodes.iter().zip(reports) {
            faults.extend(node.settle(world, report, (&mut counts, mail), (&self.graph, interval)));
        }
        world.clear_dead_realms();
        counts
    }
}

/// The world, between runs of a graph.
pub(crate) fn exclusive(world: &mut Arc<World>) -> &mut World {
    Arc::get_mut(world).expect("workers let go of the world before the graph ends")
}
