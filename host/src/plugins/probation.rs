//! Watches fresh deploys, and says which of them a fault may count against.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::trial::{Candidate, Record};
use crate::{
    simulation::Deployed,
    systems::{
        api::Fault,
        executor::Diagnosis,
        release::{Change, Release},
    },
};

#[derive(Default)]
pub(super) struct Probations {
    /// One for each deploy that can be rolled back, oldest first.
    all: Vec<Probation>,
    /// Systems whose strikes are all from under earlier settings or assets. They count as healthy,
    /// or one bad setting would leave them unguarded against the next.
    recovered: BTreeSet<Arc<str>>,
}

pub(super) struct Probation {
    change: Arc<Change>,
    /// Counts down only while the deploy has suspects.
    ticks_left: u32,
    /// Systems that were faulting under the config and assets before its own.
    excused: BTreeSet<Arc<str>>,
    /// Its own systems that have been called, and have committed.
    proven: BTreeSet<Arc<str>>,
    /// By full name, the systems whose faults count against it.
    suspects: BTreeMap<Arc<str>, Suspect>,
    /// The systems that faulted while they were suspects, until the cause is known.
    faulted: BTreeSet<Arc<str>>,
    /// For the deploy as a whole, and by name for each limited plugin, which answers only for itself.
    records: BTreeMap<Option<Arc<str>>, Arc<Record>>,
}

#[derive(Clone, Copy)]
struct Suspect {
    /// Whether its build came with the deploy. If not, only settings or assets did.
    is_own: bool,
    /// It is the deploy's own and has yet to run, so it is watched for as long as that takes.
    is_unproven: bool,
    is_limited: bool,
}

impl Probations {
    /// Handles a new release, which may bring a deploy to watch, and may replace parts of earlier
    /// ones. Gives the probations that it ends, as their builds may be slow to free.
    pub(super) fn on_deploy(
        &mut self,
        release: &Release,
        summary: &Deployed,
        fresh: Option<Arc<Change>>,
        faulty: BTreeSet<Arc<str>>,
    ) -> Vec<Probation> {
        let ticks_left = release.artifacts.config.reload.probation_ticks;
        let excused = &faulty - &self.recovered;
        if summary.config_changed || summary.assets_changed {
            self.recovered = faulty;
        }
        if let Some(change) = fresh
            && ticks_left > 0
        {
            let (proven, suspects, faulted, records) = Default::default();
            self.all.push(Probation {
                change,
                ticks_left,
                excused,
                proven,
                suspects,
                faulted,
                records,
            });
        }
        let is_forgotten = |it: &mut Probation| {
            !release.history.changes().any(|change| Arc::ptr_eq(change, &it.change))
        };
        let ended = self.all.extract_if(.., is_forgotten).collect();
        for probation in &mut self.all {
            probation.find_suspects(release);
        }
        ended
    }

    /// Handles a tick's faults and first commits.
    pub(super) fn on_tick(&mut self, faults: &[Fault], first_commits: &[Arc<str>]) {
        for fault in faults {
            self.recovered.remove(&fault.system);
        }
        for probation in &mut self.all {
            for fault in faults {
                if probation.is_watching(&fault.system) {
                    probation.faulted.insert(fault.system.clone());
                }
            }
            probation.count_tick(first_commits);
        }
    }

    /// The deploys that a fault may count against. The later is the likelier cause, and comes first.
    pub(super) fn candidates(&mut self, diagnosis: &Diagnosis, live: &Release) -> Vec<Candidate> {
        let candidates: Vec<Candidate> =
            self.all.iter_mut().rev().filter_map(|it| it.candidate(diagnosis, live)).collect();
        // Until a rollback that is ordered has gone live, faults say nothing of earlier deploys.
        candidates.into_iter().take_while(|it| !it.record.has_failed()).collect()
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
            let (is_own, is_limited) =
                (self.change.is_live(&declared.plugin, artifacts), declared.sandbox.is_some());
            // A limited plugin must not be able to undo the operator's settings.
            let is_affected = affected.contains(&*declared.plugin)
                && !is_limited
                && !self.excused.contains(&declared.name);
            if is_own || is_affected {
                let is_unproven = is_own && !self.proven.contains(&declared.name);
                self.suspects
                    .insert(declared.name.clone(), Suspect { is_own, is_unproven, is_limited });
            }
        }
    }

    fn is_watching(&self, system: &str) -> bool {
        self.suspects.get(system).is_some_and(|it| it.is_unproven || self.ticks_left > 0)
    }

    fn candidate(
        &mut self,
        Diagnosis { fault, cause }: &Diagnosis,
        live: &Release,
    ) -> Option<Candidate> {
        let has_faulted = self.faulted.remove(&fault.system);
        let &Suspect { is_own, is_limited, .. } = self.suspects.get(&fault.system)?;
        // A build that no player has tried yet has not been proven on their events, however long it has run.
        let is_untried = is_own && cause.sender.is_some() && cause.is_of_unserved_kind;
        if !has_faulted && !is_untried {
            return None;
        }
        // An event that the deploy's own systems may have sent would not have been there without it.
        let is_own_event = || {
            let suspects = live
                .bindings
                .systems
                .iter()
                .filter(|it| self.suspects.contains_key(&it.declared.name));
            let mut sent = suspects
                .filter(|it| it.declared.sandbox.is_none())
                .flat_map(|it| it.sent_events())
                .flat_map(|it| live.bindings.queues_of(it));
            cause.sender.is_none()
                && sent.any(|it| cause.events.iter().any(|(event, _)| *event == it))
        };
        let is_plain = if cause.events.is_empty() { is_own } else { is_limited || is_own_event() };
        let record = self.records.entry(is_limited.then(|| fault.plugin.clone())).or_default();
        Some(Candidate {
            change: self.change.clone(),
            record: record.clone(),
            needs_trial: !is_plain,
        })
    }

    fn count_tick(&mut self, first_commits: &[Arc<str>]) {
        if !self.suspects.is_empty() {
            self.ticks_left = self.ticks_left.saturating_sub(1);
        }
        for system in first_commits {
            if let Some(suspect) = self.suspects.get_mut(system).filter(|it| it.is_unproven) {
                suspect.is_unproven = false;
                self.proven.insert(system.clone());
            }
        }
    }
}
