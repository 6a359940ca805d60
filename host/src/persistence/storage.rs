//! The tick thread's side of the log and of the store of characters.
//!
//! A state goes first to the log, and only from there to the store. So the store is never ahead of
//! the world that a crash comes back to, and no item can be both in a character and on the ground.

use std::{io, path::PathBuf, time::Duration};

use super::{
    characters::{CharacterStore, StoreJob, StoreThread, TemporaryStore},
    log::{Checkpoint, Logger, SnapshotRequest},
    snapshot::Snapshot,
    state_dir::StateDir,
    status::{SharedStatus, StorageStatus},
};
use crate::{
    players::door::Door,
    simulation::{Input, InputQueue, Simulation},
};

/// A log that is this far behind is reported.
const SLOW: Duration = Duration::from_secs(1);
const WARNING_PERIOD: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Storage {
    inputs: InputQueue,
    log: Option<Logger>,
    /// The state folder.
    dir: Option<PathBuf>,
    store: Option<StoreThread>,
    /// It stands in for the store where there is none.
    temporary: TemporaryStore,
    status: SharedStatus,
    /// At the last checkpoint: the count of durable events, and the characters' revision.
    counts: Option<(u64, u64)>,
    next_checkpoint: Duration,
    has_changed: bool,
    next_warning: Duration,
}

impl Storage {
    pub(crate) fn new(inputs: InputQueue) -> Self {
        Self { inputs, ..Self::default() }
    }

    /// Characters are kept in that folder too, unless they have a store.
    pub(crate) fn keep_state(
        &mut self,
        dir: StateDir,
        door: Door,
        simulation: &Simulation,
    ) -> io::Result<()> {
        if self.store.is_none() {
            self.keep_characters(CharacterStore::in_folder(dir.path()), simulation)?;
        }
        (self.dir, self.log) = (Some(dir.path().to_owned()), None);
        self.log = Some(Logger::start(dir, door, self.status.clone())?);
        self.counts = None;
        Ok(())
    }

    pub(crate) fn keep_characters(
        &mut self,
        store: CharacterStore,
        simulation: &Simulation,
    ) -> io::Result<()> {
        let (inputs, status) = (self.inputs.clone(), self.status.clone());
        let (lease, clock) =
            (simulation.state().characters.lease.clone(), simulation.clock().clone());
        self.store = Some(StoreThread::start(store, lease, inputs, status, clock)?);
        self.counts = None;
        Ok(())
    }

    pub(crate) fn has_log(&self) -> bool {
        self.log.is_some()
    }

    /// Whether it has been polled since it was given its folder or its store.
    pub(crate) fn has_begun(&self) -> bool {
        self.counts.is_some()
    }

    pub(crate) fn status(&self) -> StorageStatus {
        *self.status.lock()
    }

    /// Notes that the simulation may differ from the last checkpoint.
    pub(crate) fn note_change(&mut self) {
        self.has_changed = true;
    }

    /// Takes a checkpoint if one is due. Call it between ticks.
    pub(crate) fn poll(&mut self, simulation: &Simulation) {
        let characters = &simulation.state().characters;
        let counts = (simulation.durable_count(self.store.is_none()), characters.revision);
        let is_wanted = self.counts.replace(counts) != Some(counts);
        if self.store.is_none() {
            if is_wanted {
                self.answer_at_once(simulation);
            }
            return;
        }
        let now = simulation.clock().now();
        if is_wanted || now >= self.next_checkpoint {
            let status = self.status();
            // A frozen shard still has to renew its lease, and to try a disk that has failed.
            if is_wanted || self.has_changed || characters.has_data() || status.is_log_failing {
                self.checkpoint(simulation, None);
            }
            let behind = status.behind_since.map_or(Duration::ZERO, |it| now.saturating_sub(it));
            if behind > SLOW && !status.is_log_failing && now >= self.next_warning {
                self.next_warning = now + WARNING_PERIOD;
                tracing::warn!(
                    "the log is {behind:.1?} behind, as its disk is slow; the game goes on, but a crash would lose that much more"
                );
            }
        }
    }

    /// With nothing to outlast a crash, there is nothing to wait for.
    fn answer_at_once(&mut self, simulation: &Simulation) {
        let held = simulation.held_events();
        if !held.is_empty() {
            self.inputs.push_own(Input::Durable(held));
        }
        if let Some(answer) = self.temporary.answer(simulation) {
            self.inputs.push_own(Input::Store(answer.into()));
        }
    }

    /// A `request` needs a state folder.
    pub(crate) fn checkpoint(&mut self, simulation: &Simulation, request: Option<SnapshotRequest>) {
        let Some(store) = self.store.as_ref().map(StoreThread::sender) else { return };
        let (config, at) = (simulation.config(), simulation.clock().now());
        self.next_checkpoint = at + Duration::from_millis(config.state.log_ms.into());
        self.has_changed = false;

        let (characters, mut held) = (simulation.freeze_characters(), simulation.held_events());
        // Where the log may never be read again, only the store can make a trade last.
        let needs_store = self.log.is_none() || config.characters.lease_seconds > 0;
        let awaiting_store = if needs_store && characters.state.has_data() {
            std::mem::take(&mut held)
        } else {
            Vec::new()
        };
        let (inputs, dir) = (self.inputs.clone(), self.dir.clone());
        let then = move |is_durable: bool| {
            if is_durable && !held.is_empty() {
                inputs.push_own(Input::Durable(held));
            }
            store(StoreJob { characters, held: awaiting_store, is_durable, dir });
        };
        let Some(log) = &self.log else { return then(true) };
        let (snapshot, keep) = (Snapshot::of(simulation), config.state.keep);
        if let Some(outdated) =
            log.send(Checkpoint { snapshot, at, keep, request, then: Box::new(then) })
        {
            simulation.executor().free(outdated);
        }
    }

    /// Waits until all that was sent to the log has been written, and lets go of the folder.
    pub(crate) fn close_log(&mut self) {
        (self.log, self.dir) = (None, None);
    }
}
