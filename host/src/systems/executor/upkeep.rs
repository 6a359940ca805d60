//! Charges limited plugins for the work that their data made for others in a tick.

use std::{sync::Arc, time::Duration};

use super::{Executor, Results};
use crate::{data::world::World, util::rejection::Rejection};

/// What a limited plugin cost in one tick outside its own runs.
#[derive(Clone, Debug)]
pub(crate) struct Upkeep {
    pub plugin: Arc<str>,
    pub time: Duration,
    pub fuel: u64,
}

/// The work of trusted systems that upkeep is a part of. The world counts upkeep in fuel, and its
/// time is its part of this.
#[derive(Default)]
pub(super) struct SharedWork {
    /// Whether any plugin is, or was, limited.
    pub is_possible: bool,
    pub commands_time: Duration,
    pub commands_fuel: u64,
    /// The time that has been taken off their runs for it, and its fuel.
    pub in_commits: Duration,
    pub fuel_in_commits: u64,
}

impl Executor {
    /// Whether this tick needs cells. If only limited plugins use them, one must have credit.
    pub(crate) fn needs_cells(&self) -> bool {
        let mut users = self.graph.accounts.iter().filter(|it| it.uses_cells);
        users.any(|it| it.share.as_ref().is_none_or(|share| share.has_credit()))
    }

    /// Charges the limited plugins that use cells for the `time` that those took, unless a trusted one does too.
    pub(crate) fn charge_cells(
        &mut self,
        time: Duration,
        interval: Duration,
        results: &mut Results,
    ) {
        let users = || self.graph.accounts.iter().filter(|it| it.uses_cells);
        if users().any(|it| it.share.is_none()) {
            return;
        }
        for account in users() {
            let time = time / users().count() as u32;
            if let Some(share) = &account.share {
                share.charge(time.div_duration_f64(interval));
            }
            results.load.excluded_time += time;
            self.upkeep.push(Upkeep { plugin: account.plugin().clone(), time, fuel: 0 });
        }
    }

    pub(super) fn charge_upkeep(
        &mut self,
        world: &mut World,
        work: &SharedWork,
        interval: Duration,
        results: &mut Results,
    ) {
        let taken = world.take_upkeep();
        self.upkeep.extend(taken.map(|(plugin, fuel)| Upkeep {
            plugin: plugin.clone(),
            time: Duration::ZERO,
            fuel,
        }));
        let fuel: u64 = self.upkeep.iter().map(|it| it.fuel).sum();
        let in_commands = fuel.saturating_sub(work.fuel_in_commits) as f64;
        let part = in_commands / (in_commands + work.commands_fuel as f64).max(1.0);
        let time = work.in_commits + work.commands_time.mul_f64(part);
        for upkeep in &mut self.upkeep {
            upkeep.time = time.mul_f64(upkeep.fuel as f64 / fuel as f64);
        }
        results.load.excluded_time += time;

        for (account, share) in self.graph.shares() {
            let own = self.upkeep.iter().find(|it| it.plugin == *account.plugin());
            let by_fuel = |it: &Upkeep| it.fuel as f64 / account.fuel_per_tick() as f64;
            if share.charge_upkeep(
                own.map_or(0.0, |it| it.time.div_duration_f64(interval).max(by_fuel(it))),
            ) {
                let why = "its change filters, and its rows on others' entities, cost more than its share of the tick even while it waits; make them fewer or smaller, or raise its share";
                results.overdrawn.push(Rejection::of_plugin(account.plugin(), why));
            }
        }
    }

    /// That of the last tick. A plugin may be in it twice.
    #[cfg(feature = "net")]
    pub(crate) fn upkeep(&self) -> &[Upkeep] {
        &self.upkeep
    }
}
