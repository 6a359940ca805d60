//! Each entity steers by its nearest neighbours, and moves.

use std::hint::black_box;

use hecs::World;

use super::{
    Peer,
    components::{Boid, Number, Position},
    populate,
};
use crate::{
    grid::Grid,
    kernels::{self, NEIGHBOURS, SIGHT, Vec2},
    results::Results,
    support::DT,
};

pub struct Flock<const PADDING: usize> {
    world: World,
    side: f32,
    velocities: Grid<Vec2>,
}

impl<const PADDING: usize> Peer for Flock<PADDING> {
    fn new(entities: u32, archetypes: u32) -> Self {
        let (world, _) = populate(entities, archetypes, |number| {
            let position = Position::<PADDING>::new(kernels::start_position(number, entities));
            (position, Boid::<PADDING>::new(kernels::start_velocity(number)))
        });
        let side = kernels::world_side(entities);
        Self { world, side, velocities: Grid::new(side, SIGHT) }
    }

    fn tick(&mut self) {
        let dt = black_box(DT);
        let boids = self.world.query_mut::<(&Number, &Position<PADDING>, &Boid<PADDING>)>();
        self.velocities.rebuild(
            boids
                .into_iter()
                .map(|(number, position, boid)| (number.0, position.xy, boid.velocity)),
        );
        // The grid has its own copies, so one pass can both steer and move.
        for (number, position, boid) in
            self.world.query_mut::<(&Number, &mut Position<PADDING>, &mut Boid<PADDING>)>()
        {
            let neighbours = self.velocities.nearest(number.0, position.xy, NEIGHBOURS);
            let seen = neighbours.map(|(offset, velocity)| (offset, *velocity));
            boid.velocity = kernels::flock(boid.velocity, seen, dt);
            kernels::advance(&mut position.xy, boid.velocity, dt);
            kernels::wrap(&mut position.xy, self.side);
        }
    }

    fn world(&self) -> &World {
        &self.world
    }

    fn results(&self) -> Results {
        let mut results = Results::new();
        for (number, position, boid) in
            &mut self.world.query::<(&Number, &Position<PADDING>, &Boid<PADDING>)>()
        {
            let ([x, y], [dx, dy]) = (position.xy.map(f64::from), boid.velocity.map(f64::from));
            results.push(vec![number.0.into(), x, y, dx, dy]);
        }
        results
    }
}
