//! The driver's handles on the log and on the store of characters.

use std::io;

use super::Host;
use crate::{
    persistence::{
        characters::CharacterStore, log::SnapshotRequest, state_dir::StateDir,
        status::StorageStatus,
    },
    simulation::{Characters, Input},
};

impl Host {
    pub(crate) fn keep_state(&mut self, dir: StateDir) -> io::Result<()> {
        self.storage.keep_state(dir, self.door.clone(), &self.simulation)
    }

    pub(crate) fn keep_characters(&mut self, store: CharacterStore) -> io::Result<()> {
        self.storage.keep_characters(store, &self.simulation)
    }

    /// Whether it has a state folder.
    pub(crate) fn saves(&self) -> bool {
        self.storage.has_log()
    }

    pub(crate) fn storage_status(&self) -> StorageStatus {
        self.storage.status()
    }

    pub(crate) fn characters(&self) -> &Characters {
        &self.simulation.state().characters
    }

    /// A running host takes only its first checkpoint here, and the others after a tick. Just before one,
    /// the log's thread would take a core from it.
    pub(crate) fn checkpoint_between_ticks(&mut self, is_frozen: bool) {
        if is_frozen || !self.storage.has_begun() {
            self.storage.poll(&self.simulation);
        }
    }

    /// Starts a snapshot. It needs a state folder.
    pub(crate) fn save(&mut self, request: SnapshotRequest) {
        self.storage.checkpoint(&self.simulation, Some(request));
    }

    /// Releases every character, and says whether the store has taken them all. Call it until it has.
    pub(crate) fn release_characters(&mut self) -> bool {
        if self.characters().is_empty() {
            return true;
        }
        self.apply_waiting();
        let Characters { held, loading, .. } = self.characters();
        if !held.is_empty() || !loading.is_empty() {
            _ = self.apply_input(Input::ReleaseCharacters);
        }
        self.storage.poll(&self.simulation);
        self.characters().is_empty()
    }

    pub(crate) fn close_log(&mut self) {
        self.storage.close_log();
    }
}
