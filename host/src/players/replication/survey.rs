//! Where the replicated entities are, and whose. It follows what changed from scene to scene.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashMap;

use crate::data::{
    replication::{ReplicationSchema, Scene},
    schema::{Audience, Entity},
    world::{
        Cell, Columns, Generation, Grid, Location, NO_MARKS, PageMarks, Point, RowRange,
        SpatialIndex, mark_differences, mark_row, marked_rows,
    },
};

/// One column of a page as it was last surveyed. It is a copy, since holding on to the world's own
/// buffer would make the tick allocate another.
#[derive(Default)]
struct ColumnCopy {
    version: u64,
    rows: Vec<u8>,
}

impl ColumnCopy {
    /// Takes in the column as it is now, and marks the rows that differ, have come or have gone.
    fn update(&mut self, version: u64, rows: &[u8], row_bytes: usize, changed: &mut PageMarks) {
        let common = self.rows.len().min(rows.len());
        if row_bytes > 0 {
            mark_differences(changed, 0, row_bytes, &self.rows[..common], &rows[..common]);
            for row in common / row_bytes..self.rows.len().max(rows.len()) / row_bytes {
                mark_row(changed, row as u16);
            }
        }
        rows.clone_into(&mut self.rows);
        self.version = version;
    }

    fn entity(&self, row: u16) -> Option<Entity> {
        let bytes = self.rows.get(usize::from(row) * size_of::<Entity>()..)?.first_chunk()?;
        Some(Entity(u64::from_le_bytes(*bytes)))
    }
}

#[derive(Default)]
struct SurveyedPage {
    /// A bit for each audience that its entities have fields for. With none, nothing else is kept.
    audiences: u8,
    ids: ColumnCopy,
    positions: ColumnCopy,
    realms: ColumnCopy,
    owners: ColumnCopy,
    /// By row, the player under whom it is listed. Rows past its end have none.
    players: Vec<Option<u32>>,
}

/// What a survey was made under. It starts afresh if any of this changes.
struct Basis {
    generation: Generation,
    schema: Arc<ReplicationSchema>,
    radius: f64,
}

#[derive(Default)]
pub(super) struct Survey {
    basis: Option<Basis>,
    pages: Vec<SurveyedPage>,
    /// With cells as wide as an observer's radius.
    pub grid: Option<Grid>,
    /// The entities that have fields for those nearby. A realm's number is its id.
    pub nearby: SpatialIndex,
    /// By player.
    pub owned: HashMap<u32, BTreeSet<Location>>,
}

/// The one field of a component of the host's.
pub(super) fn entity_in(columns: &Columns, at: Location) -> Option<Entity> {
    columns.row(at).map(bytemuck::pod_read_unaligned)
}

pub(super) fn rows_of(scene: &Scene, page: u32) -> impl Iterator<Item = (Location, Entity)> {
    (0..)
        .zip(&**scene.pages[page as usize].ids)
        .map(move |(row, &id)| (Location { page, row }, Entity(id)))
}

/// A cell, and then its neighbours.
pub(super) fn cells_around(home: Cell) -> impl Iterator<Item = Cell> {
    const STEPS: [(i32, i32); 9] =
        [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)];
    STEPS.iter().filter_map(move |&(x, y)| {
        Some(Cell { x: home.x.checked_add(x)?, y: home.y.checked_add(y)?, ..home })
    })
}

fn has(audiences: u8, audience: Audience) -> bool {
    audiences & 1 << audience as u8 != 0
}

impl Survey {
    pub(super) fn update(&mut self, scene: &Scene) {
        let still_holds = |it: &Basis| {
            (it.generation, it.radius) == (scene.generation, scene.radius)
                && Arc::ptr_eq(&it.schema, &scene.schema)
        };
        if !self.basis.as_ref().is_some_and(still_holds) {
            let Scene { generation, radius, ref schema, .. } = *scene;
            *self = Self {
                basis: Some(Basis { generation, schema: schema.clone(), radius }),
                grid: schema.grid.as_ref().map(|grid| grid.with_cell_size(radius)),
                ..Self::default()
            };
        }
        self.pages.resize_with(scene.pages.len(), SurveyedPage::default);
        for page in 0..scene.pages.len() as u32 {
            let changed = self.pages[page as usize].update(scene, page);
            if changed != NO_MARKS {
                self.update_owned(page, &changed);
                self.update_nearby(page, &changed);
            }
        }
        self.nearby.sort(usize::MAX);
    }

    /// The pages whose entities have fields for everybody.
    pub(super) fn public_pages(&self) -> impl Iterator<Item = u32> {
        (0..)
            .zip(&self.pages)
            .filter(|(_, it)| has(it.audiences, Audience::Everybody))
            .map(|(page, _)| page)
    }

    /// Whether a page's entities have fields for those nearby, and a parent in place of a position.
    pub(super) fn is_carried(&self, scene: &Scene, page: u32) -> bool {
        has(self.pages[page as usize].audiences, Audience::Nearby)
            && scene.positions.page(page).is_none()
            && scene.parents.page(page).is_some()
    }

    fn update_owned(&mut self, page: u32, changed: &PageMarks) {
        let SurveyedPage { ids, owners, players, .. } = &mut self.pages[page as usize];
        for row in marked_rows(changed) {
            let (at, index) = (Location { page, row }, usize::from(row));
            let new = ids
                .entity(row)
                .and_then(|id| id.player_id().or_else(|| owners.entity(row)?.player_id()));
            if players.get(index).copied().flatten() == new {
                continue;
            }
            players.resize(players.len().max(index + 1), None);
            if let Some(old) = std::mem::replace(&mut players[index], new)
                && let Some(rows) = self.owned.get_mut(&old)
                && rows.remove(&at)
                && rows.is_empty()
            {
                self.owned.remove(&old);
            }
            if let Some(new) = new {
                self.owned.entry(new).or_default().insert(at);
            }
        }
    }

    fn update_nearby(&mut self, page: u32, changed: &PageMarks) {
        let Some(grid) = &self.grid else { return };
        let SurveyedPage { ids, positions, realms, .. } = &self.pages[page as usize];
        let len = if positions.rows.is_empty() { 0 } else { ids.rows.len() / size_of::<Entity>() };
        let row_bytes = positions.rows.len() / len.max(1);
        for row in marked_rows(changed) {
            self.nearby.update(RowRange::of_row(Location { page, row }), len, 0, |at| {
                let point: Point =
                    grid.read(&positions.rows[RowRange::of_row(at).span(row_bytes)])?;
                let realm = realms.entity(at.row).unwrap_or_default();
                Some((ids.entity(at.row)?, grid.cell(realm.0, point), point))
            });
        }
    }
}

impl SurveyedPage {
    /// Takes in the page as it is in `scene`, and gives the rows that have changed.
    fn update(&mut self, scene: &Scene, page: u32) -> PageMarks {
        let (now, mut changed) = (&scene.pages[page as usize], NO_MARKS);
        // A page that was restored has had no edits, and so a copy's version is one more.
        let is_edited = self.ids.version != now.edits + 1;
        if is_edited {
            let parts = scene.schema.parts.iter().zip(&scene.columns);
            let present =
                parts.filter(|(part, columns)| !part.is_resource && columns.page(page).is_some());
            self.audiences = present
                .flat_map(|(part, _)| &part.fields)
                .fold(0, |set, field| set | 1 << field.audience as u8);
            let ids = if self.audiences == 0 { &[] } else { bytemuck::cast_slice(&now.ids) };
            self.ids.update(now.edits + 1, ids, size_of::<Entity>(), &mut changed);
        }
        let mut follow = |copy: &mut ColumnCopy, columns: &Columns, is_needed: bool| {
            let version = columns.page_version(page);
            if is_edited || copy.version != version {
                let rows = columns.page(page).filter(|_| is_needed).map_or(&[][..], |it| it);
                copy.update(version, rows, columns.row_bytes(), &mut changed);
            }
        };
        let is_nearby = has(self.audiences, Audience::Nearby);
        follow(&mut self.positions, &scene.positions, is_nearby);
        follow(&mut self.realms, &scene.realms, is_nearby);
        follow(&mut self.owners, &scene.owners, self.audiences != 0);
        changed
    }
}
