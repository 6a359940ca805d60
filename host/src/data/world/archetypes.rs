//! Finding and making the archetype for a set of components.
//!
//! An archetype counts for the plugin whose command made it. But one that has a limited plugin's
//! component never counts for a trusted plugin, which did not ask for it.

use std::sync::Arc;

use super::{Archetype, ArchetypeCounts, CommandSource, Location, MAX_PAGES, World};
use crate::data::schema::DataId;

/// Each archetype may have a page that is not full and an empty one. This leaves half of the page
/// numbers for full pages, which is what `limits.entities` can ask for, for trusted plugins and for
/// limited ones.
const MAX_ARCHETYPES: usize = MAX_PAGES / 4;
/// Trusted commands on limited plugins' rows can take those past their limits. All of them together
/// may have this many times as many archetypes as the source may give the world.
const LIMITED_FACTOR: usize = 2;

impl World {
    /// How many archetypes count for a plugin.
    pub(crate) fn archetypes_of(&self, plugin: &str) -> usize {
        self.accounting.archetypes.get(plugin).copied().unwrap_or(0)
    }

    /// How many count for limited plugins, up to `most` for each.
    fn archetypes_of_limited(&self, most: usize) -> usize {
        self.limited
            .plugins()
            .fold(0, |sum, it| self.archetypes_of(it).min(most).saturating_add(sum))
    }

    /// How many more archetypes the world may have, and how many more the source may make.
    pub(crate) fn room_for_archetypes(&self, source: CommandSource<'_>) -> ArchetypeCounts {
        let (ArchetypeCounts { world, plugin }, all) =
            (source.max_archetypes, self.archetypes.len());
        let mut counted = all.saturating_sub(self.archetypes_of_limited(usize::MAX));
        if self.limited.has(source.plugin) {
            counted = counted.saturating_add(self.archetypes_of_limited(plugin));
        }
        ArchetypeCounts {
            world: world.saturating_sub(counted).min(MAX_ARCHETYPES.saturating_sub(all)),
            plugin: plugin.saturating_sub(self.archetypes_of(source.plugin)),
        }
    }

    /// The limited plugin that pays for a trusted source's archetype: the one that has most already.
    fn payer_for(&self, components: &[DataId], source: CommandSource<'_>) -> Option<Arc<str>> {
        let owners = components.iter().filter_map(|&it| self.limited.owner_of(it));
        owners
            .max_by_key(|it| self.archetypes_of(it))
            .filter(|_| !self.limited.has(source.plugin))
            .cloned()
    }

    /// The archetype with these sorted components, made if the source's limits allow.
    pub(super) fn archetype_for(
        &mut self,
        components: &[DataId],
        source: CommandSource<'_>,
    ) -> Option<u32> {
        if let Some(&known) = self.archetype_of.get(components) {
            return Some(known);
        }
        let payer = self.payer_for(components, source);
        let most =
            source.max_archetypes.world.saturating_mul(LIMITED_FACTOR).min(MAX_ARCHETYPES / 2);
        let has_room = match payer {
            Some(_) => {
                self.archetypes_of_limited(usize::MAX) < most
                    && self.archetypes.len() < MAX_ARCHETYPES
            }
            None => self.room_for_archetypes(source).least() > 0,
        };
        if !has_room {
            return None;
        }
        let made = self
            .accounting
            .archetypes
            .entry(payer.as_deref().unwrap_or(source.plugin).to_owned())
            .or_default();
        *made = made.saturating_add(1);
        self.plain_archetypes += usize::from(!self.limited.owns_any(components));
        let index = self.archetypes.len() as u32;
        let is_tracked = components.iter().any(|&it| self.is_tracked(it));
        let archetype = Archetype {
            components: components.into(),
            pages: Vec::new(),
            empty_page: None,
            is_tracked,
        };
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
