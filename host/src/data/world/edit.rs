//! Changes that the host itself makes, between ticks.

use super::{CommandCounts, CommandSource, IdRange, World, commands::NewRow};
use crate::data::schema::{DataId, Entity, Projection};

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
        let layout = self.catalog.layout(component);
        let whole = Projection::new(&layout.as_view(), layout);
        self.edit().set_component(
            entity,
            component,
            row.map(|row| NewRow { projection: &whole, row }),
            CommandSource::HOST,
            &mut CommandCounts::default(),
        );
    }

    pub(crate) fn put_resource(&mut self, resource: DataId, row: &[u8]) {
        self.stores[resource.index()].get_mut().set_resource(row);
    }

    pub(crate) fn destroy(&mut self, entity: Entity) {
        self.edit().despawn(entity);
    }
}
