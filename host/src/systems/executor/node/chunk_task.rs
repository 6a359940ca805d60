//! Running some of a run's batches, without holding the node's lock.

use std::{ops::Range, sync::atomic::Ordering::Relaxed};

use super::Inner;
use crate::systems::{
    api::{Call, EntryPoint, Failure, Output, Runner},
    executor::{Job, pool::Worker},
};

/// A worker's buffers are everybody's, so a limited plugin leaves them no larger than this.
const MAX_SCRATCH_BYTES: usize = 16 << 20;

/// All that a chunk needs, taken out of the node for as long as it runs.
pub(super) struct ChunkTask {
    /// Counted within the present pass.
    chunk: usize,
    batches: Range<usize>,
    runner: Box<dyn Runner>,
    call: Call,
    answer: u32,
    /// With the batch that it came from.
    failure: Option<(usize, Box<Failure>)>,
}

impl ChunkTask {
    pub(super) fn with_entry(mut self, entry: EntryPoint) -> Self {
        self.call.set_entry(entry);
        self
    }

    pub(super) fn execute(mut self) -> Self {
        for batch in self.batches.clone() {
            self.call.begin_batch(batch);
            if self.call.follows_a_failed_batch() {
                break;
            }
            let result;
            (self.call, result) = self.runner.run(self.call);
            match result {
                Ok(answer) => self.answer = answer,
                Err(failure) => {
                    self.call.run().first_failed_batch.fetch_min(batch, Relaxed);
                    self.failure = Some((batch, failure));
                }
            }
        }
        self
    }
}

impl Inner {
    pub(super) fn start_task(&mut self, job: &Job, chunk: usize, worker: &mut Worker) -> ChunkTask {
        let output = self.transaction.output_slot(chunk).take();
        let output = output.unwrap_or_else(|| Box::new(Output::new(&self.run.system)));
        let scratch = worker.scratch.take().unwrap_or_default();
        ChunkTask {
            chunk,
            batches: self.transaction.batches_of(chunk),
            runner: self
                .instances
                .slot(worker.index)
                .take()
                .expect("a worker runs one chunk at a time"),
            call: Call::new(job.world.clone(), self.run.clone(), output, scratch),
            answer: 0,
            failure: None,
        }
    }

    /// Puts a task's parts back, and gives the answer of its last call.
    pub(super) fn finish_task(&mut self, task: ChunkTask, worker: &mut Worker) -> u32 {
        let (output, scratch) = task.call.finish();
        *self.transaction.output_slot(task.chunk) = Some(output);
        *self.instances.slot(worker.index) = Some(task.runner);
        let is_kept = !self.limiter.is_limited() || scratch.bytes() <= MAX_SCRATCH_BYTES;
        worker.scratch = is_kept.then_some(scratch);
        // The earliest batch decides, as it would on one worker.
        if let Some((batch, failure)) = task.failure
            && (self.turn.failure.is_none() || batch < self.turn.failed_batch)
        {
            (self.turn.failure, self.turn.failed_batch) = (Some(*failure), batch);
        }
        task.answer
    }
}
