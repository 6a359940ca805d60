//! Slowing a limited plugin's system down to the plugin's share.

use std::time::Duration;

use super::State;
use crate::executor::{Job, Skip};

/// With fewer entities in a run, its fixed cost would leave no time for them.
const LEAST_BUDGET: usize = 256;
/// How much more than it was seen to use a run that was cut short is taken to need.
const CUT_SHORT_FACTOR: f64 = 4.0;

impl State {
    pub(super) fn check_share(&mut self, job: &Job) -> Result<(), Skip> {
        if let (Some(share), None) = (&self.share, &job.script) {
            self.progress.chance.over_share = !share.admit(&mut self.queued);
        }
        if self.progress.chance.over_share { Err(Skip::OverShare) } else { Ok(()) }
    }

    /// The entities that fit the share. Spreading them over ticks is smoother than rare long runs.
    pub(super) fn share_budget(&mut self, job: &Job) -> Option<usize> {
        if let (Some(share), Some(each), None) =
            (&self.share, self.instances.load_per_entity, &job.script)
        {
            self.progress.chance.budget = Some((share.allowance() / each) as usize);
        }
        self.progress.chance.budget.map(|budget| budget.max(LEAST_BUDGET))
    }

    /// Whether the run only had too many entities for its time, which is no fault.
    pub(super) fn was_cut_short(&self) -> bool {
        let (spec, selection) = (&self.run.system.declared.spec, &self.run.selection);
        self.share.is_some()
            && self.run.is_out_of_time()
            && selection.batches.len() > 1
            && selection.entities > LEAST_BUDGET
            && !(spec.startup || spec.migration)
    }

    /// Follows a run, however it ended.
    pub(super) fn charge_share(&mut self, job: &Job) {
        let Some(share) = self.share.as_ref().filter(|_| self.progress.began) else { return };
        // Much more than the limit can only be time in which the process stood still.
        let limit = self.run.quota().call_time;
        let time = self
            .progress
            .time
            .clamp(if self.run.is_out_of_time() { limit } else { Duration::ZERO }, 2 * limit);
        let fuel =
            self.run.fuel_spent() as f64 / self.run.system.config.overload.fuel_per_tick as f64;
        let load = time.div_duration_f64(job.interval).max(fuel);
        share.charge(load);
        if self.run.selection.entities > 0 {
            let factor = if self.was_cut_short() { CUT_SHORT_FACTOR } else { 1.0 };
            self.instances.load_per_entity =
                Some(factor * load / self.run.selection.entities as f64);
        }
    }

    /// Charges for what the host did on its behalf at the end of the tick.
    pub(super) fn charge_commands(&self, time: Duration, interval: Duration) {
        let time = time.min(2 * self.run.quota().call_time);
        self.share.iter().for_each(|share| share.charge(time.div_duration_f64(interval)));
    }
}
