//! What passes between the world and its players: room for their input, and what they are sent.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use super::{Simulation, ToPlayers};
use crate::{
    data::{
        replication::{Message, Scene, SceneTime},
        schema::{DataId, builtin},
        world::QueueSize,
    },
    systems::api::SentMail,
};

/// What a tick can take of one kind of input.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub size: QueueSize,
    /// What each takes of it, apart from raw bytes.
    pub row_bytes: usize,
}

/// The most that a raw input takes in its queue, besides its data.
const INPUT_OVERHEAD_BYTES: usize = 24;

/// Input.
impl Simulation {
    /// How much raw input, or how many of a command, the next tick can take and drop none before
    /// the quickest trusted consumer has had it. With none that works, there is nothing to wait for.
    pub(crate) fn room_for_input(&self, command: Option<&str>) -> Option<Room> {
        let event = self.release.catalog.id(command.unwrap_or(builtin::INPUT))?;
        let row_bytes = match command {
            Some(_) => self.release.catalog.layout(event).row_bytes(),
            None => INPUT_OVERHEAD_BYTES,
        };
        let room_in = |id: DataId| {
            let queue = self.world.queue(id);
            let working = self.trusted_consumers(id).filter(|it| it.1).map(|it| it.0);
            Some(queue.room_for(working.max_by_key(|&it| queue.cursor(it))?, self.config()))
        };
        let rooms = self.release.bindings.queues_of(event).filter_map(room_in);
        Some(Room { size: rooms.min_by_key(|it| it.events)?, row_bytes })
    }

    /// An input counts as processed once each trusted consumer of its first queue that is working
    /// has had it. While none of them works, none does.
    pub(super) fn advance_acks(&mut self, skipped: &[(DataId, u64)]) {
        let mut next = DataId(0);
        while let Some(event) = self.acks.next_queue(next) {
            next = DataId(event.0 + 1);
            let mut skipped: Vec<u64> =
                skipped.iter().filter(|it| it.0 == event).map(|it| it.1).collect();
            skipped.sort_unstable();
            self.acks.forget(event, &skipped);
            let (queue, consumers) = (self.world.queue(event), self.trusted_consumers(event));
            let is_unused = consumers.clone().next().is_none();
            let working = consumers.filter(|it| it.1).map(|it| queue.cursor(it.0));
            if let Some(reached) = working.min().or(is_unused.then_some(u64::MAX)) {
                self.acks.advance_to(event, reached);
            }
        }
    }
}

/// Output.
impl Simulation {
    /// Copies these events of a queue for clients, if they are messages and need not wait for a save.
    pub(super) fn copy_messages(&mut self, event: DataId, numbers: Range<u64>, is_limited: bool) {
        let (schema, owners) = (&self.release.replication, &self.release.owners);
        let is_held = self.world.queue(event).gate().is_some_and(|gate| numbers.start >= gate);
        if numbers.is_empty() || is_held || self.state.roster.present.is_empty() {
            return;
        }
        let Some(place) = schema.message_place(event) else { return };
        let owner = owners.names.get(&*schema.messages[place].event.name);
        let is_limited = is_limited || owner.is_some_and(|it| owners.limited.contains(it));
        self.world.queue(event).visit(numbers, |_, row| {
            let (schema, row) = (schema.clone(), row.to_vec());
            let mut message = Message { schema, place, row, subject: None, is_limited };
            message.find_subject(&self.world);
            self.messages.push(message);
        });
    }

    /// Copies the messages that this tick's runs have committed. It comes before their commands
    /// apply, so that a message can be about an entity which they despawn.
    pub(super) fn copy_emitted_messages(&mut self) {
        let release = self.release.clone();
        for event in release.replication.messages.iter().map(|it| it.event.data) {
            let Some(wiring) = release.bindings.events.get(&event) else { continue };
            let mut start = self.world.queue(event).end();
            for producer in 0..wiring.producers {
                let end = self.world.queue(event).end_for(producer + 1);
                self.copy_messages(event, start..end, wiring.limited_producers.contains(&producer));
                start = end;
            }
        }
    }

    /// What players are sent after a tick.
    pub(super) fn player_output(
        &mut self,
        mail: Vec<SentMail>,
        time: SceneTime,
    ) -> Option<ToPlayers> {
        let is_frame = time.tick.is_multiple_of(self.config().door.frame_divisor.into());
        self.output_at(mail, time, is_frame)
    }

    /// A frame of the world as it is, for while no tick runs.
    pub(crate) fn frozen_output(
        &mut self,
        interval: Duration,
        multiplier: u32,
    ) -> Option<ToPlayers> {
        let (tick, uptime) = (self.state.tick.saturating_sub(1), self.state.uptime);
        self.output_at(
            Vec::new(),
            SceneTime { tick, uptime, multiplier, interval, is_frozen: true },
            true,
        )
    }

    fn output_at(
        &mut self,
        mail: Vec<SentMail>,
        time: SceneTime,
        is_frame: bool,
    ) -> Option<ToPlayers> {
        let (present, mut messages) =
            (&self.state.roster.present, std::mem::take(&mut self.messages));
        self.acks.retain_players(present.len(), |player| present.contains_key(&player));
        if present.is_empty() {
            self.acks.take();
            return None;
        }
        for message in &mut messages {
            message.find_subject(&self.world);
        }
        let (mut scene, mut acks) = (None, BTreeMap::new());
        // Who gets a message follows from a scene that is no older than it.
        if is_frame || !messages.is_empty() {
            let (schema, settings) = (&self.release.replication, &self.config().door);
            scene = Some(Scene::of(&self.world, schema, settings, time));
            acks = self.acks.take();
        } else if mail.is_empty() {
            return None;
        }
        Some(ToPlayers {
            messages,
            mail,
            last_joined: self.state.roster.last_id,
            scene,
            is_frame,
            acks,
        })
    }
}
