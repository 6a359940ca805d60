//! Decides which changed files to deploy together, and when to try rejected ones again.
//!
//! It never waits for the compiler. Files that changed together are a job, which is tried whenever a
//! compilation ends, so a slow file holds up only those that came with it.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::mpsc::SyncSender,
    time::{Duration, Instant},
};

use super::{
    folder::{PluginFolder, assets},
    scan::{ASSETS_FOLDER, FileKey, Listing},
    undeployed::{HeldBack, RejectedFiles},
};
use crate::{
    plugins::{Compilations, Deployer},
    simulation::Deployed,
    systems::release::{Artifacts, Deploy, sandbox_limits},
    util::{digest::Digest, rejection::Rejection, wakeup::Waker},
};

/// Groups that are remembered as having gone live together, as many as can be rolled back.
const MAX_RECENT: usize = 8;
/// Reloads that can wait for the compiler.
const MAX_OPEN_REQUESTS: usize = 64;
/// The most rejected groups that are reported, and the most files of each.
const MAX_LISTED_FILES: usize = 32;
/// How long other files wait for a limited plugin that came with them to compile.
const PATIENCE: Duration = Duration::from_secs(2);

type Group = BTreeSet<FileKey>;

#[cfg_attr(not(feature = "net"), expect(dead_code, reason = "the admin API reads it"))]
pub(crate) struct Reloaded {
    pub deployed: Option<Deployed>,
    /// What was left alone because it had been rolled back.
    pub held: HeldBack,
    /// The limited plugins that follow by themselves.
    pub compiling: Vec<String>,
}

/// A reload that the operator asked for.
pub(super) struct Request {
    pub force: bool,
    pub done: SyncSender<Result<Reloaded, Rejection>>,
}

/// Files that have changed, and have yet to be tried.
struct Job {
    files: Group,
    /// With the files that had changed when it came.
    request: Option<(Request, Group)>,
}

/// A deploy of some files, before it is staged.
struct Draft {
    deploy: Deploy,
    /// The limited plugins that came with other files, which need not wait for them.
    can_be_late: BTreeSet<String>,
    /// Those of them that are left out, as they are unreadable or slow to compile.
    late: Group,
}

/// Why files did not go live.
enum Halt {
    Compiling,
    Rejected(Rejection),
}

impl From<Rejection> for Halt {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

pub(super) struct Reconciler {
    /// Its listing and config are what was last deployed.
    pub folder: PluginFolder,
    /// The listing that was last acted on.
    pub seen: Listing,
    jobs: Vec<Job>,
    /// Files that were rejected together.
    waiting: Vec<Group>,
    /// Why each of those was last rejected, so that a new reason is reported and an old one is not.
    reasons: BTreeMap<Group, String>,
    /// Whether anything has changed since they were last tried.
    is_retry_due: bool,
    /// Files that went live together, and so may have been rolled back together.
    recent: VecDeque<Group>,
    /// Of files that are not live. Letting go of one ends it.
    compilations: Compilations,
    deployer: Deployer,
    /// Woken when a compilation ends.
    waker: Waker,
    /// When [`Self::advance`] last began.
    advanced: Instant,
    /// Whether a listing was taken or a deploy tried since the watcher last cleared this.
    pub has_acted: bool,
}

fn differences(a: &Listing, b: &Listing) -> Group {
    a.keys().chain(b.keys()).filter(|entry| a.get(entry) != b.get(entry)).cloned().collect()
}

fn build<'a>(entry: &'a FileKey, listing: &Listing) -> Option<(&'a str, Digest)> {
    match (entry, listing.get(entry)) {
        (FileKey::Plugin(name), Some(Ok(contents))) => Some((name, contents.sha256)),
        _ => None,
    }
}

impl Reconciler {
    pub(super) fn new(folder: PluginFolder, deployer: Deployer, waker: Waker) -> Self {
        let (jobs, waiting, reasons, is_retry_due, recent, compilations) = Default::default();
        let seen = folder.listing.clone();
        let mut reconciler = Self {
            seen,
            folder,
            jobs,
            waiting,
            reasons,
            is_retry_due,
            recent,
            compilations,
            deployer,
            waker,
            advanced: Instant::now(),
            has_acted: true,
        };
        // A restored host may have fallen back on its last good builds, and any may have left out limited ones.
        let deployed = reconciler.deployer.deployed();
        let (limited, trusted): (Group, Group) =
            reconciler.undeployed(&deployed).partition(|it| is_limited(it, &deployed));
        for refused in limited.into_iter().map(|it| Group::from([it])).chain([trusted]) {
            if refused.iter().any(|entry| reconciler.is_held(entry)) {
                reconciler.recent.push_front(refused);
            } else if !refused.is_empty() {
                reconciler.waiting.push(refused);
            }
        }
        reconciler
    }

    /// The plugins' files that are not the deployed ones.
    fn undeployed(&self, deployed: &Artifacts) -> impl Iterator<Item = FileKey> {
        let is_other = |(name, sha256): (&str, Digest)| {
            deployed.builds.get(name).is_none_or(|it| it.sha256 != Some(sha256))
        };
        self.seen
            .keys()
            .filter(move |entry| build(entry, &self.seen).is_some_and(is_other))
            .cloned()
    }

    fn is_held(&self, entry: &FileKey) -> bool {
        build(entry, &self.seen).is_some_and(|(name, sha256)| self.deployer.is_held(name, sha256))
    }

    pub(super) fn has_room_for_a_request(&self) -> bool {
        self.jobs.iter().filter(|it| it.request.is_some()).count() < MAX_OPEN_REQUESTS
    }

    /// Makes a job of what has changed or was rejected, and with `force` also of what was rolled back.
    pub(super) fn reload(&mut self, request: Request) -> Result<(), Rejection> {
        let PluginFolder { scanner, config, .. } = &mut self.folder;
        let listing = scanner.scan(&config.limits).map_err(|error| {
            let why = format!("cannot read the folder: {error}; mend that, and reload again");
            Rejection::new([], why)
        });
        let listing = listing.inspect_err(|it| _ = request.done.send(Err(it.clone())))?;
        let (mut touched, not_live) = self.take_listing(listing);
        let files: Group = if request.force {
            self.compilations.retain(|_, it| it.result().is_none());
            self.seen.keys().chain(self.folder.listing.keys()).cloned().collect()
        } else {
            let due = self.waiting.iter().flatten().chain(&not_live).cloned().collect();
            self.with_former_companions(due, &not_live)
        };
        touched.extend(self.jobs.extract_if(.., |it| it.request.is_none()).flat_map(|it| it.files));
        self.jobs.push(Job { files, request: Some((request, &touched & &not_live)) });
        Ok(())
    }

    /// Makes a job of what has changed in a new listing.
    pub(super) fn reconcile(&mut self, listing: Listing) {
        let (touched, not_live) = self.take_listing(listing);
        let files = self.with_former_companions(&touched & &not_live, &not_live);
        if !files.is_empty() {
            self.jobs.push(Job { files, request: None });
        }
        self.is_retry_due = true;
    }

    /// Gives the files that have changed since the last listing, and those that are not live.
    fn take_listing(&mut self, listing: Listing) -> (Group, Group) {
        let touched = differences(&self.seen, &listing);
        (self.seen, self.has_acted) = (listing, true);
        for group in &mut self.waiting {
            group.retain(|entry| !touched.contains(entry));
        }
        self.waiting.retain(|group| !group.is_empty());
        self.compilations.retain(|name, _| !touched.contains(&FileKey::Plugin(name.clone())));
        // A job that is still compiling keeps its files together, in their newest state.
        let mut together = touched.clone();
        for job in
            self.jobs.extract_if(.., |it| it.request.is_none() && !it.files.is_disjoint(&touched))
        {
            together.extend(job.files);
        }
        (together, differences(&self.folder.listing, &self.seen))
    }

    /// Deploys the jobs that are compiled, and gives the rejections of those that failed.
    pub(super) fn advance(&mut self) -> Vec<Rejection> {
        self.advanced = Instant::now();
        let (mut rejections, mut index, mut just_rejected) = (Vec::new(), 0, Vec::new());
        while index < self.jobs.len() {
            let job = self.jobs.remove(index);
            let outcome = match &job.request {
                Some((request, _)) => self.attempt(&job.files, request.force),
                None => self.deploy_with_waiting(&job.files),
            };
            let outcome = match outcome {
                Ok(deployed) => Ok(deployed),
                Err(Halt::Rejected(rejection)) => Err(rejection),
                Err(Halt::Compiling) => {
                    self.jobs.insert(index, job);
                    index += 1;
                    continue;
                }
            };
            let rejected = job.request.as_ref().map_or(job.files, |(_, touched)| touched.clone());
            match &outcome {
                Ok(_) => just_rejected.clear(),
                Err(rejection) => {
                    rejections.push(rejection.clone());
                    self.waiting.extend(Some(rejected.clone()).filter(|it| !it.is_empty()));
                    self.reasons.insert(rejected.clone(), rejection.reason.clone());
                    just_rejected.push(rejected);
                }
            }
            if let Some((request, _)) = job.request {
                _ = request.done.send(outcome.map(|deployed| self.describe(deployed)));
            }
        }
        self.retry_waiting(just_rejected, &mut rejections);
        self.reasons.retain(|files, _| self.waiting.contains(files));
        rejections
    }

    /// What went live, or went away, may be what a waiting file lacked.
    fn retry_waiting(&mut self, mut tried: Vec<Group>, rejections: &mut Vec<Rejection>) {
        while std::mem::take(&mut self.is_retry_due) {
            for files in self.waiting.clone() {
                if tried.contains(&files) {
                    continue;
                }
                match self.attempt(&files, false) {
                    Ok(_) => {}
                    Err(Halt::Compiling) => {
                        self.waiting.retain(|it| *it != files);
                        self.jobs.push(Job { files, request: None });
                    }
                    Err(Halt::Rejected(rejection)) => {
                        let before = self.reasons.insert(files, rejection.reason.clone());
                        if before.is_some_and(|it| it != rejection.reason) {
                            rejections.push(rejection);
                        }
                    }
                }
            }
            tried.clear();
        }
    }

    /// How soon [`Self::advance`] has more to do, if no compilation ends before.
    pub(super) fn next_due(&self) -> Option<Duration> {
        let under_way = self.compilations.values().filter(|it| it.result().is_none());
        // Patience that ran out during or after the last advance has yet to be acted on.
        let awaited = under_way.filter(|it| it.age() <= PATIENCE + self.advanced.elapsed());
        awaited.map(|it| PATIENCE.saturating_sub(it.age())).min()
    }

    fn describe(&self, deployed: Option<Deployed>) -> Reloaded {
        let compiling = self.compilations.iter().filter(|(_, it)| it.result().is_none());
        let compiling = compiling.map(|(name, _)| name.clone()).collect();
        Reloaded { deployed, held: self.held_back(), compiling }
    }

    pub(super) fn held_back(&self) -> HeldBack {
        let live = self.deployer.deployed();
        let name = |entry: &FileKey| build(entry, &self.seen).map(|it| it.0.to_owned());
        let is_tried_later = |entry: &FileKey| {
            self.waiting
                .iter()
                .chain(self.jobs.iter().map(|it| &it.files))
                .any(|it| it.contains(entry))
        };
        HeldBack {
            plugins: self
                .undeployed(&live)
                .filter(|it| !is_tried_later(it) || self.is_held(it))
                .filter_map(|it| name(&it))
                .collect(),
            config: *live.config != self.folder.config,
            assets: assets(&self.folder.listing).is_ok_and(|it| it != *live.assets),
        }
    }

    pub(super) fn rejected(&self) -> Vec<RejectedFiles> {
        let config = self.folder.scanner.config.file_name().unwrap_or_default();
        let path = |entry: &FileKey| match entry {
            FileKey::Config => config.to_string_lossy().into_owned(),
            FileKey::Asset(name) => format!("{ASSETS_FOLDER}/{name}"),
            FileKey::Plugin(name) => format!("{name}.wasm"),
        };
        let describe = |group: &Group| RejectedFiles {
            files: group.iter().take(MAX_LISTED_FILES).map(path).collect(),
            reason: self.reasons.get(group).cloned(),
        };
        self.waiting.iter().take(MAX_LISTED_FILES).map(describe).collect()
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
    fn deploy_with_waiting(&mut self, changed: &Group) -> Result<Option<Deployed>, Halt> {
        let deployed = self.deployer.deployed();
        let (limited, mut companions): (Vec<Group>, Vec<Group>) = self
            .waiting
            .iter()
            .cloned()
            .partition(|it| it.iter().all(|it| is_limited(it, &deployed)));
        let rejection = loop {
            let together = companions.iter().flatten().chain(changed).cloned().collect();
            let rejection = match self.attempt(&together, false) {
                Err(Halt::Rejected(rejection)) if companions.is_empty() => break rejection,
                Err(Halt::Rejected(rejection)) => rejection,
                Err(Halt::Compiling) if !companions.is_empty() => {
                    companions.clear();
                    continue;
                }
                outcome => return outcome,
            };
            let blamed = |entry: &FileKey| match entry {
                FileKey::Plugin(name) => rejection.plugins.contains(name),
                FileKey::Config | FileKey::Asset(_) => rejection.plugins.is_empty(),
            };
            let culprit = companions.iter().position(|group| group.iter().any(blamed));
            companions.remove(culprit.unwrap_or(0));
        };
        // Limited plugins come last, or one that is bad would be refused anew with every deploy.
        let together = limited.iter().flatten().chain(changed).cloned().collect();
        if limited.is_empty() {
            Err(Halt::Rejected(rejection))
        } else {
            self.attempt(&together, false).map_err(|_| rejection.into())
        }
    }

    /// Deploys these files if they are compiled. Limited plugins among them that are not are left
    /// for jobs of their own.
    fn attempt(&mut self, entries: &Group, force: bool) -> Result<Option<Deployed>, Halt> {
        self.has_acted = true;
        let mut draft = self.draft(entries, force)?;
        self.check_compiled(&mut draft)?;
        let deployed = self.deployer.stage(&draft.deploy)?.wait()?;
        if let Some(config) = draft.deploy.config {
            self.folder.config = config;
        }
        self.note_deployed(entries.clone(), draft.late, deployed.as_ref(), force);
        Ok(deployed)
    }

    /// The deploy that these files make, as they were last seen.
    fn draft(&self, entries: &Group, force: bool) -> Result<Draft, Rejection> {
        let unowned = |why: String| Rejection::new([], why);
        let mut deploy = Deploy { force, ..Deploy::new() };
        if entries.contains(&FileKey::Config) {
            let config = self.folder.parse_config(self.seen.get(&FileKey::Config));
            deploy = deploy.config(config.map_err(unowned)?);
        }
        if entries.iter().any(|entry| matches!(entry, FileKey::Asset(_))) {
            deploy = deploy.assets(assets(&self.listing_with(entries)).map_err(unowned)?);
        }
        let live = self.deployer.deployed();
        let config = deploy.config.as_ref().unwrap_or(&live.config);
        let (mut late, mut can_be_late, mut trusted) = (Group::new(), BTreeSet::new(), Vec::new());
        for entry in entries {
            let FileKey::Plugin(name) = entry else { continue };
            let is_limited = sandbox_limits(name, config).is_some();
            if is_limited && entries.len() > 1 {
                can_be_late.insert(name.clone());
            }
            match self.seen.get(entry) {
                Some(Err(_)) if can_be_late.contains(name) => _ = late.insert(entry.clone()),
                Some(Err(why)) => return Err(Rejection::new([name.as_str()], why.clone())),
                Some(Ok(file)) => {
                    deploy.plugins.insert(name.clone(), Some(file.bytes.clone()));
                    if !is_limited {
                        trusted.push(name.as_str());
                    }
                }
                None => _ = deploy.plugins.insert(name.clone(), None),
            }
        }
        if deploy.config.is_none() {
            self.check_limits_are_live(&trusted)?;
        }
        Ok(Draft { deploy, can_be_late, late })
    }

    /// Starts compiling a draft's plugins, and halts while it has to wait for any.
    fn check_compiled(&mut self, draft: &mut Draft) -> Result<(), Halt> {
        let mut is_compiling = false;
        for (name, compilation) in self.deployer.compile(&draft.deploy)? {
            compilation.wake_when_done(self.waker.clone());
            if compilation.result().is_none() {
                if draft.can_be_late.contains(&name) && compilation.age() >= PATIENCE {
                    draft.deploy.plugins.remove(&name);
                    draft.late.insert(FileKey::Plugin(name.clone()));
                } else {
                    is_compiling = true;
                }
            }
            self.compilations.insert(name, compilation);
        }
        if is_compiling { Err(Halt::Compiling) } else { Ok(()) }
    }

    /// A plugin must not go live as a trusted one just because the config that limits it is late.
    fn check_limits_are_live(&self, trusted: &[&str]) -> Result<(), Rejection> {
        let Ok(config) = self.folder.parse_config(self.seen.get(&FileKey::Config)) else {
            return Ok(());
        };
        let Some(plugin) = trusted.iter().find(|it| sandbox_limits(it, &config).is_some()) else {
            return Ok(());
        };
        let why = "the config that limits it is not live, so it would be trusted; mend the config, or reload by force";
        Err(Rejection::of_plugin(plugin, why))
    }

    fn note_deployed(
        &mut self,
        mut entries: Group,
        late: Group,
        deployed: Option<&Deployed>,
        force: bool,
    ) {
        for group in &mut self.waiting {
            group.retain(|entry| !entries.contains(entry));
        }
        self.waiting.retain(|group| !group.is_empty());
        let refusals = deployed.map_or(&[][..], |it| &it.refused);
        let is_refused = |entry: &FileKey| {
            build(entry, &self.seen)
                .is_some_and(|(name, _)| refusals.iter().any(|it| it.blames(name)))
        };
        let refused: Group = entries.iter().filter(|it| is_refused(it)).cloned().collect();
        entries.retain(|it| !late.contains(it) && !refused.contains(it));
        self.waiting.extend(refused.into_iter().map(|it| Group::from([it])));
        self.jobs
            .extend(late.into_iter().map(|it| Job { files: Group::from([it]), request: None }));

        let next = self.listing_with(&entries);
        if deployed.is_some() {
            let changed =
                if force { differences(&self.folder.listing, &next) } else { entries.clone() };
            self.recent.retain(|group| !group.is_subset(&changed));
            self.recent.truncate(MAX_RECENT - 1);
            self.recent.push_front(changed);
            self.is_retry_due = true;
        }
        self.compilations.retain(|name, _| !entries.contains(&FileKey::Plugin(name.clone())));
        self.folder.listing = next;
    }

    /// The deployed listing, with these files as they are now.
    fn listing_with(&self, entries: &Group) -> Listing {
        let mut next = self.folder.listing.clone();
        for entry in entries {
            match self.seen.get(entry) {
                Some(file) => next.insert(entry.clone(), file.clone()),
                None => next.remove(entry),
            };
        }
        next
    }
}

fn is_limited(entry: &FileKey, deployed: &Artifacts) -> bool {
    matches!(entry, FileKey::Plugin(name) if deployed.is_limited(name))
}
