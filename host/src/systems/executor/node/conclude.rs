//! The end of a pass: the run commits, is discarded, or goes on to a checkerboard's second pass.

use super::{Inner, constraints, events, limits, transaction::Committed};
use crate::{
    config::Rules,
    data::world::World,
    systems::{
        api::{Failure, FaultKind},
        executor::{Backlog, Job, Outcome, Skip, pool::Step},
    },
};

impl Inner {
    pub(super) fn conclude(&mut self, job: &Job) -> Step {
        if self.turn.failure.is_none() && job.graph.environment.verifies {
            self.turn.failure = self.verify(job).err();
        }
        if self.turn.failure.is_none() {
            self.turn.failure = self.check_limits(&job.world).err();
        }
        let rest = self.transaction.batches_left(&self.run);
        if let Some(recorded) = self.limiter.recorded_fault() {
            match &mut self.turn.failure {
                Some(failure) => failure.kind = recorded.kind,
                None if rest.is_empty() => self.turn.failure = Some(recorded.clone()),
                None => {}
            }
        }
        if let Some(failure) = &self.turn.failure {
            self.discard(failure.kind, job);
        } else if rest.is_empty() {
            self.commit(&job.world);
        } else {
            self.transaction.land_first_pass(&job.world, &self.run.system);
            return Step::Chunks(self.begin_pass(rest, job));
        }
        Step::Done
    }

    fn check_limits(&mut self, world: &World) -> Result<(), Failure> {
        let system = &self.run.system;
        limits::check_totals(world, system, self.index, &self.transaction, &self.account)?;
        self.backpressure.check(world, system, self.transaction.outputs())?;
        constraints::check_links(world, system, &self.transaction)?;
        constraints::check_visibility(world, system, &self.transaction)?;
        if !system.altered_indexes.is_empty() {
            self.turn.claims = constraints::check_keys(world, &self.run, &self.transaction)?;
        }
        // What the host holds depends on what came before, so a replay is told and does not measure.
        if self.limiter.is_measured() { self.check_memory(world) } else { Ok(()) }
    }

    fn commit(&mut self, world: &World) {
        let (run, system, state) = (&*self.run, &*self.run.system, &mut self.state);
        let Committed { most_ids, upkeep } = self.transaction.commit(world, run, self.index);
        self.turn.upkeep = upkeep;
        for (index, claims) in self.turn.claims.drain(..) {
            world.reserve_keys(index.data, index.place, claims);
        }
        if self.transaction.has_commands() && system.config.rules == Rules::Present {
            self.account.add_pending(self.transaction.growth());
        }
        if let Some(ids) = &mut state.ids {
            ids.advance(most_ids, run.selection.batches.len() as u32);
        }
        if let Some(query) = &system.query {
            self.selector.commit(world, self.index, query, &run.selection);
        }

        let events = run.event_batches.iter().map(|batch| batch.left).sum();
        // A queue that is full cannot grow, so losing events counts as rising. A bisection holds
        // events back on purpose, so it does not.
        let is_rising = events > state.backlog.events
            || (events > 0 && run.event_batches.iter().any(|batch| batch.dropped > 0));
        let rising_for = if is_rising && self.faults.bisection.is_none() {
            state.backlog.rising_for.saturating_add(1)
        } else {
            0
        };
        state.backlog = Backlog { events, rising_for };

        state.runs += 1;
        // What other start-up systems spawn exists only from the next tick, so one whose query found
        // nothing gets that tick too.
        state.started = !run.selection.batches.is_empty() || state.runs > 1;
        self.turn.was_last = system.flags.startup && state.started;
        self.turn.over_budget = run.fuel_spent() > system.flags.fuel_budget;
        state.overruns += u64::from(self.turn.over_budget);
        self.faults.on_success(run.moment.tick, events::counts(run), &system.config);
    }

    fn discard(&mut self, kind: FaultKind, job: &Job) {
        let environment = &job.graph.environment;
        self.transaction.discard(&job.world, &environment.background);
        self.instances.replace(&self.run.system, environment);
        self.state.backlog = Backlog::default();
        if self.limiter.was_cut_short(&self.run) {
            self.turn.failure = None;
            self.turn.skipped_events.clear();
            self.turn.outcome = Outcome::Skipped(Skip::OverShare);
            self.state.owed = self.turn.owed;
        } else {
            self.turn.outcome = Outcome::Faulted;
            self.apply_fault_policy(kind, job);
        }
    }
}
