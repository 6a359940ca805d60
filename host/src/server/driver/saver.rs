//! Takes snapshots on the tick thread, and writes them on another.

use std::{
    io,
    path::PathBuf,
    sync::mpsc::{self, Receiver, SyncSender},
    thread,
    time::Duration,
};

use super::orders::{Notice, Notifier};
use crate::{
    host::Host,
    persistence::{files::StoreError, snapshot::Snapshot, state_dir::StateDir},
};

/// The wait before saving after a deploy or a switch, so that several in a row cost one snapshot.
const REVISION_DELAY: Duration = Duration::from_secs(1);

type Saved = Result<PathBuf, StoreError>;

struct Job {
    snapshot: Snapshot,
    keep: u32,
    done: SyncSender<Saved>,
}

pub(super) struct Saver {
    /// One job can wait while another is written.
    jobs: SyncSender<Job>,
    thread: thread::JoinHandle<()>,
    saved_at: Duration,
    revision: u64,
    revised_at: Option<Duration>,
}

impl Saver {
    pub(super) fn start(mut dir: StateDir, host: &Host, notify: Notifier) -> io::Result<Self> {
        let ((jobs, queue), door) = (mpsc::sync_channel::<Job>(1), host.door());
        let thread = thread::Builder::new().name("tw-saver".into()).spawn(move || {
            for Job { snapshot, keep, done } in queue {
                let snapshot = snapshot.with_used_tickets(door.used_tickets());
                let outcome = dir.save(&snapshot, keep);
                _ = notify(Notice::Saved { tick: snapshot.tick(), outcome: outcome.clone() });
                _ = done.send(outcome);
            }
        })?;
        Ok(Self {
            jobs,
            thread,
            saved_at: host.clock().now(),
            revision: host.revision(),
            revised_at: None,
        })
    }

    fn job(host: &Host) -> (Job, Receiver<Saved>) {
        let (done, outcome) = mpsc::sync_channel(1);
        (
            Job { snapshot: host.snapshot_without_tickets(), keep: host.config().state.keep, done },
            outcome,
        )
    }

    /// Starts a snapshot, or gives `None` if the disk is too far behind to take another.
    pub(super) fn save(&mut self, host: &Host) -> Option<Receiver<Saved>> {
        let (job, outcome) = Self::job(host);
        self.saved_at = host.clock().now();
        self.revised_at = None;
        self.jobs.try_send(job).ok()?;
        self.revision = host.revision();
        Some(outcome)
    }

    pub(super) fn save_if_due(&mut self, host: &Host, now: Duration) {
        let period = Duration::from_secs_f64(host.config().state.save_seconds);
        let is_revised = host.revision() != self.revision
            && now >= *self.revised_at.get_or_insert(now) + REVISION_DELAY;
        if !period.is_zero()
            && (is_revised || now >= self.saved_at + period)
            && self.save(host).is_none()
        {
            tracing::debug!("a snapshot is left out, as the last ones are still being written");
        }
    }

    pub(super) fn finish(self, host: &Host) -> Saved {
        let (job, outcome) = Self::job(host);
        _ = self.jobs.send(job);
        drop(self.jobs);
        _ = self.thread.join();
        outcome
            .recv()
            .unwrap_or_else(|_| Err(StoreError("the thread that saves has ended".to_owned())))
    }
}
