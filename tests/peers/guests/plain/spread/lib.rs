//! Spreads another plugin's entities over archetypes, with a tag for each bit of their numbers.

use common::{Number, tags};
use tickwright_sdk::prelude::*;

tags!(Bit0 "bit0", Bit1 "bit1", Bit2 "bit2", Bit3 "bit3", Bit4 "bit4", Bit5 "bit5");

#[derive(Settings)]
struct Spread {
    archetypes: u32,
}

#[system(startup)]
fn tag(
    mut entities: Query<(Entity, &Number)>,
    spread: Config<Spread>,
    mut bit0: Inserter<Bit0>,
    mut bit1: Inserter<Bit1>,
    mut bit2: Inserter<Bit2>,
    mut bit3: Inserter<Bit3>,
    mut bit4: Inserter<Bit4>,
    mut bit5: Inserter<Bit5>,
) {
    assert!((1..=64).contains(&spread.archetypes), "six tags make 1 to 64 archetypes");
    for (entity, number) in &mut entities {
        let archetype = number.value % spread.archetypes;
        for bit in (0..6).filter(|bit| archetype >> bit & 1 == 1) {
            match bit {
                0 => bit0.insert(entity, Bit0),
                1 => bit1.insert(entity, Bit1),
                2 => bit2.insert(entity, Bit2),
                3 => bit3.insert(entity, Bit3),
                4 => bit4.insert(entity, Bit4),
                _ => bit5.insert(entity, Bit5),
            }
        }
    }
}

plugin!(tag);
