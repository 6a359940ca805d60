//! Finding entities by the value of a field.

use std::sync::Arc;

use super::{
    Call,
    data::{columns, reader},
    invalid,
};
use crate::{
    data::{
        schema::{DataId, Entity, Key},
        world::{Buffer, Claims, Ids},
    },
    systems::api::{
        Failure, IndexId, Run, System, Usage, host_fuel, quota::Meter, system::BoundPort,
    },
    util::prefetch::GROUP,
};

/// Which entries of an index to give. An empty key leaves its end open.
#[derive(Clone, Copy)]
pub(crate) struct KeyRange<'a> {
    pub low: &'a [u8],
    pub high: &'a [u8],
    pub descending: bool,
    pub limit: u32,
}

/// What a run has done to the unique indexes that it searches. Each is read up to date as it is searched.
#[derive(Default)]
pub(super) struct OwnKeys(Vec<OwnIndex>);

struct OwnIndex {
    id: IndexId,
    claims: Claims,
    /// Written by id since the last search.
    written: Vec<Entity>,
}

impl OwnKeys {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    fn of(&mut self, id: IndexId) -> &mut OwnIndex {
        let place = self.0.iter().position(|it| it.id == id).unwrap_or_else(|| {
            self.0.push(OwnIndex { id, claims: Claims::default(), written: Vec::new() });
            self.0.len() - 1
        });
        &mut self.0[place]
    }

    pub(super) fn note_writes(&mut self, system: &System, data: DataId, entities: &[Entity]) {
        for index in system.indexes.iter().filter(|it| it.id.data == data) {
            self.of(index.id).written.extend_from_slice(entities);
        }
    }
}

impl Run {
    fn index_port(&self, port: u32) -> Result<&BoundPort, Failure> {
        self.add_host_fuel(host_fuel::INDEX_SEARCH);
        self.charge(Meter::Lookups, 1)?;
        self.port(port, "search an index", |usage| matches!(usage, Usage::Index { .. }))
    }

    fn key(&self, bound: &BoundPort, value: &[u8]) -> Result<Key, Failure> {
        self.system.indexes[bound.slot].keys.read(value).map_err(|why| {
            invalid(format!(
                "it searched `{}` for a key that is not one: {why}",
                bound.projection().name
            ))
        })
    }
}

impl Call {
    /// The ids and rows of the entities in a range, as the run began.
    pub(crate) fn find(
        &mut self,
        port: u32,
        range: KeyRange<'_>,
    ) -> Result<(Ids, Buffer), Failure> {
        let (world, run, bound) = (&*self.world, &*self.run, self.run.index_port(port)?);
        let key = |value: &[u8]| (!value.is_empty()).then(|| run.key(bound, value)).transpose();
        let (low, high) = (key(range.low)?, key(range.high)?);
        // One more than the run may have is enough to fail it.
        let limit = (range.limit as usize).min(run.quota().per_run(Meter::Lookups) as usize);

        let ids = Arc::make_mut(&mut self.scratch.ids);
        ids.clear();
        let indexes = world.indexes(bound.data());
        let index = &indexes[run.system.indexes[bound.slot].id.place];
        match low {
            Some(key) if high.as_ref() == Some(&key) && !range.descending => {
                ids.extend(index.holders(&key).take(limit).map(|it| it.0));
            }
            _ if range.descending => {
                ids.extend(index.range(low, high).rev().take(limit).map(|it| it.0))
            }
            _ => ids.extend(index.range(low, high).take(limit).map(|it| it.0)),
        }
        drop(indexes);

        run.charge_items(
            Meter::Lookups,
            ids.len(),
            size_of::<Entity>() + bound.shape.view_bytes(),
        )?;
        let columns = columns(world, bound);
        let reader = reader(world, bound, &columns, &mut self.output.writes);
        let rows = self.scratch.buffers.fill(|out| {
            for group in bytemuck::cast_slice(ids).chunks(GROUP) {
                reader.gather(world.locate_group(group), out, |_, _| {});
            }
        });
        Ok((self.scratch.ids.clone(), rows))
    }

    /// The first entity with a key or, in a unique index, the one that will have it as things stand.
    pub(crate) fn holder(&mut self, port: u32, key: &[u8]) -> Result<Option<Entity>, Failure> {
        let (world, run, bound) = (&*self.world, &*self.run, self.run.index_port(port)?);
        let (key, id) = (run.key(bound, key)?, run.system.indexes[bound.slot].id);
        let indexes = world.indexes(id.data);
        let index = &indexes[id.place];
        if !index.is_unique() {
            return Ok(index.holders(&key).next());
        }
        let OwnIndex { claims, written, .. } = self.scratch.own_keys.of(id);
        // Which batches share a chunk depends on the workers, so a parallel one sees none of its own run.
        if !run.system.flags.parallel {
            if !written.is_empty()
                && let Some(rows) = self.output.writes.written_rows()
            {
                let columns = world.columns(id.data);
                for entity in written.drain(..) {
                    let Some(at) = world.locate(entity) else { continue };
                    let Some(old) = columns.row(at) else { continue };
                    claims.note_write(index, entity, rows.over(id.data, at, old));
                }
            }
            claims.note_new_commands((id.data, index), &self.output.commands, |it| {
                run.system.shape(it)
            });
        }
        Ok(claims.holders(index, &key).next())
    }
}
