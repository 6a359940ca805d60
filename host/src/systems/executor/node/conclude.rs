//! The end of a pass: the run commits, is discarded, or goes on to a checkerboard's second pass.

use super::{Inner, limits};
use crate::{
    config::Priority,
    data::{schema::Layout, world::World},
    systems::{
        api::{FaultKind, SetAside},
        executor::{
            Backlog, Job, Outcome, Skip,
            fault_policy::{FaultedRun, Verdict},
            pool::Step,
        },
    },
};

impl Inner {
    pub(super) fn conclude(&mut self, job: &Job) -> Step {
        if self.turn.failure.is_none() {
            self.turn.failure =
                limits::check_totals(&job.world, &self.run.system, self.index, &self.transaction)
                    .err();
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

    fn commit(&mut self, world: &World) {
        let (run, system, state) = (&*self.run, &*self.run.system, &mut self.state);
        let most_ids = self.transaction.commit(world, run, self.index);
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
        self.faults.on_success(run.events_taken(), &system.config.limits);
    }

    fn discard(&mut self, kind: FaultKind, job: &Job) {
        let environment = &job.graph.environment;
        self.transaction.discard(&job.world, &environment.background);
        self.instances.replace(&self.run.system, environment);
        self.state.backlog = Backlog::default();
        if self.limiter.was_cut_short(&self.run) {
            self.turn.failure = None;
            self.turn.outcome = Outcome::Skipped(Skip::OverShare);
            self.state.owed = self.turn.owed;
        } else {
            self.turn.outcome = Outcome::Faulted;
            self.apply_fault_policy(kind, job);
        }
    }

    fn apply_fault_policy(&mut self, kind: FaultKind, job: &Job) {
        let (run, system) = (&*self.run, &*self.run.system);
        let first =
            system.consumes.iter().zip(&run.event_batches).find(|(_, batch)| batch.count > 0);
        let faulted = FaultedRun {
            tick: job.moment.tick,
            kind,
            events: run.events_taken(),
            sender: first.and_then(|(consumption, batch)| consumption.sender(&batch.rows)),
            is_critical: system.declared.spec.rates.priority == Priority::Critical,
        };
        if let Verdict::SetAside { muted } = self.faults.on_fault(faulted, &system.config.limits)
            && let Some((consumption, batch)) = first
        {
            job.world.queue(consumption.event).acknowledge(consumption.consumer, batch);
            let view = &system.declared.spec.accesses[consumption.port].views[0];
            let fields = Layout::of_view(view).decode(&batch.rows);
            self.turn.set_aside = Some(SetAside { event: view.name.clone(), fields, muted });
        }
    }
}
