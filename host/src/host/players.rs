//! Players as the world knows them: an entity each, and events.

use std::collections::BTreeMap;

use super::{Host, asking::EMBEDDER_LANE};
use crate::{
    executor::{Outcome, Skip, exclusive},
    replication::Scene,
    schema::{Entity, builtin},
};

/// Inputs on their way through the systems.
#[derive(Default)]
pub(super) struct Receipts {
    /// The number of each in its queue, with its player and its sequence.
    waiting: std::collections::VecDeque<(u64, u32, u32)>,
    /// By player, the last that was processed since the previous scene.
    processed: BTreeMap<u32, u32>,
}

impl Host {
    pub(super) fn tell_of(
        &mut self,
        event: &str,
        id: u32,
        fields: &[(&str, &[u8])],
    ) -> Option<u64> {
        self.tell(
            event,
            &[&[("player", &Entity::of_player(id).0.to_le_bytes()[..])], fields].concat(),
        )
    }

    pub(super) fn join(&mut self, id: u32, [key, role, data]: [&String; 3], epoch: u32) {
        self.roster.present.insert(id, key.as_str().into());
        self.roster.last_id = self.roster.last_id.max(id);
        let fields: [(&str, &[u8]); 5] = [
            ("id", &id.to_le_bytes()),
            ("epoch", &epoch.to_le_bytes()),
            ("key", key.as_bytes()),
            ("role", role.as_bytes()),
            ("data", data.as_bytes()),
        ];
        if let Some(player) = self.release.catalog.id(builtin::PLAYER) {
            let world = exclusive(&mut self.world);
            world.create(Entity::of_player(id));
            world.put(
                Entity::of_player(id),
                player,
                Some(&self.release.catalog.layout(player).assemble(&fields)),
            );
        }
        self.tell_of(builtin::JOINED, id, &fields);
    }

    pub(super) fn leave(&mut self, id: u32, reason: &str) {
        let Some(key) = self.roster.present.remove(&id) else { return };
        let number = self.tell_of(
            builtin::LEFT,
            id,
            &[("key", key.as_bytes()), ("reason", reason.as_bytes())],
        );
        self.roster.departed.extend(number.map(|number| (number, id)));
    }

    pub(super) fn play(&mut self, id: u32, sequence: u32, data: &[u8]) {
        let number = self.tell_of(
            builtin::INPUT,
            id,
            &[("sequence", &sequence.to_le_bytes()), ("data", data)],
        );
        self.receipts.waiting.extend(number.map(|number| (number, id, sequence)));
        if self.receipts.waiting.len() > self.config().events.queue_length as usize {
            self.receipts.waiting.pop_front();
        }
    }

    /// Joins and leaves are never dropped, so their queues are bounded at the door.
    pub(super) fn is_congested(&self) -> bool {
        let bounds = &self.config().events;
        let queues = [builtin::JOINED, builtin::LEFT]
            .into_iter()
            .filter_map(|name| self.release.catalog.id(name));
        queues.map(|event| self.world.queue(event)).any(|queue| {
            queue.waiting() > bounds.queue_length as usize
                || queue.waiting_bytes() > (bounds.queue_mb as usize) << 20
        })
    }

    /// Despawns the players whose leave every trusted consumer has had.
    pub(super) fn forget_departed(&mut self) {
        while let Some(&(number, id)) = self.roster.departed.front()
            && self
                .release
                .catalog
                .id(builtin::LEFT)
                .is_none_or(|left| number < self.world.queue(left).held_from())
        {
            self.roster.departed.pop_front();
            exclusive(&mut self.world).destroy(Entity::of_player(id));
        }
    }

    /// An input is processed once the consumers that are at work have had it.
    fn collect_receipts(&mut self) {
        let Some(event) =
            self.release.catalog.id(builtin::INPUT).filter(|_| !self.receipts.waiting.is_empty())
        else {
            return;
        };
        let places =
            self.release.bindings.events.get(&event).map_or(&[][..], |wiring| &wiring.places);
        let is_at_work = |&consumer: &usize| {
            let report = &self.report.systems[places[consumer]];
            !report.limited
                && matches!(
                    report.outcome,
                    Outcome::Ran | Outcome::Skipped(Skip::Divisor | Skip::Throttled)
                )
        };
        let reached = self.world.queue(event).reached_by((0..places.len()).filter(is_at_work));
        while let Some((_, id, sequence)) = self.receipts.waiting.pop_front_if(|it| it.0 < reached)
        {
            self.receipts.processed.insert(id, sequence);
        }
    }

    /// Hands the tick's mail and scene to the door's own thread.
    pub(super) fn post(&mut self, multiplier: u32, interval: std::time::Duration) {
        self.collect_receipts();
        if self.roster.present.is_empty() || self.is_replay {
            return self.receipts.processed.clear();
        }
        let settings = &self.release.lineup.config.door;
        let scene = self.ticks.is_multiple_of(settings.frame_divisor.into()).then(|| {
            let scene = Scene::of(
                &self.world,
                &self.release.prospectus,
                settings,
                (self.ticks, multiplier, interval),
            );
            (scene, std::mem::take(&mut self.receipts.processed))
        });
        if scene.is_some() || !self.report.mail.is_empty() {
            let are_limited =
                self.report.systems.iter().flat_map(|it| std::iter::repeat_n(it.limited, it.mail));
            self.door.post(self.report.mail.iter().zip(are_limited), self.roster.last_id, scene);
        }
    }

    /// Whether nobody is left, and the systems have had every leave and every answer.
    pub(crate) fn is_wound_up(&self) -> bool {
        let is_through =
            |&event| self.world.queue(event).held_from() == self.world.queue(event).end();
        self.door.is_deserted()
            && self.roster.departed.is_empty()
            && self.asks.is_empty()
            && self.directory.pending_in(EMBEDDER_LANE) == 0
            && self.release.bindings.events.keys().all(is_through)
    }
}
