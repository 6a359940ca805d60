//! Which archetypes a query matches.

use crate::{
    data::{
        schema::{Catalog, DataId, builtin},
        world::{Archetype, PAGE_ROWS, RowRange, World},
    },
    systems::api::{SystemSpec, Usage, system::BoundPort},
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
    /// That of one of the system's whole sets, or with `None` its own.
    pub(in crate::systems::api) fn new(
        spec: &SystemSpec,
        ports: &[BoundPort],
        set: Option<usize>,
        catalog: &Catalog,
    ) -> Self {
        let (mut query, mut row_bytes) = (Self::default(), 0);
        query.excluded.extend(catalog.id(builtin::TIMER));
        for port in ports.iter().filter(|it| it.set == set) {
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

    /// Every page that matches, whole.
    pub(crate) fn pages<'a>(&'a self, world: &'a World) -> impl Iterator<Item = RowRange> {
        let matching = world.archetypes().iter().filter(|it| self.matches(it).is_some());
        matching.flat_map(|it| &it.pages).map(|&page| world.all_of(page))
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
