//! The start of a system's turn: whether it runs, and with which events, rows and chunks.

use std::{
    ops::Range,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use super::{Inner, events};
use crate::{
    systems::{
        api::{EntryPoint, Failure, FaultKind, MAX_CHUNKS, Moment, Run, RunFlags, Turn},
        executor::{
            Backlog, Job, Skip, chunking::chunk_count, fault_policy::EventCounts, pool::Worker,
        },
    },
    timing::overload::Policy,
};

/// The most tasks for one pipeline. More chunks than this are grouped, and share their buffers.
const MAX_PIPELINE_TASKS: usize = 256;

/// What ends a run before it has a batch.
enum Halt {
    Skip(Skip),
    Fail(Failure),
}

pub(super) fn exclusive(run: &mut Arc<Run>) -> &mut Run {
    Arc::get_mut(run).expect("no call outlives its run")
}

impl Inner {
    /// Fills in the run and its first pass, or says why there is no run.
    pub(super) fn set_up(&mut self, job: &Job, worker: &mut Worker) -> Result<(), Skip> {
        if let Err(skip) = self.check_available(job) {
            self.state.backlog = Backlog::default();
            self.limiter.leave_queue();
            return Err(skip);
        }
        self.state.owed = self.state.owed.saturating_add(1);
        // A system that waits for its share passed its divisors when it was queued.
        if !self.limiter.was_queued() {
            self.check_divisors(job)?;
        }
        if self.backpressure.is_backed_up {
            self.limiter.leave_queue();
            return Err(Skip::OverShare);
        }
        if !self.limiter.admit() {
            return Err(Skip::OverShare);
        }

        // From here on the owed time is spent, whether the run commits, faults or declines.
        self.turn.owed = std::mem::take(&mut self.state.owed);
        self.turn.began = true;
        match self.fill_run(job, worker) {
            Ok(()) => {
                let selection = &self.run.selection;
                let end = match selection.first_pass {
                    0 => selection.batches.len(),
                    red_batches => red_batches,
                };
                self.begin_pass(0..end, job);
            }
            Err(Halt::Fail(failure)) => self.turn.failure = Some(failure),
            Err(Halt::Skip(skip)) => {
                self.state.backlog = Backlog::default();
                self.turn.skipped_events.clear();
                let untaken = events::counts(&self.run)
                    .map(|it| EventCounts { left: it.read + it.left, ..EventCounts::default() });
                self.faults.on_success(job.moment.tick, untaken, &self.run.system.config);
                return Err(skip);
            }
        }
        Ok(())
    }

    /// The skips whose time is not added to the next run's `dt`.
    fn check_available(&mut self, job: &Job) -> Result<(), Skip> {
        let system = &self.run.system;
        let requires = &job.graph.plan.systems[self.index].requires;
        if system.flags.startup && self.state.started {
            Err(Skip::Started)
        } else if self.state.disabled {
            Err(Skip::Disabled)
        } else if self.faults.quarantined {
            Err(Skip::Quarantined)
        } else if self.faults.is_backing_off(job.moment.tick)
            || self.limiter.is_unready(&mut self.instances)
        {
            Err(Skip::BackOff)
        } else if requires.iter().any(|&it| job.graph.nodes[it].blocks_dependents.load(Relaxed)) {
            Err(Skip::Requirement)
        } else if system.declared.spec.rates.is_shed(job.moment.load.level) {
            Err(Skip::Shed)
        } else {
            Ok(())
        }
    }

    /// The skips whose time the next run makes up for.
    fn check_divisors(&self, job: &Job) -> Result<(), Skip> {
        let Some(offset) = job.graph.plan.systems[self.index].offset else { return Ok(()) };
        let (system, Moment { tick, load, .. }) = (&self.run.system, job.moment);
        let rates = &system.declared.spec.rates;
        let skips = |divisor: u32| divisor > 1 && tick % u64::from(divisor) != u64::from(offset);
        // Throttling a consumer that is behind would only put it further behind.
        let is_exempt =
            self.state.backlog.events > 0 && system.config.overload.policy == Policy::Adaptive;
        if skips(rates.tick_divisor) {
            Err(Skip::Divisor)
        } else if rates.is_throttled(load.level)
            && !is_exempt
            && skips(rates.throttled_tick_divisor)
        {
            Err(Skip::Throttled)
        } else {
            Ok(())
        }
    }

    fn fill_run(&mut self, job: &Job, worker: &mut Worker) -> Result<(), Halt> {
        exclusive(&mut self.run).reset(&job.moment, self.state.ids);
        self.instances.await_replacements().map_err(Halt::Fail)?;
        if !self.run.event_batches.is_empty() {
            self.read_events(job);
        }
        if let Some(failure) = self.limiter.recorded_timeout() {
            return Err(Halt::Fail(failure));
        }
        let RunFlags { has_predicate, pipeline, .. } = self.run.system.flags;
        if has_predicate && self.call_entry(EntryPoint::ShouldRun, job, worker)? == 0 {
            return Err(Halt::Skip(Skip::Declined));
        }
        let slices = match pipeline {
            Some(0) => self.count_chunks(job, worker)?,
            fixed => fixed.unwrap_or(0),
        };
        self.select_rows(slices, job)
    }

    fn select_rows(&mut self, slices: u32, job: &Job) -> Result<(), Halt> {
        let share_budget = self.limiter.entity_budget();
        let Run { system, selection, event_batches, .. } = exclusive(&mut self.run);
        let has_events = event_batches.iter().any(|it| it.count > 0 || it.dropped > 0);
        selection.slices = slices;
        if let Some(query) = &system.query {
            let spec = &*system.declared.spec;
            let budgets = [spec.rates.budget(job.moment.load.level), share_budget];
            let turn = Turn {
                system: self.index,
                runs: self.state.runs,
                owed: self.turn.owed,
                budget: budgets.into_iter().flatten().min(),
            };
            self.selector.select(&job.world, spec, query, turn, selection);
            if selection.entities == 0 && !has_events && !query.watched.is_empty() {
                // The rotation goes on, or changes that wait for their turn would never get it.
                self.selector.commit(&job.world, self.index, query, selection);
                self.state.runs += 1;
                return Err(Halt::Skip(Skip::Unchanged));
            }
        }
        if system.query.is_none() || has_events || slices > 0 {
            selection.ensure_calls(self.turn.owed);
        }
        Ok(())
    }

    fn count_chunks(&mut self, job: &Job, worker: &mut Worker) -> Result<u32, Halt> {
        match self.call_entry(EntryPoint::CountChunks, job, worker)? {
            0 => Err(Halt::Skip(Skip::Declined)),
            chunks @ 1..=MAX_CHUNKS => Ok(chunks),
            chunks => Err(Halt::Fail(Failure::of(
                FaultKind::Quota,
                format_args!("it chose {chunks} chunks; choose at most {MAX_CHUNKS}"),
            ))),
        }
    }

    /// Calls the system with no rows, for a number that decides whether or how it runs.
    fn call_entry(
        &mut self,
        entry: EntryPoint,
        job: &Job,
        worker: &mut Worker,
    ) -> Result<u32, Halt> {
        exclusive(&mut self.run).selection.ensure_calls(self.turn.owed);
        self.transaction.begin_single_call();
        let done = self.start_task(job, 0, worker).with_entry(entry).execute();
        let answer = self.finish_task(done, worker);
        exclusive(&mut self.run).selection.clear();
        if let Some(failure) = self.turn.failure.take() {
            return Err(Halt::Fail(failure));
        }
        if self.transaction.output_slot(0).as_ref().is_some_and(|output| !output.is_empty()) {
            let why = "it changed the world while deciding whether or how to run; only read there";
            return Err(Halt::Fail(Failure::of(FaultKind::Access, why)));
        }
        Ok(answer)
    }

    /// Divides `batches` into chunks, and gives their number.
    pub(super) fn begin_pass(&mut self, batches: Range<usize>, job: &Job) -> usize {
        let Run { system, selection, .. } = &*self.run;
        let chunks = if system.flags.pipeline.is_some() {
            (selection.slices as usize).min(MAX_PIPELINE_TASKS)
        } else if system.flags.parallel {
            let (rates, settings) = (&system.declared.spec.rates, &system.config.schedule);
            let entities: usize =
                selection.batches[batches.clone()].iter().map(|batch| batch.rows).sum();
            let width =
                (job.graph.environment.workers as f64 * rates.chunks_per_worker).round() as usize;
            let work = |each: f64| Duration::from_nanos((each * entities as f64) as u64);
            let (floor, estimate) = match rates.min_chunk_size {
                0 => (settings.chunk_floor, self.instances.nanos_per_entity.map(work)),
                declared => (declared, None),
            };
            chunk_count(width, entities, floor as usize, estimate, settings)
        } else {
            1
        };
        self.transaction.begin_pass(batches, chunks)
    }
}
