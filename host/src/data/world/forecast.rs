//! How many new archetypes a run's commands would make, so that a run can be refused whole.

use foldhash::HashMap;

use super::{Commands, Shape, World, commands::Command};
use crate::data::schema::{DataId, Entity};

/// The world as the commands so far would leave it. Archetypes that it lacks are numbered on from its own.
struct ArchetypeForecast<'w> {
    world: &'w World,
    new: Vec<Vec<DataId>>,
    /// How many of those have no component of a limited plugin's.
    new_and_plain: usize,
    new_numbers: HashMap<Vec<DataId>, usize>,
    /// Where an archetype leads if a component is put on, or taken off.
    steps: HashMap<(usize, DataId, bool), usize>,
    /// The archetype of each entity that has moved, or `None` if it is despawned.
    moved: HashMap<Entity, Option<usize>>,
}

impl World {
    /// Whether the commands would make more than `room` archetypes, if no others came before them.
    /// For a `plugin` that is trusted, those that limited ones pay for do not count.
    pub(crate) fn needs_more_archetypes<'a>(
        &self,
        queued: impl Iterator<Item = &'a Commands> + Clone,
        shapes: impl Fn(u32) -> &'a Shape,
        plugin: &str,
        room: usize,
    ) -> bool {
        let is_limited = self.limited.has(plugin);
        let present = if is_limited { self.archetypes.len() } else { self.plain_archetypes };
        if most_new_archetypes(present, queued.clone()) <= room {
            return false;
        }
        let mut commands = queued.flat_map(|it| &it.commands);
        let reshaping = commands
            .clone()
            .filter(|it| !matches!(it, Command::Despawn(_) | Command::Cancel { .. }));
        if reshaping.clone().nth(room).is_none() {
            return false;
        }
        let only_spawns = reshaping.clone().all(|it| matches!(it, Command::Spawn { .. }));
        let (new, new_and_plain, new_numbers, steps, moved) = Default::default();
        let mut forecast =
            ArchetypeForecast { world: self, new, new_and_plain, new_numbers, steps, moved };
        commands.any(|&command| {
            match command {
                Command::Spawn { shape, ids, count } => {
                    let archetype = Some(forecast.number_of(&shapes(shape).sorted));
                    let followed = if only_spawns { 0 } else { count as usize };
                    forecast.moved.extend((0..followed).map(|n| (ids.nth(n), archetype)));
                }
                Command::Insert { shape, entity } => {
                    forecast.set(entity, shapes(shape).parts[0].data, true)
                }
                Command::Remove { shape, entity } => {
                    forecast.set(entity, shapes(shape).parts[0].data, false)
                }
                Command::Cancel { .. } => {}
                Command::Despawn(entity) if only_spawns || entity.player_id().is_some() => {}
                Command::Despawn(entity) => _ = forecast.moved.insert(entity, None),
            }
            room < if is_limited { forecast.new.len() } else { forecast.new_and_plain }
        })
    }
}

/// A bound that needs no look at any one command: each entity starts in an archetype that
/// exists or is spawned, and each component that is inserted or removed doubles where it can end.
fn most_new_archetypes<'a>(present: usize, queued: impl Iterator<Item = &'a Commands>) -> usize {
    let (spawned, toggled) = queued.fold((0, 0), |(spawned, toggled), it| {
        (spawned | it.spawned_shapes, toggled | it.toggled_shapes)
    });
    let starts = present + u128::count_ones(spawned) as usize;
    let ends = starts.saturating_mul(2usize.saturating_pow(u128::count_ones(toggled)));
    ends - present
}

impl ArchetypeForecast<'_> {
    fn number_of(&mut self, components: &[DataId]) -> usize {
        let known = self.world.archetype_of.get(components).map(|&it| it as usize);
        known.or_else(|| self.new_numbers.get(components).copied()).unwrap_or_else(|| {
            let number = self.world.archetypes.len() + self.new.len();
            self.new.push(components.to_vec());
            self.new_and_plain += usize::from(!self.world.limited.owns_any(components));
            self.new_numbers.insert(components.to_vec(), number);
            number
        })
    }

    fn set(&mut self, entity: Entity, component: DataId, is_on: bool) {
        let world = self.world;
        let present = || Some(world.pages[world.locate(entity)?.page as usize].archetype as usize);
        let Some(from) = self.moved.get(&entity).copied().unwrap_or_else(present) else { return };
        let step = (from, component, is_on);
        let to = self.steps.get(&step).copied().unwrap_or_else(|| {
            let mut components = match world.archetypes.get(from) {
                Some(known) => known.components.to_vec(),
                None => self.new[from - world.archetypes.len()].clone(),
            };
            match (components.binary_search(&component), is_on) {
                (Ok(index), false) => _ = components.remove(index),
                (Err(index), true) => components.insert(index, component),
                _ => {}
            }
            let to = self.number_of(&components);
            self.steps.insert(step, to);
            to
        });
        if to != from {
            self.moved.insert(entity, Some(to));
        }
    }
}
