//! Runs some systems once on a copy of the world, to see whether they would fault.

use std::sync::Arc;

use super::{
    Deployed, Incoming, Simulation, StagedDeploy, State, TickConditions, TickInput, TickReport,
};
use crate::{
    data::world::{World, WorldState},
    systems::{
        executor::{Diagnosis, Environment, Executor, SystemStates, Timing, exclusive},
        release::{Artifacts, Change, NextRelease, Release},
    },
    timing::overload::LoadState,
};

/// A simulation at one moment between ticks. It shares its rows with the live world.
pub(crate) struct TrialWorld {
    world: WorldState,
    state: State,
    environment: Environment,
    pub release: Arc<Release>,
}

impl Simulation {
    pub(crate) fn copy_for_trial(&self) -> TrialWorld {
        TrialWorld {
            world: self.world.state(),
            state: self.state.clone(),
            environment: self.executor.environment().on_one_thread(),
            release: self.release.clone(),
        }
    }
}

impl TrialWorld {
    /// Whether any system of `release`, which must follow from this one's, faults in the tick of the
    /// diagnosis and on its events. `None` if they cannot run at all. It takes time by the entity.
    pub(crate) fn faults(
        &self,
        release: Release,
        Diagnosis { fault, cause }: &Diagnosis,
    ) -> Option<bool> {
        let executor = Executor::new(self.environment.clone(), SystemStates::default()).ok()?;
        let state = State { tick: fault.tick, ..self.state.clone() };
        let mut simulation =
            Simulation::new(World::from_state(&self.world), self.release.clone(), executor, state);
        let all = Change::between(&Artifacts::default(), &release.artifacts);
        let next = NextRelease {
            release,
            migrations: Vec::new(),
            pruned: Vec::new(),
            reassigned: Vec::new(),
        };
        let staged = StagedDeploy::new(
            &self.environment,
            self.release.clone(),
            next,
            &all,
            Deployed::default(),
        );
        simulation.deploy(staged.ok()?).result.ok()?;

        let world = exclusive(&mut simulation.world);
        for event in world.events().to_vec() {
            world.queue_mut(event).skip_all();
        }
        for (event, rows) in &cause.events {
            let row_bytes = world.catalog().layout(*event).row_bytes();
            if rows.bytes.len() != rows.count * row_bytes {
                return None;
            }
            for index in 0..rows.count {
                world.queue_mut(*event).inject(&rows.row(index, row_bytes));
            }
            world.queue_mut(*event).release(u64::MAX);
        }

        let interval = std::time::Duration::from_secs_f64(simulation.moment().fixed_dt);
        let (utc, load, timing) = (self.state.utc, LoadState::default(), Timing::Measured);
        let conditions = TickConditions { real_time: interval, interval, utc, load, timing };
        let (incoming, started_at): (Vec<Incoming>, _) = (Vec::new(), simulation.clock().now());
        let input = TickInput { incoming, conditions, started_at };
        Some(!simulation.step(input, &mut TickReport::default()).faults.is_empty())
    }
}
