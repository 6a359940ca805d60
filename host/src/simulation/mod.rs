//! One tick, as one function from its inputs to its outputs: [`Simulation::step`].
//!
//! Nothing here does I/O, or knows where an input came from or where an output goes. The
//! same inputs give the same world, which is all that recording and replaying rest on.

mod account;
mod acks;
mod apply;
mod characters;
mod deploy;
mod deploy_report;
mod durable;
mod input;
mod migrate;
mod output;
mod players;
mod queue;
mod report;
mod state;
mod step;
#[cfg(test)]
mod tests;
mod timers;
mod trial;
mod validate;
mod wiring;

use std::{sync::Arc, time::Duration};

pub use account::{Account, Balance};
pub(crate) use characters::{
    CarriedData, Characters, Family, FrozenCharacters, Held, Lease, Load, Released, StoreAnswer,
    reason,
};
pub(crate) use deploy::StagedDeploy;
pub use deploy_report::{Changes, Deployed, Loaded, Rollback};
pub(crate) use durable::EventEnds;
pub(crate) use input::{Incoming, Input, Join, TickConditions, TickInput};
pub(crate) use output::{Applied, DeployOutcome, Installed, TickOutput, ToPlayers};
pub(crate) use players::Room;
pub(crate) use queue::InputQueue;
pub use report::{LevelChange, TickReport, Track};
pub(crate) use state::{Departure, OpenAsk, Roster, State};
pub(crate) use trial::TrialWorld;
pub(crate) use validate::validate;

use self::acks::InputAcks;
use crate::{
    config::Config,
    data::{replication::Message, schema::builtin, world::World},
    systems::{api::Moment, executor::Executor, release::Release},
    timing::clock::Clock,
};

/// A world, and the systems that run on it.
///
/// It changes only through [`Self::step`] and, between ticks, through the first stage of a step
/// alone: [`Self::apply_all`] and [`Self::apply_input`].
pub(crate) struct Simulation {
    /// Shared with the workers only while the systems run.
    world: Arc<World>,
    release: Arc<Release>,
    executor: Executor,
    state: State,
    acks: InputAcks,
    /// The events for clients since they were last sent anything.
    messages: Vec<Message>,
    /// Events that inputs have pushed out of full queues since the last tick.
    dropped_events: u64,
}

impl Simulation {
    /// It has no systems until its first deploy, which must follow from `release`.
    pub(crate) fn new(
        mut world: World,
        release: Arc<Release>,
        executor: Executor,
        state: State,
    ) -> Self {
        for held in state.characters.held.values() {
            world.protect_character(held.root);
        }
        Self {
            world: Arc::new(world),
            release,
            executor,
            state,
            acks: InputAcks::default(),
            messages: Vec::new(),
            dropped_events: 0,
        }
    }

    pub(crate) fn world(&self) -> &World {
        &self.world
    }

    pub(crate) fn release(&self) -> &Arc<Release> {
        &self.release
    }

    pub(crate) fn config(&self) -> &Arc<Config> {
        &self.release.artifacts.config
    }

    pub(crate) fn executor(&self) -> &Executor {
        &self.executor
    }

    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    /// The clock that costs are measured with. The time that systems see is an input.
    pub(crate) fn clock(&self) -> &Arc<dyn Clock> {
        &self.executor.environment().clock
    }

    /// Whether joins or leaves have filled their queue. They are never dropped, so the door must
    /// stop admitting players instead.
    pub(crate) fn is_congested(&self) -> bool {
        let bounds = &self.config().events;
        let events = [builtin::JOINED, builtin::LEFT].map(|name| self.release.catalog.id(name));
        events.into_iter().flatten().map(|event| self.world.queue(event)).any(|queue| {
            queue.waiting() > bounds.queue_length as usize
                || queue.waiting_bytes() > bounds.queue_bytes()
        })
    }

    /// Whether no ask is open, and the systems have consumed every leave and every answer.
    pub(crate) fn is_drained(&self) -> bool {
        let is_consumed = |&event| {
            let queue = self.world.queue(event);
            queue.held_from() == queue.end()
        };
        self.state.roster.departed.is_empty()
            && self.state.asks.is_empty()
            && self.release.bindings.events.keys().all(is_consumed)
    }

    /// The next tick as far as it is known, with the time of the last.
    fn moment(&self) -> Moment {
        let State { tick, utc, uptime, simulated_ns, seed, .. } = self.state;
        let (fixed_dt, players) = (1.0 / self.config().tick.rate, self.state.roster.present.len());
        Moment { tick, fixed_dt, utc, uptime, simulated_ns, seed, players, ..Moment::default() }
    }

    /// The time since `start`, which it moves to now.
    fn lap(&self, start: &mut Duration) -> Duration {
        let now = self.clock().now();
        now.saturating_sub(std::mem::replace(start, now))
    }
}
