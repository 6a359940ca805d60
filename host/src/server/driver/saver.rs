//! Decides when snapshots are taken, and sees to the last one.

use std::{
    sync::{
        Arc,
        mpsc::{self, Receiver},
    },
    thread,
    time::{Duration, Instant},
};

use super::orders::{Notice, Notifier};
use crate::{
    host::Host,
    persistence::{
        files::StoreError,
        log::{Saved, SnapshotRequest},
        state_dir::SnapshotKind,
    },
    util::text::counted,
};

/// The wait before saving after a deploy or a switch, so that several in a row cost one snapshot.
const REVISION_DELAY: Duration = Duration::from_secs(1);
/// One can wait while another is written.
const MAX_PENDING: usize = 2;
/// A log is not compacted while it is smaller than this many copies of the world.
const LEAST_LOG_FACTOR: u64 = 4;
const RELEASE_POLL_PERIOD: Duration = Duration::from_millis(2);
/// The least time that a stopping host gives the store.
const LEAST_RELEASE_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Saver {
    notify: Arc<Notifier>,
    saved_at: Duration,
    revision: u64,
    revised_at: Option<Duration>,
}

impl Saver {
    pub(super) fn new(host: &Host, notify: Notifier) -> Self {
        let (saved_at, revision) = (host.clock().now(), host.revision());
        Self { notify: notify.into(), saved_at, revision, revised_at: None }
    }

    fn start(&mut self, host: &mut Host, kind: SnapshotKind) -> Receiver<Saved> {
        let ((sender, receiver), notify, tick) =
            (mpsc::sync_channel(1), self.notify.clone(), host.ticks());
        let done = move |outcome: Saved| {
            if kind == SnapshotKind::History || outcome.is_err() {
                _ = notify(Notice::Saved { tick, outcome: outcome.clone() });
            }
            _ = sender.send(outcome);
        };
        host.save(SnapshotRequest { kind, done: Box::new(done) });
        (self.revision, self.revised_at) = (host.revision(), None);
        receiver
    }

    /// Starts a snapshot, or gives `None` if the disk is too far behind to take another.
    pub(super) fn save(&mut self, host: &mut Host) -> Option<Receiver<Saved>> {
        (self.saved_at, self.revised_at) = (host.clock().now(), None);
        let has_room = host.storage_status().pending_snapshots < MAX_PENDING;
        has_room.then(|| self.start(host, SnapshotKind::History))
    }

    pub(super) fn save_if_due(&mut self, host: &mut Host, now: Duration) {
        let (settings, status) = (&host.config().state, host.storage_status());
        let period = Duration::from_secs_f64(settings.save_seconds);
        let is_revised = host.revision() != self.revision
            && now >= *self.revised_at.get_or_insert(now) + REVISION_DELAY;
        let is_log_long = status.uncompacted_bytes > u64::from(settings.log_mb) << 20
            && status.uncompacted_bytes > LEAST_LOG_FACTOR * host.world().row_bytes() as u64;
        if !period.is_zero() && (is_revised || now >= self.saved_at + period) {
            if self.save(host).is_none() {
                tracing::debug!("a snapshot is left out, as the last ones are still being written");
            }
        } else if (is_revised || is_log_long) && status.pending_snapshots == 0 {
            self.start(host, SnapshotKind::Base);
        }
    }
}

/// Saves a last snapshot, and waits for it.
pub(super) fn save_last(host: &mut Host) -> Saved {
    let (sender, outcome) = mpsc::sync_channel(1);
    let done = Box::new(move |saved| _ = sender.send(saved));
    host.save(SnapshotRequest { kind: SnapshotKind::History, done });
    outcome.recv().unwrap_or_else(|_| Err(StoreError("the thread that saves has ended".to_owned())))
}

/// Hands every character back to the store, within `characters.wait_seconds`.
pub(super) fn release_characters(host: &mut Host) -> Result<(), StoreError> {
    let patience = Duration::from_secs_f64(host.config().characters.wait_seconds);
    let deadline = Instant::now() + patience.max(LEAST_RELEASE_WAIT);
    while !host.release_characters() && Instant::now() < deadline {
        thread::sleep(RELEASE_POLL_PERIOD);
    }
    match host.characters().released.len() {
        0 => {}
        count if host.saves() => tracing::warn!(
            "the store has not taken {}, which nobody can play until a host starts from this state folder",
            counted(count, "character")
        ),
        count => {
            return Err(StoreError(format!(
                "the store has not taken {}, so all since the last save is lost; with `--state` it would have waited",
                counted(count, "character")
            )));
        }
    }
    Ok(())
}
