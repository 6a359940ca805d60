//! Runs a plan's systems on a pool of workers, each run as a transaction.

mod chunking;
mod node;
mod nursery;
mod pool;
mod report;

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::Arc,
};

pub use report::{Outcome, Skip, SystemReport};

use self::{
    node::{Memory, Node},
    nursery::Nursery,
    pool::Pool,
};
use crate::{
    clock::Clock,
    rejection::Rejection,
    schedule::Plan,
    system::{Bindings, Fault, Moment, System},
    world::{CommandCounts, World},
};

/// How many removed systems are remembered in case they come back.
const MAX_ABSENT_SYSTEMS: usize = 16_384;

/// A plan with the state and instances of its systems.
pub(crate) struct Graph {
    plan: Arc<Plan>,
    nodes: Vec<Node>,
    workers: usize,
    clock: Arc<dyn Clock>,
    nursery: Nursery,
}

/// Makes graphs for one executor, on any thread.
#[derive(Clone)]
pub(crate) struct GraphMaker {
    workers: usize,
    clock: Arc<dyn Clock>,
    nursery: Nursery,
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
        let node = |it: (usize, &Arc<System>)| Node::new(it, self.workers, is_new(it.1));
        let nodes = bindings.systems.iter().enumerate().map(node).collect::<Result<_, _>>()?;
        let Self { workers, clock, nursery } = self.clone();
        Ok(Graph { plan: plan.clone(), nodes, workers, clock, nursery })
    }
}

/// One tick's work, as each worker holds it.
#[derive(Clone)]
struct Job {
    graph: Arc<Graph>,
    world: Arc<World>,
    moment: Moment,
}

pub(crate) struct Executor {
    graph: Arc<Graph>,
    pool: Pool,
    absent: BTreeMap<Arc<str>, Memory>,
    /// Plugins whose start-up systems have all committed.
    joined: BTreeSet<Arc<str>>,
}

impl Executor {
    pub(crate) fn new(workers: usize, clock: Arc<dyn Clock>) -> io::Result<Self> {
        let graph = Graph {
            plan: Arc::default(),
            nodes: Vec::new(),
            workers,
            clock,
            nursery: Nursery::start()?,
        };
        let (absent, joined) = Default::default();
        Ok(Self { graph: Arc::new(graph), pool: Pool::start(workers)?, absent, joined })
    }

    pub(crate) fn graph_maker(&self) -> GraphMaker {
        let Graph { workers, clock, nursery, .. } = &*self.graph;
        GraphMaker { workers: *workers, clock: clock.clone(), nursery: nursery.clone() }
    }

    /// Frees something on a background thread.
    pub(crate) fn retire(&self, garbage: impl Send + 'static) {
        self.graph.nursery.retire(garbage);
    }

    /// Swaps graphs between ticks. What is known about a system carries over by name.
    pub(crate) fn install(&mut self, mut graph: Graph, world: &mut World) {
        let old_nodes = &self.graph.nodes;
        let unstarted: BTreeSet<&str> = old_nodes
            .iter()
            .filter(|node| node.awaits_startup())
            .map(|node| &**node.plugin())
            .collect();
        let started =
            old_nodes.iter().map(Node::plugin).filter(|plugin| !unstarted.contains(&***plugin));
        self.joined.extend(started.cloned());

        let mut old: BTreeMap<&str, &Node> =
            old_nodes.iter().map(|node| (&**node.name(), node)).collect();
        for node in &mut graph.nodes {
            match old.remove(&**node.name()) {
                Some(namesake) => node.inherit(namesake),
                None => node.recall(self.absent.remove(node.name()).unwrap_or_default()),
            }
            if self.joined.contains(node.plugin()) {
                node.cancel_startup();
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

    /// Runs every system. When it returns, no worker holds the world any more.
    pub(crate) fn run(&mut self, world: &Arc<World>, moment: Moment) {
        self.pool.run(Job { graph: self.graph.clone(), world: world.clone(), moment });
    }

    /// Applies the commands of the runs that committed, in plan order, and reports on each system.
    pub(crate) fn settle(
        &mut self,
        world: &mut World,
        reports: &mut [SystemReport],
        faults: &mut Vec<Fault>,
    ) -> CommandCounts {
        let mut counts = CommandCounts::default();
        world.begin_commands();
        for (node, report) in self.graph.nodes.iter().zip(reports) {
            faults.extend(node.settle(world, report, &mut counts));
        }
        world.clear_dead_realms();
        counts
    }
}
