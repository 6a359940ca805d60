//! The end of a system's tick, once all have run: its commands, its results and its report.

use std::{sync::Arc, time::Duration};

use super::{Inner, Node, TurnResult};
use crate::systems::{
    api::{Failure, Fault, FaultKind, duration_of},
    executor::{Outcome, Skip, SystemReport, results::Settlement},
};

impl Node {
    /// Overwrites every field of `report`, whichever system it was for.
    pub(in crate::systems::executor) fn settle(
        &self,
        settlement: &mut Settlement<'_>,
        report: &mut SystemReport,
    ) {
        let inner = &mut *self.inner.lock();
        if inner.turn.outcome == Outcome::Ran {
            inner.settle_commit(settlement);
        }
        if !Arc::ptr_eq(&report.name, self.name()) {
            report.name = self.name().clone();
        }
        if inner.turn.upkeep > 0 {
            let upkeep = duration_of(inner.turn.upkeep).min(inner.turn.time);
            inner.turn.time -= upkeep;
            settlement.upkeep.in_commits += upkeep;
            settlement.upkeep.fuel_in_commits += inner.turn.upkeep;
        }
        inner.fill_report(report);

        let Settlement { world, environment, results, tick, .. } = settlement;
        if inner.limiter.is_limited()
            && inner.turn.failure.as_ref().is_some_and(|it| it.kind == FaultKind::Memory)
        {
            inner.free_needs(world, environment);
        }
        inner.settle_memory(world, environment, *tick, report.host_fuel);
        if environment.verifies {
            results.load.excluded_time += inner.turn.verifying;
        }
        if inner.limiter.is_limited() || inner.turn.outcome == Outcome::Faulted {
            results.load.excluded_time += inner.turn.time;
        } else {
            results.load.fuel += report.fuel;
            results.load.backlog_rising_for =
                results.load.backlog_rising_for.max(inner.state.backlog.rising_for);
        }
        if let Some(outcome) = inner.limiter.outcome(inner.turn.failure.as_ref()) {
            settlement.timing_outcomes.push((self.name().clone(), outcome));
        }
        if !inner.limiter.is_limited() {
            results.skipped_events.append(&mut inner.turn.skipped_events);
        }
        let fault = inner.turn.failure.take().map(|Failure { kind, message, backtrace }| Fault {
            tick: inner.run.moment.tick,
            plugin: self.plugin().clone(),
            system: self.name().clone(),
            kind,
            message,
            backtrace,
            set_aside: inner.turn.set_aside.take(),
            quarantined: inner.faults.quarantined,
        });
        if let Some(diagnosis) = inner.diagnose(fault.as_ref()) {
            results.diagnoses.push(*diagnosis);
        }
        if let Some(fault) = fault {
            results.faults.push(fault);
        }
    }
}

impl Inner {
    fn settle_commit(&mut self, settlement: &mut Settlement<'_>) {
        let Settlement { world, environment, interval, results, upkeep, .. } = settlement;
        let (system, selection) = (&self.run.system, &self.run.selection);
        if selection.entities > 0 {
            self.instances.nanos_per_entity =
                Some(self.turn.time.as_nanos() as f64 / selection.entities as f64);
        }
        if !self.has_committed && !selection.batches.is_empty() {
            self.has_committed = true;
            results.first_commits.push(system.declared.name.clone());
        }

        let is_timed =
            self.limiter.is_limited() || (upkeep.is_possible && self.transaction.has_commands());
        let start: Option<Duration> = is_timed.then(|| environment.clock.now());
        if self.transaction.has_commands() {
            self.transaction.apply_commands(
                world,
                system,
                self.index,
                &mut results.commands,
                &mut results.mail,
            );
            for index in &system.altered_indexes {
                world.release_keys(index.data);
            }
            if self.state.ids.is_some_and(|ids| ids.is_half_used()) {
                self.state.ids = world.take_id_lane(&system.declared.plugin);
            }
        }
        if self.turn.was_last {
            self.instances.free(environment);
            self.transaction.free(&environment.background);
        }
        if let Some(start) = start {
            let time = environment.clock.now().saturating_sub(start);
            if self.limiter.is_limited() {
                self.turn.time += time;
                self.limiter.charge_commands(&self.run, time, *interval);
            } else {
                upkeep.commands_time += time;
                upkeep.commands_fuel += self.run.commands_fuel();
            }
        }
    }

    fn fill_report(&mut self, report: &mut SystemReport) {
        let TurnResult { outcome, time, owed, over_budget, memory, .. } = self.turn;
        let run = (!matches!(outcome, Outcome::Skipped(_))).then_some(&self.run);
        let was_called = run.is_none_or(|run| !run.selection.batches.is_empty());
        report.outcome = if outcome == Outcome::Ran && !was_called {
            Outcome::Skipped(Skip::Empty)
        } else {
            outcome
        };
        report.time = time;
        report.dt =
            run.filter(|_| was_called).map_or(0.0, |run| run.moment.fixed_dt * f64::from(owed));
        let began = self.turn.began.then_some(&self.run);
        report.host_fuel = began.map_or(0, |run| run.host_fuel());
        report.fuel = began.map_or(0, |run| run.own_fuel()) + report.host_fuel;
        report.entities = run.map_or(0, |run| run.selection.entities);
        report.batches = run.map_or(0, |run| run.selection.batches.len());
        report.chunks = self.transaction.chunks();
        report.dropped_events = match outcome {
            Outcome::Ran => self.run.event_batches.iter().map(|batch| batch.dropped).sum(),
            _ => 0,
        };
        report.missed_events = self.turn.missed_events;
        report.backlog = self.state.backlog.events;
        report.backlog_rising_for = self.state.backlog.rising_for;
        report.over_budget = over_budget;
        report.overruns = self.state.overruns;
        report.failing = self.faults.is_failing() && !self.state.disabled;
        report.limited = self.limiter.is_limited();
        report.memory = memory;
        std::mem::swap(&mut report.spans, &mut self.spans);
    }
}
