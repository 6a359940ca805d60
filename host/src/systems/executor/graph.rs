//! A plan with the state and instances of its systems.

use std::{collections::BTreeMap, io, sync::Arc};

use super::{FaultStates, node::Node, share::Share};
use crate::{
    systems::{
        api::{Bindings, Declared, System},
        schedule::Plan,
    },
    timing::clock::Clock,
    util::{background::Background, rejection::Rejection},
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
}

impl Environment {
    pub(crate) fn start(workers: usize, clock: Arc<dyn Clock>) -> io::Result<Self> {
        Ok(Self {
            workers,
            clock,
            background: Background::start("tw-instances")?,
            limited_background: Background::start("tw-limited")?,
        })
    }
}

pub(crate) struct Graph {
    pub(super) plan: Arc<Plan>,
    /// In plan order.
    pub(super) nodes: Vec<Node>,
    /// One for each limited plugin.
    pub(super) shares: Vec<Arc<Share>>,
    pub(super) environment: Environment,
}

impl Graph {
    pub(super) fn empty(environment: Environment) -> Self {
        Self { plan: Arc::default(), nodes: Vec::new(), shares: Vec::new(), environment }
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
        let (mut nodes, mut shares) = (Vec::with_capacity(bindings.systems.len()), BTreeMap::new());
        for (index, system) in bindings.systems.iter().enumerate() {
            let Declared { plugin, sandbox, .. } = &system.declared;
            let share = sandbox.map(|sandbox| {
                let new = || Arc::new(Share::new(sandbox.share));
                shares.entry(plugin.clone()).or_insert_with(new).clone()
            });
            let instances = if is_new(system) { count(system) } else { 0 };
            nodes.push(Node::new(index, system, instances, share)?);
        }
        let shares = shares.into_values().collect();
        Ok(Self { plan: plan.clone(), nodes, shares, environment: environment.clone() })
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
