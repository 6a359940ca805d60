//! Weapons that are ready fill a list of hits, which is applied through a view.

use hecs::{Entity, World};

use super::{
    Peer, assign_targets,
    components::{Health, Number, Target},
    populate,
};
use crate::{
    kernels::{self, FULL_HEALTH, RELOAD_TICKS},
    results::Results,
};

struct Weapon {
    ticks_left: u32,
    damage: f32,
}

struct Hit {
    victim: Entity,
    damage: f32,
}

pub struct Damage<const PADDING: usize> {
    world: World,
    hits: Vec<Hit>,
}

impl<const PADDING: usize> Peer for Damage<PADDING> {
    fn new(entities: u32, archetypes: u32) -> Self {
        let (mut world, ids) = populate(entities, archetypes, |number| {
            let (ticks_left, damage) = (kernels::start_reload(number), kernels::damage_of(number));
            (Health::<PADDING>::new(FULL_HEALTH, FULL_HEALTH), Weapon { ticks_left, damage })
        });
        assign_targets(&mut world, &ids);
        Self { world, hits: Vec::new() }
    }

    fn tick(&mut self) {
        for (weapon, target) in self.world.query_mut::<(&mut Weapon, &Target)>() {
            if kernels::count_down(&mut weapon.ticks_left, RELOAD_TICKS) {
                self.hits.push(Hit { victim: target.0, damage: weapon.damage });
            }
        }
        let mut healths = self.world.view_mut::<&mut Health<PADDING>>();
        for hit in self.hits.drain(..) {
            if let Some(health) = healths.get_mut(hit.victim) {
                kernels::hurt(&mut health.points, health.limit, hit.damage);
            }
        }
    }

    fn world(&self) -> &World {
        &self.world
    }

    fn results(&self) -> Results {
        let mut results = Results::new();
        for (number, health, weapon) in
            &mut self.world.query::<(&Number, &Health<PADDING>, &Weapon)>()
        {
            results.push(vec![number.0.into(), health.points.into(), weapon.ticks_left.into()]);
        }
        results
    }
}
