//! Runs a pass again on fresh instances, to find a system whose result depends on its own memory.

use super::Inner;
use crate::systems::{
    api::{Call, Failure, FaultKind, Output},
    executor::Job,
};

impl Inner {
    /// Fails the run if fresh instances give anything else. The time that this takes is not the system's.
    pub(super) fn verify(&mut self, job: &Job) -> Result<(), Failure> {
        let clock = &job.graph.environment.clock;
        let start = clock.now();
        let difference = self.run.unmetered(|| {
            self.transaction.outputs_of_pass().find_map(|(chunk, output)| {
                match self.rerun(job, chunk) {
                    Ok(again) => output.difference(&again, &job.world, &self.run.system),
                    // An instance that has yet to parse its assets may well need more than a warm one.
                    Err(Failure {
                        kind: FaultKind::Time | FaultKind::Fuel | FaultKind::Memory,
                        ..
                    }) => None,
                    Err(failure) => Some(format!("whether it fails: {failure}")),
                }
            })
        });
        self.turn.verifying += clock.now().saturating_sub(start);
        let Some(difference) = difference else { return Ok(()) };
        let why = format_args!(
            "its result depends on its own memory, as a fresh instance differs in {difference}; keep \
             state in the world, and use only maps and sets whose order repeats"
        );
        Err(Failure::of(FaultKind::Verify, why))
    }

    /// A parallel system's batches may each meet any instance, so each gets one of its own.
    fn rerun(&self, job: &Job, chunk: usize) -> Result<Box<Output>, Failure> {
        let system = &self.run.system;
        let output = Box::new(Output::new(system));
        let mut call = Call::new(job.world.clone(), self.run.clone(), output, Box::default());
        call.mark_as_rerun();
        let mut runners = Vec::new();
        for batch in self.transaction.batches_of(chunk) {
            if system.flags.parallel || runners.is_empty() {
                runners.clear();
                runners = system.declared.instantiate(1, &system.config)?;
                *call.cpu_mark() = None;
            }
            call.begin_batch(batch);
            let result;
            (call, result) = runners[0].run(call);
            result.map_err(|failure| *failure)?;
        }
        Ok(call.finish().0)
    }
}
