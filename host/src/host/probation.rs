//! Watches a fresh deploy, and has it rolled back if it faults.

use std::{collections::BTreeSet, sync::Arc};

use super::Host;
use crate::{deploy::Change, executor::Outcome};

pub(super) struct Probation {
    change: Arc<Change>,
    /// Counts down only while something of the deploy is live.
    ticks_left: u32,
    /// Systems that were faulting before its config or assets came.
    excused: BTreeSet<Arc<str>>,
    /// Its own systems that have been called, and have committed.
    proven: BTreeSet<Arc<str>>,
    /// By their places in the plan, the systems whose faults count against it.
    suspects: Vec<Suspect>,
    /// Its rollback has been ordered.
    revoked: bool,
}

struct Suspect {
    system: usize,
    /// It came with the deploy, and has yet to run.
    unproven: bool,
}

impl Host {
    /// Follows a swap, which may have brought a deploy to watch, or replaced parts of earlier ones.
    pub(super) fn review_probations(&mut self, fresh: Option<Arc<Change>>) {
        let (release, ticks_left) =
            (&self.release, self.release.lineup.config.reload.probation_ticks);
        let systems = || release.bindings.systems.iter().map(|system| &system.declared).enumerate();
        if let Some(change) = fresh.filter(|_| ticks_left > 0) {
            let faulty = systems().filter(|&(index, _)| self.executor.has_strikes(index));
            let excused = faulty.map(|(_, system)| system.name.clone()).collect();
            self.probations.push(Probation {
                change,
                ticks_left,
                excused,
                proven: BTreeSet::new(),
                suspects: Vec::new(),
                revoked: false,
            });
        }
        let is_forgotten = |it: &mut Probation| {
            !release.history.changes().any(|change| Arc::ptr_eq(change, &it.change))
        };
        let forgotten: Vec<Probation> = self.probations.extract_if(.., is_forgotten).collect();
        self.executor.retire(forgotten);
        for Probation { change, excused, proven, suspects, .. } in &mut self.probations {
            let plugins = release.lineup.builds.keys().map(String::as_str);
            let reached: BTreeSet<&str> =
                plugins.filter(|plugin| change.reaches(plugin, &release.lineup)).collect();
            suspects.clear();
            for (system, declared) in systems() {
                let is_own = change.stands(&declared.plugin, &release.lineup);
                // A limited plugin must not be able to undo the operator's settings.
                let is_reached = reached.contains(&*declared.plugin)
                    && declared.restraint.is_none()
                    && !excused.contains(&declared.name);
                if is_own || is_reached {
                    suspects.push(Suspect {
                        system,
                        unproven: is_own && !proven.contains(&declared.name),
                    });
                }
            }
        }
    }

    /// Follows a tick.
    pub(super) fn judge_probations(&mut self) {
        let reports = &self.report.systems;
        let culprit_of = |probation: &Probation| {
            let mut counted =
                probation.suspects.iter().filter(|it| probation.ticks_left > 0 || it.unproven);
            counted
                .find(|it| reports[it.system].outcome == Outcome::Faulted)
                .map(|it| &reports[it.system].name)
        };
        // Of two deploys that a fault counts against, the later is the likelier cause.
        let failed = self
            .probations
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(index, it)| Some((index, culprit_of(it)?)));
        let mut blamed = Vec::new();
        for (index, culprit) in failed.collect::<Vec<_>>() {
            let Some(fault) = self
                .report
                .faults
                .iter()
                .find(|it| it.system == *culprit && !blamed.contains(&it.plugin))
            else {
                continue;
            };
            blamed.push(fault.plugin.clone());
            // It stays listed until the rollback is live, so that earlier deploys are not blamed meanwhile.
            let probation = &mut self.probations[index];
            if !std::mem::replace(&mut probation.revoked, true) {
                let (deployer, change, fault) =
                    (self.deployer.clone(), probation.change.clone(), fault.clone());
                self.bailiff.make(move || deployer.revoke(&change, fault));
            }
        }
        for Probation { ticks_left, proven, suspects, .. } in
            self.probations.iter_mut().filter(|it| !it.revoked)
        {
            *ticks_left = ticks_left.saturating_sub((!suspects.is_empty()).into());
            if *ticks_left == 0 {
                suspects.retain(|it| it.unproven);
            }
            for suspect in suspects.iter_mut().filter(|it| it.unproven) {
                let report = &reports[suspect.system];
                if report.outcome == Outcome::Ran && report.batches > 0 {
                    suspect.unproven = false;
                    proven.insert(report.name.clone());
                }
            }
        }
    }
}
