//! What a world knows of its characters, and what it hears from their store.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::data::{
    character::DataHistory,
    schema::Entity,
    world::{Buffer, IdLane},
};

/// By entity, the bytes of a [`Carried`](crate::data::character::Carried).
pub(crate) type CarriedData = BTreeMap<Entity, Buffer>;

/// It is saved with the world. So after a crash, whatever the store had not answered is sent again.
#[derive(Clone, Debug, Default)]
pub(crate) struct Characters {
    /// By key, those that are in the world.
    pub held: BTreeMap<Arc<str>, Held>,
    /// By key, the player that each is wanted for.
    pub loading: BTreeMap<Arc<str>, Entity>,
    /// By number, those that have left the world and that the store has yet to take.
    pub released: BTreeMap<u64, Released>,
    /// By player, the keys to load again if their transfer fails.
    pub transferring: BTreeMap<u32, BTreeSet<Arc<str>>>,
    pub carried: Arc<CarriedData>,
    /// By plugin, the ids for its entities in characters that are loaded.
    pub lanes: BTreeMap<Arc<str>, IdLane>,
    pub lease: Option<Lease>,
    /// How many answers the store has given.
    pub answers: u64,
    pub is_store_down: bool,
    /// Rises with each change that the store should hear of at once.
    pub revision: u64,
    /// The last revision that the store said it had taken. A store with a lower one has gone back in time.
    pub stored_revision: u64,
}

impl Characters {
    /// Whether the world has data that the store lacks, or may come to lack.
    pub(crate) fn has_data(&self) -> bool {
        !self.held.is_empty() || !self.released.is_empty()
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.has_data() && self.loading.is_empty()
    }

    /// Whether the world has had all of the `sent` answers. If not, it would ask for the same again.
    pub(crate) fn has_heard(&self, sent: u64) -> bool {
        self.answers >= sent
    }
}

/// What lets a world hold characters.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Lease {
    pub id: i64,
    /// The id of the store that gave it, which stays the same if that is moved.
    pub store_id: i64,
    /// Where that store was, for messages.
    pub location: Arc<str>,
}

#[derive(Clone, Debug)]
pub(crate) struct Held {
    pub root: Entity,
    /// How often it has been loaded. A write under any other is refused.
    pub epoch: i64,
    /// Whom it was loaded for.
    pub player: Entity,
    pub history: Arc<DataHistory>,
}

#[derive(Clone, Debug)]
pub(crate) struct Released {
    pub key: Arc<str>,
    pub epoch: i64,
    /// Its JSON, or nothing if it never entered the world.
    pub data: Buffer,
}

impl Released {
    pub(crate) fn json(&self) -> &str {
        str::from_utf8(&self.data).unwrap_or_default()
    }
}

/// What came of bringing the store up to one state of the world.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct StoreAnswer {
    pub is_down: bool,
    /// The revision of the state that the store has taken, or 0.
    pub revision: u64,
    /// With a new lease, all that was held under the former one is lost.
    pub new_lease: Option<Lease>,
    /// The numbers of the released characters that it has taken.
    pub released: Vec<u64>,
    pub loads: Vec<Load>,
    /// The migrations that the loaded characters were brought up to date with.
    pub migrations: BTreeSet<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Load {
    pub key: Arc<str>,
    /// `None` unless the store has given it to this shard.
    pub epoch: Option<i64>,
    /// Its JSON, which is empty for a new one, or else the reason that systems are told.
    pub data: Result<String, String>,
}

/// The reasons in `tickwright.character-failed`.
pub(crate) mod reason {
    pub(crate) const HELD: &str = "held";
    pub(crate) const IN_USE: &str = "in-use";
    pub(crate) const STORE_DOWN: &str = "store-down";
    pub(crate) const UNFIT: &str = "unfit";
    pub(crate) const FULL: &str = "full";
    pub(crate) const BAD_KEY: &str = "bad-key";
    pub(crate) const LOST: &str = "lost";
}
