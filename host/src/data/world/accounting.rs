//! How much of the world each plugin accounts for.

use std::{collections::BTreeMap, sync::Arc};

use super::{IdLane, World};
use crate::data::schema::{Catalog, DataId, Entity, builtin};

#[derive(Clone, Default)]
pub(crate) struct Accounting {
    /// The plugin that each lane of ids was given to.
    pub lanes: Vec<Arc<str>>,
    /// How many archetypes count for each plugin.
    pub archetypes: BTreeMap<String, usize>,
}

/// A number of archetypes in the whole world, and of those that one plugin's commands have made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ArchetypeCounts {
    pub world: usize,
    pub plugin: usize,
}

impl ArchetypeCounts {
    pub(crate) fn least(self) -> usize {
        self.world.min(self.plugin)
    }
}

impl World {
    /// Gives a plugin a new lane of ids, or `None` once all 65,535 are taken. A limited plugin gets
    /// none of the second half.
    pub(crate) fn take_id_lane(&mut self, plugin: &Arc<str>) -> Option<IdLane> {
        let most = if self.limited.has(plugin) { u16::MAX / 2 } else { u16::MAX };
        let lane = u16::try_from(self.accounting.lanes.len()).ok().filter(|&lane| lane < most)?;
        self.accounting.lanes.push(plugin.clone());
        Some(IdLane::new(lane))
    }

    /// The plugin that spawned a living entity.
    pub(crate) fn spawner_of(&self, entity: Entity) -> Option<&str> {
        self.locate(entity)?;
        entity.lane().map_or(Some(builtin::HOST), |lane| {
            self.accounting.lanes.get(lane).map(|plugin| &**plugin)
        })
    }

    /// The plugin that has spawned this id, or would.
    pub(crate) fn lane_owner(&self, entity: Entity) -> Option<&Arc<str>> {
        self.accounting.lanes.get(entity.lane()?)
    }

    /// The plugin that each lane of ids was given to.
    pub(crate) fn lanes(&self) -> &[Arc<str>] {
        &self.accounting.lanes
    }

    /// How many of the entities that a plugin spawned are alive.
    pub(crate) fn entities_of(&self, plugin: &str) -> u64 {
        let lanes = self.accounting.lanes.iter().zip(self.locations.by_lane());
        lanes.filter(|&(owner, _)| **owner == *plugin).map(|(_, count)| count).sum()
    }

    /// The living entities that count towards the world's limit when `plugin` spawns. For a trusted
    /// one, those of limited plugins do not.
    pub(crate) fn entities_beside(&self, plugin: &str) -> u64 {
        let others = self.limited.plugins().filter(|_| !self.limited.has(plugin));
        self.entity_count() as u64 - others.map(|it| self.entities_of(it)).sum::<u64>()
    }

    /// The size of all rows of these components and of these events' timers, with their indexes, as
    /// `catalog` lays them out.
    pub(crate) fn bytes_in(&self, components: &[DataId], catalog: &Catalog) -> u64 {
        let rows = |data: DataId| self.stores.get(data.index()).map_or(0, |it| it.read().rows);
        components
            .iter()
            .map(|&it| rows(it) as u64 * catalog.layout(it).entity_bytes() as u64)
            .sum()
    }

    /// The size of all ids, components and resources.
    pub(crate) fn row_bytes(&self) -> usize {
        let size = |data: &DataId| self.catalog.layout(*data).row_bytes();
        let pages = self.archetypes.iter().map(|it| {
            (8 + it.components.iter().map(size).sum::<usize>())
                * it.pages.iter().map(|&page| self.ids(page).len()).sum::<usize>()
        });
        pages.chain(self.catalog.layouts().iter().map(|it| it.row_bytes())).sum()
    }
}
