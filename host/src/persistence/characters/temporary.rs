//! Characters that last as long as the process, for a host with no store.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    data::world::Buffer,
    simulation::{Simulation, StoreAnswer},
};

/// Beyond this, characters are forgotten, in the order of their keys.
const MAX_BYTES: usize = 256 << 20;

/// It answers on the tick thread, so that a test or an embedder's loop repeats exactly.
#[derive(Default)]
pub(in crate::persistence) struct TemporaryStore {
    characters: BTreeMap<Arc<str>, Buffer>,
    bytes: usize,
    /// How many answers the world has been sent.
    answers: u64,
}

impl TemporaryStore {
    pub(in crate::persistence) fn answer(
        &mut self,
        simulation: &Simulation,
    ) -> Option<StoreAnswer> {
        let state = &simulation.state().characters;
        let has_work =
            !state.loading.is_empty() || !state.released.is_empty() || state.is_store_down;
        if !state.has_heard(self.answers) || !has_work {
            return None;
        }
        if self.answers == 0 {
            tracing::info!(
                "characters last only until this host stops; keep them with `--state` or `--characters`"
            );
        }
        self.answers = state.answers + 1;
        for released in state.released.values().filter(|it| !it.data.is_empty()) {
            self.bytes += released.data.len();
            let old = self.characters.insert(released.key.clone(), released.data.clone());
            self.bytes -= old.map_or(0, |it| it.len());
        }
        let frozen = simulation.freeze_characters();
        let load = |key| {
            let json = self.characters.get(key).map(|it| String::from_utf8_lossy(it).into_owned());
            frozen.load(key, 0, json.unwrap_or_default())
        };
        let answer = StoreAnswer {
            released: state.released.keys().copied().collect(),
            loads: state.loading.keys().map(load).collect(),
            migrations: frozen.release.migration_names().cloned().collect(),
            ..StoreAnswer::default()
        };
        while self.bytes > MAX_BYTES
            && let Some((_, forgotten)) = self.characters.pop_first()
        {
            self.bytes -= forgotten.len();
            tracing::warn!(
                "a character is forgotten, as there are over {} MiB and no store",
                MAX_BYTES >> 20
            );
        }
        Some(answer)
    }
}
