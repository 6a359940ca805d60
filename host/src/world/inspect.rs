//! Reading the world by name, for tools and tests. Systems have faster ways.

use serde_json::Value;

use super::{Location, World};
use crate::schema::{DataId, DataKind, Entity};

impl World {
    /// How many entities there are.
    pub fn entity_count(&self) -> usize {
        self.locations.len()
    }

    /// Whether the entity exists.
    pub fn contains(&self, entity: Entity) -> bool {
        self.locate(entity).is_some()
    }

    /// The entities that have a component, in id order.
    pub fn entities_with(&self, component: &str) -> Vec<Entity> {
        let Some(data) = self.find(DataKind::Component, component) else { return Vec::new() };
        let mut entities: Vec<Entity> =
            self.pages_with(data).flat_map(|it| self.ids(it.page).iter().copied()).collect();
        entities.sort_unstable();
        entities
    }

    /// All stored fields of an entity's component, as an object. Ids come as decimal strings.
    pub fn component(&self, entity: Entity, component: &str) -> Option<Value> {
        self.decode(self.find(DataKind::Component, component)?, self.locate(entity)?)
    }

    /// All stored fields of a resource, as an object. A private one is named `plugin/system:name`.
    pub fn resource(&self, resource: &str) -> Option<Value> {
        self.decode(self.find(DataKind::Resource, resource)?, Location::RESOURCE)
    }

    fn find(&self, kind: DataKind, name: &str) -> Option<DataId> {
        self.catalog.id(name).filter(|&data| self.catalog.layout(data).kind == kind)
    }

    fn decode(&self, data: DataId, at: Location) -> Option<Value> {
        self.columns(data).row(at).map(|row| self.catalog.layout(data).decode(row))
    }
}
