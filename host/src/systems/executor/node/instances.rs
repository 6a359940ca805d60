//! A system's instances, which are replaced after a fault.

use std::sync::{
    Arc,
    mpsc::{Receiver, TryRecvError},
};

use crate::systems::{
    api::{Failure, Runner, System},
    executor::Environment,
};

type Made = Result<Vec<Box<dyn Runner>>, Failure>;

enum Replacements {
    Ordered(Receiver<Made>),
    Arrived(Made),
}

#[derive(Default)]
pub(super) struct Instances {
    /// One, or one for each worker. A slot is empty while a chunk has its runner.
    runners: Vec<Option<Box<dyn Runner>>>,
    replacements: Option<Replacements>,
    /// As measured in the last run that had any entities.
    pub nanos_per_entity: Option<f64>,
}

impl Instances {
    pub(super) fn new(system: &System, count: usize) -> Result<Self, Failure> {
        let runners = system.declared.instantiate(count, &system.config)?;
        Ok(Self { runners: runners.into_iter().map(Some).collect(), ..Self::default() })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.runners.is_empty()
    }

    /// Bytes of guest memory.
    pub(super) fn memory(&self) -> u64 {
        self.runners.iter().flatten().map(|runner| runner.memory()).sum()
    }

    pub(super) fn are_over_memory_limit(&self) -> bool {
        self.runners.iter().flatten().any(|runner| runner.is_over_memory_limit())
    }

    /// Where this worker's runner is kept.
    pub(super) fn slot(&mut self, worker: usize) -> &mut Option<Box<dyn Runner>> {
        let index = if self.runners.len() > 1 { worker } else { 0 };
        &mut self.runners[index]
    }

    /// Orders new instances, since a trap can leave one in any state.
    pub(super) fn replace(&mut self, system: &Arc<System>, environment: &Environment) {
        let background = match system.declared.sandbox {
            Some(_) => &environment.limited_background,
            None => &environment.background,
        };
        let (old, system) = (std::mem::take(&mut self.runners), system.clone());
        let count = system.instance_count(environment.workers);
        self.replacements = Some(Replacements::Ordered(background.make(move || {
            // The old ones go first, as they count against the plugin's memory.
            drop(old);
            system.declared.instantiate(count, &system.config)
        })));
    }

    /// Frees the instances of a system that will not run again.
    pub(super) fn free(&mut self, environment: &Environment) {
        environment.background.free(std::mem::take(&mut self.runners));
    }

    pub(super) fn are_being_made(&mut self) -> bool {
        let Some(Replacements::Ordered(receiver)) = &self.replacements else { return false };
        match receiver.try_recv() {
            Ok(made) => {
                self.replacements = Some(Replacements::Arrived(made));
                false
            }
            Err(error) => error == TryRecvError::Empty,
        }
    }

    /// Puts any replacements in place. They were ordered at least a tick ago, so this seldom waits.
    /// When it does, waiting keeps the tick of the retry independent of timing.
    pub(super) fn await_replacements(&mut self) -> Result<(), Failure> {
        let runners = match self.replacements.take() {
            None => return Ok(()),
            Some(Replacements::Arrived(made)) => made?,
            Some(Replacements::Ordered(receiver)) => receiver
                .recv()
                .map_err(|_| Failure::new("it could not be instantiated again"))??,
        };
        self.runners = runners.into_iter().map(Some).collect();
        Ok(())
    }
}
