//! The one way by which anything from outside changes the world, so that a recording misses nothing.

use serde_json::Value;

use super::{Host, InjectError, Note, inbox::Queued, swap::remember};
use crate::{
    executor::exclusive,
    journal::Input,
    schema::{DataId, DataKind, Entity, builtin},
};

impl Host {
    /// Takes in all that waits: the inbox, then the door, then the directory.
    pub(super) fn take_inputs(&mut self) {
        for queued in self.inbox.take() {
            match queued {
                Queued::Input(input) => self.apply(input),
                Queued::Deploy(staged) => self.swap(*staged),
                Queued::Report(rejection) => remember(&mut self.unreported.rejections, rejection),
            }
        }
        for input in self.door.take_news(self.is_congested()) {
            self.apply(input);
        }
        self.directory.clone().drain(self);
    }

    pub(crate) fn apply(&mut self, input: Input) {
        // A deploy may have come or failed since it was checked. It then does nothing, here or in a replay.
        _ = self.try_apply(input);
    }

    fn try_apply(&mut self, input: Input) -> Result<Entity, String> {
        let spawned = match &input {
            Input::Spawn => self.spawn_one()?,
            other => self.change(other).map(|()| Entity::NONE)?,
        };
        self.journal
            .iter_mut()
            .zip([input])
            .for_each(|(journal, input)| journal.push(Note::Input(input)));
        Ok(spawned)
    }

    fn change(&mut self, input: &Input) -> Result<(), String> {
        match input {
            Input::Event { name, fields } => {
                let event = self.release.catalog.find(DataKind::Event, name)?;
                let row = self.release.catalog.layout(event).encode(fields)?;
                self.queue_event(event, &row);
            }
            Input::Switch { name, on } => {
                self.executor.switch(name, *on);
                self.revision += 1;
            }
            Input::Join { id, key, role, epoch, data } => self.join(*id, [key, role, data], *epoch),
            Input::Leave { id, reason } => self.leave(*id, reason),
            Input::Play { id, sequence, data } => self.play(*id, *sequence, data),
            Input::TransferFailed { id, reason } => {
                _ = self.tell_of(builtin::TRANSFER_FAILED, *id, &[("reason", reason.as_bytes())])
            }
            Input::Drain { seconds } => {
                _ = self.tell(builtin::DRAIN_STARTED, &[("seconds", &seconds.to_le_bytes())])
            }
            Input::Answer { ask, status, failure, body } => {
                self.answer(*ask, *status, failure, body)
            }
            Input::Set { entity, name, fields } => {
                self.write_fields(entity.map(Entity), name, fields)?
            }
            Input::Despawn { entity } => exclusive(&mut self.world).destroy(Entity(*entity)),
            Input::Spawn => {}
        }
        Ok(())
    }

    /// Gives the event's number in its queue.
    fn queue_event(&mut self, event: DataId, row: &[u8]) -> u64 {
        let (queue, bounds) =
            (exclusive(&mut self.world).queue_mut(event), &self.release.lineup.config.events);
        queue.inject(row);
        // Now, as well as after the tick, since a frozen host may not have one for a long time.
        self.dropped_events +=
            queue.settle(bounds.queue_length as usize, (bounds.queue_mb as usize) << 20);
        queue.end() - 1
    }

    /// Queues one of the host's own events, if the world has its name.
    pub(super) fn tell(&mut self, event: &str, fields: &[(&str, &[u8])]) -> Option<u64> {
        let event = self.release.catalog.id(event)?;
        let row = self.release.catalog.layout(event).assemble(fields);
        Some(self.queue_event(event, &row))
    }

    fn spawn_one(&mut self) -> Result<Entity, String> {
        let world = exclusive(&mut self.world);
        self.own_ids = self.own_ids.or_else(|| world.take_id_lane(&"tickwright".into()));
        let has_room = (world.entity_count() as u64) < self.release.lineup.config.limits.entities;
        let lane = self
            .own_ids
            .as_mut()
            .filter(|_| has_room)
            .ok_or("the world is full; raise `limits.entities`")?;
        let entity = lane.for_batch(0, 1).nth(0);
        lane.advance(1, 1);
        world.create(entity);
        Ok(entity)
    }

    fn write_fields(
        &mut self,
        entity: Option<Entity>,
        name: &str,
        fields: &Value,
    ) -> Result<(), String> {
        let (catalog, world) = (&self.release.catalog, exclusive(&mut self.world));
        let data = catalog
            .find(if entity.is_some() { DataKind::Component } else { DataKind::Resource }, name)?;
        let at = entity
            .map(|it| world.locate(it).ok_or_else(|| format!("there is no entity {it}")))
            .transpose()?;
        let layout = catalog.layout(data);
        let old = world
            .columns(data)
            .row(at.unwrap_or(crate::world::Location::RESOURCE))
            .unwrap_or(&layout.defaults)
            .to_vec();
        match entity {
            Some(entity) if fields.is_null() => world.put(entity, data, None),
            Some(entity) => world.put(entity, data, Some(&layout.encode_over(old, fields)?)),
            None => world.put_resource(data, &layout.encode_over(old, fields)?),
        }
        Ok(())
    }
}

/// Changing the world between ticks, for tests and tools. Systems have faster ways.
impl Host {
    /// Makes an entity from an object of components by name, each an object of fields. Those that
    /// are left out take their defaults.
    pub fn spawn(&mut self, components: &Value) -> Result<Entity, InjectError> {
        let catalog = &self.release.catalog;
        let components = components.as_object().ok_or_else(|| {
            InjectError::Invalid("give an object of components by name".to_owned())
        })?;
        for (name, fields) in components {
            catalog
                .find(DataKind::Component, name)
                .and_then(|it| catalog.layout(it).encode(fields))
                .map_err(InjectError::Invalid)?;
        }
        let entity = self.try_apply(Input::Spawn).map_err(InjectError::Invalid)?;
        components
            .iter()
            .try_for_each(|(name, fields)| self.set_component(entity, name, fields))?;
        Ok(entity)
    }

    /// Writes some fields of a component, which is added if it is missing. With null it is removed.
    pub fn set_component(
        &mut self,
        entity: Entity,
        component: &str,
        fields: &Value,
    ) -> Result<(), InjectError> {
        let input = Input::Set {
            entity: Some(entity.0),
            name: component.to_owned(),
            fields: fields.clone(),
        };
        self.try_apply(input).map(drop).map_err(InjectError::Invalid)
    }

    /// Writes some fields of a resource.
    pub fn set_resource(&mut self, resource: &str, fields: &Value) -> Result<(), InjectError> {
        let input = Input::Set { entity: None, name: resource.to_owned(), fields: fields.clone() };
        self.try_apply(input).map(drop).map_err(InjectError::Invalid)
    }

    /// Removes an entity, if it is there.
    pub fn despawn(&mut self, entity: Entity) {
        self.apply(Input::Despawn { entity: entity.0 });
    }
}
