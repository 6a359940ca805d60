//! How much of the world each plugin accounts for.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{IdLane, PAGE_ROWS, World, ids::lane_of};
use crate::schema::{Catalog, DataId, Entity};

#[derive(Clone, Default, Deserialize, Serialize)]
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

    /// Whether these lanes were given out by this world, once each, and are ahead of all its entities.
    pub(crate) fn accepts_lanes(&self, lanes: impl Iterator<Item = IdLane>) -> bool {
        let mut ends = vec![Some(0); self.tenancy.lanes.len()];
        for &entity in self.pages.iter().flat_map(|page| &*page.ids) {
            match lane_of(Entity(entity)).map(|lane| ends.get_mut(lane)) {
                Some(Some(end)) => *end = (*end).max(Some(entity)),
                Some(None) => return false,
                None => {}
            }
        }
        let mut nexts = lanes.map(|lane| lane.for_batch(0, 1).nth(0));
        nexts.all(|next| {
            lane_of(next)
                .and_then(|lane| ends.get_mut(lane)?.take())
                .is_some_and(|end| end < next.0)
        })
    }

    /// The plugin that spawned a living entity.
    pub(crate) fn spawner_of(&self, entity: Entity) -> Option<&str> {
        self.locate(entity)?;
        lane_of(entity)
            .map_or(Some("tickwright"), |lane| self.tenancy.lanes.get(lane).map(|plugin| &**plugin))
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

    /// The size of all ids, components and resources.
    pub(crate) fn row_bytes(&self) -> usize {
        let size = |data: &DataId| self.catalog.layout(*data).row_bytes();
        let pages = self.archetypes.iter().map(|it| {
            (8 + it.components.iter().map(size).sum::<usize>())
                * it.pages.iter().map(|&page| self.ids(page).len()).sum::<usize>()
        });
        pages.chain(self.catalog.layouts().iter().map(|it| it.row_bytes())).sum()
    }

    pub(crate) fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }
}
