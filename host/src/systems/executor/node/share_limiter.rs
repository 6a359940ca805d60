//! Holds a limited plugin's system to the plugin's share of the tick.
//!
//! Every decision of a node that depends on the clock is made here, and noted in a
//! [`TimingOutcome`]. In a recorded tick the outcome is given, and nothing is measured.

use std::{sync::Arc, time::Duration};

use super::instances::Instances;
use crate::systems::{
    api::{Failure, FaultKind, Run},
    executor::{Timing, TimingOutcome, account::PluginAccount, share::Share},
};

/// With fewer entities in a run, its fixed cost would leave no time for them.
const LEAST_BUDGET: usize = 256;
/// Multiplies the estimate for each entity after a run is cut short, as its full cost is not known.
const CUT_SHORT_FACTOR: f64 = 4.0;

pub(super) struct ShareLimiter {
    /// `None` for a trusted system.
    account: Option<Arc<PluginAccount>>,
    /// Whether the system waits for the share to have credit.
    queued: bool,
    /// What one entity cost in the last run that had any, in parts of a tick.
    load_per_entity: Option<f64>,
    /// The decisions of the present tick so far.
    outcome: TimingOutcome,
    is_recorded: bool,
}

impl ShareLimiter {
    pub(super) fn new(account: Option<Arc<PluginAccount>>) -> Self {
        let outcome = TimingOutcome::default();
        Self { account, queued: false, load_per_entity: None, outcome, is_recorded: false }
    }

    pub(super) fn inherit_estimate(&mut self, predecessor: &Self) {
        self.load_per_entity = predecessor.load_per_entity;
    }

    pub(super) fn is_limited(&self) -> bool {
        self.account.is_some()
    }

    #[inline]
    pub(super) fn begin(&mut self, timing: &Timing, system: &Arc<str>) {
        self.is_recorded = matches!(timing, Timing::Recorded(_));
        self.outcome = match timing {
            Timing::Measured => TimingOutcome { queued: self.queued, ..TimingOutcome::default() },
            Timing::Recorded(outcomes) => outcomes.get(&**system).cloned().unwrap_or_default(),
        };
    }

    /// The share, if there is one and this tick is to be measured against it.
    fn measured_share(&self) -> Option<&Share> {
        self.account.as_ref().filter(|_| !self.is_recorded)?.share.as_ref()
    }

    /// Whether the system is limited, and this tick's decisions are not given by a recording.
    pub(super) fn is_measured(&self) -> bool {
        self.measured_share().is_some()
    }

    /// Whether the system was due in an earlier tick, and has waited for its share since.
    pub(super) fn was_queued(&self) -> bool {
        self.outcome.queued
    }

    /// Whether to skip the system as its instances are not ready. The tick does not wait for those
    /// of a limited plugin, which could be slow to start on purpose.
    pub(super) fn is_unready(&mut self, instances: &mut Instances) -> bool {
        if self.measured_share().is_some() {
            self.outcome.unready = instances.are_being_made();
        }
        self.outcome.unready
    }

    /// Whether the share has room for a run now. If not, the system is queued.
    pub(super) fn admit(&mut self) -> bool {
        if let Some(share) = self.measured_share() {
            let admission = share.admit(self.queued);
            self.queued = admission.is_queued;
            self.outcome.over_share = !admission.may_run;
        }
        !self.outcome.over_share
    }

    /// Gives up the system's place in the queue, if it has one.
    pub(super) fn leave_queue(&mut self) {
        if let Some(share) = self.measured_share()
            && self.queued
        {
            share.leave_queue();
            self.queued = false;
        }
    }

    /// How many entities fit the share. Spreading them over ticks is smoother than rare long runs.
    pub(super) fn entity_budget(&mut self) -> Option<usize> {
        if let (Some(share), Some(each)) = (self.measured_share(), self.load_per_entity) {
            self.outcome.budget = Some((share.allowance() / each) as usize);
        }
        self.outcome.budget.map(|budget| budget.max(LEAST_BUDGET))
    }

    /// The failure of a recorded run that the clock stopped. Such a run is not tried again.
    pub(super) fn recorded_timeout(&self) -> Option<Failure> {
        if self.outcome.cut_short {
            return Some(Failure::new("it was cut short"));
        }
        self.outcome.fault.as_ref().filter(|it| it.kind == FaultKind::Time).cloned()
    }

    /// The fault of a recorded run. It stands even if it does not recur.
    pub(super) fn recorded_fault(&self) -> Option<&Failure> {
        self.outcome.fault.as_ref()
    }

    /// Whether a run that failed only had too many entities for its time, which is no fault.
    pub(super) fn was_cut_short(&mut self, run: &Run) -> bool {
        if self.measured_share().is_some() {
            self.outcome.cut_short = had_too_many_entities(run);
        }
        self.outcome.cut_short
    }

    /// Charges the share for a run that took `time`, however it ended.
    pub(super) fn charge_run(&mut self, run: &Run, time: Duration, interval: Duration) {
        let Some(share) = self.measured_share() else { return };
        // Much more than the limit can only be time in which the process stood still.
        let limit = run.quota().call_time;
        let time = time.clamp(if run.is_out_of_time() { limit } else { Duration::ZERO }, 2 * limit);
        let fuel = run.fuel_spent() as f64 / run.system.config.overload.fuel_per_tick as f64;
        let load = time.div_duration_f64(interval).max(fuel);
        share.charge(load);
        if run.selection.entities > 0 {
            let factor = if had_too_many_entities(run) { CUT_SHORT_FACTOR } else { 1.0 };
            self.load_per_entity = Some(factor * load / run.selection.entities as f64);
        }
    }

    /// Charges the share for the time that the run's commands took to apply.
    pub(super) fn charge_commands(&self, run: &Run, time: Duration, interval: Duration) {
        if let Some(share) = self.measured_share() {
            share.charge(time.min(2 * run.quota().call_time).div_duration_f64(interval));
        }
    }

    /// What a replay of this tick must be told, if anything. `failure` is how the run ended.
    #[inline]
    pub(super) fn outcome(&self, failure: Option<&Failure>) -> Option<TimingOutcome> {
        if self.account.is_none() && failure.is_none() {
            return None;
        }
        let outcome = TimingOutcome { fault: failure.cloned(), ..self.outcome.clone() };
        (outcome != TimingOutcome::default()).then_some(outcome)
    }
}

fn had_too_many_entities(run: &Run) -> bool {
    let spec = &run.system.declared.spec;
    run.is_out_of_time()
        && run.selection.batches.len() > 1
        && run.selection.entities > LEAST_BUDGET
        && !(spec.startup || spec.migration)
}
