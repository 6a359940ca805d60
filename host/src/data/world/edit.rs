//! Changes that the host itself makes, between ticks.

use super::{CommandCounts, CommandSource, IdRange, World, commands::NewRow, hierarchy::MAX_DEPTH};
use crate::data::schema::{DataId, Entity};

impl World {
    /// Makes an entity with no components, unless it exists.
    pub(crate) fn create(&mut self, entity: Entity) {
        if let Some(empty) = self.archetype_for(&[], CommandSource::HOST)
            && !self.contains(entity)
        {
            self.edit().spawn(empty, IdRange { first: entity.0, step: 1 }, 1, &[], &[]);
        }
    }

    /// Gives an entity a stored row of a component, or with none takes the component away.
    pub(crate) fn put(&mut self, entity: Entity, component: DataId, row: Option<&[u8]>) {
        let (row, mut counts) =
            (row.map(|row| NewRow { projection: None, row }), CommandCounts::default());
        self.edit().set_component(entity, component, row, CommandSource::HOST, &mut counts);
    }

    /// Says why an entity cannot have this stored row, if a unique field or a parent is in the way.
    pub(crate) fn check_put(
        &self,
        entity: Entity,
        component: DataId,
        row: &[u8],
    ) -> Result<(), String> {
        if self.builtin.is_some_and(|it| it.child_of == component) {
            let parent = bytemuck::pod_read_unaligned(row);
            if !self.contains(parent) {
                return Err(format!("there is no entity {parent} to be its parent"));
            } else if !self.hierarchy.can_link(entity, parent) {
                return Err(format!(
                    "it cannot be a child of entity {parent}: a player has no parent, and \
                     nothing is its own ancestor or has more than {MAX_DEPTH}"
                ));
            }
        }
        self.check_unique(entity, component, row)
    }

    pub(crate) fn put_resource(&mut self, resource: DataId, row: &[u8]) {
        self.stores[resource.index()].get_mut().set_resource(row);
    }

    pub(crate) fn destroy(&mut self, entity: Entity) {
        self.edit().despawn(entity);
    }
}
