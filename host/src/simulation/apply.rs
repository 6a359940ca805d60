//! What each kind of input does to the world.

use std::sync::Arc;

use serde_json::Value;

use super::{Applied, Departure, Incoming, Input, Join, OpenAsk, Simulation};
use crate::{
    data::{
        schema::{DataId, DataKind, Entity, SENDER_FIELD, builtin, encode_field},
        world::Location,
    },
    systems::executor::exclusive,
};

/// Fields of one of the host's own names, each with its bytes.
type Fields<'a> = [(&'a str, &'a [u8])];

impl Simulation {
    /// Applies inputs and deploys in order. It is the first stage of a tick, and is also called between ticks.
    pub(crate) fn apply_all(&mut self, incoming: Vec<Incoming>) -> Vec<Applied> {
        let mut applied = Vec::with_capacity(incoming.len());
        for item in incoming {
            match item {
                Incoming::Deploy(deploy) => {
                    applied.push(Applied::Deploy(Box::new(self.deploy(*deploy))))
                }
                // An input fails if a deploy has come or failed since it was checked. It then does
                // nothing, and so needs no recording.
                Incoming::Input(input) => {
                    if self.apply_input(&input).is_ok() {
                        applied.push(Applied::Input(input));
                    }
                }
            }
        }
        applied
    }

    /// Carries out one input, or says why not. Gives the new entity for a spawn, and
    /// [`Entity::NONE`] for any other.
    pub(crate) fn apply_input(&mut self, input: &Input) -> Result<Entity, String> {
        match input {
            Input::Event { name, fields } => {
                let event = self.release.catalog.find(DataKind::Event, name)?;
                let row = self.release.catalog.layout(event).encode(fields)?;
                self.queue_event(self.release.bindings.first_queue(event), &row);
            }
            Input::SetEnabled { name, on } => self.executor.switch(name, *on),
            Input::Join(join) => self.join(join),
            Input::Leave { player, reason } => self.leave(*player, reason),
            Input::FromPlayer { player, sequence, data } => {
                self.player_input(*player, *sequence, data)
            }
            Input::Command { player, sequence, name, fields } => {
                self.command(*player, *sequence, name, fields)?
            }
            Input::ConnectionChanged { player, connected } => {
                let fields = [("connected", &[u8::from(*connected)][..])];
                self.queue_player_event(builtin::CONNECTION_CHANGED, *player, &fields);
            }
            Input::TransferFailed { player, reason } => {
                self.queue_player_event(
                    builtin::TRANSFER_FAILED,
                    *player,
                    &[("reason", reason.as_bytes())],
                );
                self.end_transfer(*player);
            }
            Input::Drain { seconds } => {
                self.queue_builtin(builtin::DRAIN_STARTED, &[("seconds", &seconds.to_le_bytes())]);
            }
            Input::Answer { ask, status, failure, body } => {
                self.answer(*ask, *status, failure, body)
            }
            Input::Durable(ends) => self.release_events(ends),
            Input::Store(answer) => self.apply_store_answer(answer),
            Input::ReleaseCharacters => self.release_all_characters(),
            Input::Spawn => return self.spawn(),
            Input::Set { entity, name, fields } => self.set_fields(*entity, name, fields)?,
            Input::Despawn(entity) => exclusive(&mut self.world).destroy(*entity),
        }
        self.release_despawned_characters();
        Ok(Entity::NONE)
    }

    /// Queues a stored row of an event, and gives its number in the queue.
    fn queue_event(&mut self, event: DataId, row: &[u8]) -> u64 {
        let queue = exclusive(&mut self.world).queue_mut(event);
        queue.inject(row);
        let number = queue.end() - 1;
        self.copy_messages(event, number..number + 1, false);
        self.request_loads(self.load_requests(event, number..number + 1));
        // The queue is trimmed now as well as after the tick, since a frozen host may not tick for long.
        let queue = exclusive(&mut self.world).queue_mut(event);
        self.dropped_events += queue.trim(&self.release.artifacts.config);
        number
    }

    /// Queues one of the host's own events, if the world has its name, and gives its number.
    pub(super) fn queue_builtin(&mut self, event: &str, fields: &Fields<'_>) -> Option<u64> {
        let event = self.release.catalog.id(event)?;
        let row = self.release.catalog.layout(event).assemble(fields);
        Some(self.queue_event(event, &row))
    }

    /// Like [`Self::queue_builtin`], with the player's entity in the field `player`.
    pub(super) fn queue_player_event(
        &mut self,
        event: &str,
        player: u32,
        fields: &Fields<'_>,
    ) -> Option<u64> {
        let entity = Entity::of_player(player).0.to_le_bytes();
        self.queue_builtin(event, &[&[("player", &entity[..])], fields].concat())
    }

    fn join(&mut self, Join { player, key, role, epoch, data }: &Join) {
        let roster = &mut self.state.roster;
        roster.present.insert(*player, key.as_str().into());
        Arc::make_mut(&mut roster.keys).join(*player, key);
        roster.last_id = roster.last_id.max(*player);
        let fields: &Fields<'_> = &[
            ("id", &player.to_le_bytes()),
            ("epoch", &epoch.to_le_bytes()),
            ("key", key.as_bytes()),
            ("role", role.as_bytes()),
            ("data", data.as_bytes()),
        ];
        if let Some(component) = self.release.catalog.id(builtin::PLAYER) {
            let (world, entity) = (exclusive(&mut self.world), Entity::of_player(*player));
            world.create(entity);
            world.put(
                entity,
                component,
                Some(&self.release.catalog.layout(component).assemble(fields)),
            );
        }
        self.queue_player_event(builtin::JOINED, *player, fields);
    }

    /// Takes a player off the roster. Their entity stays until the systems have consumed the event.
    fn leave(&mut self, player: u32, reason: &str) {
        let Some(key) = self.state.roster.present.remove(&player) else { return };
        Arc::make_mut(&mut self.state.roster.keys).leave(player);
        self.state.characters.transferring.remove(&player);
        let fields = [("key", key.as_bytes()), ("reason", reason.as_bytes())];
        if let Some(event) = self.queue_player_event(builtin::LEFT, player, &fields) {
            self.state.roster.departed.push_back(Departure { player, event });
        }
    }

    fn player_input(&mut self, player: u32, sequence: u32, data: &[u8]) {
        let Some(event) = self.release.catalog.id(builtin::INPUT) else { return };
        let row = self.release.catalog.layout(event).assemble(&[
            ("player", &Entity::of_player(player).0.to_le_bytes()),
            ("sequence", &sequence.to_le_bytes()),
            ("data", data),
        ]);
        self.queue_input(event, &row, player, sequence);
    }

    /// The door has checked the command, but perhaps against an earlier deploy.
    fn command(
        &mut self,
        player: u32,
        sequence: u32,
        name: &str,
        fields: &Value,
    ) -> Result<(), String> {
        let command = self.release.replication.command(name).ok_or("it is no command any more")?;
        let layout = self.release.catalog.layout(command.data);
        let mut row = layout.defaults.clone();
        for (name, value) in fields.as_object().into_iter().flatten() {
            let stored = layout.field(name).map(|it| &it.name);
            if let Some(field) = command.fields.iter().find(|it| Some(&it.name) == stored) {
                encode_field(&field.ty, value, &mut row[field.span.clone()])?;
            }
        }
        let sender = layout.field(SENDER_FIELD).ok_or("it has no field for its sender")?;
        row[sender.span()].copy_from_slice(&Entity::of_player(player).0.to_le_bytes());
        self.queue_input(self.release.bindings.first_queue(command.data), &row, player, sequence);
        Ok(())
    }

    fn queue_input(&mut self, queue: DataId, row: &[u8], player: u32, sequence: u32) {
        let dropped_before = self.dropped_events;
        let event = self.queue_event(queue, row);
        let limit = self.config().events.queue_length as usize;
        self.acks.push((queue, event), player, sequence, limit);
        if self.dropped_events > dropped_before {
            self.acks.forget_before(queue, self.world.queue(queue).oldest());
        }
    }

    /// Closes an ask, and gives its plugin the answer. A second answer does nothing.
    fn answer(&mut self, ask: u64, status: u16, failure: &str, body: &[u8]) {
        let Some(OpenAsk { plugin, subject, tag }) = self.state.asks.remove(&ask) else { return };
        let fields: &Fields<'_> = &[
            ("ask", &ask.to_le_bytes()),
            ("subject", &subject.0.to_le_bytes()),
            ("tag", &tag.to_le_bytes()),
            ("status", &status.to_le_bytes()),
            ("failure", failure.as_bytes()),
            ("body", body),
        ];
        self.queue_builtin(&builtin::answers_of(&plugin), fields);
    }

    fn spawn(&mut self) -> Result<Entity, String> {
        let (world, ids) = (exclusive(&mut self.world), &mut self.state.host_ids);
        if ids.is_none() {
            *ids = world.take_id_lane(&builtin::HOST.into());
        }
        let has_room =
            world.entities_beside(builtin::HOST) < self.release.artifacts.config.limits.entities;
        let (Some(lane), true) = (ids, has_room) else {
            return Err("the world is full; raise `limits.entities`".to_owned());
        };
        let entity = lane.for_batch(0, 1).nth(0);
        lane.advance(1, 1);
        world.create(entity);
        Ok(entity)
    }

    fn set_fields(
        &mut self,
        entity: Option<Entity>,
        name: &str,
        fields: &Value,
    ) -> Result<(), String> {
        let (catalog, world) = (&self.release.catalog, exclusive(&mut self.world));
        let kind = if entity.is_some() { DataKind::Component } else { DataKind::Resource };
        let data = catalog.find(kind, name)?;
        if name == builtin::CHARACTER {
            return Err(format!(
                "only the host changes `{name}`; despawn a character to release it"
            ));
        }
        let at = match entity {
            Some(entity) => {
                world.locate(entity).ok_or_else(|| format!("there is no entity {entity}"))?
            }
            None => Location::RESOURCE,
        };
        let layout = catalog.layout(data);
        let old = world.columns(data).row(at).unwrap_or(&layout.defaults).to_vec();
        match entity {
            Some(entity) if fields.is_null() => world.put(entity, data, None),
            Some(entity) => {
                let row = layout.encode_over(old, fields)?;
                world.check_put(entity, data, &row)?;
                world.put(entity, data, Some(&row));
            }
            None => world.put_resource(data, &layout.encode_over(old, fields)?),
        }
        Ok(())
    }
}
