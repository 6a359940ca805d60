//! Which entities of a scene each player sees.

use foldhash::HashMap;

use super::survey::Survey;
use crate::data::{
    replication::Scene,
    schema::{Audience, Entity},
    world::{Cell, Columns, Location, Point},
};

/// Observers of one player that count.
const MAX_OBSERVERS: usize = 8;
/// In a crowd, a view is chosen from this many times its size.
const CROWD_FACTOR: usize = 8;

/// The row of an entity with replicated fields. `None` stands for the resources.
pub(super) type Subject = Option<Location>;

/// A subject, and the narrowest audience that a player is in for it.
#[derive(Clone, Copy)]
pub(super) struct Visible {
    pub subject: Subject,
    pub audience: Audience,
    squared_distance: f32,
}

#[derive(Default)]
pub(super) struct Interest {
    survey: Survey,
    /// The subjects with fields for everybody, up to the size of a view.
    public: Vec<Subject>,
    /// By player, each observer's realm and position.
    observers: HashMap<u32, Vec<(Entity, Point)>>,
}

fn entity_in(columns: &Columns, at: Location) -> Option<Entity> {
    columns.row(at).map(bytemuck::pod_read_unaligned)
}

fn rows_of(scene: &Scene, page: u32) -> impl Iterator<Item = (Location, Entity)> {
    (0..)
        .zip(&**scene.pages[page as usize].ids)
        .map(move |(row, &id)| (Location { page, row }, Entity(id)))
}

impl Interest {
    pub(super) fn index(&mut self, scene: &Scene) {
        self.survey.update(scene);
        let resources = scene.schema.parts.iter().any(|part| part.is_resource).then_some(None);
        let rows = self.survey.public_pages().flat_map(|page| rows_of(scene, page));
        self.public.clear();
        self.public.extend(
            resources.into_iter().chain(rows.map(|(at, _)| Some(at))).take(scene.most_entities),
        );

        self.observers.clear();
        let Some(grid) = &scene.schema.grid else { return };
        let pages =
            (0..scene.pages.len() as u32).filter(|&page| scene.observers.page(page).is_some());
        for (at, entity) in pages.flat_map(|page| rows_of(scene, page)) {
            let owner = entity.player_id().or_else(|| entity_in(&scene.owners, at)?.player_id());
            let point = scene.positions.row(at).and_then(|row| grid.read(row));
            if let Some((owner, point)) = owner.zip(point) {
                let observers = self.observers.entry(owner).or_default();
                if observers.len() < MAX_OBSERVERS {
                    observers.push((entity_in(&scene.realms, at).unwrap_or_default(), point));
                }
            }
        }
    }

    /// Fills `seen` with what one player sees, each subject once.
    pub(super) fn visible_to(&self, scene: &Scene, player: u32, seen: &mut Vec<Visible>) {
        let most = scene.most_entities;
        seen.clear();
        self.add_nearby(scene, player, seen);
        let owned = self.survey.owned.get(&player).into_iter().flatten().take(most);
        seen.extend(owned.map(|&at| Visible {
            subject: Some(at),
            audience: Audience::Owner,
            squared_distance: -1.0,
        }));
        // A few things for everybody, such as a scoreboard, outrank a crowd. A crowd of them does not.
        let squared_distance = if self.public.len() <= most / 4 { -0.5 } else { f32::INFINITY };
        seen.extend(self.public.iter().map(|&subject| Visible {
            subject,
            audience: Audience::Everybody,
            squared_distance,
        }));

        let key = |it: &Visible| {
            it.subject.map_or(0, |at| u64::from(at.page + 1) << 16 | u64::from(at.row))
        };
        seen.sort_unstable_by_key(|it| key(it) << 8 | it.audience as u64);
        seen.dedup_by_key(|it| it.subject);
        if seen.len() > most {
            let rank = |it: &Visible| if it.subject.is_none() { -2.0 } else { it.squared_distance };
            seen.select_nth_unstable_by(most, |a, b| {
                rank(a).total_cmp(&rank(b)).then(a.subject.cmp(&b.subject))
            });
            seen.truncate(most);
        }
    }

    fn add_nearby(&self, scene: &Scene, player: u32, seen: &mut Vec<Visible>) {
        const STEPS: [(i32, i32); 9] =
            [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)];
        let Some(grid) = &self.survey.grid else { return };
        for &(realm, observer) in self.observers.get(&player).into_iter().flatten() {
            let home = grid.cell(realm.0, observer);
            let cells = STEPS.iter().filter_map(|&(x, y)| {
                Some(Cell { x: home.x.checked_add(x)?, y: home.y.checked_add(y)?, ..home })
            });
            let around = cells.flat_map(|cell| self.survey.nearby.members_of(cell));
            for (member, point) in around.take(CROWD_FACTOR * scene.most_entities) {
                let squared: f64 = (0..3).map(|axis| (point[axis] - observer[axis]).powi(2)).sum();
                if squared <= scene.radius * scene.radius {
                    seen.push(Visible {
                        subject: Some(member.at()),
                        audience: Audience::Nearby,
                        squared_distance: squared as f32,
                    });
                }
            }
        }
    }
}
