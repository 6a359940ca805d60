//! Whether this tick is one of a system's at all.

use std::sync::atomic::Ordering::Relaxed;

use super::State;
use crate::{
    executor::{Job, Skip},
    overload::Policy,
    system::Moment,
};

impl State {
    /// Reasons that stop the system's time, which is then not made up.
    pub(super) fn check_available(&mut self, job: &Job) -> Result<(), Skip> {
        let (system, level) = (&self.run.system, job.moment.load.level);
        let (startup, is_shed) = (system.manner.startup, system.declared.spec.rates.is_shed(level));
        let requires = &job.graph.plan.systems[self.index].requires;
        if startup && self.memory.started {
            Err(Skip::Started)
        } else if self.memory.disabled {
            Err(Skip::Disabled)
        } else if self.instances.health.quarantined {
            Err(Skip::Quarantined)
        } else if job.moment.tick < self.instances.health.retry_on_tick || self.is_unready(job) {
            Err(Skip::BackOff)
        } else if requires.iter().any(|&other| job.graph.nodes[other].faulty.load(Relaxed)) {
            Err(Skip::Requirement)
        } else if is_shed {
            Err(Skip::Shed)
        } else {
            Ok(())
        }
    }

    /// Reasons that only put the system's work off to a later tick.
    pub(super) fn check_gates(&self, job: &Job) -> Result<(), Skip> {
        let Some(offset) = job.graph.plan.systems[self.index].offset else { return Ok(()) };
        let (system, Moment { tick, load, .. }) = (&self.run.system, job.moment);
        let rates = &system.declared.spec.rates;
        let closed = |gate: u32| gate > 1 && tick % u64::from(gate) != u64::from(offset);
        // Throttling a consumer that is behind would only put it further behind.
        let excused =
            self.memory.backlog.events > 0 && system.config.overload.policy == Policy::Adaptive;
        if closed(rates.tick_divisor) {
            Err(Skip::Divisor)
        } else if rates.is_throttled(load.level) && !excused && closed(rates.throttled_tick_divisor)
        {
            Err(Skip::Throttled)
        } else {
            Ok(())
        }
    }
}
