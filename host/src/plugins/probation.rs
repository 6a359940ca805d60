//! Watches fresh deploys, and says which to roll back for a fault.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::systems::{
    api::Fault,
    release::{Change, Release},
};

/// One for each deploy that can be rolled back, oldest first.
#[derive(Default)]
pub(super) struct Probations(Vec<Probation>);

pub(super) struct Probation {
    change: Arc<Change>,
    /// Counts down only while the deploy has suspects.
    ticks_left: u32,
    /// Systems that were faulting before its config or assets came.
    excused: BTreeSet<Arc<str>>,
    /// Its own systems that have been called, and have committed.
    proven: BTreeSet<Arc<str>>,
    /// By full name, the systems whose faults count against it.
    suspects: BTreeMap<Arc<str>, Suspect>,
    /// Whether its rollback has been ordered.
    has_failed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Suspect {
    /// It came with the deploy and has yet to run, so it is watched for as long as that takes.
    Unproven,
    /// It is watched until the ticks run out.
    Watched,
}

/// A deploy that is to be rolled back.
pub(super) struct Failed {
    pub change: Arc<Change>,
    pub fault: Fault,
}

impl Probations {
    /// Handles a new release, which may bring a deploy to watch, and may replace parts of earlier
    /// ones. Gives the probations that it ends, as their builds may be slow to free.
    pub(super) fn on_deploy(
        &mut self,
        release: &Release,
        fresh: Option<Arc<Change>>,
        faulty: BTreeSet<Arc<str>>,
    ) -> Vec<Probation> {
        let ticks_left = release.artifacts.config.reload.probation_ticks;
        if let Some(change) = fresh
            && ticks_left > 0
        {
            self.0.push(Probation {
                change,
                ticks_left,
                excused: faulty,
                proven: BTreeSet::new(),
                suspects: BTreeMap::new(),
                has_failed: false,
            });
        }
        let is_forgotten = |it: &mut Probation| {
            !release.history.changes().any(|change| Arc::ptr_eq(change, &it.change))
        };
        let ended = self.0.extract_if(.., is_forgotten).collect();
        for probation in &mut self.0 {
            probation.find_suspects(release);
        }
        ended
    }

    /// Handles a tick's faults and first commits, and gives the deploys that have failed in it.
    pub(super) fn on_tick(&mut self, faults: &[Fault], first_commits: &[Arc<str>]) -> Vec<Failed> {
        let (mut failed, mut blamed) = (Vec::new(), Vec::new());
        // Of two deploys that a fault counts against, the later is the likelier cause.
        for probation in self.0.iter_mut().rev() {
            if let Some(fault) = faults.iter().find(|it| probation.suspects(&it.system))
                && !blamed.contains(&&fault.plugin)
            {
                blamed.push(&fault.plugin);
                // It stays listed until the rollback is live, so that earlier deploys are not blamed meanwhile.
                if !probation.has_failed {
                    probation.has_failed = true;
                    failed.push(Failed { change: probation.change.clone(), fault: fault.clone() });
                }
            }
            if !probation.has_failed {
                probation.count_tick(first_commits);
            }
        }
        failed
    }
}

impl Probation {
    fn find_suspects(&mut self, release: &Release) {
        let artifacts = &release.artifacts;
        let plugins = artifacts.builds.keys().map(String::as_str);
        let affected: BTreeSet<&str> =
            plugins.filter(|plugin| self.change.affects(plugin, artifacts)).collect();
        self.suspects.clear();
        for declared in release.bindings.systems.iter().map(|system| &system.declared) {
            let is_own = self.change.is_live(&declared.plugin, artifacts);
            // A limited plugin must not be able to undo the operator's settings.
            let is_affected = affected.contains(&*declared.plugin)
                && declared.sandbox.is_none()
                && !self.excused.contains(&declared.name);
            if is_own && !self.proven.contains(&declared.name) {
                self.suspects.insert(declared.name.clone(), Suspect::Unproven);
            } else if is_own || is_affected {
                self.suspects.insert(declared.name.clone(), Suspect::Watched);
            }
        }
    }

    /// Whether a fault of this system counts against the deploy now.
    fn suspects(&self, system: &str) -> bool {
        self.suspects.get(system).is_some_and(|&it| it == Suspect::Unproven || self.ticks_left > 0)
    }

    fn count_tick(&mut self, first_commits: &[Arc<str>]) {
        if !self.suspects.is_empty() {
            self.ticks_left = self.ticks_left.saturating_sub(1);
        }
        for system in first_commits {
            if let Some(suspect @ Suspect::Unproven) = self.suspects.get_mut(system) {
                *suspect = Suspect::Watched;
                self.proven.insert(system.clone());
            }
        }
    }
}
