//! Takes snapshots on the tick thread, and writes them on another.

use std::{
    io,
    path::PathBuf,
    sync::mpsc::{self, Receiver, SyncSender},
    thread,
    time::Duration,
};

use super::{Remote, remote::Order};
use crate::{
    host::Host,
    snapshot::Snapshot,
    store::{StateDir, StoreError},
};

/// After a deploy or a switch, so that a run of them is one snapshot and costs few older ones.
const REVISION_DELAY: Duration = Duration::from_secs(1);

pub(crate) type Saved = Result<PathBuf, StoreError>;

struct Job {
    snapshot: Snapshot,
    keep: u32,
    done: SyncSender<Saved>,
}

pub(super) struct Saver {
    /// One can wait while another is written.
    jobs: SyncSender<Job>,
    thread: thread::JoinHandle<()>,
    saved_at: Duration,
    revision: u64,
    revised_at: Option<Duration>,
}

impl Saver {
    pub(super) fn start(mut dir: StateDir, host: &Host, remote: Remote) -> io::Result<Self> {
        let ((jobs, queue), door) = (mpsc::sync_channel::<Job>(1), host.door());
        let thread = thread::Builder::new().name("tw-saver".into()).spawn(move || {
            for Job { mut snapshot, keep, done } in queue {
                snapshot.manifest.used_tickets = door.used_tickets();
                let outcome = dir.save(&snapshot, keep);
                _ = remote.send(Order::Saved(snapshot.tick(), outcome.clone()));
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

    /// `None` if the disk is too far behind to take another.
    pub(super) fn save(&mut self, host: &Host) -> Option<Receiver<Saved>> {
        let (job, outcome) = Self::job(host);
        (self.saved_at, self.revised_at) = (host.clock().now(), None);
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

impl super::Driver {
    /// Starts a snapshot now. Its outcome comes through the receiver, and as [`DriverEvent::Saved`](super::DriverEvent::Saved).
    pub fn save(&mut self) -> Result<Receiver<Result<PathBuf, StoreError>>, StoreError> {
        let saver = self.saver.as_mut().ok_or_else(|| {
            StoreError("this host has no state folder; start it with `--state DIR`".to_owned())
        })?;
        saver.save(&self.host).ok_or_else(|| {
            StoreError("earlier snapshots are still being written; try again after them".to_owned())
        })
    }
}
