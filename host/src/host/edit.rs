//! Edits of the world from outside. Each is an input, so that it is recorded like any other.

use serde_json::Value;

use super::{Host, InjectError};
use crate::{
    data::schema::{DataKind, Entity},
    simulation::Input,
};

/// Stands for an entity that is about to be spawned, and so is nobody's parent and has no key.
const UNBORN: Entity = Entity::NONE;

/// Changing the world between ticks, for tests and tools. Systems have faster ways.
impl Host {
    /// Makes an entity from an object of components by name, each an object of fields. Those that
    /// are left out take their defaults.
    pub fn spawn(&mut self, components: &Value) -> Result<Entity, InjectError> {
        let catalog = self.world().catalog();
        let components = components.as_object().ok_or_else(|| {
            InjectError::Invalid("give an object of components by name".to_owned())
        })?;
        for (name, fields) in components {
            let check =
                |it| self.world().check_put(UNBORN, it, &catalog.layout(it).encode(fields)?);
            catalog
                .find(DataKind::Component, name)
                .and_then(check)
                .map_err(InjectError::Invalid)?;
        }
        let entity = self.apply_input(Input::Spawn).map_err(InjectError::Invalid)?;
        for (name, fields) in components {
            self.set_component(entity, name, fields)?;
        }
        Ok(entity)
    }

    /// Writes some fields of a component, which is added if it is missing. With null it is removed.
    pub fn set_component(
        &mut self,
        entity: Entity,
        component: &str,
        fields: &Value,
    ) -> Result<(), InjectError> {
        let input =
            Input::Set { entity: Some(entity), name: component.to_owned(), fields: fields.clone() };
        self.apply_input(input).map(drop).map_err(InjectError::Invalid)
    }

    /// Writes some fields of a resource.
    pub fn set_resource(&mut self, resource: &str, fields: &Value) -> Result<(), InjectError> {
        let input = Input::Set { entity: None, name: resource.to_owned(), fields: fields.clone() };
        self.apply_input(input).map(drop).map_err(InjectError::Invalid)
    }

    /// Removes an entity, if it is there.
    pub fn despawn(&mut self, entity: Entity) {
        _ = self.apply_input(Input::Despawn(entity));
    }
}
