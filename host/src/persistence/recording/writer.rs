//! The thread that writes a recording's segments, and keeps their folder within its size.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
        mpsc::Receiver,
    },
};

use super::{
    entries::{Entry, SavedDeploy, SavedTick},
    segment::{EXTENSION, Writer},
};
use crate::{
    config::Config,
    data::world::FrozenWorld,
    persistence::{
        files::{FolderLock, StoreError, claim, numbered_files, reclaim, shown},
        snapshot::Snapshot,
    },
    simulation::{Deployed, Input},
    systems::{api::Assets, release::Release},
    util::digest::Digest,
};

const LOCK: &str = "recording.lock";

pub(super) enum Job {
    /// Starts a segment. With `follows`, the previous one has every note up to this snapshot.
    Begin {
        snapshot: Box<Snapshot>,
        deploy: RecordedDeploy,
        follows: bool,
    },
    /// `check` is the world after these notes, if it is to be hashed.
    Notes {
        notes: Vec<Note>,
        check: Option<Box<FrozenWorld>>,
    },
    End(Box<FrozenWorld>),
}

/// Something that happened to the simulation.
pub(super) enum Note {
    Input(Input),
    Deploy(Box<RecordedDeploy>),
    Tick(SavedTick),
}

/// A [`SavedDeploy`] whose files have yet to be hashed and written. It holds no compiled code.
pub(super) struct RecordedDeploy {
    plugins: BTreeMap<String, Digest>,
    builds: Vec<(Digest, Arc<[u8]>)>,
    config: Arc<Config>,
    assets: Arc<Assets>,
    migrations: BTreeSet<Arc<str>>,
    prune: bool,
    retry_faulty: bool,
    set_aside: BTreeSet<String>,
}

impl RecordedDeploy {
    pub(super) fn new(
        release @ Release { artifacts, history, .. }: &Release,
        deployed: &Deployed,
    ) -> Self {
        let mut migrations = history.migrations.clone();
        for name in &deployed.migrations {
            migrations.remove(name.as_str());
        }
        Self {
            plugins: artifacts.files().map(|it| (it.plugin.to_owned(), it.sha256)).collect(),
            builds: artifacts.files().map(|it| (it.sha256, it.wasm.clone())).collect(),
            config: artifacts.config.clone(),
            assets: artifacts.assets.clone(),
            migrations,
            prune: !deployed.pruned.is_empty(),
            retry_faulty: deployed.config_changed,
            set_aside: release.set_aside_reasons().into_keys().map(str::to_owned).collect(),
        }
    }
}

/// What the writer tells the tick thread.
#[derive(Default)]
pub(super) struct WriterStatus {
    /// Worlds that wait to be hashed.
    pub waiting_checks: AtomicUsize,
    /// Whether the segment has reached its size.
    pub is_full: AtomicBool,
    /// Whether nothing is written until the next segment.
    pub has_failed: AtomicBool,
}

pub(super) struct FolderWriter {
    dir: PathBuf,
    lock: FolderLock,
    segment: Option<Segment>,
    status: Arc<WriterStatus>,
}

impl FolderWriter {
    pub(super) fn open(dir: PathBuf, status: Arc<WriterStatus>) -> Result<Self, StoreError> {
        Ok(Self { lock: claim(&dir, LOCK)?, dir, segment: None, status })
    }

    pub(super) fn run(mut self, jobs: Receiver<Job>) {
        for job in jobs {
            let has_check = matches!(job, Job::Notes { check: Some(_), .. });
            if let Err(error) = self.write(job) {
                let dir = shown(&self.dir);
                tracing::error!(
                    "cannot record into `{dir}`: {error}; the game goes on, and it is tried again"
                );
                self.segment = None;
            }
            self.status.waiting_checks.fetch_sub(has_check.into(), Relaxed);
            if let Some(segment) = &mut self.segment
                && segment.writer.bytes > segment.full_at
            {
                segment.full_at = u64::MAX;
                self.status.is_full.store(true, Relaxed);
            }
            self.status.has_failed.store(self.segment.is_none(), Relaxed);
        }
    }

    fn write(&mut self, job: Job) -> io::Result<()> {
        match (job, &mut self.segment) {
            (Job::Begin { snapshot, deploy, follows }, _) => self.begin(&snapshot, deploy, follows),
            (Job::Notes { notes, check }, Some(segment)) => segment.append(notes, check.as_deref()),
            (Job::End(world), Some(segment)) => segment.end(&world),
            (_, None) => Ok(()),
        }
    }

    fn begin(
        &mut self,
        snapshot: &Snapshot,
        deploy: RecordedDeploy,
        follows: bool,
    ) -> io::Result<()> {
        let follows = follows
            && self.segment.take().is_some_and(|mut last| last.end(snapshot.rows()).is_ok());
        // Older segments are deleted below, so this one must be able to stand alone.
        let mut bytes = Vec::new();
        snapshot.write_to(&mut bytes)?;
        snapshot.verify(&bytes)?;

        reclaim(&self.dir, LOCK, &mut self.lock).map_err(io::Error::other)?;
        let older = numbered_files(&self.dir, EXTENSION).map_err(io::Error::other)?;
        let number = older.last().map_or(1, |(last, _)| last + 1);
        let path =
            self.dir.join(format!("segment-{number:08}-tick-{}.{EXTENSION}", snapshot.tick()));
        let max_total = u64::from(deploy.config.record.total_mb) << 20;
        let mut segment = Segment {
            writer: Writer::create(&path)?,
            path,
            files: BTreeSet::new(),
            names: Vec::new(),
            full_at: 0,
        };
        let deploy = segment.write_files(deploy)?;
        segment.writer.write(&[Entry::Start { snapshot: bytes.into(), deploy, follows }])?;
        segment.full_at = segment.writer.bytes + max_total / 4;

        let mut total = segment.full_at;
        for (_, path) in older.iter().rev().filter(|(number, _)| *number > 0) {
            total += fs::metadata(path).map_or(0, |it| it.len());
            if total > max_total {
                fs::remove_file(path)?;
            }
        }
        self.segment = Some(segment);
        Ok(())
    }
}

struct Segment {
    path: PathBuf,
    writer: Writer,
    /// The builds and assets that it holds.
    files: BTreeSet<Digest>,
    /// What its checksums are of.
    names: Vec<String>,
    /// The size at which another should begin.
    full_at: u64,
}

impl Segment {
    /// Writes the files of a deploy that this segment lacks, and gives the deploy's entry.
    fn write_files(&mut self, deploy: RecordedDeploy) -> io::Result<SavedDeploy> {
        for (sha256, wasm) in &deploy.builds {
            self.write_file(*sha256, wasm)?;
        }
        let mut assets = BTreeMap::new();
        for (name, bytes) in deploy.assets.files() {
            let sha256 = Digest::of(bytes);
            self.write_file(sha256, bytes)?;
            assets.insert(name.clone(), sha256);
        }
        let RecordedDeploy { plugins, config, migrations, prune, retry_faulty, set_aside, .. } =
            deploy;
        Ok(SavedDeploy {
            plugins,
            assets,
            config: config.to_json(),
            migrations,
            prune,
            retry_faulty,
            set_aside,
        })
    }

    fn write_file(&mut self, sha256: Digest, bytes: &[u8]) -> io::Result<()> {
        if self.files.insert(sha256) {
            self.writer.write(&[Entry::File(bytes.to_vec().into())])?;
        }
        Ok(())
    }

    fn append(&mut self, notes: Vec<Note>, check: Option<&FrozenWorld>) -> io::Result<()> {
        // Writing to a file that has been deleted would succeed, and keep nothing.
        fs::metadata(&self.path)?;
        let mut entries = Vec::with_capacity(notes.len() + 2);
        for note in notes {
            entries.push(match note {
                Note::Input(input) => Entry::Input(input.into()),
                Note::Deploy(deploy) => Entry::Deploy(self.write_files(*deploy)?),
                Note::Tick(tick) => Entry::Tick(tick),
            });
        }
        if let Some(sums) = check.map(FrozenWorld::checksums) {
            if !sums.iter().map(|(name, _)| name).eq(&self.names) {
                self.names = sums.iter().map(|(name, _)| (*name).to_owned()).collect();
                entries.push(Entry::Names(self.names.clone()));
            }
            let bytes: Vec<u8> = sums.iter().flat_map(|(_, sum)| sum.to_le_bytes()).collect();
            entries.push(Entry::Checksums(bytes.into()));
        }
        self.writer.write(&entries)
    }

    fn end(&mut self, world: &FrozenWorld) -> io::Result<()> {
        self.writer.write(&[Entry::Digest(world.digest())])?;
        self.writer.sync()
    }
}
