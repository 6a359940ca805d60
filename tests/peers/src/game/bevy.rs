//! The `game` plugin's twin on bevy_ecs, with the single-threaded executor.

use bevy_ecs::{
    message::{MessageRegistry, message_update_system},
    prelude::*,
};

use super::rules;
use crate::{
    grid::Grid,
    kernels::{self, NEIGHBOURS, SIGHT, Vec2},
    results::{ABSENT, Results},
    support::DT,
};

#[derive(Component)]
struct Unit {
    number: u32,
    team: u32,
}

#[derive(Component)]
struct Position(Vec2);

#[derive(Component)]
struct Velocity(Vec2);

#[derive(Component)]
struct Senses {
    enemy: Option<Entity>,
    avoidance: Vec2,
    look_ticks: u32,
}

#[derive(Component)]
struct Weapon {
    reload_ticks: u32,
    damage: i32,
    ignites: bool,
}

#[derive(Component)]
struct Health(i32);

/// It comes and goes often, and a sparse set spares the unit's other components the move.
#[derive(Component)]
#[component(storage = "SparseSet")]
struct Burning {
    ticks_left: u32,
}

#[derive(Message)]
struct Hit {
    victim: Entity,
    damage: i32,
    ignites: bool,
}

#[derive(Resource, Default)]
struct Census {
    born: u32,
    dead: u32,
}

#[derive(Resource)]
struct Battle {
    population: u32,
    dt: f32,
}

/// Each unit's id and team, by position.
#[derive(Resource)]
struct Others(Grid<(Entity, u32)>);

fn index(units: Query<(Entity, &Unit, &Position)>, mut others: ResMut<Others>) {
    others.0.rebuild(
        units.iter().map(|(entity, unit, position)| (unit.number, position.0, (entity, unit.team))),
    );
}

fn look(mut units: Query<(&Unit, &Position, &mut Senses)>, mut others: ResMut<Others>) {
    let others = &mut others.0;
    units.iter_mut().for_each(|(unit, position, senses)| {
        let senses = senses.into_inner();
        if !kernels::count_down(&mut senses.look_ticks, rules::LOOK_TICKS) {
            return;
        }
        (senses.enemy, senses.avoidance) = (None, [0.0; 2]);
        for (offset, &(entity, team)) in others.nearest(unit.number, position.0, NEIGHBOURS) {
            rules::avoid(&mut senses.avoidance, offset);
            if senses.enemy.is_none() && team != unit.team {
                senses.enemy = Some(entity);
            }
        }
    });
}

fn fight(
    mut units: Query<(&Position, &Senses, &mut Velocity, &mut Weapon)>,
    positions: Query<&Position>,
    mut hits: MessageWriter<Hit>,
) {
    units.iter_mut().for_each(|(position, senses, mut velocity, mut weapon)| {
        let enemy = senses.enemy.and_then(|enemy| positions.get(enemy).ok()).map(|enemy| enemy.0);
        velocity.0 = rules::steer(velocity.0, position.0, enemy, senses.avoidance);
        if rules::fires(&mut weapon.reload_ticks, position.0, enemy)
            && let Some(victim) = senses.enemy
        {
            hits.write(Hit { victim, damage: weapon.damage, ignites: weapon.ignites });
        }
    });
}

fn walk(mut units: Query<(&mut Position, &Velocity)>, battle: Res<Battle>) {
    let (dt, side) = (battle.dt, kernels::world_side(battle.population));
    units.iter_mut().for_each(|(mut position, velocity)| {
        let position = &mut position.0;
        kernels::advance(position, velocity.0, dt);
        kernels::wrap(position, side);
    });
}

fn burn(mut units: Query<(Entity, &mut Burning, &mut Health)>, mut commands: Commands) {
    for (entity, mut burning, mut health) in &mut units {
        health.0 -= rules::BURN_DAMAGE;
        burning.ticks_left -= 1;
        if burning.ticks_left == 0 {
            commands.entity(entity).remove::<Burning>();
        }
    }
}

fn wound(mut hits: MessageReader<Hit>, mut healths: Query<&mut Health>, mut commands: Commands) {
    for hit in hits.read() {
        if let Ok(mut health) = healths.get_mut(hit.victim) {
            health.0 -= hit.damage;
            if hit.ignites {
                commands.entity(hit.victim).insert(Burning { ticks_left: rules::BURN_TICKS });
            }
        }
    }
}

fn die(units: Query<(Entity, &Health)>, mut census: ResMut<Census>, mut commands: Commands) {
    units.iter().for_each(|(entity, health)| {
        if health.0 <= 0 {
            commands.entity(entity).despawn();
            census.dead += 1;
        }
    });
}

fn reinforce(battle: Res<Battle>, mut census: ResMut<Census>, mut commands: Commands) {
    let population = battle.population;
    let numbers = census.born..census.dead + population;
    census.born = numbers.end;
    commands.spawn_batch(numbers.map(move |number| {
        let new = rules::recruit(number, population);
        (
            Unit { number, team: new.team },
            Position(new.position),
            Velocity(new.velocity),
            Senses { enemy: None, avoidance: [0.0; 2], look_ticks: new.look_ticks },
            Weapon { reload_ticks: new.reload_ticks, damage: new.damage, ignites: new.ignites },
            Health(rules::FULL_HEALTH),
        )
    }));
}

pub struct Game {
    world: World,
    schedule: Schedule,
}

impl Game {
    pub fn new(population: u32) -> Self {
        let (mut world, mut schedule) = (World::new(), Schedule::default());
        world.insert_resource(Battle { population, dt: DT });
        world.insert_resource(Others(Grid::new(kernels::world_side(population), SIGHT)));
        world.init_resource::<Census>();
        MessageRegistry::register_message::<Hit>(&mut world);
        // Commands apply once, at the end of the tick, as they do in Tickwright.
        schedule.add_systems(
            (message_update_system, index, look, fight, walk, burn, wound, die, reinforce)
                .chain_ignore_deferred(),
        );
        Self { world, schedule }
    }

    pub fn tick(&mut self) {
        self.schedule.run(&mut self.world);
        // An app does this after each frame. Without it the lists of removals grow for ever.
        self.world.clear_trackers();
    }

    pub fn results(&mut self) -> Results {
        let mut units =
            self.world.query::<(&Unit, &Position, &Velocity, &Health, &Weapon, Option<&Burning>)>();
        let mut results = Results::new();
        for (unit, position, velocity, health, weapon, burning) in units.iter(&self.world) {
            let ([x, y], [dx, dy]) = (position.0.map(f64::from), velocity.0.map(f64::from));
            let (points, reload) = (health.0.into(), weapon.reload_ticks.into());
            let burning = burning.map_or(ABSENT, |burning| burning.ticks_left.into());
            results.push(vec![unit.number.into(), x, y, dx, dy, points, reload, burning]);
        }
        results
    }
}
