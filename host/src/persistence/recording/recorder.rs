//! The tick thread's side of a recording: it takes notes, and hands them to the writer's thread.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::Ordering::Relaxed,
        mpsc::{self, SyncSender},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use super::{
    entries::SavedTick,
    writer::{FolderWriter, Job, Note, RecordedDeploy, WriterStatus},
};
use crate::{
    persistence::{files::StoreError, snapshot::Snapshot},
    simulation::{Applied, Deployed, Simulation, TickConditions},
    systems::executor::TimingOutcome,
};

/// Beyond this many waiting jobs, the recording has a gap.
const MAX_JOBS: usize = 1024;
/// Worlds that wait to be hashed. Beyond this many, or this many bytes in all, a tick goes unchecked.
const MAX_CHECKS: usize = 256;
const MAX_CHECK_BYTES: usize = 64 << 20;
/// A sprint has no deadline, so after each of its ticks it waits this long for room to check it.
const SPRINT_WAIT_MS: u32 = 1000;
/// After a failed write, a new segment is tried this many ticks after the last began.
const RETRY_TICKS: u64 = 600;

pub(crate) struct Recorder {
    /// What has happened since the last flush.
    notes: Vec<Note>,
    jobs: SyncSender<Job>,
    status: Arc<WriterStatus>,
    thread: JoinHandle<()>,
    /// The first tick of the present segment.
    began: u64,
    /// Whether notes have been lost since then.
    has_gap: bool,
}

impl Recorder {
    pub(crate) fn start(dir: PathBuf, simulation: &Simulation) -> Result<Self, StoreError> {
        let (status, (jobs, queue)) =
            (Arc::<WriterStatus>::default(), mpsc::sync_channel(MAX_JOBS));
        let writer = FolderWriter::open(dir.clone(), status.clone())?;
        let thread = crate::util::thread::spawn("tw-recorder", || writer.run(queue));
        let thread = thread.map_err(StoreError::io("start recording into", &dir))?;
        let mut recorder =
            Self { notes: Vec::new(), jobs, status, thread, began: 0, has_gap: true };
        recorder.begin_segment(simulation);
        Ok(recorder)
    }

    pub(crate) fn note_applied(&mut self, applied: &[Applied]) {
        for item in applied {
            match item {
                Applied::Input(input) => self.notes.push(Note::Input(input.clone())),
                Applied::Deploy(outcome) => {
                    if let Ok(installed) = &outcome.result {
                        let deploy = RecordedDeploy::new(&installed.release, &installed.summary);
                        self.notes.push(Note::Deploy(Box::new(deploy)));
                    }
                }
            }
        }
    }

    pub(crate) fn note_tick(
        &mut self,
        tick: u64,
        conditions: &TickConditions,
        timing: &[(Arc<str>, TimingOutcome)],
    ) {
        self.notes.push(Note::Tick(SavedTick::new(tick, conditions, timing)));
    }

    /// Sends the notes so far to be written, and begins a new segment if one is due. Call it between ticks.
    pub(crate) fn flush(&mut self, simulation: &Simulation, is_sprinting: bool) {
        let notes = std::mem::take(&mut self.notes);
        if notes.is_empty() {
            return;
        }
        let (tick, settings) = (simulation.state().tick, &simulation.config().record);
        let max_checks =
            (MAX_CHECK_BYTES / simulation.world().row_bytes().max(1)).clamp(1, MAX_CHECKS);
        let has_room = || self.status.waiting_checks.load(Relaxed) < max_checks;
        let mut waited_ms = 0;
        while is_sprinting && !has_room() && waited_ms < SPRINT_WAIT_MS {
            thread::sleep(Duration::from_millis(1));
            waited_ms += 1;
        }
        if !self.has_gap {
            let has_tick = notes.iter().any(|it| matches!(it, Note::Tick(_)));
            let is_checked =
                has_tick && tick.is_multiple_of(settings.check_ticks.into()) && has_room();
            let check = is_checked.then(|| Box::new(simulation.world().freeze()));
            self.status.waiting_checks.fetch_add(is_checked.into(), Relaxed);
            if self.jobs.try_send(Job::Notes { notes, check }).is_err() {
                self.status.waiting_checks.fetch_sub(is_checked.into(), Relaxed);
                self.has_gap = true;
                tracing::warn!(tick, "the recording has a gap, as its disk is too slow");
            }
        }
        let is_stopped = self.has_gap || self.status.has_failed.load(Relaxed);
        let length = if is_stopped { RETRY_TICKS } else { settings.segment_ticks.into() };
        if tick - self.began >= length || self.status.is_full.swap(false, Relaxed) {
            self.begin_segment(simulation);
        }
    }

    /// Ends the recording, and waits until all of it is on disk.
    pub(crate) fn finish(self, simulation: &Simulation) {
        if !self.has_gap {
            _ = self.jobs.send(Job::Notes { notes: self.notes, check: None });
            _ = self.jobs.send(Job::End(Box::new(simulation.world().freeze())));
        }
        drop(self.jobs);
        _ = self.thread.join();
    }

    fn begin_segment(&mut self, simulation: &Simulation) {
        let job = Job::Begin {
            snapshot: Box::new(Snapshot::of(simulation)),
            deploy: RecordedDeploy::new(simulation.release(), &Deployed::default()),
            follows: !self.has_gap,
        };
        self.has_gap = self.jobs.try_send(job).is_err();
        self.began = simulation.state().tick;
    }
}
