//! Systems of every priority and rate, which each add up the time that they are given.

use tickwright_sdk::prelude::*;

macro_rules! odometers {
    ($($name:ident $text:literal)*) => {$(
        #[derive(Component)]
        #[component(name = $text)]
        struct $name {
            metres: f64,
            turns: u32,
        }

        impl $name {
            /// At 60 m/s, so at 60 Hz a metre is a tick.
            fn advance(mut query: Query<&mut Self>) {
                let dt = f64::from(query.dt());
                for odometer in &mut query {
                    odometer.metres += 60.0 * dt;
                    odometer.turns += 1;
                }
            }
        }
    )*};
}

odometers!(Vital "vital" Throttled "throttled" Divided "divided" Shed "shed" Budgeted "budgeted" Dropped "dropped");

#[system(startup, phase = "first")]
fn spawn(mut spawner: Spawner<(Vital, Throttled, Divided, Shed, Budgeted, Dropped)>) {
    spawner.spawn_many((0..50).map(|_| {
        (
            Data::defaults(),
            Data::defaults(),
            Data::defaults(),
            Data::defaults(),
            Data::defaults(),
            Data::defaults(),
        )
    }));
}

/// Its priority makes the rest of what it declares void.
#[system(priority = "high", can_shed, throttled_tick_divisor = 3, entity_budget = 1)]
fn vital(query: Query<&mut Vital>) {
    Vital::advance(query);
}

#[system(throttled_tick_divisor = 3, tick_offset = 0)]
fn throttled(query: Query<&mut Throttled>) {
    Throttled::advance(query);
}

#[system(tick_divisor = 2, throttled_tick_divisor = 3, tick_offset = 1)]
fn divided(query: Query<&mut Divided>) {
    Divided::advance(query);
}

#[system(priority = "low", can_shed)]
fn shed(query: Query<&mut Shed>) {
    Shed::advance(query);
}

#[system(parallel, entity_budget = 8)]
fn budgeted(query: Query<&mut Budgeted>) {
    Budgeted::advance(query);
}

#[system(priority = "low", entity_budget = 10, deferral = "drop")]
fn dropped(query: Query<&mut Dropped>) {
    Dropped::advance(query);
}

#[derive(Component)]
#[component(name = "restless")]
struct Restless;

/// Keeps moving rows about, which must not let any entity dodge its turn.
#[system(priority = "critical")]
fn shuffle(
    mut all: Query<Entity, With<Vital>>,
    mut random: Random,
    mut add: Inserter<Restless>,
    mut take: Remover<Restless>,
) {
    for entity in &mut all {
        if random.chance(0.5) { add.insert(entity, Restless) } else { take.remove(entity) }
    }
}

#[derive(Resource)]
#[resource(name = "weather")]
struct Weather {
    level: u8,
    multiplier: u32,
    fixed_dt: f32,
    real_ms: u32,
    alarms: List<u32, 8>,
}

#[system(priority = "critical")]
fn watch(tick: Tick, alarms: Events<CriticalOverload>, mut weather: ResMut<Weather>) {
    weather.level = tick.level() as u8;
    weather.multiplier = tick.multiplier();
    weather.fixed_dt = tick.fixed_dt();
    weather.real_ms = (tick.real_time().as_secs_f64() * 1e3).round() as u32;
    alarms.iter().for_each(|alarm| _ = weather.alarms.push(alarm.multiplier));
}

plugin!(spawn, vital, throttled, divided, shed, budgeted, dropped, shuffle, watch);
