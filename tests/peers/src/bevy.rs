//! The same work as systems of bevy_ecs, on its single-threaded executor.

use bevy_ecs::{prelude::*, system::ScheduleSystem};

use crate::support::{DT, kernels};

#[derive(Component)]
struct Position([f32; 3]);

#[derive(Component)]
struct Velocity([f32; 3]);

#[derive(Resource)]
struct Step(f32);

pub struct Bevy(World, Schedule);

impl Bevy {
    fn new<M>(entities: u32, systems: impl IntoScheduleConfigs<ScheduleSystem, M>) -> Self {
        let (mut world, mut schedule) = (World::new(), Schedule::default());
        world.insert_resource(Step(DT));
        world.spawn_batch(
            (0..entities)
                .map(kernels::start)
                .map(|(position, velocity)| (Position(position), Velocity(velocity))),
        );
        schedule.add_systems(systems);
        Self(world, schedule)
    }

    pub fn moving(entities: u32) -> Self {
        Self::new(entities, |mut moving: Query<(&mut Position, &Velocity)>, step: Res<Step>| {
            moving.iter_mut().for_each(|(mut position, velocity)| {
                kernels::advance(&mut position.0, &velocity.0, step.0)
            });
        })
    }

    pub fn steering(entities: u32) -> Self {
        Self::new(entities, |mut moving: Query<(&Position, &mut Velocity)>, step: Res<Step>| {
            moving.iter_mut().for_each(|(position, mut velocity)| {
                kernels::steer(&position.0, &mut velocity.0, step.0)
            });
        })
    }

    pub fn empty(systems: usize) -> Self {
        let mut bevy = Self::new(0, || {});
        (1..systems).for_each(|_| _ = bevy.1.add_systems(|| {}));
        bevy
    }

    pub fn tick(&mut self) {
        self.1.run(&mut self.0);
    }

    pub fn rows(&mut self) -> Vec<[[f32; 3]; 2]> {
        self.0
            .query::<(&Position, &Velocity)>()
            .iter(&self.0)
            .map(|(position, velocity)| [position.0, velocity.0])
            .collect()
    }
}
