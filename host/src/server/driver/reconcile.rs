//! Decides which changed files to deploy together, and when to try rejected ones again.

use std::collections::{BTreeSet, VecDeque};

use super::{
    folder::{PluginFolder, assets},
    scan::{FileKey, Listing},
};
use crate::{
    config::Config,
    plugins::Deployer,
    simulation::Deployed,
    systems::release::Deploy,
    util::{digest::Digest, rejection::Rejection},
};

/// Groups that are remembered as having gone live together, as many as can be rolled back.
const MAX_RECENT: usize = 8;

type Group = BTreeSet<FileKey>;

#[cfg_attr(not(feature = "net"), expect(dead_code, reason = "the admin API reads it"))]
pub(crate) struct Reloaded {
    pub deployed: Option<Deployed>,
    /// The plugins that were left alone because they had been rolled back.
    pub held: Vec<String>,
}

pub(super) struct Reconciler {
    /// Its listing and config are what was last deployed.
    pub folder: PluginFolder,
    /// The listing that was last acted on.
    pub seen: Listing,
    /// Files that were rejected together.
    waiting: Vec<Group>,
    /// Files that went live together, and so may have been rolled back together.
    recent: VecDeque<Group>,
    deployer: Deployer,
}

fn differences(a: &Listing, b: &Listing) -> Group {
    a.keys().chain(b.keys()).filter(|entry| a.get(entry) != b.get(entry)).cloned().collect()
}

impl Reconciler {
    pub(super) fn new(folder: PluginFolder, deployer: Deployer) -> Self {
        let mut reconciler = Self {
            seen: folder.listing.clone(),
            folder,
            waiting: Vec::new(),
            recent: VecDeque::new(),
            deployer,
        };
        // A restored host may have fallen back on its last good builds.
        let is_refused = |entry: &&FileKey| {
            reconciler
                .build(entry)
                .is_some_and(|(name, sha256)| !reconciler.deployer.is_live(name, sha256))
        };
        let refused: Group = reconciler.seen.keys().filter(is_refused).cloned().collect();
        if refused.iter().any(|entry| reconciler.is_held(entry)) {
            reconciler.recent.push_front(refused);
        } else if !refused.is_empty() {
            reconciler.waiting.push(refused);
        }
        reconciler
    }

    fn build<'a>(&self, entry: &'a FileKey) -> Option<(&'a str, Digest)> {
        match (entry, self.seen.get(entry)) {
            (FileKey::Plugin(name), Some(Ok(contents))) => Some((name, contents.sha256)),
            _ => None,
        }
    }

    fn is_held(&self, entry: &FileKey) -> bool {
        self.build(entry).is_some_and(|(name, sha256)| self.deployer.is_held(name, sha256))
    }

    /// Deploys what has changed or was rejected, and with `force` also what was rolled back.
    pub(super) fn reload(&mut self, force: bool) -> Result<Reloaded, Rejection> {
        let PluginFolder { scanner, config, .. } = &mut self.folder;
        let unreadable = |error| {
            Rejection::new(
                [],
                format!("cannot read the folder: {error}; mend that, and reload again"),
            )
        };
        let listing = scanner.scan(&config.limits).map_err(unreadable)?;
        let touched = differences(&self.seen, &listing);
        self.seen = listing;
        let not_live = differences(&self.folder.listing, &self.seen);
        let entries: Group = match force {
            true => self.seen.keys().chain(self.folder.listing.keys()).cloned().collect(),
            false => self.with_former_companions(
                self.waiting.iter().flatten().chain(&not_live).cloned().collect(),
                &not_live,
            ),
        };
        let deployed = self.attempt_with(&entries, force).inspect_err(|_| {
            for group in &mut self.waiting {
                group.retain(|entry| !touched.contains(entry));
            }
            self.waiting.push(&touched & &not_live);
            self.waiting.retain(|group| !group.is_empty());
        })?;
        self.waiting.clear();
        let left_out = self
            .seen
            .keys()
            .filter_map(|entry| self.build(entry))
            .filter(|&(name, sha256)| !self.deployer.is_live(name, sha256));
        Ok(Reloaded { deployed, held: left_out.map(|(name, _)| name.to_owned()).collect() })
    }

    /// Acts on a new listing. An error is about what changed since the one before.
    pub(super) fn reconcile(&mut self, listing: Listing) -> Result<(), Rejection> {
        let touched = differences(&self.seen, &listing);
        let not_live = differences(&self.folder.listing, &listing);
        self.seen = listing;
        let changed = self.with_former_companions(&touched & &not_live, &not_live);
        for group in &mut self.waiting {
            group.retain(|entry| !touched.contains(entry));
        }
        self.waiting.retain(|group| !group.is_empty());

        let result = if changed.is_empty() { Ok(()) } else { self.deploy_with_waiting(changed) };
        // What went live, or went away, may be what a waiting file lacked.
        while let Some(index) = (0..self.waiting.len() - usize::from(result.is_err()))
            .find(|&index| self.attempt(&self.waiting[index].clone()).is_ok())
        {
            self.waiting.remove(index);
        }
        result
    }

    /// What was rolled back for another file's fault gets a new try once that file is mended. If it is
    /// still live, that changes nothing.
    fn with_former_companions(&self, changed: Group, not_live: &Group) -> Group {
        let companions = self
            .recent
            .iter()
            .filter(|group| {
                !group.is_disjoint(&changed) && !group.iter().any(|it| self.is_held(it))
            })
            .flatten();
        companions.filter(|&entry| !not_live.contains(entry)).chain(&changed).cloned().collect()
    }

    /// The changed files may need waiting ones, but must not be held back by those that are bad.
    fn deploy_with_waiting(&mut self, changed: Group) -> Result<(), Rejection> {
        let mut companions = self.waiting.clone();
        loop {
            let together = companions.iter().flatten().chain(&changed).cloned().collect();
            let Err(rejection) = self.attempt(&together) else {
                self.waiting.retain(|group| !companions.contains(group));
                return Ok(());
            };
            if companions.is_empty() {
                self.waiting.push(changed);
                return Err(rejection);
            }
            let blamed = |entry: &FileKey| match entry {
                FileKey::Plugin(name) => rejection.plugins.contains(name),
                FileKey::Config | FileKey::Asset(_) => rejection.plugins.is_empty(),
            };
            let culprit = companions.iter().position(|group| group.iter().any(blamed));
            companions.remove(culprit.unwrap_or(0));
        }
    }

    fn attempt(&mut self, entries: &Group) -> Result<(), Rejection> {
        self.attempt_with(entries, false).map(drop)
    }

    fn attempt_with(
        &mut self,
        entries: &Group,
        force: bool,
    ) -> Result<Option<Deployed>, Rejection> {
        let mut next = self.folder.listing.clone();
        for entry in entries {
            match self.seen.get(entry) {
                Some(file) => next.insert(entry.clone(), file.clone()),
                None => next.remove(entry),
            };
        }
        let (deploy, config) = self.deploy_of(entries, &next)?;
        let deployed = self.deployer.stage(&Deploy { force, ..deploy })?.wait()?;
        if deployed.is_some() {
            let changed =
                if force { differences(&self.folder.listing, &next) } else { entries.clone() };
            self.recent.retain(|group| !group.is_subset(&changed));
            self.recent.truncate(MAX_RECENT - 1);
            self.recent.push_front(changed);
        }
        self.folder.listing = next;
        self.folder.config = config;
        Ok(deployed)
    }

    fn deploy_of(&self, entries: &Group, next: &Listing) -> Result<(Deploy, Config), Rejection> {
        let unowned = |why: String| Rejection::new([], why);
        let (mut deploy, mut config) = (Deploy::new(), self.folder.config.clone());
        if entries.contains(&FileKey::Config) {
            config = self.folder.parse_config(next.get(&FileKey::Config)).map_err(unowned)?;
            deploy = deploy.config(config.clone());
        }
        if entries.iter().any(|entry| matches!(entry, FileKey::Asset(_))) {
            deploy = deploy.assets(assets(next).map_err(unowned)?);
        }
        for entry in entries {
            let FileKey::Plugin(name) = entry else { continue };
            deploy = match next.get(entry) {
                Some(Ok(contents)) => deploy.plugin(name, contents.bytes.clone()),
                Some(Err(why)) => return Err(Rejection::new([name.as_str()], why.clone())),
                None => deploy.remove(name),
            };
        }
        Ok((deploy, config))
    }
}
