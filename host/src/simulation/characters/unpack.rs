//! From a saved character to entities in a world. What the world has no place for is carried.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Map, Value, json};

use super::{CarriedData, pack::persists, reason};
use crate::{
    data::{
        character::{Carried, Character, Components, DataHistory, REFERENCE, replace_references},
        schema::{DataId, Entity, Layout, StoredField, builtin, encode_portable},
        world::{IdLane, World},
    },
    systems::release::Release,
    util::text::printable,
};

/// The most plugins that get a lane of ids for their entities in characters. Any more use the host's.
const MAX_LANES: usize = 1024;

/// Why a character cannot enter this world.
pub(super) struct Refusal {
    /// What systems are told.
    pub reason: &'static str,
    /// What the log says.
    pub why: String,
}

impl Refusal {
    pub(super) fn unfit(why: String) -> Self {
        Self { reason: reason::UNFIT, why }
    }

    fn full(setting: &str) -> Self {
        Self { reason: reason::FULL, why: format!("the world is full; raise `{setting}`") }
    }
}

pub(super) struct Unpacker<'a> {
    pub world: &'a mut World,
    pub release: &'a Release,
    pub carried: &'a mut Arc<CarriedData>,
    pub history: &'a DataHistory,
    /// Whom it is for.
    pub player: Entity,
}

impl Unpacker<'_> {
    /// Spawns all of a character or none of it, and gives its first entity.
    pub(super) fn spawn(
        &mut self,
        key: &str,
        character: &Character,
        lanes: &mut BTreeMap<Arc<str>, IdLane>,
    ) -> Result<Entity, Refusal> {
        let count = self.world.entities_beside(builtin::HOST) + character.entities.len() as u64;
        if count > self.release.artifacts.config.limits.entities {
            return Err(Refusal::full("limits.entities"));
        }
        let ids = character.entities.iter().map(|it| self.next_id(it.spawner.as_ref(), lanes));
        let ids: Vec<Entity> =
            ids.collect::<Option<_>>().ok_or_else(|| Refusal::full("limits.entities"))?;
        let in_this_world = |target: &Value| match target.as_u64() {
            Some(place) => json!({REFERENCE: ids.get(place as usize).map_or(0, |it| it.0)}),
            None => json!({REFERENCE: target}),
        };
        for (saved, &entity) in character.entities.iter().zip(&ids) {
            let mut components = saved.components.clone();
            for value in components.values_mut().flat_map(Map::values_mut) {
                replace_references(value, &in_this_world);
            }
            let link = match saved.parent {
                Some(parent) => (builtin::CHILD_OF, "parent", bytemuck::bytes_of(&ids[parent])),
                None => (builtin::CHARACTER, "key", key.as_bytes()),
            };
            if let Err(refusal) = self.spawn_one(entity, link, components) {
                self.world.destroy(ids[0]);
                return Err(refusal);
            }
        }
        Ok(ids[0])
    }

    /// An entity stays its plugin's, which can then despawn it and has it on its account.
    fn next_id(
        &mut self,
        spawner: Option<&Arc<str>>,
        lanes: &mut BTreeMap<Arc<str>, IdLane>,
    ) -> Option<Entity> {
        let spawner = spawner.filter(|&it| lanes.len() < MAX_LANES || lanes.contains_key(it));
        let plugin = spawner.cloned().unwrap_or_else(|| builtin::HOST.into());
        let mut lane = lanes.get(&plugin).copied().or_else(|| self.world.take_id_lane(&plugin))?;
        let entity = lane.for_batch(0, 1).nth(0);
        lane.advance(1, 1);
        lanes.insert(plugin, lane);
        Some(entity)
    }

    /// `link` is a component of the host's, with its one field and that field's bytes.
    fn spawn_one(
        &mut self,
        entity: Entity,
        link: (&str, &str, &[u8]),
        components: Components,
    ) -> Result<(), Refusal> {
        let (catalog, player) = (self.world.catalog().clone(), self.player);
        let owner =
            player.player_id().map(|_| (builtin::OWNER, "player", bytemuck::bytes_of(&player)));
        let of_host = [link].into_iter().chain(owner).filter_map(|(name, field, bytes)| {
            let data = catalog.id(name)?;
            Some((data, catalog.layout(data).assemble(&[(field, bytes)])))
        });
        let of_host: Vec<_> = of_host.collect();
        // Limited plugins may have used up their sets of components, and must not keep anybody out.
        for takes_limited in [true, false] {
            let mut carried = Carried { components: components.clone(), ..Carried::default() };
            let mut rows = self.take_rows(entity, &mut carried, takes_limited)?;
            rows.extend(of_host.iter().cloned());
            rows.sort_unstable_by_key(|it| it.0);
            if self.world.create_with(entity, &rows) {
                self.keep(entity, &carried);
                return Ok(());
            }
        }
        Err(Refusal::full("limits.archetypes"))
    }

    /// Moves into the world whatever it now has a place for, of the data that an entity carries.
    pub(super) fn unpack_carried(&mut self, entity: Entity, bytes: &[u8]) {
        let (Some(at), Some(mut carried)) = (self.world.locate(entity), Carried::from_bytes(bytes))
        else {
            return;
        };
        let (catalog, mut rows) = (self.world.catalog().clone(), Vec::new());
        for (name, fields) in &mut carried.fields {
            let Some(data) = catalog.id(name) else { continue };
            let Some(old) = self.world.columns(data).row(at).map(<[u8]>::to_vec) else { continue };
            if let Ok((row, rest)) = self.fill(entity, data, old, fields) {
                rows.push((data, row));
                *fields = rest;
            }
        }
        carried.fields.retain(|_, fields| !fields.is_empty());
        let Ok(new) = self.take_rows(entity, &mut carried, true) else { return };
        for (data, row) in rows.into_iter().chain(new) {
            self.world.put(entity, data, Some(&row));
        }
        self.keep(entity, &carried);
    }

    fn keep(&mut self, entity: Entity, carried: &Carried) {
        if *carried != Carried::default() {
            Arc::make_mut(self.carried).insert(entity, carried.to_bytes().into());
        } else if self.carried.contains_key(&entity) {
            Arc::make_mut(self.carried).remove(&entity);
        }
    }

    /// Turns the carried components that this world saves with characters into stored rows.
    fn take_rows(
        &self,
        entity: Entity,
        carried: &mut Carried,
        takes_limited: bool,
    ) -> Result<Vec<(DataId, Vec<u8>)>, Refusal> {
        let (catalog, mut rows) = (self.world.catalog(), Vec::new());
        for (name, fields) in std::mem::take(&mut carried.components) {
            let is_limited = self.is_limited(&name, None);
            let known = catalog.id(&name).filter(|&it| persists(catalog.layout(it)));
            let filled = known.filter(|_| takes_limited || !is_limited).map(|data| {
                (data, self.fill(entity, data, catalog.layout(data).defaults.clone(), &fields))
            });
            match filled {
                Some((data, Ok((row, rest)))) => {
                    rows.push((data, row));
                    carried.fields.extend((!rest.is_empty()).then_some((name, rest)));
                }
                Some((_, Err(why))) if !is_limited => return Err(Refusal::unfit(why)),
                _ => _ = carried.components.insert(name, fields),
            }
        }
        Ok(rows)
    }

    /// Writes fields over a stored row, and gives it with the fields that have no place in it.
    fn fill(
        &self,
        entity: Entity,
        data: DataId,
        mut row: Vec<u8>,
        fields: &Map<String, Value>,
    ) -> Result<(Vec<u8>, Map<String, Value>), String> {
        let (layout, mut rest) = (self.world.catalog().layout(data), Map::new());
        let id = |target: &Value| target.as_u64().unwrap_or(self.player.0).into();
        for (name, value) in fields {
            let Some(field) = self.field_for(layout, name, fields) else {
                rest.insert(name.clone(), value.clone());
                continue;
            };
            let (mut local, mut bytes) = (value.clone(), row[field.span()].to_vec());
            replace_references(&mut local, &id);
            match encode_portable(&field.ty, &local, &mut bytes) {
                Ok(()) => row[field.span()].copy_from_slice(&bytes),
                Err(_) if self.is_limited(&layout.name, Some(name)) => {
                    rest.insert(name.clone(), value.clone());
                }
                Err(why) => {
                    return Err(format!(
                        "deploy the build that saved it, or mend it in an export: in field `{}` of `{}`, {why}",
                        printable(name, 100),
                        layout.name
                    ));
                }
            }
        }
        self.world.check_unique(entity, data, &row)?;
        Ok((row, rest))
    }

    /// The field that a saved one belongs in, after a rename here or on the shard that saved it.
    fn field_for<'l>(
        &self,
        layout: &'l Layout,
        name: &str,
        saved: &Map<String, Value>,
    ) -> Option<&'l StoredField> {
        let renames = self.history.renames.get(&layout.name).into_iter().flatten();
        let mut formers = renames.filter(|it| it.1 == name).map(|it| it.0);
        let field = layout.field(name).or_else(|| formers.find_map(|it| layout.field(it)))?;
        (field.name == name || !saved.contains_key(&field.name)).then_some(field)
    }

    /// Whether a component, or a field of it, is a limited plugin's or was when it was saved.
    fn is_limited(&self, component: &str, field: Option<&str>) -> bool {
        let (owners, saved) = (&self.release.owners, &self.history.limited);
        let is_added = |field: &str| {
            owners.added_fields.get(component).is_some_and(|it| it.contains_key(field))
                || saved.contains(&format!("{component}:{field}"))
        };
        owners.names.get(component).is_some_and(|it| owners.limited.contains(it))
            || saved.contains(component)
            || field.is_some_and(is_added)
    }
}
