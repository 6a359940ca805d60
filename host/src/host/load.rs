//! Feeds the overload detector, and acts on what it decides.

use serde_json::json;

use super::{Host, LevelChange, exclusive};
use crate::{
    clock::TickSlot,
    overload::{Level, LoadState, Sample, Signal},
    schema::builtin,
};

const COSTLIEST_NAMED: usize = 3;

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
        let sample = Sample {
            duration: report.duration,
            interval: slot.base_interval,
            fuel: report.fuel,
            backlog_rising_for: report
                .systems
                .iter()
                .map(|system| system.backlog_rising_for)
                .max()
                .unwrap_or(0),
        };
        // A sprint has no interval to keep, so its ticks say nothing about load.
        let signal = (!slot.sprinting)
            .then(|| self.detector.observe(&sample, &self.release.lineup.config.overload))
            .flatten();
        let to = self.detector.state();
        slot.set_multiplier(to.multiplier);

        report.level_change = signal.map(|signal| {
            let cost = |system: &crate::executor::SystemReport| match signal {
                Signal::Fuel => u128::from(system.fuel),
                Signal::Backlog => u128::from(system.backlog),
                _ => system.time.as_nanos(),
            };
            let mut costliest: Vec<_> =
                report.systems.iter().filter(|system| cost(system) > 0).collect();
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
        let catalog = &self.release.catalog;
        if let Some(event) = catalog.id(builtin::CRITICAL_OVERLOAD)
            && let Ok(row) = catalog.layout(event).encode(&json!({"multiplier": multiplier}))
        {
            exclusive(&mut self.world).queue_mut(event).inject(&row);
        }
        if let Some(mut callback) = self.on_critical_overload.take() {
            callback(self);
            self.on_critical_overload.get_or_insert(callback);
        }
    }
}
