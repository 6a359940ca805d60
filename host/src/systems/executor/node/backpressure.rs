//! Keeps a limited plugin that is granted the game's events from sending more than the game takes.

use crate::{
    config::Rules,
    data::{schema::DataId, world::World},
    systems::api::{Bindings, Failure, FaultKind, Output, System},
};

/// An event that a limited system sends and trusted ones take.
struct Feed {
    event: DataId,
    /// Its place among the system's `emits`.
    slot: usize,
    /// Each trusted system's place among the event's consumers, and how many it takes in a run.
    consumers: Vec<(usize, usize)>,
    /// The system's part of the queue: its plugin's share, divided among its systems that send it.
    part: f64,
}

#[derive(Default)]
pub(super) struct Backpressure {
    feeds: Vec<Feed>,
    /// Whether a trusted consumer began this tick more than a run behind. The system then waits.
    pub is_backed_up: bool,
}

impl Backpressure {
    pub(super) fn new(bindings: &Bindings, system: &System) -> Self {
        let Some(sandbox) =
            system.declared.sandbox.filter(|_| system.config.rules == Rules::Present)
        else {
            return Self::default();
        };
        let mut feeds = Vec::new();
        // A hook adds no events.
        for (slot, emission) in system.emits.iter().enumerate().filter(|it| !it.1.is_from_hook) {
            let event = emission.event;
            let takers = bindings.events[&event].places.iter().map(|&it| &bindings.systems[it]);
            let taken =
                takers.filter(|it| it.declared.sandbox.is_none()).flat_map(|it| &it.consumes);
            let consumers: Vec<_> =
                taken.filter(|it| it.event == event).map(|it| (it.consumer, it.limit)).collect();
            if !consumers.is_empty() {
                let own = bindings
                    .systems
                    .iter()
                    .filter(|it| it.declared.plugin == system.declared.plugin);
                let senders =
                    own.filter(|it| it.emits.iter().any(|it| it.queue == emission.queue)).count();
                feeds.push(Feed { event, slot, consumers, part: sandbox.share / senders as f64 });
            }
        }
        Self { feeds, is_backed_up: false }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.feeds.is_empty()
    }

    pub(super) fn begin_tick(&mut self, world: &World) {
        self.is_backed_up = self.feeds.iter().any(|Feed { event, consumers, .. }| {
            let queue = world.queue(*event);
            consumers.iter().any(|&(it, limit)| queue.end() - queue.reached_by([it]) > limit as u64)
        });
    }

    /// Fails a run that would take more than its part of a queue, and so might push out the game's own events.
    pub(super) fn check<'a>(
        &self,
        world: &World,
        system: &System,
        outputs: impl Iterator<Item = &'a Output> + Clone,
    ) -> Result<(), Failure> {
        for Feed { event, slot, part, .. } in &self.feeds {
            let most =
                (world.queue(*event).capacity(&system.config).events as f64 * part).ceil() as usize;
            if outputs.clone().map(|it| it.events[*slot].count).sum::<usize>() > most {
                let name = &world.catalog().layout(*event).name;
                let why = format!(
                    "it is limited, and sent trusted systems more than {most} of `{name}` in a run; send fewer at once, or raise its share or `events.queue_length`"
                );
                return Err(Failure::of(FaultKind::Quota, why));
            }
        }
        Ok(())
    }
}
