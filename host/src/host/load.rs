//! Feeds the overload detector, and acts on what it decides.

use std::time::Duration;

use serde_json::json;

use super::{Host, LevelChange, TickReport};
use crate::{
    clock::TickSlot,
    executor::{Outcome, SystemReport},
    journal::Input,
    overload::{Level, LoadState, Sample, Signal},
    schema::builtin,
};

const COSTLIEST_NAMED: usize = 3;
/// The part of a tick that limited plugins have between them, however busy it is.
const LEAST_SPARE: f64 = 0.03;

pub(super) type Callback = Box<dyn FnMut(&mut Host) + Send>;

impl Host {
    /// The overload state that the next tick will run in.
    pub fn load_state(&self) -> LoadState {
        self.detector.state()
    }

    /// Calls `callback` after each tick that enters [`Level::PlayerShedding`], in place of any
    /// earlier one. Plugins get the event `tickwright.critical-overload` at the same time.
    pub fn on_critical_overload(&mut self, callback: impl FnMut(&mut Host) + Send + 'static) {
        self.on_critical_overload = Some(Box::new(callback));
    }

    pub(super) fn judge_load(&mut self, slot: &mut TickSlot) {
        let (report, from) = (&mut self.report, self.detector.state());
        let sample = sample_of(report, slot.base_interval);
        // Limited plugins get what the others leave, and next to nothing while the shard is degraded.
        let fuel_load =
            sample.fuel as f64 / self.release.lineup.config.overload.fuel_per_tick as f64;
        let spare = 1.0 - sample.duration.div_duration_f64(sample.interval).max(fuel_load);
        self.executor.refill_shares(if from.level == Level::Normal {
            spare.max(LEAST_SPARE)
        } else {
            LEAST_SPARE
        });
        // A sprint has no interval to keep, so its ticks say nothing about load.
        let signal = (!slot.sprinting)
            .then(|| self.detector.observe(&sample, &self.release.lineup.config.overload))
            .flatten();
        let to = self.detector.state();
        slot.set_multiplier(to.multiplier);

        report.level_change = signal.map(|signal| {
            let cost = |system: &SystemReport| match signal {
                Signal::Fuel => u128::from(system.fuel),
                Signal::Backlog => u128::from(system.backlog),
                _ => system.time.as_nanos(),
            };
            let mut costliest: Vec<_> = report
                .systems
                .iter()
                .filter(|system| is_load(system) && cost(system) > 0)
                .collect();
            costliest.sort_by_key(|system| std::cmp::Reverse(cost(system)));
            LevelChange {
                from,
                to,
                signal,
                costliest: costliest.into_iter().take(COSTLIEST_NAMED).cloned().collect(),
            }
        });
        if to.level == Level::PlayerShedding && from.level != Level::PlayerShedding {
            self.raise_critical_overload(to.multiplier);
        }
    }

    fn raise_critical_overload(&mut self, multiplier: u32) {
        self.apply(Input::Event {
            name: builtin::CRITICAL_OVERLOAD.to_owned(),
            fields: json!({"multiplier": multiplier}),
        });
        if let Some(mut callback) = self.on_critical_overload.take() {
            callback(self);
            self.on_critical_overload.get_or_insert(callback);
        }
    }
}

/// Faults are met by back-off, and limited plugins by their share. Neither degrades the shard.
fn is_load(system: &SystemReport) -> bool {
    !system.limited && system.outcome != Outcome::Faulted
}

fn sample_of(report: &TickReport, interval: Duration) -> Sample {
    let mut sample = Sample { duration: report.duration, interval, fuel: 0, backlog_rising_for: 0 };
    for system in &report.systems {
        if is_load(system) {
            sample.fuel += system.fuel;
            sample.backlog_rising_for = sample.backlog_rising_for.max(system.backlog_rising_for);
        } else {
            sample.duration = sample.duration.saturating_sub(system.time);
        }
    }
    sample
}
