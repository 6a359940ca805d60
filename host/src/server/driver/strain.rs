//! Decides when to say that a system is over its budget or share, which it may be in every tick.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::event::{DriverEvent, Observer};
use crate::{
    simulation::TickReport,
    systems::executor::{Outcome, Skip},
};

/// The least time between two events about one system.
const PERIOD: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct StrainWarnings {
    /// The systems that have had an event lately, and when.
    said: BTreeMap<Arc<str>, Duration>,
}

impl StrainWarnings {
    pub(super) fn announce(&mut self, report: &TickReport, observe: Observer<'_>) {
        let is_recent = |said: &Duration| report.start < *said + PERIOD;
        for system in &report.systems {
            let is_strained =
                system.over_budget || system.outcome == Outcome::Skipped(Skip::OverShare);
            if !is_strained || self.said.get(&system.name).is_some_and(is_recent) {
                continue;
            }
            self.said.retain(|_, said| is_recent(said));
            self.said.insert(system.name.clone(), report.start);
            observe(DriverEvent::Strained { tick: report.tick, system });
        }
    }
}
