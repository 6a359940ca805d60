//! Who the players are, so that one who reconnects is still the same sender.

use std::collections::{BTreeMap, VecDeque};

use crate::{data::schema::Entity, util::digest::Digest};

/// Players who have left and are still known, since their events may yet be waiting.
const MAX_FORMER: usize = 4096;

/// A hash of each player's lasting key.
#[derive(Clone, Debug, Default)]
pub(crate) struct PlayerKeys {
    by_id: BTreeMap<u32, u64>,
    /// The ids of those who have left, oldest first.
    former: VecDeque<u32>,
}

impl PlayerKeys {
    /// The hash is a strong one, since players may choose their keys.
    pub(crate) fn join(&mut self, player: u32, key: &str) {
        self.by_id.insert(player, Digest::of(key.as_bytes()).short());
    }

    pub(crate) fn leave(&mut self, player: u32) {
        self.former.push_back(player);
        if self.former.len() > MAX_FORMER
            && let Some(oldest) = self.former.pop_front()
        {
            self.by_id.remove(&oldest);
        }
    }

    pub(super) fn of(&self, entity: Entity) -> Option<u64> {
        self.by_id.get(&entity.player_id()?).copied()
    }

    /// The id and hash of each who has left, oldest first.
    pub(crate) fn former(&self) -> impl Iterator<Item = (u32, u64)> {
        self.former.iter().filter_map(|&id| Some((id, *self.by_id.get(&id)?)))
    }

    /// Puts back one of [`Self::former`].
    pub(crate) fn restore_former(&mut self, player: u32, hash: u64) {
        self.by_id.insert(player, hash);
        self.leave(player);
    }
}
