//! Reading rows by id, as one view sees them.

use super::{
    Columns, Location, RowRange, World, WrittenRows,
    changes::set_bits,
    locations::{BLOCK_IDS, PackedLocation, contiguous_from},
};
use crate::{
    data::schema::{DataId, Entity, Projection},
    util::{
        bytes::with_constant_size,
        prefetch::{GROUP, prefetch_bytes},
    },
};

/// The ids in a block that a guest may cache. The plugin interface fixes it.
pub(crate) const CACHE_BLOCK_IDS: usize = 1024;

/// One component, as one view sees it at one moment of a run.
pub(crate) struct Reader<'a> {
    pub world: &'a World,
    pub data: DataId,
    pub projection: &'a Projection,
    pub columns: &'a Columns,
    /// The run's own writes, if it is to see any.
    pub written: Option<WrittenRows<'a>>,
}

impl Reader<'_> {
    /// The stored row at a location.
    #[inline]
    pub(crate) fn row(&self, at: Location) -> Option<&[u8]> {
        let committed = self.columns.row(at)?;
        Some(self.written.map_or(committed, |written| written.over(self.data, at, committed)))
    }

    /// Appends a row for each of up to a [`GROUP`] of locations, or zeros where there is none, and
    /// tells `found` which.
    #[inline]
    pub(crate) fn gather(
        &self,
        locations: impl ExactSizeIterator<Item = Option<Location>>,
        out: &mut Vec<u8>,
        mut found: impl FnMut(usize, bool),
    ) {
        let (mut rows, pages) = ([None; GROUP], self.columns.pages());
        let rows = &mut rows[..locations.len()];
        let slots = rows.iter_mut().zip(locations).enumerate();
        if self.written.is_some() {
            for (n, (row, at)) in slots {
                *row = at.and_then(|at| self.row(at));
                found(n, row.is_some());
            }
        } else {
            with_constant_size(
                self.projection.stored_bytes,
                #[inline(always)]
                |size| {
                    for (n, (row, at)) in slots {
                        *row = at.and_then(|at| {
                            let (column, start) = (
                                pages.get(at.page as usize)?.as_ref()?,
                                usize::from(at.row) * size,
                            );
                            column
                                .get(start..start + size)
                                .inspect(|it| prefetch_bytes(it.as_ptr(), size))
                        });
                        found(n, row.is_some());
                    }
                },
            );
        }
        self.projection.read_each(rows, out);
    }

    /// Fills `out` with the cache block that `entity` is in: for each of its ids a `u16`, which is 0
    /// or the number of its row from 1, and then those rows.
    pub(crate) fn cache_block(&self, entity: Entity, out: &mut Vec<u8>) {
        let first = entity.0 - entity.0 % CACHE_BLOCK_IDS as u64;
        let blocks: [_; CACHE_BLOCK_IDS / BLOCK_IDS] = std::array::from_fn(|n| {
            let block = self.world.locations.block(Entity(first + (n * BLOCK_IDS) as u64));
            block.inspect(|&it| prefetch_bytes(it, size_of_val(it)))
        });
        let (mut numbers, mut count) = ([0u16; CACHE_BLOCK_IDS], 0);
        out.resize(size_of_val(&numbers), 0);
        // Scattered rows wait here, so that they are gathered a group at a time.
        let (mut waiting, mut len) = ([PackedLocation::NONE; GROUP], 0);
        let gather = |waiting: &[PackedLocation], out: &mut Vec<u8>| {
            if !waiting.is_empty() {
                self.gather(waiting.iter().map(|it| it.get()), out, |_, _| {});
            }
        };
        for (block, numbers) in blocks.into_iter().zip(numbers.as_chunks_mut::<BLOCK_IDS>().0) {
            let Some(block) = block else { continue };
            let contiguous = contiguous_from(block).filter(|_| self.written.is_none());
            if contiguous.is_some() || len + BLOCK_IDS > GROUP {
                gather(&waiting[..std::mem::take(&mut len)], out);
            }
            if let Some(at) = contiguous {
                let Some(column) = self.columns.page(at.page) else { continue };
                let rows = RowRange { len: BLOCK_IDS as u16, ..RowRange::of_row(at) };
                self.projection.read(&column[rows.span(self.projection.stored_bytes)], out);
                *numbers = std::array::from_fn(|n| count + n as u16 + 1);
                count += BLOCK_IDS as u16;
                continue;
            }
            // Which ids have a row cannot be predicted, so they are picked out with no branch.
            let living = (0..)
                .zip(block)
                .fold(0u32, |bits, (n, at)| bits | u32::from(at.get().is_some()) << n);
            for n in set_bits(living.into()).map(usize::from) {
                let has_row = self.columns.page(block[n].page()).is_some();
                waiting[len % GROUP] = block[n];
                len += usize::from(has_row);
                count += u16::from(has_row);
                numbers[n] = count * u16::from(has_row);
            }
        }
        gather(&waiting[..len], out);
        out[..size_of_val(&numbers)].copy_from_slice(bytemuck::cast_slice(&numbers));
    }
}
