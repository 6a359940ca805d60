//! Stages a deploy with as many of the limited plugins as fit, so that none of them can block it.
//!
//! A limited plugin's new build that does not fit is refused, and its old one runs on. If that does
//! not fit either, or there is none, the plugin is *set aside*: it stays deployed and keeps its
//! data, and each later deploy tries it again.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    simulation::{Deployed, Loaded, StagedDeploy, validate},
    systems::{
        executor::Environment,
        release::{
            Artifacts, Build, Change, DeployOptions, History, IdleBuild, IdleBuilds, Release,
        },
    },
    util::rejection::Rejection,
};

/// A deploy, as far as it has been worked out.
#[derive(Clone)]
pub(super) struct Fitting<'a> {
    pub environment: &'a Environment,
    pub base: &'a Arc<Release>,
    /// All that is to be deployed, with the plugins that are set aside.
    pub wanted: Artifacts,
    pub set_aside: IdleBuilds,
    /// The builds that limited plugins ran before a restart, where they are wanted with others now.
    pub last_good: BTreeMap<String, Arc<Build>>,
    pub history: History,
    pub options: DeployOptions,
    /// What is known of it before it is planned.
    pub summary: Deployed,
    /// Whether somebody asked for just this change, who should hear if none of it can be made.
    pub is_requested: bool,
    /// Whether it can be rolled back.
    pub is_undoable: bool,
    /// Whether it is from a recording, and so is staged as it is or not at all.
    pub is_recorded: bool,
}

pub(super) struct Fitted {
    pub staged: StagedDeploy,
    /// How it changes what is deployed.
    pub change: Arc<Change>,
}

impl Fitting<'_> {
    pub(super) fn fit(mut self) -> Result<Fitted, Rejection> {
        // A plugin that already runs may yet have to go, and then takes its refused build with it.
        let asked = self.wanted.clone();
        loop {
            let change = Arc::new(Change::between(&self.base.deployed(), &self.wanted));
            let rejection = match self.stage(&change) {
                Ok(staged) => return Ok(self.with_fallback(staged, change)),
                Err(rejection) => rejection,
            };
            let Some(culprit) = self.culprit(&rejection, &change) else {
                return Err(self.explain(rejection));
            };
            if self.is_all_that_is_asked(&culprit, &change) {
                return Err(self.summary.refused.into_iter().next().unwrap_or(rejection));
            }
            let replaced = change.plugins.get(&culprit).filter(|_| self.is_requested);
            let old = replaced.and_then(|swap| swap.before.clone());
            match old.or_else(|| self.last_good.remove(&culprit)) {
                Some(old) => {
                    self.wanted.builds.insert(culprit, old);
                    self.summary.refused.push(rejection);
                }
                None => {
                    let is_its_own = |it: &mut Rejection| it.plugins.contains(&culprit);
                    let earlier = self.summary.refused.iter_mut().position(is_its_own);
                    let mut reason = rejection.reason;
                    if let Some((index, new)) = earlier.zip(asked.builds.get(&culprit))
                        && !Arc::ptr_eq(new, &self.wanted.builds[&culprit])
                    {
                        reason = self.summary.refused.remove(index).reason;
                        self.wanted.builds.insert(culprit.clone(), new.clone());
                    }
                    self.put_aside(&culprit, reason);
                }
            }
        }
    }

    fn put_aside(&mut self, plugin: &str, reason: String) {
        let build = self.wanted.builds[plugin].clone();
        self.set_aside.insert(plugin.to_owned(), IdleBuild { build, reason, is_held: false });
    }

    /// The limited plugins that would run.
    fn limited(&self) -> impl Iterator<Item = &String> {
        let all = self.wanted.builds.keys().filter(|_| !self.is_recorded);
        all.filter(|it| self.wanted.is_limited(it) && !self.set_aside.contains_key(*it))
    }

    /// Whether the request would come to nothing without this plugin.
    fn is_all_that_is_asked(&self, plugin: &str, change: &Change) -> bool {
        let is_out = |it: &String| it == plugin || self.set_aside.contains_key(it);
        let is_only = |scope: &BTreeSet<String>| scope.contains(plugin) && scope.iter().all(is_out);
        // A first deploy also brings the config, which is nothing by itself.
        let is_first_and_only = !self.is_undoable && self.wanted.builds.keys().all(is_out);
        self.is_requested
            && (is_first_and_only || change.limited_scope.as_ref().is_some_and(is_only))
    }

    /// The limited plugin that has to give way for this rejection, or `None` if that would not help.
    fn culprit(&self, rejection: &Rejection, change: &Arc<Change>) -> Option<String> {
        let mut suspects: Vec<&String> = self.limited().collect();
        // Those that ran before give way last, and those that were set aside before go first.
        suspects.sort_by_key(|&plugin| {
            let is_changed = change.plugins.contains_key(plugin);
            (
                is_changed || !self.base.set_aside.contains_key(plugin),
                !is_changed || self.base.restored_builds.contains_key(plugin),
            )
        });
        if let Some(named) = suspects.iter().find(|it| rejection.plugins.contains(it)) {
            return Some((*named).clone());
        }
        let without = |plugins: &[&String]| {
            let mut fewer = self.clone();
            for plugin in plugins {
                fewer.put_aside(plugin, String::new());
            }
            fewer.stage(change).err()
        };
        if suspects.is_empty() || without(&suspects).is_some() {
            return None;
        }
        let helps = suspects.iter().find(|it| without(&[it]).as_ref() != Some(rejection));
        helps.or(suspects.first()).map(|&it| it.clone())
    }

    /// Adds why plugins are missing, which the trusted ones may depend on.
    fn explain(&self, mut rejection: Rejection) -> Rejection {
        let is_new = |plugin: &str| {
            self.base
                .set_aside
                .get(plugin)
                .is_none_or(|it| !Arc::ptr_eq(&it.build, &self.wanted.builds[plugin]))
        };
        for (plugin, it) in self.set_aside.iter().filter(|(plugin, _)| is_new(plugin)) {
            rejection.reason += &format!("\n  `{plugin}` would be set aside: {}", it.reason);
            if !rejection.plugins.contains(plugin) {
                rejection.plugins.push(plugin.clone());
            }
        }
        rejection
    }

    /// Migrations and wider rows can still fail on the tick thread. If a limited plugin brings any,
    /// the same deploy without that plugin is staged as well, to take the first one's place.
    fn with_fallback(mut self, mut staged: StagedDeploy, change: Arc<Change>) -> Fitted {
        let is_new = |plugin: &str| {
            self.base
                .artifacts
                .builds
                .get(plugin)
                .is_none_or(|it| !Arc::ptr_eq(it, &self.wanted.builds[plugin]))
        };
        let is_risky = |plugin: &&String| {
            is_new(plugin)
                && staged.may_fail_for(plugin)
                && !self.is_all_that_is_asked(plugin, &change)
        };
        let risky: Vec<String> = self.limited().filter(is_risky).cloned().collect();
        for plugin in &risky {
            self.put_aside(
                plugin,
                "a limited plugin's migration or new fields failed as the deploy went live"
                    .to_owned(),
            );
        }
        if !risky.is_empty() {
            staged.fallback = self.stage(&change).ok().map(Box::new);
        }
        Fitted { staged, change }
    }

    fn stage(&self, change: &Arc<Change>) -> Result<StagedDeploy, Rejection> {
        let (base, mut artifacts, mut history) =
            (self.base, self.wanted.clone(), self.history.clone());
        artifacts.builds.retain(|plugin, _| !self.set_aside.contains_key(plugin));
        if !self.is_recorded {
            base.check_new_builds(&artifacts)?;
        }
        if self.is_undoable {
            history.record(change.clone());
        }
        let swapped = Change::between(&base.artifacts, &artifacts);
        let summary = self.summarise(&swapped, change, &mut history);
        let mut options = self.options.clone();
        options
            .set_aside
            .extend(self.set_aside.keys().chain(history.without_build.keys()).cloned());
        let mut next = base.next(artifacts, history, &options)?;
        // A rollback must not fail, and a recorded deploy has passed already.
        if !self.is_recorded && self.summary.rollback.is_none() {
            validate(self.environment, &next.release.artifacts, &swapped)?;
        }
        next.release.set_aside.clone_from(&self.set_aside);
        StagedDeploy::new(self.environment, base.clone(), next, &swapped, summary)
    }

    /// `swapped` is the change in what runs, and `change` that in what is deployed.
    fn summarise(&self, swapped: &Change, change: &Change, history: &mut History) -> Deployed {
        let mut summary = self.summary.clone();
        for (plugin, swap) in &swapped.plugins {
            if let Some(build) = &swap.after
                && let Some(sha256) = build.sha256
            {
                let (generation, version) = (history.next_generation(plugin), build.version());
                summary.loaded.push(Loaded { plugin: plugin.clone(), generation, sha256, version });
            }
        }
        let removed = change.plugins.iter().filter(|(_, swap)| swap.after.is_none());
        summary.removed.extend(removed.map(|(plugin, _)| plugin.clone()));
        for (plugin, IdleBuild { reason, .. }) in &self.set_aside {
            let is_known = self.base.set_aside.get(plugin).is_some_and(|it| it.reason == *reason);
            if !is_known || change.plugins.contains_key(plugin) {
                summary.set_aside.push(Rejection::new([plugin.as_str()], reason.clone()));
            }
        }
        for plugin in &summary.removed {
            if let Some(reason) = history.without_build.get(plugin) {
                summary.set_aside.push(Rejection::new([plugin.as_str()], reason.clone()));
            }
        }
        let was_without_build = self.base.history.without_build.keys();
        summary.removed.extend(
            was_without_build
                .filter(|it| {
                    !history.without_build.contains_key(*it)
                        && !self.wanted.builds.contains_key(*it)
                })
                .cloned(),
        );
        summary
    }
}
