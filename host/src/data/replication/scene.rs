//! The replicated part of the world at one moment.

use std::{sync::Arc, time::Duration};

use super::ReplicationSchema;
use crate::{
    config::DoorSettings,
    data::{
        schema::{DataId, builtin},
        world::{Columns, Generation, Page, World},
    },
};

/// The shortest time between the frames of a frozen shard.
const FROZEN_FRAME_PERIOD: Duration = Duration::from_millis(50);

/// When a scene was taken.
#[derive(Clone, Copy)]
pub(crate) struct SceneTime {
    /// The tick that it shows the end of.
    pub tick: u64,
    /// The real time of all ticks so far.
    pub uptime: Duration,
    pub multiplier: u32,
    /// Between ticks, before the multiplier.
    pub interval: Duration,
    /// Whether it was taken between ticks, since none has run for a while.
    pub is_frozen: bool,
}

impl SceneTime {
    /// The time from one scene to the next while no tick runs.
    pub(crate) fn frozen_period(interval: Duration, settings: &DoorSettings) -> Duration {
        (interval * settings.frame_divisor).clamp(FROZEN_FRAME_PERIOD, Duration::from_secs(1))
    }
}

/// It shares its rows with the world.
pub(crate) struct Scene {
    pub schema: Arc<ReplicationSchema>,
    pub time: SceneTime,
    pub generation: Generation,
    pub pages: Vec<Page>,
    /// One for each part.
    pub columns: Vec<Columns>,
    pub positions: Columns,
    pub owners: Columns,
    pub observers: Columns,
    pub realms: Columns,
    pub parents: Columns,
    pub memberships: Columns,
    pub visible_only_to: Columns,
    pub always_visible_to: Columns,
    pub radius: f64,
    pub most_entities: usize,
}

impl Scene {
    pub(crate) fn of(
        world: &World,
        schema: &Arc<ReplicationSchema>,
        settings: &DoorSettings,
        time: SceneTime,
    ) -> Self {
        let share =
            |data: Option<DataId>| data.map(|data| world.columns(data).clone()).unwrap_or_default();
        let named = |name: &str| share(world.catalog().id(name));
        let is_needed = !schema.parts.is_empty() || !schema.messages.is_empty();
        Self {
            schema: schema.clone(),
            time,
            generation: world.generation(),
            pages: if is_needed { world.pages().to_vec() } else { Vec::new() },
            columns: schema.parts.iter().map(|part| share(Some(part.data))).collect(),
            positions: share(schema.grid.as_ref().map(|grid| grid.position)),
            owners: named(builtin::OWNER),
            observers: named(builtin::OBSERVER),
            realms: named(builtin::IN_REALM),
            parents: named(builtin::CHILD_OF),
            memberships: named(builtin::IN_GROUP),
            visible_only_to: named(builtin::VISIBLE_ONLY_TO),
            always_visible_to: named(builtin::ALWAYS_VISIBLE_TO),
            radius: schema.grid.as_ref().map_or(1.0, |grid| grid.cell_size * settings.view_cells),
            most_entities: settings.view_entities as usize,
        }
    }
}
