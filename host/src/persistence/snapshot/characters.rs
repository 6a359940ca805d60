//! A world's characters as a snapshot holds them.
//!
//! These types are the format. Add fields with `#[serde(default)]`, and change or remove none.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Read},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{
    blocks::{Block, BlockKey, Blocks},
    world::{invalid, read_block},
};
use crate::{
    data::{
        character::{DataHistory, is_valid_key},
        schema::Entity,
        world::IdLane,
    },
    simulation::{CarriedData, Characters, Held, Lease, Released},
};

#[derive(Default, Deserialize, Serialize)]
pub(super) struct SavedCharacters {
    held: BTreeMap<Arc<str>, SavedHeld>,
    /// Most characters have the same, so each is here once.
    histories: Vec<Arc<DataHistory>>,
    /// By key, the player.
    loading: BTreeMap<Arc<str>, u64>,
    released: BTreeMap<u64, SavedReleased>,
    transferring: BTreeMap<u32, BTreeSet<Arc<str>>>,
    /// Each entity that carries data, and the length of that.
    carried: Vec<(u64, usize)>,
    /// By plugin, its next id.
    lanes: BTreeMap<Arc<str>, u64>,
    lease: Option<SavedLease>,
    answers: u64,
    stored_revision: u64,
    is_store_down: bool,
    revision: u64,
}

#[derive(Deserialize, Serialize)]
struct SavedHeld {
    entity: u64,
    epoch: i64,
    player: u64,
    /// A place in `histories`.
    history: usize,
}

#[derive(Deserialize, Serialize)]
struct SavedReleased {
    key: Arc<str>,
    epoch: i64,
    length: usize,
}

/// Recordings have it too.
#[derive(Deserialize, Serialize)]
pub(in crate::persistence) struct SavedLease {
    id: i64,
    store_id: i64,
    location: Arc<str>,
}

impl From<Lease> for SavedLease {
    fn from(Lease { id, store_id, location }: Lease) -> Self {
        Self { id, store_id, location }
    }
}

impl From<SavedLease> for Lease {
    fn from(SavedLease { id, store_id, location }: SavedLease) -> Self {
        Self { id, store_id, location }
    }
}

impl SavedCharacters {
    pub(super) fn of(characters: &Characters) -> Self {
        let Characters {
            held,
            loading,
            released,
            transferring,
            carried,
            lanes,
            lease,
            answers,
            stored_revision,
            is_store_down,
            revision,
        } = characters;
        let (mut histories, mut places) = (Vec::new(), BTreeMap::new());
        let held = held.iter().map(|(key, Held { root, epoch, player, history })| {
            let history = *places.entry(history).or_insert_with(|| {
                histories.push(history.clone());
                histories.len() - 1
            });
            (key.clone(), SavedHeld { entity: root.0, epoch: *epoch, player: player.0, history })
        });
        let released = released.iter().map(|(&number, Released { key, epoch, data })| {
            (number, SavedReleased { key: key.clone(), epoch: *epoch, length: data.len() })
        });
        Self {
            held: held.collect(),
            histories,
            loading: loading.iter().map(|(key, player)| (key.clone(), player.0)).collect(),
            released: released.collect(),
            transferring: transferring.clone(),
            carried: carried.iter().map(|(entity, data)| (entity.0, data.len())).collect(),
            lanes: lanes.iter().map(|(plugin, lane)| (plugin.clone(), lane.next)).collect(),
            lease: lease.clone().map(Into::into),
            answers: *answers,
            stored_revision: *stored_revision,
            is_store_down: *is_store_down,
            revision: *revision,
        }
    }

    /// Reads the data that follows the world's rows. It trusts nothing.
    pub(super) fn read(self, from: &mut impl Read) -> io::Result<Characters> {
        let Self { histories, transferring, lease, answers, is_store_down, revision, .. } = self;
        let mut keys = (self.held.keys().chain(self.loading.keys()))
            .chain(self.released.values().map(|it| &it.key));
        if answers.max(revision) >= 1 << 62 || !keys.all(|it| is_valid_key(it)) {
            return Err(invalid("a character's key, or a count of theirs, is out of range"));
        }
        let (mut held, mut released, mut carried) =
            (BTreeMap::new(), BTreeMap::new(), CarriedData::new());
        for (key, SavedHeld { entity, epoch, player, history }) in self.held {
            let history = histories.get(history).ok_or_else(|| invalid("a history is missing"))?;
            let (root, player, history) = (Entity(entity), Entity(player), history.clone());
            held.insert(key, Held { root, epoch, player, history });
        }
        for (number, SavedReleased { key, epoch, length }) in self.released {
            released
                .insert(number, Released { key, epoch, data: read_block(length, 1, from)?.into() });
        }
        for (entity, length) in self.carried {
            carried.insert(Entity(entity), read_block(length, 1, from)?.into());
        }
        Ok(Characters {
            held,
            loading: self.loading.into_iter().map(|(key, player)| (key, Entity(player))).collect(),
            released,
            transferring,
            carried: carried.into(),
            lanes: self.lanes.into_iter().map(|(plugin, next)| (plugin, IdLane { next })).collect(),
            lease: lease.map(Into::into),
            answers,
            stored_revision: self.stored_revision,
            is_store_down,
            revision,
        })
    }
}

pub(super) fn add_data(Characters { released, carried, .. }: &Characters, blocks: &mut Blocks) {
    for (&number, Released { data, .. }) in released {
        blocks.push(BlockKey::new(BlockKey::RELEASED, number, 0), Block::Bytes(data.clone()));
    }
    for (entity, data) in carried.iter() {
        blocks.push(BlockKey::new(BlockKey::CARRIED, entity.0, 0), Block::Bytes(data.clone()));
    }
}
