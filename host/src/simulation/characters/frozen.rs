//! A world's characters at one moment, for the thread that talks to their store.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use foldhash::HashMap;

use super::{
    Characters, Held, Load,
    pack::{Member, Packer, family},
    reason,
    unpack::Unpacker,
};
use crate::{
    data::{
        character::Character,
        schema::{DataKind, Entity, builtin},
        world::{FrozenWorld, Location, World},
    },
    simulation::{Simulation, migrate::StagedMigration},
    systems::{
        api::Moment,
        executor::{Environment, Executor, SystemStates, exclusive},
        release::Release,
    },
    util::text::{plugin_of, printable},
};

/// It shares its rows with the live world.
pub(crate) struct FrozenCharacters {
    pub state: Characters,
    pub release: Arc<Release>,
    /// The next tick.
    pub moment: Moment,
    /// `None` if there are no characters, and none is wanted.
    world: Option<(FrozenWorld, Vec<Arc<str>>)>,
    environment: Environment,
}

/// A held character's key, and its entities.
pub(crate) struct Family<'a> {
    pub key: &'a Arc<str>,
    pub held: &'a Held,
    pub members: Vec<Member>,
}

impl Simulation {
    pub(crate) fn freeze_characters(&self) -> FrozenCharacters {
        let state = self.state.characters.clone();
        FrozenCharacters {
            world: (!state.is_empty()).then(|| (self.world.freeze(), self.world.lanes().to_vec())),
            state,
            release: self.release.clone(),
            moment: self.moment(),
            environment: self.executor.environment().on_one_thread(),
        }
    }
}

impl FrozenCharacters {
    /// Every held character, and what packs them. It takes time by the child in the world.
    pub(crate) fn families(&self) -> Option<(Packer<'_>, Vec<Family<'_>>)> {
        let (world, lanes) = self.world.as_ref().filter(|_| !self.state.held.is_empty())?;
        let rows_with = |name: &str| {
            let data = world.catalog().id(name).into_iter();
            data.flat_map(|data| world.pages_with(data).map(move |page| (data, page))).flat_map(
                |(data, page)| {
                    (0..).zip(world.ids(page)).filter_map(move |(row, &entity)| {
                        let at = Location { page, row };
                        Some((entity, at, world.columns(data).row(at)?))
                    })
                },
            )
        };
        let roots: HashMap<Entity, Location> =
            rows_with(builtin::CHARACTER).map(|(entity, at, _)| (entity, at)).collect();
        let links = rows_with(builtin::CHILD_OF).filter(|it| !roots.contains_key(&it.0));
        let mut links: Vec<(Entity, Entity, Location)> =
            links.map(|(child, at, row)| (bytemuck::pod_read_unaligned(row), child, at)).collect();
        links.sort_unstable();
        let children = |parent: Entity| {
            let rest = &links[links.partition_point(|it| it.0 < parent)..];
            rest.iter().take_while(|it| it.0 == parent).map(|it| (it.1, it.2)).collect()
        };
        let families = self.state.held.iter().filter_map(|(key, held)| {
            Some(Family {
                key,
                held,
                members: family((held.root, *roots.get(&held.root)?), children),
            })
        });
        let packer = Packer { world, release: &self.release, lanes, carried: &self.state.carried };
        Some((packer, families.collect()))
    }

    /// What the world is to be told of a character that the store has given it.
    pub(crate) fn load(&self, key: &Arc<str>, epoch: i64, json: String) -> Load {
        let data = self.migrate(key, json).map_err(|why| {
            tracing::error!("cannot load the character `{}`: {why}", printable(key, 200));
            reason::UNFIT.to_owned()
        });
        Load { key: key.clone(), epoch: Some(epoch), data }
    }

    /// Gives a character's JSON as it is after the migrations that it has not had. Each runs in a
    /// world that holds nothing but this character and the resources.
    fn migrate(&self, key: &str, json: String) -> Result<String, String> {
        let names: BTreeSet<&Arc<str>> = self.release.migration_names().collect();
        if json.is_empty() || names.is_empty() {
            return Ok(json);
        }
        let mut character = Character::from_json(&json)?;
        if names.iter().all(|&it| character.history.migrations.contains(it)) {
            return Ok(json);
        }
        for name in self.release.migration_names() {
            if character.history.migrations.contains(name) {
                continue;
            }
            match self.run_migration(key, name, &character) {
                Ok(migrated) => {
                    character = migrated.unwrap_or(character);
                    character.history.migrations.insert(name.clone());
                }
                Err(why) if self.release.artifacts.is_limited(plugin_of(name)) => {
                    tracing::warn!(
                        "a character is loaded without the migration `{name}`, as {why}"
                    );
                }
                Err(why) => return Err(format!("the migration `{name}` failed on it, as {why}")),
            }
        }
        Ok(character.to_json())
    }

    /// `None` if the character has none of the old data.
    fn run_migration(
        &self,
        key: &str,
        name: &str,
        character: &Character,
    ) -> Result<Option<Character>, String> {
        let saved = |component: &str, field: Option<&str>| {
            let mut rows = character.entities.iter().filter_map(|it| it.components.get(component));
            rows.any(|fields| field.is_none_or(|it| fields.contains_key(it)))
        };
        let bound = self.release.migration_for_character(name, saved).map_err(|it| it.reason)?;
        let Some((catalog, migration)) = bound else { return Ok(None) };
        let mut world = World::default();
        world.adopt(Arc::new(catalog));
        if let Some((live, _)) = &self.world {
            for (data, layout) in live.catalog().all().filter(|it| it.1.kind == DataKind::Resource)
            {
                let row = live.columns(data).row(Location::RESOURCE);
                if let Some(row) =
                    row.filter(|_| layout.fields == world.catalog().layout(data).fields)
                {
                    world.put_resource(data, row);
                }
            }
        }
        let (release, history, player) = (&*self.release, &character.history, Entity::of_player(0));
        let mut carried = Arc::default();
        let root = Unpacker { world: &mut world, release, carried: &mut carried, history, player }
            .spawn(key, character, &mut BTreeMap::new())
            .map_err(|it| it.why)?;

        let mut executor = Executor::new(self.environment.clone(), SystemStates::default())
            .map_err(|it| it.to_string())?;
        let mut world = Arc::new(world);
        let staged = StagedMigration::new(&self.environment, migration).map_err(|it| it.reason)?;
        staged.run(&mut executor, &mut world, self.moment)?;

        let world = exclusive(&mut world);
        let packer =
            Packer { world: &world.freeze(), release, lanes: world.lanes(), carried: &carried };
        let held = Held { root, epoch: 0, player, history: history.clone().into() };
        Ok(Some(packer.pack(key, &super::members_of(world, root), &held)))
    }
}
