//! Running some of a run's batches, without holding the system's lock.

use std::{ops::Range, sync::atomic::Ordering::Relaxed};

use super::{Pass, State};
use crate::{
    executor::{Job, chunking::share, pool::Worker},
    system::{Call, Entry, Failure, Output, Runner},
};

/// All that a chunk needs, taken out of the system's state for as long as it runs.
pub(super) struct Lease {
    chunk: usize,
    slot: usize,
    batches: Range<usize>,
    runner: Box<dyn Runner>,
    call: Call,
    answer: u32,
    failure: Option<Box<Failure>>,
}

impl Lease {
    pub(super) fn asking(mut self, question: Entry) -> Self {
        self.call.set_entry(question);
        self
    }

    pub(super) fn execute(mut self) -> Self {
        for batch in self.batches.clone() {
            if self.call.run().doomed.load(Relaxed) {
                break;
            }
            self.call.begin_batch(batch);
            let result;
            (self.call, result) = self.runner.run(self.call);
            match result {
                Ok(answer) => self.answer = answer,
                // Later failures may only be batches that were cut short because of the first.
                Err(failure) => {
                    self.failure = (!self.call.run().doomed.swap(true, Relaxed)).then_some(failure)
                }
            }
        }
        self
    }
}

impl State {
    /// `nth` counts the chunks of the present pass.
    pub(super) fn lease(&mut self, job: &Job, nth: usize, worker: &mut Worker) -> Lease {
        let Pass { batches, chunks } = &self.progress.pass;
        let (chunk, part) = (chunks.start + nth, share(nth, chunks.len(), batches.len()));
        let batches = batches.start + part.start..batches.start + part.end;
        if self.outputs.len() <= chunk {
            self.outputs.resize_with(chunk + 1, || None);
        }
        let output =
            self.outputs[chunk].take().unwrap_or_else(|| Box::new(Output::new(&self.run.system)));
        let scratch = worker.scratch.take().unwrap_or_default();
        let slot = if self.instances.runners.len() > 1 { worker.index } else { 0 };
        Lease {
            chunk,
            slot,
            batches,
            runner: self.instances.runners[slot].take().expect("a worker runs one chunk at a time"),
            call: Call::new(job.world.clone(), self.run.clone(), output, scratch),
            answer: 0,
            failure: None,
        }
    }

    /// Gives the answer of its last call.
    pub(super) fn take_back(&mut self, lease: Lease, worker: &mut Worker) -> u32 {
        let (output, scratch) = lease.call.finish();
        self.outputs[lease.chunk] = Some(output);
        self.instances.runners[lease.slot] = Some(lease.runner);
        worker.scratch = Some(scratch);
        if let Some(failure) = lease.failure {
            self.progress.failure = Some(*failure);
        }
        lease.answer
    }
}
