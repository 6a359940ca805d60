//! The thread that writes the log, and the one that writes snapshots while the log goes on.

use std::{
    io,
    path::PathBuf,
    sync::{Arc, mpsc},
    thread::JoinHandle,
    time::Duration,
};

use super::{
    changes::{Encoder, fingerprint},
    file::Writer,
};
use crate::{
    persistence::{
        files::StoreError,
        snapshot::{Blocks, Snapshot},
        state_dir::{SnapshotKind, StateDir},
        status::SharedStatus,
    },
    players::{admission::UsedTickets, door::Door},
    util::mailbox::Mailbox,
};

/// The wait before another try at the snapshot that a log has to begin with.
const RETRY_PERIOD: Duration = Duration::from_secs(2);

pub(crate) type Saved = Result<PathBuf, StoreError>;

/// Asks for a checkpoint to be written as a snapshot too.
pub(crate) struct SnapshotRequest {
    pub kind: SnapshotKind,
    /// It is called on another thread.
    pub done: Box<dyn FnOnce(Saved) + Send>,
}

pub(crate) struct Checkpoint {
    pub snapshot: Snapshot,
    /// When it was taken.
    pub at: Duration,
    /// The setting `state.keep`.
    pub keep: u32,
    pub request: Option<SnapshotRequest>,
    /// It is told whether the checkpoint is on disk, unless a later one takes its place.
    pub then: Box<dyn FnOnce(bool) + Send>,
}

struct SnapshotJob {
    snapshot: Snapshot,
    number: u64,
    keep: u32,
    request: SnapshotRequest,
}

pub(crate) struct Logger {
    /// Each with its number among this run's.
    checkpoints: Arc<Mailbox<(u64, Checkpoint)>>,
    status: SharedStatus,
    threads: Vec<JoinHandle<()>>,
}

impl Logger {
    pub(in crate::persistence) fn start(
        mut dir: StateDir,
        door: Door,
        status: SharedStatus,
    ) -> io::Result<Self> {
        let (checkpoints, (snapshots, jobs)) = (Arc::<Mailbox<_>>::default(), mpsc::channel());
        let mut log = Log {
            dir: dir.path().to_owned(),
            number: dir.last_number().map_err(io::Error::other)?,
            end: None,
            next_try: Duration::ZERO,
            encoder: Encoder::default(),
            payload: Vec::new(),
            tickets: (0, UsedTickets::default()),
            door: door.clone(),
            snapshots,
            status: status.clone(),
        };
        let saver = crate::util::thread::spawn("tw-saver", move || {
            for SnapshotJob { snapshot, number, keep, request } in jobs {
                let snapshot = snapshot.with_used_tickets(door.used_tickets());
                (request.done)(dir.save_as(&snapshot, request.kind, number, keep));
            }
        })?;
        let waiting = checkpoints.clone();
        let writer = crate::util::thread::spawn("tw-log", move || {
            while let Ok(Some((number, checkpoint))) = waiting.pop(None) {
                log.take(number, checkpoint);
            }
        })?;
        Ok(Self { checkpoints, status, threads: vec![writer, saver] })
    }

    /// It never waits. While the disk is behind, a checkpoint takes the place of the one before, which
    /// this gives back to be freed.
    pub(in crate::persistence) fn send(&self, mut checkpoint: Checkpoint) -> Option<Checkpoint> {
        let mut status = self.status.lock();
        status.checkpoints += 1;
        status.behind_since.get_or_insert(checkpoint.at);
        if let Some(SnapshotRequest { kind, done }) = checkpoint.request.take() {
            status.pending_snapshots += 1;
            let status = self.status.clone();
            let done = Box::new(move |saved| {
                status.lock().pending_snapshots -= 1;
                done(saved);
            });
            checkpoint.request = Some(SnapshotRequest { kind, done });
        }
        let item = (status.checkpoints, checkpoint);
        // The first is the state that the run began with, by which the last run's snapshot leads to this log.
        self.checkpoints
            .push(item, |(number, last)| *number > 1 && last.request.is_none())
            .map(|it| it.1)
    }
}

/// It waits for what was sent, so that the folder is free afterwards.
impl Drop for Logger {
    fn drop(&mut self) {
        self.checkpoints.close();
        for thread in self.threads.drain(..) {
            _ = thread.join();
        }
    }
}

struct Log {
    dir: PathBuf,
    /// That of the last snapshot that was begun.
    number: u64,
    /// The present file, and the state that the folder leads to. `None` until there is a snapshot to follow.
    end: Option<(Writer, Blocks)>,
    next_try: Duration,
    encoder: Encoder,
    payload: Vec<u8>,
    /// How many players the door had admitted at the last entry, and its used tickets then.
    tickets: (u64, UsedTickets),
    door: Door,
    /// The tick thread bounds how many wait.
    snapshots: mpsc::Sender<SnapshotJob>,
    status: SharedStatus,
}

impl Log {
    fn take(&mut self, number: u64, Checkpoint { snapshot, at, keep, request, then }: Checkpoint) {
        let tick = snapshot.tick();
        self.end.take_if(|(file, _)| file.is_gone());
        if self.end.is_none() && request.is_none() && at < self.next_try {
            return then(false);
        }
        let outcome = match (self.append(&snapshot), request) {
            (Some(Err(error)), None) => Err(error),
            (Some(Ok(())), None) => Ok(()),
            // If this snapshot never gets written, the last log leads on to the next.
            (Some(Ok(())), Some(request)) => {
                self.save(snapshot, keep, request);
                self.end = self.end.take().map(|(_, blocks)| self.begin_file(blocks));
                Ok(())
            }
            (_, request) => {
                self.next_try = at + RETRY_PERIOD;
                self.begin_with(snapshot, keep, request)
            }
        };
        self.report(outcome.as_ref().map(|()| tick), number, at);
        then(outcome.is_ok());
    }

    /// `None` if there is no snapshot to follow.
    fn append(&mut self, snapshot: &Snapshot) -> Option<Result<(), StoreError>> {
        let (file, old) = self.end.as_mut()?;
        let new = match snapshot.blocks() {
            Ok(new) => new,
            Err(error) => return Some(Err(StoreError::io("log to", &self.dir)(error))),
        };
        let admitted = self.door.stats().admitted;
        let tickets = (admitted != self.tickets.0).then(|| (admitted, self.door.used_tickets()));
        let all =
            tickets.iter().flat_map(|it| it.1.by_expiry.difference(&self.tickets.1.by_expiry));
        let used = UsedTickets { by_expiry: all.copied().collect(), forgotten_until: 0 };

        let before = file.length;
        self.payload.clear();
        self.encoder.encode(old, &new, &used, &mut self.payload);
        if let Err(error) = file.append(snapshot.tick(), &self.payload) {
            return Some(Err(error));
        }
        *old = new;
        if let Some(tickets) = tickets {
            self.tickets = tickets;
        }
        let mut status = self.status.lock();
        status.log_bytes += file.length - before;
        status.uncompacted_bytes = file.length;
        Some(Ok(()))
    }

    fn save(&mut self, snapshot: Snapshot, keep: u32, request: SnapshotRequest) {
        self.number += 1;
        self.status.lock().uncompacted_bytes = 0;
        _ = self.snapshots.send(SnapshotJob { snapshot, number: self.number, keep, request });
    }

    fn begin_file(&self, mut blocks: Blocks) -> (Writer, Blocks) {
        blocks.0.retain(|it| it.0.is_stable());
        let fingerprint = fingerprint(blocks.0.iter().map(|(key, block)| (*key, &**block)));
        (Writer::new(&self.dir, self.number, fingerprint), blocks)
    }

    /// Writes a snapshot that no log leads to, and waits for it.
    fn begin_with(
        &mut self,
        snapshot: Snapshot,
        keep: u32,
        request: Option<SnapshotRequest>,
    ) -> Result<(), StoreError> {
        let (blocks, (sender, outcome)) = (snapshot.blocks(), mpsc::sync_channel(1));
        let kind = request.as_ref().map_or(SnapshotKind::Base, |it| it.kind);
        let done = Box::new(move |saved: Saved| {
            _ = sender.send(saved.clone());
            if let Some(request) = request {
                (request.done)(saved);
            }
        });
        self.save(snapshot, keep, SnapshotRequest { kind, done });
        // A snapshot that failed late may be there all the same, and no earlier log is read after it.
        self.end = None;
        outcome.recv().map_err(|_| StoreError("the thread that saves has ended".to_owned()))??;
        self.end = Some(self.begin_file(blocks.map_err(StoreError::io("log to", &self.dir))?));
        Ok(())
    }

    fn report(&self, outcome: Result<u64, &StoreError>, number: u64, at: Duration) {
        let mut status = self.status.lock();
        let was_failing = std::mem::replace(&mut status.is_log_failing, outcome.is_err());
        match outcome {
            Ok(tick) => {
                status.durable_tick = Some(tick);
                status.behind_since = (number < status.checkpoints).then_some(at);
            }
            Err(_) => status.log_failures += 1,
        }
        drop(status);
        match outcome {
            Ok(tick) if was_failing => tracing::info!(tick, "the log is being written again"),
            Err(why) if !was_failing => tracing::error!(
                "{why}; the game goes on, but until that is mended no tick is durable, and no character is saved or loaded"
            ),
            _ => {}
        }
    }
}
