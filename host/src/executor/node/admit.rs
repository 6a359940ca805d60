//! Setting up a run: what the system says to it, its events, its rows and its chunks.

use std::{
    ops::Range,
    sync::{
        Arc,
        mpsc::{self, Receiver, TryRecvError},
    },
    time::Duration,
};

use super::{Backlog, Instances, Pass, State, health::sender};
use crate::{
    executor::{Job, Skip, chunking::chunk_count, pool::Worker},
    schema::DataId,
    system::{Entry, Failure, FaultKind, MAX_CHUNKS, Manner, Run, Turn, Usage},
};

/// More chunks of a pipeline than this share their claims, and with them their buffers.
const MAX_PIPELINE_CLAIMS: usize = 256;

/// What ends a run before it has a batch.
enum Halt {
    Skip(Skip),
    Fail(Failure),
}

fn exclusive(run: &mut Arc<Run>) -> &mut Run {
    Arc::get_mut(run).expect("no call outlives its run")
}

impl State {
    /// Fills in the run and its first pass, or says why there is none.
    pub(super) fn admit(&mut self, job: &Job, worker: &mut Worker) -> Result<(), Skip> {
        if let Err(skip) = self.check_available(job) {
            self.memory.backlog = Backlog::default();
            self.share
                .iter()
                .filter(|_| job.script.is_none())
                .for_each(|share| share.leave_queue(&mut self.queued));
            return Err(skip);
        }
        self.memory.owed = self.memory.owed.saturating_add(1);
        // One that is queued was due already.
        if !self.queued {
            self.check_gates(job)?;
        }
        self.check_share(job)?;
        // Whatever comes of the turn, its time is spent.
        self.progress.owed = std::mem::take(&mut self.memory.owed);
        self.progress.began = true;

        match self.set_up(job, worker) {
            Ok(()) => {
                let Run { selection, .. } = &*self.run;
                self.begin_pass(
                    0..if selection.first_pass > 0 {
                        selection.first_pass
                    } else {
                        selection.batches.len()
                    },
                    job,
                );
            }
            Err(Halt::Fail(failure)) => self.progress.failure = Some(failure),
            Err(Halt::Skip(skip)) => {
                self.memory.backlog = Backlog::default();
                self.instances.health.succeed(0, &self.run.system.config.limits);
                return Err(skip);
            }
        }
        Ok(())
    }

    fn set_up(&mut self, job: &Job, worker: &mut Worker) -> Result<(), Halt> {
        let run = exclusive(&mut self.run);
        run.reset(&job.moment, self.memory.ids);
        self.instances.await_replacements().map_err(Halt::Fail)?;
        let Run { system, lots, .. } = run;
        let health = &self.instances.health;
        let muted = || health.muted_players(job.moment.tick);
        let mut allowance = health.event_allowance();
        // While its answers pile up it takes nothing else, which might make it ask for more.
        let is_piled_up = |&answers: &DataId| {
            job.world.queue(answers).waiting_bytes()
                > (system.config.events.queue_mb as usize) << 20
        };
        let only = system
            .answers
            .filter(is_piled_up)
            .filter(|_| system.ports.iter().any(|it| matches!(it.usage, Usage::Ask { .. })));
        for (consumption, lot) in system.consumes.iter().zip(&mut *lots) {
            let (event, projection) = system.ports[consumption.port].data();
            job.world.queue(event).read(
                consumption.consumer,
                consumption.lanes,
                if only.is_none_or(|answers| answers == event) {
                    consumption.limit.min(allowance)
                } else {
                    0
                },
                projection,
                lot,
            );
            if let Some(at) = consumption.sender_at
                && muted().next().is_some()
            {
                lot.retain(projection.view_bytes, |row| muted().all(|it| it != sender(row, at)));
            }
            allowance -= lot.count;
        }

        let Manner { has_predicate, pipeline, .. } = system.manner;
        self.scripted_stop().map_or(Ok(()), |failure| Err(Halt::Fail(failure)))?;
        if has_predicate && self.ask(Entry::ShouldRun, job, worker)? == 0 {
            return Err(Halt::Skip(Skip::Declined));
        }
        let slices = match pipeline {
            Some(0) => self.ask_for_chunks(job, worker)?,
            fixed => fixed.unwrap_or(0),
        };
        self.select(slices, job)
    }

    fn select(&mut self, slices: u32, job: &Job) -> Result<(), Halt> {
        let share_budget = self.share_budget(job);
        let (Run { system, selection, lots, .. }, owed) =
            (exclusive(&mut self.run), self.progress.owed);
        let has_news = lots.iter().any(|lot| lot.count > 0 || lot.dropped > 0);
        selection.slices = slices;
        if let Some(query) = &system.query {
            let spec = &*system.declared.spec;
            let turn = Turn {
                system: self.index,
                runs: self.memory.runs,
                owed,
                budget: spec
                    .rates
                    .budget(job.moment.load.level)
                    .into_iter()
                    .chain(share_budget)
                    .min(),
            };
            self.selector.select(&job.world, (spec, query), turn, selection);
            if selection.entities == 0 && !has_news && !query.watched.is_empty() {
                // The rotation goes on, or changes that wait for their turn would never get it.
                self.selector.commit(&job.world, (self.index, query), selection);
                self.memory.runs += 1;
                return Err(Halt::Skip(Skip::Unchanged));
            }
        }
        if system.query.is_none() || has_news || slices > 0 {
            selection.ensure_calls(owed);
        }
        Ok(())
    }

    fn ask_for_chunks(&mut self, job: &Job, worker: &mut Worker) -> Result<u32, Halt> {
        match self.ask(Entry::CountChunks, job, worker)? {
            0 => Err(Halt::Skip(Skip::Declined)),
            chunks @ 1..=MAX_CHUNKS => Ok(chunks),
            chunks => Err(Halt::Fail(Failure::of(
                FaultKind::Quota,
                format_args!("it chose {chunks} chunks; choose at most {MAX_CHUNKS}"),
            ))),
        }
    }

    fn ask(&mut self, question: Entry, job: &Job, worker: &mut Worker) -> Result<u32, Halt> {
        exclusive(&mut self.run).selection.ensure_calls(self.progress.owed);
        self.progress.pass = Pass { batches: 0..1, chunks: 0..1 };
        let done = self.lease(job, 0, worker).asking(question).execute();
        let answer = self.take_back(done, worker);
        exclusive(&mut self.run).selection.clear();
        if let Some(failure) = self.progress.failure.take() {
            return Err(Halt::Fail(failure));
        }
        if self.outputs[0].as_ref().is_some_and(|output| !output.is_empty()) {
            let why = "it changed the world while deciding whether or how to run; only read there";
            return Err(Halt::Fail(Failure::of(FaultKind::Access, why)));
        }
        Ok(answer)
    }

    pub(super) fn begin_pass(&mut self, batches: Range<usize>, job: &Job) {
        let Run { system, selection, .. } = &*self.run;
        let (spec, settings) = (&system.declared.spec, &system.config.schedule);
        let wanted = if system.manner.pipeline.is_some() {
            (selection.slices as usize).min(MAX_PIPELINE_CLAIMS)
        } else if system.manner.parallel {
            let entities: usize =
                selection.batches[batches.clone()].iter().map(|batch| batch.rows).sum();
            let width = (job.graph.workers as f64 * spec.rates.chunks_per_worker).round() as usize;
            let work = |each: f64| Duration::from_nanos((each * entities as f64) as u64);
            let (floor, estimate) = match spec.rates.min_chunk_size {
                0 => (settings.chunk_floor, self.instances.nanos_per_entity.map(work)),
                declared => (declared, None),
            };
            chunk_count(width, (entities, floor as usize), estimate, settings)
        } else {
            1
        };
        let first = self.progress.chunks;
        self.progress.chunks += wanted.min(batches.len());
        self.progress.pass = Pass { batches, chunks: first..self.progress.chunks };
    }
}

impl Instances {
    pub(super) fn are_being_made(&mut self) -> bool {
        match self.replacements.as_ref().map(Receiver::try_recv) {
            Some(Ok(made)) => {
                let (sender, ready) = mpsc::sync_channel(1);
                _ = sender.send(made);
                self.replacements = Some(ready);
                false
            }
            other => matches!(other, Some(Err(TryRecvError::Empty))),
        }
    }

    /// They were ordered at least a tick ago, so this seldom waits. When it does, waiting keeps
    /// the tick of the retry independent of timing.
    fn await_replacements(&mut self) -> Result<(), Failure> {
        if let Some(replacements) = self.replacements.take() {
            let runners = replacements
                .recv()
                .map_err(|_| Failure::new("it could not be instantiated again"))??;
            self.runners = runners.into_iter().map(Some).collect();
        }
        Ok(())
    }
}
