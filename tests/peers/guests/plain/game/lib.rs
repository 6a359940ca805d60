//! An endless battle. Units of two teams pick the nearest enemy, chase it through the crowd and
//! strike it. Some weapons set their victim on fire, and a recruit replaces each unit that dies.

mod rules;

use common::kernels::{self, NEIGHBOURS, SIGHT, Vec2};
use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "unit")]
struct Unit {
    number: u32,
    team: u32,
}

#[derive(Component)]
#[component(name = "position")]
struct Position {
    xy: Vec2,
}

#[derive(Component)]
#[component(name = "velocity")]
struct Velocity {
    xy: Vec2,
}

#[derive(Component)]
#[component(name = "senses")]
struct Senses {
    enemy: Entity,
    avoidance: Vec2,
    look_ticks: u32,
}

#[derive(Component)]
#[component(name = "weapon")]
struct Weapon {
    reload_ticks: u32,
    damage: i32,
    ignites: bool,
}

#[derive(Component)]
#[component(name = "health")]
struct Health {
    points: i32,
}

#[derive(Component)]
#[component(name = "burning")]
struct Burning {
    ticks_left: u32,
}

#[derive(Event)]
#[event(name = "hit")]
struct Hit {
    victim: Entity,
    damage: i32,
    ignites: bool,
}

#[derive(Resource)]
#[resource(name = "census")]
struct Census {
    born: u32,
    dead: u32,
}

#[derive(Settings)]
struct Battle {
    population: u32,
}

#[system(parallel)]
fn look(mut units: Query<(Entity, &Unit, &mut Senses)>, others: Nearby<&Unit>) {
    let (mut entities, mut looking) = (Vec::new(), Vec::new());
    for (entity, unit, senses) in &mut units {
        if kernels::count_down(&mut senses.look_ticks, rules::LOOK_TICKS) {
            entities.push(entity);
            looking.push((unit, senses));
        }
    }
    let neighbourhoods = others.around(&entities, SIGHT, NEIGHBOURS as u32);
    for ((unit, senses), neighbours) in looking.into_iter().zip(neighbourhoods.iter()) {
        (senses.enemy, senses.avoidance) = (Entity::NONE, [0.0; 2]);
        for other in neighbours {
            rules::avoid(&mut senses.avoidance, [other.offset[0], other.offset[1]]);
            if senses.enemy == Entity::NONE && other.value.team != unit.team {
                senses.enemy = other.entity;
            }
        }
    }
}

#[system(parallel, after = "look")]
fn fight(
    mut units: Query<(&Position, &Senses, &mut Velocity, &mut Weapon)>,
    positions: Lookup<&Position>,
    mut hits: Emitter<Hit>,
) {
    for (position, senses, velocity, weapon) in &mut units {
        let enemy = positions.get(senses.enemy).map(|enemy| enemy.xy);
        velocity.xy = rules::steer(velocity.xy, position.xy, enemy, senses.avoidance);
        if rules::fires(&mut weapon.reload_ticks, position.xy, enemy) {
            hits.emit(Hit { victim: senses.enemy, damage: weapon.damage, ignites: weapon.ignites });
        }
    }
}

#[system(parallel, after = "fight")]
fn walk(mut units: Query<(&mut Position, &Velocity)>, battle: Config<Battle>) {
    let (dt, side) = (units.dt(), kernels::world_side(battle.population));
    for (position, velocity) in &mut units {
        kernels::advance(&mut position.xy, velocity.xy, dt);
        kernels::wrap(&mut position.xy, side);
    }
}

#[system(parallel)]
fn burn(mut units: Query<(Entity, &mut Burning, &mut Health)>, mut fires: Remover<Burning>) {
    for (entity, burning, health) in &mut units {
        health.points -= rules::BURN_DAMAGE;
        burning.ticks_left -= 1;
        if burning.ticks_left == 0 {
            fires.remove(entity);
        }
    }
}

#[system(after = "fight", after = "burn")]
fn wound(hits: Events<Hit>, mut healths: Lookup<&mut Health>, mut fires: Inserter<Burning>) {
    for hit in &hits {
        let landed = healths.update(hit.victim, |health| health.points -= hit.damage).is_some();
        if landed && hit.ignites {
            fires.insert(hit.victim, Burning { ticks_left: rules::BURN_TICKS });
        }
    }
}

#[system(after = "wound")]
fn die(mut units: Query<(Entity, &Health)>, mut census: ResMut<Census>, mut despawner: Despawner) {
    for (entity, health) in &mut units {
        if health.points <= 0 {
            despawner.despawn(entity);
            census.dead += 1;
        }
    }
}

#[system(after = "die")]
fn reinforce(
    battle: Config<Battle>,
    mut census: ResMut<Census>,
    mut spawner: Spawner<(Unit, Position, Velocity, Senses, Weapon, Health)>,
) {
    let numbers = census.born..census.dead + battle.population;
    census.born = numbers.end;
    spawner.spawn_many(numbers.map(|number| {
        let new = rules::recruit(number, battle.population);
        (
            Unit { number, team: new.team },
            Position { xy: new.position },
            Velocity { xy: new.velocity },
            Senses { enemy: Entity::NONE, avoidance: [0.0; 2], look_ticks: new.look_ticks },
            Weapon { reload_ticks: new.reload_ticks, damage: new.damage, ignites: new.ignites },
            Health { points: rules::FULL_HEALTH },
        )
    }));
}

plugin!(look, fight, walk, burn, wound, die, reinforce);
