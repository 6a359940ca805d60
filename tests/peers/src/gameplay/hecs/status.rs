//! Entities catch fire and go out again, by one insert or remove at a time.

use hecs::{Entity, Without, World};

use super::{
    Peer,
    components::{Burning, Health, Number, Position},
    populate,
};
use crate::{
    kernels::{self, BURN_TICKS, FULL_HEALTH},
    results::{ABSENT, Results},
};

struct Flammable {
    ticks_left: u32,
}

pub struct Status<const PADDING: usize> {
    world: World,
    ignited: Vec<Entity>,
    extinguished: Vec<Entity>,
}

impl<const PADDING: usize> Peer for Status<PADDING> {
    fn new(entities: u32, archetypes: u32) -> Self {
        let (world, _) = populate(entities, archetypes, |number| {
            (
                Position::<PADDING>::new(kernels::start_position(number, entities)),
                Health::<PADDING>::new(FULL_HEALTH, FULL_HEALTH),
                Flammable { ticks_left: kernels::start_ignition(number) },
            )
        });
        Self { world, ignited: Vec::new(), extinguished: Vec::new() }
    }

    fn tick(&mut self) {
        let world = &mut self.world;
        for (entity, flammable) in
            world.query_mut::<Without<(Entity, &mut Flammable), &Burning<PADDING>>>()
        {
            if kernels::count_down(&mut flammable.ticks_left, BURN_TICKS) {
                self.ignited.push(entity);
            }
        }
        for (entity, burning, health) in
            world.query_mut::<(Entity, &mut Burning<PADDING>, &mut Health<PADDING>)>()
        {
            kernels::hurt(&mut health.points, health.limit, burning.damage);
            burning.ticks_left -= 1;
            if burning.ticks_left == 0 {
                self.extinguished.push(entity);
            }
        }
        for entity in self.ignited.drain(..) {
            let burning = Burning::<PADDING>::new(BURN_TICKS, 1.0);
            world.insert_one(entity, burning).expect("the query has just found it");
        }
        for entity in self.extinguished.drain(..) {
            world.remove_one::<Burning<PADDING>>(entity).expect("the query has just found it");
        }
    }

    fn world(&self) -> &World {
        &self.world
    }

    fn results(&self) -> Results {
        let mut all = self.world.query::<(
            &Number,
            &Position<PADDING>,
            &Health<PADDING>,
            &Flammable,
            Option<&Burning<PADDING>>,
        )>();
        let mut results = Results::new();
        for (number, position, health, flammable, burning) in &mut all {
            let [x, y] = position.xy.map(f64::from);
            let (points, unlit) = (health.points.into(), flammable.ticks_left.into());
            let lit = burning.map_or(ABSENT, |burning| burning.ticks_left.into());
            results.push(vec![number.0.into(), x, y, points, unlit, lit]);
        }
        results
    }
}
