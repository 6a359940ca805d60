//! Runs a recording again, and holds the world against its checksums.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::segment::{EXTENSION, Entry, Lineup, Reader};
use crate::{
    config::Config,
    host::{Host, HostBuilder, Shipment},
    snapshot::Snapshot,
    store::{StoreError, numbered_files, shown},
    system::Assets,
    text::{printable, suggest},
    world::Digest,
};

/// Time limits are this much longer, so that a slower machine adds no faults of its own.
const PATIENCE_FACTOR: u32 = 20;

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
    /// As the last tick left it.
    pub host: Host,
    /// Ticks that ran.
    pub ticks: u64,
    /// Faults in them.
    pub faults: u64,
    /// Faults that the recording has.
    pub recorded_faults: u64,
    /// `None` if every check agreed.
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

crate::text::debug_by_name!(Replay);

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
                    if let Entry::Start { lineup, .. } | Entry::Deploy(lineup) = entry {
                        recorded.extend(lineup.plugins.into_keys());
                    }
                }
            }
        }
        unknown(&recorded).map_or(Ok(()), |name| {
        let why = format!("no plugin `{name}` was recorded, so name the file after the one that it replaces; {}", suggest(name, recorded.iter().map(String::as_str)));
        Err(StoreError(printable(&why, 1000).into_owned()))
    })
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
                entries
                    .into_iter()
                    .try_for_each(|entry| run.follow(entry, &self, &reader, &mut observe))?;
            }
            (done, is_cut_short) = (done + size(path), is_cut_short || reader.is_cut_short);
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
}

#[derive(Default)]
struct Rerun {
    host: Option<Host>,
    is_started: bool,
    files: BTreeMap<Digest, Arc<[u8]>>,
    names: Vec<String>,
    /// The next tick, when the worlds last agreed.
    agreed_until: u64,
    ticks: u64,
    faults: u64,
    recorded_faults: u64,
    divergence: Option<Divergence>,
}

impl Rerun {
    fn follow(
        &mut self,
        entry: Entry,
        replay: &Replay,
        reader: &Reader,
        observe: &mut dyn FnMut(&Host),
    ) -> Result<(), StoreError> {
        let refused = |why: &dyn std::fmt::Display| {
            StoreError(format!("the recorded plugins cannot run: {why}"))
        };
        match (entry, self.host.as_mut().filter(|_| self.is_started)) {
            (Entry::File(bytes), _) => {
                _ = self.files.insert(Digest::of(&bytes), bytes.into_vec().into())
            }
            (Entry::Start { snapshot, lineup, follows }, _) => {
                let snapshot =
                    Snapshot::from_bytes(&snapshot).map_err(|why| reader.damaged(why))?;
                self.is_started = true;
                if !follows || self.host.as_ref().is_none_or(|host| host.ticks() != snapshot.tick())
                {
                    let Shipment { files, config, assets, .. } =
                        shipment(lineup, &self.files, replay).map_err(|why| reader.damaged(why))?;
                    self.agreed_until = snapshot.tick();
                    let builder = (replay.builder)()
                        .config(Config::clone(&config))
                        .assets(Assets::clone(&assets));
                    let builder = files
                        .into_iter()
                        .fold(builder, |builder, (name, (_, wasm))| builder.plugin(name, wasm));
                    self.host = Some(
                        builder
                            .restore(snapshot)
                            .replaying()
                            .build()
                            .map_err(|why| refused(&why))?,
                    );
                }
            }
            (_, None) => return Err(reader.damaged("it does not begin with a snapshot")),
            (Entry::Deploy(lineup), Some(host)) => {
                host.replay_deploy(
                    shipment(lineup, &self.files, replay).map_err(|why| reader.damaged(why))?,
                )
                .map_err(|why| refused(&why))?;
            }
            (Entry::Input(input), Some(host)) => host.apply(input),
            (Entry::Tick(circumstances), Some(host)) if circumstances.tick != host.ticks() => {
                return Err(reader.damaged("a tick is missing"));
            }
            (Entry::Tick(mut circumstances), Some(host)) => {
                self.recorded_faults +=
                    circumstances.chances.values().filter(|it| it.fault.is_some()).count() as u64;
                let is_substitute = |system: &str| {
                    system.split('/').next().is_some_and(|it| replay.substitutes.contains_key(it))
                };
                circumstances
                    .chances
                    .iter_mut()
                    .filter(|(system, _)| is_substitute(system))
                    .for_each(|(_, it)| it.fault = None);
                host.replay_tick(circumstances);
                (self.ticks, self.faults) =
                    (self.ticks + 1, self.faults + host.report().faults.len() as u64);
                observe(host);
            }
            (Entry::Names(names), _) => self.names = names,
            (Entry::Checksums(_) | Entry::Digest(_), _) if self.divergence.is_some() => {}
            (Entry::Checksums(sums), Some(host)) => {
                let recorded: BTreeSet<(&str, u32)> = self
                    .names
                    .iter()
                    .map(String::as_str)
                    .zip(sums.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)))
                    .collect();
                let found = host.world().checksums().into_iter().collect();
                let names: BTreeSet<&str> = recorded
                    .symmetric_difference(&found)
                    .map(|&(name, _)| if name.is_empty() { "entities" } else { name })
                    .collect();
                let (names, next_tick) = (
                    names.into_iter().map(|it| printable(it, 200).into_owned()).collect::<Vec<_>>(),
                    host.ticks(),
                );
                self.judge(names.is_empty(), next_tick, names);
            }
            (Entry::Digest(digest), Some(host)) => {
                let (agrees, next_tick) = (host.world().digest() == digest, host.ticks());
                self.judge(agrees, next_tick, Vec::new());
            }
        }
        Ok(())
    }

    fn judge(&mut self, agrees: bool, next_tick: u64, names: Vec<String>) {
        let tick = next_tick.saturating_sub(1);
        self.divergence =
            (!agrees).then(|| Divergence { tick, earliest: self.agreed_until.min(tick), names });
        self.agreed_until = next_tick;
    }
}

fn shipment(
    lineup: Lineup,
    files: &BTreeMap<Digest, Arc<[u8]>>,
    replay: &Replay,
) -> Result<Shipment, String> {
    let file = |sha256: &Digest| files.get(sha256).cloned().ok_or("a file is missing");
    let mut config: Config =
        serde_json::from_str(&lineup.config).map_err(|error| error.to_string())?;
    let builder = (replay.builder)();
    let (own, limits) = (builder.settings(), &mut config.limits);
    [limits.call_ms, limits.run_ms] =
        [limits.call_ms, limits.run_ms].map(|ms| ms.saturating_mul(PATIENCE_FACTOR).min(3_600_000));
    (config.workers, config.wasm.cache_dir, config.wasm.cache_mb) =
        (own.workers, own.wasm.cache_dir.clone(), own.wasm.cache_mb);

    let (mut plugins, mut assets) = (BTreeMap::new(), Assets::default());
    for (name, sha256) in lineup.plugins {
        let substitute = replay.substitutes.get(&name).map(|wasm| (Digest::of(wasm), wasm.clone()));
        plugins.insert(name, substitute.unwrap_or((sha256, file(&sha256)?)));
    }

    for (name, sha256) in lineup.assets {
        assets.insert(name, file(&sha256)?);
    }
    Ok(Shipment {
        files: plugins,
        config: config.into(),
        assets: assets.into(),
        migrations: lineup.migrations,
        prune: lineup.prune,
        reprieve: lineup.reprieve,
    })
}
