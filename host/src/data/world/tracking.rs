//! Tells whatever follows single rows that one has come or gone: indexes, the hierarchy, the order of
//! timers and the queues of removals.
//!
//! Each archetype knows whether it has any such component, so other entities cost one check.

use super::{IdRange, Location, World, editor::Editor};
use crate::data::schema::{DataId, Entity};

/// Where a component's removals go.
pub(crate) struct Removals {
    pub queue: DataId,
    /// The systems that take them, by their places in the plan, if all of those are limited.
    pub payers: Vec<usize>,
}

/// Why a row is no longer there.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Loss {
    /// Another takes its place at once.
    Overwritten,
    Removed,
    Despawned,
}

impl World {
    #[inline]
    pub(super) fn is_tracked(&self, component: DataId) -> bool {
        self.tracked.contains(component.index())
    }

    /// Queues the removals of these components from now on, and of no others.
    pub(crate) fn set_removals(&mut self, removals: impl Iterator<Item = (DataId, Removals)>) {
        self.removals = removals.collect();
        self.find_tracked();
    }

    pub(super) fn find_tracked(&mut self) {
        let indexed = self.catalog.all().filter(|(_, it)| !it.indexes.is_empty()).map(|it| it.0);
        let builtin = self.builtin.iter().flat_map(|it| [it.child_of, it.timer]);
        let all = indexed.chain(builtin).chain(self.removals.keys().copied());
        self.tracked = all.map(DataId::index).collect();
        for archetype in &mut self.archetypes {
            archetype.is_tracked =
                archetype.components.iter().any(|it| self.tracked.contains(it.index()));
        }
    }

    /// Builds all that follows rows, for a world that has just been given them.
    pub(super) fn track_all(&mut self) {
        for (data, layout) in self.catalog.clone().all().filter(|(_, it)| !it.indexes.is_empty()) {
            self.rebuild_indexes(data, layout);
        }
        let Some(builtin) = self.builtin else { return };
        for component in [builtin.child_of, builtin.timer] {
            let columns = self.columns(component).clone();
            for page in self.pages_with(component).collect::<Vec<_>>() {
                let archetype = self.pages[page.page as usize].archetype;
                for at in page.rows() {
                    let entity = self.ids(at.page)[usize::from(at.row)];
                    self.track_builtin(
                        entity,
                        archetype,
                        component,
                        columns.row(at).unwrap_or_default(),
                    );
                }
            }
        }
    }

    /// Follows a new row of a timer or a child. False if the child cannot have that parent.
    fn track_builtin(
        &mut self,
        entity: Entity,
        archetype: u32,
        component: DataId,
        row: &[u8],
    ) -> bool {
        match self.builtin {
            Some(builtin) if component == builtin.timer => {
                self.set_timer(entity, archetype, row, true)
            }
            Some(builtin) if component == builtin.child_of => {
                let parent = bytemuck::pod_read_unaligned(row);
                if !self.contains(parent) || !self.hierarchy.can_link(entity, parent) {
                    return false;
                }
                self.hierarchy.link(entity, parent);
            }
            _ => {}
        }
        true
    }
}

impl Editor<'_> {
    /// Calls `action` with a copy of a row, since the editor may hold its page.
    fn with_row<R>(
        &mut self,
        at: Location,
        place: usize,
        action: impl FnOnce(&mut World, u32, DataId, &[u8]) -> R,
    ) -> R {
        let mut row = std::mem::take(&mut self.scratch.row);
        self.row(at, place).clone_into(&mut row);
        let archetype = self.world.pages[at.page as usize].archetype;
        let component = self.world.archetypes[archetype as usize].components[place];
        if self.charges_upkeep {
            self.world.limited.charge_tracked_row(component);
        }
        let result = action(self.world, archetype, component, &row);
        self.scratch.row = row;
        result
    }

    /// Follows the new row of the tracked component at `place` in the archetype. False if it makes the
    /// entity a child that it cannot be.
    pub(super) fn track(&mut self, entity: Entity, at: Location, place: usize) -> bool {
        self.with_row(at, place, |world, archetype, component, row| {
            for index in &mut world.stores[component.index()].get_mut().indexes {
                index.insert(entity, row);
            }
            if world.builtin.is_some_and(|it| it.child_of == component) {
                world.hierarchy.unsettle(entity);
            }
            world.track_builtin(entity, archetype, component, row)
        })
    }

    /// Follows the loss of a row that is still there.
    pub(super) fn untrack(&mut self, entity: Entity, at: Location, place: usize, loss: Loss) {
        let charges_upkeep = self.charges_upkeep;
        let mut removal = std::mem::take(&mut self.scratch.removal);
        self.with_row(at, place, |world, archetype, component, row| {
            for index in &mut world.stores[component.index()].get_mut().indexes {
                index.remove(entity, row);
            }
            match world.builtin {
                Some(it) if component == it.timer => world.set_timer(entity, archetype, row, false),
                Some(it) if component == it.child_of => world.hierarchy.unlink(entity),
                _ => {}
            }
            if loss != Loss::Overwritten
                && let Some(Removals { queue, payers }) = world.removals.get(&component)
            {
                row.clone_into(&mut removal);
                removal.extend(entity.0.to_le_bytes());
                removal.push((loss == Loss::Despawned).into());
                world.queues[queue.index()].inject(&removal);
                for &system in payers.iter().filter(|_| charges_upkeep) {
                    world.limited.charge_removal(system, row.len());
                }
            }
        });
        self.scratch.removal = removal;
    }

    /// Follows the loss of each tracked row that `is_lost` picks.
    #[cold]
    pub(super) fn untrack_each(
        &mut self,
        entity: Entity,
        at: Location,
        loss: Loss,
        is_lost: impl Fn(&World, DataId) -> bool,
    ) {
        for place in 0..self.world.archetype_at(at).components.len() {
            let component = self.world.archetype_at(at).components[place];
            if self.world.is_tracked(component) && is_lost(self.world, component) {
                self.untrack(entity, at, place, loss);
            }
        }
    }

    /// Follows new entities, and despawns again those that cannot have the parent that they name.
    /// Gives their number.
    #[cold]
    pub(super) fn track_spawned(&mut self, ids: IdRange, count: usize) -> u64 {
        let mut orphans = 0;
        for entity in (0..count).map(|n| ids.nth(n)) {
            let Some(at) = self.world.locate(entity) else { continue };
            let mut has_a_place = true;
            for place in 0..self.world.archetype_at(at).components.len() {
                if self.world.is_tracked(self.world.archetype_at(at).components[place]) {
                    has_a_place &= self.track(entity, at, place);
                }
            }
            if !has_a_place {
                self.despawn(entity);
                orphans += 1;
            }
        }
        orphans
    }
}
