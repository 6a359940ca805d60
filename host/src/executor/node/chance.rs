//! Where the machine's speed decides what a system does, a replay follows the recording instead.

use super::State;
use crate::{
    executor::Job,
    system::{Failure, FaultKind},
};

impl State {
    #[inline]
    pub(super) fn begin_chance(&mut self, job: &Job) {
        match &job.script {
            None => self.progress.chance.queued = self.queued,
            Some(script) => {
                self.progress.chance =
                    script.get(&*self.run.system.declared.name).cloned().unwrap_or_default();
                self.queued = self.progress.chance.queued;
            }
        }
    }

    /// The tick does not wait for a limited plugin, which could be slow to start on purpose.
    pub(super) fn is_unready(&mut self, job: &Job) -> bool {
        if job.script.is_none() && self.share.is_some() {
            self.progress.chance.unready = self.instances.are_being_made();
        }
        self.progress.chance.unready
    }

    /// The failure of a run that was stopped by the clock, which is not tried again.
    pub(super) fn scripted_stop(&self) -> Option<Failure> {
        match self.progress.chance.cut_short {
            true => Some(Failure::new("it was cut short")),
            false => self.scripted_failure().filter(|it| it.kind == FaultKind::Time),
        }
    }

    /// A recorded fault stands even if it does not recur, as it may have come of the guest's memory.
    pub(super) fn follow_script(&mut self, is_last_pass: bool) {
        let Some(recorded) = self.scripted_failure() else { return };
        match &mut self.progress.failure {
            Some(failure) => failure.kind = recorded.kind,
            None if is_last_pass => self.progress.failure = Some(recorded),
            None => {}
        }
    }

    fn scripted_failure(&self) -> Option<Failure> {
        use FaultKind::{Access, Data, Fuel, Memory, Panic, Quota, Time, Trap};
        let (kind, message) = self.progress.chance.fault.as_ref()?;
        let kind = [Trap, Fuel, Time, Memory, Quota, Access, Data]
            .into_iter()
            .find(|it| it.to_string() == *kind);
        Some(Failure::from_text(kind.unwrap_or(Panic), message))
    }
}
