//! Feeds a recording's inputs to a new host, and holds its world against the recorded checksums.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Host, HostBuilder};
use crate::{
    config::{Config, Rules},
    persistence::{
        files::{StoreError, numbered_files, shown},
        recording::{EXTENSION, Entry, Reader, SavedDeploy, SavedTick},
        snapshot::Snapshot,
    },
    plugins::Recorded,
    simulation::TickInput,
    systems::{api::Assets, release::Deploy},
    util::{
        digest::Digest,
        text::{printable, suggest},
    },
};

/// Time limits are this much longer, so that a slower machine adds no faults of its own.
const TIME_LIMIT_FACTOR: u32 = 20;
/// A machine with more cores takes more memory to compile the same file.
const COMPILE_MEMORY_FACTOR: u32 = 4;

/// Where a replay first went another way than its recording.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Divergence {
    /// The first tick after which the worlds are known to differ.
    pub tick: u64,
    /// The earliest that can be the cause. It is less than `tick` only if some ticks went unchecked.
    pub earliest: u64,
    /// The components, resources and events that differ, and `entities` if the ids do.
    pub names: Vec<String>,
}

/// What came of a replay.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replayed {
    /// The host, as the last tick left it.
    pub host: Host,
    /// Ticks that ran.
    pub ticks: u64,
    /// Faults in those ticks.
    pub faults: u64,
    /// Faults that the recording has.
    pub recorded_faults: u64,
    /// Where it first differed, or `None` if every check agreed.
    pub divergence: Option<Divergence>,
    /// Whether a segment ends in the middle of a record, as after a crash.
    pub is_cut_short: bool,
}

/// A recording, to be run again. It needs none of the files that it was made with.
pub struct Replay {
    segments: Vec<PathBuf>,
    substitutes: BTreeMap<String, Arc<[u8]>>,
    builder: Box<dyn Fn() -> HostBuilder>,
}

crate::util::text::debug_by_name!(Replay);

impl Replay {
    /// Takes a folder of segments, or one of them.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let segments: Vec<PathBuf> = match path.is_file() {
            true => vec![path.to_owned()],
            false => numbered_files(path, EXTENSION)?.into_iter().map(|(_, path)| path).collect(),
        };
        if segments.is_empty() {
            return Err(StoreError(format!(
                "`{}` holds no recording; make one with `tickwright run DIR --record FOLDER`",
                shown(path)
            )));
        }
        Ok(Self { segments, substitutes: BTreeMap::new(), builder: Box::new(Host::builder) })
    }

    /// Runs this build in place of every one that was recorded under the name.
    #[must_use]
    pub fn with(mut self, plugin: impl Into<String>, wasm: impl Into<Arc<[u8]>>) -> Self {
        self.substitutes.insert(plugin.into(), wasm.into());
        self
    }

    /// Starts from this builder, for the native systems that the recorded host had. Of its settings,
    /// only `workers` and those of the cache count.
    #[must_use]
    pub fn builder(mut self, builder: impl Fn() -> HostBuilder + 'static) -> Self {
        self.builder = Box::new(builder);
        self
    }

    /// Refuses a substitute for a plugin that the recording never had.
    fn check_substitutes(&self) -> Result<(), StoreError> {
        let mut recorded = BTreeSet::new();
        let unknown = |recorded: &BTreeSet<String>| {
            self.substitutes.keys().find(|&name| !recorded.contains(name))
        };
        for path in &self.segments {
            let mut reader = Reader::open(path)?;
            while unknown(&recorded).is_some()
                && let Some(entries) = reader.next_record()?
            {
                for entry in entries {
                    if let Entry::Start { deploy, .. } | Entry::Deploy(deploy) = entry {
                        recorded.extend(deploy.plugins.into_keys());
                    }
                }
            }
        }
        let Some(name) = unknown(&recorded) else { return Ok(()) };
        let remedy = suggest(name, recorded.iter().map(String::as_str));
        let why = format!(
            "no plugin `{name}` was recorded, so name the file after the one that it replaces; {remedy}"
        );
        Err(StoreError(printable(&why, 1000).into_owned()))
    }

    /// `observe` gets the host after each tick, and how much of the recording is done, from 0 to 1.
    pub fn run(self, mut observe: impl FnMut(&Host, f64)) -> Result<Replayed, StoreError> {
        self.check_substitutes()?;
        let size = |path: &PathBuf| path.metadata().map_or(0, |it| it.len());
        let total = self.segments.iter().map(size).sum::<u64>().max(1) as f64;
        let (mut run, mut done, mut is_cut_short) = (Rerun::default(), 0, false);
        for path in &self.segments {
            let mut reader = Reader::open(path)?;
            run.files.clear();
            run.is_started = false;
            while let Some(entries) = reader.next_record()? {
                let mut observe = |host: &Host| observe(host, (done + reader.bytes) as f64 / total);
                for entry in entries {
                    run.follow(entry, &self, &reader, &mut observe)?;
                }
            }
            done += size(path);
            is_cut_short |= reader.is_cut_short;
        }
        let Rerun { host, ticks, faults, recorded_faults, divergence, .. } = run;
        let host = host.ok_or_else(|| {
            StoreError(format!(
                "`{}` ends before its first snapshot does, so there is nothing to replay",
                shown(&self.segments[0])
            ))
        })?;
        Ok(Replayed { host, ticks, faults, recorded_faults, divergence, is_cut_short })
    }

    /// What a recorded deploy ran, with this replay's substitutes and settings.
    fn contents(
        &self,
        recorded: &SavedDeploy,
        files: &Files,
        rules: Rules,
    ) -> Result<Contents, String> {
        let file = |sha256: &Digest| files.get(sha256).cloned().ok_or("a file is missing");
        let mut config: Config =
            serde_json::from_str(&recorded.config).map_err(|error| error.to_string())?;
        config.limits.relax(TIME_LIMIT_FACTOR, COMPILE_MEMORY_FACTOR);
        let builder = (self.builder)();
        let own = builder.settings();
        config.rules = rules;
        config.workers = own.workers;
        config.wasm.cache_dir.clone_from(&own.wasm.cache_dir);
        config.wasm.cache_mb = own.wasm.cache_mb;

        let mut contents = Contents { config, assets: Assets::default(), plugins: BTreeMap::new() };
        for (name, sha256) in &recorded.plugins {
            let wasm = file(sha256)?;
            contents
                .plugins
                .insert(name.clone(), self.substitutes.get(name).cloned().unwrap_or(wasm));
        }
        for (name, sha256) in &recorded.assets {
            contents.assets.insert(name, file(sha256)?);
        }
        Ok(contents)
    }
}

/// Builds and assets, by their hashes.
type Files = BTreeMap<Digest, Arc<[u8]>>;

struct Contents {
    config: Config,
    assets: Assets,
    plugins: BTreeMap<String, Arc<[u8]>>,
}

/// A replay that is under way.
#[derive(Default)]
struct Rerun {
    host: Option<Host>,
    /// Whether the present segment has had its snapshot.
    is_started: bool,
    files: Files,
    /// What the recorded checksums are of.
    names: Vec<String>,
    /// The next tick, when the worlds last agreed.
    agreed_until: u64,
    ticks: u64,
    faults: u64,
    recorded_faults: u64,
    divergence: Option<Divergence>,
}

fn cannot_run(why: impl Display) -> StoreError {
    StoreError(format!("the recorded plugins cannot run: {why}"))
}

impl Rerun {
    fn follow(
        &mut self,
        entry: Entry,
        replay: &Replay,
        reader: &Reader,
        observe: &mut dyn FnMut(&Host),
    ) -> Result<(), StoreError> {
        let contents = |deploy: &SavedDeploy| {
            replay.contents(deploy, &self.files, reader.rules).map_err(|why| reader.damaged(why))
        };
        match (entry, self.host.as_mut().filter(|_| self.is_started)) {
            (Entry::File(bytes), _) => {
                self.files.insert(Digest::of(&bytes), bytes.into_vec().into());
            }
            (Entry::Start { snapshot, deploy, follows }, _) => {
                let snapshot =
                    Snapshot::from_bytes(&snapshot).map_err(|why| reader.damaged(why))?;
                self.is_started = true;
                if !follows || self.host.as_ref().is_none_or(|host| host.ticks() != snapshot.tick())
                {
                    let Contents { config, assets, plugins } = contents(&deploy)?;
                    let mut builder = (replay.builder)().config(config).assets(assets);
                    for (name, wasm) in plugins {
                        builder = builder.plugin(name, wasm);
                    }
                    self.agreed_until = snapshot.tick();
                    self.host = Some(builder.build_for_replay(snapshot).map_err(cannot_run)?);
                }
            }
            (_, None) => return Err(reader.damaged("it does not begin with a snapshot")),
            (Entry::Deploy(deploy), Some(host)) => redeploy(host, contents(&deploy)?, deploy)?,
            (Entry::Input(input), Some(host)) => _ = host.apply_input(input.into()),
            (Entry::Tick(tick), Some(host)) if tick.tick != host.ticks() => {
                return Err(reader.damaged("a tick is missing"));
            }
            (Entry::Tick(mut tick), Some(host)) => {
                self.recorded_faults += tick.fault_count() as u64;
                tick.forget_faults_of(|plugin| replay.substitutes.contains_key(plugin));
                rerun_tick(host, tick);
                self.ticks += 1;
                self.faults += host.report().faults.len() as u64;
                observe(host);
            }
            (Entry::Names(names), _) => self.names = names,
            (Entry::Checksums(_) | Entry::Digest(_), _) if self.divergence.is_some() => {}
            (Entry::Checksums(sums), Some(host)) => {
                let (names, next_tick) = (differing_names(host, &self.names, &sums), host.ticks());
                self.note_check(names.is_empty(), next_tick, names);
            }
            (Entry::Digest(digest), Some(host)) => {
                let (agrees, next_tick) = (host.world().digest() == digest, host.ticks());
                self.note_check(agrees, next_tick, Vec::new());
            }
        }
        Ok(())
    }

    fn note_check(&mut self, agrees: bool, next_tick: u64, names: Vec<String>) {
        if !agrees {
            let tick = next_tick.saturating_sub(1);
            self.divergence =
                Some(Divergence { tick, earliest: self.agreed_until.min(tick), names });
        }
        self.agreed_until = next_tick;
    }
}

/// Replaces all that the host runs.
fn redeploy(host: &mut Host, contents: Contents, recorded: SavedDeploy) -> Result<(), StoreError> {
    let mut deploy = Deploy::new().force().config(contents.config).assets(contents.assets);
    for running in host.plugins() {
        deploy = deploy.remove(running.plugin);
    }
    for (name, wasm) in contents.plugins {
        deploy = deploy.plugin(name, wasm);
    }
    let SavedDeploy { migrations, prune, retry_faulty, set_aside, .. } = recorded;
    let staging = host
        .deploys
        .deployer()
        .stage_recorded(&deploy, Recorded { migrations, prune, retry_faulty, set_aside })
        .map_err(cannot_run)?;
    host.apply_waiting();
    staging.wait().map(drop).map_err(cannot_run)
}

/// The tick's outputs go nowhere, since the recording has all that came of them.
fn rerun_tick(host: &mut Host, tick: SavedTick) {
    let conditions = tick.into_conditions(host.interval());
    let input = TickInput { incoming: Vec::new(), conditions, started_at: host.clock().now() };
    host.simulation.step(input, &mut host.report);
    host.report_changes();
}

/// The names whose checksums in the host's world are not the recorded ones.
fn differing_names(host: &Host, names: &[String], sums: &[u8]) -> Vec<String> {
    let sums = sums.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it));
    let recorded: BTreeSet<(&str, u32)> = names.iter().map(String::as_str).zip(sums).collect();
    let world = host.world().freeze();
    let found = world.checksums().into_iter().collect();
    let differing = recorded.symmetric_difference(&found);
    let names: BTreeSet<&str> =
        differing.map(|&(name, _)| if name.is_empty() { "entities" } else { name }).collect();
    names.into_iter().map(|it| printable(it, 200).into_owned()).collect()
}
