//! Adds replicated fields to the conformance scenario's data, and replicates some that were not.

use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "colony.ant")]
struct Ant {
    #[field(default = 5, replicate = "nearby")]
    mood: u8,
}

#[derive(Component)]
#[component(name = "colony.tired", require, replicate = "nearby")]
struct Tired;

#[derive(Component)]
#[component(name = "colony.diary", require, replicate = "everybody")]
struct Diary {
    open: bool,
    title: Text<12>,
    meals: List<u16, 4>,
    seal: Bytes<3>,
    corners: [i16; 2],
    #[field(replicate = "nobody")]
    debt: i64,
    share: f32,
    weight: f64,
}

#[derive(Resource)]
#[resource(name = "colony.totals", require, replicate = "everybody")]
struct Totals {
    meals: u64,
}

#[system(tick_divisor = 3)]
fn brood(mut ants: Query<(&mut Ant, Option<&Diary>), With<Tired>>, totals: ResSnapshot<Totals>) {
    ants.iter_mut().for_each(|(ant, _)| ant.mood = totals.meals as u8);
}

plugin!(brood);
