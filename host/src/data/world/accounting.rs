//! How much of the world each plugin accounts for.

use std::{collections::BTreeMap, sync::Arc};

use super::{IdLane, PAGE_ROWS, World};
use crate::data::schema::{Catalog, DataId, Entity};

#[derive(Clone, Default)]
pub(crate) struct Accounting {
    /// The plugin that each lane of ids was given to.
    pub lanes: Vec<Arc<str>>,
    /// How many archetypes each plugin's commands have made.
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
    /// Gives a plugin a new lane of ids, or `None` once all 65,535 are taken.
    pub(crate) fn take_id_lane(&mut self, plugin: &Arc<str>) -> Option<IdLane> {
        let lane =
            u16::try_from(self.accounting.lanes.len()).ok().filter(|&lane| lane < u16::MAX)?;
        self.accounting.lanes.push(plugin.clone());
        Some(IdLane::new(lane))
    }

    /// The plugin that spawned a living entity.
    pub(crate) fn spawner_of(&self, entity: Entity) -> Option<&str> {
        self.locate(entity)?;
        entity.lane().map_or(Some("tickwright"), |lane| {
            self.accounting.lanes.get(lane).map(|plugin| &**plugin)
        })
    }

    /// How many of the entities that a plugin spawned are alive.
    pub(crate) fn entities_of(&self, plugin: &str) -> u64 {
        let lanes = self.accounting.lanes.iter().zip(self.locations.by_lane());
        lanes.filter(|&(owner, _)| **owner == *plugin).map(|(_, count)| count).sum()
    }

    /// The size of all rows of these sorted components, as `catalog` lays them out.
    pub(crate) fn bytes_in(&self, components: &[DataId], catalog: &Catalog) -> u64 {
        let mut bytes = 0;
        for archetype in &self.archetypes {
            let Some((&last, full)) = archetype.pages.split_last() else { continue };
            let counted =
                archetype.components.iter().filter(|it| components.binary_search(it).is_ok());
            let row_bytes: usize = counted.map(|&it| catalog.layout(it).row_bytes()).sum();
            bytes += (full.len() * PAGE_ROWS + self.ids(last).len()) as u64 * row_bytes as u64;
        }
        bytes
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
