//! The gameplay workloads on hecs. `PADDING` is the words that widen a component, or 0.

mod chase;
mod churn;
mod components;
mod damage;
mod flock;
mod status;

pub use chase::Chase;
pub use churn::Churn;
pub use damage::Damage;
pub use flock::Flock;
use hecs::{DynamicBundle, Entity, EntityBuilder, World};
pub use status::Status;

use self::components::{Number, Tag, Target};
use crate::{kernels, results::Results};

pub trait Peer {
    fn new(entities: u32, archetypes: u32) -> Self
    where
        Self: Sized;

    fn tick(&mut self);

    fn world(&self) -> &World;

    fn results(&self) -> Results;

    fn archetypes_in_use(&self) -> usize {
        self.world().archetypes().filter(|archetype| !archetype.is_empty()).count()
    }
}

pub fn boxed<P: Peer + 'static>(entities: u32, archetypes: u32) -> Box<dyn Peer> {
    Box::new(P::new(entities, archetypes))
}

/// Spawns numbered entities with the tags that the `spread` plugin would give them.
fn populate<B: DynamicBundle>(
    entities: u32,
    archetypes: u32,
    bundle: impl Fn(u32) -> B,
) -> (World, Vec<Entity>) {
    let (mut world, mut ids, mut builder) = (World::new(), Vec::new(), EntityBuilder::new());
    for number in 0..entities {
        builder.add(Number(number)).add_bundle(bundle(number));
        for bit in (0..6).filter(|bit| (number % archetypes) >> bit & 1 == 1) {
            match bit {
                0 => builder.add(Tag::<0>),
                1 => builder.add(Tag::<1>),
                2 => builder.add(Tag::<2>),
                3 => builder.add(Tag::<3>),
                4 => builder.add(Tag::<4>),
                _ => builder.add(Tag::<5>),
            };
        }
        ids.push(world.spawn(builder.build()));
    }
    (world, ids)
}

fn assign_targets(world: &mut World, ids: &[Entity]) {
    for (&entity, number) in ids.iter().zip(0..) {
        let target = Target(ids[kernels::target_of(number, ids.len() as u32)]);
        world.insert_one(entity, target).expect("the entity was just spawned");
    }
}
