//! Bullets are spawned one at a time, fly, and are despawned one at a time.

use hecs::{Entity, World};

use super::{
    Peer,
    components::{Bullet, Number, Position, Tag, Velocity, advance},
};
use crate::{kernels, results::Results};

pub struct Churn<const PADDING: usize> {
    world: World,
    guns: u32,
    is_spread: bool,
    tick: u64,
    expired: Vec<Entity>,
}

impl<const PADDING: usize> Churn<PADDING> {
    fn bullet(&self, gun: u32) -> (Number, Position<PADDING>, Velocity, Bullet<PADDING>) {
        let shot = kernels::shot(self.tick, gun, self.guns);
        (
            Number(shot.number),
            Position::new(shot.position),
            Velocity(shot.velocity),
            Bullet::new(shot.lifetime, kernels::damage_of(gun)),
        )
    }

    fn fire(&mut self) {
        for gun in 0..self.guns {
            self.world.spawn(self.bullet(gun));
        }
    }

    /// Fires every eighth gun from `TEAM`. The tags from 8 up stand for kinds of gun.
    fn fire_team<const TEAM: u32>(&mut self) {
        for gun in (TEAM..self.guns).step_by(8) {
            match gun / 8 % 8 {
                0 => self.spawn_tagged::<TEAM, 8>(gun),
                1 => self.spawn_tagged::<TEAM, 9>(gun),
                2 => self.spawn_tagged::<TEAM, 10>(gun),
                3 => self.spawn_tagged::<TEAM, 11>(gun),
                4 => self.spawn_tagged::<TEAM, 12>(gun),
                5 => self.spawn_tagged::<TEAM, 13>(gun),
                6 => self.spawn_tagged::<TEAM, 14>(gun),
                _ => self.spawn_tagged::<TEAM, 15>(gun),
            }
        }
    }

    fn spawn_tagged<const TEAM: u32, const KIND: u32>(&mut self, gun: u32) {
        let (number, position, velocity, bullet) = self.bullet(gun);
        self.world.spawn((number, position, velocity, bullet, Tag::<TEAM>, Tag::<KIND>));
    }

    fn fire_all(&mut self) {
        if self.is_spread {
            self.fire_team::<0>();
            self.fire_team::<1>();
            self.fire_team::<2>();
            self.fire_team::<3>();
            self.fire_team::<4>();
            self.fire_team::<5>();
            self.fire_team::<6>();
            self.fire_team::<7>();
        } else {
            self.fire();
        }
        self.tick += 1;
    }
}

impl<const PADDING: usize> Peer for Churn<PADDING> {
    fn new(entities: u32, archetypes: u32) -> Self {
        assert!(matches!(archetypes, 1 | 64), "bullets come in one archetype or in 64");
        let mut churn = Self {
            world: World::new(),
            guns: kernels::guns(entities),
            is_spread: archetypes == 64,
            tick: 0,
            expired: Vec::new(),
        };
        // The plugin's guns fire in the host's first tick too.
        churn.fire_all();
        churn
    }

    fn tick(&mut self) {
        for (entity, bullet) in self.world.query_mut::<(Entity, &mut Bullet<PADDING>)>() {
            bullet.ticks_left -= 1;
            if bullet.ticks_left == 0 {
                self.expired.push(entity);
            }
        }
        advance::<PADDING>(&mut self.world);
        for entity in self.expired.drain(..) {
            self.world.despawn(entity).expect("the query has just found it");
        }
        self.fire_all();
    }

    fn world(&self) -> &World {
        &self.world
    }

    fn results(&self) -> Results {
        let mut results = Results::new();
        for (number, position, bullet) in
            &mut self.world.query::<(&Number, &Position<PADDING>, &Bullet<PADDING>)>()
        {
            let [x, y] = position.xy.map(f64::from);
            results.push(vec![number.0.into(), x, y, bullet.ticks_left.into()]);
        }
        results
    }
}
