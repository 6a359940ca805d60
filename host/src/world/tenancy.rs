//! How much of the world each plugin accounts for.

use std::{collections::BTreeMap, sync::Arc};

use super::{IdLane, PAGE_ROWS, World, ids::lane_of};
use crate::schema::{Catalog, DataId, Entity};

#[derive(Clone, Default)]
pub(super) struct Tenancy {
    /// The plugin that each lane of ids was given to.
    lanes: Vec<Arc<str>>,
    /// How many archetypes each plugin's commands have made.
    pub archetypes: BTreeMap<String, usize>,
}

impl World {
    /// `None` once all 65,535 lanes are taken.
    pub(crate) fn take_id_lane(&mut self, plugin: &Arc<str>) -> Option<IdLane> {
        let lane = u16::try_from(self.tenancy.lanes.len()).ok().filter(|&lane| lane < u16::MAX)?;
        self.tenancy.lanes.push(plugin.clone());
        Some(IdLane::new(lane))
    }

    /// The plugin that spawned a living entity.
    pub(crate) fn spawner_of(&self, entity: Entity) -> Option<&str> {
        self.locate(entity).and(self.tenancy.lanes.get(lane_of(entity))).map(|plugin| &**plugin)
    }

    /// How many of the entities that a plugin spawned are alive.
    pub(crate) fn entities_of(&self, plugin: &str) -> u64 {
        let lanes = self.tenancy.lanes.iter().zip(self.locations.by_lane());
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

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.catalog
    }
}
