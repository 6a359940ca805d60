//! Characters come into the world and leave it. Their store is reached only through the world's
//! state, which it is shown, and through the answers that it gives as inputs.

mod frozen;
mod pack;
mod state;
mod unpack;

use std::{collections::BTreeSet, ops::Range, sync::Arc};

pub(crate) use frozen::{Family, FrozenCharacters};
pub(crate) use state::{CarriedData, Characters, Held, Lease, Load, Released, StoreAnswer, reason};

use self::{
    pack::{Member, Packer, family},
    unpack::{Refusal, Unpacker},
};
use super::Simulation;
use crate::{
    data::{
        character::{Character, DataHistory, SavedEntity, is_valid_key},
        schema::{Catalog, DataId, Entity, Layout, builtin, stored_length},
        world::{Buffer, World},
    },
    systems::{
        api::{Mail, SentMail},
        executor::exclusive,
        release::Release,
    },
    util::text::printable,
};

/// A player, and the key of the character that they are to have.
type Request = (Entity, Arc<str>);

/// The entities of one character. Another character below it is not among them.
fn members_of(world: &World, root: Entity) -> Vec<Member> {
    let tag = world.catalog().id(builtin::CHARACTER);
    let children = |parent| {
        let all = world.children_of(parent).into_iter();
        let located = all.filter_map(|it| Some((it, world.locate(it)?)));
        located.filter(|it| tag.is_none_or(|tag| world.columns(tag).row(it.1).is_none())).collect()
    };
    world.locate(root).map_or_else(Vec::new, |at| family((root, at), children))
}

fn owner_of(world: &World, entity: Entity) -> Option<Entity> {
    let owners = world.columns(world.catalog().id(builtin::OWNER)?);
    owners.row(world.locate(entity)?).map(bytemuck::pod_read_unaligned)
}

/// Following a deploy.
impl Characters {
    /// Gives plugins that have just come the data that was carried for them.
    pub(super) fn unpack_carried(&mut self, world: &mut World, old: &Catalog, release: &Release) {
        let mut saved = release.catalog.all().filter(|it| it.1.persists);
        let is_new = |(data, layout): (DataId, &Layout)| {
            old.layouts().get(data.index()).is_none_or(|it| **it != *layout)
        };
        if self.carried.is_empty() || !saved.any(is_new) {
            return;
        }
        let histories: foldhash::HashMap<Entity, &DataHistory> =
            self.held.values().map(|it| (it.root, &*it.history)).collect();
        for (&entity, bytes) in self.carried.clone().iter() {
            let history = world.line_of(entity).find_map(|it| histories.get(&it).copied());
            let player = owner_of(world, entity).unwrap_or_default();
            let (carried, none) = (&mut self.carried, DataHistory::default());
            Unpacker { world, release, carried, history: history.unwrap_or(&none), player }
                .unpack_carried(entity, bytes);
        }
    }

    /// Notes migrations that have run on the world, and so on every character in it.
    pub(super) fn note_migrations(&mut self, names: &[String]) {
        for held in self.held.values_mut().filter(|_| !names.is_empty()) {
            Arc::make_mut(&mut held.history)
                .migrations
                .extend(names.iter().map(|it| it.as_str().into()));
        }
    }
}

/// Coming.
impl Simulation {
    /// The requests among these events of a queue.
    pub(super) fn load_requests(&self, event: DataId, numbers: Range<u64>) -> Vec<Request> {
        let (layout, mut requests) = (self.world.catalog().layout(event), Vec::new());
        if layout.name == builtin::LOAD_CHARACTER
            && let Some((player, key)) = layout.field("player").zip(layout.field("key"))
        {
            self.world.queue(event).visit(numbers, |_, row| {
                let text = &row[key.span()];
                let key = String::from_utf8_lossy(&text[4..][..stored_length(text)]);
                requests.push((bytemuck::pod_read_unaligned(&row[player.span()]), key.into()));
            });
        }
        requests
    }

    /// The requests that this tick's runs have committed.
    pub(super) fn emitted_load_requests(&self) -> Vec<Request> {
        let event = self.release.catalog.id(builtin::LOAD_CHARACTER);
        let wired = event.and_then(|it| Some((it, self.release.bindings.events.get(&it)?)));
        let Some((event, wiring)) = wired else { return Vec::new() };
        let queue = self.world.queue(event);
        self.load_requests(event, queue.end()..queue.end_for(wiring.producers))
    }

    fn has_left(&self, player: Entity) -> bool {
        player.player_id().is_some_and(|id| !self.state.roster.present.contains_key(&id))
    }

    pub(super) fn request_loads(&mut self, requests: Vec<Request>) {
        for (player, key) in requests {
            if let Err(reason) = self.request_load(player, &key) {
                self.queue_failure(player, &key, reason);
            }
        }
    }

    fn request_load(&mut self, player: Entity, key: &Arc<str>) -> Result<(), &'static str> {
        if self.has_left(player) {
            return Ok(());
        } else if !is_valid_key(key) {
            return Err(reason::BAD_KEY);
        }
        let Characters { held, loading, released, .. } = &self.state.characters;
        let root = held.get(key).map(|it| it.root);
        let user = root.and_then(|it| owner_of(&self.world, it)).or(loading.get(key).copied());
        if user.is_some_and(|it| it != player && it.player_id().is_some() && !self.has_left(it)) {
            return Err(reason::IN_USE);
        }
        if let Some(root) = root {
            if let Some(owner) = player.player_id().and(self.release.catalog.id(builtin::OWNER)) {
                exclusive(&mut self.world).put(root, owner, Some(bytemuck::bytes_of(&player)));
            }
            self.queue_loaded(player, key, root, false);
            return Ok(());
        }
        let capacity = self.config().characters.capacity as usize;
        if !loading.contains_key(key) && held.len() + loading.len() + released.len() >= capacity {
            return Err(reason::FULL);
        }
        let characters = &mut self.state.characters;
        // To take it back now would race the shard that the player is going to.
        if let Some(keys) = player.player_id().and_then(|it| characters.transferring.get_mut(&it)) {
            return if keys.contains(key) { Ok(()) } else { Err(reason::IN_USE) };
        }
        if characters.loading.insert(key.clone(), player).is_none() {
            characters.revision += 1;
        }
        Ok(())
    }

    pub(super) fn apply_store_answer(&mut self, answer: &StoreAnswer) {
        if let Some(lease) = &answer.new_lease {
            self.lose_characters();
            self.state.characters.lease = Some(lease.clone());
        }
        let stored = &mut self.state.characters.stored_revision;
        *stored = answer.revision.max(*stored);
        let Characters { released, answers, revision, is_store_down, carried, .. } =
            &mut self.state.characters;
        (*answers, *revision, *is_store_down) = (*answers + 1, *revision + 1, answer.is_down);
        for number in &answer.released {
            released.remove(number);
        }
        if carried.keys().any(|&it| !self.world.contains(it)) {
            Arc::make_mut(carried).retain(|&it, _| self.world.contains(it));
        }
        // If a deploy has brought a migration meanwhile, the store is asked again.
        let is_current = self.release.migration_names().all(|it| answer.migrations.contains(it));
        for load in &answer.loads {
            if is_current
                || load.data.is_err()
                || !self.state.characters.loading.contains_key(&load.key)
            {
                self.finish_load(load);
            }
        }
    }

    fn finish_load(&mut self, Load { key, epoch, data }: &Load) {
        let player = self.state.characters.loading.remove(key).filter(|&it| !self.has_left(it));
        if let Some(player) = player {
            let reason = match (data, epoch) {
                (Err(reason), _) => reason,
                (Ok(json), epoch) => {
                    match self.spawn_character(key, epoch.unwrap_or(0), json, player) {
                        Ok(root) => return self.queue_loaded(player, key, root, json.is_empty()),
                        Err(Refusal { reason, why }) => {
                            tracing::error!(
                                "cannot load the character `{}`: {why}",
                                printable(key, 200)
                            );
                            reason
                        }
                    }
                }
            };
            self.queue_failure(player, key, reason);
        }
        if let Some(epoch) = *epoch {
            self.send_back(key.clone(), epoch, Buffer::default());
        }
    }

    fn spawn_character(
        &mut self,
        key: &Arc<str>,
        epoch: i64,
        json: &str,
        player: Entity,
    ) -> Result<Entity, Refusal> {
        let character = if json.is_empty() {
            let migrations = self.release.migration_names().cloned().collect();
            let history = DataHistory { migrations, ..DataHistory::default() };
            Character::new(history, vec![SavedEntity::default()])
        } else {
            Character::from_json(json).map_err(Refusal::unfit)?
        };
        let (world, release) = (exclusive(&mut self.world), &*self.release);
        let Characters { held, carried, lanes, .. } = &mut self.state.characters;
        let root = Unpacker { world, release, carried, history: &character.history, player }
            .spawn(key, &character, lanes)?;
        world.protect_character(root);
        held.insert(key.clone(), Held { root, epoch, player, history: character.history.into() });
        Ok(root)
    }

    fn queue_loaded(&mut self, player: Entity, key: &str, root: Entity, created: bool) {
        self.queue_builtin(
            builtin::CHARACTER_LOADED,
            &[
                ("player", bytemuck::bytes_of(&player)),
                ("key", key.as_bytes()),
                ("character", bytemuck::bytes_of(&root)),
                ("created", &[created.into()]),
            ],
        );
    }

    fn queue_failure(&mut self, player: Entity, key: &str, reason: &str) {
        let player = ("player", bytemuck::bytes_of(&player));
        let fields = [player, ("key", key.as_bytes()), ("reason", reason.as_bytes())];
        self.queue_builtin(builtin::CHARACTER_FAILED, &fields);
    }
}

/// Going.
impl Simulation {
    fn send_back(&mut self, key: Arc<str>, epoch: i64, data: Buffer) {
        let characters = &mut self.state.characters;
        characters.revision += 1;
        characters.released.insert(characters.revision, Released { key, epoch, data });
    }

    /// Packs the characters that `pick` picks, takes them out of the world, and gives their keys.
    fn release_where(&mut self, pick: impl Fn(&World, Entity) -> bool) -> BTreeSet<Arc<str>> {
        let all = self.state.characters.held.extract_if(.., |_, it| pick(&self.world, it.root));
        let picked: Vec<_> = all.collect();
        if picked.is_empty() {
            return BTreeSet::new();
        }
        let (world, carried) = (self.world.freeze(), &self.state.characters.carried);
        let packer =
            Packer { world: &world, release: &self.release, lanes: self.world.lanes(), carried };
        let pack = |(key, held): &(Arc<str>, Held)| {
            let members = members_of(&self.world, held.root);
            let json = (!members.is_empty()).then(|| packer.pack(key, &members, held).to_json());
            Buffer::new(json.unwrap_or_default().into_bytes())
        };
        let packed: Vec<Buffer> = picked.iter().map(pack).collect();
        // While it is held, each despawn would copy its page.
        drop(world);
        for ((key, held), data) in picked.iter().zip(packed) {
            exclusive(&mut self.world).destroy_character(held.root);
            self.send_back(key.clone(), held.epoch, data);
        }
        picked.into_iter().map(|it| it.0).collect()
    }

    /// Releases the characters that something has despawned. That may despawn others below them.
    pub(super) fn release_despawned_characters(&mut self) {
        while !self.state.characters.held.is_empty() {
            let despawned =
                BTreeSet::from_iter(exclusive(&mut self.world).take_despawned_characters());
            if despawned.is_empty() {
                return;
            }
            self.release_where(|_, root| despawned.contains(&root));
        }
    }

    /// Releases the characters that these players own.
    pub(super) fn release_characters_of(
        &mut self,
        players: &BTreeSet<Entity>,
    ) -> BTreeSet<Arc<str>> {
        self.release_where(|world, root| {
            owner_of(world, root).is_some_and(|it| players.contains(&it))
        })
    }

    pub(super) fn release_all_characters(&mut self) {
        self.state.characters.loading.clear();
        self.release_where(|_, _| true);
    }

    /// Releases the characters of the players whom this mail transfers. If they could not arrive, the
    /// transfer fails here and they stay.
    pub(super) fn begin_transfers(&mut self, mail: &mut Vec<SentMail>) {
        if self.state.characters.is_empty() {
            return;
        }
        mail.retain(|sent| match &sent.mail {
            &Mail::Transfer { player, ref shard, .. } => self.begin_transfer(player, shard),
            _ => true,
        });
    }

    fn begin_transfer(&mut self, player: Entity, shard: &str) -> bool {
        let Characters { held, loading, is_store_down, .. } = &self.state.characters;
        let has_any = held.values().any(|it| owner_of(&self.world, it.root) == Some(player))
            || loading.values().any(|&it| it == player);
        let Some(id) = player.player_id().filter(|_| has_any && !self.has_left(player)) else {
            return true;
        };
        let is_known = self.config().shards.contains_key(shard);
        if !is_known || *is_store_down {
            let reason = if is_known { reason::STORE_DOWN } else { "unknown-shard" };
            self.queue_player_event(builtin::TRANSFER_FAILED, id, &[("reason", reason.as_bytes())]);
            return false;
        }
        let mut keys = self.release_characters_of(&BTreeSet::from([player]));
        let Characters { loading, transferring, .. } = &mut self.state.characters;
        keys.extend(loading.extract_if(.., |_, it| *it == player).map(|it| it.0));
        transferring.entry(id).or_default().extend(keys);
        true
    }

    /// Gives a player who is still here their characters back.
    pub(super) fn end_transfer(&mut self, player: u32) {
        let keys = self.state.characters.transferring.remove(&player).unwrap_or_default();
        self.request_loads(keys.into_iter().map(|it| (Entity::of_player(player), it)).collect());
    }

    /// Drops every character unsaved, as other shards may have them by now. What was to be confirmed
    /// of them will never be true.
    fn lose_characters(&mut self) {
        if self.state.characters.has_data() {
            self.drop_held_events();
        }
        self.state.characters.released.clear();
        for (key, Held { root, .. }) in std::mem::take(&mut self.state.characters.held) {
            let player = owner_of(&self.world, root).unwrap_or_default();
            exclusive(&mut self.world).destroy_character(root);
            self.queue_failure(player, &key, reason::LOST);
        }
        exclusive(&mut self.world).take_despawned_characters();
    }
}
