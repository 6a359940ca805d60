//! Making a node, and handing a system's past from one graph to the next.

use std::sync::{Arc, atomic::AtomicBool};

use parking_lot::Mutex;

use super::{Instances, Memory, Node, State};
use crate::{
    executor::share::Share,
    rejection::Rejection,
    snapshot::Health,
    system::{Run, System},
    world::World,
};

impl Node {
    /// Unless it `is_new`, the node has no instances until it inherits some.
    pub(in crate::executor) fn new(
        (index, system): (usize, &Arc<System>),
        workers: usize,
        is_new: bool,
        share: Option<Arc<Share>>,
    ) -> Result<Self, Rejection> {
        let count = if is_new { Self::instance_count(system, workers) } else { 0 };
        let runners =
            (system.declared.instantiate(count, &system.config.limits)).map_err(|failure| {
                system.declared.refuse(format_args!("it failed to start: {failure}"))
            })?;
        let state = State {
            index,
            memory: Memory::default(),
            instances: Instances {
                runners: runners.into_iter().map(Some).collect(),
                ..Instances::default()
            },
            selector: Default::default(),
            run: Arc::new(Run::new(system.clone())),
            outputs: Vec::new(),
            checkpoints: Vec::new(),
            progress: Default::default(),
            spans: Vec::new(),
            share,
            queued: false,
        };
        Ok(Self {
            system: system.clone(),
            state: Mutex::new(state),
            faulty: AtomicBool::new(false),
        })
    }

    pub(in crate::executor) fn instance_count(system: &System, workers: usize) -> usize {
        if system.declared.spec.is_parallel() { workers } else { 1 }
    }

    pub(in crate::executor) fn inherit(&mut self, namesake: &Self) {
        let (state, mut old) = (self.state.get_mut(), namesake.state.lock());
        state.memory = old.memory.clone();
        if state.instances.runners.is_empty() {
            state.instances = std::mem::take(&mut old.instances);
        }
    }

    pub(in crate::executor) fn memory(&self) -> Memory {
        self.state.lock().memory.clone()
    }

    pub(in crate::executor) fn recall(&mut self, memory: Memory) {
        self.state.get_mut().memory = memory;
    }

    pub(in crate::executor) fn health(&self) -> Health {
        self.state.lock().instances.health.clone()
    }

    pub(in crate::executor) fn recall_health(&self, health: Health) {
        self.state.lock().instances.health = health;
    }

    pub(in crate::executor) fn awaits_startup(&self) -> bool {
        self.system.declared.spec.startup && !self.state.lock().memory.started
    }

    /// For a system whose plugin joined the world earlier.
    pub(in crate::executor) fn cancel_startup(&mut self) {
        if self.awaits_startup() {
            let system = &self.system.declared;
            tracing::warn!(
                "{system} will not run: start-up systems run only when their plugin first joins a world"
            );
            self.state.get_mut().memory.started = true;
        }
    }

    pub(in crate::executor) fn provide_ids(&mut self, world: &mut World) {
        let ids = &mut self.state.get_mut().memory.ids;
        if ids.is_none() && self.system.needs_ids() {
            *ids = world.take_id_lane(&self.system.declared.plugin);
        }
    }
}
