//! A trusted game for strangers' plugins and hostile players to live beside.

use tickwright_sdk::prelude::*;
use variants::{chosen, spin, variants};

/// Inputs that every build but `sturdy` fails on.
const PANICS: u8 = 0xff;
const LOOPS: u8 = 0xfe;
/// It fails on two of these in one run.
const PAIRS: u8 = 0xfd;

#[derive(Settings)]
struct Tuning {
    #[field(default = 200)]
    folk: u32,
    /// One in this many gains or loses each status in a tick. 0 is none.
    restlessness: u32,
    /// What each input counts for. 0 makes every input a fault.
    #[field(default = 1)]
    weight: u64,
    /// It changes nothing.
    #[allow(dead_code)]
    knob: u32,
}

#[derive(Component)]
#[component(name = "town.place")]
struct Place {
    x: f32,
    y: f32,
}

#[derive(Component)]
#[component(name = "town.folk")]
struct Folk {
    number: u32,
}

#[derive(Component)]
#[component(name = "town.wet")]
struct Wet;

#[derive(Component)]
#[component(name = "town.cold")]
struct Cold;

#[derive(Event)]
#[event(name = "town.gift")]
struct Gift {
    worth: u8,
}

#[derive(Resource)]
#[resource(name = "town.served")]
struct Served {
    /// Inputs that are one byte, 1.
    honest: u64,
    joins: u64,
}

#[derive(Resource)]
#[resource(name = "town.gifts")]
struct Gifts {
    /// Those of the town's own, which are worth 0.
    own: u64,
    others: u64,
}

#[system(startup)]
fn populate(tuning: Config<Tuning>, mut spawner: Spawner<(Place, Folk)>) {
    let place =
        |number: u32| Place { x: (number % 100) as f32 * 9.0, y: (number / 100) as f32 * 9.0 };
    spawner.spawn_many((0..tuning.folk).map(|number| (place(number), Folk { number })));
}

#[system(priority = "high")]
fn drift(mut places: Query<&mut Place>) {
    for place in &mut places {
        place.x += 0.01;
    }
}

#[system(priority = "high")]
fn weather(
    mut folk: Query<Entity, With<Folk>>,
    tuning: Config<Tuning>,
    mut random: Random,
    mut wet: Inserter<Wet>,
    mut cold: Inserter<Cold>,
    mut dry: Remover<Wet>,
    mut warm: Remover<Cold>,
) {
    for it in folk.iter_mut().filter(|_| tuning.restlessness > 0) {
        match random.below(4 * tuning.restlessness) {
            0 => wet.insert(it, Wet),
            1 => cold.insert(it, Cold),
            2 => dry.remove(it),
            3 => warm.remove(it),
            _ => {}
        }
    }
}

#[system(priority = "high")]
fn serve(
    inputs: Events<PlayerInput>,
    joins: Events<PlayerJoined>,
    tuning: Config<Tuning>,
    mut served: ResMut<Served>,
) {
    let mut pairs = 0;
    for input in &inputs {
        assert!(chosen() != "deaf" && tuning.weight > 0, "it cannot hear");
        match input.data[..] {
            [1] => served.honest += tuning.weight,
            _ if chosen() == "sturdy" => {}
            [PANICS] => panic!("that is no move"),
            [LOOPS] => spin(),
            [PAIRS] => pairs += 1,
            _ => {}
        }
    }
    assert!(pairs < 2, "two at once");
    for join in &joins {
        assert!(&*join.key != "poison", "that is no name");
        served.joins += 1;
    }
}

#[system]
fn give(mut gifts: Emitter<Gift>) {
    gifts.emit(Gift { worth: 0 });
}

#[system]
fn unwrap(gifts: Events<Gift, 64>, mut seen: ResMut<Gifts>) {
    for gift in &gifts {
        *if gift.worth == 0 { &mut seen.own } else { &mut seen.others } += 1;
    }
}

variants! {
    "first" | "deaf" | "sturdy" => [populate, drift, weather, serve, give, unwrap],
}
