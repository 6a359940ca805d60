//! Whether a deploy is to blame for a fault that something else may have caused.
//!
//! What ran before the deploy is given the same events, on a copy of the world. If it faults too, the
//! deploy did not break anything, and a rollback would mend nothing.

use std::{collections::BTreeSet, sync::Arc};

use parking_lot::Mutex;

use crate::{
    simulation::TrialWorld,
    systems::{
        api::System,
        executor::Diagnosis,
        release::{Change, DeployOptions, Release},
    },
};

/// Trials that can wait for one deploy. Each keeps a state of the world alive.
const MAX_TRIALS: usize = 4;

/// What is held against a deploy, or against one limited plugin's part of it.
#[derive(Default)]
pub(super) struct Record(Mutex<Findings>);

#[derive(Default)]
struct Findings {
    /// The sender of an event that the deploy has been found to fail on.
    first_sender: Option<u64>,
    trials: usize,
    has_failed: bool,
}

impl Record {
    /// Whether its rollback has been ordered.
    pub(super) fn has_failed(&self) -> bool {
        self.0.lock().has_failed
    }

    /// Notes a fault that the deploy is to blame for, and says whether it is to be rolled back now.
    /// One sender does not bring that about, unless they do it again and are all the `players` there are.
    pub(super) fn add_fault(&self, sender: Option<u64>, players: usize) -> bool {
        let findings = &mut *self.0.lock();
        if let Some(sender) = sender {
            let is_enough =
                findings.first_sender.is_some_and(|first| first != sender || players == 1);
            findings.first_sender = Some(sender);
            if !is_enough {
                return false;
            }
        }
        !std::mem::replace(&mut findings.has_failed, true)
    }
}

/// A deploy that may be to blame for a fault.
#[derive(Clone)]
pub(super) struct Candidate {
    pub change: Arc<Change>,
    pub record: Arc<Record>,
    /// Whether the fault may have been there without it.
    pub needs_trial: bool,
}

/// One fault, and the deploys that it may count against, latest first.
pub(super) struct Trial {
    candidates: Vec<Candidate>,
    world: TrialWorld,
    diagnosis: Diagnosis,
}

impl Trial {
    /// `None` if too many trials of the latest deploy wait already.
    pub(super) fn new(
        candidates: Vec<Candidate>,
        diagnosis: Diagnosis,
        world: impl FnOnce() -> TrialWorld,
    ) -> Option<Self> {
        {
            let trials = &mut candidates.first()?.record.0.lock().trials;
            *trials = Some(*trials + 1).filter(|&it| it <= MAX_TRIALS)?;
        }
        Some(Self { candidates, world: world(), diagnosis })
    }

    /// The latest deploy without which the fault does not happen. That may be slow.
    pub(super) fn culprit(&self) -> Option<&Candidate> {
        self.candidates
            .iter()
            .find(|it| !it.needs_trial || self.faults_without(&it.change) != Some(true))
    }

    fn faults_without(&self, change: &Arc<Change>) -> Option<bool> {
        let (live, Diagnosis { fault, cause }) = (&self.world.release, &self.diagnosis);
        let (mut artifacts, mut history) = (live.artifacts.clone(), live.history.clone());
        history.undo(change, None, &mut artifacts).ok()?;
        let options = DeployOptions { ignore_unmatched_config: true, ..DeployOptions::default() };
        let next = live.next(artifacts.clone(), history.clone(), &options).or_else(|_| {
            let limited: BTreeSet<String> =
                artifacts.builds.keys().filter(|it| artifacts.is_limited(it)).cloned().collect();
            artifacts.builds.retain(|plugin, _| !limited.contains(plugin));
            live.next(artifacts, history, &options)
        });
        // The system may have had another name.
        let is_tried = |system: &System| {
            let takes_the_events = system
                .consumes
                .iter()
                .any(|it| cause.events.iter().any(|(event, _)| *event == it.event));
            system.declared.name == fault.system
                || (system.declared.plugin == fault.plugin && takes_the_events)
        };
        let release: Release = next.ok()?.release.with_only(is_tried).ok()?;
        self.world.faults(release, &self.diagnosis)
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.candidates[0].record.0.lock().trials -= 1;
    }
}
