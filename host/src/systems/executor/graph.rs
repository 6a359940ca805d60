//! A plan with the state and instances of its systems.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::Arc,
};

use super::{FaultStates, account::PluginAccount, node::Node, share::Share};
use crate::{
    data::schema::DataId,
    systems::{
        api::{Bindings, System},
        schedule::Plan,
    },
    timing::clock::Clock,
    util::{
        background::{Background, Threads},
        rejection::Rejection,
    },
};

/// Each takes several memory mappings, of which Linux allows a process 65,530 by default.
const MAX_INSTANCES: usize = 8192;

/// The threads that an executor may use, and the clock that it measures with.
#[derive(Clone)]
pub(crate) struct Environment {
    /// Counting the thread that ticks.
    pub workers: usize,
    pub clock: Arc<dyn Clock>,
    /// Makes instances after a fault, and frees whatever is slow to free.
    pub background: Background,
    /// Makes the instances of limited plugins, so that no trusted system waits behind them.
    pub limited_background: Background,
    /// Whether each run is done again on fresh instances, and faults if they differ.
    pub verifies: bool,
}

impl Environment {
    pub(crate) fn start(
        workers: usize,
        clock: Arc<dyn Clock>,
        threads: Threads,
    ) -> io::Result<Self> {
        Ok(Self {
            workers,
            clock,
            background: Background::start("tw-instances", threads)?,
            limited_background: Background::start("tw-limited", threads)?,
            verifies: false,
        })
    }

    /// One that does all of its work on the caller's thread.
    pub(crate) fn on_one_thread(&self) -> Self {
        let (background, limited_background) = Default::default();
        Self {
            workers: 1,
            clock: self.clock.clone(),
            background,
            limited_background,
            verifies: false,
        }
    }
}

pub(crate) struct Graph {
    pub(super) plan: Arc<Plan>,
    /// In plan order.
    pub(super) nodes: Vec<Node>,
    /// One for each plugin.
    pub(super) accounts: Vec<Arc<PluginAccount>>,
    /// The queues of the events that any limited plugin sends or hooks.
    pub(super) events_of_limited_plugins: BTreeSet<DataId>,
    /// The limited systems that send events to trusted ones.
    pub(super) feeders: Vec<usize>,
    pub(super) environment: Environment,
}

impl Graph {
    pub(super) fn empty(environment: Environment) -> Self {
        Self {
            plan: Arc::default(),
            nodes: Vec::new(),
            accounts: Vec::new(),
            events_of_limited_plugins: BTreeSet::new(),
            feeders: Vec::new(),
            environment,
        }
    }

    /// Instantiates the systems that `is_new` picks, which is slow. Each of the others will take
    /// over the instances that have its name in the graph that this one replaces.
    pub(crate) fn new(
        environment: &Environment,
        plan: &Arc<Plan>,
        bindings: &Bindings,
        is_new: impl Fn(&System) -> bool,
    ) -> Result<Self, Rejection> {
        let count = |system: &Arc<System>| system.instance_count(environment.workers);
        if bindings.systems.iter().map(count).sum::<usize>() > MAX_INSTANCES {
            let reason = format!(
                "the plugins need more than {MAX_INSTANCES} instances, counting one for each worker of a parallel system; remove some, or lower `workers`"
            );
            return Err(Rejection::new([], reason));
        }
        let mut by_plugin: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (index, system) in bindings.systems.iter().enumerate() {
            by_plugin.entry(&system.declared.plugin).or_default().push(index);
        }
        let open = |(plugin, systems)| (plugin, Arc::new(PluginAccount::new(bindings, systems)));
        let accounts: BTreeMap<&str, Arc<PluginAccount>> =
            by_plugin.into_iter().map(open).collect();
        let mut nodes = Vec::with_capacity(bindings.systems.len());
        for (index, system) in bindings.systems.iter().enumerate() {
            let instances = if is_new(system) { count(system) } else { 0 };
            nodes.push(Node::new(
                bindings,
                index,
                instances,
                accounts[&*system.declared.plugin].clone(),
            )?);
        }
        let accounts = accounts.into_values().collect();
        let mut events_of_limited_plugins = BTreeSet::new();
        for system in bindings.systems.iter().filter(|it| it.declared.sandbox.is_some()) {
            for event in system.sent_events() {
                events_of_limited_plugins.extend(bindings.queues_of(event));
            }
        }
        let feeders = (0..nodes.len()).filter(|&it| nodes[it].feeds_trusted_systems()).collect();
        Ok(Self {
            plan: plan.clone(),
            nodes,
            accounts,
            events_of_limited_plugins,
            feeders,
            environment: environment.clone(),
        })
    }

    /// The limited plugins.
    pub(super) fn shares(&self) -> impl Iterator<Item = (&PluginAccount, &Share)> + Clone {
        self.accounts.iter().filter_map(|it| Some((&**it, it.share.as_ref()?)))
    }

    /// Gives systems the fault states that a snapshot holds, for the plugins that `is_unchanged` picks.
    pub(crate) fn restore_faults(
        &mut self,
        saved: &FaultStates,
        is_unchanged: impl Fn(&str) -> bool,
    ) {
        for node in self.nodes.iter_mut().filter(|node| is_unchanged(node.plugin())) {
            if let Some(faults) = saved.get(node.name()) {
                node.set_faults(faults.clone());
            }
        }
    }
}
