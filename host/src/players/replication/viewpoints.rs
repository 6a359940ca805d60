//! Where each player looks from and which groups they are in, and so who gets a message.

use foldhash::HashMap;

use super::survey::{cells_around, entity_in, rows_of};
use crate::data::{
    replication::{Scene, Subject},
    schema::{Audience, Entity},
    world::{Cell, Columns, Grid, Location, Point},
};

/// Observers of one player that count.
const MAX_OBSERVERS: usize = 8;

#[derive(Default)]
pub(super) struct Viewpoint {
    /// Each one's realm and position.
    pub observers: Vec<(Entity, Point)>,
    /// Sorted. That of the player's own entity is not among them.
    pub groups: Vec<Entity>,
}

/// The other way round, which only messages need.
#[derive(Default)]
struct Listeners {
    by_cell: HashMap<Cell, Vec<(u32, Point)>>,
    by_group: HashMap<Entity, Vec<u32>>,
}

#[derive(Default)]
pub(super) struct Viewpoints {
    players: HashMap<u32, Viewpoint>,
    nobody: Viewpoint,
    /// With cells as wide as the radius.
    grid: Option<Grid>,
    radius: f64,
    listeners: Option<Listeners>,
}

pub(super) fn squared_distance(a: Point, b: Point) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum()
}

/// The rows of a component that players own, each with its player.
fn owned_rows(scene: &Scene, columns: &Columns) -> impl Iterator<Item = (Location, u32)> {
    let pages = (0..scene.pages.len() as u32).filter(|&page| columns.page(page).is_some());
    pages.flat_map(|page| rows_of(scene, page)).filter_map(|(at, entity)| {
        Some((at, entity.player_id().or_else(|| entity_in(&scene.owners, at)?.player_id())?))
    })
}

impl Viewpoint {
    #[inline]
    pub(super) fn is_in(&self, player: u32, group: Entity) -> bool {
        group == Entity::of_player(player) || self.groups.binary_search(&group).is_ok()
    }
}

impl Viewpoints {
    pub(super) fn update(&mut self, scene: &Scene) {
        self.players.clear();
        self.listeners = None;
        self.radius = scene.radius;
        self.grid = scene.schema.grid.as_ref().map(|grid| grid.with_cell_size(scene.radius));
        for (at, player) in owned_rows(scene, &scene.observers) {
            let point = self.grid.as_ref().and_then(|grid| grid.read(scene.positions.row(at)?));
            let observers = &mut self.players.entry(player).or_default().observers;
            if let Some(point) = point.filter(|_| observers.len() < MAX_OBSERVERS) {
                observers.push((entity_in(&scene.realms, at).unwrap_or_default(), point));
            }
        }
        for (at, player) in owned_rows(scene, &scene.memberships) {
            // A group that was left unset must not match a visibility that was.
            let group = entity_in(&scene.memberships, at).filter(|&it| it != Entity::NONE);
            self.players.entry(player).or_default().groups.extend(group);
        }
        for Viewpoint { groups, .. } in self.players.values_mut() {
            groups.sort_unstable();
            groups.dedup();
        }
    }

    pub(super) fn of(&self, player: u32) -> &Viewpoint {
        self.players.get(&player).unwrap_or(&self.nobody)
    }

    /// The players in a message's audience who may see its subject, in order, or `None` for all.
    pub(super) fn recipients(&mut self, audience: Audience, subject: &Subject) -> Option<Vec<u32>> {
        let Self { players, grid, listeners, radius, .. } = self;
        let listeners = listeners.get_or_insert_with(|| Listeners::of(players, grid.as_ref()));
        let members = |group: &Entity| {
            listeners.by_group.get(group).into_iter().flatten().copied().chain(group.player_id())
        };
        let mut found = Vec::new();
        match audience {
            Audience::Everybody => found.extend(members(subject.visible_only_to.first()?)),
            Audience::Nearby => {
                found.extend(subject.always_visible_to.iter().flat_map(members));
                if let Some((grid, point)) = grid.as_ref().zip(subject.point) {
                    let cells = cells_around(grid.cell(subject.realm.0, point));
                    let around = cells.filter_map(|it| listeners.by_cell.get(&it)).flatten();
                    let near = around.filter(|it| squared_distance(it.1, point) <= radius.powi(2));
                    found.extend(near.map(|it| it.0));
                }
            }
            Audience::Owner | Audience::Nobody => {}
        }
        found.retain(|&player| {
            subject.visible_only_to.iter().all(|&group| self.of(player).is_in(player, group))
        });
        found.extend(subject.owner);
        found.sort_unstable();
        found.dedup();
        Some(found)
    }
}

impl Listeners {
    fn of(players: &HashMap<u32, Viewpoint>, grid: Option<&Grid>) -> Self {
        let mut all = Self::default();
        for (&player, Viewpoint { observers, groups }) in players {
            for (grid, &(realm, point)) in observers.iter().filter_map(|it| Some((grid?, it))) {
                all.by_cell.entry(grid.cell(realm.0, point)).or_default().push((player, point));
            }
            for &group in groups {
                all.by_group.entry(group).or_default().push(player);
            }
        }
        all
    }
}
