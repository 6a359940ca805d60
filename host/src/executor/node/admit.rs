//! Whether a system runs in this tick, and on what.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use super::{Instances, State};
use crate::{
    executor::{Job, Skip, chunking::chunk_count},
    system::{Failure, Run},
};

/// The fewest entities in a chunk while their cost is not known.
const CHUNK_FLOOR: usize = 64;

impl State {
    /// Fills in the run and the number of its chunks, or says why there is none.
    pub(super) fn admit(&mut self, job: &Job, index: usize) -> Result<(), Skip> {
        if self.run.system.declared.spec.startup && self.memory.started {
            return Err(Skip::Started);
        }
        if job.moment.tick < self.instances.retry_on_tick {
            return Err(Skip::BackOff);
        }
        let requires = &job.graph.plan.systems[index].requires;
        if requires.iter().any(|&other| job.graph.nodes[other].faulty.load(Relaxed)) {
            return Err(Skip::Requirement);
        }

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
        let owed = 1;
        if let Some(query) = &system.query {
            self.selector.select(&job.world, query, owed, selection);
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
