//! Which entities of a scene each player sees.

use foldhash::HashMap;

use crate::data::{
    replication::Scene,
    schema::{Audience, Entity},
    world::{Columns, Location, Point},
};

/// Observers of one player that count.
const MAX_OBSERVERS: usize = 8;
/// In a crowd, a view is chosen from this many times its size.
const CROWD_FACTOR: usize = 8;

/// A part of a realm that is as wide as an observer's radius.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Square {
    realm: Entity,
    x: i64,
    y: i64,
}

/// An entity with replicated fields. [`Entity::NONE`] stands for the resources.
#[derive(Clone, Copy)]
pub(super) struct Subject {
    pub entity: Entity,
    pub at: Location,
}

/// A subject by its number, and the narrowest audience that a player is in for it.
#[derive(Clone, Copy)]
pub(super) struct Visible {
    pub subject: u32,
    pub audience: Audience,
    squared_distance: f32,
}

#[derive(Default)]
pub(super) struct Interest {
    pub subjects: Vec<Subject>,
    public: Vec<u32>,
    owned: HashMap<u32, Vec<u32>>,
    observers: HashMap<u32, Vec<(Entity, Point)>>,
    squares: HashMap<Square, Vec<(u32, Point)>>,
}

fn entity_in(columns: &Columns, at: Location) -> Option<Entity> {
    columns.row(at).map(bytemuck::pod_read_unaligned)
}

fn square(realm: Entity, [x, y, _]: Point, radius: f64) -> Square {
    // Within half of the range, so that its neighbours exist.
    let index =
        |coordinate: f64| ((coordinate / radius).floor() as i64).clamp(i64::MIN / 2, i64::MAX / 2);
    Square { realm, x: index(x), y: index(y) }
}

impl Interest {
    pub(super) fn index(&mut self, scene: &Scene) {
        self.subjects.clear();
        self.public.clear();
        self.owned.clear();
        self.observers.clear();
        self.squares.retain(|_, members| !std::mem::take(members).is_empty());
        let parts = || scene.schema.parts.iter().zip(&scene.columns);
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
                for (row, &id) in (0..).zip(&**ids) {
                    self.add_subject(
                        scene,
                        Subject { entity: Entity(id), at: Location { page, row } },
                        audiences,
                    );
                }
            }
        }
    }

    /// `audiences` has a bit for each that the subject has fields for.
    fn add_subject(
        &mut self,
        scene: &Scene,
        subject @ Subject { entity, at }: Subject,
        audiences: u8,
    ) {
        let owner = entity.player_id().or_else(|| entity_in(&scene.owners, at)?.player_id());
        let point = scene.schema.grid.as_ref().and_then(|grid| grid.read(scene.positions.row(at)?));
        let realm = entity_in(&scene.realms, at).unwrap_or_default();
        if let Some((owner, point)) =
            owner.zip(point).filter(|_| scene.observers.page(at.page).is_some())
        {
            let observers = self.observers.entry(owner).or_default();
            if observers.len() < MAX_OBSERVERS {
                observers.push((realm, point));
            }
        }
        if audiences == 0 {
            return;
        }
        let (number, has) =
            (self.subjects.len() as u32, |audience: Audience| audiences & 1 << audience as u8 != 0);
        self.subjects.push(subject);
        if let Some(owner) = owner {
            self.owned.entry(owner).or_default().push(number);
        }
        if has(Audience::Everybody) {
            self.public.push(number);
        }
        if let Some(point) = point.filter(|_| has(Audience::Nearby)) {
            self.squares
                .entry(square(realm, point, scene.radius))
                .or_default()
                .push((number, point));
        }
    }

    /// Fills `seen` with what one player sees, each subject once.
    pub(super) fn visible_to(&self, scene: &Scene, player: u32, seen: &mut Vec<Visible>) {
        let (most, radius) = (scene.most_entities, scene.radius);
        let all = |subjects: &[u32], audience, squared_distance, seen: &mut Vec<Visible>| {
            seen.extend(subjects.iter().take(most).map(|&subject| Visible {
                subject,
                audience,
                squared_distance,
            }));
        };
        seen.clear();
        for &(realm, observer) in self.observers.get(&player).into_iter().flatten() {
            let Square { x, y, .. } = square(realm, observer, radius);
            let steps =
                [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)];
            let around = steps
                .iter()
                .filter_map(|(dx, dy)| self.squares.get(&Square { realm, x: x + dx, y: y + dy }))
                .flatten();
            for &(subject, point) in around.take(CROWD_FACTOR * most) {
                let squared: f64 = (0..3).map(|axis| (point[axis] - observer[axis]).powi(2)).sum();
                if squared <= radius * radius {
                    seen.push(Visible {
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
            let rank = |it: &Visible| {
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
