//! Each entity heads for its target, whose position it reads through a view.

use hecs::World;

use super::{
    Peer, assign_targets,
    components::{Number, Position, Target, Velocity, advance},
    populate,
};
use crate::{kernels, results::Results};

pub struct Chase<const PADDING: usize>(World);

impl<const PADDING: usize> Chase<PADDING> {
    fn chase(&self) {
        let positions = self.0.view::<&Position<PADDING>>();
        let mut chasers = self.0.query::<(&Position<PADDING>, &Target, &mut Velocity)>();
        for (position, target, velocity) in &mut chasers {
            if let Some(goal) = positions.get(target.0) {
                velocity.0 = kernels::chase(position.xy, goal.xy);
            }
        }
    }
}

impl<const PADDING: usize> Peer for Chase<PADDING> {
    fn new(entities: u32, archetypes: u32) -> Self {
        let (mut world, ids) = populate(entities, archetypes, |number| {
            let position = Position::<PADDING>::new(kernels::start_position(number, entities));
            (position, Velocity(kernels::start_velocity(number)))
        });
        assign_targets(&mut world, &ids);
        Self(world)
    }

    fn tick(&mut self) {
        self.chase();
        advance::<PADDING>(&mut self.0);
    }

    fn world(&self) -> &World {
        &self.0
    }

    fn results(&self) -> Results {
        let mut results = Results::new();
        for (number, position, velocity) in
            &mut self.0.query::<(&Number, &Position<PADDING>, &Velocity)>()
        {
            let ([x, y], [dx, dy]) = (position.xy.map(f64::from), velocity.0.map(f64::from));
            results.push(vec![number.0.into(), x, y, dx, dy]);
        }
        results
    }
}
