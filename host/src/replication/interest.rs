//! Which entities of a scene each player sees.

use foldhash::HashMap;

use super::Scene;
use crate::{
    schema::{Audience, Entity},
    world::{Columns, Location, Point},
};

/// Observers of one player that count.
const MAX_EYES: usize = 8;
/// In a crush, a view is chosen from this many times its size.
const CRUSH_FACTOR: usize = 8;

/// A realm, and a square as wide as an observer's radius.
type Square = (Entity, i64, i64);

/// An entity with replicated fields. [`Entity::NONE`] stands for the resources.
#[derive(Clone, Copy)]
pub(super) struct Subject {
    pub entity: Entity,
    pub at: Location,
}

/// A subject by its number, and the narrowest audience that a player is in for it.
#[derive(Clone, Copy)]
pub(super) struct Sighting {
    pub subject: u32,
    pub audience: Audience,
    squared_distance: f32,
}

#[derive(Default)]
pub(super) struct Interest {
    pub subjects: Vec<Subject>,
    public: Vec<u32>,
    owned: HashMap<u32, Vec<u32>>,
    eyes: HashMap<u32, Vec<(Entity, Point)>>,
    squares: HashMap<Square, Vec<(u32, Point)>>,
}

fn entity_in(columns: &Columns, at: Location) -> Option<Entity> {
    columns.row(at).map(bytemuck::pod_read_unaligned)
}

fn square(realm: Entity, [x, y, _]: Point, radius: f64) -> Square {
    // Within half of the range, so that its neighbours exist.
    let index =
        |coordinate: f64| ((coordinate / radius).floor() as i64).clamp(i64::MIN / 2, i64::MAX / 2);
    (realm, index(x), index(y))
}

impl Interest {
    pub(super) fn survey(&mut self, scene: &Scene) {
        self.subjects.clear();
        self.public.clear();
        self.owned.clear();
        self.eyes.clear();
        self.squares.retain(|_, members| !std::mem::take(members).is_empty());
        let parts = || scene.prospectus.parts.iter().zip(&scene.columns);
        if parts().any(|(part, _)| part.is_resource) {
            self.public.push(0);
            self.subjects.push(Subject { entity: Entity::NONE, at: Location::RESOURCE });
        }
        for (page, ids) in (0..).zip(&scene.ids) {
            let present =
                parts().filter(|(part, columns)| !part.is_resource && columns.page(page).is_some());
            let audiences = present
                .flat_map(|(part, _)| &part.fields)
                .fold(0, |set, field| set | 1 << field.audience as u8);
            if audiences != 0 || scene.observers.page(page).is_some() {
                (0..).zip(&**ids).for_each(|(row, &id)| {
                    self.note(
                        scene,
                        Subject { entity: Entity(id), at: Location { page, row } },
                        audiences,
                    )
                });
            }
        }
    }

    /// `audiences` has a bit for each that the subject has fields for.
    fn note(&mut self, scene: &Scene, subject @ Subject { entity, at }: Subject, audiences: u8) {
        let owner = entity.player_id().or_else(|| entity_in(&scene.owners, at)?.player_id());
        let point =
            scene.prospectus.grid.as_ref().and_then(|grid| grid.read(scene.positions.row(at)?));
        let realm = entity_in(&scene.realms, at).unwrap_or_default();
        if let Some((owner, point)) =
            owner.zip(point).filter(|_| scene.observers.page(at.page).is_some())
        {
            let eyes = self.eyes.entry(owner).or_default();
            eyes.extend(Some((realm, point)).filter(|_| eyes.len() < MAX_EYES));
        }
        if audiences == 0 {
            return;
        }
        let (number, has) =
            (self.subjects.len() as u32, |audience: Audience| audiences & 1 << audience as u8 != 0);
        self.subjects.push(subject);
        owner.into_iter().for_each(|owner| self.owned.entry(owner).or_default().push(number));
        self.public.extend(has(Audience::Everybody).then_some(number));
        if let Some(point) = point.filter(|_| has(Audience::Nearby)) {
            self.squares
                .entry(square(realm, point, scene.radius))
                .or_default()
                .push((number, point));
        }
    }

    /// Fills `seen` with what one player sees, each subject once.
    pub(super) fn look(&self, scene: &Scene, player: u32, seen: &mut Vec<Sighting>) {
        let (most, radius) = (scene.most_entities, scene.radius);
        let all = |subjects: &[u32], audience, squared_distance, seen: &mut Vec<Sighting>| {
            seen.extend(subjects.iter().take(most).map(|&subject| Sighting {
                subject,
                audience,
                squared_distance,
            }));
        };
        seen.clear();
        for &(realm, eye) in self.eyes.get(&player).into_iter().flatten() {
            let (_, x, y) = square(realm, eye, radius);
            let steps =
                [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)];
            let around = steps
                .iter()
                .filter_map(|(dx, dy)| self.squares.get(&(realm, x + dx, y + dy)))
                .flatten();
            for &(subject, point) in around.take(CRUSH_FACTOR * most) {
                let squared: f64 = (0..3).map(|axis| (point[axis] - eye[axis]).powi(2)).sum();
                if squared <= radius * radius {
                    seen.push(Sighting {
                        subject,
                        audience: Audience::Nearby,
                        squared_distance: squared as f32,
                    });
                }
            }
        }
        all(self.owned.get(&player).map_or(&[], Vec::as_slice), Audience::Owner, -1.0, seen);
        // A few things for everybody, such as a scoreboard, outrank a crowd. A crowd of them does not.
        all(
            &self.public,
            Audience::Everybody,
            if self.public.len() <= most / 4 { -0.5 } else { f32::INFINITY },
            seen,
        );
        seen.sort_unstable_by_key(|it| (it.subject, it.audience));
        seen.dedup_by_key(|it| it.subject);
        if seen.len() > most {
            let rank = |it: &Sighting| {
                if self.subjects[it.subject as usize].entity == Entity::NONE {
                    -2.0
                } else {
                    it.squared_distance
                }
            };
            seen.select_nth_unstable_by(most, |a, b| {
                rank(a).total_cmp(&rank(b)).then(a.subject.cmp(&b.subject))
            });
            seen.truncate(most);
        }
    }
}
