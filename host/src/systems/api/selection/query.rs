//! Which archetypes a query matches.

use crate::{
    data::{
        schema::DataId,
        world::{Archetype, PAGE_ROWS},
    },
    systems::api::{SystemSpec, Usage, binding::BoundPort},
};

/// Keeps a batch of wide rows in the cache, and within a guest's memory.
const MAX_BATCH_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(crate) struct Query {
    required: Vec<DataId>,
    excluded: Vec<DataId>,
    optional: Vec<DataId>,
    /// The components of its change filter.
    pub watched: Vec<DataId>,
    pub(super) batch_rows: usize,
}

impl Query {
    pub(in crate::systems::api) fn new(spec: &SystemSpec, ports: &[BoundPort]) -> Self {
        let (mut query, mut row_bytes) = (Self::default(), 0);
        for port in ports {
            match port.usage {
                Usage::With | Usage::Column { optional: false, .. } => {
                    query.required.push(port.data())
                }
                Usage::Column { optional: true, .. } => query.optional.push(port.data()),
                Usage::Without => query.excluded.push(port.data()),
                Usage::Changed => query.watched.push(port.data()),
                _ => {}
            }
            if matches!(port.usage, Usage::Column { .. }) {
                row_bytes += port.shape.view_bytes();
            }
        }
        let declared = Some(spec.rates.min_chunk_size as usize)
            .filter(|&rows| rows > 0 && spec.is_parallel() && spec.pipeline.is_none());
        query.batch_rows = (MAX_BATCH_BYTES / row_bytes.max(1))
            .min(declared.unwrap_or(PAGE_ROWS))
            .clamp(1, PAGE_ROWS);
        query
    }

    /// If the archetype matches, a bit for each optional component that it has.
    pub(super) fn matches(&self, archetype: &Archetype) -> Option<u128> {
        let has = |component: &DataId| archetype.has(*component);
        let presence = self.optional.iter().fold(0, |bits, it| bits << 1 | u128::from(has(it)));
        let can_change = self.watched.is_empty() || self.watched.iter().any(has);
        (self.required.iter().all(has) && !self.excluded.iter().any(has) && can_change)
            .then_some(presence)
    }
}
