//! Which entities of a scene each player sees, and how much each matters to them.

use foldhash::HashMap;

use super::{
    families::Families,
    survey::{Survey, cells_around, rows_of},
    viewpoints::{Viewpoint, squared_distance},
};
use crate::data::{
    replication::Scene,
    schema::{Audience, Entity},
    world::Location,
};

/// In a crowd, a view is chosen from this many times its size.
const CROWD_FACTOR: usize = 8;

// What a frame of waiting adds to a priority. Within the view it is the view's radius over the distance,
// since an error looks that much larger.
const OWNED_WEIGHT: f32 = 256.0;
const BESIDE_WEIGHT: f32 = 64.0;
const RESOURCE_WEIGHT: f32 = 16.0;
const DISTANT_WEIGHT: f32 = 4.0;
/// What is within this part of the radius is beside its observer.
const BESIDE: f32 = 1.0 / 8.0;

/// The row of an entity with replicated fields. `None` stands for the resources.
pub(super) type Subject = Option<Location>;

/// A subject, and an audience that a player is in for it.
#[derive(Clone, Copy)]
pub(super) struct Visible {
    pub subject: Subject,
    pub audience: Audience,
    pub weight: f32,
    /// The lowest stay in a view that is too full. For those nearby it is the distance, in radii.
    rank: f32,
}

#[derive(Default)]
pub(super) struct Interest {
    survey: Survey,
    families: Families,
    /// The entities with fields for everybody that nothing hides, up to the size of a view.
    public: Vec<Location>,
    /// The other such entities, by one of the groups that a player must be in.
    public_in_groups: HashMap<Entity, Vec<Location>>,
    /// What each group sees at any distance, once a player has needed it in this scene.
    shown: HashMap<Entity, Vec<Location>>,
    /// The children with no position that are seen with an entity. `None` while there are none at all.
    carried: Option<HashMap<Entity, Vec<Location>>>,
    has_resources: bool,
}

impl Interest {
    pub(super) fn index(&mut self, scene: &Scene) {
        self.survey.update(scene);
        let has_carried = (0..scene.pages.len() as u32).any(|it| self.survey.is_carried(scene, it));
        self.families.update(scene, has_carried);
        self.carried = has_carried.then(HashMap::default);
        self.has_resources = scene.schema.parts.iter().any(|part| part.is_resource);
        self.shown.clear();
        self.public.clear();
        self.public_in_groups.clear();
        for page in self.survey.public_pages() {
            let room = scene.most_entities - self.public.len();
            let rows = rows_of(scene, page).take(if self.families.can_hide(page) {
                usize::MAX
            } else {
                room
            });
            for (at, _) in rows {
                let list = match self.families.required_groups(at).next() {
                    Some(group) => self.public_in_groups.entry(group).or_default(),
                    None => &mut self.public,
                };
                if list.len() < scene.most_entities {
                    list.push(at);
                }
            }
        }
    }

    /// Fills `seen` with what one player sees. A subject may be there again, with a wider audience.
    pub(super) fn visible_to(
        &mut self,
        scene: &Scene,
        player: u32,
        from: &Viewpoint,
        seen: &mut Vec<Visible>,
    ) {
        let Self { survey, families, public, public_in_groups, shown, carried, has_resources } =
            self;
        let most = scene.most_entities;
        let may_see =
            |&at: &Location| families.required_groups(at).all(|it| from.is_in(player, it));
        let visible =
            |at, audience, weight, rank| Visible { subject: Some(at), audience, weight, rank };
        seen.clear();

        let owned = survey.owned.get(&player).into_iter().flatten().take(most);
        seen.extend(owned.map(|&at| visible(at, Audience::Owner, OWNED_WEIGHT, -1.0)));

        let (first_nearby, per_square) = (seen.len(), scene.radius.powi(-2));
        for (grid, &(realm, observer)) in
            from.observers.iter().filter_map(|it| Some((survey.grid.as_ref()?, it)))
        {
            let mut left = CROWD_FACTOR * most;
            for cell in cells_around(grid.cell(realm.0, observer)) {
                for (member, point) in survey.nearby.members_of(cell) {
                    let squared = squared_distance(point, observer);
                    if left == 0 {
                        break;
                    } else if squared > scene.radius * scene.radius {
                        left -= 1;
                    } else if may_see(&member.at()) {
                        left -= 1;
                        let distance = ((squared * per_square) as f32).sqrt();
                        let weight =
                            if distance > BESIDE { distance.recip() } else { BESIDE_WEIGHT };
                        seen.push(visible(member.at(), Audience::Nearby, weight, distance));
                    }
                }
            }
        }

        if let Some(carried) = carried {
            let mut left = CROWD_FACTOR * most;
            for place in first_nearby..seen.len() {
                let carrier @ Visible { subject: Some(at), .. } = seen[place] else { continue };
                let entity = Entity(scene.pages[at.page as usize].ids[usize::from(at.row)]);
                let all = carried.entry(entity).or_insert_with(|| {
                    let mut all = families.carried_by(scene, entity, most);
                    all.retain(|it| survey.is_carried(scene, it.page));
                    all
                });
                let allowed = all.iter().copied().take(left).filter(may_see);
                seen.extend(allowed.map(|at| Visible { subject: Some(at), ..carrier }));
                left = left.saturating_sub(all.len());
            }
        }

        let first_distant = seen.len();
        let groups = from.groups.iter().copied().chain([Entity::of_player(player)]);
        for group in groups.clone() {
            let all = shown.entry(group).or_insert_with(|| families.shown_to(group, most));
            let allowed = all.iter().copied().filter(may_see);
            seen.extend(allowed.map(|at| visible(at, Audience::Nearby, DISTANT_WEIGHT, 0.0)));
        }
        let in_groups = groups.filter_map(|it| public_in_groups.get(&it)).flatten();
        let for_everybody = in_groups.copied().filter(may_see).chain(public.iter().copied());
        seen.extend(for_everybody.map(|at| visible(at, Audience::Everybody, DISTANT_WEIGHT, 0.0)));
        // A few distant things, such as a scoreboard, outrank a crowd. A crowd of them does not.
        let distant = &mut seen[first_distant..];
        let rank = if distant.len() <= most / 4 { -0.5 } else { f32::INFINITY };
        for it in distant {
            it.rank = rank;
        }

        if *has_resources {
            seen.push(Visible {
                subject: None,
                audience: Audience::Everybody,
                weight: RESOURCE_WEIGHT,
                rank: -2.0,
            });
        }
        if seen.len() > most {
            keep_foremost(seen, most);
        }
    }
}

fn keep_foremost(seen: &mut Vec<Visible>, most: usize) {
    let key =
        |it: &Visible| it.subject.map_or(0, |at| u64::from(at.page + 1) << 16 | u64::from(at.row));
    seen.sort_unstable_by_key(|it| key(it) << 8 | it.audience as u64);
    seen.dedup_by(|later, first| {
        let is_same = later.subject == first.subject;
        if is_same {
            (first.weight, first.rank) =
                (first.weight.max(later.weight), first.rank.min(later.rank));
        }
        is_same
    });
    if seen.len() > most {
        seen.select_nth_unstable_by(most, |a, b| {
            a.rank.total_cmp(&b.rank).then(a.subject.cmp(&b.subject))
        });
        seen.truncate(most);
    }
}
