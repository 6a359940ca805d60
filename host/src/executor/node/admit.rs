//! Whether a system runs in this tick, and on what.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use super::{Backlog, Instances, State};
use crate::{
    executor::{Job, Skip, chunking::chunk_count},
    overload::Policy,
    system::{Failure, Moment, Run, Turn},
};

/// The fewest entities in a chunk while their cost is not known.
const CHUNK_FLOOR: usize = 64;

impl State {
    /// Reasons that stop the system's time, which is then not made up.
    fn check_available(&self, job: &Job) -> Result<(), Skip> {
        let spec = &self.run.system.declared.spec;
        let requires = &job.graph.plan.systems[self.index].requires;
        if spec.startup && self.memory.started {
            Err(Skip::Started)
        } else if job.moment.tick < self.instances.retry_on_tick {
            Err(Skip::BackOff)
        } else if requires.iter().any(|&other| job.graph.nodes[other].faulty.load(Relaxed)) {
            Err(Skip::Requirement)
        } else if spec.rates.is_shed(job.moment.load.level) {
            Err(Skip::Shed)
        } else {
            Ok(())
        }
    }

    /// Reasons that only put the system's work off to a later tick.
    fn check_gates(&self, job: &Job) -> Result<(), Skip> {
        let Some(offset) = job.graph.plan.systems[self.index].offset else { return Ok(()) };
        let (system, Moment { tick, load, .. }) = (&self.run.system, job.moment);
        let rates = &system.declared.spec.rates;
        let closed = |gate: u32| gate > 1 && tick % u64::from(gate) != u64::from(offset);
        // Throttling a consumer that is behind would only put it further behind.
        let excused =
            self.memory.backlog.events > 0 && system.config.overload.policy == Policy::Adaptive;
        if closed(rates.tick_divisor) {
            Err(Skip::Divisor)
        } else if rates.is_throttled(load.level) && !excused && closed(rates.throttled_tick_divisor)
        {
            Err(Skip::Throttled)
        } else {
            Ok(())
        }
    }

    /// Fills in the run and the number of its chunks, or says why there is none.
    pub(super) fn admit(&mut self, job: &Job) -> Result<(), Skip> {
        self.check_available(job).inspect_err(|_| self.memory.backlog = Backlog::default())?;
        self.memory.owed = self.memory.owed.saturating_add(1);
        self.check_gates(job)?;
        // Whatever comes of the turn, its time is spent.
        let owed = std::mem::take(&mut self.memory.owed);
        self.progress.owed = owed;

        let run = Arc::get_mut(&mut self.run).expect("no call outlives its run");
        run.reset(&job.moment, self.memory.ids);
        if let Err(failure) = self.instances.await_replacements() {
            self.progress.failure = Some(failure);
            return Ok(());
        }

        let Run { system, selection, lots, .. } = run;
        for (consumption, lot) in system.consumes.iter().zip(&mut *lots) {
            let (event, projection) = system.ports[consumption.port].data();
            job.world.queue(event).read(
                consumption.consumer,
                consumption.lanes,
                consumption.limit,
                projection,
                lot,
            );
        }
        if let Some(query) = &system.query {
            let rates = &system.declared.spec.rates;
            let turn = Turn {
                system: self.index,
                owed,
                budget: rates.budget(job.moment.load.level),
                deferral: rates.deferral,
            };
            self.selector.select(&job.world, query, &turn, selection);
        }
        let has_news = lots.iter().any(|lot| lot.count > 0 || lot.dropped > 0);
        if selection.batches.is_empty() && (system.query.is_none() || has_news) {
            selection.open_batch(owed);
        }

        let wanted = if system.declared.spec.parallel {
            let work = |each: f64| Duration::from_nanos((each * selection.entities as f64) as u64);
            chunk_count(
                job.graph.workers,
                selection.entities,
                CHUNK_FLOOR,
                self.instances.nanos_per_entity.map(work),
            )
        } else {
            1
        };
        self.progress.chunks = wanted.min(selection.batches.len());
        Ok(())
    }
}

impl Instances {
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
