//! From entities in a world to a character that any shard can read.

use std::{collections::BTreeMap, hash::Hasher, sync::Arc};

use foldhash::HashMap;
use serde_json::{Map, Value, json};
use twox_hash::XxHash3_64;

use super::{CarriedData, Held};
use crate::{
    data::{
        character::{
            Carried, Character, Components, DataHistory, PLAYER, REFERENCE, SavedEntity,
            replace_references,
        },
        schema::{DataId, Entity, Layout, builtin, decode_portable},
        world::{FrozenWorld, Location},
    },
    systems::release::Release,
    util::text::printable,
};

/// What a component counts for against `characters.limited_kb`, besides its row.
const COMPONENT_OVERHEAD_BYTES: usize = 64;

/// One entity of a character.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub entity: Entity,
    pub at: Location,
    /// The place of an earlier member.
    parent: Option<usize>,
}

/// An entity and all below it, parents first. `children` gives those of one entity, in id order.
pub(super) fn family(
    (entity, at): (Entity, Location),
    children: impl Fn(Entity) -> Vec<(Entity, Location)>,
) -> Vec<Member> {
    let (mut members, mut next) = (vec![Member { entity, at, parent: None }], 0);
    while let Some(&Member { entity, .. }) = members.get(next) {
        let found = children(entity).into_iter();
        members.extend(found.map(|(entity, at)| Member { entity, at, parent: Some(next) }));
        next += 1;
    }
    members
}

pub(super) fn persists(layout: &Layout) -> bool {
    layout.persists || builtin::PERSISTENT.contains(&&*layout.name)
}

pub(crate) struct Packer<'a> {
    pub(super) world: &'a FrozenWorld,
    pub(super) release: &'a Release,
    /// The plugin of each lane of ids.
    pub(super) lanes: &'a [Arc<str>],
    pub(super) carried: &'a CarriedData,
}

impl<'a> Packer<'a> {
    fn rows(&self, at: Location) -> impl Iterator<Item = (DataId, &'a Layout, &'a [u8])> + use<'a> {
        let world = self.world;
        let all = world.archetype_at(at).components.iter().map(move |&data| {
            (data, world.catalog().layout(data), world.columns(data).row(at).unwrap_or_default())
        });
        all.filter(|(_, layout, _)| persists(layout))
    }

    /// A hash that changes with a character's data, and is much quicker than packing it.
    pub(crate) fn checksum(&self, members: &[Member], held: &Held) -> u64 {
        let mut hash = XxHash3_64::new();
        hash.write_i64(held.epoch);
        hash.write_usize(held.history.migrations.len());
        for &Member { entity, at, parent } in members {
            hash.write_u64(entity.0);
            hash.write_usize(parent.unwrap_or_default());
            for (data, _, row) in self.rows(at) {
                hash.write_u32(data.0);
                hash.write(row);
            }
        }
        hash.finish()
    }

    /// The components that each member is saved with. A member that has nothing to save, and no
    /// such member below it, gets `None`.
    fn choose(&self, key: &str, members: &[Member]) -> Vec<Option<Vec<DataId>>> {
        let Release { owners, artifacts, .. } = self.release;
        let limit = (artifacts.config.characters.limited_kb as usize) << 10;
        let (mut used, mut chosen) = (BTreeMap::<&str, usize>::new(), Vec::new());
        let mut is_kept = vec![false; members.len()];
        for (member, is_kept) in members.iter().zip(&mut is_kept) {
            let mut components = Vec::new();
            for (data, layout, row) in self.rows(member.at) {
                let owner = owners.names.get(&layout.name);
                if let Some(plugin) = owner.filter(|&it| owners.limited.contains(it)) {
                    let used = used.entry(plugin).or_default();
                    *used += row.len() + COMPONENT_OVERHEAD_BYTES;
                    if *used > limit {
                        continue;
                    }
                }
                *is_kept |= layout.persists;
                components.push(data);
            }
            *is_kept |= member.parent.is_none() || self.carried.contains_key(&member.entity);
            chosen.push(components);
        }
        for (plugin, _) in used.into_iter().filter(|&(_, bytes)| bytes > limit) {
            tracing::warn!(
                "`{plugin}` has over {} KiB in the character `{}`, and the rest is not saved; keep less there, or raise `characters.limited_kb`",
                limit >> 10,
                printable(key, 200)
            );
        }
        for (place, member) in members.iter().enumerate().rev() {
            if let Some(parent) = member.parent.filter(|_| is_kept[place]) {
                is_kept[parent] = true;
            }
        }
        chosen.into_iter().zip(is_kept).map(|(it, is_kept)| is_kept.then_some(it)).collect()
    }

    pub(crate) fn pack(&self, key: &str, members: &[Member], held: &Held) -> Character {
        let chosen = self.choose(key, members);
        let kept =
            || members.iter().zip(&chosen).filter_map(|(it, data)| Some((it, data.as_ref()?)));
        let places: HashMap<Entity, usize> = kept().map(|it| it.0.entity).zip(0..).collect();
        let owner = self.world.catalog().id(builtin::OWNER).zip(members.first());
        let owner = owner.and_then(|(data, root)| self.world.columns(data).row(root.at));
        let players = [Some(held.player), owner.map(bytemuck::pod_read_unaligned)];
        let reference = |entity: Entity| match places.get(&entity) {
            Some(place) => json!({REFERENCE: place}),
            None if entity.player_id().is_some() && players.contains(&Some(entity)) => {
                json!({REFERENCE: PLAYER})
            }
            None => Entity::NONE.to_string().into(),
        };

        let (mut history, mut entities) = (DataHistory::clone(&held.history), Vec::new());
        for (&Member { entity, at, parent }, chosen) in kept() {
            let mut components = Components::new();
            for (_, layout, row) in self.rows(at).filter(|it| chosen.contains(&it.0)) {
                let fields = layout.fields.iter().map(|it| {
                    (it.name.clone(), decode_portable(&it.ty, &row[it.span()], &reference))
                });
                components.insert(layout.name.clone(), fields.collect());
                self.note(layout, &mut history);
            }
            if let Some(carried) = self.carried.get(&entity).and_then(|it| Carried::from_bytes(it))
            {
                add_carried(&mut components, carried, &reference);
            }
            entities.push(SavedEntity {
                parent: parent.and_then(|it| places.get(&members[it].entity).copied()),
                spawner: entity
                    .lane()
                    .and_then(|it| self.lanes.get(it))
                    .filter(|it| &***it != builtin::HOST)
                    .cloned(),
                components,
            });
        }
        Character::new(history, entities)
    }

    /// Notes what a shard with other plugins must know of a component.
    fn note(&self, Layout { name, aliases, .. }: &Layout, history: &mut DataHistory) {
        let owners = &self.release.owners;
        if !aliases.is_empty() {
            history.renames.entry(name.clone()).or_default().extend(aliases.clone());
        }
        if owners.names.get(name).is_some_and(|it| owners.limited.contains(it)) {
            history.limited.insert(name.clone());
        }
        let added = owners.added_fields.get(name).into_iter().flat_map(BTreeMap::keys);
        history.limited.extend(added.map(|field| format!("{name}:{field}")));
    }
}

fn add_carried(components: &mut Components, carried: Carried, reference: &dyn Fn(Entity) -> Value) {
    let target = |it: &Value| {
        it.as_u64().map_or_else(|| json!({REFERENCE: PLAYER}), |id| reference(Entity(id)))
    };
    let portable = |mut fields: Map<String, Value>| {
        for value in fields.values_mut() {
            replace_references(value, &target);
        }
        fields
    };
    for (name, fields) in carried.fields {
        if let Some(component) = components.get_mut(&name) {
            component.extend(portable(fields));
        }
    }
    for (name, fields) in carried.components {
        components.entry(name).or_insert_with(|| portable(fields));
    }
}
