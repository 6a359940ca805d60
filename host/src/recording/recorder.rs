//! Takes a host's notes on the tick thread, and writes them on another.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
        mpsc::{self, SyncSender},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use super::segment::{EXTENSION, Entry, Lineup, Writer};
use crate::{
    host::{Host, Note, Shipment},
    snapshot::Snapshot,
    store::{StoreError, claim, numbered_files, reclaim, shown},
    world::{Digest, World},
};

const LOCK: &str = "recording.lock";
/// Beyond this many waiting jobs, the recording has a gap.
const MAX_JOBS: usize = 1024;
/// Worlds that wait to be hashed, and their bytes in all. Beyond either, a tick goes unchecked.
const MAX_CHECKS: (usize, usize) = (256, 64 << 20);
/// After a failed write, a new segment is tried this many ticks after the last began.
const RETRY_TICKS: u64 = 600;

enum Job {
    Begin {
        snapshot: Box<Snapshot>,
        shipment: Shipment,
        follows: bool,
    },
    /// With the world after them, to be checked.
    Notes(Vec<Note>, Option<Box<World>>),
    End(Box<World>),
}

#[derive(Default)]
struct Signals {
    checks: AtomicUsize,
    is_full: AtomicBool,
    has_failed: AtomicBool,
}

pub(crate) struct Recorder {
    jobs: SyncSender<Job>,
    signals: Arc<Signals>,
    thread: JoinHandle<()>,
    /// The first tick of the present segment.
    began: u64,
    has_gap: bool,
}

impl Recorder {
    pub(crate) fn start(dir: PathBuf, host: &mut Host) -> Result<Self, StoreError> {
        let (signals, (jobs, queue)) = (Arc::<Signals>::default(), mpsc::sync_channel(MAX_JOBS));
        let lock = claim(&dir, LOCK)?;
        let refused = StoreError::io("start recording into", &dir);
        let mut scribe = Scribe { dir: dir.clone(), segment: None, signals: signals.clone(), lock };
        let thread = thread::Builder::new()
            .name("tw-recorder".into())
            .spawn(move || queue.into_iter().for_each(|job| scribe.take(job)));
        let mut recorder =
            Self { jobs, signals, thread: thread.map_err(refused)?, began: 0, has_gap: true };
        host.take_notes();
        recorder.begin(host);
        Ok(recorder)
    }

    fn begin(&mut self, host: &Host) {
        let (snapshot, shipment) =
            (host.snapshot_without_tickets().into(), host.shipment(&Default::default()));
        self.has_gap =
            self.jobs.try_send(Job::Begin { snapshot, shipment, follows: !self.has_gap }).is_err();
        self.began = host.ticks();
    }

    /// Comes between ticks. A sprint has no deadline, so after its ticks this waits for the writer a little.
    pub(crate) fn keep_up(&mut self, host: &mut Host, is_sprinting: bool) {
        let (notes, settings) = (host.take_notes(), &host.config().record);
        if notes.is_empty() {
            return;
        }
        let most = (MAX_CHECKS.1 / host.world().row_bytes().max(1)).clamp(1, MAX_CHECKS.0);
        let has_room = || self.signals.checks.load(Relaxed) < most;
        for _ in (0..1000).take_while(|_| is_sprinting && !has_room()) {
            thread::sleep(Duration::from_millis(1));
        }
        let is_due = notes.iter().any(|it| matches!(it, Note::Tick(_)))
            && host.ticks().is_multiple_of(settings.check_ticks.into());
        if !self.has_gap {
            let world = (is_due && has_room()).then(|| Box::new(host.still()));
            let checks = usize::from(world.is_some());
            self.signals.checks.fetch_add(checks, Relaxed);
            if self.jobs.try_send(Job::Notes(notes, world)).is_err() {
                self.signals.checks.fetch_sub(checks, Relaxed);
                self.has_gap = true;
                tracing::warn!(
                    tick = host.ticks(),
                    "the recording has a gap, as its disk is too slow"
                );
            }
        }
        let age = host.ticks() - self.began;
        let is_stopped = self.has_gap || self.signals.has_failed.load(Relaxed);
        if age >= if is_stopped { RETRY_TICKS } else { settings.segment_ticks.into() }
            || self.signals.is_full.swap(false, Relaxed)
        {
            self.begin(host);
        }
    }

    /// Waits until all is on disk.
    pub(crate) fn finish(self, host: &mut Host) {
        if !self.has_gap {
            _ = self.jobs.send(Job::Notes(host.take_notes(), None));
            _ = self.jobs.send(Job::End(host.still().into()));
        }
        host.stop_taking_notes();
        drop(self.jobs);
        _ = self.thread.join();
    }
}

struct Segment {
    path: PathBuf,
    writer: Writer,
    files: BTreeSet<Digest>,
    names: Vec<String>,
    /// The size at which another should begin.
    full_at: u64,
}

struct Scribe {
    dir: PathBuf,
    segment: Option<Segment>,
    signals: Arc<Signals>,
    lock: File,
}

impl Scribe {
    fn take(&mut self, job: Job) {
        let checks = usize::from(matches!(job, Job::Notes(_, Some(_))));
        let written = match (job, &mut self.segment) {
            (Job::Begin { snapshot, shipment, follows }, _) => {
                self.begin(&snapshot, shipment, follows)
            }
            (Job::Notes(notes, world), Some(segment)) => segment.note(notes, world.as_deref()),
            (Job::End(world), Some(segment)) => segment.end(&world),
            (_, None) => Ok(()),
        };
        self.signals.checks.fetch_sub(checks, Relaxed);
        if let Err(error) = written {
            tracing::error!(
                "cannot record into `{}`: {error}; the game goes on, and it is tried again",
                shown(&self.dir)
            );
            self.segment = None;
        }
        if let Some(segment) = self.segment.as_mut().filter(|it| it.writer.bytes > it.full_at) {
            segment.full_at = u64::MAX;
            self.signals.is_full.store(true, Relaxed);
        }
        self.signals.has_failed.store(self.segment.is_none(), Relaxed);
    }

    fn begin(&mut self, snapshot: &Snapshot, shipment: Shipment, follows: bool) -> io::Result<()> {
        let follows = follows
            && self.segment.take().is_some_and(|mut last| last.end(&snapshot.world).is_ok());
        // Older segments are deleted below, so this one must be able to stand alone.
        let mut bytes = Vec::new();
        snapshot.write_to(&mut bytes)?;
        snapshot.verify(&bytes)?;
        reclaim(&self.dir, LOCK, &mut self.lock).map_err(io::Error::other)?;
        let (files, total) = (
            numbered_files(&self.dir, EXTENSION).map_err(io::Error::other)?,
            u64::from(shipment.config.record.total_mb) << 20,
        );
        let number = files.last().map_or(1, |(last, _)| last + 1);
        let path =
            self.dir.join(format!("segment-{number:08}-tick-{}.{EXTENSION}", snapshot.tick()));
        let mut segment = Segment {
            writer: Writer::create(&path)?,
            path,
            files: BTreeSet::new(),
            names: Vec::new(),
            full_at: 0,
        };
        let lineup = segment.lineup(shipment)?;
        segment.writer.write(&[Entry::Start { snapshot: bytes.into(), lineup, follows }])?;
        segment.full_at = segment.writer.bytes + total / 4;

        let mut size = segment.full_at;
        for (_, path) in files.iter().rev().filter(|(number, _)| *number > 0) {
            size += fs::metadata(path).map_or(0, |it| it.len());
            if size > total {
                fs::remove_file(path)?;
            }
        }
        self.segment = Some(segment);
        Ok(())
    }
}

impl Segment {
    /// Writes the files that this segment lacks.
    fn lineup(
        &mut self,
        Shipment { files, config, assets, migrations, prune, reprieve }: Shipment,
    ) -> io::Result<Lineup> {
        let mut keep = |name: &String, sha256: Digest, bytes: &[u8]| {
            if self.files.insert(sha256) {
                self.writer.write(&[Entry::File(bytes.to_vec().into())])?;
            }
            Ok((name.clone(), sha256))
        };
        let plugins = files
            .iter()
            .map(|(name, (sha256, wasm))| keep(name, *sha256, wasm))
            .collect::<io::Result<_>>()?;
        let assets = assets
            .files()
            .iter()
            .map(|(name, bytes)| keep(name, Digest::of(bytes), bytes))
            .collect::<io::Result<_>>()?;
        Ok(Lineup { plugins, assets, config: config.to_json(), migrations, prune, reprieve })
    }

    fn note(&mut self, notes: Vec<Note>, world: Option<&World>) -> io::Result<()> {
        // Writing to a file that has been deleted would succeed, and keep nothing.
        fs::metadata(&self.path)?;
        let mut entries = Vec::with_capacity(notes.len() + 2);
        for note in notes {
            entries.push(match note {
                Note::Input(input) => Entry::Input(input),
                Note::Deploy(shipment) => Entry::Deploy(self.lineup(*shipment)?),
                Note::Tick(circumstances) => Entry::Tick(circumstances),
            });
        }
        if let Some(sums) = world.map(World::checksums) {
            if !sums.iter().map(|(name, _)| name).eq(&self.names) {
                self.names = sums.iter().map(|(name, _)| (*name).to_owned()).collect();
                entries.push(Entry::Names(self.names.clone()));
            }
            entries.push(Entry::Checksums(
                sums.iter().flat_map(|(_, sum)| sum.to_le_bytes()).collect::<Vec<u8>>().into(),
            ));
        }
        self.writer.write(&entries)
    }

    fn end(&mut self, world: &World) -> io::Result<()> {
        self.writer.write(&[Entry::Digest(world.digest())])?;
        self.writer.sync()
    }
}
