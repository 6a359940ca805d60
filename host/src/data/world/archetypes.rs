//! Finding and making the archetype for a set of components.

use super::{Archetype, CommandSource, Location, World};
use crate::data::schema::DataId;

impl World {
    /// The archetype with these sorted components, made if the source's limits allow.
    pub(super) fn archetype_for(
        &mut self,
        components: &[DataId],
        source: CommandSource<'_>,
    ) -> Option<u32> {
        if let Some(&known) = self.archetype_of.get(components) {
            return Some(known);
        }
        if self.room_for_archetypes(source).least() == 0 {
            return None;
        }
        *self.accounting.archetypes.entry(source.plugin.to_owned()).or_default() += 1;
        let index = self.archetypes.len() as u32;
        let archetype =
            Archetype { components: components.into(), pages: Vec::new(), empty_page: None };
        self.archetypes.push(archetype);
        self.archetype_of.insert(components.into(), index);
        Some(index)
    }

    #[inline]
    pub(super) fn archetype_at(&self, at: Location) -> &Archetype {
        &self.archetypes[self.pages[at.page as usize].archetype as usize]
    }

    /// The archetype of the row at `at`, with `component` added if it lacks it and removed if not.
    #[inline]
    pub(super) fn archetype_toggling(
        &mut self,
        at: Location,
        component: DataId,
        source: CommandSource<'_>,
    ) -> Option<u32> {
        let edge = (self.pages[at.page as usize].archetype, component);
        if let Some(&known) = self.archetype_edges.get(&edge) {
            return Some(known);
        }
        let mut components = self.archetype_at(at).components.to_vec();
        match components.binary_search(&component) {
            Ok(index) => _ = components.remove(index),
            Err(index) => components.insert(index, component),
        }
        let archetype = self.archetype_for(&components, source)?;
        self.archetype_edges.insert(edge, archetype);
        Some(archetype)
    }
}
